"""Giving a model a policy: a new version with the same learner, and other costs, rules or precision."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .ask import Lookups
from .changes import read_once
from .learners.answering.classifier import Classifier
from .learners.answering.decisions import class_number
from .learners.answering.estimate import Estimate
from .learners.answering.policy import Policy, RuleReport, is_cost
from .learners.support.errors import UsageError, log_warnings, suggest
from .learners.support.options import option
from .learners.tables.values import number, spell, spell_all
from .learners.training.policies import FittedPolicy, kept_rows, with_policy
from .learners.training.trained import NewVersion
from .readers import Data, Reading, read
from .results import VersionInfo
from .versions.history import Act
from .versions.refs import Ref
from .versions.repository import Basis, Draft, Repository

if TYPE_CHECKING:
    from .readers.rules_file import Rules

log = logging.getLogger("kbstore")
Costs = Mapping[Any, float] | str | Sequence[str]
"""A dict from labels to numbers, or `LABEL=TIMES` as on the command line."""
UNSET: dict[str, dict[str, Any]] = {
    "precision": {"precision": None, "on": None},
    "on": {"on": None},
    "cost": {"costs": {}},
    "rules": {"rules": ()},
}
"""What `unset` takes, each with the attributes of a policy that it resets."""


@dataclass(frozen=True)
class PolicyOptions:
    """What to change in a policy. Whatever is not given stays as it is."""

    precision: float | None = None
    on: Data | None = None
    cost: Costs = field(default_factory=dict)
    rules: "Rules | None" = None
    unset: Sequence[str] = ()

    @property
    def given(self) -> set[str]:
        """The names of the options that have a value."""
        values = {"precision": self.precision, "on": self.on, "cost": self.cost or None, "rules": self.rules}
        return {name for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class PolicyReport(VersionInfo):
    """A version and its policy."""

    policy: Policy | None
    coverage: float | None
    """With a promised precision: the share of cases that can be expected to get an answer."""
    estimate: Estimate | None
    """What to expect of the version's decisions, with this policy."""
    changed: bool
    """Whether the call made this version. It makes none if the policy would stay as it is."""
    rules: list[RuleReport] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _NothingToChange(Exception):
    """Leaves `Repository.change` before it writes."""


def change_policy(
    repository: Repository, name: str, act: Act, options: PolicyOptions, lookups: Lookups, reading: Reading
) -> PolicyReport:
    """Make the next version of `name`, with its policy changed. If nothing would change, report the current one's.

    Raises `UsageError` if an option is both given and unset.
    """
    if not options.given and not options.unset:
        return _report_current(repository, name)
    if both := sorted(options.given.intersection(options.unset)):
        raise UsageError(f"{option(both[0])} and {option('unset', both[0])} contradict each other. Give one of them.")
    fitted: list[FittedPolicy] = []
    given_rows = None if options.on is None else read_once(partial(read, options.on, **reading))

    def make(basis: Basis) -> list[Draft]:
        assert basis.current is not None
        old = basis.current.classifier
        requested = _requested_policy(old, options)
        labelled_rows = (
            basis.current.with_present_names(given_rows(old.schema))
            if given_rows
            else kept_rows(requested, partial(read, expect=old.schema), basis.current)
        )
        fitted.append(with_policy(old, requested, labelled_rows, lookups.names(old.schema.interface)))
        if _compared(fitted[-1].classifier.policy) == _compared(old.policy):
            raise _NothingToChange
        return [Draft(NewVersion(replace(basis.current, classifier=fitted[-1].classifier)))]

    try:
        [(info, _)] = repository.change(Ref(name), act, make, needs="current")
    except _NothingToChange:
        log.info("The policy is already as asked, so no version was made.")
        return _report_current(repository, name)
    report = _report(info, fitted[-1], changed=True)
    if options.on is not None and _path_of(options.on) is None:
        report.warnings.append(
            "Those rows are not in a file that kb can read again, so the next threshold will come from held-out rows."
        )
    log_warnings(report.warnings)
    return report


def _compared(policy: Policy | None) -> object:
    """Return what two policies must share to be the same: their settings, and what their promise was measured on."""
    return policy and (policy.settings(), policy.coverage, policy.rows)


def _requested_policy(old: Classifier, options: PolicyOptions) -> Policy:
    """Return the policy of `old` with the options applied, not yet fitted."""
    policy = old.policy or Policy()
    for name in options.unset:
        if name not in UNSET:
            raise UsageError(f"A policy has no option {name!r}.{suggest(name, UNSET)}")
        policy = policy.replace(**UNSET[name])
    if options.precision is not None:
        if not isinstance(options.precision, int | float) or not 0 < options.precision < 1:
            raise UsageError(f"A precision is above 0 and below 1, such as 0.95, not {options.precision!r}.")
        policy = policy.replace(precision=float(options.precision))
    if options.on is not None:
        if policy.precision is None:
            raise UsageError(
                f"{option('on')} gives the rows on which a precision is measured. Add {option('precision')}."
            )
        policy = policy.replace(on=_path_of(options.on))
    if options.rules is not None:
        from .readers.rules_file import read_rules

        policy = policy.replace(rules=read_rules(options.rules, old.learner))
    costs = policy.costs | dict(
        _checked_cost(label, times, old) for label, times in _costs_by_label(options.cost).items()
    )
    return policy.replace(costs={label: times for label, times in sorted(costs.items()) if times != 1})


def _costs_by_label(costs: Costs) -> Mapping[Any, float | str]:
    if isinstance(costs, Mapping):
        return costs
    pairs: dict[str, str] = {}
    for item in spell_all(costs):
        label, equals, times = item.rpartition("=")  # A label such as `<=50K` may hold one too.
        if not equals or pairs.setdefault(label.strip(), times) != times:
            raise UsageError(f"Write a cost as LABEL=TIMES, once for each class, not as {item!r}.")
    return pairs


def _checked_cost(label: object, given: float | str, classifier: Classifier) -> tuple[str, float]:
    known = classifier.learner.features.classes + list(classifier.policy.costs if classifier.policy else ())
    label, times = known[class_number(known, label)], number(spell(given))
    if times is None or not is_cost(times):
        raise UsageError(f"The cost of missing {label!r} must be a number above 0, not {given!r}.")
    return label, times


def _path_of(data: Data) -> str | None:
    """Return the absolute path of data that is a file which can be read again."""
    if isinstance(data, str | os.PathLike) and Path(data).is_file():
        return str(Path(data).absolute())
    return None


def _report_current(repository: Repository, name: str) -> PolicyReport:
    loaded = repository.load(Ref(name))
    return _report(loaded.info, FittedPolicy(loaded.classifier, [], []), changed=False)


def _report(info: VersionInfo, fitted: FittedPolicy, *, changed: bool) -> PolicyReport:
    policy = fitted.classifier.policy
    return PolicyReport(
        **vars(info),
        policy=policy,
        coverage=policy.coverage if policy else None,
        estimate=fitted.classifier.estimate,
        changed=changed,
        rules=fitted.rules,
        warnings=list(fitted.warnings),
    )
