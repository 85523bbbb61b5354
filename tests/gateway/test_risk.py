"""What a risk officer can see and do, and that none of it lets an order past a limit."""

import socket
from decimal import Decimal
from random import Random
from urllib.parse import quote, urlencode

import pytest

from tests.gateway.floor import id_of, key_client, new_key, pick, sequence, standing
from tests.support.rigs import RiggedServer, wait_until
from tests.support.sockets import WebSocket, private_socket

OVER = 422, "OrderExceedsLimit"
SCOPES = ["connection", "trader", "customer", "account"]


@pytest.fixture
def ops(manual):
    return manual.server.ops


@pytest.fixture
def ids(manual, ops):
    """Ana's id at each scope. Her customer's holds a slash."""
    ana, customer = manual.ana, f"firm/{manual.symbol}"
    ops.put("/v1/admin/customers", {"id": customer}).ok()
    ops.put("/v1/admin/traders", {"id": ana.name, "customer": customer}).ok()
    return {"connection": ana.name, "trader": ana.name, "customer": customer, "account": ana.id}


def named(scope, id):
    return {"scope": scope, "id": id, "currency": "USD"}


def usage(ops, name):
    return ops.get(f"/v1/admin/usage?{urlencode(name)}").ok()


@pytest.mark.parametrize("scope", SCOPES)
def test_a_limit_counts_what_was_used_before_it_and_while_it_was_off(manual, ops, ids, scope):
    ana, name = manual.ana, named(scope, ids[scope])
    query = f"?{urlencode(name)}"
    ana.place("buy", 3, 100).ok()
    manual.ben.place("sell", 1, 100).ok()
    used = {"used": "300", "reserved": "200", "spent": "100", "debt": "0", "open_orders": 1}
    assert usage(ops, name)["usage"] == used

    limit = ops.put("/v1/admin/limits", name | {"notional": "4e2"}).ok()
    assert pick(limit, "notional", "available", "usage") == ("400", "100", used)
    assert ops.all(f"/v1/admin/limits{query}") == [limit]
    assert ops.all(f"/v1/admin/exposure{query}") == [usage(ops, name)]
    assert ana.place("buy", 1, "100.001").refusal == OVER

    assert ops.post("/v1/admin/limits/disable", name).ok()["available"] is None
    assert ana.place("buy", 2, 100).status == (422 if scope == "trader" else 200)
    ops.post("/v1/admin/limits/enable", name).ok()
    assert ana.place("buy", 1, "100.001").refusal == OVER

    ops.delete(f"/v1/admin/limits{query}").ok()
    ana.place("buy", 2, 100).ok()
    assert ops.delete(f"/v1/admin/limits{query}").refusal == (404, "NotFound")
    assert ops.post("/v1/admin/limits/enable", name).refusal == (404, "NotFound")


@pytest.mark.parametrize("scope", ["trader", "customer"])
def test_no_route_label_or_admin_call_passes_a_limit_or_refunds_usage(manual, ops, ids, scope):
    random, ana, name = Random(scope), manual.ana, named(scope, ids[scope])
    clients = [ana, manual.trader(ana.name, "other"), key_client(manual.server, new_key(ana))]
    limit, trader = name | {"notional": 2500}, {"id": ana.name, "customer": ids["customer"]}
    switch = {"scope": scope, "id": ids[scope]}
    detours = [
        [("POST", "limits/disable", name), ("POST", "limits/enable", name)],
        [("DELETE", f"limits?{urlencode(name)}", None), ("PUT", "limits", limit)],
        [("PUT", "limits", limit | {"notional": 0}), ("POST", "definition", {"limits": [limit]})],
        [("DELETE", f"traders/{ana.name}", None), ("PUT", "traders", trader)],
        [("POST", "kill-switches/on", switch), ("POST", "kill-switches/off", switch)],
    ]
    ops.put("/v1/admin/limits", limit).ok()
    manual.ben.place("sell", 500, 100).ok()
    codes = set()
    for turn in range(45):
        client, order = random.choice(clients), manual.order("buy", 2, random.choice([99, 100]))
        if turn % 3 == 0:
            codes.add(client.post("/v1/orders", order).body.get("code"))
        elif turn % 3 == 1:
            client.post("/v1/orders/batch", {"orders": [order, order]}).ok()
        else:
            with private_socket(client, "?stream=false") as desk:
                if placed := desk.ask("place", **order).get("order"):
                    desk.ask("amend", order_id=placed["id"], quantity=5)
        for method, path, body in random.choice(detours):
            ops.request(method, f"/v1/admin/{path}", body).ok()

        orders = [each for one in clients[:2] for each in one.all("/v1/orders?status=all")]
        spent = sum(Decimal(each["filled_value"]) for each in orders)
        reserved = sum(Decimal(each["remaining"]) * Decimal(each["price"]) for each in orders)
        figures = pick(usage(ops, name)["usage"], "spent", "reserved")
        assert tuple(map(Decimal, figures)) == (spent, reserved)
        assert spent + reserved <= 2500
    assert codes == {None, "OrderExceedsLimit"}


