"""`release`: moving a tag to a candidate, if the gate finds it no worse than the version that the tag holds."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .ask import Lookups
from .learners.answering.answers import Answers
from .learners.answering.evaluating import labelled_rows
from .learners.answering.performance import Graded, Performance
from .learners.columns.schema import Schema
from .learners.columns.weights import row_weights
from .learners.encoding.dataset import Dataset, Rows
from .learners.support.arrays import Words
from .learners.support.errors import InputError, KBError, counted, percent
from .learners.support.json_values import Result, to_json
from .learners.support.options import option
from .learners.support.printable import printable
from .learners.support.text_table import TextTable
from .learners.tables.column import Cells
from .learners.tables.table import Table
from .model import Model
from .monitoring import gate
from .monitoring.gate import Check, ClassChanges, Difference
from .readers import Data, Reading, read
from .results import Move
from .storages import Interrupted, retrying
from .version_control import warn_of_retracted
from .versions.following import Loaded
from .versions.history import Act
from .versions.refs import Ref, check_tag
from .versions.repository import Repository


@dataclass(frozen=True)
class Release(Result):
    """What the gate found, and whether the tag moved. Printed, it reads as `kb release` does."""

    model: str
    """The candidate, as `intents@3`."""
    tag: str
    previous: str | None
    """The version that the tag held. None if the tag is new."""
    rows: int
    """How many rows the figures are from."""
    trained_on: int
    """How many rows were left out because one of the versions was trained on them."""
    new: Performance | None
    """The candidate's figures. None if there are no rows."""
    old: Performance | None
    """Those of the previous version, on the same rows and by the same costs. None if it was not compared."""
    difference: Difference | None
    checks: list[Check]
    forced: bool = False
    """Whether the tag was moved although a check failed."""
    move: Move | None = None
    already_held: bool = False
    """Whether the tag held this version already, so that it is released with no move."""
    warnings: list[str] = field(default_factory=list)

    json_properties = ("passed", "released")

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def released(self) -> bool:
        return self.move is not None or self.already_held

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines()))

    def lines(self) -> list[str]:
        """Return both versions side by side, then each check, and then what happened to the tag."""
        pointer = f"{Ref.parse(self.model).name}@{self.tag}"
        lines = [f"{self.model} for {pointer}, on {counted(self.rows, 'row')}"]
        if self.trained_on:
            lines[0] += f" ({self.trained_on:,} more were left out, since they were trained on)"
        if self.new is not None:
            lines += ["", *self.table().lines()]
        if self.checks:
            lines += ["", *(f"{'ok    ' if check.passed else 'FAILED'}  {check.message}" for check in self.checks)]
        if self.already_held:
            lines += ["", f"{pointer} is {self.model} already"]
        elif self.released:
            was = f" (was {self.previous})" if self.previous else ""
            lines += ["", f"{pointer} is now {self.model}{was}{', by force' if self.forced else ''}"]
        else:
            lines += ["", f"{pointer} has not moved"]
        return lines

    def table(self) -> TextTable:
        """Return the figures, with a column for each version."""
        sides = {name: side for name, side in [(self.previous, self.old), (self.model, self.new)] if name and side}
        rows = [["cost for a row", *(f"{side.cost:.4f}" for side in sides.values())]]
        for figure in ("accuracy", "precision", "coverage"):
            shares = [getattr(side, figure) for side in sides.values()]
            rows.append([figure, *(percent(share) for share in shares)])
        return TextTable(["", *sides], rows, is_matrix=True)

    def figures(self) -> dict[str, Any]:
        """Return what the model's log keeps. That has no sentence and no label, so an erasure has nothing to find."""
        figures = {name: to_json(getattr(self, name)) for name in ("rows", "old", "new", "difference", "forced")}
        return figures | {"failed": [check.name for check in self.checks if not check.passed]}


class ReleaseRefused(KBError):
    """The candidate failed a check, so the tag has not moved. `release` has the figures."""

    def __init__(self, release: Release) -> None:
        reasons = " ".join(check.message for check in release.checks if not check.passed)
        advice = f"To release it anyway, use {option('force', True)}."
        super().__init__(f"{release.model} was not released. {reasons} {advice}")
        self.release = release

    def __reduce__(self) -> tuple[Any, ...]:
        """The server's writer is another process, which sends its errors by pickle."""
        return type(self), (self.release,)


