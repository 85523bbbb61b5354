"""Feeds on a real server, from outside venues on loopback."""

import itertools
import os
import signal
from decimal import Decimal
from pathlib import Path

import pytest

from cornhill.wire import itch
from tests.support.outside import IDLE_FEED, OutsideVenue, eventually, feed_workers
from tests.support.server import VENUE, cornhill
from tests.support.sockets import market_socket

FED = VENUE.replace('step = "0.0001"', 'step = "0.0001"\noutside_quotes = true')
STILL = FED.replace('"test"', '"test"\nclock = "manual"\nstart = 2027-01-04T00:00:00Z')
"""Unless this clock is moved by seconds, whatever goes has been withdrawn, and has not lapsed."""


@pytest.fixture
def outside():
    venues = []

    def start(*args):
        venues.append(OutsideVenue(*args))
        return venues[-1]

    yield start
    for venue in venues:
        venue.close()


def median(*venues, **terms):
    parts = [{"symbol": "BTC-USD", "venue": venue} for venue in venues]
    return {"name": "BTC", "method": "median", "constituents": parts, **terms}


def best(server):
    quote = server.public.get("/v1/quotes/BTC-USD").ok()
    return quote["bid"], quote["ask"]


def level(server):
    return server.public.get("/v1/indices/BTC").ok()["value"]


def health(server, feed):
    return server.ops.get(f"/v1/admin/feeds/{feed}").ok()["health"]


def protected(trader, **terms):
    return trader.place("buy", "1", "200", price_protection="reprice", **terms)


def has_outside_quote(trader):
    reply = protected(trader, time_in_force="ioc")
    assert reply.status == 200 or reply.refusal == (422, "WrongPriceProtection")
    return reply.status == 200


def has_ended(pid):
    try:
        return not Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return True


def test_a_feed_added_while_trading_reaches_the_quote_a_peg_protection_and_an_index(serve, outside):
    server = serve(FED)
    ana, ops = server.trader("ana", USD=10_000), server.ops
    ana.place("buy", "1", "90").ok()
    assert not has_outside_quote(ana)
    assert feed_workers(server) == []

    a, b = outside("AAAA", "99.995", "100.405"), outside("BBBB", "99.90", "100.405")
    for venue in a, b:
        ops.post("/v1/admin/feeds", venue.feed()).ok()
    ops.post("/v1/admin/indices", median("AAAA", "BBBB")).ok()
    eventually(lambda: level(server) == "100.17625")
    quote = server.public.get("/v1/quotes/BTC-USD").ok()
    assert (quote["bid"], quote["bid_size"], quote["bid_venues"]) == ("99.995", "5", ["AAAA"])
    assert (quote["ask_size"], quote["ask_venues"]) == ("14", ["AAAA", "BBBB"])

    ana.place("buy", "1", "150", type="pegged", peg="primary", peg_reference="outside").ok()
    protected(ana).ok()
    bids = server.public.get("/v1/markets/BTC-USD/book").ok()["bids"]
    assert [price for price, _ in bids] == ["100.4", "99.99", "90"]  # inside 100.41; at 99.99

    with market_socket(server) as stream:
        stream.send({"op": "subscribe", "quotes": ["BTC-USD"]})
        assert stream.receive() == quote
        a.prices = "100.10", "100.405"
        assert stream.receive()["bid"] == "100.1"
        assert ["100.1", "1"] in server.public.get("/v1/markets/BTC-USD/book").ok()["bids"]
        ops.post("/v1/admin/quotes/clear", {"venue": "AAAA", "side": "bid"}).ok()
        assert best(server) == ("99.9", "100.405")
        assert stream.receive()["bid_venues"] == ["BBBB"]
        a.prices = "100.20", "100.405"
        stream.send({"op": "subscribe", "indices": ["BTC"]})
        eventually(lambda: stream.receive().get("value") == "100.2275")

    kinds = ["venue:quote", "bbo:updated", "feed:status", "index:updated"]
    wanted = {f"cornhill:vfeeds:{kind}" for kind in kinds}
    eventually(lambda: wanted <= {event["name"] for event in ops.all("/v1/events")})
    metrics = ops.get("/metrics").ok()
    for name in ("messages_total", "gaps_total", "cross_alerts_total", "latency_seconds", "up"):
        assert f'cornhill_feed_{name}{{feed="aaaa"}}' in metrics
    audited = {entry["kind"] for entry in ops.all("/v1/admin/audit?actor=operator")}
    assert {"feed", "index", "quote_clear"} <= audited

    ops.put("/v1/admin/feeds", a.feed(enabled=False)).ok()
    assert (best(server)[0], health(server, "aaaa")["reason"]) == ("99.9", "disabled")
    for path in ("indices/BTC", "feeds/aaaa", "feeds/bbbb"):
        ops.delete(f"/v1/admin/{path}").ok()
    assert not has_outside_quote(ana)
    eventually(lambda: feed_workers(server) == [])
    assert server.stop() == 0
    assert cornhill("verify", "--data", server.data).returncode == 0


