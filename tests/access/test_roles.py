"""No token reaches another account's data or a route outside its roles.

The routes come from the server's own table, so a new one is covered as soon as it exists.
"""

import hashlib
import json
import re

import jwt
import pytest

from cornhill.access.keyring import Keyring, new_environment_id
from cornhill.access.tokens import Issuer
from cornhill.model.records import Role
from tests.gateway.floor import id_of, key_client, new_key, pick, sequence
from tests.support.outside import IDLE_FEED
from tests.support.server import Client
from tests.support.sockets import Refused, private_socket

PRIVATE_SOCKET = "GET", "/v1/ws/private"
OPS_SOCKET = "GET", "/v1/ws/ops"
PUBLIC = "/v1/markets", "/v1/quotes", "/v1/indices", "/v1/health", "/v1/token", "/openapi.json"
RISKS = "/(limits|exposure|usage|reservations|reservation-trail|corrections|kill-switches|ws/ops)"
RISKS += "|/(greeks|positions|accounts|calls|liquidations|deleveragings|insurance|what-if)"
RISKS += "|/(settlements|obligations|splits)"
PARTICIPANTS = "/(customers|traders|connections|keys)"


@pytest.fixture(scope="module")
def routes(server):
    paths = server.public.get("/openapi.json").ok()["paths"]
    listed = [(method.upper(), path) for path in paths for method in paths[path]]
    return [*listed, PRIVATE_SOCKET, OPS_SOCKET]


def allowed(path, method="GET"):
    """The roles that may call a route; None for everyone. Unless stated, it is for trading."""
    if path.startswith((*PUBLIC, "/v1/session")):
        return None
    if path.startswith("/v1/keys"):
        return {"trader", "bot", "ops", "risk"}
    if not path.startswith(("/v1/admin", "/v1/ws/ops", "/v1/events", "/metrics")):
        return {"trader", "bot"}
    questions = "/policy-sets/test", "/relations/check", "/what-if"
    only_reads = method == "GET" or path.endswith(questions)
    is_risk = re.search(RISKS, path) or (only_reads and re.search(PARTICIPANTS, path))
    return {"ops", *(["auditor"] if only_reads else []), *(["risk"] if is_risk else [])}


def call(client, method, path, id="0", body=None):
    return client.request(method, re.sub("{.*?}", id, path), body)


@pytest.mark.parametrize("role", Role)
def test_a_role_reaches_its_own_routes_and_no_others(server, routes, role):
    client = Client(server, server.token(f"only-{role}", role))
    for method, path in routes:
        status = call(client, method, path).status
        assert status != 401
        if path == "/v1/session/end":  # only for a token that a sign-in link gave
            assert status == 403
            continue
        assert (status == 403) == (role not in (allowed(path, method) or Role)), (method, path)


def bad_tokens(server, folder):
    good = server.token("ana", *Role)
    claims = jwt.decode(good, options={"verify_signature": False})
    head, _, signature = good.split(".")
    other_claims = server.token("ben", *Role).split(".")[1]
    other_venue = Issuer(Keyring(folder, new_environment_id(folder)))
    same_master_key = Issuer(Keyring(server.directory, new_environment_id(server.directory)))
    return {
        "missing": None,
        "empty": "",
        "junk": "junk",
        "not text": "\xff.\xfe.\xfd",
        "expired": server.token("ana", *Role, seconds=-1),
        "altered": f"{head}.{other_claims}.{signature}",
        "unsigned": jwt.encode(claims, None, "none"),
        "of another venue": other_venue.issue("ana", Role, 60),
        "of another environment": same_master_key.issue("ana", Role, 60),
    }


def test_a_bad_token_gets_401_on_every_private_route_and_writes_nothing(server, routes, tmp_path):
    before = sequence(server)
    for kind, token in bad_tokens(server, tmp_path).items():
        for method, path in routes:
            if allowed(path):
                refusal = call(Client(server, token), method, path).refusal
                assert refusal == (401, "Unauthenticated"), (kind, method, path)
    assert sequence(server) == before


