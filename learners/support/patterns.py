"""Regular expressions that are compiled when they are first used.

Compiling a long pattern takes milliseconds, and most processes use few of those in the modules that they import.
"""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)  # From now on, Python finds it without calling this method.
        return value


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, for a module's constant. Use it through its methods: the functions of `re` do not take it.

    >>> lazy_pattern("a+", re.IGNORECASE).findall("Aa b a")
    ['Aa', 'a']
    """
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))
