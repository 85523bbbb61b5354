"""A web page gets at the API only if it is the server's own, or its origin is on the list."""

import pytest

from cornhill.gateway.cors import Origins
from cornhill.model.errors import CornhillError
from tests.support.server import Server
from tests.support.sockets import Refused, WebSocket

APP = "https://app.example.com"
STRANGERS = ["https://app.example.com.example.org", "http://app.example.com", "null"]
SHARED_WITH = "Access-Control-Allow-Origin"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("cors"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORNHILL_ALLOW_ORIGIN", "http://localhost:3000 https://App.example.com:443/")
        server.start()
    yield server
    server.kill()


def from_page(client, origin):
    client.headers["Origin"] = origin
    return client


def preflight(server, origin):
    asking = {
        "Access-Control-Request-Method": "PATCH",
        "Access-Control-Request-Headers": "authorization,x-cornhill-account",
    }
    return from_page(server.public, origin).request("OPTIONS", "/v1/orders/1", headers=asking)


def test_an_allowed_page_passes_its_preflight_without_a_token(server):
    reply = preflight(server, APP)
    assert (reply.status, reply.headers[SHARED_WITH]) == (204, APP)
    assert "PATCH" in reply.headers["Access-Control-Allow-Methods"]
    assert reply.headers["Access-Control-Allow-Headers"] == "authorization, x-cornhill-account"


def test_an_allowed_page_can_read_answers_and_refusals(server):
    page = from_page(server.public, APP)
    for path, status in [("/v1/markets", 200), ("/v1/account", 401), ("/nowhere", 404)]:
        reply = page.get(path)
        assert (reply.status, reply.headers[SHARED_WITH]) == (status, APP)
    plain = server.public.get("/v1/markets").headers
    assert (plain[SHARED_WITH], plain["Vary"]) == (None, "Origin")


@pytest.mark.parametrize("origin", STRANGERS)
def test_any_other_page_reads_nothing(server, origin):
    replies = [preflight(server, origin), from_page(server.public, origin).get("/v1/markets")]
    assert [(r.status, r.headers[SHARED_WITH]) for r in replies] == [(403, None), (200, None)]


def test_only_the_public_socket_opens_for_a_foreign_page(server):
    for client, path in [(server.trader("ana"), "/v1/ws/private"), (server.ops, "/v1/ws/ops")]:
        for origin in (APP, "http://127.0.0.1"):
            WebSocket(from_page(client, origin), path).close()
        for origin in (*STRANGERS, "http://127.0.0.1:1"):
            with pytest.raises(Refused, match="origin is not allowed"):
                WebSocket(from_page(client, origin), path)
    WebSocket(from_page(server.public, "null"), "/v1/ws/market").close()


def test_by_default_no_page_is_allowed(serve):
    server = serve()
    assert preflight(server, APP).status == 403
    assert SHARED_WITH not in from_page(server.public, APP).get("/v1/markets").headers
    with pytest.raises(Refused, match="origin is not allowed"):
        WebSocket(from_page(server.ops, APP), "/v1/ws/ops")


@pytest.mark.parametrize("text", ["*", "null", "app.example.com", f"{APP}/page"])
def test_the_list_holds_only_origins(text):
    with pytest.raises(CornhillError, match="is not an origin"):
        Origins([text])
