import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT

from kbstore.learners.support import threads
from kbstore.learners.support.kernel_cache import portable_processors

MUCH = 10**9


@pytest.mark.slow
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


@pytest.fixture
def kernels(tmp_path):
    """Three files of kernels. Calling it runs the outer one in a new process, and returns what happened."""
    Path("constants.py").write_text("STEP = 1\n")
    top = "from kbstore.learners.support.jit import kernel\n"
    Path("inner.py").write_text(f"{top}from constants import STEP\n@kernel\ndef add(x):\n    return x + STEP\n")
    Path("outer.py").write_text(
        f"{top}from inner import add\n@kernel(work=lambda x: x)\ndef twice(x):\n    return 2 * add(x)\n"
    )

    def run(x, **settings):
        script = (
            "import logging, sys, outer; logging.basicConfig(level='INFO');"
            f"print(outer.twice({x}), 'numba' in sys.modules)"
        )
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "KB_KERNELS": "auto", **settings}
        done = subprocess.run([sys.executable, "-Bc", script], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        result, has_numba = done.stdout.split()
        return int(result), "compiled" if "Compiling" in done.stderr else "loaded" if has_numba == "True" else "python"

    return run


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_small_work_runs_without_numba_and_large_work_is_compiled_once(kernels):
    assert kernels(3) == (8, "python")
    assert kernels(MUCH) == (2 * MUCH + 2, "compiled")
    assert kernels(MUCH) == (2 * MUCH + 2, "loaded")
    assert kernels(3) == (8, "python")


@pytest.mark.slow
def test_a_change_to_a_callee_or_to_its_constant_in_another_file_is_compiled(kernels):
    kernels(MUCH)
    edit("inner.py", "x + STEP", "x - STEP")
    assert kernels(MUCH) == (2 * MUCH - 2, "compiled")
    edit("constants.py", "1", "5")
    assert kernels(MUCH) == (2 * MUCH - 10, "compiled")


@pytest.mark.slow
def test_an_empty_cut_or_altered_entry_is_compiled_again(kernels):
    kernels(MUCH)
    (entry,) = Path("cache").iterdir()
    whole = entry.read_bytes()
    for content in (b"", whole[: len(whole) // 2], whole[:2000] + bytes(8 * [0xCC]) + whole[2008:]):
        entry.write_bytes(content)
        assert kernels(MUCH) == (2 * MUCH + 2, "compiled")
    assert kernels(MUCH)[1] == "loaded"


@pytest.mark.slow
def test_code_for_a_generation_of_processors_is_loaded_on_one_of_them(kernels):
    assert kernels(MUCH, NUMBA_CPU_NAME=portable_processors()[-1], NUMBA_CPU_FEATURES="")[1] == "compiled"
    assert kernels(MUCH) == (2 * MUCH + 2, "loaded")


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "150000 100000"}, [2]),
        ({"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "max 100000"}, []),
        ({"proc/self/cgroup": "0::/pod/app", "sys/fs/cgroup/pod/cpu.max": "50000 100000"}, [1]),
        (
            {
                "proc/self/cgroup": "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc",
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            [3],
        ),
        ({}, []),
    ],
)
def test_a_containers_cpu_quota_is_read(files, cores, tmp_path):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content + "\n")
    assert threads.cpu_quotas(tmp_path) == cores


def test_threads_keep_to_the_quota(monkeypatch):
    monkeypatch.delenv("KB_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(threads, "cpu_quotas", lambda: [8, 3])
    assert threads.thread_count() == 3


@pytest.mark.slow
@pytest.mark.usefixtures("kernels")
def test_while_the_compiler_is_busy_another_process_compiles_a_kernel(tmp_path):
    program = (
        "from kbstore.learners.support import jit; from outer import twice; jit._compiler.acquire();"
        f"print(twice({MUCH}), len(twice.compiled.stats.cache_hits), len(twice.compiled.stats.cache_misses))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [str(2 * (MUCH + 1)), "1", "0"]
