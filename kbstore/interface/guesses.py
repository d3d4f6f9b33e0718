"""Other readings of a sentence, for when the first leads to no command that can run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, product

from ..learners.language.analysis import Analysis, SentenceTerm
from ..learners.language.grammar import FILLER
from ..learners.language.names import NameIndex, Resemblance
from ..learners.language.spans import Readings, Span, apart

_MOST_GUESSES, _MOST_PLACES, _MOST_WORDS = 4, 3, 8
_REACH = 2
"""How many known words on each side may belong to a name."""
_WORD_COST = 3
"""By how much each of them must improve the score."""
_CLOSE = 8
"""Names that score this much less than the best are offered too."""


def other_times(analysis: Analysis) -> Iterator[list[Span]]:
    """A sentence's only date as a period of one day, or its only period as a date, as in `after March`."""
    times = [value.span for value in analysis.unknown_values if value.types in (["date"], ["period"])]
    if len(times) == 1:
        yield [replace(times[0], types=["period" if times[0].types == ["date"] else "date"])]


def near_names(analysis: Analysis, suspects: Sequence[SentenceTerm], names: NameIndex) -> Iterator[list[Span]]:
    """Ways to read the `suspects` as names, the likeliest first. In each, every name has one entity type."""
    places = range(len(analysis.terms))
    runs = [list(run) for wanted, run in groupby(places, lambda place: analysis.terms[place] in suspects) if wanted]
    options: dict[tuple[int, int], list[Span]] = {}
    for run in runs[:_MOST_PLACES]:
        if len(run) <= _MOST_WORDS and (spans := _best(analysis, run[0], run[-1], names)):
            options[spans[0].start, spans[0].end] = spans
    kept = apart([spans[0] for spans in options.values()])
    if kept:
        yield from map(list, islice(product(*(options[span.start, span.end] for span in kept)), _MOST_GUESSES))


def _best(analysis: Analysis, first: int, last: int, names: NameIndex) -> list[Span]:
    """The stretch around some terms that is most like a name, once for each entity type that has such names."""
    terms = analysis.terms

    def edges(start: int, others: range) -> list[int]:
        return [start, *(place for place in others if 0 <= place < len(terms) and FILLER not in terms[place].senses)]

    starts = edges(first, range(first - 1, first - _REACH - 1, -1))
    stretches = [terms[a : b + 1] for a, b in product(starts, edges(last, range(last + 1, last + _REACH + 1)))]
    found = names.resembling([analysis.written(stretch[0], stretch[-1]) for stretch in stretches])
    options = [(stretch, _unless_named(stretch, alike)) for stretch, alike in zip(stretches, found, strict=True)]
    best, *others = sorted(options, key=lambda option: -_merit(*option))
    # A number beside a name may be a part of it, though the name is more alike without.
    longer = [
        option for option in others if {*option[0]} > {*best[0]} and all(t.value for t in {*option[0]} - {*best[0]})
    ]
    return [span for stretch, alike in [best, *longer[:1]] for span in _spans(analysis, stretch, alike)]


def _spans(analysis: Analysis, stretch: list[SentenceTerm], alike: list[Resemblance]) -> list[Span]:
    readings: Readings = {}
    for each in alike:
        if each.score >= alike[0].score - _CLOSE and each.name.key not in readings.setdefault(each.name.kind, []):
            readings[each.name.kind].append(each.name.key)
    start, end = analysis.extent(stretch[0])[0], analysis.extent(stretch[-1])[1]
    return [Span(start, end, [kind], {kind: keys}, near=True) for kind, keys in readings.items()]


def _unless_named(stretch: list[SentenceTerm], alike: list[Resemblance]) -> list[Resemblance]:
    """`Steel Bolt red` must not pass for a misspelt `Steel Bolt`, which would drop a word."""
    values = [term.value for term in stretch if term.value]
    return [each for each in alike if not any(each.name.key in v.readings.get(each.name.kind, ()) for v in values)]


def _merit(stretch: list[SentenceTerm], alike: list[Resemblance]) -> float:
    return (alike[0].score if alike else 0) - _WORD_COST * len(stretch)
