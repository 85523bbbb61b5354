import pytest

from tests.gateway.floor import Floor, shared

server = shared()


@pytest.fixture
def floor(server):
    return Floor(server)
