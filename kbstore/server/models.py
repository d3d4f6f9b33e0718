"""The models that a worker answers from. A new version is loaded beside the requests, and then swapped in."""

import logging
import threading
import time
from dataclasses import dataclass

from ..learners.support.errors import NotFoundError
from ..model import Model
from ..store import Store
from ..versions.refs import Ref
from .background import Repeater

log = logging.getLogger("kbstore")
POLL_SECONDS = 0.04
RETRY_SECONDS = 1.0
MOST_NUMBERED = 8
"""How many versions that were asked for by number stay in memory."""


@dataclass
class Served:
    """The version that a reference points to."""

    model: Model
    quick: bool = False
    """Whether its last answer was quick enough to give on the event loop."""

    @property
    def takes_any_text(self) -> bool:
        """Whether every string is a valid case, so that none could fail a batch of others."""
        return [*self.model.classifier.schema.kinds.values()] == ["text"]


class LiveModels:
    """Models by reference. Those in memory go on answering while the store is unreachable."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._served: dict[str, Served] = {}
        """Replaced whole, so that requests read it with no lock."""
        self._stamp: object = None
        self._retry_at: float | None = None
        self._lock, self._loading = threading.Lock(), threading.Lock()
        self.watcher = Repeater(self.refresh, POLL_SECONDS)

    def loaded(self, ref: str) -> Served | None:
        """The model if it is in memory. This never waits."""
        return self._served.get(ref)

    def get(self, ref: str) -> Served:
        """The model, which is loaded if need be."""
        if (served := self._served.get(ref)) is None:
            with self._loading:  # So that the first requests for a model do not each load it.
                served = self._served.get(ref) or self._add(ref)
        return served

    def get_or_current(self, ref: str) -> Model:
        """The model, or its current version if that version or tag is gone."""
        try:
            return self.get(ref).model
        except NotFoundError:
            return self.get(Ref.parse(ref).name).model

    def refresh(self) -> None:
        """Follow the store, if it has changed. Numbered versions are read again too, as erasing changes them."""
        with self._lock:
            stamp = self._store.stamp()
            if stamp == self._stamp and (self._retry_at is None or time.monotonic() < self._retry_at):
                return
            retrying = stamp == self._stamp
            self._stamp, self._retry_at = stamp, None
            for ref, served in self._served.items():
                try:
                    served.model = self._load(ref, served.model)
                except NotFoundError:
                    self._served = {each: it for each, it in self._served.items() if each != ref}
                except Exception as error:
                    self._retry_at = time.monotonic() + RETRY_SECONDS
                    if not retrying:
                        log.error("%s could not be reloaded, so %s answers on: %s", ref, served.model.info.model, error)

    def _add(self, ref: str) -> Served:
        stamp = self._store.stamp()
        served = Served(self._load(ref))
        with self._lock:
            numbered = [each for each in self._served if Ref.parse(each).number is not None]
            dropped = numbered[:-MOST_NUMBERED]
            self._served = {each: it for each, it in self._served.items() if each not in dropped} | {ref: served}
            if stamp != self._stamp:  # A refresh may have passed this reference by while it was loading.
                self._stamp = None
        return served

    def _load(self, ref: str, old: Model | None = None) -> Model:
        model = self._store.model(ref, follow=False)
        if old is None or model.classifier is not old.classifier:
            model.classifier.rehearse()
        return model
