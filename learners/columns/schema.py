"""A model's columns, and how the user's rows are read into them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, ClassVar, get_args

import numpy as np

from ..language.analyser import Analyser, Names
from ..support.arrays import Flags, Floats, Ints, Sparse
from ..support.derived import derived
from ..support.errors import InputError, listing, suggest
from ..support.options import option
from ..support.stored import State, Stored, expect
from ..tables.cleaning import STEPS
from ..tables.column import Cells, NumberCells
from ..tables.dates import seconds_of
from ..tables.label_sets import GivenLabel, Label, listed_in_text
from ..tables.reading_settings import ReadingSettings, are_reading_settings, default_reading_settings
from ..tables.table import Case, Kind, Table, as_record
from ..tables.typed import CellError, canonical, read_numbers
from ..tables.values import composed, fold, spell
from .column import Column, columns_from_state, columns_to_state
from .cuts import fixed_cuts
from .date_parts import PARTS
from .names import LABEL_NAMES, match_names, merged, spellings
from .reading import cell_reader, read_cells
from .weights import WEIGHT, given_weights

FORMS = "\0forms"
"""Added to the name of a text column, it names the set column that holds each text's deep forms."""

KEY, GROUP, TIME = "\0key", "\0group", "\0time"
ROLE_COLUMNS = KEY, GROUP, TIME, WEIGHT
"""The internal columns of labelled rows: their key as text, a hash of their group, their time and their weight."""


def is_internal(column: str) -> bool:
    """Whether a column of an aligned table is kb's own, and not one of the user's inputs or the label."""
    return "\0" in column


def times(table: Table) -> Floats:
    """Return the time of each labelled row of a model with a time column, as a number; NaN where it is missing."""
    return read_numbers(table, TIME)


