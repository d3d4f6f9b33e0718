import pytest
import servers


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


@pytest.fixture(params=["postgresql", "zeo"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["file", "postgresql", "pgbouncer", "zeo"])
def location(request, tmp_path):
    """Where there is no store yet, on each kind of storage."""
    return str(tmp_path / "kb.fs") if request.param == "file" else request.getfixturevalue(request.param).new_database()
