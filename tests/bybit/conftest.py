import pytest

from tests.support.bybit import VENUE, Bot, set_index


@pytest.fixture
def server(serve):
    server = serve(VENUE)
    set_index(server, 100)
    return server


@pytest.fixture
def ana(server):
    return Bot(server, server.trader("ana", USD=100_000, BTC=100))


@pytest.fixture
def ben(server):
    return Bot(server, server.trader("ben", USD=100_000, BTC=100))
