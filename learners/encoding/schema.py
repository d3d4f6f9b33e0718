"""A model's columns, and how the user's rows are matched to them."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..language.analyser import Analyser, Names
from ..support.derived import derived
from ..support.errors import InputError, listing, suggest
from ..support.store_format import FORMAT
from ..support.stored import Stored, migration
from ..tables.column import Cells
from ..tables.table import BARE, Case, Kind, Table, as_record
from ..tables.values import fold, spell

FORMS = "\0forms"
"""Added to the name of a text column, it names the set column that holds each text's deep forms."""

KEY, GROUP, TIME = CARRIED = "\0key", "\0group", "\0time"
"""The names under which labelled rows carry their key, group and time. None of these is a feature."""


def is_internal(column: str) -> bool:
    """Whether a column of an aligned table is kb's own, and not one of the user's inputs or the label."""
    return "\0" in column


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
    monotone: dict[str, str] = field(default_factory=dict)
    """For some columns, whether the score may only go `up` or `down` as the value rises."""
    format: int = FORMAT
    """The store format that the model was trained in. Cells and words are read by the rules of that format."""

    @migration(1)
    def _from_format_1(state: Any) -> None:
        state.update(key=None, group=None, time=None, monotone={}, format=1)

    @property
    def carried(self) -> dict[str, str]:
        """The user's column for each of `CARRIED` that this model has."""
        names = zip(CARRIED, (self.key, self.group, self.time), strict=True)
        return {internal: name for internal, name in names if name is not None}

    def named(self, kind: Kind) -> list[str]:
        """The columns of one kind. They are sorted, so that their order in a file changes nothing."""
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
        """The model's columns of `table`, under their trained names. With `labelled`, the label column too."""
        found = self._match(table.columns, table.source, partial=table.absent is not None) if table.rows else {}
        filler = Cells.filled(table.absent or "", table.rows)
        columns = {name: _merged(table, found[name]) if name in found else filler for name in self.kinds}
        if labelled:
            columns[self.label] = self._labels(table)
            for internal, name in self.carried.items():
                given = spellings(internal, table.columns) or spellings(name, table.columns)
                columns[internal] = table.columns[given[0]] if given else Cells.filled("", table.rows)
        return table.having(columns)

    def record(self, case: Case) -> dict[str, str]:
        """The input cells of one row, under their trained names."""
        if type(case) is str and len(self.kinds) == 1:
            return dict.fromkeys(self.kinds, case.strip())
        given = as_record(case)
        if self.kinds.keys() <= given.keys():
            return {name: cell.strip() if type(cell := given[name]) is str else spell(cell) for name in self.kinds}
        given = {spell(name): cell for name, cell in given.items()}
        found = self._match(given, "The row", partial=True)
        return {name: spell(given[found[name][0]]) if name in found else "" for name in self.kinds}

    def forms(self, texts: Iterable[str], names: Names | None) -> list[str]:
        """The cell of deep forms for each text."""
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
        """A case from named cells, each typed on purpose, and a text for the one text column that they leave."""
        for name in cells:
            if not spellings(name, self.kinds):
                raise InputError(f"The model has no column {name!r}.{suggest(name, self.kinds)}")
        if len({spellings(name, self.kinds)[0] for name in cells}) < len(cells):
            raise InputError(f"One column is given twice among {listing(cells)}.")
        if text is None or not cells:
            return cells if text is None else text
        left = [name for name in self.named("text") if not spellings(name, cells)]
        if len(left) != 1:
            raise InputError(f"It is unclear which column {text!r} is for. Name it: --set COL=VALUE.")
        return {**cells, left[0]: text}

    def label_in(self, table: Table) -> list[str]:
        """The columns that may hold the label: the trained name, or else one that the file declares, or a usual one."""
        spare = [name for name in table.columns if not spellings(name, self.kinds) or name == self.label]
        usual = [name for name in spare if name == table.label or fold(name) in LABEL_NAMES]
        return spellings(self.label, spare) or usual

    def _match(self, given: Collection[str], source: str, *, partial: bool) -> dict[str, list[str]]:
        """For each input column that is there, the given names that spell it."""
        if BARE in given:
            if len(self.kinds) > 1:
                raise InputError(f"This model has the columns {listing(self.kinds)}. Give each by name, not a string.")
            return {name: [BARE, *spellings(name, given)] for name in self.kinds}
        others: dict[str, list[str]] = {}
        for name in given:
            if name not in self.kinds and name != self.label:
                others.setdefault(fold(name), []).append(name)
        found = {name: [name] * (name in given) + others.pop(fold(name), []) for name in self.kinds}
        absent = [name for name, matches in found.items() if not matches]
        if absent and not partial:
            hint = suggest(absent[0], given, ask="Is it", offer="It has")
            raise InputError(f"{source} lacks the trained column {listing(absent)}.{hint}")
        if given and len(absent) == len(found):
            raise InputError(f"{source} has none of the model's columns.{suggest(next(iter(given)), self.kinds)}")
        for other, (typed, *_) in others.items():
            near = difflib.get_close_matches(other, absent, n=1, cutoff=0.75)
            if near and _letters(near[0]) != _letters(other):
                raise InputError(f"{source} has the unknown column {typed!r}. Did you mean {near[0]!r}?")
        return {name: matches for name, matches in found.items() if matches}

    def _labels(self, table: Table) -> Cells:
        if not (matches := self.label_in(table)):
            raise InputError(f"{table.source} has no label column {self.label!r}. It has {listing(table.columns)}.")
        labels = table.columns[matches[0]]
        for value in table.no_label.intersection(labels.counts()):
            raise InputError(f"{table.where(labels.first(value))} has no label in the column {matches[0]!r}.")
        return labels


LABEL_NAMES = ("class", "label", "intent", "target")


def spellings(name: str, among: Collection[str]) -> list[str]:
    """The names that stand for `name`: itself, or else those that differ from it only in case and spacing."""
    return [name] if name in among else [other for other in among if fold(other) == fold(name.strip())]


def _letters(name: str) -> str:
    """A name without its digits: `x9` beside `x1` is another column, not a typing mistake."""
    return "".join(character for character in fold(name) if not character.isdigit())


def _merged(table: Table, names: list[str]) -> Cells:
    """One column from its spellings, since records may each spell a key in their own way."""
    if len(names) == 1 or table.absent is None:
        return table.columns[names[0]]
    rows = zip(*(table.columns[name].tolist() for name in names), strict=True)
    return Cells.of(next(filter(None, cells), "") for cells in rows)
