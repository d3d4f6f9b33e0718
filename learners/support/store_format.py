"""The constants of the store format, which exports share.

Class and attribute names are part of the format. To change a stored attribute, or what it means:

1. Raise `FORMAT`, unless it has been raised since the last release.
2. In `older_formats/`, add a conversion from the last released format, which keeps old versions' answers the same.
3. At the release, run `tests/make_fixture.py`. The fixtures of earlier formats are never written again.
"""

FORMAT = 3
READABLE_FORMATS = range(1, FORMAT + 1)

# Records name their classes under these modules, wherever the classes are defined. No file has these paths.
STORED_MODULE = "kbstore.learners.stored"
PLUGIN_MODULE = "kbstore.learners.plugins"
HISTORY_MODULE = "kbstore.history"
