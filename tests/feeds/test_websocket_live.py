"""Each WebSocket adapter against a venue on loopback that loses, garbles and stalls."""

import asyncio
import functools
import inspect
import time
from contextlib import suppress

import pytest
from aiohttp import web

from cornhill.feeds.adapter import adapter
from cornhill.feeds.websocket import live
from cornhill.model.errors import CornhillError
from cornhill.model.sources import AdapterName, Feed
from tests.support.websocket_venues import (
    binance_change,
    binance_snapshot,
    coinbase_change,
    coinbase_match,
    coinbase_snapshot,
    kraken_checksum,
    kraken_v1,
    kraken_v2,
    mock_venue,
)

VENUES = ["binance", "coinbase", "kraken"]
CONFIRMED = {"result": None, "id": 1}


@pytest.fixture(autouse=True)
def patient_clock(monkeypatch):
    """Nothing times out, unless a test shortens the wait."""
    monkeypatch.setattr(live, "SILENCE_SECONDS", 600)
    monkeypatch.setattr(live, "SNAPSHOT_SECONDS", 600)
    monkeypatch.setattr(live, "ASK_SECONDS", 0.02)


def with_venue(test):
    """Runs an async test, giving it a mock venue as its first argument."""

    async def run(**arguments):
        async with mock_venue() as venue:
            await test(venue, **arguments)

    wrapper = functools.wraps(test)(lambda **arguments: asyncio.run(run(**arguments)))
    wrapper.__signature__ = inspect.signature(functools.partial(test, None))
    return wrapper


async def follow_binance_books(venue, symbols, **fields):
    venue.follow("binance", symbols, snapshots=f"http://{venue.address}/depth", **fields)
    [request] = await venue.asked()
    await venue.say(CONFIRMED)
    return request


@with_venue
async def test_binance_builds_on_a_snapshot_and_takes_another_after_a_gap(venue):
    request = await follow_binance_books(venue, ["AB", "CD"])
    assert request["params"] == ["ab@depth@100ms", "ab@aggTrade", "cd@depth@100ms", "cd@aggTrade"]
    trade = {"e": "aggTrade", "s": "AB", "p": "100", "q": "0.5", "T": 1}
    early = [binance_change("AB", 1, 10, "99x7"), binance_change("AB", 11, 12, "99x2")]
    await venue.say(*early, {"stream": "ab@aggTrade", "data": trade})
    await venue.expect("trade AB 100 x 0.5")
    venue.snapshots.put_nowait(binance_snapshot(11, "99x1", "101x1"))
    venue.snapshots.put_nowait(binance_snapshot(50, "9x1", ""))
    await venue.expect("quote AB 99 x 2 / 101 x 1", "quote CD 9 x 1 / 0 x 0")

    await venue.say(binance_change("AB", 14, 15, "100x1"), "<html>", binance_change("XY", 1, 1))
    await venue.say(binance_change("CD", 51, 51, asks="10x3"))
    await venue.expect("gap AB", "garbled", "quote CD 9 x 1 / 10 x 3")
    venue.snapshots.put_nowait(binance_snapshot(12, "99x2", "101x1"))  # still before the hole
    venue.snapshots.put_nowait(binance_snapshot(13, "99x2", "102x1"))
    await venue.expect("resynchronised AB", "quote AB 100 x 1 / 102 x 1")
    assert venue.visits[1:] == [f"/depth?symbol={s}&limit=1000" for s in ("AB", "CD", "AB", "AB")]
    assert abs(venue.notes.received_ns[-1] - time.time_ns()) < 600 * 10**9


@with_venue
async def test_binance_futures_follow_on_by_the_previous_id(venue):
    await follow_binance_books(venue, ["AB"])
    venue.snapshots.put_nowait(binance_snapshot(100, "99x1", "101x1"))
    await venue.expect("quote AB 99 x 1 / 101 x 1")
    await venue.say(binance_change("AB", 90, 120, "99x2", pu=80))
    await venue.say(binance_change("AB", 150, 160, "99x3", pu=120))
    await venue.say(binance_change("AB", 161, 170, "99x4", pu=165))
    await venue.expect("quote AB 99 x 2 / 101 x 1", "quote AB 99 x 3 / 101 x 1", "gap AB")


