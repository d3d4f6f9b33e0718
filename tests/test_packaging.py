"""What pyproject.toml says of the source is true, and an installation that lacks something says so."""

import doctest
import importlib
import shlex
import subprocess
import sys
import tomllib

import pytest
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SETUPTOOLS = PROJECT["tool"]["setuptools"]
SOURCES = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]): path
    for package, folder in SETUPTOOLS["package-dir"].items()
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def test_a_clone_imports_without_the_mapping_that_an_installation_adds():
    script = f"import sys; sys.path += {sys.path!r}; import kbstore.cli.main as cli; print(cli.__file__)"
    done = subprocess.run([sys.executable, "-S", "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.strip() == str(ROOT / "cli" / "main.py"), done.stderr


@pytest.mark.parametrize("module", [name for name, path in SOURCES.items() if ">>>" in path.read_text("utf-8")])
def test_the_examples_in_docstrings_are_true(module):
    """pytest's own --doctest-modules would import learners/ and cli/ under their folders' names."""
    failed, attempted = doctest.testmod(importlib.import_module(module.removesuffix(".__init__")))
    assert attempted
    assert not failed


def run_without(removal, *arguments):
    script = f"import os, sys; {removal}; from kbstore.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)


def test_a_missing_extra_is_said_with_a_command_that_installs_its_requirements():
    done = run_without("sys.modules['ZEO'] = None", "train", "m", "absent.csv", "--store", "zeo://127.0.0.1:1")
    assert done.returncode == 1
    command = shlex.split(done.stderr.partition("Run: ")[2])
    assert sys.executable in command and "install" in command
    assert command[-1].startswith("ZEO") and "kbstore" not in command
