"""Active learning: which unlabelled rows are most worth a person's time.

The rows whose two best classes are closest form a pool. From it, rows are picked one at a time to cover the most
uncertainty that no earlier pick covers (greedy facility location). So each pick is uncertain, typical of other
uncertain rows, and unlike the picks before it.
"""

import heapq
import math
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..columns.schema import Schema, unlabelled
from ..encoding.cases import Cases
from ..encoding.same_case import RowHasher, normal_inputs
from ..support.arrays import Floats
from ..support.errors import UsageError
from ..support.json_values import Result
from ..tables.label_sets import Label
from ..tables.table import BARE, Table
from ..tables.words import words
from .answers import Answers
from .classifier import Classifier

POOL_FACTOR, MIN_POOL, MAX_POOL = 25, 1000, 4000
DIMENSIONS = 1024
"""Words and values are hashed into a vector of this length, to measure how similar two rows are."""
CONTENT_WEIGHT = 0.7
"""The weight of the rows' content in their similarity. The rest of it comes from their confidences."""
SHARPNESS = 4
"""The power of the cosine, so that a pick covers only rows that are much like it."""
MARGIN_POWER = 2


@dataclass(frozen=True)
class Suggestion(Result):
    """A row to label. `label` is the model's guess, and `values` are all of the row's cells, as they were given."""

    row: int
    """The first data row is 1."""
    label: Label
    confidence: float
    values: dict[str, str]


@dataclass(frozen=True)
class _Candidate:
    suggestion: Suggestion
    has_label: bool
    margin: float
    confidences: Floats
    inputs: dict[str, str]


def suggest(classifier: Classifier, batches: Iterable[tuple[Table, Answers]], top: int) -> list[Suggestion]:
    """Return the `top` rows most worth labelling, best first. Memory does not grow with the number of batches.

    Rows that have a label are passed over, unless all have one. So are empty rows, repeats, and stored cases that
    are not provisional.
    """
    if top < 1:
        raise UsageError(f"The number of rows to suggest must be 1 or more, not {top}.")
    size = max(min(max(POOL_FACTOR * top, MIN_POOL), MAX_POOL), top)
    pool: dict[tuple[str, ...], _Candidate] = {}
    rows_before = 0
    for table, answers in batches:
        worst = max((_sort_key(each) for each in pool.values()), default=None) if len(pool) == size else None
        for candidate in _candidates(classifier, table, answers, rows_before, size, worst):
            content = _same_inputs(classifier.schema, candidate.inputs)
            pool[content] = min(pool.get(content, candidate), candidate, key=_sort_key)
        pool = dict(heapq.nsmallest(size, pool.items(), key=lambda item: _sort_key(item[1])))
        rows_before += table.rows
    candidates = [each for each in pool.values() if not each.has_label] or list(pool.values())
    covering, rest = candidates[:MAX_POOL], candidates[MAX_POOL:]
    if not covering:
        return []
    picks = _facility_location(_similarities(classifier, covering), np.array([each.margin for each in covering]), top)
    return [each.suggestion for each in [*(covering[pick] for pick in picks), *rest]][:top]


def _sort_key(candidate: _Candidate) -> tuple[bool, float, int]:
    return candidate.has_label, candidate.margin, candidate.suggestion.row


def _candidates(
    classifier: Classifier,
    table: Table,
    answers: Answers,
    rows_before: int,
    limit: int,
    worst: tuple[bool, float, int] | None,
) -> list[_Candidate]:
    """Return up to `limit` distinct rows of a batch with the smallest margins, if they sort before `worst`."""
    schema, confidences = classifier.schema, answers.confidences
    # Where the model knows nothing of a row, its confidences are the class frequencies, so its margin is set to 0.
    margins = np.where(answers.cases.blank() & answers.abstained, 0, answers.margins)
    label_columns = schema.label_in(table)[:1]
    all_label_columns = {*label_columns, *schema.label_columns}
    has_label = ~unlabelled(table, label_columns[0]) if label_columns else np.zeros(table.rows, bool)
    instances = classifier.learner.data.rows
    is_stored = np.isin(RowHasher(answers.cases.features)(answers.cases), instances.keys[~instances.provisional])
    found: dict[tuple[str, ...], _Candidate] = {}
    for row in np.lexsort((margins, has_label)).tolist():
        if len(found) == limit or (worst and (has_label[row], margins[row]) >= worst[:2]):
            break
        record = answers.cases.record(row)
        inputs = {name: record[name] for name in schema.kinds}
        case = _same_inputs(schema, inputs)
        if is_stored[row] or row in answers.taught or not any(inputs.values()) or case in found:
            continue
        values = {name: cell for name, cell in table.record(row).items() if name not in all_label_columns}
        suggestion = Suggestion(
            rows_before + row + 1,
            schema.as_answer(answers.guesses[row]),
            float(answers.best_confidence[row]),
            inputs if BARE in values else values,
        )
        found[case] = _Candidate(
            suggestion, bool(has_label[row]), float(margins[row]), confidences[row].astype(np.float32), inputs
        )
    return list(found.values())


