"""What the tests share: the command line as a process, and the public data sets."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
DATA = Path(os.environ.get("KB_DATA") or ROOT.parent / "shared" / "data").resolve()
KB = str(Path(sysconfig.get_path("scripts"), "kb"))


def data_file(name):
    """The path of a public data file, such as `tables/car.train.csv`. Without the data, the test is skipped."""
    if not DATA.is_dir():
        pytest.skip("KB_DATA does not name a folder with the public data sets")
    return DATA / name


def run_kb(*arguments, status=0, **options):
    """Run `kb` in the current folder, and check how it ends."""
    done = subprocess.run([KB, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=600, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def slow_except(cases, *quick):
    """Parameters for a test or a fixture, of which all but those in `quick` are marked as slow."""
    return [case if case in quick else pytest.param(case, marks=pytest.mark.slow) for case in cases]