@dataclass(eq=False)
class Schema(Stored):
    """The input columns with their settings, the label column, and how their cells are read."""

    columns: dict[str, Column]
    """The input columns, in the order of the training data."""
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
    time_order: str = ""
    """The order of day and month in the time column, which need not be an input."""
    weight: str | None = None
    """The column that says how much each row counts."""
    clean: tuple[str, ...] = ()
    """The steps by which cells are cleaned."""
    reading_settings: dict[str, Any] = field(default_factory=default_reading_settings)
    """`reading`, as it is stored."""
    positive: str = ""
    """The class that points and monotone constraints speak of, where training has fixed one."""
    label_type: str = ""
    """`integer`, `float` or `boolean`, if the labels had that type in the pandas frame that it was trained on."""

    unwraps_lists: bool = False
    """Whether a label may be written as a list of one, as it was in the training data."""
    multi_label: ClassVar[bool] = False
    """Whether a row may have several labels, as with `MultiLabelSchema`."""

    @classmethod
    def of_kinds(cls, kinds: Mapping[str, Kind], label: str, **attributes: Any) -> "Schema":
        """Make a schema whose columns have these kinds, and no other settings."""
        return cls({name: Column(kind=kind) for name, kind in kinds.items()}, label, **attributes)

    def __getstate__(self) -> State:
        return super().__getstate__() | {"columns": columns_to_state(self.columns)}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self.__dict__["columns"] = columns_from_state(self.__dict__["columns"])

    def validate(self) -> None:
        expect(self.columns and _are_texts([*self.columns, self.label]), "named columns")
        for column in self.columns.values():
            column.validate()
            expect(column.kind is not None, "a kind for each column")
            expect(column.kind == "date" or not column.date_parts, "parts of date columns alone")
            expect(set(column.date_parts) <= PARTS.keys(), "known parts of a date")
        expect(
            _are_texts([*self.layout, *self.role_columns.values(), self.positive, self.label_type]),
            "names for the layout, key, group and time",
        )
        expect(self.time_kind in get_args(Kind) and type(self.time_order) is str, "a known kind of time column")
        expect(are_reading_settings(self.reading_settings), "the reading settings")
        expect(self.analyser is None or isinstance(self.analyser, Analyser), "an analyser")
        expect(set(self.clean) <= set(STEPS), "known cleaning steps")

    @derived
    def reading(self) -> ReadingSettings:
        """The rules by which cells and words are read."""
        return ReadingSettings(**self.reading_settings)

    @property
    def role_columns(self) -> dict[str, str]:
        """The user's names for the model's key, group, time and weight columns, each under its internal name."""
        names = zip(ROLE_COLUMNS, (self.key, self.group, self.time, self.weight), strict=True)
        return {internal: name for internal, name in names if name is not None}

    @derived
    def kinds(self) -> dict[str, Kind]:
        """The kind of each input column."""
        return {name: column.kind for name, column in self.columns.items() if column.kind}

    @derived
    def monotone(self) -> dict[str, str]:
        """For the columns with a monotone constraint, whether the score may only go `up` or `down` with the value."""
        return {name: each.options["monotone"] for name, each in self.columns.items() if "monotone" in each.options}

    @derived
    def bins(self) -> dict[str, list[float]]:
        """For the columns whose cuts the user fixed, those cuts. Raises `UsageError` if they do not suit a column."""
        return {name: fixed_cuts(name, each) for name, each in self.columns.items() if "bins" in each.options}

    def with_settings(self, names: Iterable[str], **settings: Any) -> "Schema":
        """Return the schema with these fields of `Column` changed, in each of the named columns."""
        return self.replace(columns=self.columns | {name: self.columns[name]._replace(**settings) for name in names})

    def added_after(self, instance_id: int) -> list[str]:
        """Return the columns that the model gained after this instance was taught, and that are blank in it."""
        return [name for name, first_id in self._first_ids.items() if first_id > instance_id]

    @derived
    def _first_ids(self) -> dict[str, int]:
        return {name: column.first_id for name, column in self.columns.items() if column.first_id}

    def named(self, kind: Kind) -> list[str]:
        """Return the columns of one kind. They are sorted, so that their order in a file changes nothing."""
        return sorted(name for name, column_kind in self.kinds.items() if column_kind == kind)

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

        With `labelled`, the label and the `role_columns` too. Aligning an aligned table changes nothing.
        Raises `InputError` for an absent column, a cell that does not fit its kind, or a row with no label.
        """
        found = self._match(table.columns, table.source, partial=table.absent is not None) if table.rows else {}
        filler = Cells.filled(table.absent or "", table.rows)
        columns = {}
        for name, column in self.columns.items():
            cells = merged(table, found[name]) if name in found else filler
            columns[name] = read_cells(table, cells, name, column, self.reading, self.clean)
        if labelled:
            columns[self.label] = self._labels(table)
            columns |= {
                internal: self._role_cells(table, internal, name) for internal, name in self.role_columns.items()
            }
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
        table = self.with_label_column(table)
        name = self._label_column(table)
        lacking = unlabelled(table, name)
        if table.rows and lacking.all():
            raise InputError(f"{table.source} has no label in the column {name!r}, in any row.")
        return table.take(np.flatnonzero(~lacking)) if lacking.any() else table

    def has_label(self, table: Table) -> Flags:
        """Return which rows of `table` have a label. Raises `InputError` if it has no label column."""
        table = self.with_label_column(table)
        return ~unlabelled(table, self._label_column(table))

    def with_label_column(self, table: Table) -> Table:
        """Return `table` with its labels in one column, and lists of one unwrapped where the model expects those.

        Raises `InputError` for a longer list.
        """
        if not self.unwraps_lists:
            return table
        name = self._label_column(table)
        cells = table.columns[name]
        lists = {
            cell: listed for cell in cells.occurring if (listed := listed_in_text(cell, unquoted=True)) is not None
        }
        if longer := [cell for cell, listed in lists.items() if len(set(listed)) > 1]:
            row = min(map(cells.first, longer[:100]))
            raise InputError(
                f"{table.where(row)} has several labels, {cells[row]}, but the model gives one label a row. Keep one, "
                f"or train it with {option('multi_label', 'list')}."
            )
        only = {cell: "".join(listed[:1]) for cell, listed in lists.items()}
        return table.having(table.columns | {name: cells.map(lambda cell: only.get(cell, cell)).compact()})

    def as_data_set(self, table: Table) -> Table:
        """Return a table to train or evaluate on. A multi-label schema decides here what an empty label cell means."""
        return table

    @property
    def label_columns(self) -> list[str]:
        """The names under which the user's data may hold the label."""
        return [self.label]

    def label_cell(self, given: GivenLabel) -> str:
        """Return the stored form of a label as the user gave it. Raises `InputError` unless it is just one."""
        if isinstance(given, str):
            return given
        if len(set(given)) != 1:
            raise InputError(
                f"The model gives one label a row, not {len(set(given))}. For several or none, train it with "
                f"{option('multi_label', 'list')}."
            )
        return given[0]

    def label_cells(self, given: Cells) -> Cells:
        """Return the stored form of the user's label cells, none of which is blank."""
        return given

    def as_answer(self, cell: str) -> Label:
        """Return a stored label in the form of an answer's `label`."""
        return cell

    def classes_of(self, cell: str) -> Sequence[str]:
        """Return the classes that a stored label stands for."""
        return (cell,)

    def renamed(self, cell: str, names: Mapping[str, str]) -> str:
        """Return a stored label in which each class that is a key of `names` has its new name."""
        return names.get(cell, cell)

    def class_counts(self, labels: Cells) -> dict[str, int]:
        """Return how many rows of a label column have each class."""
        return labels.counts()

    def class_numbers(self, labels: Cells, classes: Sequence[str]) -> Ints:
        """Return each row's index in `classes`; -1 for a class that is not there."""
        return labels.indices_in(classes)

    def memberships(self, labels: Cells, classes: Sequence[str]) -> Sparse:
        """Return each row's indices in `classes`."""
        numbers = self.class_numbers(labels, classes)
        return Sparse.sized((numbers >= 0).astype(np.int64), numbers[numbers >= 0])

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
        """Return a case from named `cells`, and a `text` for the one text column that is not among them.

        A person typed each name, so an unknown one raises `InputError`. The `role_columns` may be among them.
        """
        known = [*self.kinds, *self.role_columns.values()]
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
        others = [self.label, *self.role_columns.values()]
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
        readers = {name: cell_reader(column, self.reading, self.clean) for name, column in self.columns.items()}
        return {name: read for name, read in readers.items() if read}

    @derived
    def _ascii_readers(self) -> dict[str, Callable[[str], str]]:
        """The readers that an ASCII record needs. Skipping Unicode composition saves much of an answer's time."""
        return {name: read for name, read in self._readers.items() if read is not composed}

    def _role_cells(self, table: Table, internal: str, name: str) -> Cells:
        """Return the stored form of the user's column `name`, which is the key, the group, the time or the weight."""
        if internal in table.columns:
            return table.columns[internal]
        given = spellings(name, table.columns)
        cells = table.columns[given[0]] if given else Cells.filled("", table.rows)
        if internal == WEIGHT:
            return NumberCells(given_weights(table, given[0]) if given else np.full(table.rows, np.nan))
        if internal == TIME:
            column = self.columns.get(name, Column())._replace(kind=self.time_kind, date_order=self.time_order)
            cells = read_cells(table, cells, name, column, self.reading, self.clean)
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
    return table.columns[label].among(table.no_label)


def _are_texts(values: Iterable[object]) -> bool:
    return all(type(value) is str for value in values)


def _group_hash(cell: str) -> str:
    """Hash a group id: it often identifies a person, and the folds only need to tell groups apart."""
    value = canonical(cell)
    return value and blake2b(value.encode(errors="surrogatepass"), digest_size=8).hexdigest()