def test_reservations_page_by_order_across_a_scopes_accounts(manual, ops, ids):
    ana, other = manual.ana, manual.trader(manual.ana.name, "other")
    orders = [id_of(client.place("buy", 1, n)) for n, client in enumerate([ana, other] * 2, 1)]
    bens = id_of(manual.ben.place("buy", 1, 9))
    path = f"/v1/admin/reservations?scope=customer&id={ids['customer']}"
    first = ops.get(f"{path}&limit=3").ok()
    last = ops.get(f"{path}&limit=3&after={first['next']}").ok()
    found = [pick(each, "order_id", "amount") for each in first["items"] + last["items"]]
    assert (found, last["next"]) == (list(zip(orders, "1234", strict=True)), None)
    assert {scope: first["items"][0][scope] for scope in SCOPES} == ids

    newest = ops.get("/v1/admin/reservations?newest_first=true&limit=2").ok()["items"]
    assert [each["order_id"] for each in newest] == [bens, orders[-1]]
    assert ops.get("/v1/admin/reservations?scope=trader").refusal == (400, "Malformed")


def test_a_correction_counts_once_and_never_takes_usage_below_zero(manual, ops):
    def correct(id, amount, kind="correction"):
        body = {"id": f"{manual.symbol}/{id}", "kind": kind, "amount": amount, "currency": "USD"}
        return ops.post("/v1/admin/corrections", body | {"scope": "trader", "scope_id": name})

    name = manual.ana.name
    ops.put("/v1/admin/limits", named("trader", name) | {"notional": 100}).ok()
    for _ in range(2):
        assert correct("a", "60.5", "clearing").ok()["available"] == "39.5"
    assert manual.ana.place("buy", 1, 40).refusal == OVER
    assert correct("a", 1).status == 409
    assert correct("b", -1, "clearing").refusal == (422, "WrongQuantity")
    assert correct("c", -999).ok()["available"] == "100"


def test_participants_are_listed_changed_and_removed(manual, ops, ids):
    ana, customer = manual.ana, f"/v1/admin/customers/{quote(ids['customer'], safe='')}"
    for table, record, code in [
        ("customers", {"id": ids["customer"], "enabled": False}, "WrongUserId"),
        ("connections", {"id": ana.name, "books": ["dark"]}, "WrongUserId"),
        ("traders", {"id": ana.name}, "WrongOrderBook"),
        ("connections", {"id": ana.name, "suspended": True}, "ClientSuspended"),
    ]:
        assert ops.put(f"/v1/admin/{table}", record).ok() in ops.all(f"/v1/admin/{table}")
        assert ana.place("buy", 1, 1).refusal == (422, code)
    ops.delete(f"/v1/admin/connections/{ana.name}").ok()
    ana.place("buy", 1, 1).ok()

    ops.put("/v1/admin/traders", {"id": ana.name, "customer": ids["customer"]}).ok()
    assert ops.delete(customer).refusal == (422, "WrongSetting")
    ops.delete(f"/v1/admin/traders/{ana.name}").ok()
    assert ops.delete(customer).ok()["id"] == ids["customer"]
    assert ops.delete(customer).refusal == (404, "NotFound")


