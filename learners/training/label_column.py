"""The label column of training data: whether a row has one label or several, and whether those can be classes."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace

from ..answering.classifier import Classifier
from ..columns.column import Column
from ..columns.labels import choose_label
from ..columns.multi_label_schema import MultiLabelSchema, with_indicators_merged
from ..columns.names import LABEL_NAMES, spellings
from ..columns.profile import FEW_NUMBERS, MEASURE, Profile
from ..columns.roles import Roles
from ..columns.schema import Schema
from ..corrections.refitting import vocabulary_of
from ..support.errors import InputError, counted, listing
from ..support.options import option
from ..tables.column import Cells
from ..tables.formatted_numbers import number_readings
from ..tables.label_sets import listed_in_text, split_labels
from ..tables.table import BARE, Table
from ..tables.values import MISSING, fold, quantity
from .recipe import Recipe

WHOLE_CELLS, LISTS = "none", "list"
"""The values of the option `multi_label` that are no separator. `space` stands for one that a shell would drop."""
SEPARATORS = {",": ",", ";": ";", "|": "|", "#": "#", "+": "+", "/": "/", "&": "&", "space": " "}
_SEPARATOR_RUN = re.compile(f"[{re.escape(''.join(SEPARATORS.values()).strip())}]{{2,}}")
"""Several of those signs may be one separator, as SharePoint's `;#` is."""
MIN_JOINED_SHARE = 0.1
"""A label column looks joined if this share of its rows split into parts that also occur alone."""
MERGED_NAME = "labels"

MIN_ROWS_TO_JUDGE = 50
"""In fewer rows, a column of distinct values may well be one example of each class."""
MIN_FRACTIONS = 8
"""Fewer fractional numbers than this may be grades, such as 1.5 and 2.5."""
MAX_SINGLE_SHARE = 0.2
"""If more of the rows than this have a number that no other row has, the numbers are amounts and not codes."""
MAX_LIKELY_CLASSES = 200


@dataclass(frozen=True)
class LabelColumn:
    """Training data with its label column in the stored form, and how the schema must read that column later."""

    table: Table
    roles: Roles
    multi_label: str | None
    """The value of that option for the recipe to keep."""
    reader: MultiLabelSchema | None = None
    """If rows have several labels: a schema with no inputs, which reads them."""
    unwraps_lists: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The user's label columns, where there are several."""
        return list(self.reader.indicators) if self.reader else []

    def applied_to(self, schema: Schema) -> Schema:
        """Return the inferred `schema`, made to read labels as this column was read."""
        if self.reader is None:
            return schema.replace(unwraps_lists=True) if self.unwraps_lists else schema
        settings = {each.name: getattr(schema, each.name) for each in fields(Schema)}
        if self.reader.indicators:
            settings["layout"] = ()
        return self.reader.replace(**settings)


def read_label_column(table: Table, roles: Roles, recipe: Recipe, earlier: Classifier | None) -> LabelColumn:
    """Decide how the labels of `table` are read. `earlier` is the version whose recipe is repeated.

    Raises `InputError` if the cells look like several labels, and neither the user nor the recipe says so.
    """
    choice = recipe.multi_label
    unchanged = LabelColumn(table, roles, choice)
    if not table.rows or not table.columns or BARE in table.columns:
        return unchanged
    resolved = roles.resolved(table)
    if len(indicators := resolved.named("label")) > 1:
        return _from_indicators(table, roles, indicators, choice)
    label = choose_label(table, resolved)
    assert label is not None
    if choice == WHOLE_CELLS:
        return unchanged
    if choice is not None:
        return _as_label_sets(table, roles, label, choice)
    counts = {cell: rows for cell, rows in table.columns[label].counts().items() if cell not in MISSING}
    lists = _lists_among(counts)
    is_settled = earlier is not None and not earlier.schema.multi_label
    if earlier and is_settled and lists and _lists_among(vocabulary_of(earlier).classes):
        return replace(unchanged, multi_label=WHOLE_CELLS)
    if any(len(set(listed)) > 1 for listed in lists.values()) and not is_settled:
        return _as_label_sets(table, roles, label, LISTS)
    if lists:
        # A list with no label is an unlabelled row, as annotation tools export those that nobody has seen yet.
        reader = Schema({}, label, unwraps_lists=True)
        empty = sum(counts[cell] for cell, listed in lists.items() if not listed)
        warning = (
            f"No list has more than one label, so the {counted(empty, 'row')} with an empty one counted as unlabelled. "
            f"If no label applies to such a row, add {option('multi_label', LISTS)}."
        )
        table = reader.with_label_column(table)
        return replace(unchanged, table=table, unwraps_lists=True, warnings=[warning] if empty else [])
    warnings = _check_not_joined(table, label, counts, refuse=not is_settled)
    if not (roles.label or table.label or fold(label) in LABEL_NAMES):
        warnings += _about_indicators(table, label)
    return replace(unchanged, warnings=warnings, unwraps_lists=bool(earlier and earlier.schema.unwraps_lists))


