"""A model's example sentences, each bound to the command that it is labelled with."""

import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..learners.answering.classifier import Classifier
from ..learners.columns.schema import FORMS
from ..learners.language.analysis import SentenceTerm
from .binding import Binding, ReadingContext, bind
from .interface_file import Command, InterfaceFile
from .objections import CommandUsage, Domain

_COMMON_MIN_CLASSES = 3
"""A deep form is common if the examples of this many classes have it."""


@dataclass(frozen=True)
class ExampleSentence:
    id: int
    text: str
    binding: Binding
    taught: Binding
    """The binding with only those terms that the command may learn from."""


class ExampleSentences:
    """Each command's examples are analysed when they are first needed."""

    def __init__(self, classifier: Classifier, interface: InterfaceFile) -> None:
        schema, rows = classifier.schema, classifier.learner.data.rows
        column, self._interface = schema.named("text")[0], interface
        cells = (rows.table.columns[name].tolist() for name in (schema.label, column, column + FORMS))
        self._stored: dict[str, dict[str, tuple[int, str]]] = {}
        forms_by_class: dict[str, set[str]] = {}
        for number, label, text, forms in zip(rows.ids.tolist(), *cells, strict=True):
            self._stored.setdefault(label, {})[text] = number, forms
            forms_by_class.setdefault(label, set()).update(forms.split())
        self.vocabulary = Counter(form for forms in forms_by_class.values() for form in forms)
        """For each deep form, how many classes have an example with it."""
        self._common = frozenset(form for form, classes in self.vocabulary.items() if classes >= _COMMON_MIN_CLASSES)
        self._analysed_by_label: dict[str, list[ExampleSentence]] = {}
        self._usages: dict[str, CommandUsage] = {}

    def of(self, label: str, context: ReadingContext) -> list[ExampleSentence]:
        if label not in self._analysed_by_label:
            self._analysed_by_label[label] = list(self._analysed(label, context))
        return self._analysed_by_label[label]

    def since(self, first_id: int, label: str, context: ReadingContext) -> list[ExampleSentence]:
        """A command's examples from the id `first_id` on. Nothing is analysed if there are none."""
        if all(number < first_id for number, _ in self._stored.get(label, {}).values()):
            return []
        return [example for example in self.of(label, context) if example.id >= first_id]

    def usage(self, label: str, context: ReadingContext) -> CommandUsage:
        if label not in self._usages:
            bindings = [example.taught for example in self.of(label, context)]
            domain = Domain(context.reader, self._interface.entities, self._common)
            self._usages[label] = CommandUsage(label, self._interface.commands[label], bindings, domain)
        return self._usages[label]

    def _analysed(self, label: str, context: ReadingContext) -> Iterator[ExampleSentence]:
        command = self._interface.commands[label]
        for text, (number, forms) in self._stored.get(label, {}).items():
            binding, stored = bind(command, text, context.analyse(text), context), set(forms.split())
            terms = [term for term in binding.terms if _is_taught(term, binding, stored, command)]
            yield ExampleSentence(number, text, binding, replace(binding, terms=terms))


_EXAMPLES: "weakref.WeakKeyDictionary[Classifier, ExampleSentences]" = weakref.WeakKeyDictionary()


def examples_of(classifier: Classifier, interface: InterfaceFile) -> ExampleSentences:
    """A version's examples. They are kept for as long as it is loaded."""
    if classifier not in _EXAMPLES:
        _EXAMPLES[classifier] = ExampleSentences(classifier, interface)
    return _EXAMPLES[classifier]


def _is_taught(term: SentenceTerm, binding: Binding, stored: set[str], command: Command) -> bool:
    """Whether a command may learn a term from its example.

    It may not learn a name that has left the database since the training, or a value that its SQL would ignore.
    """
    if value := term.value:
        if value in binding.filled.taken or value.span.relative or value.surface.islower():
            return True
        readings = (reading for each in value.readings.values() for reading in each)
        return any(command.statement.has_literal(str(each)) for each in [value.surface, *readings])
    tokens = [binding.analysis.deep_forms[number] for number in term.tokens]
    return all(token.category == "verb" or stored.issuperset(token.deep.split()) for token in tokens)