@pytest.mark.parametrize("scope", [*SCOPES, "venue"])
def test_a_kill_switch_cancels_and_blocks_until_it_is_off(manual, ops, ids, scope):
    ana, switch = manual.ana, {"scope": scope, "id": ids.get(scope)}
    stop = id_of(ana.place("sell", 1, trigger_price=5))
    bens = id_of(manual.ben.place("buy", 1, 1))
    working = len(ops.all("/v1/admin/reservations"))
    thrown = ops.post("/v1/admin/kill-switches/on", switch).ok()
    assert thrown == switch | {"cancelled_orders": working if scope == "venue" else 1}
    assert ops.all("/v1/admin/kill-switches") == [switch]
    assert standing(ana, stop) == ("cancelled", "kill_switch")
    assert (standing(manual.ben, bens)[0] == "open") == (scope != "venue")
    assert ana.place("buy", 1, 1).refusal == (422, "ClientSuspended")
    ops.post("/v1/admin/kill-switches/off", switch).ok()
    ana.place("buy", 1, 1).ok()


def used_by(message):
    return {(each["scope"], each["id"]): each["usage"]["used"] for each in message["items"]}


def test_exposure_streams_a_snapshot_and_then_only_the_newest_of_what_changed(manual, ops, ids):
    manual.ben.place("buy", 1, 7).ok()
    with WebSocket(ops, "/v1/ws/ops") as stream:
        first = stream.receive()
        assert pick(first, "type", "snapshot") == ("risk.exposure", True)
        assert sorted(first["items"], key=str) == sorted(ops.all("/v1/admin/exposure"), key=str)

        manual.ana.post("/v1/orders/batch", {"orders": [manual.order("buy", 1, 1)] * 50}).ok()
        message = stream.receive()
        assert pick(message, "snapshot", "sequence") == (False, sequence(manual.server))
        assert used_by(message) == dict.fromkeys(ids.items(), "50")
        manual.ana.delete("/v1/orders").ok()
        assert used_by(stream.receive()) == dict.fromkeys(ids.items(), "0")

        ops.put("/v1/admin/limits", named("account", manual.cho.id) | {"notional": 5}).ok()
        assert [each["available"] for each in stream.receive()["items"]] == ["5"]


def test_the_exposure_stream_closes_when_its_key_is_revoked(manual, ops):
    key = new_key(ops)
    with WebSocket(key_client(manual.server, key), "/v1/ws/ops") as stream:
        ops.delete(f"/v1/keys/{key['id']}").ok()
        assert stream.rest()[1].code == 1008


def test_exposure_waits_for_the_disk_and_a_revoked_keys_buckets_are_freed(tmp_path):
    with RiggedServer(tmp_path) as server:
        ana = server.trader("ana", USD=100)
        with WebSocket(server.ops, "/v1/ws/ops") as stream, private_socket(ana) as desk:
            stream.receive()
            with server.disk.holding_syncs():
                order = {"symbol": "BTC-USD", "side": "buy", "price": 5, "quantity": 1}
                desk.send({"id": 1, "op": "place", **order})
                wait_until(lambda: server.venue.committer.batch.waiters)
                stream.socket.setblocking(False)
                with pytest.raises(BlockingIOError):
                    stream.socket.recv(1, socket.MSG_PEEK)
            stream.socket.settimeout(30)
            assert used_by(stream.receive())["trader", "ana"] == "5"

        key, buckets = new_key(ana), server.venue.callers._guards.buckets
        key_client(server, key).get("/v1/account").ok()
        assert ("connection", key["id"]) in buckets
        ana.delete(f"/v1/keys/{key['id']}").ok()
        assert ("connection", key["id"]) not in buckets
