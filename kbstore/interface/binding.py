"""A sentence as it reads for one command: its values in the slots, and what is left for the command to explain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from ..learners.language.analysis import Analysis, SentenceTerm
from ..learners.language.grammar import FILLER, grammar
from ..learners.language.names import NameIndex
from ..learners.language.outline import Outline
from ..learners.language.sentences import SentenceReader
from ..learners.language.spans import Span
from .relations import Relations
from .slots import Filled, fill
from .specification import DATA_TYPES, Command

CONSTANT = "="
"""It begins the meaning of a value that no slot took."""


@dataclass(frozen=True)
class ReadingContext:
    """Everything but the sentence that reading it depends on."""

    reader: SentenceReader
    names: NameIndex | None
    today: date

    def analyse(self, text: str, given: Sequence[Span] = ()) -> Analysis:
        return self.reader.analyse(text, self.names, self.today, given)


@dataclass(frozen=True)
class Binding:
    analysis: Analysis
    outline: Outline
    filled: Filled
    terms: list[SentenceTerm]
    """What the command must explain: the words, and the values that no slot took."""


def bind(
    command: Command, text: str, analysis: Analysis, context: ReadingContext, given: Sequence[Span] = ()
) -> Binding:
    """Read `text`, which was analysed with the `given` values, as a request for `command`."""
    present = {kind for value in analysis.unknown_values for kind in value.readings}
    wanted = {slot.type for slot in command.slots if slot.is_entity and (slot.is_list or slot.type not in present)}
    if wanted and (needed := [span for span in ordinary_names(analysis, context) if wanted & span.readings.keys()]):
        analysis = context.analyse(text, [*given, *needed])
    relations = Relations(analysis, writes=command.writes)
    filled = fill(command, analysis, relations.of_times(), context.today)
    unused = [_constant(term, analysis, context) for term in analysis.terms if term.value not in (None, *filled.taken)]
    return Binding(analysis, relations.outline, filled, relations.words(filled.taken) + unused)


def ordinary_names(analysis: Analysis, context: ReadingContext) -> Iterator[Span]:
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


def _constant(term: SentenceTerm, analysis: Analysis, context: ReadingContext) -> SentenceTerm:
    """A value that no slot took. A name means what its words do, since `shipped` may be a status and a word."""
    value = term.value
    assert value is not None
    readings = value.readings.get(value.types[0]) or [value.surface]
    if value.types[-1] in DATA_TYPES:
        return replace(term, senses=(frozenset([CONSTANT + (value.span.relative or str(readings[0]))]),))
    spellings = [(value.surface, analysis.language), *((key, "en") for key in readings if isinstance(key, str))]
    senses = (context.reader.meanings(text, language) for text, language in spellings)
    return replace(term, senses=tuple(sense or frozenset([CONSTANT + value.surface]) for sense in senses))
