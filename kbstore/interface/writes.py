"""A second look before a command changes the database.

Names and numbers alone can carry `add supplier X` to the command that deletes one, and a classifier reads no negation.
"""

import numpy as np

from ..learners.answering.answers import Answer
from ..learners.answering.classifier import Classifier
from ..learners.encoding.dataset import Dataset
from ..learners.language.closed_words import CATEGORIES, NEGATIONS
from ..learners.language.sentences import Analysis
from ..learners.support.arrays import Floats
from .specification import Specification

SURE = 0.95
USUAL, UNUSUAL = 0.4, 0.2
"""Shares of a command's examples."""


def objections(classifier: Classifier, best: Answer, analysis: Analysis, known: Specification) -> list[str]:
    data, analyser = classifier.learner.data, classifier.schema.analyser
    assert analyser is not None
    classes = data.features.classes
    own = classes.index(best.ranking[0].label)
    for token in analysis.deep_forms:
        if not NEGATIONS.isdisjoint([token.surface, token.deep]) and not _shares(data, token.deep)[own]:
            return [f"The sentence seems to say not to, and {best.label} would change the database."]
    if best.confidence >= SURE:
        return []
    writers = [c for c, label in enumerate(classes) if label in known.commands and known.commands[label].writes]
    for concept in analysis.features:
        if concept in analyser.reader.lexicon.concepts and CATEGORIES["en"].get(concept, "verb") == "verb":
            shares = _shares(data, concept)
            rival = max(writers, key=shares.__getitem__)
            if shares[own] < UNUSUAL and shares[rival] >= USUAL:
                return [f"{best.label} would change the database, but {concept!r} is a word of {classes[rival]}."]
    return []


def _shares(data: Dataset, form: str) -> Floats:
    """For each class, the share of its examples that have a deep form."""
    tokens, counts = data.cases.tokens, data.features.class_counts
    holders = tokens.owners()[tokens.indices == data.features.token_numbers[-1].get(form, -1)]
    shares: Floats = np.bincount(data.y[holders], minlength=len(counts)) / counts
    return shares
