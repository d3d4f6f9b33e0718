"""Lists of labels in JSON, Parquet and data frames. A cell of a table is text, so each becomes its stored form."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from ..learners.columns.names import LABEL_NAMES
from ..learners.support.errors import InputError, listing
from ..learners.support.options import option
from ..learners.tables.label_sets import cell_of, listed_in_text, listed_in_value
from ..learners.tables.table import Table
from ..learners.tables.values import fold
from .request import ReadRequest

LABEL_STUDIO_COLUMNS = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement")


def label_studio_columns(names: Collection[str]) -> list[str]:
    """Return the columns that Label Studio adds for its own bookkeeping, if `names` are those of one of its exports."""
    is_export = "annotation_id" in names and "annotator" in names
    return [name for name in LABEL_STUDIO_COLUMNS if is_export and name in names]


def with_annotation_as_label(table: Table, request: ReadRequest) -> Table:
    """Return a Label Studio export with its column of choices as the label, unless the user has named one.

    Raises `InputError` if it has several such columns.
    """
    if not _label_is_annotation(table.columns, request):
        return table
    names = [name for name, cells in table.columns.items() if any(map(listed_in_text, cells.values))]
    if len(names) > 1:
        raise InputError(f"{table.source} has the annotations {listing(names)}. Name one with {option('label')}.")
    return replace(table, label=names[0]) if names else table


def _label_is_annotation(names: Collection[str], request: ReadRequest) -> bool:
    return request.schema is None and not request.roles.label and bool(label_studio_columns(names))


def flattened_tasks(tasks: list[Any], request: ReadRequest) -> list[Any]:
    """Return the tasks of Label Studio's full JSON export as its short form has them. Other records stay as they are.

    A task's last annotation counts. One with none is left out, unless it is to be answered.
    """
    if not all(
        isinstance(task, dict) and isinstance(task.get("annotations"), list) and "data" in task for task in tasks
    ):
        return tasks
    records = []
    for task in tasks:
        try:
            annotations = [each for each in task["annotations"] if not each.get("was_cancelled")]
            results = annotations[-1]["result"] if annotations else []
            choices = {each["from_name"]: each["value"] for each in results if each["type"] == "choices"}
            record = {**task["data"], **choices, "id": task.get("id"), "annotator": "", "annotation_id": ""}
        except (AttributeError, KeyError, TypeError):  # It is some other file, whose keys happen to have these names.
            return tasks
        if annotations or request.to_answer:
            records.append(record)
    return records


def may_list_labels(name: str, names: Collection[str], request: ReadRequest) -> bool:
    """Return whether the column `name`, which is one of `names`, may be the label column."""
    if request.schema is None:
        return _label_is_annotation(names, request) or name == request.label(names, unused=label_studio_columns(names))
    is_input = fold(name) in map(fold, request.schema.kinds)
    return not is_input and fold(name) in (fold(request.schema.label), *LABEL_NAMES)


def with_lists_as_cells(values: Sequence[Any], request: ReadRequest, where: Callable[[int], str]) -> list[Any]:
    """Return the values of a label column, with each list as text. `where` names a row in a message.

    For a model of one label a row, a list stands for its only label. Raises `InputError` if it has more.
    """
    cells = list(values)
    for row, value in enumerate(values):
        try:
            listed = listed_in_value(value)
        except InputError as error:
            raise InputError(f"{where(row)}: {error}") from None
        if listed is not None:
            cells[row] = labels_as_cell(listed, request, lambda: where(row))  # noqa: B023
    return cells


def labels_as_cell(labels: Collection[str], request: ReadRequest, where: Callable[[], str]) -> str:
    """Return the cell for one row's labels, as `with_lists_as_cells` does."""
    if request.schema is None or request.schema.multi_label:
        return cell_of(labels)
    if len(set(labels)) > 1 and not request.to_answer:
        raise InputError(
            f"{where()} has {len(set(labels))} labels, but the model gives one label a row. Keep one, or train it with "
            f"{option('multi_label', 'list')}."
        )
    return cell_of(labels) if len(set(labels)) > 1 else next(iter(labels), "")
