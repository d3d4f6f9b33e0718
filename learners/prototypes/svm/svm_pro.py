"""SVM-PRO: one prototype a class, whose weights are those of a linear support vector machine."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from ...contract import Candidate, Cost, Explanation, Learner
from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.features import Feature
from ...instances import Instance
from ...parameters import parameter
from ...support.arrays import Flags, Floats, Ints
from ...support.derived import derived
from ...support.errors import UsageError
from ...support.threads import parallel_map
from ..prototype import Prototype
from .columns import choose_pairs
from .semantic import Embedder, EmbeddingPage, closest, embedded, look_up
from .solver import NO_SUPPORT, TOLERANCE, Problem, Support
from .terms import BIAS, Batch, Reader, batch_bounds
from .vectors import Vectors
from .vocabulary import Vocabulary
from .weights import SvmPrototype, Weights

SECONDS_A_CELL = 5e-7
"""The nominal work of training on one cell, token or pair of letters."""
FEW_ROWS = 500
"""Up to this many, teaching trains afresh."""
MOST_DRIFT = 0.1
"""The share of the instances that may be taught or forgotten before the terms' rarities are counted again."""
LEAST_EVIDENCE = 0.5
"""A strange text gets no answer, unless it raises some class's score by this much."""
LEAST_COSINE = 0.45
"""Any text at all has an embedding that raises scores, so with those it must be this near to an instance instead."""


@dataclass(frozen=True)
class SvmParams:
    cost: float = parameter(1.0, "The price of a training error; more fits the examples closer.", low=0.001, high=1000)
    pairs: bool = parameter(False, "On tables, also weigh pairs of values from two columns.")
    most_pairs: int = parameter(200, "For each row. On a wider table, only the most telling columns are paired.", low=1)
    semantic: str = parameter("", "A sentence-transformers model, by hub name or folder, whose embeddings are added.")


