"""A model's columns, and how the user's rows are read into them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from typing import Any, get_args

import numpy as np

from ..language.analyser import Analyser, Names
from ..support.arrays import Flags, Floats
from ..support.derived import derived
from ..support.errors import InputError, listing, suggest
from ..support.stored import Stored, expect
from ..tables.booleans import truth
from ..tables.canonical import canonical
from ..tables.cleaning import STEPS, cleaner
from ..tables.column import Cells, NumberCells
from ..tables.dates import ANY_ORDER, seconds_of
from ..tables.reading_settings import ReadingSettings, are_reading_settings, default_reading_settings
from ..tables.table import Case, Kind, Table, as_record
from ..tables.typed import CellError, day_order_of, read_column, read_date, read_number, read_numbers, read_time
from ..tables.values import NO_NUMBER, composed, fold, spell
from .column_names import LABEL_NAMES, match_names, merged, spellings
from .date_parts import PARTS

FORMS = "\0forms"
"""Added to the name of a text column, it names the set column that holds each text's deep forms."""

KEY, GROUP, TIME = CARRIED = "\0key", "\0group", "\0time"
"""The names under which labelled rows carry their key as text, a hash of their group, and their time as a number."""


def is_internal(column: str) -> bool:
    """Whether a column of an aligned table is kb's own, and not one of the user's inputs or the label."""
    return "\0" in column


def times(table: Table) -> Floats:
    """Return the time of each labelled row of a model with a time column, as a number; NaN where it is missing."""
    return read_numbers(table, TIME)


