"""What a sentence needs, beyond known words, to change the database: the form of a request, and clear roles."""

from collections.abc import Sequence

from ..learners.language.grammar import FILLER, Sense
from ..learners.language.outline import REQUEST, STATEMENT
from ..learners.support.errors import listing
from .binding import Binding
from .relations import interchangeable


class WriteForms:
    """The forms that the `examples` of the write `label` have.

    `nouns` are meanings that begin no request, unless an example begins so. A sentence may leave out `optional` ones.
    """

    def __init__(self, label: str, examples: Sequence[Binding], nouns: Sense, optional: Sense) -> None:
        self._label, self._optional = label, optional
        verbs = [example.outline.mood.verb for example in examples]
        self._nouns = nouns - FILLER.union(*(verb.senses[0] for verb in verbs if verb))
        self._examples = examples
        self._cases = [_cases(example) for example in examples if not example.filled.problems]

    def problems(self, binding: Binding) -> list[str]:
        """Why a sentence is not evidently a request for this write."""
        mood = self._mood(binding)
        if mood != REQUEST and not any(
            self._repeats(binding, each) for each in self._examples if self._mood(each) == mood
        ):
            return [
                f"The sentence reads as a {mood}, and {self._label} would change the database. "
                "Ask for the change, or teach this wording."
            ]
        taken = binding.filled.taken
        doubtful = interchangeable(taken)
        if any(not taken[value].markers for value in doubtful):
            own, names = _cases(binding), {taken[value].name for value in doubtful}
            if not any(all(own[name] & cases.get(name, FILLER) for name in names) for cases in self._cases):
                values = listing(value.surface for value in doubtful)
                return [f"No example of {self._label} is worded so that it shows which of {values} is which."]
        return []

    def _mood(self, binding: Binding) -> str:
        mood = binding.outline.mood
        if mood.verb and mood.verb.senses[0] and mood.verb.senses[0] <= self._nouns:
            return STATEMENT
        return mood.name

    def _repeats(self, binding: Binding, example: Binding) -> bool:
        """Whether a sentence says all that an example says: `it costs 5` is less than `it now costs 5`."""
        said = self._optional.union(*(sense for term in binding.terms for sense in term.senses))
        return all(
            any(all(meaning in said or ":" in meaning for meaning in sense) for sense in term.senses)
            for term in example.terms
        )


def _cases(binding: Binding) -> dict[str, frozenset[str]]:
    return {slot.name: binding.outline.cases(value) for value, slot in binding.filled.taken.items()}