class SvmPro(Learner[SvmParams]):
    """One prototype a class, learned as a linear SVM on words and n-grams, or on values and their pairs.

    score(X, C) = w_C·x, where w_C = Σ_i α_i·y_i·x_i separates the instances of C from all others.
    """

    name = "svm-pro"
    Params = SvmParams
    votes = False
    reads_forms = False
    default_for_text = True
    part_kind = "prototypes"

    embedder: Embedder | None = None
    embeddings: tuple[EmbeddingPage, ...] = ()
    drift = 0
    """How many instances have come or gone since the vocabulary was counted."""

    @classmethod
    def candidates(cls, data: Dataset) -> Iterator[Candidate]:
        features = data.features
        single: list[dict[str, object]] = [{}] if features.texts else [{"cost": 0.3}, {"cost": 3.0}]
        paired: list[dict[str, object]] = [{}] if features.texts else [{"cost": 0.2}, {"cost": 1.5}, {"cost": 10.0}]
        yield from (Candidate(params, 40) for params in single)
        if len(features.nominal) + len(features.numeric) > 1:
            yield from (Candidate({"pairs": True, **params}, 60) for params in paired)

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        features = data.features
        letters = sum(len(text) for column in data.cases.texts for text in column)
        cells = len(data) * (len(features.nominal) + len(features.numeric)) + len(data.cases.tokens.indices)
        cells += letters // 2
        blocks = -(-len(features.classes) // 16)  # The solver takes sixteen classes at a time.
        return Cost(training=SECONDS_A_CELL * cells * blocks, answering=SECONDS_A_CELL * cells / len(data))

    def fit(self, previous: Self | None) -> None:
        data, classes = self.data, self.features.classes
        previous = previous if previous and previous.settings == self.settings else None
        pairs = self.params.pairs and self.features.first_token
        self.paired = choose_pairs(data, self.params.most_pairs) if pairs else []
        if self.params.semantic:
            if not self.features.texts:
                raise UsageError("Embeddings need a text column, and the data has none. Name one with --text.")
            self.embedder = embedder = (previous and previous.embedder) or Embedder(self.params.semantic)
            self.embeddings = embedded(embedder, data.cases, data.rows.ids, previous.embeddings if previous else ())
        previous = previous if len(data) > FEW_ROWS else None
        settled = self._continue(previous) if previous else None
        if settled is None:
            batches = self._instances(np.arange(len(data)))
            self.vocabulary = Vocabulary.of((batch.keys for batch in batches), len(data))
            self.vectors = self._numbered(batches)

        def prototype(c: int, support: Support, weights: Floats) -> SvmPrototype:
            count = int(self.features.class_counts[c])
            return SvmPrototype(classes[c], count, data.rows.ids[support.rows], support.duals, weights)

        found = {each.label: each for each in previous.prototypes} if previous else {}
        starts = {c: self._support(found.get(label)) for c, label in enumerate(classes) if label not in (settled or ())}
        found |= {each.label: each for each in self._problem(data.order).solve(starts, prototype)}
        self.prototypes: list[SvmPrototype] = [found[label] for label in classes]

    def _continue(self, previous: Self) -> set[str] | None:
        """Take over the vocabulary and vectors of `previous`, and say which of its prototypes are still optimal.

        They are those that rest on no forgotten instance, and have every new one beyond their margin.
        None if the instances' vectors must be made anew.
        """
        data, ids, known = self.data, self.data.rows.ids, previous.data.rows.ids
        stays = np.isin(known, ids)
        kept, gone = np.flatnonzero(stays), known[~stays]
        added = np.arange(len(kept), len(ids))
        drift = previous.drift + len(added) + len(gone)
        recoded = self.features.numeric or self.paired != previous.paired
        if recoded or drift > MOST_DRIFT * len(data) or not np.array_equal(known[kept], ids[: len(kept)]):
            return None
        batches = self._instances(added)
        self.drift, self.vocabulary = drift, previous.vocabulary.extended((each.keys for each in batches), len(data))
        new = [batch.vectors(self.vocabulary) for batch in batches]
        self.vectors = Vectors.stacked([previous.vectors.take(kept), *new])
        previous.__dict__.pop("vectors", None)  # A cache, which only the newest version is likely to need again.
        if len(gone):
            self.vocabulary = self.vocabulary.only(self.vectors.indices)
        counts = dict(zip(self.features.classes, self.features.class_counts.tolist(), strict=True))
        taught = {self.features.classes[c] for c in data.y[added].tolist()}
        scores = np.concatenate([np.full((1, len(previous.prototypes)), -1), *map(previous._scores_once, new)])
        return {
            each.label
            for each, highest in zip(previous.prototypes, scores.max(axis=0).tolist(), strict=True)
            if each.label not in taught
            and each.instances == counts.get(each.label)
            and highest <= TOLERANCE - 1
            and not (len(gone) and np.isin(gone, each.ids).any())
        }

    def _scores_once(self, vectors: Vectors) -> Floats:
        """Straight from the prototypes, for a model that may never need its weights by term."""
        terms, places = np.unique(vectors.indices, return_inverse=True)
        local = Vectors(vectors.starts, places, vectors.values)
        return np.column_stack([local.dot(each.at(terms)) for each in self.prototypes])

    def scores_without(self, rows: Ints) -> Floats:
        """The scores of some training rows, from a warm restart that leaves them out."""
        order = self.data.order
        starts = dict(enumerate(map(self._support, self.prototypes)))
        held = self.vectors.take(rows)
        problem = self._problem(order[~np.isin(order, rows)])
        return np.column_stack(problem.solve(starts, lambda c, support, weights: held.dot(weights)))

    def _problem(self, order: Ints) -> Problem:
        return Problem(self.vectors, len(self.vocabulary), self.data.y, order, self.params.cost)

    def _support(self, prototype: SvmPrototype | None) -> Support:
        """Those of a prototype's instances that this model has."""
        if prototype is None:
            return NO_SUPPORT
        ids, by_id = self.data.rows.ids, self._by_id
        rows = by_id.take(ids.searchsorted(prototype.ids, sorter=by_id), mode="clip")
        there = ids[rows] == prototype.ids
        return Support(rows[there], prototype.duals[there])

    @derived
    def _by_id(self) -> Ints:
        return np.argsort(self.data.rows.ids, kind="stable")

    @derived
    def reader(self) -> Reader:
        return Reader(self.features, self.paired, self.embedder.dimensions if self.embedder else 0)

    @derived
    def vectors(self) -> Vectors:
        """The training instances."""
        return self._numbered(self._instances(np.arange(len(self.data))))

    @derived
    def weights(self) -> Weights:
        return Weights(self.prototypes, len(self.vocabulary))

    def _batch(self, cases: Cases, embeddings: Floats | None, start: int, stop: int) -> Batch:
        some = cases if stop - start == len(cases) else cases.take(np.arange(start, stop))
        return Batch(self.reader, some, None if embeddings is None else embeddings[start:stop])

    def _instances(self, rows: Ints) -> list[Batch]:
        cases = self.data.cases if len(rows) == len(self.data) else self.data.cases.take(rows)
        embeddings = look_up(self.embeddings, self.data.rows.ids[rows]) if self.embedder else None
        return parallel_map(lambda bounds: self._batch(cases, embeddings, *bounds), batch_bounds(cases))

    def _numbered(self, batches: list[Batch]) -> Vectors:
        return Vectors.stacked(parallel_map(lambda batch: batch.vectors(self.vocabulary), batches))

    def scores(self, cases: Cases) -> Floats:
        embeddings = self.embedder.embed(cases) if self.embedder else None
        scores = np.empty((len(cases), len(self.prototypes)), np.float32)
        gibberish: list[int] = []
        for start, stop in batch_bounds(cases):
            batch = self._batch(cases, embeddings, start, stop)
            some = self.weights.scores(batch.vectors(self.vocabulary))
            if cases.texts and False in (clear := np.logical_or.reduce(some >= self._clear, 1)).tolist():
                gibberish += (start + np.flatnonzero(~clear & self._strange(batch))).tolist()
            scores[start:stop] = some
        if gibberish:
            rows = np.array(gibberish)
            rows = rows[cases.blank()[rows]]
            if embeddings is not None:
                rows = rows[closest(self.embeddings, embeddings[rows]) < LEAST_COSINE]
            scores[rows] = np.nan
        return scores

    def _strange(self, batch: Batch) -> Flags:
        """Which texts have hardly a known word, and more new n-grams than the language of the training data would.

        By Heaps' law, the share that is new in real text falls as a power of the number of rows seen.
        """
        words, grams = batch.familiarity(self.vocabulary)
        strange: Flags = (words < 0.15) & (grams < max(1 - int(self.features.class_counts.sum()) ** -0.2, 0.3))
        return strange

    @derived
    def _clear(self) -> Floats:
        """For each class, the score that speaks clearly for it."""
        biases: Floats = self.weights.dense[self.vocabulary.numbers(np.array([BIAS], np.uint64))[0]]
        return biases + (np.inf if self.embedder else LEAST_EVIDENCE)

    def explain(self, case: Cases, winner: int) -> Explanation:
        prototype, vocabulary = self.prototypes[winner], self.vocabulary
        vector = Batch(self.reader, case, self.embedder.embed(case) if self.embedder else None).vectors(vocabulary)
        known = self.reader.names(case, vocabulary)
        words = _words(known.values())
        names = {term: _whole(name, words).phrase() for term, name in known.items()}
        names |= dict.fromkeys(self.reader.meaning(vocabulary).tolist(), "its meaning, by the embedding")
        shares: dict[str, float] = defaultdict(float)
        for term, share in zip(vector.indices.tolist(), prototype.at(vector.indices) * vector.values, strict=True):
            shares[names.get(term, "")] += float(share)
        best = sorted((-share, name) for name, share in shares.items() if name and share > 0)[:6]
        features = {name: round(-share, 4) for share, name in best}
        nearest = self._nearest(vector, winner)
        lines = [f"{phrase} ({weight:+.2f})" for phrase, weight in features.items()]
        lines += [f"like {instance} (similarity {similarity:.2f})" for instance, similarity in nearest]
        examples = [instance.as_dict() | {"similarity": round(similarity, 4)} for instance, similarity in nearest]
        summary = f"It is most similar to the prototype of {prototype.label}."
        return Explanation(summary, lines, {"features": features, "examples": examples})

    def _nearest(self, vector: Vectors, c: int) -> list[tuple[Instance, float]]:
        """The three instances of a class with the greatest cosine to a case. The bias, 1 in all, is left out."""
        rows = np.flatnonzero(self.data.y == c)
        if c not in self._members:
            self._members[c] = self._numbered(self._instances(rows))
        members, dense = self._members[c], np.zeros(len(self.vocabulary), np.float32)
        dense[vector.indices] = vector.values
        lengths = np.sqrt(np.maximum((members.squares - 1) * (vector.squares - 1), 1e-6))
        cosines = ((members.dot(dense) - 1) / lengths).round(5)
        best = np.lexsort((self.data.rows.ids[rows], -cosines))[:3].tolist()
        return [(Instance.at(self, int(rows[k])), float(cosines[k])) for k in best if cosines[k] > 0]

    @derived
    def _members(self) -> dict[int, Vectors]:
        return {}

    @derived
    def _names(self) -> dict[int, Feature]:
        return self.reader.names(self.data.cases, self.vocabulary)

    def prototype_weights(self, label: str, top: int | None) -> list[tuple[Feature, float]]:
        prototype, names = self.prototypes[self.features.classes.index(label)], self._names
        strengths = prototype.strengths.astype(np.float32)
        best = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > 0)]
        weights = zip(prototype.terms[best].tolist(), strengths[best].tolist(), strict=True)
        named: dict[Feature, float] = {}
        for term, weight in weights:
            if term in names:
                named.setdefault(names[term], weight)
        if top is None:
            return list(named.items())
        # A short list has no room for the pieces of words that are themselves strong.
        words = _words(islice(named, 25 * top))
        return list(islice(((name, weight) for name, weight in named.items() if _whole(name, words) == name), top))

    def parts(self, kind: str) -> Iterator[Prototype]:
        return (each.owned_by(self) for each in self.prototypes if kind == "prototypes")

    def describe(self, depth: int | None) -> Iterator[str]:
        if self.embedder:
            yield f"embeddings: {self.embedder}"
        yield from map(str, self.parts("prototypes"))


def _words(names: Iterable[Feature]) -> list[Feature]:
    """Those that are single words, up to as many as it is cheap to search."""
    return [name for name in names if name.relation == "has" and not {"*", " "} & set(name.value)][:200]


def _whole(name: Feature, words: list[Feature]) -> Feature:
    """For a character n-gram, the first of `words` that holds it; otherwise the name itself."""
    if name.relation != "has" or "*" not in name.value or " " in name.value:
        return name
    piece = f" {name.value} ".replace(" *", "").replace("* ", "")
    return next((word for word in words if word.column == name.column and piece in f" {word.value} "), name)
