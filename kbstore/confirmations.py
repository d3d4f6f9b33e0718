"""Labels that a reviewer has confirmed. They are noted in the answer log, and an audit leaves them out."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from .answer_log import SECTION, log_locations, open_log
from .learners.answering.audit import Audit, Suspect
from .learners.answering.classifier import Classifier
from .learners.encoding.dataset import Rows
from .learners.support.errors import KBError, counted, listing
from .versions.repository import Repository

log = logging.getLogger("kbstore")


def items_of(rows: Rows, label: str) -> list[str]:
    """Return what a confirmation of each row is noted under: the hash of its inputs and class.

    So it holds through trainings, which change ids, and ends when the instance gets another class.
    """
    return [f"{identity:016x}" for identity in rows.identities(label).tolist()]


def items_of_suspects(classifier: Classifier, suspects: Sequence[Suspect]) -> list[str]:
    """Return `items_of` each suspect's instance."""
    rows = classifier.learner.data.rows
    rows = rows.where(np.isin(rows.ids, [each.id for each in suspects]))
    by_id = dict(zip(rows.ids.tolist(), items_of(rows, classifier.schema.label), strict=True))
    return [by_id[each.id] for each in suspects]


def confirmations(repository: Repository, name: str) -> dict[str, str]:
    """Return who confirmed each item of a model, from all of a store's logs. An unreadable one gives a warning."""
    authors: dict[str, str] = {}
    locations, store_url = [], repository.given_location
    with _warning_if_unreadable():  # A model that is in memory can be audited while its store is away.
        locations = log_locations(repository.settings(SECTION), store_url)
    for location in locations:
        from .answer_log.reviews import Reviews  # Only a store that has a log needs SQLAlchemy.

        with _warning_if_unreadable(), closing(open_log(location, store_url)) as opened:
            authors |= {item: mark.author for item, mark in Reviews(opened, name).marks("confirmed").items()}
    return authors


@contextmanager
def _warning_if_unreadable() -> Iterator[None]:
    try:
        yield
    except KBError as error:
        log.warning("%s. So labels that were confirmed in review may be listed.", str(error).rstrip("."))


def without_confirmed(audit: Audit, classifier: Classifier, authors: Mapping[str, str], top: int | None) -> Audit:
    """Return the `top` of an audit without the confirmed suspects, and warn of those."""
    items = items_of_suspects(classifier, audit.suspects)
    if by := [authors[item] for item in items if item in authors]:
        log.warning("Left out %s that %s confirmed in review.", counted(len(by), "label"), listing(sorted(set(by))))
    suspects = [each for each, item in zip(audit.suspects, items, strict=True) if item not in authors]
    return replace(
        audit, suspects=suspects[:top], contradictions=audit.contradictions[:top], overlaps=audit.overlaps[:top]
    )
