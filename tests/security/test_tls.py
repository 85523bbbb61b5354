"""TLS in the process, and tokens that work only with their client certificate."""

import asyncio
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

import cornhill as package
from cornhill import client as python
from cornhill.gateway.tls import server_context
from cornhill.model.errors import CornhillError
from tests.support.certificates import Authority, TlsServer
from tests.support.programs import installed
from tests.support.server import Client, Server, cornhill
from tests.support.sockets import (
    CUT_OFF,
    ClientBook,
    Refused,
    WebSocket,
    market_socket,
    private_socket,
)

BURST = 2_000


@pytest.fixture(scope="module")
def server(tmp_path_factory, authority):
    folder = tmp_path_factory.mktemp("tls")
    with TlsServer(folder, authority, "--tls-client-ca", authority.certificate) as server:
        yield server


def test_the_port_speaks_tls_1_2_or_newer_and_nothing_else(server):
    older = server.presenting(None)
    older.context.maximum_version = ssl.TLSVersion.TLSv1_2
    assert older.public.get("/v1/health").status == 200
    with pytest.deprecated_call():
        older.context.minimum_version = older.context.maximum_version = ssl.TLSVersion.TLSv1_1
    older.context.set_ciphers("DEFAULT@SECLEVEL=0")
    with pytest.raises(OSError, match=r"EOF|PROTOCOL_VERSION|reset"):
        older.connect()
    with Server.connect(server) as plain:
        plain.sendall(b"GET /v1/health HTTP/1.0\r\n\r\n")
        assert b"HTTP" not in plain.recv(100)


def test_both_python_clients_speak_tls_and_only_to_a_server_that_they_trust(server, authority):
    def blocking(**options):
        with python.Client(url, **options) as client:
            return [client.market("BTC-USD").symbol for _ in range(2)]

    async def asynchronous(**options):
        async with python.AsyncClient(url, **options) as client:
            return [(await client.market("BTC-USD")).symbol for _ in range(2)]

    url = f"https://127.0.0.1:{server.port}"
    for ask in blocking, lambda **options: asyncio.run(asynchronous(**options)):
        assert ask(tls=authority.context()) == ["BTC-USD"] * 2
        with pytest.raises(python.Unreachable, match="certificate verify failed"):
            ask(patience=0)


def test_start_up_says_whether_key_exchange_is_post_quantum(server):
    is_there = "(X25519MLKEM768) is available" in server.log.read_text()
    is_missing = "post-quantum key exchange is not available" in server.log.read_text()
    assert (is_there, is_missing) == (ssl.OPENSSL_VERSION_INFO >= (3, 5), not is_there)


def test_a_real_handshake_negotiates_x25519mlkem768(tmp_path, authority):
    programs = installed("python={}.{}".format(*sys.version_info))
    path = ":".join([str(Path(package.__file__).parents[1]), *filter(is_packages, sys.path)])
    command = ["env", f"PYTHONPATH={path}", programs / "python", "-m", "cornhill"]
    with TlsServer(tmp_path, authority, command=command) as server:
        client = [programs / "openssl", "s_client", "-connect", f"127.0.0.1:{server.port}"]
        client += ["-CAfile", authority.certificate, "-verify_return_error", "-ign_eof"]
        request = "GET /v1/health HTTP/1.0\r\n\r\n"
        result = subprocess.run(client, input=request, capture_output=True, text=True, timeout=60)
    assert "Negotiated TLS1.3 group: X25519MLKEM768" in result.stdout
    assert "HTTP/1.0 200 OK" in result.stdout
    assert "(X25519MLKEM768) is available" in server.log.read_text()


def is_packages(path):
    return path.endswith("-packages")


def test_a_bound_token_works_only_with_its_certificate(server, authority):
    own, other = authority.issue("ana"), authority.issue("ben")
    flags = ["--role", "trader", "--role", "ops", "--certificate", own.certificate]
    token = cornhill("token", "ana", "--data", server.data, *flags).stdout.strip()

    holder = Client(server.presenting(own), token)
    holder.get("/v1/account").ok()
    with private_socket(holder) as desk, WebSocket(holder, "/v1/ws/ops") as exposure:
        assert "error" not in desk.ask("cancel_all")
        assert exposure.receive()
    for thief in (Client(server, token), Client(server.presenting(other), token)):
        assert thief.get("/v1/account").refusal == (401, "Unauthenticated")
        for path in ("/v1/ws/private", "/v1/ws/ops"):
            with pytest.raises(Refused, match="present the certificate"):
                WebSocket(thief, path)


def test_a_token_fetched_with_a_certificate_is_bound_to_it(server, authority):
    key = server.trader("cy").post("/v1/keys", {}).ok()
    grant = {"client_id": key["id"], "client_secret": key["secret"]}
    grant["grant_type"] = "client_credentials"
    ways = [server.presenting(authority.issue("cy")), server]
    tokens = [way.public.post("/v1/token", grant).ok()["access_token"] for way in ways]
    statuses = [[Client(way, token).get("/v1/account").status for way in ways] for token in tokens]
    assert statuses == [[200, 401], [200, 200]]


def test_a_required_certificate_must_be_the_authoritys(tmp_path, authority):
    flags = ["--tls-client-ca", authority.certificate, "--tls-require-client"]
    with TlsServer(tmp_path, authority, *flags) as server:
        for identity in (None, Authority(tmp_path).issue("ana")):
            with pytest.raises((ssl.SSLError, ConnectionError)):
                server.presenting(identity).public.get("/v1/health")
        member = server.presenting(authority.issue("ana"))
        with member.connect(), market_socket(member, "BTC-USD") as feed:
            assert feed.receive()["type"] == "snapshot"
            assert server.stop() == 0
            assert feed.rest()[1].code == 1001


def test_a_stalled_reader_is_cut_off_and_an_attentive_one_misses_nothing(server):
    ana, ops = server.trader("dee", BTC=100), server.ops
    order_id = ana.place("sell", 1, 100).ok()["order"]["id"]
    amends = [
        {"id": n, "op": "amend", "order_id": order_id, "price": 101 + n % 2} for n in range(BURST)
    ]
    with (
        market_socket(server, "BTC-USD") as stalled,
        market_socket(server, "BTC-USD") as attentive,
        private_socket(ana, "?stream=false") as desk,
    ):
        left_behind, rebuilt = ClientBook(stalled.receive()), ClientBook(attentive.receive())
        while ops.get("/v1/admin/status").ok()["subscribers"] == 2:
            assert rebuilt.seq < 100_000
            desk.send(amends)
            desk.answers(BURST)
            rebuilt.follow(attentive, rebuilt.seq + BURST)
        messages, closed = stalled.rest()
    for message in messages:
        left_behind.apply(message)
    assert closed.code == CUT_OFF
    assert 9_000 < rebuilt.seq - left_behind.seq < 10_000 + 4 * BURST
    assert rebuilt.report() == server.public.get("/v1/markets/BTC-USD/book").ok()


def test_a_mistake_in_the_settings_names_its_fix(authority, tmp_path):
    certificate, key = authority.server
    for settings, fix in [
        ((certificate, None, None, False), "both --tls-cert and --tls-key"),
        ((None, None, authority.certificate, False), "both --tls-cert and --tls-key"),
        ((certificate, key, None, True), "needs --tls-client-ca"),
        ((certificate, authority.issue("other").key, None, False), "its own key"),
        ((tmp_path / "missing", key, None, False), "No such file"),
        ((certificate, key, key, False), "authority's PEM certificate"),
    ]:
        with pytest.raises(CornhillError, match=fix):
            server_context(*settings)
