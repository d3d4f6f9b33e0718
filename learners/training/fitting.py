"""From labelled rows to a classifier: choosing a learner, fitting it, and calibrating it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..answering.calibration import calibrate
from ..answering.classifier import Classifier
from ..encoding.dataset import Dataset, Rows
from ..encoding.schema import Schema
from ..instances import InstanceBase
from ..language.analyser import Analyser, Names
from ..support.errors import counted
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
    outside = None if method.out_of_scope is None else schema.analyse(schema.align(method.out_of_scope), method.names)
    calibration = calibrate(learner, votes_too=method.learner == "auto", out_of_scope=outside)
    base = InstanceBase(schema.label, next_id).added(rows, reuse=earlier.base.pages if earlier else ())
    if selection and not selection["estimate"]:  # Nothing was compared, so the rows held out to calibrate are unspent.
        selection["estimate"] = estimate(*calibration.held_out)
    return Fitted(Classifier(base, learner, calibration, selection), [])


def refit(old: Classifier, base: InstanceBase, *, afresh: bool = False) -> Classifier:
    """Fit the learner of `old` on slightly different instances.

    With `afresh`, nothing that was learned from the old instances is kept, as an erasure requires.
    """
    previous = None if afresh else old.learner
    learner = old.learner.fitted(Dataset(old.schema, base.rows), old.learner.settings, previous)
    return Classifier(base, learner, old.calibration.after_teaching(learner), old.selection)
