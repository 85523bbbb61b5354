"""Several environments in one server share a port, and nothing else."""

import os

import pytest

from cornhill.journal.disk import OS_DISK
from tests.support.rigs import BUG, edited_build, wait_until
from tests.support.server import VENUE, Client, Server, cornhill
from tests.support.sockets import Refused, WebSocket, private_socket


def venue_file(folder, name):
    file = folder / f"{name}.toml"
    file.write_text(VENUE.replace('"test"', f'"{name}"'))
    return file


def at(server, host, token=None):
    client = Client(server, token)
    client.headers["Host"] = host
    return client


def member(server, name, subject="ana"):
    """Funded, in the environment `name`."""
    server.directory = server.data / name
    host = f"{name}.example.com"
    client = at(server, host, server.token(subject))
    account = client.get("/v1/account").ok()["id"]
    for asset in ("USD", "BTC"):
        transfer = {"id": subject + asset, "account": account, "asset": asset, "amount": "1000"}
        at(server, host, server.token("olga", "ops")).post("/v1/admin/transfers", transfer).ok()
    return client


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """`test`, `Other` and `test.example.org`, with one master key."""
    folder = tmp_path_factory.mktemp("environments")
    (folder / "master").write_bytes(os.urandom(32))
    others = [venue_file(folder, name) for name in ("Other", "test.example.org")]
    server = Server(folder, flags=others)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORNHILL_MASTER_KEY_FILE", str(folder / "master"))
        try:
            yield server.start()
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("test", "test"),
        ("TEST.example.com:8400", "test"),
        ("other.localhost.", "Other"),
        ("test.example.org:1", "test.example.org"),
    ],
)
def test_the_whole_host_or_else_its_first_label_chooses_the_environment(server, host, name):
    server.directory = server.data / name
    ops = at(server, host, server.token("olga", "ops"))
    assert ops.get("/v1/admin/status").ok()["name"] == name


@pytest.mark.parametrize("host", ["tests.example.com", "example.test", "["])
def test_an_unknown_host_is_refused(server, host):
    assert at(server, host).get("/v1/markets").refusal == (404, "NotFound")


def test_a_bare_address_gets_health_and_readiness_and_nothing_else(server):
    for host in ("127.0.0.1:8400", "[::1]:8400", "localhost", ""):
        probe = at(server, host)
        assert probe.get("/v1/health").status == probe.get("/v1/health/ready").status == 200
        assert probe.get("/v1/markets").status == 404
    assert at(server, "nowhere.example.com").get("/v1/health").status == 404


def test_a_token_key_or_order_of_one_environment_is_nothing_in_another(server):
    ana, namesake = member(server, "test"), member(server, "Other")
    ana.place("buy", 1, 100).ok()
    assert namesake.place("sell", 1, 100).ok()["fills"] == []
    assert [order["side"] for order in ana.all("/v1/orders")] == ["buy"]

    astray = at(server, "other", ana.token)
    assert astray.get("/v1/account").status == 401
    with pytest.raises(Refused, match="401"):
        private_socket(astray)
    key = ana.post("/v1/keys", {}).ok()
    grant = {"client_id": key["id"], "client_secret": key["secret"]}
    grant["grant_type"] = "client_credentials"
    assert at(server, "test").post("/v1/token", grant).status == 200
    assert at(server, "other").post("/v1/token", grant).status == 401


def test_two_files_with_one_name_are_refused_before_anything_is_written(tmp_path):
    files = [venue_file(tmp_path, name) for name in ("same", "Same")]
    result = cornhill("serve", *files, "--data", tmp_path / "data", "--port", 0, timeout=60)
    assert result.returncode == 1
    assert result.stderr.endswith("are both named same: rename one\n")
    assert not (tmp_path / "data").exists()


def test_a_failed_environment_stops_alone_and_the_last_ends_the_process(serve, tmp_path):
    server = serve(command=edited_build(tmp_path, BUG), flags=[venue_file(tmp_path, "other")])

    def hit_the_bug(name):
        member(server, name, "ben").place("sell", "0.0013", 100).ok()
        assert member(server, name, "cy").place("buy", 1, 100).refusal == (503, "OutcomeUnknown")

    ana, survivor = member(server, "test"), member(server, "other")
    with WebSocket(ana, "/v1/ws/market") as feed, private_socket(survivor) as desk:
        hit_the_bug("test")
        assert feed.rest()[1].code == 1001
        wait_until(lambda: not OS_DISK.is_locked(server.data / "test"))
        assert "order" in desk.ask("place", symbol="BTC-USD", side="buy", price="1", quantity="1")
    for path in ("/v1/health", "/v1/markets", "/v1/account"):
        assert ana.get(path).refusal == (503, "RiskUnavailable")
    assert server.public.get("/v1/health/ready").status == 200

    hit_the_bug("other")
    assert server.process.wait() == 1
    assert server.log.read_text().splitlines()[-1].startswith("cornhill: stopped")
