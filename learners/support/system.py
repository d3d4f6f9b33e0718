"""The operating system. `posix.py` and `windows.py` have the same functions, and `system` is the one that applies."""

import sys

if sys.platform == "win32":
    from . import windows as system
else:
    from . import posix as system

__all__ = ["system"]