def test_market_data_needs_no_token(server, routes):
    server.ops.put("/v1/admin/feeds", IDLE_FEED).ok()
    server.ops.put("/v1/admin/indices", {"name": "BTC-USD", "method": "manual"}).ok()
    for method, path in routes:
        if method == "GET" and not allowed(path):
            assert call(server.public, method, path, "BTC-USD").status == 200


def test_no_route_shows_or_changes_what_is_another_accounts(floor, routes):
    server, victim = floor.server, floor.ana
    filled = id_of(victim.place("buy", 1, "77.777", client_order_id="hers-1"))
    floor.ben.place("sell", 1, 1).ok()
    working = id_of(victim.place("buy", 1, "77.777", client_order_id="hers-2"))
    key = new_key(victim)
    views = ["/v1/account", "/v1/orders?status=all", "/v1/fills", "/v1/ledger", "/v1/keys"]
    before = [victim.get(path).ok() for path in views]

    sibling = server.trader(victim.name, "other")
    strangers = [floor.cho, sibling, key_client(server, new_key(sibling))]
    queries = [f"/v1/fills?order_id={filled}", "/v1/orders?client_order_id=hers-1", *views]
    for stranger in strangers:
        seen = [stranger.get(path).ok() for path in queries]
        for method, path in routes:
            for id in (filled, working, key["id"], victim.id) if allowed(path) else ():
                reply = call(
                    stranger, method, path, id, {"price": 5} if method == "PATCH" else None
                )
                assert "{id}" not in path or reply.status in (403, 404), (method, path)
                seen.append(reply.body if reply.status == 200 else reply.body.get("order"))
        with private_socket(stranger, "?after=0") as socket:
            for op, more in ("cancel", {}), ("amend", {"price": 5}):
                assert socket.ask(op, order_id=working, **more)["error"]["code"] == "UnknownOrder"
            seen += [socket.ask("cancel_all"), socket.pushed]
        assert not re.search(f'price": "77.777|hers-|{key["id"]}|{victim.id}', json.dumps(seen))
    assert [victim.get(path).ok() for path in views] == before


def test_a_private_stream_says_nothing_of_the_other_side(floor):
    other = floor.trader(floor.ana.name, "other")
    with private_socket(floor.ana) as socket:
        other.place("sell", 1, 100).ok()
        floor.ben.place("buy", 1, 100).ok()
        socket.ask("cancel_all")
        assert socket.pushed == []


def test_a_token_in_the_query_works_on_the_private_socket_alone(floor, routes):
    public, token = floor.server.public, floor.server.token(floor.ana.name, *Role)
    for method, path in routes:
        if allowed(path) and (method, path) != PRIVATE_SOCKET:
            assert call(public, method, f"{path}?access_token={token}").status == 401
    with private_socket(public, f"?access_token={token}") as socket:
        order = socket.ask("place", **floor.order("buy", 1, 1))["order"]
    assert floor.ana.all("/v1/orders") == [order]
    with private_socket(public, f"?access_token={token}&account=empty") as socket:
        assert socket.ask("cancel_all") == {"items": []}
    with pytest.raises(Refused, match="Unauthenticated"):
        private_socket(public, f"?access_token={token}x")


@pytest.mark.parametrize(("subject", "label"), [("zoë", None), ("a/b", "Hedge_2-x")])
def test_an_accounts_id_is_the_first_63_bits_of_a_hash(server, subject, label):
    digest = hashlib.sha256(f"{subject}/{label or 'main'}".encode()).digest()
    account = server.trader(subject, label).get("/v1/account").ok()
    assert pick(account, "id", "trader") == (str(int.from_bytes(digest[:8]) >> 1), subject)


def test_a_label_is_letters_digits_dashes_and_underscores(server):
    for label in "", "a/b", "a b", "é", "x" * 65:
        assert server.trader("ana", label).get("/v1/account").refusal == (400, "Malformed")


def test_a_trader_has_at_most_100_accounts(server):
    def account(number):
        return server.trader("many", f"n{number}").get("/v1/account")

    assert len({account(number).ok()["id"] for number in range(100)}) == 100
    assert account(100).refusal == (422, "QuotaExceeded")
    account(0).ok()
