import sys

import pytest
import servers

collect_ignore = ["test_servers.py" if sys.platform == "win32" else "test_windows.py"]
POSTGRESQL, PGBOUNCER = (pytest.param(name, marks=pytest.mark.posix) for name in ("postgresql", "pgbouncer"))


@pytest.fixture(scope="session")
def postgresql():
    pytest.importorskip("relstorage")
    with servers.postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgresql):
    with servers.pgbouncer(postgresql) as server:
        yield server


@pytest.fixture(scope="session")
def zeo():
    with servers.zeo() as server:
        yield server


@pytest.fixture(params=[POSTGRESQL, "zeo"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["file", POSTGRESQL, PGBOUNCER, "zeo"])
def location(request, tmp_path):
    """Where there is no store yet, on each kind of storage."""
    return str(tmp_path / "kb.fs") if request.param == "file" else request.getfixturevalue(request.param).new_database()
