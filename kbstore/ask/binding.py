"""Binding a sentence to one command: its values go into the slots, and the rest is for the command to account for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from ..learners.language.analysis import Analysis, SentenceTerm
from ..learners.language.grammar import FILLER, grammar
from ..learners.language.sentences import SentenceReader
from ..learners.language.spans import Span
from .interface_file import DATA_TYPES, Command
from .name_index import NameIndex
from .outline import Outline
from .relations import Relations
from .slots import FilledSlots, fill

CONSTANT = "="
"""The prefix of the meaning of a value that no slot took, as in `=100`."""


@dataclass(frozen=True)
class ReadingContext:
    """What the analysis of a sentence depends on, besides the sentence."""

    reader: SentenceReader
    names: NameIndex | None
    today: date

    def analyse(self, text: str, given: Sequence[Span] = ()) -> Analysis:
        return self.reader.analyse(text, self.names, self.today, given)


@dataclass(frozen=True)
class Binding:
    """A sentence, read as a request for one command."""

    analysis: Analysis
    outline: Outline
    filled: FilledSlots
    terms: list[SentenceTerm]
    """What the command must account for: the words, and the values that no slot took."""


def bind(
    command: Command, text: str, analysis: Analysis, context: ReadingContext, given: Sequence[Span] = ()
) -> Binding:
    """Read `text`, which was analysed with the `given` values, as a request for `command`."""
    types_found = {kind for value in analysis.unknown_values for kind in value.readings}
    types_wanted = {
        slot.type for slot in command.slots if slot.is_entity and (slot.is_list or slot.type not in types_found)
    }
    if types_wanted and (
        needed := [span for span in common_word_names(analysis, context) if types_wanted & span.readings.keys()]
    ):
        analysis = context.analyse(text, [*given, *needed])
    relations = Relations(analysis, writes=command.writes)
    filled = fill(command, analysis, relations.of_times(), context.today)
    unused = [
        _unused_value(term, analysis, context) for term in analysis.terms if term.value not in (None, *filled.taken)
    ]
    return Binding(analysis, relations.outline, filled, relations.words(filled.taken) + unused)


def common_word_names(analysis: Analysis, context: ReadingContext) -> Iterator[Span]:
    """The common words that are also names in the database, such as the status `open`, or translations of them."""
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


def _unused_value(term: SentenceTerm, analysis: Analysis, context: ReadingContext) -> SentenceTerm:
    """Give senses to a value that no slot took. A name means what its words do: `shipped` is a status and a word."""
    value = term.value
    assert value is not None
    readings = value.readings.get(value.types[0]) or [value.surface]
    if value.types[-1] in DATA_TYPES:
        return replace(term, senses=(frozenset([CONSTANT + (value.span.relative or str(readings[0]))]),))
    spellings = [(value.surface, analysis.language), *((key, "en") for key in readings if isinstance(key, str))]
    senses = (context.reader.meanings(text, language) for text, language in spellings)
    return replace(term, senses=tuple(sense or frozenset([CONSTANT + value.surface]) for sense in senses))
