"""A sentence as it reads for one command: its values in the slots, and its words in their context."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from ..learners.language.analysis import Analysis, Term, Value
from ..learners.language.grammar import FILLER, Sense, grammar
from ..learners.language.names import NameIndex
from ..learners.language.sentences import SentenceReader
from ..learners.language.spans import Span
from .slots import Filled, fill
from .specification import Command, Slot

TIME_RELATIONS = frozenset({"before", "after", "since", "until"})
COMPARISONS = frozenset({"more", "less", "at_least", "at_most", "roughly"})
UNITS = frozenset({"money", "piece", "percent"})
OPPOSITES = {"origin": "destination", "more": "less", "before": "after"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
CONSTANT = "="
"""It begins the meaning of a value that no slot took."""

_CHANGES = frozenset({"to", "by", "from"})
_PREPOSITIONS = _CHANGES | {"origin", "destination"}
"""They mean something only beside a value."""
_ACTIONS = frozenset({"add", "change", "delete", "cancel", "raise", "lower"})


@dataclass(frozen=True)
class Context:
    """Everything but the sentence that reading it depends on."""

    reader: SentenceReader
    names: NameIndex | None
    today: date

    def analyse(self, text: str, given: Sequence[Span] = ()) -> Analysis:
        return self.reader.analyse(text, self.names, self.today, given)


@dataclass(frozen=True)
class Binding:
    analysis: Analysis
    filled: Filled
    terms: list[Term]
    """What the command must explain: the words, and the values that no slot took."""


def bind(command: Command, text: str, analysis: Analysis, context: Context, given: Sequence[Span] = ()) -> Binding:
    """Read `text`, which was analysed with the `given` values, as a request for `command`."""
    present = {kind for value in analysis.unknown_values for kind in value.readings}
    wanted = {slot.type for slot in command.slots if slot.is_entity and (slot.is_list or slot.type not in present)}
    if (
        needed := [span for span in ordinary_names(analysis, context) if wanted & span.readings.keys()]
        if wanted
        else []
    ):
        analysis = context.analyse(text, [*given, *needed])
    governors = {term.value: _governor(analysis, place) for place, term in enumerate(analysis.terms) if term.value}
    relations = {} if command.writes else dict(_time_relations(governors))
    filled = fill(command, analysis, relations, context.today)
    terms = {term: _plain(term, command.writes) for term in analysis.terms if not term.value}
    implied: list[Term] = []
    for value, governor in governors.items():
        if slot := filled.taken.get(value):
            forced = _forced_senses(governor, value, slot, command.writes) if governor else ()
            if governor and forced:
                terms[governor] = replace(governor, senses=forced)
            implied += _implied(value, slot, governor, forced, analysis, command.writes)
    if not command.writes:
        terms |= _number_range(analysis, governors, filled)
        implied += _imperative(analysis)
    unused = [term for term in analysis.terms if term.value and term.value not in filled.taken]
    return Binding(
        analysis, filled, [*terms.values(), *implied, *(_constant(each, analysis, context) for each in unused)]
    )


def ordinary_names(analysis: Analysis, context: Context) -> Iterator[Span]:
    """The words that are also names in the database, such as the status `open`, or that translate one."""
    if context.names is None:
        return
    rules, forms = grammar(analysis.language), analysis.deep_forms
    for term in analysis.terms:
        if len(term.tokens) != 1 or FILLER in term.senses:
            continue
        token, following = forms[term.tokens[0]], forms[term.tokens.stop : term.tokens.stop + 1]
        if following and following[0].surface in rules.articles and term is analysis.terms[0]:
            continue  # It is a verb: open the order.
        spellings, verb = [token.surface, token.deep], token.deep
        if verb.isascii() and rules.participle.match(analysis.text, analysis.extent(term)[0]):
            spellings += [verb + "ed", verb + "d", verb + verb[-1] + "ed", verb[:-1] + "ied"]
        if readings := next(filter(None, map(context.names.named, spellings)), None):
            yield Span(*analysis.extent(term), sorted(readings), readings)


def _governor(analysis: Analysis, place: int) -> Term | None:
    """The nearest word before a value that is no filler or unit; in Japanese, after it."""
    terms = analysis.terms
    for term in terms[place + 1 :] if analysis.language == "ja" else reversed(terms[:place]):
        if term.value:
            break
        if not all(sense <= UNITS for sense in term.senses):
            return term
    return None


def _time_relations(governors: dict[Value, Term | None]) -> Iterator[tuple[Value, str]]:
    for value, governor in governors.items():
        if governor and "period" in value.readings and (senses := _having(governor, TIME_RELATIONS)):
            yield value, min(senses[0] & TIME_RELATIONS)


def _having(term: Term, meanings: Sense) -> tuple[Sense, ...]:
    return tuple(sense for sense in term.senses if sense & meanings)


def _plain(term: Term, writes: bool) -> Term:
    """A word that stands beside no value. `Out of stock` denies in a question, and does not in a withdrawal."""
    senses = tuple(dict.fromkeys(sense - _PREPOSITIONS for sense in term.senses))
    chosen = tuple(sense for sense in senses if ("not" in sense) != writes)
    return replace(term, senses=chosen or senses)


def _forced_senses(governor: Term, value: Value, slot: Slot, writes: bool) -> tuple[Sense, ...]:
    """Before a value, a word has the sense that suits it: `by` a date is `until`, and `by` a number is a change."""
    if slot.is_number:
        return _having(governor, _CHANGES if writes else COMPARISONS)
    return _having(governor, TIME_RELATIONS) if slot.type in ("date", "period") and not writes else ()


def _implied(
    value: Value, slot: Slot, governor: Term | None, forced: tuple[Sense, ...], analysis: Analysis, writes: bool
) -> Iterator[Term]:
    """What a value means beyond its words: `less:limit` is that the slot `limit` is an upper bound."""
    senses = forced or (governor.senses if governor and slot.is_entity else ())
    for relation in sorted(FILLER.union(*senses) & OPPOSITES.keys()) if governor else ():
        if governor and (forced or relation in ("origin", "destination")):
            yield replace(governor, senses=(frozenset([f"{relation}:{slot.name}"]),))
    if governor and all("not" in sense for sense in governor.senses):
        yield replace(governor, senses=(frozenset([f"not:{slot.name}"]),))
    if writes and slot.is_number and frozenset(["to"]) not in forced:
        # To lower a price 5 is to lower it by 5.
        for verb in (term for term in analysis.terms if _having(term, frozenset({"raise", "lower"}))):
            yield replace(verb, senses=(frozenset(["by"]),))
        numbers: list[Any] = value.readings["number"]
        if min(numbers) < 0:
            yield Term((frozenset([f"negative:{slot.name}"]),), value=value)


def _number_range(analysis: Analysis, governors: dict[Value, Term | None], filled: Filled) -> dict[Term, Term]:
    """`From 5 to 10` is `between 5 and 10`."""
    numbers = [value for value, slot in filled.taken.items() if slot.is_number]
    terms = [term for term in analysis.terms if term.value or not all(sense <= UNITS for sense in term.senses)]
    changed: dict[Term, Term] = {}
    for low, word, high in zip(terms, terms[1:], terms[2:], strict=False):
        if low.value in numbers and high.value in numbers and _having(word, frozenset({"to", "until", "from"})):
            beside = [
                governor for value, governor in governors.items() if value in (low.value, high.value) and governor
            ]
            changed |= {each: replace(each, senses=(FILLER,)) for each in beside if _having(each, _PREPOSITIONS)}
            changed[word] = replace(word, senses=(frozenset(["between"]),))
    return changed


def _imperative(analysis: Analysis) -> list[Term]:
    """`Cancel the orders` is no request for the cancelled orders, though the two have one lemma."""
    first = next((term for term in analysis.terms if FILLER not in term.senses), None)
    if first is None or first.value or analysis.language == "ja":
        return []
    senses = grammar(analysis.language).senses.get(analysis.deep_forms[first.tokens[0]].surface, (FILLER,))
    if all(sense & _ACTIONS for sense in senses):
        return [replace(first, senses=(frozenset(["imperative:"]),))]
    return []


def _constant(term: Term, analysis: Analysis, context: Context) -> Term:
    """A value that no slot took. A name means what its words do, since `shipped` may be a status and a word."""
    value = term.value
    assert value is not None
    readings = value.readings.get(value.types[0]) or [value.surface]
    if value.types[0] in ("number", "date", "period", "string", "identifier") or "number" in value.types:
        return replace(term, senses=(frozenset([CONSTANT + (value.span.relative or str(readings[0]))]),))
    spellings = [(value.surface, analysis.language), *((key, "en") for key in readings if isinstance(key, str))]
    senses = (context.reader.meanings(text, language) for text, language in spellings)
    return replace(term, senses=tuple(sense or frozenset([CONSTANT + value.surface]) for sense in senses))
