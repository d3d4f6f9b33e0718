"""Every learner, by name."""

from typing import Any, TypeVar

from .. import analogy, boosting, instance_based, prototypes, rules, trees
from ..contract import Learner
from ..parameters import declared
from ..support.errors import UsageError, suggest

L = TypeVar("L", bound=type[Learner[Any]])

FAMILIES = (instance_based, prototypes, trees, rules, analogy, boosting)
LEARNERS: dict[str, type[Learner[Any]]] = {learner.name: learner for family in FAMILIES for learner in family.LEARNERS}
_RESERVED = frozenset({"auto", *LEARNERS})


def register(learner: L) -> L:
    """Add a learner of your own, and return it, so that this can decorate its class.

    A process must register it before it opens a model that uses it. Registering a name again replaces the earlier
    learner, as a notebook needs. Raises `UsageError` for the name of one of kb's own, or one with a capital.
    """
    name = learner.name
    if name.lower() in _RESERVED and LEARNERS.get(name) is not learner:
        raise UsageError(f"kb has a learner of its own named {name.lower()!r}. Give yours another name.")
    if name != name.lower():
        raise UsageError(f"A learner's name has no capitals. Name it {name.lower()!r}.")
    LEARNERS[name] = learner
    return learner


def catalogue(name: str | None = None) -> list[dict[str, Any]]:
    """Return the help and the parameters of every learner, or of one, as JSON values."""
    auto = {"name": "auto", "help": "Chooses a learner and its parameters on the training data.", "params": []}
    if name is None:
        return [auto, *map(_help_of, LEARNERS.values())]
    return [auto if name == "auto" else _help_of(learner_named(name))]


def _help_of(learner: type[Learner[Any]]) -> dict[str, Any]:
    params = [
        {"name": each.name, "default": each.default, "takes": each.takes, "help": each.help}
        for each in declared(learner.Params)
    ]
    return {"name": learner.name, "help": (learner.__doc__ or "").partition("\n")[0], "params": params}


def learner_named(name: str) -> type[Learner[Any]]:
    """Return a learner's class. Raises `UsageError` if there is none."""
    if name.lower() not in LEARNERS:
        raise UsageError(f"There is no learner {name!r}.{suggest(name.lower(), ['auto', *LEARNERS])}")
    return LEARNERS[name.lower()]
