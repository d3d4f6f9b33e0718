"""What pyproject.toml says of the source is true."""

import doctest
import importlib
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


def test_the_wheel_lists_every_folder_of_source():
    assert set(SETUPTOOLS["packages"]) == {module.rpartition(".")[0] for module in SOURCES}


@pytest.mark.parametrize("module", [name for name, path in SOURCES.items() if ">>>" in path.read_text("utf-8")])
def test_the_examples_in_docstrings_are_true(module):
    """pytest's own --doctest-modules would import learners/ and cli/ under their folders' names."""
    failed, attempted = doctest.testmod(importlib.import_module(module.removesuffix(".__init__")))
    assert attempted
    assert not failed
