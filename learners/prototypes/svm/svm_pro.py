"""SVM-PRO: one prototype a class, whose weights are those of a linear support vector machine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...contract import Candidate, Cost, Explanation, Learner
from ...encoding.cases import Cases
from ...encoding.dataset import Dataset
from ...encoding.features import Feature
from ...encoding.row_hashes import RowHasher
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
from .class_names import FEW_EXAMPLES, classes_to_name, name_cases, name_ids, name_texts
from .columns import NumberScales, choose_pairs, renumbered_pairs
from .examples import Examples
from .kernels.lanes import LANES
from .keys import BIAS
from .lessons import Revision
from .naming import strongest
from .reasons import Reasons
from .svm_prototype import SvmPrototype
from .terms import Batch, TermReader, numbered
from .text_terms import SENTENCES, STYLES, style_for
from .vectors import Vectors
from .vocabulary import UNKNOWN, Vocabulary
from .weights import Weights

SECONDS_A_CELL = 5e-7
"""The nominal work of training `LANES` classes on one cell, token or pair of letters."""
LEAST_EVIDENCE = 0.5
"""A strange text gets no answer, unless it raises some class's score by this much."""


@dataclass(frozen=True)
class SvmParams:
    cost: float = parameter(1.0, "The price of a training error; more fits the examples closer.", low=0.001, high=1000)
    pairs: bool = parameter(False, "On tables, also weigh pairs of values from two columns.")
    most_pairs: int = parameter(200, "For each row. On a wider table, only the most telling columns are paired.", low=1)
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
    part_kind = "prototypes"

    styles: dict[str, str]
    """How each text column is read. One that is not listed is read as sentences."""
    scales: NumberScales | None
    """If None, they are those of `features`."""
    paired: list[list[int]]
    named: list[str]
    """The classes whose names are examples too."""
    vocabulary: Vocabulary
    prototypes: list[SvmPrototype]
    embedder: Embedder | None = None
    embeddings: tuple[EmbeddingPage, ...] = ()
    """Of the instances, and of the names under the ids -1, -2 and so on."""
    drift = 0
    """How many instances have come or gone since the vocabulary was counted."""
    widening = 1.0
    """How many times as far the best class leads for what unlabelled texts taught."""

    @classmethod
    def candidates(cls, data: Dataset) -> Iterator[Candidate]:
        features = data.features
        if not (features.texts or features.sets) and len(data) > 5000 and len(features.classes) < 30:
            return  # On a table of so many rows for each class, boosting wins.
        single: list[dict[str, object]] = [{}] if features.texts else [{"cost": 0.3}, {"cost": 3.0}]
        paired: list[dict[str, object]] = [{}] if features.texts else [{"cost": 1.5}, {"cost": 10.0}]
        yield from (Candidate(params, 40) for params in single)
        if len(features.nominal) + len(features.numeric) > 1:
            yield from (Candidate({"pairs": True, **params}, 70) for params in paired)

    @classmethod
    def cost(cls, data: Dataset) -> Cost:
        a_row, blocks = SECONDS_A_CELL * row_width(data), -(-len(data.features.classes) // LANES)
        return Cost(training=a_row * len(data) * blocks, answering=a_row)

    def reuse(self, earlier: Self) -> None:
        same_embeddings = earlier.params.embedding_settings == self.params.embedding_settings
        if same_embeddings and earlier.features.reading == self.features.reading:
            self._v_earlier = earlier

    def fit(self, previous: Self | None) -> None:
        earlier = self.__dict__.pop("_v_earlier", None)
        if previous is None or previous.settings != self.settings:
            self._start(earlier if earlier and earlier.embedder and earlier.embedder.is_available() else None)
            return
        has_prior = any(each.prior for each in previous.prototypes)
        revision = Revision(previous.data, self.data, previous.drift)
        if revision.can_continue(must=has_prior):
            self._continue(previous, revision)
        else:
            self._start(previous, warm=not revision.is_small)

    def _start(self, previous: Self | None, *, warm: bool = False) -> None:
        """Count the terms and solve every class. `previous` lends its embeddings, and if `warm`, its solution."""
        data, features = self.data, self.features
        columns = zip(features.texts, data.cases.texts, strict=True)
        self.styles = {name: style_for(texts) for name, texts in columns if features.reading.adapts_to_text_length}
        self.scales, self.named = NumberScales(features), classes_to_name(features)
        self.paired = choose_pairs(data, self.params.most_pairs) if self.params.pairs and features.first_token else []
        self._embed(previous)
        batches = self._instances(np.arange(len(data)))
        self.vocabulary = self._with_names(Vocabulary.of((batch.keys for batch in batches), len(data)))
        self.vectors = numbered(batches, self.vocabulary)
        del batches
        self.prototypes = self._examples().solved(previous.prototypes if previous and warm else [])

    def _continue(self, previous: Self, revision: Revision) -> None:
        """Keep the terms of `previous` with their numbers and values, and solve only the classes that are affected."""
        features, old = self.features, {each.label: each for each in previous.prototypes}
        self.styles, self.drift, self.widening = previous.styles, revision.drift, previous.widening
        self.scales = previous.scales or NumberScales(previous.features)
        self.paired = renumbered_pairs(previous.paired, previous.features, features)
        new_names = [label for label in classes_to_name(features) if label not in old]
        self.named = [label for label in previous.named if label in features.classes] + new_names
        self._embed(previous)
        batches = self._instances(revision.added)
        grown = previous.vocabulary.extended((each.keys for each in batches), len(self.data))
        self.vocabulary = self._with_names(grown)
        new = [batch.vectors(self.vocabulary) for batch in batches]
        self.vectors = Vectors.stacked([previous.vectors.take(revision.kept), *new])
        previous.__dict__.pop("vectors", None)  # A cache, which only the newest version is likely to need again.
        gone = np.append(revision.gone, name_ids([label for label in previous.named if label not in self.named]))
        rewritten = {label for label, each in old.items() if each.ever_rested_on(gone)}
        unsettled = range(len(features.classes)) if new_names else revision.unsettled(old, new, rewritten)
        examples = self._examples()
        self.prototypes = examples.continued(old, unsettled, rewritten)
        if len(gone):
            priors = [each.prior.terms for each in self.prototypes if each.prior]
            self.vocabulary = self.vocabulary.only([examples.problem.vectors.indices, *priors])

    def fit_unlabelled(self, cases: Cases) -> None:
        if not self.features.texts:
            raise UsageError(f"{option('unlabelled')} needs a text column. Name one with {option('text')}.")
        cases = cases.take(np.unique(RowHasher(self.features)(cases), return_index=True)[1])
        batches = self.reader.batches(cases, self._embeddings_of(cases))
        # A term of a single text could not help with another, and its hash would be a trace of that text.
        keys = (each.keys for each in batches)
        self.vocabulary = self.vocabulary.extended(keys, len(self.data) + len(cases), least=2)
        vectors = numbered(batches, self.vocabulary)
        vectors.values[vectors.indices == UNKNOWN] = 0
        self.prototypes, self.widening = self._examples().self_trained(self.prototypes, vectors)

    def scores_without(self, rows: Ints) -> Floats:
        # The prior is left out, since `rows` helped to guess its labels. So the scores are widened as it widens them.
        scores: Floats = (self._examples().scores_without(self.prototypes, rows) + 1) * self.widening - 1
        return scores

    def advice(self) -> Iterator[str]:
        features = self.features
        has_few = len(features.classes) > 1 and np.median(features.class_counts) <= FEW_EXAMPLES
        if has_few and features.texts and not features.sets and not self.embedder:
            yield embeddings_advice(text for cells in self.data.cases.texts for text in cells)

    def _embed(self, source: "SvmPro | None") -> None:
        """Embed the instances and the names, but for the texts that `source` has embedded."""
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
        texts = texts_of(self.data.cases) + name_texts(self.features, self.named)
        return texts, np.append(self.data.rows.ids, -1 - np.arange(len(self.named)))

    def _embeddings_of(self, cases: Cases) -> Floats | None:
        return self.embedder.embed(texts_of(cases)) if self.embedder and len(cases) else None

    @derived
    def reader(self) -> TermReader:
        features = self.features
        dimensions = self.embedder.dimensions(len(features.texts)) if self.embedder else 0
        return TermReader(features, self.scales or NumberScales(features), self.paired, self.styles, dimensions)

    @derived
    def vectors(self) -> Vectors:
        """The training instances."""
        return numbered(self._instances(np.arange(len(self.data))), self.vocabulary)

    @derived
    def weights(self) -> Weights:
        return Weights(self.prototypes, len(self.vocabulary))

    def _instances(self, rows: Ints) -> list[Batch]:
        cases = self.data.cases if len(rows) == len(self.data) else self.data.cases.take(rows)
        return self.reader.batches(cases, look_up(self.embeddings, self.data.rows.ids[rows]) if self.embedder else None)

    @derived
    def _names(self) -> list[Batch]:
        if not self.named:
            return []
        embeddings = look_up(self.embeddings, -1 - np.arange(len(self.named))) if self.embedder else None
        return self.reader.batches(name_cases(self.features, self.named), embeddings)

    def _with_names(self, vocabulary: Vocabulary) -> Vocabulary:
        return vocabulary.extended((each.keys for each in self._names), len(self.data))

    def _examples(self) -> Examples:
        vectors = Vectors.stacked([self.vectors, *(each.vectors(self.vocabulary) for each in self._names)])
        width, balanced = len(self.vocabulary), self.reader.has_long_texts
        return Examples(self.data, self.named, vectors, width, self.params.cost, balanced=balanced)

    def scores(self, cases: Cases) -> Floats:
        embeddings = self._embeddings_of(cases)
        scores = np.empty((len(cases), len(self.prototypes)), np.float32)
        gibberish: list[int] = []
        for start, stop in self.reader.bounds(cases):
            batch = self.reader.batch(cases, embeddings, start, stop)
            scores[start:stop] = some = self.weights.scores(batch.vectors(self.vocabulary))
            if cases.texts and False in (clear := np.logical_or.reduce(some >= self._clear, 1)).tolist():
                gibberish += (start + np.flatnonzero(batch.gibberish(~clear, self.vocabulary))).tolist()
        if gibberish:
            rows = np.array(gibberish)
            if self.embedder and embeddings is not None:
                rows = rows[resemble_gibberish(self.embedder, self.embeddings, embeddings[rows])]
            scores[rows] = np.nan
        return scores

    @derived
    def _clear(self) -> Floats:
        """For each class, the score that speaks clearly for it. Any text at all has an embedding that raises some."""
        biases: Floats = self.weights.dense[self.vocabulary.numbers(np.array([BIAS], np.uint64))[0]]
        return biases + (np.inf if self.embedder else LEAST_EVIDENCE)

    def unknown_texts(self, cases: Cases) -> Flags:
        return self.reader.unknown_texts(cases, self.vocabulary)

    def explain(self, case: Cases, winner: int) -> Explanation:
        vector = Batch(self.reader, case, self._embeddings_of(case)).vectors(self.vocabulary)
        prototype = self.prototypes[winner]
        products = np.zeros(len(self.vocabulary))
        products[vector.indices] = prototype.at(vector.indices) * vector.values
        leader = self.prototypes[int(self.weights.scores(vector).argmax())]
        summary = similarity_summary(prototype.label, leader.label)
        return Reasons(self.reader, self.vocabulary, case, products).explanation(summary, self._nearest(vector, winner))

    def _nearest(self, vector: Vectors, c: int) -> list[tuple[Instance, float]]:
        """Return the three instances of a class with the greatest cosine to a case."""
        rows = np.flatnonzero(self.data.y == c)
        if c not in self._members:
            self._members[c] = numbered(self._instances(rows), self.vocabulary)
        cosines = self._members[c].cosines(vector, len(self.vocabulary))
        best = np.lexsort((self.data.rows.ids[rows], -cosines))[:3].tolist()
        return [(Instance.at(self, int(rows[k])), float(cosines[k])) for k in best if cosines[k] > 0]

    @derived
    def _members(self) -> dict[int, Vectors]:
        return {}

    def prototype_weights(self, label: str, top: int | None) -> list[tuple[Feature, float]]:
        c = self.features.classes.index(label)
        weights, members = self.prototypes[c].dense(len(self.vocabulary)), np.flatnonzero(self.data.y == c)
        return strongest(self.reader, self.vocabulary, weights, self.data.cases.take(members), top)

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
        expect({*self.named} <= {*features.classes}, "names of classes")
        expect(isinstance(self.drift, int) and isinstance(self.widening, int | float), "numbers for drift and widening")
        expect(self.scales is None or len(self.scales.medians) == len(features.numeric), "a scale for each number")
        columns = range(len(features.nominal) + len(features.numeric))
        expect(all(len(each) == 2 and each[0] in columns for each in self.paired), "pairs of existing columns")
        if self.embedder:
            ids = np.concatenate([page.ids for page in self.embeddings])
            expect(np.array_equal(ids, np.sort(self._embedded_rows()[1])), "an embedding for each instance and name")
            sizes = {page.vectors.shape[1] for page in self.embeddings}
            expect(sizes == {len(self.reader.dimension_keys)}, "embeddings of the model's size")
