"""Rate guards. Buckets are tested on a given clock, and the server with a rate of one a second."""

import time
from contextlib import contextmanager
from decimal import Decimal

import pytest

from cornhill.access.rates import RateGuards
from cornhill.model.definition import Limit, Scope
from tests.gateway.floor import id_of, key_client, limit, new_key, sequence, shared
from tests.support.server import VENUE
from tests.support.sockets import private_socket

BURST = 6
LIMITED = 429, "RateLimited"

server = shared(
    VENUE.replace("rate = 1000000", f"rate = 1\nburst = {BURST}")
    + limit("trader", "roomy", rate=1000)
    + limit("connection", "roomy", rate=1, burst=BURST),
    scope="module",
)


def guard(guards, connection="c", is_bot=False):
    ids = {Scope.CONNECTION: connection, Scope.TRADER: "ana", Scope.ACCOUNT: "1"}
    return guards.guard("orders", ids, is_bot)


def sized(*limits):
    guards = RateGuards()
    guards.resize(Limit(**{"currency": "USD", "notional": Decimal(1), **each}) for each in limits)
    return guards


def admitted(guard, now):
    return sum(guard.take(now) == 0 for _ in range(2_000))


@pytest.mark.parametrize(("is_bot", "rate", "burst"), [(False, 20, 40), (True, 500, 1000)])
def test_a_bucket_starts_full_refills_at_its_rate_and_saves_up_only_its_burst(is_bot, rate, burst):
    orders = guard(sized(), is_bot=is_bot)
    assert admitted(orders, 0.0) == burst
    assert orders.take(0.0) == pytest.approx(1 / rate)
    assert [admitted(orders, now) for now in (0.5, 1.5, 100.0)] == [rate // 2, rate, burst]


@pytest.mark.parametrize(
    ("limits", "burst"),
    [
        ([{"scope": Scope.DEFAULT, "rate": 50}], 100),
        (
            [{"scope": Scope.DEFAULT, "rate": 5}, {"scope": Scope.TRADER, "id": "ana", "rate": 9}],
            18,
        ),
        ([{"scope": Scope.DEFAULT, "rate": 5, "currency": "EUR"}, {"scope": Scope.DEFAULT}], 10),
        ([{"scope": Scope.ACCOUNT, "id": "1", "rate": 1, "burst": 3}], 3),
        ([{"scope": Scope.CONNECTION, "id": "c", "rate": 999}], 40),
        ([{"scope": Scope.TRADER, "id": "ana", "rate": 1, "enabled": False}], 40),
    ],
)
def test_a_limit_sizes_its_scopes_bucket_and_the_smallest_bucket_decides(limits, burst):
    assert admitted(guard(sized(*limits)), 0.0) == burst


def test_a_refusal_by_one_bucket_takes_nothing_from_the_others():
    guards = sized({"scope": Scope.CONNECTION, "id": "slow", "rate": 1, "burst": 3})
    assert (admitted(guard(guards, "slow"), 0.0), admitted(guard(guards), 0.0)) == (3, 37)


def test_a_request_without_the_bot_role_does_not_refill_a_bots_bucket():
    guards = sized()
    bot, person = guard(guards, is_bot=True), guard(guards)
    admitted(bot, 0.0)
    admitted(person, 0.0)
    assert admitted(bot, 0.0) == 0


@contextmanager
def one_burst():
    """Yields a list for the code of each answer, and checks how many got past the guard."""
    codes, start = [], time.monotonic()
    yield codes
    passed = len(codes) - codes.count("RateLimited")
    assert BURST <= passed <= BURST + time.monotonic() - start
    assert passed < len(codes)


def code(item):
    return item.get("error", item).get("code")


def until_limited(send):
    return next(reply for reply in (send() for _ in range(100)) if reply.refusal == LIMITED)


def test_a_flood_gets_429_with_retry_after_and_writes_nothing(floor):
    floor.ana.get("/v1/account").ok()
    before = sequence(floor.server)
    with one_burst() as codes:
        codes += [code(floor.ana.place("buy", 1, 1).body) for _ in range(100)]
    assert sequence(floor.server) - before == codes.count(None)

    reply = until_limited(lambda: floor.ana.place("buy", 1, 1))
    assert reply.headers["Retry-After"] == "1"
    assert 0 < reply.body["retry_after"] <= 1
    floor.ben.place("buy", 1, 1).ok()
    time.sleep(reply.body["retry_after"] + 0.001)
    floor.ana.place("buy", 1, 1).ok()


def test_labels_keys_and_protocols_do_not_multiply_a_traders_rate(floor):
    server, order = floor.server, floor.order("buy", 1, 1)
    with one_burst() as codes, private_socket(floor.ana) as socket:
        keyed = key_client(server, new_key(floor.ana))
        codes.append(None)  # creating a key takes a token
        for number in range(10):
            for client in server.trader(floor.ana.name, f"n{number}"), keyed:
                codes.append(code(client.post("/v1/orders", order).body))
            codes.append(code(socket.ask("place", **order)))


def test_a_connection_has_a_bucket_of_its_own(floor):
    roomy = floor.trader("roomy")
    keyed = key_client(floor.server, new_key(roomy))
    until_limited(lambda: roomy.place("buy", 1, 1))
    assert {keyed.place("buy", 1, 1).status for _ in range(3 * BURST)} == {200}


def test_each_item_of_a_batch_or_an_array_takes_a_token(floor):
    orders = [floor.order("buy", 1, 1)] * 30
    with one_burst() as codes:
        codes += map(code, floor.ana.post("/v1/orders/batch", {"orders": orders}).ok()["items"])
    with one_burst() as codes, private_socket(floor.ben) as socket:
        socket.send([{"id": 1, "op": "place", **order} for order in orders])
        codes += map(code, socket.answers(30))


def test_an_empty_bucket_is_reported_before_a_bad_structure(floor):
    with one_burst() as codes:
        codes += [code(floor.ana.post("/v1/orders", {}).body) for _ in range(30)]
    with one_burst() as codes:
        codes += map(code, floor.ben.post("/v1/orders/batch", {"orders": [{}] * 30}).ok()["items"])
    with one_burst() as codes, private_socket(floor.cho) as socket:
        codes += [code(socket.ask("place")) for _ in range(30)]


def test_cancels_have_their_own_bucket_and_queries_need_none(floor):
    ana = floor.ana
    path = f"/v1/orders/{id_of(ana.place('buy', 1, 1))}"
    until_limited(lambda: ana.patch(path, {"price": 2}))
    with one_burst() as codes:
        codes += [code(ana.delete(each).body) for each in [path, "/v1/orders"] * 15]
    assert {ana.get(path).ok()["status"] for _ in range(3 * BURST)} == {"cancelled"}
