"""Credit, candles, the ticker and old orders, under a manual clock."""

from datetime import datetime, timedelta

import pytest

from tests.gateway.floor import MANUAL, Floor, id_of, limit, pick, shared
from tests.support.sockets import private_socket

server = shared(
    MANUAL
    + limit("trader", "capped", open_orders=2)
    + limit("trader", "small", notional=1000)
    + limit("trader", "daily", notional=1000),
    scope="module",
)


@pytest.fixture
def move(server):
    """Moves the clock to the next midnight, and gives a function that moves it to a time after."""
    now = datetime.fromisoformat(server.ops.get("/v1/admin/status").ok()["time"])
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)

    def to(**since):
        time = (midnight + timedelta(**since)).isoformat()
        return server.ops.post("/v1/admin/clock", {"to": time}).ok()["time"]

    to()
    return to


def usage(client):
    [limit] = client.get("/v1/account").ok()["limits"]
    return pick(limit["usage"], "reserved", "spent", "open_orders")


def trade(floor, quantity, price):
    floor.ben.place("sell", quantity, price).ok()
    floor.cho.place("buy", quantity, price).ok()


def test_the_clock_moves_only_forward_and_stamps_orders(floor, move):
    now = move(hours=1)
    assert now.endswith("T01:00:00.000000Z")
    assert floor.ana.place("buy", 1, 1).ok()["order"]["created_at"] == now
    for to, refusal in [
        ("2027-01-04T00:00:00Z", (422, "WrongSetting")),
        ("2030-01-01T00:00:00", (400, "Malformed")),
        ("9999-01-01T00:00:00Z", (400, "Malformed")),
    ]:
        assert floor.server.ops.post("/v1/admin/clock", {"to": to}).refusal == refusal


def test_an_order_is_valued_at_its_cost_not_its_limit_price(floor):
    small = floor.trader("small")
    floor.ben.place("sell", 5, 100).ok()
    floor.ben.place("sell", 5, 1000).ok()
    refused = small.place("buy", 10)
    assert refused.refusal == (422, "OrderExceedsLimit")
    assert "limited to 1000 USD" in refused.body["detail"]
    assert "5500" not in refused.body["detail"]  # a sweep's cost would show hidden size

    floor.cho.place("buy", 100, 99).ok()
    assert small.place("sell", 100, 1).refusal == (422, "OrderExceedsLimit")
    assert usage(small) == ("0", "0", 0)


def test_every_exit_releases_its_reservation(floor):
    capped = floor.trader("capped")
    for _ in range(2):
        capped.place("buy", 1, 90).ok()
        capped.place("buy", 1, 90).ok()
        assert capped.place("buy", 1, 90).refusal == (422, "OrderExceedsLimit")
        assert usage(capped) == ("180", "0", 2)
        capped.delete("/v1/orders").ok()
    capped.place("buy", 1, 90).ok()
    capped.place("sell", 1, 90, self_trade="cancel_both").ok()
    floor.ben.place("sell", 10, 98).ok()
    capped.place("buy", 11, 100, time_in_force="ioc").ok()
    assert usage(capped) == ("0", "980", 0)
    assert {each["held"] for each in capped.get("/v1/account").ok()["balances"].values()} == {"0"}


def test_spent_credit_returns_at_exactly_the_day_boundary_and_reserved_credit_stays(floor, move):
    daily = floor.trader("daily")
    floor.ben.place("sell", 9, 100).ok()
    daily.place("buy", 10, 100).ok()
    move(days=1, microseconds=-1)
    assert daily.place("buy", 1, 1).refusal == (422, "OrderExceedsLimit")
    move(days=1)
    assert usage(daily) == ("100", "0", 1)
    daily.place("buy", 9, 100).ok()


def test_an_order_that_the_core_has_forgotten_is_still_found_and_still_too_late(floor, move):
    ana = floor.ana
    bens = id_of(floor.ben.place("sell", 1, 100))
    order = ana.place("buy", 1, 100, client_order_id="X").ok()["order"]
    path = f"/v1/orders/{order['id']}"
    move(days=2)

    assert ana.get(path).ok() == order
    assert ana.all("/v1/orders?client_order_id=X") == [order]
    for reply in ana.delete(path), ana.patch(path, {"price": "99.5"}):
        assert (reply.refusal, reply.body["order"]) == ((409, "TooLate"), order)
    with private_socket(ana) as socket:
        assert socket.ask("cancel", order_id=order["id"]) == {"error": ana.delete(path).body}
    assert ana.delete(f"/v1/orders/{bens}").refusal == (404, "UnknownOrder")

    reused = ana.place("buy", 2, 100, client_order_id="X").ok()["order"]
    assert ana.all("/v1/orders?client_order_id=X&status=all") == [order, reused]


def test_candles_run_without_a_gap_from_the_first_trade_until_now(server, move):
    floor = Floor(server, "ETH")

    def candles(query=""):
        found = server.public.all(f"{floor.path}/candles{query}")
        return [
            (c["time"][11:16], *pick(c, "open", "high", "low", "close", "volume")) for c in found
        ]

    assert candles() == []
    move(seconds=90)
    for price in 100, 103, 99, 101:
        trade(floor, "0.1", price)
    start = move(minutes=3)
    end = move(minutes=4)
    trade(floor, 2, 105)
    move(minutes=5)

    minutes = [
        ("00:01", "100", "103", "99", "101", "0.4"),
        ("00:02", "101", "101", "101", "101", "0"),
        ("00:03", "101", "101", "101", "101", "0"),
        ("00:04", "105", "105", "105", "105", "2"),
        ("00:05", "105", "105", "105", "105", "0"),
    ]
    assert candles() == minutes
    assert candles(f"?start={start}&end={end}") == minutes[2:4]
    assert candles("?interval=1h") == [("00:00", "100", "105", "99", "105", "2.4")]
    move(days=1)
    assert len(candles()) == 24 * 60


def test_the_ticker_shows_the_best_prices_the_last_trade_and_the_past_24_hours(floor, move):
    def ticker(*names):
        return pick(floor.server.public.get(f"{floor.path}/ticker").ok(), *names)

    day = "last", "open", "high", "low", "volume", "value", "trades"
    assert ticker("bid", "ask", *day) == (None, None, None, None, None, None, "0", "0", 0)
    trade(floor, 1, 100)
    move(hours=12)
    trade(floor, 2, 90)
    floor.ana.place("buy", 3, 80).ok()
    floor.ana.place("sell", 4, 95).ok()
    assert ticker("bid", "bid_size", "ask", "ask_size") == ("80", "3", "95", "4")
    assert ticker(*day) == ("90", "100", "100", "90", "3", "280", 2)
    move(hours=24)
    assert ticker(*day) == ("90", "90", "90", "90", "2", "180", 1)
    move(hours=36)
    assert ticker(*day) == ("90", None, None, None, "0", "0", 0)