@with_venue
async def test_binance_drops_old_changes_but_does_not_freeze_if_the_ids_go_back(venue):
    await follow_binance_books(venue, ["AB"])
    venue.snapshots.put_nowait(binance_snapshot(500, "99x1", "101x1"))
    await venue.expect("quote AB 99 x 1 / 101 x 1")
    old = [binance_change("AB", 1, 1, "99x5")] * 100
    await venue.say(*old, binance_change("AB", 501, 501, "99x2"), *old, old[0])
    await venue.expect("quote AB 99 x 2 / 101 x 1", "gap AB")


@pytest.mark.parametrize(("side", "beyond"), [("bids", "50x1"), ("asks", "500x1")])
@with_venue
async def test_binance_is_not_quoted_beyond_the_reach_of_its_snapshot(venue, side, beyond):
    await follow_binance_books(venue, ["AB"])
    prices = {"bids": range(101, 201), "asks": range(201, 301)}
    sides = [" ".join(f"{price}x1" for price in each) for each in prices.values()]
    venue.snapshots.put_nowait(binance_snapshot(1, *sides))
    await venue.expect("quote AB 200 x 1 / 201 x 1")
    swept = " ".join([*(f"{price}x0" for price in prices[side]), beyond])
    await venue.say(binance_change("AB", 2, 2, **{side: swept}))
    await venue.expect("gap AB")


@with_venue
async def test_a_venue_that_asks_for_a_pause_is_left_alone(venue, monkeypatch):
    sleeps, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleeps.append(seconds) or sleep(seconds))
    await follow_binance_books(venue, ["AB"])
    venue.snapshots.put_nowait(web.Response(status=429, headers={"Retry-After": "777"}))
    await venue.expect("gap AB")
    assert 777 in sleeps
    assert venue.notes.reasons == ["no snapshot came: it answered 429"]


@pytest.mark.parametrize(
    "answer",
    [
        {"status": 503},
        {"text": "<html>"},
        {"text": '{"lastUpdateId":1,"bids":[["9","1"]],"asks":[]}'.ljust(2000)},
    ],
    ids=["refused", "garbage", "too large"],
)
@with_venue
async def test_a_snapshot_that_fails_is_reported_and_fetched_again(venue, answer, monkeypatch):
    monkeypatch.setattr(live, "MAX_MESSAGE_BYTES", 1000)
    await follow_binance_books(venue, ["AB"])
    venue.snapshots.put_nowait(web.Response(**answer))
    venue.snapshots.put_nowait(binance_snapshot(1, "99x1", "101x1"))
    await venue.expect("gap AB", "resynchronised AB", "quote AB 99 x 1 / 101 x 1")


@with_venue
async def test_binance_without_snapshots_gives_its_own_best_quotes(venue):
    venue.follow("binance", ["AB"])
    assert (await venue.asked())[0]["params"] == ["ab@bookTicker", "ab@aggTrade"]
    best = {"u": 1, "s": "AB", "b": "99.0", "B": "1", "a": "101", "A": "2"}
    await venue.say(best, best, best | {"b": "98"})
    await venue.expect("quote AB 99 x 1 / 101 x 2", "quote AB 98 x 1 / 101 x 2")


@pytest.mark.parametrize(
    ("sign", "events"),
    [
        (coinbase_match("A-B", 9), ["gap A-B", "trade A-B 100 x 0.5"]),
        (coinbase_change("A-B", "buy", "102", "1"), ["gap A-B"]),
        (coinbase_change("A-B", "buy", "NaN", "1"), ["gap A-B", "garbled"]),
        ('{"type":"l2update","product_id":"A-B","chan', ["garbled", "gap A-B"]),
    ],
    ids=["missed trade", "crossed", "bad number", "cut short"],
)
@with_venue
async def test_coinbase_subscribes_again_to_a_book_that_may_have_a_hole(venue, sign, events):
    venue.follow("coinbase", ["A-B", "C-D"])
    assert (await venue.asked(2))[0]["product_ids"] == ["A-B", "C-D"]
    await venue.say(coinbase_snapshot("A-B", "99x1", "101x1"), coinbase_snapshot("C-D", "9x1", ""))
    await venue.say(coinbase_match("A-B", 6, "last_match"), *[coinbase_match("A-B", 7)] * 2, "?")
    await venue.expect(
        "quote A-B 99 x 1 / 101 x 1", "quote C-D 9 x 1 / 0 x 0", "trade A-B 100 x 0.5", "garbled"
    )

    await venue.say(sign, coinbase_change("A-B", "buy", "100", "1"))
    await venue.say(coinbase_change("C-D", "buy", "9.0", "0.000"))
    await venue.expect(*events, "quote C-D 0 x 0 / 0 x 0")
    again = [(request["type"], request["product_ids"]) for request in await venue.asked(2)]
    assert again == [("unsubscribe", ["A-B"]), ("subscribe", ["A-B"])]
    await venue.say(coinbase_snapshot("A-B", "99x1", "101x1"))
    await venue.expect("resynchronised A-B", "quote A-B 99 x 1 / 101 x 1")


