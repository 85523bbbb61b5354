"""What becomes of a feed's quotes, and what it may name."""

import os
from datetime import date

import msgspec
import pytest
import uvloop

from cornhill.feeds.adapters.mold_udp import LiveMold
from cornhill.feeds.adapters.stamp import _Reader as StampReader
from cornhill.feeds.adapters.xmt import _Reader as XmtReader
from cornhill.feeds.allowance import Allowance
from cornhill.feeds.events import ONE, Quote, Status
from cornhill.feeds.news import Quoted, Summarised
from cornhill.feeds.transport.arbiter import Arbiter
from cornhill.feeds.worker.board import Board
from cornhill.feeds.worker.link import (
    DOUBT_SECONDS,
    MAX_GARBLED,
    STALE_SECONDS,
    STALL_SECONDS,
    Link,
)
from cornhill.model import venue_file
from cornhill.model.errors import CornhillError
from cornhill.model.records import PreviousDay
from cornhill.model.sources import Feed
from cornhill.model.times import SECOND_NS
from cornhill.venue.outside_prices import OutsidePrices
from cornhill.venue.venue import Venue
from cornhill.wire import itch, moldudp
from tests.support.canada_days import Day
from tests.support.canada_wire import quantum, xmt_packet
from tests.support.server import VENUE


def feed(**fields):
    usual = {"name": "f", "venue": "V", "adapter": "fix", "leg_a": "tcp://127.0.0.1:9"}
    return msgspec.convert(usual | {"symbols": {"x": "X", "y": "Y"}} | fields, Feed)


@pytest.fixture
def board():
    return Board()


@pytest.fixture
def link(board):
    link = Link(feed(), board)
    link.heard(2, 1)
    link.quote(Quote("x", 10, 1, 12, 1, 0))
    link.quote(Quote("y", 20, 1, 22, 1, 0))
    return link


def bids(board):
    assert [board.read(s, "V").bid for s in "XY"] == [board.read(s, None).bid for s in "XY"]
    return [board.instruments[symbol].bid for symbol in "XY"]


def wait(link, seconds):
    for _ in range(seconds):
        link.count_second()


def test_silence_suspends_quotes_until_the_feed_is_heard_again(board, link):
    wait(link, STALE_SECONDS - 1)
    assert (bids(board), link.health().state) == ([10, 20], "up")
    wait(link, 1)
    assert (bids(board), link.health().state) == ([0, 0], "degraded")
    link.heard(0, 2)
    assert (bids(board), link.health().state) == ([10, 20], "up")
    with pytest.raises(CornhillError, match="nothing came"):
        wait(link, STALL_SECONDS)


def test_heartbeats_a_minute_apart_keep_a_stamp_feed_connected(board):
    link, day = Link(feed(), board), Day("stamp_cbbo", seed=1).grow(1)
    reader = StampReader(link.feed, link, is_consolidated=True)
    arbiter = Arbiter(reader, link, 10, is_live=True)
    arbiter.receive(next(day.packets()), 0)
    for minute in range(1, 10):
        wait(link, 61)
        arbiter.receive(day.heartbeat(1), minute * 61 * SECOND_NS)
        assert link.health().state == "up"
    assert 2 * 61 < reader.silence_seconds < STALL_SECONDS


