"""From a sentence to a command and its values, or to the reasons why none may run. Nothing is run here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from ..learners.answering.answers import Answer
from ..learners.answering.classifier import Classifier
from ..learners.columns.schema import FORMS
from ..learners.encoding.cases import encode_case
from ..learners.language.analysis import Analysis, SentenceTerm, Value
from ..learners.language.spans import Span
from ..learners.support.errors import InputError, UsageError, listing
from .ambiguity import fuzzy_name_readings, other_time_readings, resolve_names
from .binding import Binding, ReadingContext, bind, common_word_names
from .examples import ExampleSentence, examples_of
from .interface_file import InterfaceFile, parse_interface
from .name_index import NameIndex
from .objections import Objections
from .results import Asked, Nearest

MAX_NEAREST = 3
MAX_KNOWN_WORDS = 3
"""How many words that the model knows are tried as names."""
MAX_SENTENCE_CHARACTERS = 2000


@dataclass(frozen=True)
class _Attempt:
    """The outcome of one reading of a sentence."""

    asked: Asked
    can_run: bool = False
    """Whether the command could run, once any names are confirmed."""
    binding: Binding | None = None


def commands_of(classifier: Classifier, model: str) -> InterfaceFile:
    """A version's interface. Raises `UsageError` if it has no commands."""
    if classifier.schema.interface is None:
        raise UsageError(f"{model} was trained without an interface, so it has no commands.")
    interface = parse_interface(classifier.schema.interface)
    if not interface.commands:
        raise UsageError(f"The interface of {model} has no commands. Add them to its file, and train again.")
    return interface


