"""From a model's answers to rows of the log. The work is done a column at a time, since logging must cost little."""

import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, repeat
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Any, NamedTuple

import numpy as np

from ..learners.answering.answers import Answers
from ..learners.answering.decisions import Decider, Decisions
from ..learners.columns.schema import KEY, Schema
from ..learners.corrections.bans import Bans, Erasures, Hits
from ..learners.encoding.cases import Cases
from ..learners.encoding.same_case import HashedRows, normal_inputs
from ..learners.tables.column import Cells
from ..learners.tables.label_sets import cell_of, labels_of
from ..learners.tables.table import Table
from .records import LoggedAnswer, Row, Source, item_of, new_ids, stored_label

_SINGLE_FIELDS = 9
MAX_UNSHUFFLED_ROWS = 100
SHUFFLE_SECONDS = 0.001


class Batch(NamedTuple):
    """Answers of the version `model` that were asked of `ref`. The last four fields have an item for each."""

    ref: str
    model: str
    decisions: Decisions
    ids: Sequence[str]
    times: Sequence[float]
    keys: Sequence[str]
    abstained: Sequence[bool]


class Queue:
    """Answers that wait to be logged.

    Single answers of one version are merged into a batch before anything is computed, since a call of numpy costs as
    much for one row as for hundreds. Until then only their arrays and strings are kept, in one flat list. A tuple for
    each would make the garbage collector scan the whole process again and again.
    """

    def __init__(self) -> None:
        self.answers = 0
        self._batches: list[Batch] = []
        self._singles: dict[tuple[str, str, int], tuple[Decider, list[Any]]] = {}

    def add(self, ref: str, answers: Answers, ids: list[str], file_began: float | None = None) -> None:
        """Add answers that were asked of `ref` just now. `file_began` is when the scoring of their file began."""
        classifier, now = answers.classifier, time.time()
        keys = answers.extras.kept.get(classifier.schema.key or "")
        self.answers += len(ids)
        if len(ids) == 1:
            group = ref, answers.model, id(classifier)
            if group not in self._singles:
                self._singles[group] = classifier, []
            key, abstained = "" if keys is None else keys[0], answers.abstained.item(0)
            self._singles[group][1].extend((ids[0], now, key, abstained, answers.scores, *answers.cases.single_row()))
        elif ids:
            all_keys = [""] * len(ids) if keys is None else keys.tolist()
            is_large = file_began is not None or len(ids) > MAX_UNSHUFFLED_ROWS
            times = _shuffled_times(all_keys, file_began or now, now) if is_large else [now] * len(ids)
            self._batches.append(Batch(ref, answers.model, answers, ids, times, all_keys, answers.abstained.tolist()))

    def rows(self, source: Source = "log", erasures: Erasures | None = None) -> list[tuple[Any, ...]]:
        """Return a `Row`'s values for each answer that no ban names, with its key and its inputs, cleaned."""
        batches = chain(self._batches, self._merged_singles())
        return [row for batch in batches for row in _rows(batch, source, erasures)]

    def _merged_singles(self) -> Iterator[Batch]:
        for (ref, model, _), (classifier, singles) in self._singles.items():
            ids, times, keys, abstained, scores, *parts = (singles[at::_SINGLE_FIELDS] for at in range(_SINGLE_FIELDS))
            cases = Cases.of_single_rows(classifier.learner.features, *parts)
            decisions = classifier.decide(cases, np.concatenate(scores))
            yield Batch(ref, model, decisions, ids, times, keys, abstained)


def logged_answers(ref: str, answers: Answers, source: Source = "log") -> list[LoggedAnswer]:
    """Return the records that the log would hold of these answers, if they were given now."""
    queue = Queue()
    queue.add(ref, answers, new_ids(len(answers)))
    return [LoggedAnswer.from_row(Row(*row)) for row in queue.rows(source)]


def _shuffled_times(keys: Sequence[str], began: float, now: float) -> list[float]:
    """Date a batch's answers in the moment before its file `began`, in an order that is unrelated to the file's.

    So the log's newest or oldest answers are a fair sample of a sorted file. Answers under one key get one time, which
    leaves them in the order of their ids. The last answer is dated `now`, by which readers see that the log has grown.
    """
    fractions = (zlib.crc32(ascii(key or row).encode()) / 2**32 for row, key in enumerate(keys[:-1]))
    return [*(began - SHUFFLE_SECONDS * fraction for fraction in fractions), now]


def _rows(batch: Batch, source: Source, erasures: Erasures | None) -> Iterator[tuple[Any, ...]]:
    decisions, rows = batch.decisions, len(batch.ids)
    name, _, version = batch.model.partition("@")
    cells = decisions.cases.cells(decisions.classifier.schema.kinds)
    labels = [stored_label(label) for label in decisions.guesses.values]
    unseen = np.zeros(rows, np.int8)
    unseen[list(decisions.unseen)] = 1
    values = zip(
        batch.ids,
        batch.times,
        repeat(source, rows),
        repeat(name, rows),
        repeat(batch.ref, rows),
        repeat(int(version), rows),
        _items(decisions.classifier.schema, cells),
        _contents(batch.keys, cells),
        map(labels.__getitem__, decisions.guesses.codes.tolist()),
        np.where(batch.abstained, 0, 1).tolist(),
        unseen.tolist(),
        decisions.best_confidence.tolist(),
        decisions.margins.tolist(),
        _overruled(decisions),
        strict=True,
    )
    banned = _banned(batch, cells, Bans(name, erasures)) if erasures else {}
    return (row for position, row in enumerate(values) if position not in banned) if banned else values


def _banned(batch: Batch, cells: dict[str, list[str]], bans: Bans) -> Hits:
    columns = {name: Cells.of(column) for name, column in cells.items()} | {KEY: Cells.of(batch.keys)}
    return bans.hits(HashedRows(batch.decisions.classifier.schema, Table(columns, len(batch.ids))))


def _overruled(decisions: Decisions) -> Iterator[str]:
    """Return each row's `Row.overruled`."""
    if decisions.classifier.schema.multi_label:
        return map(cache(_overruled_in_set), decisions.guesses.tolist(), decisions.promised_guesses.tolist())
    by_class = {-1: ""} | dict(enumerate(map(stored_label, decisions.classes)))
    return map(by_class.__getitem__, decisions.overruled.tolist())


def _overruled_in_set(given: str, by_the_learner: str) -> str:
    labels = set(labels_of(given)) - set(labels_of(by_the_learner))
    return stored_label(cell_of(labels)) if labels else ""


def _contents(keys: Sequence[str], cells: dict[str, list[str]]) -> Iterator[str]:
    """Return each row's `json.dumps([key, cells], ensure_ascii=False)`, with no call of Python for a row."""
    template = f"[%s, {_object_template(map(encode_basestring, cells))}]"
    quoted_keys = [encode_basestring(key) if key else "null" for key in keys]
    quoted = [map(encode_basestring, column) for column in cells.values()]
    return map(template.__mod__, zip(quoted_keys, *quoted, strict=True))


def _items(schema: Schema, cells: dict[str, list[str]]) -> Iterator[str]:
    """Return each row's `LoggedAnswer.item`."""
    names = sorted(cells)
    template = _object_template(map(encode_basestring_ascii, names))
    quoted = [map(encode_basestring_ascii, normal_inputs(schema, name, cells[name])) for name in names]
    return map(item_of, map(template.__mod__, zip(*quoted, strict=True)))


def _object_template(quoted_names: Iterable[str]) -> str:
    return "{" + ", ".join(f"{name.replace('%', '%%')}: %s" for name in quoted_names) + "}"