def _lists_among(cells: Collection[str]) -> dict[str, list[str]]:
    """Return the labels of each cell that is a list. Whole numbers in brackets are intervals if they are all pairs."""
    lists = {cell: listed for cell in cells if (listed := listed_in_text(cell, unquoted=True)) is not None}
    are_intervals = all(
        len(listed) == 2 and cell[0] == "[" and listed_in_text(cell) is None for cell, listed in lists.items()
    )
    has_other_cells = len(lists) < len(cells)
    if are_intervals or has_other_cells:
        return {cell: listed for cell, listed in lists.items() if listed_in_text(cell) is not None}
    return lists


def _as_label_sets(table: Table, roles: Roles, label: str, choice: str) -> LabelColumn:
    reader = MultiLabelSchema({}, label, separator=_separator(choice))
    table = reader.as_data_set(table)
    sets = table.columns[label].map(lambda cell: cell if cell in table.no_label else reader.label_cell(cell))
    columns = {**roles.columns, label: roles[label].with_options({"label": ""})} if not roles.label else roles.columns
    return LabelColumn(table.having(table.columns | {label: sets}), replace(roles, columns=columns), choice, reader)


def _from_indicators(table: Table, roles: Roles, indicators: list[str], choice: str | None) -> LabelColumn:
    label = MERGED_NAME
    while spellings(label, table.columns):
        label += "_"
    reader = MultiLabelSchema({}, label, separator=_separator(choice), indicators=tuple(indicators))
    table = reader.as_data_set(with_indicators_merged(table, indicators, label))
    columns = {name: column for name, column in roles.columns.items() if not spellings(name, indicators)}
    return LabelColumn(table, replace(roles, columns=columns | {label: Column({"label": ""})}), choice, reader)


def _separator(choice: str | None) -> str:
    return "" if choice in (None, WHOLE_CELLS, LISTS) else SEPARATORS.get(choice or "", choice or "")


def _check_not_joined(table: Table, label: str, counts: Mapping[str, int], *, refuse: bool) -> list[str]:
    """Return a warning if some cells join classes. With `refuse`, raise `InputError` if many do."""
    runs = Counter(run for cell in sorted(counts) for run in _SEPARATOR_RUN.findall(cell))
    choices = [LISTS, *SEPARATORS, *(run for run, _ in runs.most_common(1))]
    joined = {name: _joined_cells(counts, _separator(name)) for name in choices}
    name = max(joined, key=lambda name: sum(joined[name].values()))
    if not (rows := sum(joined[name].values())):
        return []
    example = max(joined[name], key=lambda cell: (counts[cell], cell))
    message = (
        f"The label column {label!r} seems to join several labels in {counted(rows, 'row')}, such as {example!r} in "
        f"{table.where(table.columns[label].first(example))}. Add {option('multi_label', name)} to learn "
        f"each label, or {option('multi_label', WHOLE_CELLS)} to keep each cell as one class."
    )
    if refuse and rows >= MIN_JOINED_SHARE * sum(counts.values()):
        raise InputError(message)
    return [message]


def _joined_cells(counts: Mapping[str, int], separator: str) -> dict[str, int]:
    """Return the counts of the cells that split into different parts which all occur alone too."""
    if not any((separator or "\n") in cell for cell in counts):
        return {}
    parts = {cell: split_labels(cell, separator) for cell in counts}
    alone = {labels[0] for labels in parts.values() if len(labels) == 1}
    return {cell: counts[cell] for cell, labels in parts.items() if len(set(labels)) > 1 and alone.issuperset(labels)}


def _about_indicators(table: Table, label: str) -> list[str]:
    """Return a warning if the label was taken by its position from 0/1 columns that follow a text."""
    names = list(table.columns)
    last = first = names.index(label)
    while first >= 0 and _holds_zeros_and_ones(table.columns[names[first]]):
        first -= 1
    indicators = names[first + 1 : last + 1]
    has_text = any(
        len(cells.values) > table.rows / 2
        and sum(cell.count(" ") for cell in cells.values[:50]) >= 2 * min(table.rows, 50)
        for cells in (table.columns[name] for name in names[: first + 1])
    )
    if len(indicators) < 2 or not has_text:
        return []
    return [
        f"{label!r} was taken as the label, so the other 0/1 columns, {listing(indicators[:-1])}, are inputs. If they "
        f"are labels too, name each of them with {option('label')}."
    ]


