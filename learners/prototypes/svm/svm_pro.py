"""SVM-PRO: one prototype a class, whose weights are those of a linear support vector machine."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Self

import numpy as np

from ...contract import Candidate, Cost, Explanation, Learner
from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.features import Feature
from ...encoding.same_case import RowHasher
from ...instances import Instance
from ...parameters import parameter
from ...statistics import row_width
from ...support.arrays import Flags, Floats, Ints
from ...support.derived import derived
from ...support.errors import UsageError
from ...support.options import option
from ...support.stored import expect
from ..embeddings.embedder import AUTO, Embedder, Texts, embeddings_advice, texts_of
from ..embeddings.model_files import POOLINGS
from ..embeddings.pages import EmbeddingPage, embed_into_pages, embeddings_by_text, look_up, resemble_gibberish
from ..prototype import Prototype, similarity_summary
from .column_terms import NumberScales, choose_pairs, renumbered_pairs
from .kernels import LANES
from .prototypes import SvmPrototype, WeightMatrix
from .rate_shift import rate_shift
from .reasons import Products, ScoreBreakdown, strongest_terms
from .text_terms import SENTENCES, STYLES, style_for
from .training import (
    FEW_EXAMPLES,
    DataChange,
    TrainingSet,
    class_name_cases,
    class_name_ids,
    class_name_texts,
    classes_to_name,
)
from .vectorizer import TermBatch, Vectorizer, Vectors, vectorize
from .vocabulary import BIAS, UNKNOWN, Vocabulary

SECONDS_PER_CELL = 5e-7
"""The estimated time to train `LANES` classes on one cell, token or pair of letters."""
MIN_EVIDENCE = 0.5
"""A mostly unknown text gets no answer, unless it raises some class's score by this much."""


@dataclass(frozen=True)
class SvmParams:
    cost: float = parameter(1.0, "The price of a training error; more fits the examples closer.", low=0.001, high=1000)
    pairs: bool = parameter(False, "On tables, also weigh pairs of values from two columns.")
    most_pairs: int = parameter(200, "Pairs for each row. A wider table pairs its most informative columns.", low=1)
    semantic: str = parameter("", "A sentence embedding model, by hub name or folder, whose embeddings are added.")
    pooling: str = parameter(AUTO, "The embedding model's pooling. auto reads its files.", choices=(AUTO, *POOLINGS))
    prefix: str = parameter(AUTO, "What the embedding model expects before each text, or none. auto reads its files.")

    @property
    def embedding_settings(self) -> tuple[str, str, str]:
        return self.semantic, self.pooling, self.prefix


