"""API keys, their tokens, and the end of both."""

import json
import time
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlencode

import pytest

from tests.gateway.floor import ask_for_token, id_of, key_client, new_key
from tests.support.server import Client
from tests.support.sockets import Closed, Refused, private_socket

GRANT = {"grant_type": "client_credentials"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def by_form(server, key, **more):
    fields = GRANT | {"client_id": key["id"], "client_secret": key["secret"]} | more
    return server.public.request("POST", "/v1/token", urlencode(fields).encode(), FORM)


def by_basic(server, key):
    basic = b64encode(f"{key['id']}:{key['secret']}".encode()).decode()
    headers = FORM | {"Authorization": f"Basic {basic}"}
    return server.public.request("POST", "/v1/token", urlencode(GRANT).encode(), headers)


def by_indented_json(server, key):
    fields = GRANT | {"client_id": key["id"], "client_secret": key["secret"]}
    return server.public.post("/v1/token", f"\n  {json.dumps(fields)}".encode())


@pytest.mark.parametrize("ask", [by_form, by_basic, ask_for_token, by_indented_json])
def test_a_key_becomes_a_token_for_its_account_only_with_its_own_secret(floor, ask):
    server, key = floor.server, new_key(floor.ana)
    grant = ask(server, key).ok()
    assert (grant["token_type"], grant["expires_in"]) == ("Bearer", 3600)
    assert Client(server, grant["access_token"]).get("/v1/account").ok()["id"] == floor.ana.id
    for wrong in {"secret": new_key(floor.ana)["secret"]}, {"secret": "é"}, {"id": "key-0"}:
        assert ask(server, key | wrong).refusal == (401, "Unauthenticated")


def test_a_token_request_ignores_unknown_fields_and_refuses_other_grants(floor):
    key = new_key(floor.ana)
    assert by_form(floor.server, key, scope="all").status == 200
    assert by_form(floor.server, key, grant_type="password").refusal == (400, "Malformed")
    broken = floor.server.public.request("POST", "/v1/token", GRANT, {"Authorization": "Basic é"})
    assert broken.refusal == (401, "Unauthenticated")


def test_the_token_route_speaks_oauths_errors_and_is_never_cached(floor):
    server, key = floor.server, new_key(floor.ana)
    replies = {
        None: by_form(server, key),
        "invalid_client": by_form(server, key | {"secret": "wrong"}),
        "unsupported_grant_type": by_form(server, key, grant_type="password"),
        "invalid_request": server.public.post("/v1/token"),
    }
    for error, reply in replies.items():
        assert (reply.body.get("error"), reply.headers["Cache-Control"]) == (error, "no-store")


def test_a_key_has_no_more_rights_than_its_creator(server):
    both = Client(server, server.token("both", "trader", "ops"), "desk")
    strong, weak = new_key(both), new_key(both, roles=["trader"])
    key_client(server, strong).get("/v1/admin/status").ok()

    client = key_client(server, weak)
    assert client.get("/v1/account").ok()["label"] == "desk"
    assert client.get("/v1/admin/status").status == 403
    assert client.post("/v1/keys", {"roles": ["ops"]}).status == 403
    assert key_client(server, weak, "main").get("/v1/account").status == 403
    assert client.delete(f"/v1/keys/{strong['id']}").status == 404
    assert client.all("/v1/keys") == [{name: weak[name] for name in ("id", "account", "roles")}]


def test_revoking_a_key_ends_its_tokens_its_sockets_and_the_keys_made_with_it(floor):
    server, parent, kept = floor.server, new_key(floor.ana), new_key(floor.ana)
    child = new_key(key_client(server, parent))
    clients = [key_client(server, key) for key in (parent, child)]
    with private_socket(clients[1]) as socket, private_socket(key_client(server, kept)) as other:
        floor.ana.delete(f"/v1/keys/{parent['id']}").ok()
        floor.ana.place("buy", 1, 1).ok()
        messages, closed = socket.rest()
        assert (messages, closed.code) == ([], 1008)
        assert "revoked" in closed.reason
        assert other.receive()["type"] == "order"
    for key, client in zip((parent, child), clients, strict=True):
        assert client.get("/v1/account").status == ask_for_token(server, key).status == 401
    assert [key["id"] for key in floor.ana.all("/v1/keys")] == [kept["id"]]


def test_a_revocation_stops_an_array_that_is_waiting_for_the_store(floor):
    key, bens = new_key(floor.ana), id_of(floor.ben.place("sell", 1, 100))
    slow = [{"id": 1, "op": "cancel", "order_id": bens}] * 5_000
    with private_socket(key_client(floor.server, key)) as socket:
        socket.send([*slow, {"id": 2, "op": "place", **floor.order("buy", 1, 1)}])
        socket.receive()
        floor.ana.delete(f"/v1/keys/{key['id']}").ok()
        assert socket.rest()[1].code == 1008
    while floor.server.ops.get("/v1/admin/status").ok()["private_sockets"]:
        time.sleep(0.01)
    assert floor.ana.all("/v1/orders") == []


def test_sockets_close_when_their_token_expires_having_answered_all_that_they_took(floor):
    client = Client(floor.server, floor.server.token(floor.ana.name, seconds=2))
    order = {"id": 1, "op": "place", **floor.order("buy", "0.001", 1)}
    with private_socket(client, "?stream=false") as idle:
        with private_socket(client, "?stream=false") as busy:
            answers = []
            with pytest.raises(Closed) as closed:
                keep_sending(busy, order, answers)
        assert closed.value.code == idle.rest()[1].code == 1008
    assert "expired" in closed.value.reason
    assert [answer["order"] for answer in answers] == floor.ana.all("/v1/orders")
    assert client.get("/v1/account").refusal == (401, "Unauthenticated")


def keep_sending(socket, message, answers):
    """Always with several unanswered."""
    socket.send(*[message] * 4)
    while True:
        with suppress(ConnectionError):
            socket.send(message)
        answers.append(socket.receive())


def test_an_account_has_at_most_100_keys(floor):
    assert len({new_key(floor.ana)["secret"] for _ in range(100)}) == 100
    assert floor.ana.post("/v1/keys").refusal == (422, "QuotaExceeded")


def test_keys_and_revocations_survive_a_restart_and_no_secret_is_ever_written(serve):
    server = serve()
    ana = server.trader("ana", USD=10)
    kept, revoked = new_key(ana), new_key(ana)
    client, dead = key_client(server, kept), key_client(server, revoked)
    ana.delete(f"/v1/keys/{revoked['id']}").ok()
    server.kill()
    log = server.log.read_bytes()
    server.start()

    assert dead.get("/v1/account").status == by_basic(server, revoked).status == 401
    by_basic(server, kept).ok()
    query = f"?access_token={client.token}"
    with private_socket(server.public, query) as socket:
        assert "order" in socket.ask("place", symbol="BTC-USD", side="buy", quantity=1, price=1)
    for bad in f"{query}&after=x", f"{query}x":
        with pytest.raises(Refused):
            private_socket(server.public, bad)
    assert Client(server, f"{client.token}\x01").get("/v1/account").status == 400  # not HTTP
    assert client.all("/v1/orders?status=all")
    server.ops.post("/v1/admin/snapshot").ok()
    assert server.stop() == 0

    master = server.directory / "master.key"
    files = [path for path in server.data.rglob("*") if path.is_file() and path != master]
    written = b"".join([log, server.log.read_bytes(), *(path.read_bytes() for path in files)])
    assert kept["id"].encode() in written
    secrets = [kept["secret"], revoked["secret"], ana.token, client.token]
    assert not any(secret.encode() in written for secret in secrets)
    assert master.read_bytes() not in written
    assert master.stat().st_mode & 0o077 == 0


def test_an_operator_finds_and_revokes_anyones_key(serve):
    server = serve()
    ana = server.trader("ana")
    key, _ = new_key(ana), new_key(server.trader("ben"))
    client = key_client(server, key)
    assert [each["id"] for each in server.ops.all("/v1/admin/keys?trader=ana")] == [key["id"]]
    assert ana.delete(f"/v1/admin/keys/{key['id']}").status == 403
    server.ops.delete(f"/v1/admin/keys/{key['id']}").ok()
    assert client.get("/v1/account").status == 401