@with_venue
async def test_coinbase_reports_each_change_of_status_once(venue):
    venue.follow("coinbase", ["A-B"])
    await venue.asked(2)
    for flags in ({}, {}, {"cancel_only": True}, {"post_only": True}, {"status": "delisted"}):
        products = [{"id": symbol, "status": "online"} | flags for symbol in ("A-B", "X-Y")]
        await venue.say({"type": "status", "products": products})
    await venue.expect(*(f"status A-B {s}" for s in ("open", "halted", "pre_open", "closed")))


@pytest.mark.parametrize(("path", "book"), [("/", kraken_v1), ("/v2", kraken_v2)])
@with_venue
async def test_kraken_subscribes_again_to_a_book_whose_checksum_is_wrong(venue, path, book):
    venue.follow("kraken", ["A/B", "C/D"], path)
    verb = "method" if path == "/v2" else "event"
    assert {request[verb] for request in await venue.asked(2 + (path == "/v2"))} == {"subscribe"}
    await venue.say(book("A/B", "99x1", "101x1"), book("C/D", "9x1", "11x1"), "[1,2")
    await venue.say(book("A/B", "99.5x1e-8", checksum=kraken_checksum("99.5x1e-8 99x1", "101x1")))
    await venue.expect(
        "quote A/B 99 x 1 / 101 x 1",
        "quote C/D 9 x 1 / 11 x 1",
        "garbled",
        "quote A/B 99.5 x 0.00000001 / 101 x 1",
    )

    await venue.say(book("A/B", "100x1", checksum=1), book("A/B", "100x2", checksum=1))
    await venue.say(book("C/D", "9x2", checksum=kraken_checksum("9x2", "11x1")))
    await venue.expect("gap A/B", "quote C/D 9 x 2 / 11 x 1")
    again = await venue.asked(2)
    assert [request[verb] for request in again] == ["unsubscribe", "subscribe"]
    assert ("A/B" in str(again), "C/D" in str(again)) == (True, False)
    await venue.say(book("A/B", "98x123456789012.12345678", "101x1"))
    await venue.expect("resynchronised A/B", "quote A/B 98 x 123456789012.12345678 / 101 x 1")


@with_venue
async def test_kraken_v2_reports_new_trades_and_status(venue):
    venue.follow("kraken", ["A/B"], "/v2")
    await venue.asked(3)
    trade = {"symbol": "A/B", "price": 0.1, "qty": 3, "timestamp": "1970-01-01T00:00:01.000002Z"}
    await venue.say(
        {"channel": "status", "data": [{"system": "maintenance"}]},
        {"channel": "instrument", "data": {"pairs": [{"symbol": "A/B", "status": "post_only"}]}},
        {"channel": "trade", "type": "snapshot", "data": [trade]},
        {"channel": "trade", "type": "update", "data": [trade]},
    )
    await venue.expect("status None halted", "status A/B pre_open", "trade A/B 0.1 x 3")
    assert venue.notes.venue_ns == [1_000_002_000]


