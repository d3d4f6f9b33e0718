import gc
import logging
import os
import re
import sys
from types import SimpleNamespace

import pytest
import sql_databases

import kbstore
from kbstore.cli.main import main


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked as slow")


def names_paths(config):
    return config.args_source == pytest.Config.ArgsSource.ARGS


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """The whole suite runs in two processes, unless `--numprocesses` or `--pdb` is given."""
    # The tests start many processes, and without bytecode each would compile every library that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    if names_paths(config) or hasattr(config, "workerinput") or config.option.usepdb:
        return
    if config.pluginmanager.hasplugin("xdist") and config.option.numprocesses is None:
        config.option.numprocesses, config.option.dist = 2, "worksteal"


def pytest_collection_modifyitems(config, items):
    if not (config.option.slow or config.option.markexpr or names_paths(config)):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_collection_finish():
    gc.freeze()  # Later collections of garbage need not look through the tests and the libraries again.


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("KB_STORE", "KB_DATABASE"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def same_examples_in_every_run(monkeypatch):
    """Hypothesis draws constants from whichever of kb's modules are imported, which a seed alone does not fix."""
    if providers := sys.modules.get("hypothesis.internal.conjecture.providers"):
        monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture
def store():
    """A new store at `kb.fs`, where the command line finds it too."""
    with kbstore.open("kb.fs", create=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def sql_engines():
    """SQLite, PostgreSQL and DuckDB, to run exported SQL on."""
    with sql_databases.running() as databases:
        yield databases


@pytest.fixture
def kb(capsys, monkeypatch):
    """Like `support.run_kb`, but in this process, which is far quicker. It has no standard input."""

    def run(*arguments, status=0):
        logger = logging.getLogger("kbstore")
        with monkeypatch.context() as patch:
            patch.setattr("sys.argv", ["kb", *map(str, arguments)])
            patch.setattr(logger, "handlers", [])
            with pytest.raises(SystemExit) as ended:
                main()
        logger.setLevel(logging.NOTSET)
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return SimpleNamespace(stdout=out, stderr=err)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that kb stops for want of an extra is skipped. CI installs everything, so there a skip is a failure."""
    report = yield
    if report.failed and call.excinfo and (lack := re.search(r"This needs the '\w+' extra", str(call.excinfo.value))):
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], lack[0])
    if report.skipped and os.environ.get("KB_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which KB_NO_SKIPS forbids: {report.longrepr}"
    return report
