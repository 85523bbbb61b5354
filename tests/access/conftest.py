import pytest

from tests.gateway.floor import Floor, shared
from tests.support.policies import Rules

server = shared()


@pytest.fixture
def floor(server):
    return Floor(server)


@pytest.fixture
def rules(server):
    rules = Rules(server)
    yield rules
    rules.reset()
