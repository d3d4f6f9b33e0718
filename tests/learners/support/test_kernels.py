import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import EXAMPLES, ROOT


def test_kernels_compile_once_with_a_message_even_where_nothing_usual_can_be_written(tmp_path):
    """A file in the place of each cache folder stops root as well as a read-only folder stops a user."""
    package = tmp_path / "site" / "kbstore"
    for folder, target in {"kbstore": package, "learners": package / "learners", "cli": package / "cli"}.items():
        shutil.copytree(ROOT / folder, target, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    Path("home").touch()
    Path("temporary").mkdir()
    places = {"PYTHONPATH": "site", "HOME": "home", "XDG_CACHE_HOME": "home/cache", "TMPDIR": "temporary"}
    environment = os.environ | {name: str(tmp_path / place) for name, place in places.items()}
    environment["KB_KERNELS"] = "compiled"
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-c", "from kbstore.cli.main import main; main()"]
    command += ["train", "m", EXAMPLES / "tennis.csv", "--learner", "bin-pro"]
    runs = [subprocess.run(command, env=environment, capture_output=True, text=True, check=True) for _ in range(2)]
    assert [done.stderr.count("Compiling") for done in runs] == [1, 0]
    assert list(Path("temporary").rglob("*.nbc"))
