"""Every shape of order as a client sees it, alike over HTTP, in a batch and on the socket."""

import json

import pytest

from tests.gateway.floor import Floor, id_of, pass_time, pick, sequence, standing, time_in
from tests.support.sockets import market_socket, private_socket


def by_http(client, order):
    reply = client.post("/v1/orders", order)
    return reply.body if reply.status == 200 else {"error": reply.body}


def by_batch(client, order):
    return client.post("/v1/orders/batch", {"orders": [order]}).ok()["items"][0]


def by_socket(client, order):
    with private_socket(client, "?stream=false") as socket:
        return socket.ask("place", **order)


@pytest.fixture(params=[by_http, by_batch, by_socket])
def place(request, manual):
    """Places an order of Ana's on a market of 5 at 100 and 5 at 104."""
    manual.ben.place("buy", 5, 100).ok()
    manual.ben.place("sell", 5, 104).ok()
    return lambda *order, **terms: request.param(manual.ana, manual.order(*order, **terms))


def test_each_resting_shape_reports_its_terms(manual, place):
    later = time_in(manual.server, hours=1)
    manual.operate("outside-quote", bid=99, ask=105, valid_until=later).ok()
    peg = {"type": "pegged", "peg": "primary"}
    for terms, more in [
        ({"time_in_force": "day"}, {}),
        ({"expire_at": later}, {"time_in_force": "gtd"}),
        ({"display_quantity": "1"}, {}),
        ({"hidden": True}, {}),
        ({"trigger_price": "110"}, {"status": "waiting"}),
        (peg, {"pegged_price": "101"}),
        (peg | {"peg": "midpoint", "hidden": True}, {"pegged_price": "101"}),
    ]:
        order = place("buy", 3, 101, **terms)["order"]
        assert order == order | {"status": "open"} | terms | more
        assert manual.ana.get(f"/v1/orders/{order['id']}").ok() == order
    for terms, price in [
        ({"peg_reference": "outside", "peg_offset": "-0.5"}, "98.5"),
        ({"peg": "market", "peg_offset": -4}, "100"),
    ]:
        assert place("buy", 1, 101, **peg | terms)["order"]["pegged_price"] == price
    assert manual.depth()[0] == [["101", "10"], ["100", "6"], ["98.5", "1"]]


def test_each_taking_shape_trades_what_it_may(manual, place):
    def filled(*order, **terms):
        return pick(place(*order, **terms)["order"], "filled", "reason")

    manual.cho.place("sell", 9, 103, hidden=True).ok()
    assert filled("buy", 6, 104, bypass=True, time_in_force="ioc") == ("5", "unfilled")
    manual.operate("outside-quote", ask=102, valid_until=time_in(manual.server, hours=1)).ok()
    assert filled("buy", 1, 103, price_protection="cancel") == ("0", "price_protection")
    assert filled("sell_short", 1, 100, capacity="principal", currency="USD") == ("1", None)

    other = manual.trader(manual.ana.name, "other")
    other.get("/v1/account").ok()  # it exists from its first use
    cross = {"cross_type": "internal", "counterparty": other.id, "time_in_force": "ioc"}
    assert filled("buy", 2, 101, bypass=True, **cross) == ("2", None)
    [fill] = other.all("/v1/fills")
    assert pick(fill, "side", "price", "quantity") == ("sell", "101", "2")


def test_a_check_refuses_exactly_as_placing_does(manual, place):
    with private_socket(manual.ana) as socket:
        for code, terms in {
            "Malformed": {"peg_offset": 1},
            "InvalidSecurityId": {"isin": "US0378331005"},
            "WrongCurrency": {"currency": "EUR"},
            "WrongOrderType": {"type": "pegged"},
            "WrongTimeInForce": {"expire_at": "2000-01-01T00:00:00Z"},
            "MismatchPriceTicksize": {"trigger_price": "1.0001"},
            "WrongMaxFloor": {"display_quantity": 2000},
            "WrongBypassMarker": {"bypass": True},
            "InvalidEntitlement": {"regulation_tag": "insider"},
            "WrongPriceProtection": {"price_protection": "reprice"},
            "InsufficientFunds": {},
        }.items():
            problem = place("buy", 2000, 101, **terms)["error"]
            assert problem["code"] == code
            order = manual.order("buy", 2000, 101, **terms)
            assert manual.ana.post("/v1/orders/check", order).body == problem
            assert socket.ask("check", **order) == {"error": problem}