def test_a_quote_that_waits_behind_a_gap_is_withdrawn_until_it_is_filled(board):
    link = Link(feed(), board)
    reader = LiveMold(link.feed, link)
    arbiter = Arbiter(reader, link, 100, is_live=True, ask=[].append, timeout_ns=600 * SECOND_NS)

    def receive(number, second):
        bid = itch.add(1, 0, number, True, 1, "x", 100 - number)
        arbiter.receive(moldudp.packet(b"DAY", number, [bid]), second * SECOND_NS)

    receive(1, 0)
    for second in range(4):
        assert bids(board) == [99 * ONE // 10_000, 0]
        receive(3 + second, second)
    assert (bids(board), link.health().state) == ([0, 0], "degraded")
    receive(2, 4)
    assert (bids(board), link.health().state) == ([99 * ONE // 10_000, 0], "up")


def test_a_stream_behind_a_gap_loses_its_quotes_while_another_streams_on(board):
    link = Link(feed(symbols={"S0": "X", "S1": "Y"}), board)
    reader = XmtReader(link.feed, link, is_alpha_level_1=False)
    arbiter = Arbiter(reader, link, 100, is_live=True, ask=[].append, timeout_ns=600 * SECOND_NS)

    def receive(stream, number, second):
        sides = {"bid": number, "bid_size": 1, "ask": 100, "ask_size": 1}
        quote = quantum("w", symbol=f"S{stream - 1}", **sides)
        arbiter.receive(xmt_packet(number, [quote], stream), second * SECOND_NS)

    receive(1, 1, 0)
    for second in range(4):
        assert board.instruments["X"].bid == 10**6
        receive(1, 3 + second, second)
        receive(2, 1 + second, second)
    assert (bids(board), link.health().in_gap) == ([0, 4 * 10**6], True)
    receive(1, 2, 4)
    assert (bids(board), link.health().state) == ([6 * 10**6, 4 * 10**6], "up")


def test_a_halted_symbol_stays_out_when_its_venue_opens(board, link):
    link.status("x", Status.HALTED, 0)
    link.status(None, Status.CLOSED, 0)
    assert bids(board) == [0, 0]
    link.status(None, Status.OPEN, 0)
    link.quote(Quote("x", 11, 1, 12, 1, 0))
    assert bids(board) == [0, 20]
    link.status("x", Status.OPEN, 0)
    assert bids(board) == [11, 20]


def test_a_gap_withdraws_a_quote_for_good(board, link):
    link.gap("unmapped", "lost")
    link.gap("x", "lost")
    assert (bids(board), link.health().in_gap, link.health().gaps) == ([0, 20], True, 1)
    link.resynchronised("x")
    assert (bids(board), link.health().state) == ([0, 20], "up")


def test_a_gap_outlasts_its_connection_until_the_next_one_speaks(link):
    link.gap(None, "lost")
    link.lose("closed")
    assert (link.health().state, link.health().in_gap) == ("down", True)
    link.heard(0, 2)
    assert (link.health().state, link.health().in_gap) == ("up", False)


def test_garbage_suspends_quotes_and_much_of_it_ends_the_connection(board, link):
    link.garbled("bad")
    assert (bids(board), link.health().state) == ([0, 0], "degraded")
    wait(link, DOUBT_SECONDS)
    assert (bids(board), link.health().state) == ([10, 20], "degraded")
    wait(link, STALE_SECONDS)
    link.heard(0, 2)
    assert link.health().state == "up"
    for _ in range(MAX_GARBLED):
        link.garbled("bad")
    with pytest.raises(CornhillError, match="garbled"):
        wait(link, 1)


def test_a_crossing_venue_is_counted_and_left_out_but_an_index_still_sees_it(board, link):
    link.quote(Quote("x", 13, 1, 14, 1, 0, "W"))
    assert (bids(board), link.health().cross_alerts) == ([10, 20], 1)
    assert board.read("X", "W").bid == 13


def test_a_closed_link_leaves_nothing_and_takes_nothing(board, link):
    link.close()
    link.quote(Quote("x", 10, 1, 12, 1, 0))
    assert bids(board) == [0, 0]


def test_a_burst_leaves_only_the_newest_quote_waiting(board, link):
    for ask in range(13, 10_000):
        link.quote(Quote("x", 10, 1, ask, 1, 0))
    news = board.take(100)
    assert [each.ask for each in news if isinstance(each, Quoted)] == [9_999, 22]
    assert not board.has_news.is_set()


def test_a_feeds_previous_day_takes_effect_and_a_bare_close_erases_none_of_it(board, tmp_path):
    text = VENUE.replace('"test"', '"test"\nclock = "manual"\nstart = 2027-01-05T09:00:00Z')
    seed = venue_file.parse(text.replace('step = "0.0001"', 'step = "0.0001"\nboard_lot = 1'))
    Link(feed(symbols={"x": "BTC-USD"}), board).previous_day("x", 101 * ONE + 1, 3 * ONE, "odd")
    [summary] = [news for news in board.take(100) if isinstance(news, Summarised)]

    async def state():
        async with Venue.open(seed, tmp_path) as venue:
            prices = OutsidePrices(venue.sequencer, venue.time_travel)
            prices.set_previous_day(summary)
            prices.set_previous_day(Summarised("g", "BTC-USD", summary.close, 0, None))
            return venue.state

    after = uvloop.run(state())
    book = after.books["BTC-USD"]
    assert (book.reference_pips, book.market.lot_policy) == (book.market.pips(101), "odd")
    assert after.last_days["BTC-USD"] == date(2027, 1, 4)
    [day] = [each for each in after.records.values() if isinstance(each, PreviousDay)]
    assert (day.volume, day.lot_policy) == (3, "odd")


@pytest.mark.parametrize(
    "fields",
    [
        {"secret": "hunter2"},
        {"leg_a": "tcp://ana:hunter2@127.0.0.1:9"},
        {"leg_a": "ana:hunter2@127.0.0.1:9"},
        {"leg_b": "wss://127.0.0.1/ws?apiKey=hunter2"},
        {"snapshots": "https://127.0.0.1/depth?limit=5&access_token=hunter2"},
    ],
)
def test_a_plaintext_credential_is_refused_and_not_repeated(fields):
    with pytest.raises(msgspec.ValidationError, match="env:NAME") as refused:
        feed(**fields)
    assert "hunter2" not in str(refused.value)


def test_an_at_sign_in_a_path_is_no_credential():
    assert feed(leg_a="wss://127.0.0.1/stream?streams=btcusdt@depth").leg_a


def test_a_feed_names_only_what_the_deployment_allows(tmp_path, monkeypatch):
    folder, allowance = tmp_path / "live", Allowance("live")
    folder.mkdir()
    (folder / "own").write_text("mine\n")
    (tmp_path / "other").write_text("theirs")
    (folder / "link").symlink_to(tmp_path / "other")
    monkeypatch.setenv("CORNHILL_FEED_A", "allowed")
    monkeypatch.setenv("UNRELATED", "not allowed")
    with pytest.raises(CornhillError, match="CORNHILL_SECRETS_DIR"):
        allowance.check(feed(secret="file:own"))

    monkeypatch.setenv("CORNHILL_SECRETS_DIR", f"{tmp_path}/{{env}}")
    monkeypatch.setenv("CORNHILL_RECORDINGS_DIR", str(folder))
    assert allowance.secret(feed(secret="file:own")) == "mine"
    assert allowance.secret(feed(secret="env:CORNHILL_FEED_A")) == "allowed"
    for outside in ["file:../other", f"file:{tmp_path}/other", "file:link"]:
        with pytest.raises(CornhillError, match="must be inside"):
            allowance.secret(feed(secret=outside))
        with pytest.raises(CornhillError, match="must be inside"):
            allowance.check(feed(leg_a=outside))
    with pytest.raises(CornhillError, match="CORNHILL_FEED_"):
        allowance.secret(feed(secret="env:UNRELATED"))


def test_a_pipe_is_no_recording(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    monkeypatch.setenv("CORNHILL_RECORDINGS_DIR", str(tmp_path))
    with pytest.raises(CornhillError, match="no such recording"):
        Allowance("live").recording("file:pipe")


@pytest.mark.parametrize(
    ("secret", "fields", "is_allowed"),
    [
        ("A", {}, True),
        ("A", {"leg_b": "TLS://A.invalid:1/"}, True),
        ("A", {"leg_b": "tcp://a.invalid:1"}, False),
        ("A", {"leg_b": "tls://a.invalid:2"}, False),
        ("A", {"leg_b": "tcp://127.0.0.1:9"}, False),
        ("A", {"snapshots": "tls://b.invalid:1"}, False),
        ("A", {"retransmission": {"address": "b.invalid", "port": 1}}, False),
        ("A", {"retransmission": {"address": "b.invalid", "port": 1}, "adapter": "mold_udp"}, True),
        ("B", {}, False),
        ("UNLISTED", {}, False),
        ("UNLISTED", {"leg_a": "tcp://127.0.0.1:9"}, True),
    ],
)
def test_a_secret_goes_only_where_the_deployment_says(monkeypatch, secret, fields, is_allowed):
    listed = "env:CORNHILL_FEED_A=tls://a.invalid:1 env:CORNHILL_FEED_B=tls://b.invalid:1"
    monkeypatch.setenv("CORNHILL_SECRET_ADDRESSES", listed)
    monkeypatch.setenv(f"CORNHILL_FEED_{secret}", "hunter2")
    usual = {"leg_a": "tls://a.invalid:1", "secret": f"env:CORNHILL_FEED_{secret}"}
    defined, allowance = feed(**usual | fields), Allowance("live")
    if is_allowed:
        assert (allowance.check(defined), allowance.secret(defined)) == (None, "hunter2")
        return
    for use in allowance.check, allowance.secret:
        with pytest.raises(CornhillError, match="CORNHILL_SECRET_ADDRESSES"):
            use(defined)
