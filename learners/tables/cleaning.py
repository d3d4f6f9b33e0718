"""Cleaning cells before they are stored or answered: HTML, quoted mail and contact details."""

from collections.abc import Callable, Collection, Iterable

from ..support.errors import UsageError, suggest
from ..support.options import option
from .markup import visible_text

STEPS = ("html", "quotes", "contacts")


def cleaning_steps(asked: Iterable[str]) -> tuple[str, ...]:
    """Return the steps that a model stores, from those that its user named. `html` is on unless `none` is named.

    >>> cleaning_steps([]), cleaning_steps(["contacts"]), cleaning_steps(["none"]), cleaning_steps(["none", "quotes"])
    (('html',), ('html', 'contacts'), (), ('quotes',))

    Raises `UsageError` for an unknown step.
    """
    names = set(asked)
    if unknown := sorted(names - {*STEPS, "none"}):
        raise UsageError(f"There is no {option('clean', unknown[0])}.{suggest(unknown[0], [*STEPS, 'none'])}")
    if "none" not in names:
        names.add("html")
    return tuple(step for step in STEPS if step in names)


def cleaner(steps: Collection[str], kind: str, *, cautious: bool = True) -> Callable[[str], str] | None:
    """Return the function that cleans a cell in a column of this kind, or None if no step applies to it.

    Cleaning a cleaned cell changes nothing, so stored instances can be trained on again. `cautious` is the
    version's setting `cleans_cautiously`.
    """
    chosen: list[Callable[[str], str]] = []
    if kind == "text" and "html" in steps:
        chosen.append(lambda cell: visible_text(cell, quotes="quotes" not in steps, cautious=cautious))
    if kind == "text" and "quotes" in steps:
        from . import eager_quotes, quoted_mail

        chosen.append(quoted_mail.own_words if cautious else eager_quotes.without_quotes)
    if kind in ("text", "nominal", "set") and "contacts" in steps:
        from .contacts import without_contacts  # Its patterns take long to compile.

        chosen.append(without_contacts)

    def clean(cell: str) -> str:
        before = None
        while cell != before:  # One step can uncover work for another, as escaped HTML inside HTML does.
            before = cell
            for step in chosen:
                cell = step(cell)
        return cell

    return clean if chosen else None