def _holds_zeros_and_ones(cells: Cells) -> bool:
    return cells.occurring - MISSING == {"0", "1"}


def check_label_column(table: Table, roles: Roles) -> None:
    """Raise `InputError` if the label column holds measurements, or was guessed and is no set of classes."""
    if not table.rows or BARE in table.columns:
        return
    roles = roles.resolved(table)
    label = choose_label(table, roles)
    if label is None or label in roles.named("nominal"):
        return
    column = Profile(label, table.columns[label])
    is_guessed = not (roles.label or table.label or fold(label) in LABEL_NAMES)
    if is_guessed and table.rows >= MIN_ROWS_TO_JUDGE:
        guessed = f"No label column was named, and {label!r}, which kb would take,"
        if content := _other_than_classes(column):
            raise InputError(
                f"{guessed} is no set of classes: it holds {content}. {_ask_for_label(table, label)} "
                f"If {label!r} is right, add {option('force', True)}."
            )
        if 2 * column.filled < table.rows and _likely_labels(table, label):
            raise InputError(
                f"{guessed} is empty in {table.rows - column.filled:,} of {counted(table.rows, 'row')}. "
                f"{_ask_for_label(table, label)} If {label!r} is right, add {option('label', label)}."
            )
    if _holds_measurements(column) and not _numbers_descriptions(column, table):
        raise InputError(
            f"The label column {label!r} holds measurements: {column.distinct:,} different numbers in "
            f"{counted(column.filled, 'row')}. kb predicts classes, not amounts, so group them into a few bands first. "
            f"{_ask_for_label(table, label)} If each number is a class, add {option('nominal', label)} or "
            f"{option('force', True)}."
        )


def _other_than_classes(column: Profile) -> str | None:
    """Say what a column holds, unless that may be classes."""
    if not column.filled:
        return "nothing"
    if column.distinct == 1:
        return "one value"
    is_numbering = column.whole_numbers is not None and column.whole_numbers[0] in (0, 1) and column.density > 0.9
    if column.distinct > FEW_NUMBERS:
        if column.holds_dates() or column.holds_times():
            return "dates or times"
        if _holds_measurements(column) or _holds_units(column) or (column.numbers is not None and not is_numbering):
            return "amounts, and kb predicts classes"
    if column.holds_prose():
        return "free text"
    if 2 * column.distinct > column.filled:
        return f"{column.distinct:,} different values in {counted(column.filled, 'row')}"
    return None


def _holds_units(column: Profile) -> bool:
    """Return whether a column holds formatted numbers, such as `37%` and `$5`, durations, or numbers with one unit."""
    if column.durations or column.share(lambda value: quantity(value) is None and number_readings(value)) >= 0.9:
        return True
    units = {value.lstrip("0123456789.,+- ") for value in column.sample}
    return column.numbers is None and len(units) == 1 and column.share(MEASURE.fullmatch) >= 0.9


def _holds_measurements(column: Profile) -> bool:
    """Return whether a column holds numbers that are too many, or too seldom repeated, to be the codes of classes."""
    if len(column.cells.values) < MIN_FRACTIONS:
        return False
    if column.numbers is None and column.share(number_readings) < 0.9:
        return False
    seldom_repeated = sum(rows == 1 for rows in column.counts.values()) > MAX_SINGLE_SHARE * column.filled
    if column.holds_fractions:
        return column.distinct > 2 * FEW_NUMBERS or (column.distinct >= MIN_FRACTIONS and seldom_repeated)
    return column.distinct > 2 * FEW_NUMBERS and seldom_repeated


def _numbers_descriptions(column: Profile, table: Table) -> bool:
    """Return whether the table is a list of numbered classes, each with one text that describes it."""
    others = [Profile(name, cells) for name, cells in table.columns.items() if name != column.name]
    is_list = column.whole_numbers is not None and column.distinct == table.rows
    return is_list and all(other.holds_prose() for other in others)


def _ask_for_label(table: Table, refused: str) -> str:
    """Return a sentence that names the columns which could be the label."""
    if not (names := _likely_labels(table, refused)):
        return f"No other column looks like classes; {option('label')} names the label."
    return f"Likely label columns: {listing(names)}. Name one, as in {option('label', names[0])}."


def _likely_labels(table: Table, refused: str) -> list[str]:
    """Return the other columns that could be the label, those with the fewest values first."""
    columns = [Profile(name, cells) for name, cells in table.columns.items() if name != refused]
    likely = [
        column
        for column in columns
        if not column.holds_fractions
        and 2 * column.filled > table.rows
        and column.distinct <= MAX_LIKELY_CLASSES
        and not _other_than_classes(column)
    ]
    return [column.name for column in sorted(likely, key=lambda column: column.distinct)]