@with_venue
async def test_a_symbol_that_the_venue_refuses_is_reported_and_the_rest_stream(venue, monkeypatch):
    monkeypatch.setattr(live, "SNAPSHOT_SECONDS", 0)
    venue.follow("kraken", ["A/B", "NO/SUCH"])
    await venue.asked(2)
    await venue.say(kraken_v1("A/B", "99x1", "101x1"))
    await venue.expect("quote A/B 99 x 1 / 101 x 1", "gap NO/SUCH")
    for _ in range(2):  # only the first casts doubt on the other symbols
        await venue.say({"event": "subscriptionStatus", "status": "error", "pair": "NO/SUCH"})
    await venue.say(kraken_v1("A/B", "99x2", checksum=kraken_checksum("99x2", "101x1")))
    await venue.expect("garbled", "quote A/B 99 x 2 / 101 x 1")


@pytest.mark.parametrize("babbles", [False, True])
@pytest.mark.parametrize("name", VENUES)
@with_venue
async def test_a_venue_that_says_nothing_readable_is_given_up(venue, name, babbles, monkeypatch):
    monkeypatch.setattr(live, "SILENCE_SECONDS", 0.1)
    venue.follow(name, ["AB"])
    await venue.asked()
    while babbles and not venue.following.done():
        with suppress(ConnectionError):
            await venue.say("babble")
        await asyncio.sleep(0.002)
    with pytest.raises(CornhillError, match="nothing readable"):
        await venue.following


@with_venue
async def test_a_quiet_venue_that_answers_when_questioned_is_kept(venue, monkeypatch):
    monkeypatch.setattr(live, "SILENCE_SECONDS", 0.3)
    venue.follow("binance", ["AB"])
    await venue.asked()
    for _ in range(5):
        assert (await venue.asked())[0]["method"] == "LIST_SUBSCRIPTIONS"
        await venue.say({"result": [], "id": 2})
    assert not venue.following.done()


@with_venue
async def test_a_closed_connection_is_a_failure(venue):
    venue.follow("coinbase", ["A-B"])
    await venue.asked(2)
    await venue.socket.close()
    with pytest.raises(CornhillError, match="closed the connection"):
        await venue.following


@with_venue
async def test_a_message_over_the_limit_is_a_failure(venue, monkeypatch):
    monkeypatch.setattr(live, "MAX_MESSAGE_BYTES", 1000)
    venue.follow("binance", ["AB"])
    await venue.asked()
    await venue.say(" " * 2000)
    with pytest.raises(CornhillError, match="over 1000 bytes"):
        await venue.following


@pytest.mark.parametrize("is_socket", [True, False])
@with_venue
async def test_a_redirect_is_not_followed(venue, is_socket):
    snapshots = f"http://{venue.address}/moved"
    venue.follow("binance", ["AB"], "/moved" if is_socket else "/", snapshots=snapshots)
    if not is_socket:
        await venue.asked()
        await venue.say(CONFIRMED)
    with pytest.raises(CornhillError, match="redirects"):
        await venue.following
    assert "/depth" not in venue.visits


@with_venue
async def test_leg_b_is_used_when_leg_a_cannot_be(venue):
    venue.snapshots.put_nowait(web.Response(status=503))
    venue.follow("kraken", ["A/B"], "/depth", leg_b=f"ws://{venue.address}/v2")
    assert (await venue.asked())[0]["method"] == "subscribe"
    assert venue.visits == ["/depth", "/v2"]


@pytest.mark.parametrize(
    ("name", "fields", "complaint"),
    [
        ("kraken", {"leg_a": "tcp://venue.invalid:1"}, "leg_a must be"),
        ("kraken", {"leg_b": "wss://venue.invalid:port"}, "leg_b must be"),
        ("kraken", {"symbols": {}}, "symbols is empty"),
        ("coinbase", {"snapshots": "https://venue.invalid"}, "its own snapshots"),
        ("binance", {"snapshots": "venue.invalid/depth"}, "snapshots must be"),
        ("binance", {"symbols": {"ab": "OURS"}}, "writes ab as AB"),
    ],
)
def test_a_definition_that_cannot_work_is_refused_beforehand(name, fields, complaint):
    fields = {"leg_a": "wss://venue.invalid", "symbols": {"AB": "OURS"}} | fields
    feed = Feed(name="mock", venue="XMOC", adapter=AdapterName(name), **fields)
    with pytest.raises(CornhillError, match=complaint):
        adapter(feed.adapter).check(feed)
