import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import data_file, run_kb

USE = """
import sys, kbstore
from kbstore.learners.training.registry import LEARNERS
store = kbstore.open(create=True)
for path in sys.argv[1:]:
    for learner in LEARNERS:
        store.train("m", path, learner=learner, fresh=True)
        model = store.model("m")
        model.classify(next(iter(model.query("instances"))).values).explain()
"""


@pytest.mark.slow
def test_after_warmup_no_learner_compiles_on_other_data_or_for_another_processor(tmp_path):
    tables = [data_file(f"tables/{name}.test.csv") for name in ("vote", "soybean")]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    if warmed := os.environ.get("KB_TEST_WARMED"):  # CI has just run `kb warmup`, into this folder.
        shutil.copytree(warmed, "cache")
    else:
        run_kb("warmup", env=environment)
    entries = set(Path("cache").iterdir())
    environment |= {"KB_KERNELS": "compiled", "NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", USE, *tables], env=environment, check=True)
    assert set(Path("cache").iterdir()) == entries
