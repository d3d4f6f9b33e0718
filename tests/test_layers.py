"""Imports run one way: cli, then kbstore, then learners."""

import ast

import pytest
from support import ROOT

FORBIDDEN = {
    "learners": ("kbstore.cli", "ZODB", "BTrees", "transaction", "typer", "rich", "pyarrow", "sqlalchemy"),
    "kbstore": ("kbstore.cli", "typer", "rich"),
    "cli": ("ZODB", "BTrees", "persistent", "transaction", "numba", "kbstore.storages", "kbstore.versions.repository"),
}


def imports(path):
    """The absolute name of everything that a source file imports."""
    package = list(path.relative_to(ROOT).parts[:-1])
    package = package if package[0] == "kbstore" else ["kbstore", *package]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            yield from (".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_imports_nothing_that_it_should_not_know_of(layer):
    found = {(path.name, name) for path in (ROOT / layer).rglob("*.py") for name in imports(path)}
    assert found
    assert [pair for pair in found if pair[1].startswith(FORBIDDEN[layer])] == []
    if layer == "learners":
        assert [pair for pair in found if pair[1].startswith("kbstore") and ".learners." not in pair[1]] == []
