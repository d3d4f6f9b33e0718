"""Ambiguous values: other readings to try if the first leads to no command, and names for the user to choose from."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby, islice, product
from typing import Any

from ..learners.language.analysis import Analysis, SentenceTerm, Value
from ..learners.language.grammar import FILLER
from ..learners.language.spans import Readings, Span, without_overlaps
from ..learners.tables.values import fold, spell
from .interface_file import Slot
from .name_index import FuzzyMatch, NameIndex
from .results import NameCandidate
from .slots import FilledSlots

MAX_CANDIDATES = 10
_MAX_GUESSES, _MAX_RUNS, _MAX_RUN_WORDS = 4, 3, 8
_CONTEXT_WORDS = 2
"""How many known words on each side of an unknown one may be part of the same name."""
_WORD_PENALTY = 3
"""By how much each further word must improve the similarity score."""
_SCORE_TOLERANCE = 8
"""Names that score at most this much below the best are offered too."""


def other_time_readings(analysis: Analysis) -> Iterator[list[Span]]:
    """Reread a sentence's only date as a period of one day, or its only period as a date, as in `after March`."""
    times = [value.span for value in analysis.unknown_values if value.types in (["date"], ["period"])]
    if len(times) == 1:
        yield [replace(times[0], types=["period" if times[0].types == ["date"] else "date"])]


def fuzzy_name_readings(analysis: Analysis, suspects: Sequence[SentenceTerm], names: NameIndex) -> Iterator[list[Span]]:
    """Ways to read the `suspects` as misspelt names, the likeliest first. In each, every name has one entity type."""
    positions = range(len(analysis.terms))
    runs = [
        list(run) for wanted, run in groupby(positions, lambda position: analysis.terms[position] in suspects) if wanted
    ]
    options: dict[tuple[int, int], list[Span]] = {}
    for run in runs[:_MAX_RUNS]:
        if len(run) <= _MAX_RUN_WORDS and (spans := _best_name_spans(analysis, run[0], run[-1], names)):
            options[spans[0].start, spans[0].end] = spans
    kept = without_overlaps([spans[0] for spans in options.values()])
    if kept:
        yield from map(list, islice(product(*(options[span.start, span.end] for span in kept)), _MAX_GUESSES))


def _best_name_spans(analysis: Analysis, first: int, last: int, names: NameIndex) -> list[Span]:
    """The phrase around the terms `first` to `last` that is most like a name: a span for each entity type."""
    terms = analysis.terms

    def edges(start: int, others: range) -> list[int]:
        return [
            start,
            *(position for position in others if 0 <= position < len(terms) and FILLER not in terms[position].senses),
        ]

    starts = edges(first, range(first - 1, first - _CONTEXT_WORDS - 1, -1))
    phrases = [terms[a : b + 1] for a, b in product(starts, edges(last, range(last + 1, last + _CONTEXT_WORDS + 1)))]
    found = names.fuzzy_matches([analysis.written(phrase[0], phrase[-1]) for phrase in phrases])
    options = [(phrase, _without_exact_names(phrase, matches)) for phrase, matches in zip(phrases, found, strict=True)]
    best, *others = sorted(options, key=lambda option: -_penalised_score(*option))
    # A number beside a name may be a part of it, even if the name matches better without it.
    longer = [
        option for option in others if {*option[0]} > {*best[0]} and all(t.value for t in {*option[0]} - {*best[0]})
    ]
    return [span for phrase, matches in [best, *longer[:1]] for span in _spans(analysis, phrase, matches)]


def _spans(analysis: Analysis, phrase: list[SentenceTerm], matches: list[FuzzyMatch]) -> list[Span]:
    readings: Readings = {}
    for each in matches:
        if each.score >= matches[0].score - _SCORE_TOLERANCE and each.name.key not in readings.setdefault(
            each.name.kind, []
        ):
            readings[each.name.kind].append(each.name.key)
    start, end = analysis.extent(phrase[0])[0], analysis.extent(phrase[-1])[1]
    return [Span(start, end, [kind], {kind: keys}, is_fuzzy=True) for kind, keys in readings.items()]


def _without_exact_names(phrase: list[SentenceTerm], matches: list[FuzzyMatch]) -> list[FuzzyMatch]:
    """Drop the names that the phrase already contains. `Steel Bolt red` is no misspelling of `Steel Bolt`."""
    values = [term.value for term in phrase if term.value]
    return [each for each in matches if not any(each.name.key in v.readings.get(each.name.kind, ()) for v in values)]


def _penalised_score(phrase: list[SentenceTerm], matches: list[FuzzyMatch]) -> float:
    return (matches[0].score if matches else 0) - _WORD_PENALTY * len(phrase)


@dataclass(frozen=True)
class ResolvedNames:
    """The parameters after the user's choices, with the candidates and problems of the names that are still open."""

    parameters: dict[str, Any]
    candidates: list[NameCandidate]
    problems: list[str]


def resolve_names(filled: FilledSlots, names: NameIndex | None, choose: Mapping[str, object]) -> ResolvedNames:
    """Complete the parameters with the user's choices. `choose` maps a slot to a name or a value, or a list of them."""
    resolved = ResolvedNames(deepcopy(filled.parameters) if filled.unresolved else filled.parameters, [], [])
    for value in filled.unresolved:
        assert names is not None
        slot = filled.taken[value]
        options = [_candidate(slot, value, key, names) for key in value.readings[slot.type]]
        if chosen := _chosen_candidate(options, choose.get(slot.name, [])):
            slot.put(chosen.value, resolved.parameters)
            continue
        resolved.candidates.extend(options[:MAX_CANDIDATES])
        alternatives = " or ".join(map(str, options[:MAX_CANDIDATES]))
        if len(options) > MAX_CANDIDATES:
            alternatives += " or others"
        if value.span.is_fuzzy:
            resolved.problems.append(f"No {slot.type} is called {value.surface!r}. Did you mean {alternatives}?")
        else:
            resolved.problems.append(f"The slot {slot.name} is ambiguous: {value.surface!r} could be {alternatives}.")
    for name in sorted(choose.keys() - {filled.taken[value].name for value in filled.unresolved}):
        resolved.problems.append(f"There is nothing to choose for {name!r}.")
    return resolved


def _candidate(slot: Slot, value: Value, key: Any, names: NameIndex) -> NameCandidate:
    known = list(dict.fromkeys(names.names_of(slot.type, key)))
    name, *others = [each for each in known if each != spell(key)] or known
    if isinstance(key, str) and key in known and not any(map(str.isdigit, key)):
        name, others = key, [each for each in known if each != key]  # The key is a name, and not a code.
    return NameCandidate(slot.name, value.surface, name, key, tuple(others))


def _chosen_candidate(options: list[NameCandidate], choices: object) -> NameCandidate | None:
    """The one candidate that `choices` picks by its value, or else by a name. None unless there is exactly one."""
    wanted = {fold(spell(each)) for each in (choices if isinstance(choices, list | tuple | set) else [choices])}
    by_value = [candidate for candidate in options if fold(spell(candidate.value)) in wanted]
    found = by_value or [
        candidate for candidate in options if wanted & {fold(each) for each in (candidate.name, *candidate.other_names)}
    ]
    return found[0] if len(found) == 1 else None
