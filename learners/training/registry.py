"""Every learner, by name."""

from typing import Any, TypeVar

from .. import analogy, instance_based, prototypes, rules, trees
from ..contract import Learner
from ..parameters import declared
from ..support.errors import UsageError, suggest

L = TypeVar("L", bound=type[Learner[Any]])

LEARNERS: dict[str, type[Learner[Any]]] = {
    learner.name: learner
    for family in (instance_based, prototypes, trees, rules, analogy)
    for learner in family.LEARNERS
}


def register(learner: L) -> L:
    """Add a learner of your own. A process must register it before it opens a model that uses it."""
    LEARNERS[learner.name] = learner
    return learner


def catalogue(name: str | None = None) -> list[dict[str, Any]]:
    """The help and the parameters of every learner, or of one."""
    auto = {"name": "auto", "help": "Chooses a learner and its parameters on the training data.", "params": []}
    if name == "auto":
        return [auto]
    return [auto] * (name is None) + [
        {
            "name": learner.name,
            "help": (learner.__doc__ or "").partition("\n")[0],
            "params": [
                {"name": each.name, "default": each.default, "takes": each.takes, "help": each.help}
                for each in declared(learner.Params)
            ],
        }
        for learner in (LEARNERS.values() if name is None else [learner_named(name)])
    ]


def learner_named(name: str) -> type[Learner[Any]]:
    if name.lower() not in LEARNERS:
        raise UsageError(f"There is no learner {name!r}.{suggest(name.lower(), ['auto', *LEARNERS])}")
    return LEARNERS[name.lower()]
