import os
import signal
from pathlib import Path

import pytest
from stores import PROCESSES

import kbstore
from kbstore.learners.support.files import replacing, write_file
from kbstore.learners.support.system import system


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("nameless", [True, False])
def test_a_failure_leaves_the_old_file_and_no_other(nameless, monkeypatch):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    write_file(Path("report"), "old")
    with pytest.raises(ZeroDivisionError), replacing(Path("report")) as file:
        file.write(b"new %d" % (1 // 0))
    assert (names(), Path("report").read_text()) == (["report"], "old")


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("nameless", [True, False])
def test_sigterm_leaves_nothing_hidden(step, nameless, monkeypatch):
    def write():
        if not nameless:
            monkeypatch.delattr(os, "O_TMPFILE", raising=False)
        owner = os if step == "fsync" else system
        proceed = getattr(owner, step)
        setattr(owner, step, lambda *given: (os.kill(os.getpid(), signal.SIGTERM), proceed(*given)))
        write_file(Path("report"), "whole")

    child = PROCESSES.Process(target=write)
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGTERM
    assert (names(), Path("report").read_text()) == (["report"], "whole")


def test_a_link_is_followed_and_a_missing_folder_is_a_clear_error():
    Path("link").symlink_to("real")
    write_file(Path("link"), "café")
    assert Path("link").is_symlink() and Path("real").read_bytes() == "café".encode()
    with pytest.raises(kbstore.KBError, match="Cannot write absent/report: No such file"):
        write_file(Path("absent/report"), "")
