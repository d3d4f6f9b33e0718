"""The models that a worker answers from. A background thread keeps them up to date."""

import threading

from ..ask import Lookups
from ..learners.support.errors import NotFoundError
from ..learners.training.trained import Trained
from ..model import Model
from ..store import Store
from ..versions.refs import Ref
from .background import PeriodicTask

POLL_SECONDS = 0.04
MAX_NUMBERED = 8
"""How many versions that were asked for by number stay in memory."""


class ServedModel:
    """A reference that requests ask for. `model` is pinned to one version, and replaced when the reference moves."""

    def __init__(self, store: Store, ref: str) -> None:
        self._ref, self._lookups = Ref.parse(ref), Lookups(None)
        self._follower = store.follower(ref)
        self._version = self._follower.loaded
        self._version.classifier.warm_up()
        self.model = Model(self._version, self._lookups)
        self.is_fast = False
        """Whether its last answer was fast enough to compute on the event loop."""

    @property
    def is_numbered(self) -> bool:
        return self._ref.number is not None

    @property
    def takes_any_text(self) -> bool:
        """Whether every string is a valid case, so that none could fail a batch of others."""
        return [*self.model.classifier.schema.kinds.values()] == ["text"]

    def with_content(self) -> tuple[Model, Trained]:
        """The model, and the whole content of the same version, which has its corrections."""
        version = self._version
        return Model(version, self._lookups), version.trained

    def update(self, stamp: object) -> None:
        """Swap in the version that the reference now points to. Raises `NotFoundError` if the reference is gone."""
        try:
            self._follower.update(stamp)
        except NotFoundError:
            raise
        except Exception as error:
            self._follower.report_failure(stamp, error)
        if (version := self._follower.loaded) is not self._version:
            self._version, self.model = version, Model(version, self._lookups)


class LiveModels:
    """Models by reference. Those in memory go on answering while the store is unreachable."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._served: dict[str, ServedModel] = {}
        """It is replaced whole, so that requests read it with no lock."""
        self._update_lock, self._first_load_lock = threading.Lock(), threading.Lock()
        self.watcher = PeriodicTask(self.refresh, POLL_SECONDS)

    def loaded(self, ref: str) -> ServedModel | None:
        """The model if it is in memory. This never waits."""
        return self._served.get(ref)

    def get(self, ref: str) -> ServedModel:
        """The model, which is loaded if need be."""
        if (served := self._served.get(ref)) is None:
            with self._first_load_lock:  # So that the first requests for a model do not each load it.
                served = self._served.get(ref) or self._add(ref)
        return served

    def get_or_current(self, ref: str) -> Model:
        """The model, or its current version if that version or tag is gone."""
        try:
            return self.get(ref).model
        except NotFoundError:
            return self.get(Ref.parse(ref).name).model

    def refresh(self) -> None:
        """Update every model, and drop those that are gone. Numbered versions too, since erasing changes them."""
        with self._update_lock:
            stamp = self._store.stamp()
            for ref, served in self._served.items():
                try:
                    served.update(stamp)
                except NotFoundError:
                    self._drop([ref])

    def _add(self, ref: str) -> ServedModel:
        served = ServedModel(self._store, ref)
        with self._update_lock:
            numbered = [other for other, model in self._served.items() if model.is_numbered]
            self._drop(numbered[:-MAX_NUMBERED])
            self._served = self._served | {ref: served}
        return served

    def _drop(self, refs: list[str]) -> None:
        self._served = {ref: served for ref, served in self._served.items() if ref not in refs}
