import pytest

from tests.gateway.floor import LIMITS, Floor
from tests.support.cluster import Cluster, running_nodes
from tests.support.databases import Primary
from tests.support.fix_member import FIX
from tests.support.receivers import audit_sink
from tests.support.server import VENUE


@pytest.fixture(scope="session")
def primary():
    with Primary.running() as server:
        yield server


@pytest.fixture(scope="session")
def pair(primary, tmp_path_factory):
    """Two nodes with FIX ports, and an audit endpoint."""
    with audit_sink() as sink, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORNHILL_AUDIT_URL", sink.url)
        folder = tmp_path_factory.mktemp("pair")
        with running_nodes(folder, [primary], 2, VENUE + LIMITS, FIX) as nodes:
            patch.undo()
            cluster = Cluster(nodes)
            cluster.audited = sink.items
            yield cluster


@pytest.fixture
def floor(pair):
    pair.settle()
    return Floor(pair, tick="0.01")
