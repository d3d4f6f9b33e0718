"""From a sentence to a command and its values, or to the reasons why none may run. Nothing is run here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from ..learners.answering.answers import Answer
from ..learners.answering.classifier import Classifier
from ..learners.encoding.cases import encode_case
from ..learners.encoding.schema import FORMS
from ..learners.language.analysis import Analysis, SentenceTerm, Value
from ..learners.language.names import NameIndex
from ..learners.language.spans import Span
from ..learners.support.errors import InputError, UsageError, listing
from .accounting import Objections
from .asked import Asked, Nearest
from .binding import Binding, ReadingContext, bind, ordinary_names
from .candidates import settle
from .examples import ExampleSentence, examples_of
from .guesses import near_names, other_times
from .specification import Specification, specification

MOST_NEAREST = 3
MOST_KNOWN_WORDS = 3
"""How many words that the model knows are tried as names."""
LONGEST_SENTENCE = 2000
"""In characters."""


@dataclass(frozen=True)
class _Attempt:
    asked: Asked
    is_sound: bool = False
    """Whether the command could run, once any names are confirmed."""
    binding: Binding | None = None


def commands_of(classifier: Classifier, model: str) -> Specification:
    """A version's interface. Raises `UsageError` if it has no commands."""
    if (interface := classifier.schema.interface) is None:
        raise UsageError(f"{model} was trained without an interface, so it has no commands.")
    known = specification(interface)
    if not known.commands:
        raise UsageError(f"The interface of {model} has no commands. Add them to its file, and train again.")
    return known


