import pytest
from doors import Api, CommandLine


@pytest.fixture(params=["api", "command line"])
def door(request, kb, caplog):
    """A test that takes this runs once through the API and once through the command line."""
    return Api(caplog) if request.param == "api" else CommandLine(kb)