def test_a_check_changes_nothing_and_names_the_order_that_it_would_repeat(manual):
    ana, order = manual.ana, manual.order("buy", 1, 100, client_order_id="x")
    manual.ben.place("sell", 1, 100).ok()
    ana.get("/v1/account").ok()
    with private_socket(ana) as socket:
        before = sequence(manual.server)
        decision = ana.post("/v1/orders/check", order).ok()
        assert decision == socket.ask("check", **order)
        assert (decision["accepted"], decision["original"]) == (True, None)
        assert (sequence(manual.server), socket.pushed) == (before, [])
    placed = ana.post("/v1/orders", order).ok()["order"]
    assert ana.post("/v1/orders/check", order).ok()["original"] == placed


def test_an_amend_moves_the_expiry_and_the_amounts_on_both_protocols(manual):
    server, ana = manual.server, manual.ana
    soon, later, latest = (time_in(server, minutes=n) for n in (1, 2, 3))
    id = id_of(ana.place("buy", 5, 100, expire_at=soon, display_quantity=1))
    order = ana.patch(f"/v1/orders/{id}", {"expire_at": later, "quantity": 6}).ok()["order"]
    assert pick(order, "expire_at", "quantity", "price") == (later, "6", "100")
    with private_socket(ana) as socket:
        order = socket.ask("amend", order_id=id, expire_at=latest, price=99.5)["order"]
        assert pick(order, "expire_at", "quantity", "price") == (latest, "6", "99.5")
        pass_time(server, minutes=3, microseconds=-1)
        assert standing(ana, id) == ("open", None)
        pass_time(server, microseconds=1)
        assert pick(socket.receive()["order"], "status", "updated_at") == ("expired", latest)


def test_waiting_stops_are_among_open_orders_and_every_status_can_be_listed(manual):
    ana = manual.ana
    ids = {
        "waiting": id_of(ana.place("sell", 1, trigger_price=50, client_order_id="stop")),
        "open": id_of(ana.place("buy", 1, 90)),
        "filled": id_of(ana.place("buy", 1, 100)),
        "cancelled": id_of(ana.place("buy", 1, 1, time_in_force="ioc")),
        "expired": id_of(ana.place("buy", 1, 1, expire_at=time_in(manual.server, seconds=1))),
    }
    manual.ben.place("sell", 1, 100).ok()
    pass_time(manual.server, seconds=1)

    def listed(query):
        return [order["id"] for order in ana.all(f"/v1/orders{query}")]

    assert listed("") == listed("?status=open") == [ids["waiting"], ids["open"]]
    assert listed("?status=open&client_order_id=stop") == [ids["waiting"]]
    assert listed("?status=all") == list(ids.values())
    for status in ids.keys() - {"open"}:
        assert listed(f"?status={status}") == [ids[status]]


def test_a_credit_market_takes_a_members_own_limit_and_shows_what_is_owed(manual_server):
    floor = Floor(manual_server, settlement="credit")
    assert floor.ana.place("sell_short", 2000, 1).refusal == (422, "OrderExceedsLimit")
    for trader, side in (floor.ana, "sell_short"), (floor.ben, "buy"):
        limit = {"scope": "trader", "id": trader.name, "currency": "USD", "notional": 2000}
        manual_server.ops.put("/v1/admin/limits", limit).ok()
        trader.place(side, 2000, 1).ok()
    balance = floor.ana.get("/v1/account").ok()["balances"]["BTC"]
    assert balance == {"total": "-1000", "held": "0", "credit": "-2000"}


def test_no_public_route_or_message_differs_with_hidden_size(manual_server):
    paths = manual_server.public.get("/openapi.json").ok()["paths"]
    paths = [path for path in paths if path.startswith("/v1/markets/")]

    def public_view(unseen):
        floor = Floor(manual_server)
        seen = []

        def look():
            seen.extend(floor.server.public.get(p.format(symbol=floor.symbol)).ok() for p in paths)

        with market_socket(manual_server, floor.symbol) as feed:
            seen.append(feed.receive())
            iceberg = id_of(floor.ana.place("sell", unseen, 100, display_quantity=2))
            floor.ana.place("sell", unseen, 101, hidden=True).ok()
            floor.ana.place("buy", unseen, 1, trigger_price=200).ok()
            floor.ben.place("buy", 3, 100).ok()
            floor.ana.patch(f"/v1/orders/{iceberg}", {"quantity": unseen - 1}).ok()
            look()
            floor.operate("phase", phase="pre_open").ok()
            floor.ben.place("buy", 5, 101, time_in_force="day").ok()
            look()
            while seen[-1].get("type") != "phase" or not seen[-1]["indicative_price"]:
                seen.append(feed.receive())
            floor.operate("phase", phase="open").ok()
            seen += feed.until("phase")
            look()
        text = json.dumps(seen).replace(floor.symbol, "")
        return json.loads(text, object_hook=lambda record: record | {"trade_id": None})

    assert public_view(20) == public_view(400)
