"""From labelled rows to a classifier: choosing a learner, fitting it, and calibrating it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..answering.calibration import Calibration, fit_temperature, fit_threshold
from ..answering.classifier import Classifier
from ..answering.held_out import held_out
from ..answering.scoring import scores_of
from ..encoding.cases import Cases
from ..encoding.dataset import Dataset, Rows
from ..encoding.schema import Schema
from ..instances import InstanceBase
from ..language.analyser import Analyser, Names
from ..support.errors import InputError, counted
from ..tables.table import Table
from .registry import learner_named
from .selection.auto import choose, estimate

log = logging.getLogger("kbstore.progress")


@dataclass(frozen=True)
class Method:
    """How to fit a classifier, with everything that it needs already read."""

    learner: str = "auto"
    params: Mapping[str, object] = field(default_factory=dict)
    out_of_scope: Table | None = None
    unlabelled: Table | None = None
    interface: str | None = None
    """The text of the interface file."""
    names: Names | None = None


class Fitted(NamedTuple):
    """A new classifier, and what its user should know about it."""

    classifier: Classifier
    warnings: list[str]


def fit(
    schema: Schema,
    rows: Rows,
    method: Method,
    *,
    undecided: Sequence[str] = (),
    earlier: Classifier | None = None,
    next_id: int = 1,
) -> Fitted:
    """Fit a classifier on aligned rows.

    `auto` may read the `undecided` columns as another kind. `earlier` is the version before, whose unchanged
    objects are shared. No later instance gets an id below `next_id`.
    """
    name, params, selection = method.learner, method.params, None
    if name == "auto":
        name, params, kinds, selection = choose(Dataset(schema, rows), undecided, params)
        if kinds != schema.kinds:
            schema = schema.replace(kinds=kinds)
            rows = rows._replace(keys=Rows.of(schema, rows.table).keys)
    kind = learner_named(name)
    log.info("Training %s on %s", kind.name, counted(rows.table.rows, "row"))
    if (texts := schema.named("text")) and (kind.reads_forms or method.interface is not None):
        sample = [text for column in texts for text in rows.table.columns[column].counts()]
        schema = schema.replace(analyser=Analyser(sample, method.interface))
        rows = rows._replace(table=schema.analyse(rows.table, method.names))
    learner = kind.fitted(Dataset(schema, rows), params)
    plain = learner.votes and method.learner != "auto"
    held = held_out(learner) if method.out_of_scope is not None or not plain else None
    calibration = Calibration(True) if plain or held is None else fit_temperature(held, learner.votes, len(rows.ids))
    if method.out_of_scope is not None and held is not None:
        if not method.out_of_scope.rows:
            raise InputError(
                f"{method.out_of_scope.source} has no out-of-scope examples. Add some, or leave the option out."
            )
        outside = Cases.encode(learner.features, schema.analyse(schema.align(method.out_of_scope), method.names))
        scores = scores_of(learner, outside)
        scores[outside.blank() & bool(outside.texts and learner.reads_forms)] = float("nan")
        calibration = fit_threshold(calibration, held, scores, len(rows.ids))
    base = InstanceBase(schema.label, next_id).added(rows, reuse=earlier.base.pages if earlier else ())
    if selection and held and not selection["estimate"]:
        selection["estimate"] = estimate(int(held.right.sum()), len(held))
    return Fitted(Classifier(base, learner, calibration, selection), [])


def refit(old: Classifier, base: InstanceBase, *, afresh: bool = False) -> Classifier:
    """Fit the learner of `old` on slightly different instances.

    With `afresh`, nothing that was learned from the old instances is kept, as an erasure requires.
    """
    previous = None if afresh else old.learner
    learner = old.learner.fitted(Dataset(old.schema, base.rows), old.learner.settings, previous)
    calibration = old.calibration
    if not calibration.still_fits(len(base)):
        fitted = fit_temperature(held_out(learner), learner.votes, len(base))
        calibration = fitted.replace(threshold=calibration.threshold, measure=calibration.measure)
    return Classifier(base, learner, calibration, old.selection)