class SvmPro(Learner[SvmParams]):
    """One prototype a class, learned as a linear SVM on words and n-grams, or on values and their pairs.

    score(X, C) = w_C·x, where w_C = Σ_i α_i·y_i·x_i separates the instances of C from all others.
    """

    name = "svm-pro"
    Params = SvmParams
    votes = False
    reads_forms = False
    default_for_text = True
    scores_each_label = True
    honours_weight = True
    part_kind = "prototypes"

    styles: dict[str, str]
    """How each text column is read. One that is not listed is read as sentences."""
    scales: NumberScales | None
    """The numeric columns' thresholds and medians. If None, they are those of `features`."""
    paired_columns: list[list[int]]
    """What `choose_pairs` returned."""
    named_classes: list[str]
    """The classes whose names are examples too."""
    vocabulary: Vocabulary
    prototypes: list[SvmPrototype]
    embedder: Embedder | None = None
    embeddings: tuple[EmbeddingPage, ...] = ()
    """The embeddings of the instances, and of the class names under the ids -1, -2 and so on."""
    stale_changes = 0
    """How many instances were added or removed since the vocabulary was built."""
    shifts: Mapping[str, float] = MappingProxyType({})
    """What is added to the scores of two classes whose rows are weighted. `rate_shift` says why."""
    margin_ratio = 1.0
    """The factor by which unlabelled texts widened the margin between the two best classes."""

    @classmethod
    def candidates(cls, data: Dataset) -> Iterator[Candidate]:
        features = data.features
        if not (features.texts or features.sets) and len(data) > 5000 and len(features.classes) < 30:
            return  # On a table with this many rows for each class, boosting wins.
        without_pairs: list[dict[str, object]] = [{}] if features.texts else [{"cost": 0.3}, {"cost": 3.0}]
        with_pairs: list[dict[str, object]] = [{}] if features.texts else [{"cost": 1.5}, {"cost": 10.0}]
        yield from (Candidate(params, 40) for params in without_pairs)
        if len(features.nominal) + len(features.numeric) > 1:
            yield from (Candidate({"pairs": True, **params}, 70) for params in with_pairs)

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        seconds_per_row = SECONDS_PER_CELL * row_width(data)
        blocks = math.ceil(len(data.features.classes) / LANES)
        return Cost(training=seconds_per_row * len(data) * blocks, answering=seconds_per_row)

    def reuse(self, earlier: Self) -> None:
        same_embeddings = earlier.params.embedding_settings == self.params.embedding_settings
        if same_embeddings and earlier.features.reading == self.features.reading:
            self._v_earlier = earlier

    def fit(self, previous: Self | None) -> None:
        earlier = self.__dict__.pop("_v_earlier", None)
        if previous is None or previous.settings != self.settings:
            can_reuse = earlier and earlier.embedder and earlier.embedder.is_available()
            self._fit_all(embeddings_from=earlier if can_reuse else None, warm_start=[])
            return
        change = DataChange(previous.data, self.data, previous.stale_changes)
        # A prior cannot be computed again, since the unlabelled texts are not stored. It needs the same vocabulary.
        if change.can_keep_vocabulary(force=previous.has_unlabelled_gain):
            self._update(previous, change)
        else:
            self._fit_all(embeddings_from=previous, warm_start=[] if change.is_small else previous.prototypes)

    def _fit_all(self, *, embeddings_from: Self | None, warm_start: list[SvmPrototype]) -> None:
        """Build a new vocabulary, and solve every class."""
        data, features = self.data, self.features
        self.styles = {}
        if features.reading.adapts_to_text_length:
            self.styles = {name: style_for(texts) for name, texts in zip(features.texts, data.cases.texts, strict=True)}
        self.scales = NumberScales(features)
        self.named_classes = classes_to_name(features)
        self.paired_columns = []
        if self.params.pairs and features.first_token:
            self.paired_columns = choose_pairs(data, self.params.most_pairs)
        self._embed(embeddings_from)
        batches = self._instance_batches(np.arange(len(data)))
        self.vocabulary = self._with_class_names(Vocabulary.of((batch.keys for batch in batches), len(data)))
        self.vectors = vectorize(batches, self.vocabulary)
        del batches  # Solving needs the memory.
        training_set = self._training_set()
        self.prototypes = training_set.solve(warm_start)
        if len(features.classes) == 2 and np.ptp(data.weights) and not data.schema.multi_label:
            shift = rate_shift(data, lambda rows: training_set.scores_without(self.prototypes, rows))
            self.shifts = dict(zip(features.classes, (-shift, shift), strict=True))

    def with_cost(self, cost: float) -> Self:
        """Return it as a training with another `cost` would give it, without reading the texts again."""
        other = self.replace(settings=self.settings | {"cost": cost}, _v_data=self.data, vectors=self.vectors)
        other.prototypes = other._training_set().solve([])
        return other

    def _update(self, previous: Self, change: DataChange) -> None:
        """Extend the vocabulary of `previous`, and solve only the classes that the change affects."""
        features = self.features
        old = {each.label: each for each in previous.prototypes}
        self.styles = previous.styles
        self.stale_changes = change.stale_changes
        self.margin_ratio = previous.margin_ratio
        if previous.shifts:
            self.shifts = previous.shifts
        self.scales = previous.scales or NumberScales(previous.features)
        self.paired_columns = renumbered_pairs(previous.paired_columns, previous.features, features)
        new_names = [label for label in classes_to_name(features) if label not in old]
        self.named_classes = [label for label in previous.named_classes if label in features.classes] + new_names
        self._embed(previous)

        batches = self._instance_batches(change.added_rows)
        extended = previous.vocabulary.extended((each.keys for each in batches), len(self.data))
        self.vocabulary = self._with_class_names(extended)
        new_vectors = [batch.vectors(self.vocabulary) for batch in batches]
        if (rows := change.sampled_rows()) is not None:
            self.prototypes = self._adjusted_among(rows, old, change.classes_to_solve(old, new_vectors, set()))
            return
        self.vectors = Vectors.stacked([previous.vectors.take(change.kept_rows), *new_vectors])
        previous.__dict__.pop("vectors", None)  # A cache, which only the newest version is likely to need again.

        # No stored weight or term may keep a trace of a forgotten instance.
        removed_names = [label for label in previous.named_classes if label not in self.named_classes]
        removed_ids = np.append(change.removed_ids, class_name_ids(removed_names))
        rewritten = {label for label, each in old.items() if each.depends_on(removed_ids)}
        to_solve = range(len(features.classes)) if new_names else change.classes_to_solve(old, new_vectors, rewritten)
        training_set = self._training_set()
        self.prototypes = training_set.update(old, to_solve, rewritten)
        if len(removed_ids):
            prior_terms = [each.prior.terms for each in self.prototypes if each.prior]
            self.vocabulary = self.vocabulary.restricted_to([training_set.problem.vectors.indices, *prior_terms])

    def _adjusted_among(self, rows: Ints, old: dict[str, SvmPrototype], to_solve: list[int]) -> list[SvmPrototype]:
        """Return the prototypes after solving some classes on these `rows` alone. No other row is even read."""
        vectors = vectorize(self._instance_batches(rows), self.vocabulary)
        terms, places = np.unique(vectors.indices, return_inverse=True)
        vectors = Vectors(vectors.starts, places.astype(vectors.indices.dtype), vectors.values)
        label, chosen = self.data.schema.label, self.data.rows.take(rows)
        chosen = chosen.with_labels(label, chosen.table.columns[label].compact())
        data = Dataset(self.data.schema, chosen, self.features)
        sample = TrainingSet(data, [], vectors, len(terms), self.params.cost, balanced=self.vectorizer.has_long_texts)
        return sample.adjust(old, to_solve, terms, len(self.vocabulary))

    def fit_unlabelled(self, cases: Cases) -> None:
        if not self.features.texts:
            raise UsageError(f"{option('unlabelled')} needs a text column. Name one with {option('text')}.")
        cases = cases.take(np.unique(RowHasher(self.features)(cases), return_index=True)[1])
        batches = self.vectorizer.batches(cases, self._embeddings_of(cases))
        # A term of a single text could not help with another, and its hash would be a trace of that text.
        keys = (each.keys for each in batches)
        self.vocabulary = self.vocabulary.extended(keys, len(self.data) + len(cases), min_rows=2)
        vectors = vectorize(batches, self.vocabulary)
        vectors.values[vectors.indices == UNKNOWN] = 0
        self.prototypes, self.margin_ratio = self._training_set().solve_with_unlabelled(self.prototypes, vectors)

    @property
    def has_unlabelled_gain(self) -> bool:
        return any(each.prior for each in self.prototypes)

    def scores_without(self, rows: Ints) -> Floats:
        training_set = self._training_set()
        if not self.has_unlabelled_gain:
            return self._shifted(training_set.scores_without(self.prototypes, rows))
        # Lessons since the training are scored with the prior, as new cases are. An older row helped to guess the
        # prior's labels, so it is scored without it, and its margin is scaled up by `margin_ratio` to compensate.
        # That factor falls towards 1 as lessons become a larger share of the instances.
        older_rows = max(len(self.data) - self.stale_changes, 0)
        is_new = (rows >= older_rows) & ~self.data.rows.from_data[rows]
        scores = np.empty((len(rows), len(self.prototypes)), np.float32)
        if is_new.any():
            scores[:] = training_set.scores_without(self.prototypes, rows, with_priors=True)
        if not is_new.all():
            stretch = 1 + (self.margin_ratio - 1) * older_rows / len(self.data)
            scores[~is_new] = (training_set.scores_without(self.prototypes, rows)[~is_new] + 1) * stretch - 1
        return self._shifted(scores)

    def _shifted(self, scores: Floats) -> Floats:
        if self.shifts:
            scores += [self.shifts.get(each.label, 0.0) for each in self.prototypes]
        return scores

    def advice(self) -> Iterator[str]:
        features = self.features
        has_few_examples = len(features.classes) > 1 and np.median(features.class_counts) <= FEW_EXAMPLES
        if has_few_examples and features.texts and not features.sets and not self.embedder:
            yield embeddings_advice(text for cells in self.data.cases.texts for text in cells)

    def _embed(self, source: "SvmPro | None") -> None:
        """Embed the instances and the class names, reusing the model and the embeddings of `source`."""
        if not self.params.semantic:
            return
        if not self.features.texts:
            raise UsageError(f"Embeddings need a text column, and the data has none. Name one with {option('text')}.")
        if source and source.embedder:
            self.embedder = source.embedder
            old_pages = source.embeddings
            known = embeddings_by_text(old_pages, *source._embedded_rows())
        else:
            self.embedder = Embedder(self.params.semantic, pooling=self.params.pooling, prefix=self.params.prefix)
            old_pages, known = (), {}
        texts, ids = self._embedded_rows()
        self.embeddings = embed_into_pages(self.embedder, texts, ids, known, reuse=old_pages)

    def _embedded_rows(self) -> tuple[list[Texts], Ints]:
        """Return the texts and the ids of all that has a stored embedding."""
        texts = texts_of(self.data.cases) + class_name_texts(self.features, self.named_classes)
        return texts, np.append(self.data.rows.ids, -1 - np.arange(len(self.named_classes)))

    def _embeddings_of(self, cases: Cases) -> Floats | None:
        return self.embedder.embed(texts_of(cases)) if self.embedder and len(cases) else None

    @derived
    def vectorizer(self) -> Vectorizer:
        features = self.features
        dimensions = self.embedder.dimensions(len(features.texts)) if self.embedder else 0
        return Vectorizer(features, self.scales or NumberScales(features), self.paired_columns, self.styles, dimensions)

    @derived
    def vectors(self) -> Vectors:
        """The vectors of the training instances."""
        return vectorize(self._instance_batches(np.arange(len(self.data))), self.vocabulary)

    @derived
    def weights(self) -> WeightMatrix:
        return WeightMatrix(self.prototypes, len(self.vocabulary))

    def _instance_batches(self, rows: Ints) -> list[TermBatch]:
        cases = self.data.cases if len(rows) == len(self.data) else self.data.cases.take(rows)
        return self.vectorizer.batches(
            cases, look_up(self.embeddings, self.data.rows.ids[rows]) if self.embedder else None
        )

    @derived
    def _class_name_batches(self) -> list[TermBatch]:
        if not self.named_classes:
            return []
        embeddings = look_up(self.embeddings, -1 - np.arange(len(self.named_classes))) if self.embedder else None
        return self.vectorizer.batches(class_name_cases(self.features, self.named_classes), embeddings)

    def _with_class_names(self, vocabulary: Vocabulary) -> Vocabulary:
        return vocabulary.extended((each.keys for each in self._class_name_batches), len(self.data))

    def _training_set(self) -> TrainingSet:
        vectors = Vectors.stacked([self.vectors, *(each.vectors(self.vocabulary) for each in self._class_name_batches)])
        width, balanced = len(self.vocabulary), self.vectorizer.has_long_texts
        return TrainingSet(self.data, self.named_classes, vectors, width, self.params.cost, balanced=balanced)

    def scores(self, cases: Cases) -> Floats:
        embeddings = self._embeddings_of(cases)
        scores = np.empty((len(cases), len(self.prototypes)), np.float32)
        gibberish: list[int] = []
        for start, stop in self.vectorizer.batch_bounds(cases):
            batch = self.vectorizer.batch(cases, embeddings, start, stop)
            scores[start:stop] = batch_scores = self.weights.scores(batch.vectors(self.vocabulary))
            if not cases.texts:
                continue
            has_evidence = np.logical_or.reduce(batch_scores >= self._evidence_thresholds, 1)
            if not all(has_evidence.tolist()):  # For one case, this is quicker than numpy's `all`.
                gibberish += (start + np.flatnonzero(batch.gibberish(~has_evidence, self.vocabulary))).tolist()
        if gibberish:
            rows = np.array(gibberish)
            if self.embedder and embeddings is not None:
                rows = rows[resemble_gibberish(self.embedder, self.embeddings, embeddings[rows])]
            scores[rows] = np.nan
        return self._shifted(scores)

    @derived
    def _evidence_thresholds(self) -> Floats:
        """For each class, the score from which a text is not suspected of being gibberish.

        With embeddings there is no such score, since any text has an embedding that raises some class.
        """
        biases: Floats = self.weights.dense[self._bias_term]
        return biases + (np.inf if self.embedder else MIN_EVIDENCE)

    def unknown_texts(self, cases: Cases) -> Flags:
        return self.vectorizer.unknown_texts(cases, self.vocabulary)

    def explain(self, case: Cases, winner: int) -> Explanation:
        vector = TermBatch(self.vectorizer, case, self._embeddings_of(case)).vectors(self.vocabulary)
        leader = self.prototypes[int(self._shifted(self.weights.scores(vector)).argmax())]
        summary = similarity_summary(self.prototypes[winner].label, leader.label)
        return self._breakdown(case, vector, [winner]).explanation(summary, self._nearest(vector, winner))

    def reasons(self, cases: Cases, classes: Ints, count: int) -> list[list[str]]:
        embeddings, found = self._embeddings_of(cases), []
        for start, stop in self.vectorizer.batch_bounds(cases):
            batch = self.vectorizer.batch(cases, embeddings, start, stop)
            breakdown = self._breakdown(batch.cases, batch.vectors(self.vocabulary), classes[start:stop].tolist())
            found += [reasons[:count] for reasons in breakdown.reasons()]
        return found

    def _breakdown(self, cases: Cases, vectors: Vectors, classes: list[int]) -> ScoreBreakdown:
        products = Products(vectors, [self.prototypes[c] for c in classes], self.shifts, self._bias_term)
        return ScoreBreakdown(self.vectorizer, self.vocabulary, cases, products)

    @derived
    def _bias_term(self) -> int:
        return int(self.vocabulary.numbers(np.array([BIAS], np.uint64))[0])

    def _nearest(self, vector: Vectors, c: int) -> list[tuple[Instance, float]]:
        """Return the three instances of a class with the greatest cosine to a case."""
        rows = np.flatnonzero(self.data.members(c))
        if c not in self._vectors_by_class:
            self._vectors_by_class[c] = vectorize(self._instance_batches(rows), self.vocabulary)
        cosines = self._vectors_by_class[c].cosines(vector, len(self.vocabulary))
        best = np.lexsort((self.data.rows.ids[rows], -cosines))[:3].tolist()
        return [(Instance.at(self, int(rows[k])), float(cosines[k])) for k in best if cosines[k] > 0]

    @derived
    def _vectors_by_class(self) -> dict[int, Vectors]:
        """A cache for `_nearest`."""
        return {}

    def prototype_weights(self, label: str, top: int | None) -> list[tuple[Feature, float]]:
        c = self.features.classes.index(label)
        weights, members = self.prototypes[c].dense(len(self.vocabulary)), np.flatnonzero(self.data.members(c))
        return strongest_terms(self.vectorizer, self.vocabulary, weights, self.data.cases.take(members), top)

    def parts(self, kind: str) -> Iterator[Prototype]:
        return (each.owned_by(self) for each in self.prototypes if kind == "prototypes")

    def describe(self, depth: int | None) -> Iterator[str]:
        yield from (f"{name}: read as {style}" for name, style in self.styles.items() if style != SENTENCES)
        if self.embedder:
            yield f"embeddings: {self.embedder}"
        yield from map(str, self.parts("prototypes"))

    def validate(self) -> None:
        features, width = self.features, len(self.vocabulary)
        expect([each.label for each in self.prototypes] == features.classes, "a prototype for each class")
        layers = (layer for each in self.prototypes for layer in each.layers)
        expect(all(layer.terms.max(initial=0) < width for layer in layers), "weights for known terms only")
        expect({*self.styles.values()} <= {*STYLES}, "known styles of text")
        expect({*self.named_classes} <= {*features.classes}, "names of classes")
        expect(isinstance(self.stale_changes, int) and isinstance(self.margin_ratio, int | float), "numeric counters")
        expect(self.scales is None or len(self.scales.medians) == len(features.numeric), "a scale for each number")
        columns = range(len(features.nominal) + len(features.numeric))
        expect(all(len(each) == 2 and each[0] in columns for each in self.paired_columns), "pairs of existing columns")
        if self.embedder:
            ids = np.concatenate([page.ids for page in self.embeddings])
            expect(np.array_equal(ids, np.sort(self._embedded_rows()[1])), "an embedding for each instance and name")
            sizes = {page.vectors.shape[1] for page in self.embeddings}
            expect(sizes == {len(self.vectorizer.dimension_keys)}, "embeddings of the model's size")
