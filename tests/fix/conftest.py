import pytest

from cornhill.venue.verification import verify
from tests.gateway.floor import LIMITS, Floor
from tests.support.fix_member import FIX, Member
from tests.support.server import VENUE, Server

INDEX = '[[indices]]\nname = "BTC"\nmethod = "manual"\n'


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """It must log no error and no secret, stop cleanly, and leave a journal that verifies."""
    server = Server(tmp_path_factory.mktemp("fix"), VENUE + LIMITS + INDEX, flags=FIX)
    server.members = []
    try:
        yield server.start()
        assert server.stop() == 0
        log = server.log.read_text()
        assert '"error"' not in log
        assert not any(member.key["secret"] in log for member in server.members)
        assert "whole" in verify(server.directory)
    finally:
        server.kill()


@pytest.fixture
def floor(server):
    return Floor(server, outside_quotes=True)


@pytest.fixture
def member(server):
    """Makes members of the shared server, or of any other, and hangs them up after the test."""
    made = []

    def make(client, **key):
        made.append(Member(client, **key))
        return made[-1]

    yield make
    for each in made:
        each.close()
    server.members += made


@pytest.fixture
def ana(floor, member):
    """Logged on. `order` writes a NewOrderSingle on the floor's market."""
    ana = member(floor.ana).log_on()
    ana.order = lambda name, terms: f"35=D|11={name}|55={floor.symbol}|{terms}"
    return ana