@dataclass(eq=False)
class Schema(Stored):
    """The input columns with their kinds, the label column, and how their cells are read."""

    kinds: dict[str, Kind]
    label: str
    analyser: Analyser | None = None
    """Present where text is read as deep forms."""
    layout: tuple[str, ...] = ()
    """Every column of the training data, in order, by which a file with no header is read; "" if left out."""
    key: str | None = None
    """The column with the user's own id of each row."""
    group: str | None = None
    """The column whose equal values must share a fold."""
    time: str | None = None
    """The column by which the latest rows are held out."""
    time_kind: Kind = "numeric"
    monotone: dict[str, str] = field(default_factory=dict)
    """For some columns, whether the score may only go `up` or `down` as the value rises."""
    day_orders: dict[str, str] = field(default_factory=dict)
    """For the date columns where it is known, `day-first`, `month-first` or `year-first`."""
    date_parts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each date column, which of `weekday`, `month` and `hour` are features too."""
    booleans: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each boolean column, how it spells false and true."""
    decimal_marks: dict[str, str] = field(default_factory=dict)
    """For the numeric columns where training showed it, the mark that settles `1,234`."""
    ids: dict[str, str] = field(default_factory=dict)
    """The columns that kb itself left out, each as an `id` or as the `group`."""
    since: dict[str, int] = field(default_factory=dict)
    """For a column that a later training added, the lowest instance id that can have been taught with it."""
    clean: tuple[str, ...] = ()
    """The steps by which cells are cleaned."""
    reading_settings: dict[str, Any] = field(default_factory=default_reading_settings)
    """`reading`, as it is stored."""

    def validate(self) -> None:
        for mapping in self.kinds, self.monotone, self.day_orders, self.decimal_marks, self.ids:
            expect(type(mapping) is dict and _are_texts([*mapping, *mapping.values()]), "a text for each column")
        expect(type(self.since) is dict and all(type(first) is int for first in self.since.values()), "instance ids")
        expect(_are_texts([*self.layout, *self.carried.values()]), "names for the layout, key, group and time")
        expect(are_reading_settings(self.reading_settings), "the reading settings")
        expect(self.kinds and type(self.label) is str, "named columns")
        expect({*self.kinds.values(), self.time_kind} <= set(get_args(Kind)), "known kinds of column")
        expect(self.analyser is None or isinstance(self.analyser, Analyser), "an analyser")
        expect(all(len(pair) == 2 and _are_texts(pair) for pair in self.booleans.values()), "two spellings a boolean")
        expect(self.date_parts.keys() <= set(self.named("date")), "parts of date columns alone")
        expect(all(set(parts) <= PARTS.keys() for parts in self.date_parts.values()), "known parts of a date")
        expect(set(self.clean) <= set(STEPS), "known cleaning steps")

    @derived
    def reading(self) -> ReadingSettings:
        """The rules by which cells and words are read."""
        return ReadingSettings(**self.reading_settings)

    @property
    def carried(self) -> dict[str, str]:
        """The user's column for each of `CARRIED` that this model has."""
        names = zip(CARRIED, (self.key, self.group, self.time), strict=True)
        return {internal: name for internal, name in names if name is not None}

    @property
    def settled(self) -> dict[str, str]:
        """What each column was taken for, as `Roles.settled` passes it to the next training."""
        if not self.reading.keeps_column_kinds:
            return {}
        booleans = {name: "boolean" for name in self.booleans if self.kinds.get(name) == "nominal"}
        return {**self.ids, **self.kinds, **booleans, **self.day_orders}

    def named(self, kind: Kind) -> list[str]:
        """Return the columns of one kind. They are sorted, so that their order in a file changes nothing."""
        return sorted(name for name, its in self.kinds.items() if its == kind)

    @derived
    def interface(self) -> str | None:
        """The text of the interface file, if the model has one."""
        return self.analyser.interface if self.analyser else None

    @derived
    def analysed(self) -> list[str]:
        """The text columns that have a column of deep forms beside them."""
        return self.named("text") if self.analyser else []

    def align(self, table: Table, *, labelled: bool = False) -> Table:
        """Return the model's columns of `table` under their trained names, each read as its kind and cleaned.

        With `labelled`, the label and the carried columns too. Aligning an aligned table changes nothing.
        Raises `InputError` for an absent column, a cell that does not fit its kind, or a row with no label.
        """
        found = self._match(table.columns, table.source, partial=table.absent is not None) if table.rows else {}
        filler = Cells.filled(table.absent or "", table.rows)
        columns = {
            name: self._read(table, merged(table, found[name]) if name in found else filler, name, kind)
            for name, kind in self.kinds.items()
        }
        if labelled:
            columns[self.label] = self._labels(table)
            columns |= {internal: self._carry(table, internal, name) for internal, name in self.carried.items()}
        return table.having(columns)

    def record(self, case: Case) -> dict[str, str]:
        """Return the input cells of one row, as `align` would. Raises `InputError` as that does."""
        record = self._cells_of(case)
        readers = self._ascii_readers if "".join(record.values()).isascii() else self._readers
        for name, read in readers.items():
            try:
                record[name] = read(record[name])
            except CellError as error:
                raise error.at("The row", record[name], name, self.kinds[name]) from None
        return record

    def labelled(self, table: Table) -> Table:
        """Return the rows of `table` that have a label. Raises `InputError` if none has."""
        name = self._label_column(table)
        lacking = unlabelled(table, name)
        if table.rows and lacking.all():
            raise InputError(f"{table.source} has no label in the column {name!r}, in any row.")
        return table.take(np.flatnonzero(~lacking)) if lacking.any() else table

    def forms(self, texts: Iterable[str], names: Names | None) -> list[str]:
        """Return the cell of deep forms for each text."""
        assert self.analyser is not None
        return [" ".join(forms) for forms in self.analyser.forms(list(texts), names)]

    def analyse(self, table: Table, names: Names | None = None) -> Table:
        """Add the columns of deep forms that an aligned table lacks."""
        columns = dict(table.columns)
        for name in self.analysed:
            if name + FORMS not in columns:
                columns[name + FORMS] = Cells(columns[name].codes, self.forms(columns[name].values, names))
        return table.having(columns)

    def typed(self, text: str | None, cells: dict[str, str]) -> Case:
        """Return a case from named `cells`, and a `text` for the one text column that they leave.

        A person typed each name, so an unknown one raises `InputError`. The carried columns may be among them.
        """
        known = [*self.kinds, *self.carried.values()]
        for name in cells:
            if not spellings(name, known):
                raise InputError(f"The model has no column {name!r}.{suggest(name, known)}")
        if len({spellings(name, known)[0] for name in cells}) < len(cells):
            raise InputError(f"One column is given twice among {listing(cells)}.")
        if text is None or not cells:
            return cells if text is None else text
        left = [name for name in self.named("text") if not spellings(name, cells)]
        if len(left) != 1:
            raise InputError(f"It is unclear which column {text!r} is for. Give it with the name of its column.")
        return {**cells, left[0]: text}

    def label_in(self, table: Table) -> list[str]:
        """Return the columns that may hold the label: the trained name, or else a declared or a usual one."""
        spare = [name for name in table.columns if not spellings(name, self.kinds) or name == self.label]
        usual = [name for name in spare if name == table.label or fold(name) in LABEL_NAMES]
        return spellings(self.label, spare) or usual

    def _match(self, given: Iterable[str], source: str, *, partial: bool) -> dict[str, list[str]]:
        others = [self.label, *self.carried.values()]
        return match_names(self.kinds, others, dict.fromkeys(given), source, partial=partial)

    def _cells_of(self, case: Case) -> dict[str, str]:
        if type(case) is str and len(self.kinds) == 1:
            return dict.fromkeys(self.kinds, case.strip())
        given = as_record(case)
        if self.kinds.keys() <= given.keys():
            return {name: cell.strip() if type(cell := given[name]) is str else spell(cell) for name in self.kinds}
        given = {spell(name): cell for name, cell in given.items()}
        found = self._match(given, "The row", partial=True)
        return {name: spell(given[found[name][0]]) if name in found else "" for name in self.kinds}

    @derived
    def _readers(self) -> dict[str, Callable[[str], str]]:
        return {name: read for name, kind in self.kinds.items() if (read := self._reader(name, kind))}

    @derived
    def _ascii_readers(self) -> dict[str, Callable[[str], str]]:
        """Most records need no composing, and a call for each column would be much of the time of an answer."""
        return {name: read for name, read in self._readers.items() if read is not composed}

    def _reader(self, name: str, kind: Kind) -> Callable[[str], str] | None:
        """Return the function that gives a cell of this column its stored form, or None if it has that already."""
        if kind == "date":
            return partial(read_date, day_order=self.day_orders.get(name, ANY_ORDER))
        if kind == "time":
            return read_time
        clean = cleaner(self.clean, kind)
        if name in self.booleans:
            return partial(_respell_boolean, self.booleans[name], clean or str)
        if kind == "numeric" and name in self.decimal_marks:
            return lambda cell: spell(read_number(cell, self.decimal_marks[name]))
        if kind == "nominal" and self.reading.composes_accents:
            return (lambda cell: clean(composed(cell))) if clean else composed
        return clean

    def _read(self, table: Table, cells: Cells, name: str, kind: Kind) -> Cells:
        table = table.having({name: cells})
        if kind == "numeric" and name not in self.booleans:
            return NumberCells(read_numbers(table, name, self.decimal_marks.get(name, "")))
        read = self._reader(name, kind)
        if kind == "date" and name not in self.day_orders:
            read = partial(read_date, day_order=day_order_of(cells))
        if read is not None:
            cells = read_column(table, name, kind, read)
        return NumberCells(read_numbers(table.having({name: cells}), name)) if kind == "numeric" else cells

    def _carry(self, table: Table, internal: str, name: str) -> Cells:
        if internal in table.columns:
            return table.columns[internal]
        given = spellings(name, table.columns)
        cells = table.columns[given[0]] if given else Cells.filled("", table.rows)
        if internal == TIME:
            cells = self._read(table, cells, name, self.time_kind)
            if self.time_kind == "numeric":
                return cells
            return NumberCells(seconds_of(cells.values, self.time_kind)[cells.codes])
        return cells.map(_group_hash) if internal == GROUP else Cells(cells.codes, cells.values)

    def _label_column(self, table: Table) -> str:
        if not (matches := self.label_in(table)):
            raise InputError(f"{table.source} has no label column {self.label!r}. It has {listing(table.columns)}.")
        return matches[0]

    def _labels(self, table: Table) -> Cells:
        name = self._label_column(table)
        if (lacking := unlabelled(table, name)).any():
            raise InputError(f"{table.where(int(lacking.argmax()))} has no label in the column {name!r}.")
        return table.columns[name].map(composed if self.reading.composes_accents else str)


def unlabelled(table: Table, label: str) -> Flags:
    """Return which rows have no label in the column `label`."""
    cells = table.columns[label]
    return np.array([value in table.no_label for value in cells.values], np.bool_)[cells.codes]


def _are_texts(values: Iterable[object]) -> bool:
    return all(type(value) is str for value in values)


def _respell_boolean(pair: tuple[str, str], otherwise: Callable[[str], str], cell: str) -> str:
    if cell in pair:
        return cell
    if pair == ("0", "1") and cell.lower() in NO_NUMBER:  # As among any numbers.
        return ""
    said = truth(cell)
    return otherwise(cell) if said is None else pair[said]


def _group_hash(cell: str) -> str:
    """Groups are often people, and folds need only to tell them apart."""
    value = canonical(cell)
    return value and blake2b(value.encode(errors="surrogatepass"), digest_size=8).hexdigest()