def test_a_crashing_feed_leaves_the_others_streaming_and_comes_back(serve, outside):
    server = serve(FED)
    a, b = outside("AAAA", "100", "101"), outside("BBBB", "99", "102")
    for venue in a, b:
        server.ops.post("/v1/admin/feeds", venue.feed()).ok()
    eventually(lambda: best(server) == ("100", "101"))

    a.fault = b"\xff" * 50
    eventually(lambda: best(server) == ("99", "102"))
    assert health(server, "aaaa")["state"] == "down"
    b.prices = "99.5", "102"
    eventually(lambda: best(server) == ("99.5", "102"))

    a.first_number, a.fault = 9, None
    eventually(lambda: health(server, "aaaa")["in_gap"])
    assert server.ops.get("/v1/admin/feeds/aaaa/quotes").refusal == (503, "feed_gap_detected")
    assert [quote["bid"] for quote in server.ops.all("/v1/admin/feeds/bbbb/quotes")] == ["99.5"]

    a.first_number = 1
    eventually(lambda: best(server) == ("100", "101"))
    assert (health(server, "aaaa")["state"], len(b.logins)) == ("up", 1)


def test_a_killed_worker_or_a_restart_leaves_no_stale_price_in_force(serve, outside):
    server, a = serve(STILL), outside("AAAA", "100", "101")
    ana = server.trader("ana", USD=10_000)
    server.ops.post("/v1/admin/feeds", a.feed()).ok()
    server.ops.post("/v1/admin/indices", median("AAAA")).ok()

    microseconds = itertools.count(1)

    def prices():
        server.ops.post("/v1/admin/clock", {"to": f"2027-01-04T00:00:00.{next(microseconds):06}Z"})
        return level(server), best(server)[0], has_outside_quote(ana)

    eventually(lambda: prices() == ("100.5", "100", True))
    [worker] = feed_workers(server)
    os.kill(worker, signal.SIGSTOP)  # so that it cannot be the one to notice the fault
    a.fault = b""
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: prices() == (None, None, False))

    a.fault = None
    eventually(lambda: prices() == ("100.5", "100", True))
    [worker] = feed_workers(server)
    os.kill(server.process.pid, signal.SIGKILL)  # the server alone
    eventually(lambda: has_ended(worker))
    server.kill()
    a.close()
    server.start()
    assert prices() == (None, None, False)


def test_a_quote_is_renewed_while_its_source_lives_and_lapses_when_the_worker_hangs(serve, outside):
    server = serve(STILL)
    ana = server.trader("ana", USD=10_000)
    server.ops.post("/v1/admin/feeds", outside("AAAA", "100", "101").feed()).ok()
    eventually(lambda: has_outside_quote(ana))
    server.ops.post("/v1/admin/clock", {"to": "2027-01-04T00:01:00Z"}).ok()
    eventually(lambda: has_outside_quote(ana))

    [worker] = feed_workers(server)
    os.kill(worker, signal.SIGSTOP)
    try:
        minutes = iter(range(2, 60))

        def lapses():  # a last line of the worker's may still be on its way
            server.ops.post("/v1/admin/clock", {"to": f"2027-01-04T00:{next(minutes):02}:00Z"}).ok()
            return not has_outside_quote(ana)

        eventually(lapses)
    finally:
        if worker in feed_workers(server):
            os.kill(worker, signal.SIGKILL)


def test_a_rebalance_keeps_the_level_across_a_restart(serve, outside):
    server = serve(FED)
    a, b = outside("AAAA", "99", "101"), outside("BBBB", "29", "31")
    server.ops.post("/v1/admin/feeds", a.feed()).ok()
    server.ops.post("/v1/admin/indices", median("AAAA")).ok()
    eventually(lambda: level(server))
    server.ops.put("/v1/admin/indices", median("BBBB")).ok()
    server.ops.delete("/v1/admin/feeds/aaaa").ok()
    server.kill()
    server.start()

    server.ops.post("/v1/admin/feeds", b.feed()).ok()
    eventually(lambda: level(server))
    assert {past["value"] for past in server.public.all("/v1/indices/BTC/values")} == {"100"}
    assert server.ops.get("/v1/admin/indices/BTC").ok()["current_divisor"] == "0.3"
    b.prices = "59", "61"
    server.kill()
    server.start()
    assert eventually(lambda: level(server)) == "200"


