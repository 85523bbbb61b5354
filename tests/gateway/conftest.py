import pytest

from tests.gateway.floor import MANUAL, Floor, shared

server = shared()
manual_server = shared(MANUAL)


@pytest.fixture
def floor(server):
    return Floor(server)


@pytest.fixture
def manual(manual_server):
    """A floor under a manual clock."""
    return Floor(manual_server, outside_quotes=True)
