"""New topics in traffic: words and pairs of words that the model is unsure of, and that training rarely had.

A new class barely moves the mean confidence, but its few cases share words that the training texts lack.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..learners.answering.classifier import Classifier
from ..learners.answering.metrics import binomial_tail
from ..learners.tables.words import words

FIRST_CHARACTERS, MAX_TRAINING_ROWS = 500, 10_000
MIN_UNSURE, MIN_UNSURE_SHARE = 3, 0.4
MIN_RATIO = 5
"""A term must be this many times as frequent as in training. A mere change in the class mix stays below it."""
EXPECTED_FALSE_POSITIVES = 0.2
"""How many terms may pass the frequency test by chance. Few of those pass the other tests too."""


@dataclass(frozen=True)
class Topic:
    term: str
    recent: int
    """How many distinct recent texts have it."""
    training: int
    """How many of the compared training texts do."""


def text_of(classifier: Classifier, cells: dict[str, str]) -> str:
    """The part of a case that topics are sought in."""
    return "\n".join(cells.get(column, "")[:FIRST_CHARACTERS] for column in classifier.schema.named("text"))


def terms_of(text: str) -> set[str]:
    found = words(text)
    return {*found, *map(" ".join, pairwise(found))}


def new_topics(classifier: Classifier, texts: Iterable[str], unsure: Iterable[str]) -> list[Topic]:
    """The new topics among recent `texts`, of which some were `unsure`; the commonest first. Repeats count once."""
    terms = {text: terms_of(text) for text in set(texts)}
    recent = Counter(term for text_terms in terms.values() for term in text_terms)
    unsure_counts = Counter(term for text in set(unsure) for term in terms[text])
    candidates = {term for term, n in unsure_counts.items() if n >= max(MIN_UNSURE, MIN_UNSURE_SHARE * recent[term])}
    if not candidates:
        return []
    trained = _training_texts(classifier)
    training = Counter(term for text in trained for term in candidates & terms_of(text))
    share = len(terms) / (len(terms) + len(trained))
    topics = [
        Topic(term, recent[term], training[term])
        for term in candidates
        if recent[term] / len(terms) >= MIN_RATIO * training[term] / len(trained)
        and binomial_tail(recent[term], recent[term] + training[term], share) < EXPECTED_FALSE_POSITIVES / len(recent)
    ]
    return sorted(topics, key=lambda topic: (-topic.recent, topic.term))


def _training_texts(classifier: Classifier) -> Sequence[str]:
    table, columns = classifier.learner.data.rows.table, classifier.schema.named("text")
    step = math.ceil(table.rows / MAX_TRAINING_ROWS)
    rows = zip(*(table.columns[column].tolist()[::step] for column in columns), strict=True)
    return [text_of(classifier, dict(zip(columns, row, strict=True))) for row in rows]
