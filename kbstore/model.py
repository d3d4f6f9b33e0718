"""A model in use: it answers from memory, and follows its name or tag."""

import logging
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

from . import inspection
from .learners.answering.answers import Answer, Answers
from .learners.contract import Explanation
from .learners.language.analyser import Names
from .learners.support.errors import UsageError
from .learners.support.forks import after_fork
from .learners.tables.table import Case
from .readers import Data, Reading, read, stream
from .results import VersionInfo
from .versions.refs import Ref

if TYPE_CHECKING:
    from .interface import Asked, Lookups
    from .learners.answering.evaluation import Evaluation
    from .versions.repository import Database, Loaded

log = logging.getLogger("kbstore")
RETRY_SECONDS = 1.0


class Model:
    """What `Store.model` returns. Threads may share it, and it works after a fork.

    Each call uses one version throughout: the newest that the name or tag pointed to when the call began.
    """

    def __init__(self, source: "Database | None", ref: Ref, loaded: "Loaded", lookups: "Lookups") -> None:
        self._source, self._ref, self._loaded, self._lookups = source, ref, loaded, lookups
        self._lock = threading.Lock()
        self._failed: tuple[object, float] | None = None
        after_fork(self, Model._renew_lock)

    @property
    def info(self) -> VersionInfo:
        """The version that answers now."""
        return self._now().info

    def pinned(self) -> "Model":
        """The version that answers now, as a model that stays put. It can be pickled and sent to workers."""
        loaded = self._now()
        return Model(None, Ref.parse(loaded.ref), loaded, self._lookups)

    def classify(self, case: Case, *, min_confidence: float | None = None) -> Answer:
        """Answer one case: a string, or a dict of columns. Below `min_confidence`, the label is None."""
        loaded = self._now()
        cases = loaded.classifier.encode_one(case, self._names(loaded))
        return Answer(loaded.classifier.answer(cases, loaded.ref, min_confidence), 0)

    def classify_many(self, data: Data, *, min_confidence: float | None = None, **reading: Unpack[Reading]) -> Answers:
        """Answer each row of a file, a data frame, or an iterable of dicts or strings."""
        loaded = self._now()
        cases = loaded.classifier.encode(read(data, loaded.classifier.schema, **reading), self._names(loaded))
        return loaded.classifier.answer(cases, loaded.ref, min_confidence)

    def classify_stream(
        self, data: Data, *, min_confidence: float | None = None, **reading: Unpack[Reading]
    ) -> Iterator[Answers]:
        """Answer a large or endless input a batch at a time, in constant memory.

        A file is answered by one version. Standard input, `"-"`, follows the name as other calls do.
        """
        model = self if isinstance(data, str) and data == "-" else self.pinned()
        for table in stream(data, model._now().classifier.schema, **reading):
            yield model.classify_many(table, min_confidence=min_confidence)

    def explain(self, case: Case | Answer) -> Explanation:
        """The reason for the answer to a case. Given an answer, it is the reason of the version that gave it."""
        return (case if isinstance(case, Answer) else self.classify(case)).explain()

    def evaluate(self, data: Data, *, min_confidence: float | None = None, **reading: Unpack[Reading]) -> "Evaluation":
        """Measure the answers against labelled rows."""
        from .learners.answering.evaluation import evaluate

        model = self.pinned()
        schema = model._loaded.classifier.schema
        table = schema.align(read(data, schema, **reading), labelled=True)
        return evaluate(model.classify_many(table, min_confidence=min_confidence), table, schema.label)

    def ask(self, text: str, *, execute: bool = False) -> "Asked":
        """Rank the interface's commands for a sentence, fill the slots of the best, and run it if it only reads."""
        from .interface import ask

        loaded = self._now()
        return ask(loaded.classifier, loaded.ref, text, self._lookups, execute=execute)

    def query(
        self,
        kind: str,
        *,
        label: str | None = None,
        feature: str | None = None,
        min_support: float = 0,
        taught: bool = False,
        key: str | None = None,
    ) -> Iterator[Any]:
        """The model's `instances`, `prototypes`, `nodes` or `rules`, as objects whose methods work.

        `feature` is a column, a value or word, or `column=value`.
        """
        return inspection.query(self._now(), kind, label, feature, min_support, taught=taught, key=key)

    def show(self, *, depth: int | None = None) -> inspection.Description:
        """The version, its columns and classes, and what was learned, down to `depth`."""
        return inspection.describe(self._now(), depth)

    def draw(self, style: str = "dot", *, depth: int | None = None) -> str:
        """A tree or rules as a Graphviz `dot` or `mermaid` graph."""
        return inspection.draw(self._now().classifier.learner, style, depth)

    def case(self, text: str | None, cells: dict[str, str]) -> Case:
        """A case from a text and cells that a person typed. Unlike in a record, an unknown column is an error."""
        return self._now().classifier.schema.typed(text, cells)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source is not None:
            raise UsageError(f"{self._ref} may move, so workers could disagree. Send model.pinned() instead.")
        return Model, (None, self._ref, self._loaded._replace(stamp=None), self._lookups)

    def __repr__(self) -> str:
        return f"<kbstore.Model {self._ref} at {self._loaded.ref}>"

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def _names(self, loaded: "Loaded") -> Names | None:
        return self._lookups.names(loaded.classifier.schema.interface)

    def _now(self) -> "Loaded":
        if self._source is None:
            return self._loaded
        stamp = None
        try:
            stamp = self._source.storage.stamp()
            if stamp != self._loaded.stamp and self._worth_trying(stamp):
                with self._lock:
                    if self._source.storage.stamp() != self._loaded.stamp:
                        self._load(self._source)
        except Exception as error:
            if self._worth_trying(stamp):
                log.error("%s could not be reloaded, so %s goes on answering: %s", self._ref, self._loaded.ref, error)
                self._failed = stamp, time.monotonic()
        return self._loaded

    def _worth_trying(self, stamp: object) -> bool:
        failed = self._failed
        return failed is None or failed[0] != stamp or time.monotonic() - failed[1] > RETRY_SECONDS

    def _load(self, source: "Database") -> None:
        loaded = source.load(self._ref)
        if loaded.classifier is not self._loaded.classifier:
            # A version that loads but cannot answer, for want of an extra, must not replace one that can.
            loaded.classifier.rehearse(self._names(loaded))
        self._loaded, self._failed = loaded, None