class Interpreter:
    """Reads sentences for the version `model`, with the database's `names`, on the day `today`."""

    def __init__(self, classifier: Classifier, model: str, names: NameIndex | None, today: date) -> None:
        self._classifier, self.model, self.interface = classifier, model, commands_of(classifier, model)
        assert classifier.schema.analyser is not None
        self._analyser = classifier.schema.analyser
        self._analyser.warn_of_other_lemmatisers()
        self._context = ReadingContext(self._analyser.reader_with_meanings, names, today)
        self._examples = examples_of(classifier, self.interface)

    @property
    def classes(self) -> set[str]:
        """The classes of the model, and those that its interface file lists."""
        return {*self._classifier.learner.features.classes, *self.interface.commands, *self.interface.declined}

    def interpret(self, text: str, choose: Mapping[str, object]) -> Asked:
        """Choose a command and fill its slots. The status is `unclear` or `needs-execute`, even for a query."""
        if not isinstance(text, str):
            raise InputError(f"A question must be a string, not a {type(text).__name__}.")
        if len(text) > MAX_SENTENCE_CHARACTERS:
            raise InputError(
                f"A question may have {MAX_SENTENCE_CHARACTERS:,} characters, and this one has {len(text):,}."
            )
        first = self._attempt(text, [], choose)
        asked = first.asked if first.can_run else self._with_guesses(text, first, choose)
        if not asked.problems:
            return replace(asked, status="needs-execute")
        if asked.candidates:
            return asked
        if first.binding and (first.binding.filled.missing or asked.unused):
            asked = self._with_runner_up(text, asked)
        return replace(asked, nearest=self._nearest(asked))

    def unrunnable(self, first_id: int) -> Iterator[tuple[ExampleSentence, list[str]]]:
        """Each example from an instance id on that could not run even if the classifier chose its command."""
        for label in self.interface.commands:
            for example in self._examples.since(first_id, label, self._context):
                objections = self._examples.usage(label, self._context).unexplained(example.binding)
                if problems := example.binding.filled.problems or _as_messages(objections, example.binding):
                    yield example, problems

    def _with_guesses(self, text: str, first: _Attempt, choose: Mapping[str, object]) -> Asked:
        """Try other readings of the values. Return the best that can run, or else the first reading."""
        for guesses in self._guesses(first):
            attempts = [self._attempt(text, given, choose) for given in guesses]
            if runnable := [attempt.asked for attempt in attempts if attempt.can_run]:
                best = min(runnable, key=lambda asked: len(asked.problems))
                candidates = list(best.candidates)
                for other in (candidate for asked in runnable for candidate in asked.candidates):
                    if not any((each.slot, each.value) == (other.slot, other.value) for each in candidates):
                        candidates.append(other)
                return replace(best, candidates=candidates) if best.problems else best
        return first.asked

    def _guesses(self, first: _Attempt) -> Iterator[list[list[Span]]]:
        """Groups of other readings, the likeliest group first. A reading is the spans to take as values."""
        analysis, names = first.asked.analysis, self._context.names
        yield list(other_time_readings(analysis))
        if names is None:
            return
        yield [[span] for span in common_word_names(analysis, self._context)][:MAX_KNOWN_WORDS]
        taken = first.binding.filled.taken if first.binding else {}
        unknown = [term for term in analysis.terms if self._is_unknown(term, analysis) and term.value not in taken]
        yield list(fuzzy_name_readings(analysis, unknown, names))
        if not unknown and first.binding and any(slot.is_entity for slot in first.binding.filled.missing):
            for term in [term for term in analysis.terms if _may_be_a_name(term, analysis)][:MAX_KNOWN_WORDS]:
                yield list(fuzzy_name_readings(analysis, [term], names))

    def _is_unknown(self, term: SentenceTerm, analysis: Analysis) -> bool:
        if term.value:
            return term.value.types[0] in ("string", "identifier")
        return not term.is_known and analysis.deep_forms[term.tokens[0]].deep not in self._examples.vocabulary

    def _attempt(self, text: str, given: Sequence[Span], choose: Mapping[str, object]) -> _Attempt:
        """Classify the sentence with the spans `given` as values, and check it against the top-ranked command."""
        analysis = self._context.analyse(text, given)
        best = self._classify(text, analysis, given)
        asked, label = Asked("unclear", best, analysis), best.label
        if label is None or (command := self.interface.commands.get(label)) is None:
            unknown = [analysis.written(term) for term in analysis.terms if self._is_unknown(term, analysis)]
            problems = ["No command fits this sentence."]
            if label is not None and label not in self.interface.declined:
                problems = [f"This sentence is of the class {label}, and the interface has no command for it."]
            if unknown:
                problems.append(f"Not understood: {listing(unknown)}.")
            return _Attempt(replace(asked, problems=problems, not_understood=unknown))

        binding = bind(command, text, analysis, self._context, given)
        objections = self._examples.usage(label, self._context).objections(binding)
        low_confidence = self._confidence_problems(best)
        if low_confidence and not objections and not binding.filled.problems and not self.interface.sets_margin:
            low_confidence = self._confidence_problems(
                best, lambda rival: self._could_run(rival, text, analysis, given)
            )
        if objections.not_understood:
            low_confidence = []  # The unknown words are the cause.
        elif low_confidence or binding.filled.problems:
            objections = Objections()  # They would only repeat those problems.
        problems = low_confidence + _as_messages(objections, binding) + binding.filled.problems
        resolved = resolve_names(binding.filled, self._context.names, choose)
        asked = replace(
            asked,
            analysis=binding.analysis,
            problems=problems + resolved.problems,
            sql=command.statement.sql,
            writes=command.writes,
            parameters=resolved.parameters,
            candidates=[] if problems else resolved.candidates,
            not_understood=_quoted(objections.not_understood, binding.analysis),
            unused=[value.surface for value in _unused(objections, binding)],
        )
        return _Attempt(asked, can_run=not problems, binding=binding)

    def _classify(self, text: str, analysis: Analysis, given: Sequence[Span]) -> Answer:
        classifier, context = self._classifier, self._context
        [(column, cell)] = classifier.schema.record(text).items()
        is_as_typed = cell == text.strip()
        if not is_as_typed or self._analyser.reader is not context.reader:
            # The model cleans its texts, or its features have no meanings.
            source, spans = (text, given) if is_as_typed else (cell, ())
            analysis = self._analyser.reader.analyse(source, context.names, context.today, spans)
        case = {column: text, column + FORMS: " ".join(analysis.features)}
        return classifier.answer(encode_case(classifier.schema, classifier.learner.features, case), self.model)[0]

    def _could_run(self, label: str, text: str, analysis: Analysis, given: Sequence[Span]) -> bool:
        if (command := self.interface.commands.get(label)) is None:
            return True  # It is the class for sentences that no command is for.
        binding = bind(command, text, analysis, self._context, given)
        return not binding.filled.problems and not self._examples.usage(label, self._context).objections(binding)

    def _confidence_problems(self, best: Answer, is_rival: Callable[[str], bool] = lambda _: True) -> list[str]:
        """Say so if the top-ranked command has too low a confidence, or too small a lead over a rival."""
        (label, confidence), *others = best.ranking
        for other in others:
            if confidence - other.confidence < self.interface.margin and is_rival(other.label):
                return [
                    f"The commands {label} ({confidence:.2f}) and {other.label} ({other.confidence:.2f}) are close."
                ]
        if confidence < self.interface.confidence:
            return [f"The best command, {label}, has a confidence of only {confidence:.2f}."]
        return []

    def _with_runner_up(self, text: str, asked: Asked) -> Asked:
        """If the values do not fit the best command, also quote the words that the second best does not understand."""
        for label in self._best_commands(asked)[1:2]:
            binding = bind(self.interface.commands[label], text, asked.analysis, self._context)
            objections = self._examples.usage(label, self._context).unexplained(binding)
            words = _quoted(objections.not_understood, binding.analysis)
            if words not in ([], asked.not_understood) and binding.filled.taken and not binding.filled.problems:
                problems = [*asked.problems, f"Not understood by the next command, {label}: {listing(words)}."]
                return replace(
                    asked, problems=problems, not_understood=list(dict.fromkeys(asked.not_understood + words))
                )
        return asked

    def _best_commands(self, asked: Asked) -> list[str]:
        return [label for label, _ in asked.answer.ranking if label in self.interface.commands][:MAX_NEAREST]

    def _nearest(self, asked: Asked) -> list[Nearest]:
        """The best commands, each with the example that has most in common with the sentence."""
        features = set(asked.analysis.features)

        def similarity(example: ExampleSentence) -> tuple[bool, bool, float]:
            analysis = example.binding.analysis
            shared = len(features.intersection(analysis.features)) / (len(features.union(analysis.features)) or 1)
            return not example.binding.filled.problems, analysis.language == asked.analysis.language, shared

        examples = {label: self._examples.of(label, self._context) for label in self._best_commands(asked)}
        return [Nearest(label, max(each, key=similarity).text) for label, each in examples.items() if each]


def _may_be_a_name(term: SentenceTerm, analysis: Analysis) -> bool:
    """Any content word may be a name. So may a month such as `April`, and a capitalised word such as `Will`."""
    if term.value:
        return term.value.span.is_assumed and term.value.surface.isalpha()
    is_capitalised = analysis.language == "en" and term is not analysis.terms[0] and analysis.written(term).istitle()
    return is_capitalised or (all(term.senses) and not term.feature_meanings)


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


def _as_messages(objections: Objections, binding: Binding) -> list[str]:
    problems, unused = list(objections.problems), _unused(objections, binding)
    if words := [term for term in objections.not_understood if term.value not in unused]:
        problems.append(f"Not understood: {listing(_quoted(words, binding.analysis))}.")
    if unused:
        problems.append(f"The command has no slot for {listing(value.surface for value in unused)}.")
    return problems
