"""An answer's reason as a page shows it: the words that mattered marked in the case, and the contributions as bars."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from ...learners.answering.answers import Ranked
from ...learners.explanation import Explanation
from ...model import Model

MAX_BARS, MAX_MARKED, CHOICES = 8, 12, 5
EXCERPT_CHARACTERS, EXCERPT_LEAD = 300, 60
MIN_RELATIVE_WEIGHT = 0.1
"""A word is marked if its weight is at least this share of the largest."""
FIRST_UNSPACED = "\u2e80"
"""The scripts from here on are written without spaces, so a word may be matched inside a run."""


class Piece(NamedTuple):
    """A run of a cell. `weight` is from -1 to 1, and 0 where it is not marked."""

    text: str
    weight: float


class Bar(NamedTuple):
    term: str
    contribution: float
    length: float
    """From 0 to 1."""


@dataclass(frozen=True)
class Reason:
    label: str | list[str] | None
    model: str
    choices: list[Ranked]
    cells: dict[str, list[Piece]]
    unseen: dict[str, str]
    missing: list[str]
    bars: list[Bar]
    explanation: Explanation


def reason_for(model: Model, case: dict[str, str]) -> Reason:
    answer, cells = model.classify(case), model.classifier.schema.record(case)
    explanation = answer.explain(content=True)
    weights = _word_weights(explanation)
    columns = model.classifier.schema.columns
    pieces = {name: marked(columns[name].shown(cell), weights.get(name, {})) for name, cell in cells.items()}
    label: str | list[str] | None = answer.label
    choices = answer.ranking[: max(CHOICES, len(label)) if isinstance(label, list) else CHOICES]
    return Reason(label, answer.model, choices, pieces, answer.unseen, answer.missing, _bars(explanation), explanation)


def excerpt(text: str, words: list[str]) -> list[Piece]:
    """Mark the searched `words` in a cell. Of a long one, keep the part in which the first of them occurs."""
    weights = dict.fromkeys(words, 1.0)
    if len(text) > EXCERPT_CHARACTERS:
        first, *rest = marked(text, weights, whole_words=False)
        start = max(len(first.text) - EXCERPT_LEAD, 0) if rest and not first.weight else 0
        end = start + EXCERPT_CHARACTERS
        text = f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
    return marked(text, weights, whole_words=False)


def marked(text: str, weights: dict[str, float], *, whole_words: bool = True) -> list[Piece]:
    """Split a text at the given words and phrases, whatever their case and the punctuation within them.

    >>> marked("Refund, please: no refunds", {"refund please": 1.0})
    [Piece(text='Refund, please', weight=1.0), Piece(text=': no refunds', weight=0.0)]
    """
    phrases = sorted(filter(str.strip, weights), key=len, reverse=True)
    pieces, end = [], 0
    if phrases:
        pattern = "|".join(f"({_pattern(phrase, whole_words=whole_words)})" for phrase in phrases)
        for found in re.finditer(pattern, text, re.IGNORECASE):
            phrase = phrases[(found.lastindex or 1) - 1]
            pieces += [Piece(text[end : found.start()], 0.0), Piece(found[0], weights[phrase])]
            end = found.end()
    return [piece for piece in [*pieces, Piece(text[end:], 0.0)] if piece.text]


def _pattern(phrase: str, *, whole_words: bool) -> str:
    """Without `whole_words`, the phrase may be the start of a longer word."""
    before, after = (r"\b" if edge.isalnum() and edge < FIRST_UNSPACED else "" for edge in (phrase[0], phrase[-1]))
    return before + r"\W{0,9}".join(map(re.escape, phrase.split())) + (after if whole_words else "")


def _word_weights(explanation: Explanation) -> dict[str, dict[str, float]]:
    """For each column, its words with their weights. A tree or a rule gives no weights, only the words it tested."""
    weights: dict[str, dict[str, float]] = {}
    words = explanation.facts.get("words", [])[:MAX_MARKED]
    for of_label in explanation.facts.get("labels", {}).values():  # With several labels, mark what speaks for any.
        words += [each for each in of_label.get("words", [])[:MAX_MARKED] if each["contribution"] > 0]
    strongest = max((abs(each["contribution"]) for each in words), default=0)
    for each in words:
        if abs(each["contribution"]) > MIN_RELATIVE_WEIGHT * strongest:
            weights.setdefault(each["column"], {})[each["word"]] = each["contribution"] / strongest
    if not words:
        for statement in explanation.statements:
            if statement.relation == "has":
                weights.setdefault(statement.column, {})[str(statement.value)] = 1.0
    return weights


def _bars(explanation: Explanation) -> list[Bar]:
    """The largest contributions, and one bar for the rest, so that they add up to the score."""
    if "contributions" not in explanation.facts:
        return []
    terms = sorted(explanation.facts["contributions"].items(), key=lambda each: -abs(each[1]))[:MAX_BARS]
    terms.append(("base and the rest", explanation.facts["score"] - sum(value for _, value in terms)))
    longest = max(abs(value) for _, value in terms)
    return [Bar(term, value, abs(value) / longest) for term, value in terms if value]