def test_a_rebalance_after_a_long_silence_waits_for_an_operators_level(serve, outside):
    server = serve(FED.replace('name = "test"', 'name = "test"\nclock = "manual"'))
    ops, a, path = server.ops, outside("AAAA", "99", "101"), "/v1/admin/indices/BTC"
    ops.post("/v1/admin/feeds", a.feed()).ok()
    ops.post("/v1/admin/indices", median("AAAA")).ok()
    eventually(lambda: level(server))
    assert ops.post(f"{path}/value", {"value": "125"}).refusal == (422, "WrongSetting")
    ops.delete("/v1/admin/feeds/aaaa").ok()
    ops.post("/v1/admin/clock", {"to": "2100-01-01T00:00:00Z"}).ok()
    server.kill()
    server.start()

    ops = server.ops
    ops.put("/v1/admin/indices", median() | {"constituents": [{"symbol": "ETH-USD"}]}).ok()
    ops.post("/v1/admin/feeds", a.feed(symbols={"XBT": "ETH-USD"})).ok()
    eventually(lambda: server.public.get("/v1/quotes/ETH-USD").ok()["bid"])
    assert ops.get(path).ok()["awaits_rebalance"]
    ops.post(f"{path}/value", {"value": "125"}).ok()
    assert eventually(lambda: level(server)) == "125"
    report = ops.get(path).ok()
    assert (report["current_divisor"], report["awaits_rebalance"]) == ("0.8", False)


def test_a_secret_reaches_its_venue_and_nothing_else(serve, outside, monkeypatch):
    monkeypatch.setenv("CORNHILL_FEED_A", "hunter2")
    server, a = serve(FED), outside("AAAA", "100", "101")
    ops = server.ops
    replies = [
        ops.post("/v1/admin/feeds", a.feed(secret="hunter2")),
        ops.post("/v1/admin/feeds", a.feed(leg_a="tcp://ana:hunter2@127.0.0.1:9")),
        ops.post("/v1/admin/feeds", a.feed(secret="env:hunter2")),
        ops.post("/v1/admin/feeds", a.feed(user="ana", secret="env:CORNHILL_FEED_A")),
    ]
    assert [reply.status for reply in replies] == [400, 400, 422, 200]
    eventually(lambda: best(server)[0])
    assert b"hunter2" in a.logins[0]
    a.fault = b"hunter2" * 9
    eventually(lambda: health(server, "aaaa")["state"] == "down")

    paths = ["admin/feeds", "admin/definition", "admin/audit", "events?limit=1000"]
    replies += [ops.get(f"/v1/{path}") for path in paths]
    assert server.stop() == 0
    assert "hunter2" not in repr([reply.body for reply in replies])
    for file in [server.log, *server.directory.rglob("*")]:
        assert file.is_dir() or b"hunter2" not in file.read_bytes(), file


def test_a_recording_drives_a_running_venue_at_its_speed(serve, tmp_path, monkeypatch):
    hour_ns = 3600 * 10**9
    day = [itch.add(1, n * hour_ns, n, True, 1, "XBT", n * 10_000) for n in (1, 2, 23)]
    (tmp_path / "day.itch").write_bytes(itch.frames(day))
    monkeypatch.setenv("CORNHILL_RECORDINGS_DIR", str(tmp_path))
    feed = """
        [[feeds]]
        name = "past"
        venue = "XNAS"
        adapter = "itch_orders"
        leg_a = "file:day.itch"
        speed = 3600
        symbols = { XBT = "BTC-USD" }
    """
    server = serve(FED + feed)
    assert eventually(lambda: Decimal(best(server)[0] or 0) > 1 and best(server)) == ("2", None)


def test_a_day_file_with_no_speed_is_followed_as_it_grows(serve, tmp_path, monkeypatch):
    def write(mode, price):
        with (tmp_path / "day.itch").open(mode) as file:
            file.write(itch.frames([itch.add(1, 0, price, True, 1, "XBT", price * 10_000)]))

    monkeypatch.setenv("CORNHILL_RECORDINGS_DIR", str(tmp_path))
    server = serve(FED)
    feed = IDLE_FEED | {"adapter": "itch_orders", "leg_a": "file:day.itch", "enabled": True}
    assert server.ops.post("/v1/admin/feeds", feed | {"leg_a": "file:../day.itch"}).status == 422
    server.ops.post("/v1/admin/feeds", feed).ok()
    eventually(lambda: "no such recording" in health(server, "idle")["reason"])
    for mode, price in ("wb", 5), ("ab", 6), ("wb", 4):
        write(mode, price)
        eventually(lambda bid=str(price): best(server) == (bid, None))