def _same_inputs(schema: Schema, inputs: dict[str, str]) -> tuple[str, ...]:
    """Return a value that is equal for cases with the same inputs."""
    return tuple(normal_inputs(schema, name, [cell])[0] for name, cell in inputs.items())


def _similarities(classifier: Classifier, pool: list[_Candidate]) -> Floats:
    """Return pairwise similarities from 0 to 1: a mix of the cosines of content and of square-rooted confidences."""
    table = classifier.schema.align(Table.of(each.inputs for each in pool))
    content = _hashed_content(classifier, table)
    content /= np.maximum(np.linalg.norm(content, axis=1, keepdims=True), 1e-9)
    sqrt_confidences = np.sqrt([each.confidences / max(each.confidences.sum(), 1e-9) for each in pool])
    vectors = np.hstack(
        [content * CONTENT_WEIGHT**0.5, sqrt_confidences * (1 - CONTENT_WEIGHT) ** 0.5], dtype=np.float32
    )
    similarities: Floats = (vectors @ vectors.T) ** SHARPNESS
    np.fill_diagonal(similarities, 1)
    return similarities


def _hashed_content(classifier: Classifier, table: Table) -> Floats:
    """Return each row's words, values and numeric ranges as a hashed vector, weighted by IDF within the pool."""
    schema = classifier.schema
    terms: list[set[str]] = [set() for _ in range(table.rows)]
    for name, kind in schema.kinds.items():
        if kind in ("text", "set"):
            for row, cell in enumerate(table.columns[name].tolist()):
                terms[row].update(words(cell) if kind == "text" else cell.split())
    features = classifier.learner.features
    if features.first_token:
        bits = Cases.encode(features, schema.analyse(table)).bits
        for row, row_terms in enumerate(terms):
            row_terms.update(f"\0{bit}" for bit in bits.row(row).tolist() if bit < features.first_token)
    counts = Counter(term for row_terms in terms for term in row_terms)
    weighted = np.zeros((table.rows, DIMENSIONS), np.float32)
    for row, row_terms in enumerate(terms):
        for term in sorted(row_terms):
            if counts[term] > 1:  # A ticket number must not make two copies of a text look different.
                place = zlib.crc32(term.encode(errors="replace")) % DIMENSIONS
                weighted[row, place] = math.log((1 + table.rows) / counts[term])
    return weighted


def _facility_location(similarities: Floats, margins: Floats, count: int) -> list[int]:
    """Pick rows by lazy greedy: a row's gain only falls as others are picked, so few gains need recomputing."""
    uncertainty = ((1 - margins) ** MARGIN_POWER).astype(np.float32)
    covered = np.zeros(len(uncertainty), np.float32)
    queue = list(zip((-uncertainty * (similarities @ uncertainty)).tolist(), range(len(uncertainty)), strict=True))
    heapq.heapify(queue)
    picks: list[int] = []
    while queue and len(picks) < count:
        _, row = heapq.heappop(queue)
        gain = float(uncertainty[row] * (np.maximum(similarities[row] - covered, 0) @ uncertainty))
        if queue and (-gain, row) > queue[0]:
            heapq.heappush(queue, (-gain, row))
        else:
            picks.append(row)
            np.maximum(covered, similarities[row], out=covered)
    return picks
