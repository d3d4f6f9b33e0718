"""Python's own data: dicts, strings and pandas frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from operator import is_not, itemgetter
from typing import Any

import numpy as np

from ..learners.columns.names import GIVEN_NAMES, NAME_SEPARATOR
from ..learners.support.errors import InputError
from ..learners.tables.column import Cells, NumberCells, code_type
from ..learners.tables.table import BARE, Table, as_record, columns_of
from ..learners.tables.values import fold, spell
from . import limits
from .grid import check_names, row_namer
from .label_lists import may_list_labels, with_lists_as_cells
from .request import ReadRequest

BATCH_ROWS = 16_384
SOURCE = "the data"
_FLOAT_OR_NONE = {float, type(None)}
_SCALARS = (str, int, float, type(None))


def read_cases(cases: Iterable[Any], request: ReadRequest) -> Iterator[Table]:
    """Yield dicts or strings in batches."""
    each, first = iter(cases), 1
    while batch := list(islice(each, BATCH_ROWS)):
        yield records_table(batch, SOURCE, row_namer(range(first, first + len(batch)), "row"), request)
        first += len(batch)


def records_table(cases: list[Any], source: str, place: Callable[[int], str], request: ReadRequest) -> Table:
    """Return the table of some dicts, in which an absent key is a missing value, or of some bare strings."""
    types = set(map(type, cases))
    if types == {str}:
        return Table({BARE: Cells.of(map(str.strip, cases))}, len(cases), source, place, absent="")
    try:
        records = cases if types == {dict} else [dict(as_record(case)) for case in cases]
        if columns := _columns_of_uniform_records(records, request):
            names = _suspect_names(records[:1], records[0], request) * len(records)
        else:
            columns = _columns_of_varied_records(records, source, request)
            names = _suspect_names(records, set(chain.from_iterable(records)), request)
    except InputError:
        if types == {dict} and (spelled := _with_lists_spelled(cases, source, place, request)) is not None:
            return records_table(spelled, source, place, request)
        _raise_for_bad_value(cases, source, place, request)
        raise
    if any(names) and request.to_answer:
        columns[GIVEN_NAMES] = Cells.of(names)
    elif any(names):
        _refuse_mistyped_names(names, source, place, request)
    return Table(columns, len(cases), source, place, absent="")


def _with_lists_spelled(
    records: list[dict[Any, Any]], source: str, place: Callable[[int], str], request: ReadRequest
) -> list[dict[Any, Any]] | None:
    """Return the records with their lists of labels as text, or None if that changes nothing.

    Any other column that holds only empty lists, as doccano's `Comments` does, is left out.
    """
    names = {key: spell(key) for key in dict.fromkeys(chain.from_iterable(records))}
    nested = {key for record in records for key, value in record.items() if not isinstance(value, _SCALARS)}
    limits.check_dense_size(len(records), len(nested), source)
    columns = {key: [record.get(key) for record in records] for key in names if key in nested}
    empty = {key for key, values in columns.items() if all(type(value) is list and not value for value in values)}
    others = [name for key, name in names.items() if key not in empty or fold(name) in request.known_names]
    changed = {}
    for key, values in columns.items():
        if names[key] in others and may_list_labels(names[key], others, request):
            cells = with_lists_as_cells(values, request, lambda row: f"{source}, {place(row)}")
            if any(map(is_not, cells, values)):
                changed[key] = cells
    if not changed and len(others) == len(names):
        return None
    return [
        {key: changed[key][row] if key in changed else value for key, value in record.items() if names[key] in others}
        for row, record in enumerate(records)
    ]


def _columns_of_uniform_records(records: list[dict[Any, Any]], request: ReadRequest) -> dict[str, Cells]:
    """Return the columns if all the records have the same keys, and otherwise an empty dict."""
    names = {spell(key): key for key in records[0]}
    if set(map(len, records)) != {len(names)} or len(names) < 2:
        return {}
    limits.check_columns(len(names), "A record")
    needed = [name for name in names if request.needs(name)]
    unchecked = len(needed) < len(names) or float in map(type, records[0].values())  # `itemgetter` checks the rest.
    if unchecked and len(set(chain.from_iterable(records))) > len(names):
        return {}
    try:
        columns = _columns(records, needed, [names[name] for name in needed], itemgetter)
    except KeyError:
        return {}
    return {name: columns.get(name) or _unneeded_column(records, key, request) for name, key in names.items()}


def _unneeded_column(records: list[dict[Any, Any]], key: Any, request: ReadRequest) -> Cells:
    return request.unneeded_column(lambda: (record.get(key) for record in records), len(records))


def _columns_of_varied_records(records: list[dict[Any, Any]], source: str, request: ReadRequest) -> dict[str, Cells]:
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.check_dense_size(len(records), len(keys), source)
    needed = [key for key in keys if key == BARE or request.needs(spell(key))]
    cells = _columns(records, needed, needed, lambda *wanted: lambda record: map(record.get, wanted))
    spellings: dict[str, list[Any]] = {}
    for key in keys:
        spellings.setdefault(fold(spell(key)), []).append(key)
    cells |= {key: _unneeded_column(records, key, request) for key in keys if key not in cells}
    columns = {}
    for group in spellings.values():
        # `Sky` in one record and `sky` in the next are one column, but not where a record has both.
        if len(group) > 1 and all(len(record.keys() & group) < 2 for record in records):
            rows = zip(*(cells[key].tolist() for key in group), strict=True)
            columns[spell(group[0])] = Cells.of(map("".join, rows))
        else:
            check_names(list(map(spell, group)), source)
            columns |= {spell(key): cells[key] for key in group}
    return columns


def _columns(records: list[dict[Any, Any]], names: list[Any], keys: list[Any], getter: Any) -> dict[Any, Cells]:
    named = dict(zip(keys, names, strict=True))
    not_floats = [key for key in keys if type(records[0].get(key)) is not float]
    columns = _columns_in_one_pass(records, not_floats, getter) if len(not_floats) > 1 else {}
    return {name: columns.get(key) or column_of([each.get(key) for each in records]) for key, name in named.items()}


def _columns_in_one_pass(records: list[dict[Any, Any]], keys: list[Any], getter: Any) -> dict[Any, Cells]:
    """Return two or more columns by their keys, from one pass over the records."""
    step = max(4_000_000 // len(records), 2)  # Wide records go some columns at a time, to bound the memory.
    groups = [keys[start : start + step] for start in range(0, len(keys), step)]
    if len(groups[-1]) == 1:  # `itemgetter` gives a tuple only for two keys or more.
        groups[-2:] = [groups[-2] + groups[-1]]
    columns = chain.from_iterable(columns_of(records, len(group), getter(*group)) for group in groups)
    return dict(zip(keys, columns, strict=True))


def column_of(values: Sequence[Any]) -> Cells:
    """Return a column of Python values. Floats stay numbers."""
    if _FLOAT_OR_NONE.issuperset(map(type, values)):
        return NumberCells.of_array(np.array(values, np.float64))
    return columns_of(list(zip(values)), 1)[0]


def _suspect_names(records: list[dict[Any, Any]], keys: Iterable[Any], request: ReadRequest) -> list[str]:
    """Return each record's names, joined, if it lacks an input and has a name that is not expected; otherwise "".

    `keys` are those of all the records. The list is empty if none of them is unexpected.
    """
    if request.schema is None or not request.has_inputs:
        return []
    if all(key == BARE or fold(spell(key)) in request.expected_names for key in keys):
        return []
    inputs = {fold(name) for name in request.schema.kinds}

    @cache
    def joined_if_suspect(own_keys: tuple[Any, ...]) -> str:
        names = [spell(key) for key in own_keys if key != BARE]
        folded = set(map(fold, names))
        return "" if inputs <= folded or folded <= request.expected_names else NAME_SEPARATOR.join(names)

    return list(map(joined_if_suspect, map(tuple, records)))


def _refuse_mistyped_names(names: list[str], source: str, place: Callable[[int], str], request: ReadRequest) -> None:
    """Raise `InputError` for the first record with a mistyped name. `names` is as from `_suspect_names`."""
    assert request.schema is not None
    for joined in filter(None, dict.fromkeys(names)):
        try:
            request.schema.record(dict.fromkeys(joined.split(NAME_SEPARATOR), ""))
        except InputError as error:
            raise InputError(str(error).replace("The row", f"{source}, {place(names.index(joined))}", 1)) from None


def _raise_for_bad_value(cases: list[Any], source: str, place: Callable[[int], str], request: ReadRequest) -> None:
    """Raise `InputError` with the row and column of the first value that cannot be a cell, if there is one."""
    for row, case in enumerate(cases):
        column = ""
        try:
            for key, value in as_record(case).items():
                column = f", column {key!r}"
                if request.needs(spell(key)):
                    spell(value)
        except InputError as error:
            advice = " If it is not the label, --ignore leaves it out." if column and not request.schema else ""
            raise InputError(f"{source}, {place(row)}{column}: {error}{advice}") from None


def read_frame(frame: Any, request: ReadRequest, *, whole: bool) -> Iterator[Table]:
    """Yield a pandas frame in batches. Its index is not a column, unless the model or the user names it."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if wanted := [name for name in levels if fold(spell(name)) in request.expected_names]:
        frame = frame.reset_index(wanted)
    names = [spell(" ".join(map(str, name)) if isinstance(name, tuple) else name) for name in frame.columns]
    check_names(names, SOURCE)
    step = max(len(frame), 1) if whole else 4 * BATCH_ROWS
    for start in range(0, len(frame), step):
        part = frame if step >= len(frame) else frame.iloc[start : start + step]
        place = row_namer(range(start + 1, start + 1 + len(part)), "row")
        columns = {
            name: _series_cells(_with_label_lists(series, name, names, request, place), name)
            if request.needs(name)
            else request.unneeded_column(series.tolist, len(part))
            for name, (_, series) in zip(names, part.items(), strict=True)
        }
        yield Table(columns, len(part), SOURCE, place)


def _with_label_lists(
    series: Any, name: str, names: list[str], request: ReadRequest, place: Callable[[int], str]
) -> Any:
    """Return a column of a frame, with its lists as text if it is the label column."""
    if series.dtype.kind != "O" or not may_list_labels(name, names, request):
        return series
    values = series.tolist()
    if {str, float, type(None)}.issuperset(map(type, values)):
        return series
    return type(series)(with_lists_as_cells(values, request, lambda row: f"{SOURCE}, {place(row)}"), dtype=object)


def _series_cells(series: Any, name: str) -> Cells:
    try:
        if series.dtype == object:
            return column_of(series.tolist())
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu":
            return NumberCells.of_array(series.to_numpy())
        if series.dtype.kind == "f":
            return NumberCells.of_array(series.to_numpy(series.dtype.numpy_dtype, na_value=np.nan))
        codes, distinct = series.array.factorize()
    except (InputError, TypeError, NotImplementedError) as error:
        raise InputError(f"{SOURCE}, column {name!r}: {error}") from None
    values = list(map(spell, distinct.tolist()))
    if codes.min() < 0:
        codes, values = codes + 1, ["", *values]
    return Cells(codes.astype(code_type(len(values))), values)
