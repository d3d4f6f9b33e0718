"""Jinja, which writes all of kb's HTML. It escapes every value, so that users' text stays text."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from .errors import counted, percent, shortened

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def templates_of(package: str) -> "Environment":
    """Return the templates in the `templates` folder of a package. Jinja is imported here, to keep start-up quick."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, shortened=shortened, number="{:,}".format)
    environment.filters["percent"] = lambda share, digits=0: percent(share, digits, absent="–")
    return environment


def macro(package: str, template: str, name: str) -> Callable[..., str]:
    """Return a template's macro as a function. It returns HTML, which another template does not escape again."""
    function: Callable[..., str] = getattr(templates_of(package).get_template(template).module, name)
    return function