class Interpreter:
    """Reads sentences for the version `model`, with the database's `names`, on the day `today`."""

    def __init__(self, classifier: Classifier, model: str, names: NameIndex | None, today: date) -> None:
        self._classifier, self.model, self.known = classifier, model, commands_of(classifier, model)
        assert classifier.schema.analyser is not None
        self._analyser = classifier.schema.analyser
        self._analyser.warn_of_other_lemmatisers()
        self._context = ReadingContext(self._analyser.newest_reader, names, today)
        self._examples = examples_of(classifier, self.known)

    @property
    def classes(self) -> set[str]:
        """Those of the model, and of its interface."""
        return {*self._classifier.learner.features.classes, *self.known.commands, *self.known.declined}

    def interpret(self, text: str, choose: Mapping[str, object]) -> Asked:
        """The status is `unclear`, or else `needs-execute`, also for a command that only reads."""
        if not isinstance(text, str):
            raise InputError(f"A question must be a string, not a {type(text).__name__}.")
        if len(text) > LONGEST_SENTENCE:
            raise InputError(f"A question may have {LONGEST_SENTENCE:,} characters, and this one has {len(text):,}.")
        first = self._attempt(text, [], choose)
        asked = first.asked if first.is_sound else self._with_guesses(text, first, choose)
        if not asked.problems:
            return replace(asked, status="needs-execute")
        if asked.candidates:
            return asked
        if first.binding and (first.binding.filled.missing or asked.unused):
            asked = self._with_runner_up(text, asked)
        return replace(asked, nearest=self._nearest(asked))

    def unrunnable(self, first_id: int) -> Iterator[tuple[ExampleSentence, list[str]]]:
        """Each example from an instance id on that could not run even if the classifier chose its command."""
        for label in self.known.commands:
            for example in self._examples.since(first_id, label, self._context):
                objections = self._examples.usage(label, self._context).unexplained(example.binding)
                if problems := example.binding.filled.problems or _worded(objections, example.binding):
                    yield example, problems

    def _with_guesses(self, text: str, first: _Attempt, choose: Mapping[str, object]) -> Asked:
        """The first reading, unless it is another that is sound."""
        for guesses in self._guesses(first):
            attempts = [self._attempt(text, given, choose) for given in guesses]
            if sound := [attempt.asked for attempt in attempts if attempt.is_sound]:
                best = min(sound, key=lambda asked: len(asked.problems))
                offers = list(best.candidates)
                for other in (candidate for asked in sound for candidate in asked.candidates):
                    if not any((each.slot, each.value) == (other.slot, other.value) for each in offers):
                        offers.append(other)
                return replace(best, candidates=offers) if best.problems else best
        return first.asked

    def _guesses(self, first: _Attempt) -> Iterator[list[list[Span]]]:
        analysis, names = first.asked.analysis, self._context.names
        yield list(other_times(analysis))
        if names is None:
            return
        yield [[span] for span in ordinary_names(analysis, self._context)][:MOST_KNOWN_WORDS]
        taken = first.binding.filled.taken if first.binding else {}
        unknown = [term for term in analysis.terms if self._is_unknown(term, analysis) and term.value not in taken]
        yield list(near_names(analysis, unknown, names))
        if not unknown and first.binding and any(slot.is_entity for slot in first.binding.filled.missing):
            for term in [term for term in analysis.terms if _may_be_a_name(term, analysis)][:MOST_KNOWN_WORDS]:
                yield list(near_names(analysis, [term], names))

    def _is_unknown(self, term: SentenceTerm, analysis: Analysis) -> bool:
        if term.value:
            return term.value.types[0] in ("string", "identifier")
        return not term.is_known and analysis.deep_forms[term.tokens[0]].deep not in self._examples.vocabulary

    def _attempt(self, text: str, given: Sequence[Span], choose: Mapping[str, object]) -> _Attempt:
        analysis = self._context.analyse(text, given)
        best = self._classify(text, analysis, given)
        asked, label = Asked("unclear", best, analysis), best.label
        if label is None or (command := self.known.commands.get(label)) is None:
            unknown = [analysis.written(term) for term in analysis.terms if self._is_unknown(term, analysis)]
            problems = ["No command fits this sentence."]
            if label is not None and label not in self.known.declined:
                problems = [f"This sentence is of the class {label}, and the interface has no command for it."]
            if unknown:
                problems.append(f"Not understood: {listing(unknown)}.")
            return _Attempt(replace(asked, problems=problems, not_understood=unknown))

        binding = bind(command, text, analysis, self._context, given)
        objections = self._examples.usage(label, self._context).objections(binding)
        doubts = self._doubts(best)
        if doubts and not objections and not binding.filled.problems and not self.known.sets_margin:
            doubts = self._doubts(best, lambda rival: self._could_run(rival, text, analysis, given))
        if objections.not_understood:
            doubts = []  # They follow from those words.
        elif doubts or binding.filled.problems:
            objections = Objections()  # It would only say the same in other words.
        problems = doubts + _worded(objections, binding) + binding.filled.problems
        settled = settle(binding.filled, self._context.names, choose)
        asked = replace(
            asked,
            analysis=binding.analysis,
            problems=problems + settled.problems,
            sql=command.statement.sql,
            writes=command.writes,
            parameters=settled.parameters,
            candidates=[] if problems else settled.candidates,
            not_understood=_quoted(objections.not_understood, binding.analysis),
            unused=[value.surface for value in _unused(objections, binding)],
        )
        return _Attempt(asked, not problems, binding)

    def _classify(self, text: str, analysis: Analysis, given: Sequence[Span]) -> Answer:
        classifier, context = self._classifier, self._context
        [(column, cell)] = classifier.schema.record(text).items()
        is_as_typed = cell == text.strip()
        if not is_as_typed or self._analyser.reader is not context.reader:
            # The model cleans its texts, or has the features of an older format.
            source, spans = (text, given) if is_as_typed else (cell, ())
            analysis = self._analyser.reader.analyse(source, context.names, context.today, spans)
        case = {column: text, column + FORMS: " ".join(analysis.features)}
        return classifier.answer(encode_case(classifier.schema, classifier.learner.features, case), self.model)[0]

    def _could_run(self, label: str, text: str, analysis: Analysis, given: Sequence[Span]) -> bool:
        if (command := self.known.commands.get(label)) is None:
            return True  # It is the class for sentences that no command is for.
        binding = bind(command, text, analysis, self._context, given)
        return not binding.filled.problems and not self._examples.usage(label, self._context).objections(binding)

    def _doubts(self, best: Answer, is_rival: Callable[[str], bool] = lambda _: True) -> list[str]:
        (label, confidence), *others = best.ranking
        for other in others:
            if confidence - other.confidence < self.known.margin and is_rival(other.label):
                return [
                    f"The commands {label} ({confidence:.2f}) and {other.label} ({other.confidence:.2f}) are close."
                ]
        if confidence < self.known.confidence:
            return [f"The best command, {label}, has a confidence of only {confidence:.2f}."]
        return []

    def _with_runner_up(self, text: str, asked: Asked) -> Asked:
        """Where the values do not fit the best command, also quote the words that the second leaves over."""
        for label in self._best_commands(asked)[1:2]:
            binding = bind(self.known.commands[label], text, asked.analysis, self._context)
            objections = self._examples.usage(label, self._context).unexplained(binding)
            words = _quoted(objections.not_understood, binding.analysis)
            if words not in ([], asked.not_understood) and binding.filled.taken and not binding.filled.problems:
                problems = [*asked.problems, f"Not understood by the next command, {label}: {listing(words)}."]
                return replace(
                    asked, problems=problems, not_understood=list(dict.fromkeys(asked.not_understood + words))
                )
        return asked

    def _best_commands(self, asked: Asked) -> list[str]:
        return [label for label, _ in asked.answer.ranking if label in self.known.commands][:MOST_NEAREST]

    def _nearest(self, asked: Asked) -> list[Nearest]:
        """The best commands, each with the example that has most in common with the sentence."""
        features = set(asked.analysis.features)

        def likeness(example: ExampleSentence) -> tuple[bool, bool, float]:
            analysis = example.binding.analysis
            shared = len(features.intersection(analysis.features)) / (len(features.union(analysis.features)) or 1)
            return not example.binding.filled.problems, analysis.language == asked.analysis.language, shared

        examples = {label: self._examples.of(label, self._context) for label in self._best_commands(asked)}
        return [Nearest(label, max(each, key=likeness).text) for label, each in examples.items() if each]


def _may_be_a_name(term: SentenceTerm, analysis: Analysis) -> bool:
    """Any content word may be, and so may `April`, and `Will` with its capital."""
    if term.value:
        return term.value.span.assumed and term.value.surface.isalpha()
    is_capitalised = analysis.language == "en" and term is not analysis.terms[0] and analysis.written(term).istitle()
    return is_capitalised or (all(term.senses) and not term.closed)


def _quoted(terms: Sequence[SentenceTerm], analysis: Analysis) -> list[str]:
    """The terms as they were typed, in order. Words that stand together are quoted together."""
    extents: list[list[int]] = []
    for start, end in sorted(set(map(analysis.extent, terms))):
        if extents and not analysis.text[extents[-1][1] : start].strip():
            extents[-1][1] = end
        else:
            extents.append([start, end])
    return [analysis.text[start:end] for start, end in extents]


def _unused(objections: Objections, binding: Binding) -> list[Value]:
    return [term.value for term in objections.not_understood if term.value and term.value not in binding.filled.taken]


def _worded(objections: Objections, binding: Binding) -> list[str]:
    problems, unused = list(objections.problems), _unused(objections, binding)
    if words := [term for term in objections.not_understood if term.value not in unused]:
        problems.append(f"Not understood: {listing(_quoted(words, binding.analysis))}.")
    if unused:
        problems.append(f"The command has no slot for {listing(value.surface for value in unused)}.")
    return problems