def release(
    repository: Repository,
    ref: Ref,
    tag: str,
    act: Act,
    *,
    on: Data,
    must_pass: Data,
    force: bool,
    dry_run: bool,
    reading: Reading,
) -> Release:
    """Judge a candidate, and move the tag to it. If the tag moves meanwhile, the candidate is judged again."""
    check_tag(tag)
    lookups, candidate = Lookups(reading.get("database")), repository.load(ref)
    has_data = on is not None or must_pass is not None or reading.get("query") is not None
    rows = _labelled(candidate, on, reading) if has_data else None
    required = None if must_pass is None else _labelled(candidate, must_pass, Reading(encoding=reading.get("encoding")))

    @retrying
    def attempt() -> Release:
        with repository.reading() as catalog:
            history = catalog.history(ref.name)
            previous, retracted = history.target(tag), history.retracted_uids()
        if rows is None:
            result = _not_compared(candidate.ref, tag, None if previous is None else f"{ref.name}@{previous}")
        else:
            incumbent = None if previous is None else repository.load(Ref(ref.name, previous))
            result = _judge(
                candidate, incumbent, tag=tag, rows=rows, required=required, retracted=retracted, lookups=lookups
            )
        if dry_run:
            return result
        if not result.passed and not force:
            raise ReleaseRefused(result)
        result = replace(result, forced=not result.passed)
        with repository.writing() as catalog:
            history, version = catalog.resolve(Ref(ref.name, candidate.info.version))
            if history.target(tag) != previous:
                raise Interrupted(f"Other writers kept moving {ref.name}@{tag}. Nothing was released; try again.")
            if previous == version.number:
                result = replace(result, already_held=True)
            else:
                result = replace(result, move=history.move(replace(act, gate=result.figures()), tag, version.number))
            return replace(result, warnings=warn_of_retracted(repository, catalog, history, version.number))

    return attempt()


def _labelled(candidate: Loaded, data: Data, reading: Reading) -> Table:
    """Read the rows that have a label, with all their columns, since the other version may use different ones."""
    table = read(data, candidate.classifier.schema, keep=None, to_answer=True, **reading)
    if not table.rows:
        raise InputError(f"{table.source} has no rows to test the release on.")
    schema = candidate.classifier.schema
    return schema.labelled(schema.as_data_set(candidate.trained.with_present_names(table)))


def _not_compared(model: str, tag: str, previous: str | None) -> Release:
    check = Check("rows", False, "Nothing was compared, since no labelled rows were given.")
    return Release(model, tag, previous, rows=0, trained_on=0, new=None, old=None, difference=None, checks=[check])


def _judge(
    candidate: Loaded,
    incumbent: Loaded | None,
    *,
    tag: str,
    rows: Table,
    required: Table | None,
    retracted: Collection[int],
    lookups: Lookups,
) -> Release:
    def answer(version: Loaded, table: Table) -> Answers:
        return Model(version, lookups).classify_many(table)

    def truth_of(table: Table) -> Cells:
        schema = candidate.classifier.schema
        return schema.label_cells(table.columns[schema.label_in(table)[0]])

    policy, checks = candidate.classifier.policy, list[Check]()
    changes, old_answers, new_answers = ClassChanges(), None, answer(candidate, rows)
    if incumbent is not None and incumbent.ref != candidate.ref:
        if incumbent.classifier.schema.multi_label != candidate.classifier.schema.multi_label:
            raise InputError(
                f"Only one of {candidate.ref} and {incumbent.ref} gives several labels a row, so they cannot be "
                "compared. Release it under a new tag, or move this one with `kb tag`."
            )
        changes = ClassChanges.between(incumbent.trained, candidate.trained, retracted)
        checks.append(changes.check())
        try:
            old_answers = answer(incumbent, rows)
        except InputError as error:
            checks.append(Check("rows", False, f"{incumbent.ref} cannot answer the rows to compare on. {error}"))

    trained_on = np.zeros(rows.rows, bool)
    for answers in [new_answers] if old_answers is None else [new_answers, old_answers]:
        trained_on |= answers.classifier.learner.data.holds_copy(answers.cases)
    aligned = labelled_rows(candidate.classifier, rows)
    graded = Graded.of(new_answers, truth_of(rows), row_weights(aligned), changes.renamed)
    fair = ~trained_on
    for label in changes.forgotten:
        fair &= ~graded.truth.holds(label)
    new, old, difference = graded.where(fair), None, None

    if old_answers is not None:
        old = Graded.of(old_answers, truth_of(rows), graded.weights, changes.renamed).where(fair)
        clusters = _clusters(candidate.classifier.schema, aligned)[fair]
        checks.append(enough_rows := gate.check_rows(clusters))
        if enough_rows.passed:
            loss, difference = gate.check_loss(old, new, policy, clusters)
            checks += [loss, gate.check_recalls(old, new)]
    if policy is not None and policy.precision is not None:
        # The promise is about the learner's answers, and not those that a written rule or a lesson gives.
        promised = replace(graded, given=new_answers.promised_guesses).where(fair & (new_answers.overruled < 0))
        checks.append(gate.check_promise(policy.precision, promised))
    if required is not None:
        answers = answer(candidate, required)
        checks.append(
            gate.check_must_pass(required, answers, Graded.of(answers, truth_of(required), renamed=changes.renamed))
        )
    return Release(
        model=candidate.ref,
        tag=tag,
        previous=None if incumbent is None else incumbent.ref,
        rows=int(fair.sum()),
        trained_on=int(trained_on.sum()),
        new=new.performance(policy) if fair.any() else None,
        old=old.performance(policy) if old and fair.any() else None,
        difference=difference,
        checks=checks,
    )


def _clusters(schema: Schema, aligned: Table) -> Words:
    """Return a key for each row. Copies and the rows of one group share a key, as they would share a fold."""
    plain = schema.replace(analyser=None, weight=None)
    return Dataset(plain, Rows.of(plain, aligned)).units
