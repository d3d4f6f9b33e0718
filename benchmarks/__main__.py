"""Run benchmark suites and print a Markdown table for each: python -m benchmarks [SUITE]..."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from . import suites
from .harness import DATA


def main(names: list[str]) -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    if set(names) - set(known):
        sys.exit(f"The suites are: {' '.join(known)}")
    if not DATA.is_dir():
        sys.exit("Skipped: KB_DATA does not name a folder with the public data sets.")
    for name in names or known:
        print(f"\n## {name}\n\n| Work | kb | Peer | Peer's | Ratio | Goal |\n|---|--:|---|--:|--:|---|", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for row in importlib.import_module(f"{suites.__name__}.{name}").run(Path(folder)):
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
