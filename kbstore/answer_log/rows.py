"""From a model's answers to rows of the log. The work is done a column at a time, since logging must cost little."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import NamedTuple

import numpy as np

from ..learners.answering.answers import Answers
from ..learners.answering.decisions import Decisions
from ..learners.encoding.cases import Cases
from .records import LoggedAnswer, Row, Source, item_of, new_ids, stored_label


class Given(NamedTuple):
    """Some answers, with their `ids`, that were given at a `time` to a caller who asked for `ref`."""

    ref: str
    answers: Answers
    ids: list[str]
    time: float


def logged_answers(ref: str, answers: Answers, source: Source = "log") -> list[LoggedAnswer]:
    """Return the records that the log would hold of these answers, if they were given now."""
    given = Given(ref, answers, new_ids(len(answers)), time.time())
    return [LoggedAnswer.from_row(Row(*row)) for row in rows_of([given], source)]


def rows_of(queued: Iterable[Given], source: Source = "log") -> list[tuple[object, ...]]:
    """Return the values of a `Row` for each answer. Of a case, that has the key and the model's columns, cleaned.

    Single answers of one version are merged into a batch first, since a call of numpy costs as much for one row
    as for hundreds.
    """
    singles: dict[tuple[str, str, int], list[Given]] = {}
    batches = []
    for given in queued:
        if len(given.ids) == 1:
            singles.setdefault((given.ref, given.answers.model, id(given.answers.classifier)), []).append(given)
        elif given.ids:
            batches.append([given])
    return [row for group in [*batches, *singles.values()] for row in _rows(group, source)]


def _rows(group: Sequence[Given], source: Source) -> Iterator[tuple[object, ...]]:
    ref, first = group[0].ref, group[0].answers
    parts = [given.answers for given in group]
    decisions: Decisions = first
    if len(parts) > 1:
        scores = np.concatenate([part.scores for part in parts])
        decisions = Decisions(first.classifier, Cases.of_single_rows([part.cases for part in parts]), scores)
    schema, rows = first.classifier.schema, len(decisions)
    name, _, version = first.model.partition("@")
    cells = decisions.cases.cells(schema.kinds)
    labels = [stored_label(label) for label in decisions.classes]
    unseen = np.zeros(rows, np.int8)
    unseen[list(decisions.unseen)] = 1
    return zip(
        chain.from_iterable(given.ids for given in group),
        [given.time for given in group for _ in given.ids],
        repeat(source, rows),
        repeat(name, rows),
        repeat(ref, rows),
        repeat(int(version), rows),
        _items(cells),
        _contents([key for part in parts for key in _keys(part)], cells),
        map(labels.__getitem__, decisions.best.tolist()),
        (~np.concatenate([part.abstained for part in parts])).astype(np.int8).tolist(),
        unseen.tolist(),
        decisions.best_confidence.tolist(),
        _margins(decisions),
        strict=True,
    )


def _keys(answers: Answers) -> list[str]:
    cells = answers.extras.kept.get(answers.classifier.schema.key or "")
    return [""] * len(answers) if cells is None else cells.tolist()


def _margins(decisions: Decisions) -> list[float]:
    if len(decisions.classes) == 1:
        return list(decisions.best_confidence.tolist())
    second = decisions.confidences[np.arange(len(decisions)), decisions.ranks(2)[:, 1]]
    return list(np.abs(decisions.best_confidence - second).tolist())


def _contents(keys: list[str], cells: dict[str, list[str]]) -> Iterator[str]:
    """Return each row's `json.dumps([key, cells], ensure_ascii=False)`, in a fifth of the time."""
    template = f"[%s, {_object_template(map(encode_basestring, cells))}]"
    quoted_keys = [encode_basestring(key) if key else "null" for key in keys]
    quoted = [map(encode_basestring, column) for column in cells.values()]
    return map(template.__mod__, zip(quoted_keys, *quoted, strict=True))


def _items(cells: dict[str, list[str]]) -> Iterator[str]:
    """Return each row's `LoggedAnswer.item`."""
    names = sorted(cells)
    template = _object_template(map(encode_basestring_ascii, names))
    quoted = [map(encode_basestring_ascii, cells[name]) for name in names]
    return map(item_of, map(template.__mod__, zip(*quoted, strict=True)))


def _object_template(quoted_names: Iterable[str]) -> str:
    return "{" + ", ".join(f"{name.replace('%', '%%')}: %s" for name in quoted_names) + "}"
