import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cornhill.client import Client, Code, OutcomeUnknown, Refusal, Unreachable
from tests.support.go_between import http_reply, refusing

PLACE, AMEND, CANCEL = b"POST /v1/orders", b"PATCH", b"DELETE"


def limit_rate(venue, name, rate, burst):
    limit = {"scope": "trader", "id": name, "currency": "USD", "notional": 10**6}
    venue.operator.request("PUT", "/v1/admin/limits", limit | {"rate": rate, "burst": burst})


def bids(count):
    return [{"symbol": "BTC-USD", "side": "buy", "quantity": 1, "price": 1}] * count


@pytest.fixture
def dead():
    """An address of our own, at which nothing listens."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def test_a_place_whose_reply_is_lost_has_one_effect_and_gives_its_fills(relay, connect, other):
    other.place("BTC-USD", "sell", 5, 100)
    client = connect(relay.url)
    relay.lose_reply(PLACE)
    result = client.place("BTC-USD", "buy", 1, 100)
    assert relay.count(PLACE) == 2
    assert client.orders(status="all") == [result.order]
    assert [fill.quantity for fill in result.fills] == ["1"]


@pytest.mark.parametrize("lost", ["lose_reply", "lose_request"])
def test_a_lost_amend_or_cancel_is_sent_again_only_if_it_did_not_happen(relay, connect, lost):
    client = connect(relay.url)
    order = client.place("BTC-USD", "buy", 1, 99).order
    getattr(relay, lost)(AMEND)
    assert client.amend(order.id, price="98.50", quantity=2).order.remaining == "2"
    getattr(relay, lost)(CANCEL)
    assert client.cancel(order.id).order.status == "cancelled"
    assert relay.count(AMEND) == relay.count(CANCEL) == (1 if lost == "lose_reply" else 2)


def test_a_lost_amend_that_filled_the_order_is_not_too_late(relay, connect, other):
    other.place("BTC-USD", "sell", 1, 100)
    client = connect(relay.url)
    order = client.place("BTC-USD", "buy", 1, 99).order
    relay.lose_reply(AMEND)
    result = client.amend(order.id, price=100)
    assert (result.order.status, len(result.fills)) == ("filled", 1)


def test_a_lost_cancel_of_a_filled_order_is_too_late(relay, connect, other):
    client = connect(relay.url)
    order = client.place("BTC-USD", "buy", 1, 100).order
    other.place("BTC-USD", "sell", 1, 100)
    relay.lose_reply(CANCEL)
    with pytest.raises(Refusal, match=r"TooLate.*filled"):
        client.cancel(order.id)


def test_a_lost_cancel_all_says_that_its_list_may_lack_orders(relay, connect):
    client = connect(relay.url)
    client.place("BTC-USD", "buy", 1, 99)
    relay.lose_reply(CANCEL)
    assert (client.cancel_all(), client.orders()) == (([], False), [])


def test_a_lost_amend_that_the_order_cannot_show_is_unknown(relay, connect):
    client = connect(relay.url)
    client.place("BTC-USD", "sell", 1, 100)
    order = client.place("BTC-USD", "buy", 2, 99, self_trade="decrement").order
    relay.lose_reply(AMEND)
    with pytest.raises(OutcomeUnknown, match="self_trade"):
        client.amend(order.id, price=100, quantity=5)
    assert client.order(order.id).remaining == "4"


@pytest.mark.parametrize("code", [Code.UNAUTHENTICATED, Code.RATE_LIMITED, Code.RISK_UNAVAILABLE])
def test_after_a_lost_reply_only_the_core_can_say_refused(venue, relay, connect, code):
    client = connect(relay.url, patience=0.3)
    relay.lose_reply(PLACE, then=lambda: setattr(relay, "answer", refusing(code)))
    with pytest.raises(OutcomeUnknown) as unknown:
        client.place("BTC-USD", "buy", 1, 99)
    [id] = unknown.value.client_order_ids
    [order] = connect(venue.url).orders(client_order_id=id)

    relay.answer = None
    relay.lose_reply(CANCEL, then=lambda: setattr(relay, "answer", refusing(code)))
    with pytest.raises(OutcomeUnknown):
        client.cancel(order.id)


def test_another_route_is_not_repeated_unless_it_is_said_to_be_safe(relay, connect):
    client = connect(relay.url)
    relay.lose_reply(b"POST")
    with pytest.raises(OutcomeUnknown):
        client.request("POST", "/v1/keys", {})
    relay.lose_reply(b"GET")
    assert len(client.request("GET", "/v1/keys")["items"]) == 1
    relay.lose_reply(b"POST")
    assert client.request("POST", "/v1/dead-man", {"timeout": 0}, repeatable=True)


def test_a_rate_limit_is_waited_out_without_a_flood(venue, name, relay, connect):
    limit_rate(venue, name, rate=10, burst=1)
    client = connect(relay.url)
    for order in bids(4):
        client.place(**order)
    assert len(client.orders()) == 4
    assert relay.count(PLACE) <= 10


def test_a_wait_beyond_the_clients_patience_is_refused_at_once(relay, connect):
    relay.answer = refusing(Code.RATE_LIMITED, Retry_After=3600)
    with pytest.raises(Refusal, match="RateLimited"):
        connect(relay.url).place("BTC-USD", "buy", 1, 1)
    assert relay.count(PLACE) == 1


def test_a_lost_batch_that_meets_a_rate_limit_places_each_order_once(venue, name, relay, connect):
    limit_rate(venue, name, rate=20, burst=3)
    client = connect(relay.url)
    relay.lose_reply(PLACE)
    items = client.place_batch(bids(6))
    assert [item.order for item in items] == client.orders()
    assert len(items) == 6


def test_an_expired_token_is_renewed_by_key_or_function_and_else_refused(venue, name, connect):
    expired = venue.token(name, seconds=-1)
    key = connect(venue.url).request("POST", "/v1/keys", {})
    tokens = iter([venue.token(name)])
    for options in [
        {"key": (key["id"], key["secret"])},
        {"key": (key["id"], key["secret"]), "token": expired},
        {"token": lambda: next(tokens)},
    ]:
        client = connect(venue.url, **options)
        assert client.account().trader == client.account().trader == name
    for options in [{"token": expired}, {"token": lambda: expired}, {"key": (key["id"], "wrong")}]:
        with pytest.raises(Refusal, match="Unauthenticated"):
            connect(venue.url, **options).account()


def test_dead_busy_and_silent_nodes_are_passed_over_once(venue, dead, relays, connect):
    busy, silent = relays(), relays()
    busy.answer = refusing(Code.RISK_UNAVAILABLE, Retry_After=3600)
    silent.on_request = lambda chunk: b""
    client = connect([dead, busy.url, silent.url, venue.url], timeout=0.5)
    for order in bids(2):
        client.place(**order)
    assert len(client.orders()) == 2
    assert busy.count(PLACE) == silent.count(PLACE) == 1


def test_a_request_that_was_never_sent_is_not_in_doubt(dead, connect):
    with pytest.raises(Unreachable, match=dead):
        connect(dead, patience=0.1).place("BTC-USD", "buy", 1, 1)


def test_a_follower_leads_to_a_given_address_and_nowhere_else(relays, connect):
    follower, leader = relays(), relays()
    follower.answer = http_reply(307, Location=f"{leader.url}/v1/account")
    for call in ("account", "updates"):
        with pytest.raises(Unreachable, match="add it to the client's addresses"):
            getattr(connect(follower.url, patience=0.1), call)()
    assert leader.heard == []

    follower.heard = []
    client = connect([follower.url, leader.url])
    assert client.account() == client.account()
    assert follower.count(b"GET") == 1
    assert client.updates().is_live


def test_orders_placed_through_a_kill_and_restart_each_happen_once(venue, name, connect):
    has_begun, has_restarted = threading.Event(), threading.Event()

    def restart():
        has_begun.wait(60)
        venue.kill()
        venue.start()
        has_restarted.set()

    client, ids = connect(venue.url, patience=120), []
    with ThreadPoolExecutor() as pool:
        restarting = pool.submit(restart)
        while not restarting.done():
            ids.append(client.place("BTC-USD", "buy", "0.001", 1).order.id)
            if len(ids) == 20:
                has_begun.set()
    assert has_restarted.is_set()
    with Client(venue.url, token=venue.token(name)) as witness:
        assert [order.id for order in witness.orders(status="all")] == ids
