import asyncio
import random
import re
import threading
from collections import Counter

import pytest

from cornhill.client import Client, Code, CornhillError, NotLive, Refusal, updates
from cornhill.model.streams import FillMessage, FundingMessage, OrderMessage, PositionMessage
from cornhill.store.queries import MAX_CHANGES
from tests.support.go_between import Cut, http_reply, refusing
from tests.support.samples import sized

SOCKET = b"GET /v1/ws/"


@pytest.fixture
def client(venue, name, relay):
    with Client(relay.url, token=venue.token(name)) as client:
        yield client


@pytest.fixture
def direct(venue, name):
    return venue.trader(name)


def trade(traders, count, seed=1):
    chance = random.Random(seed)
    for number in range(count // 50):
        traders[number % len(traders)].place_batch(
            {
                "symbol": "BTC-USD",
                "side": (side := chance.choice(["buy", "sell"])),
                "price": f"{chance.gauss(99.9 if side == 'buy' else 100.1, 0.3):.2f}",
                "quantity": f"{chance.uniform(0.01, 2):.2f}",
            }
            for _ in range(50)
        )


def assert_same(book, witness):
    truth = witness.book("BTC-USD")
    assert book.wait(truth.seq, 60)
    assert book.read() == truth


def assert_whole(stream, witness):
    """Every fill comes once, in order; no message comes twice; and each ends as it stands."""
    last = witness.place("BTC-USD", "buy", 1, 1).order
    heard, balances = [], witness.account().balances
    while not heard or getattr(heard[-1], "order", None) != last:
        heard.append(stream.receive(60))
        assert heard[-1] is not None
    while getattr(heard[-1], "held", None) != balances["USD"].held:
        heard.append(stream.receive(60))
        assert heard[-1] is not None

    assert [each.fill for each in heard if isinstance(each, FillMessage)] == witness.fills()
    orders = {each.order.id: each.order for each in heard if isinstance(each, OrderMessage)}
    assert orders == {order.id: order for order in witness.orders(status="all")}
    assert max(Counter(map(repr, heard)).values()) == 1


def test_the_local_book_equals_the_servers_under_heavy_trading(client, relay, direct, other):
    trades, before = [], len(other.trades("BTC-USD"))
    book = client.follow("BTC-USD", trades.append)
    for seed in range(sized(2, 20)):
        trade([direct, other], 500, seed)
        assert_same(book, other)
    assert relay.count(SOCKET) == 1
    assert [t.trade_id for t in trades] == [t.trade_id for t in other.trades("BTC-USD")[before:]]
    assert book.read(3) == other.book("BTC-USD", 3)


@pytest.mark.parametrize("field", [b"seq", b"checksum"])
def test_a_wrong_sequence_or_checksum_brings_a_new_snapshot(client, relay, other, field):
    book = client.follow("BTC-USD")

    def damage(chunk):
        found = re.search(rb'"%s":\d+' % field, chunk)
        if found is None:
            return chunk
        relay.on_reply, at = bytes, found.end() - 1
        return chunk[:at] + bytes([chunk[at] ^ 1]) + chunk[at + 1 :]

    relay.on_reply = damage
    other.place("BTC-USD", "buy", 1, 99)
    assert_same(book, other)
    assert relay.count(SOCKET) == 2


def test_a_book_is_not_live_behind_a_silent_network(venue, relay, other, eventually):
    with Client(relay.url, timeout=2) as client:
        book = client.follow("BTC-USD")
        relay.on_reply = lambda chunk: b""
        other.place("BTC-USD", "buy", 1, 99)
        eventually(lambda: not book.is_live)
        with pytest.raises(NotLive):
            book.read()
        assert not book.wait(seconds=0.01)
        eventually(lambda: relay.count(SOCKET) > 1)
        relay.on_reply = bytes
        relay.cut()
        assert_same(book, other)


def test_a_book_whose_reader_stalls_is_not_live_and_catches_up(venue, direct, other, eventually):
    may_go_on = threading.Event()
    with Client(venue.url, timeout=2) as client:
        book = client.follow("BTC-USD", lambda _: may_go_on.wait(60))
        try:
            trade([direct, other], 200)
            eventually(lambda: not book.is_live)
        finally:
            may_go_on.set()
        assert_same(book, other)


def test_both_streams_go_on_after_a_kill_and_restart(venue, client, direct, other, eventually):
    book, stream = client.follow("BTC-USD"), client.updates()
    trade([direct, other], 100)
    venue.kill()
    eventually(lambda: not book.is_live and not stream.is_live)
    venue.start()
    trade([direct, other], 100, seed=2)
    assert_same(book, other)
    assert_whole(stream, direct)


def test_updates_survive_a_cut_at_any_byte(client, relay, direct, other, eventually):
    stream, chance = client.updates(), random.Random(1)

    def cut_at_times(chunk):
        if b'"sequence"' in chunk and chance.random() < 0.6:
            raise Cut(chunk[: chance.randrange(len(chunk))])
        return chunk

    relay.on_reply = cut_at_times
    for seed in range(100):
        trade([other], 50, seed)
        direct.place("BTC-USD", ["buy", "sell"][seed % 2], 5, type="market")
        eventually(lambda: stream.is_live)
        if relay.count(SOCKET) > 15:
            break
    relay.on_reply = bytes
    assert_whole(stream, direct)


def test_what_happens_before_the_first_update_is_not_lost(client, relay, direct, other):
    stream = client.updates()
    relay.on_reply = lambda chunk: b""
    trade([direct, other], 100)
    relay.on_reply = bytes
    relay.cut()
    assert_whole(stream, direct)


def test_a_stalled_reader_of_updates_misses_nothing(client, relay, direct, other, monkeypatch):
    monkeypatch.setattr(updates, "MAX_UNREAD", 5)
    stream = client.updates()
    trade([direct, other], 100)
    relay.cut()
    trade([direct, other], 100, seed=2)
    assert_whole(stream, direct)


def test_funding_and_a_closed_position_come_once_though_catching_up_is_cut(
    client, relay, direct, other, eventually, pay_funding
):
    def cross(side, other_side, price):
        other.place("BTC-PERP", other_side, 1, price)
        direct.place("BTC-PERP", side, 1, price)

    def until(order):
        heard = [stream.receive(60)]
        while getattr(heard[-1], "order", None) != order:
            heard.append(stream.receive(60))
            assert heard[-1] is not None
        return heard

    def cut_before_the_position(chunk):
        if b'"position"' not in chunk:
            return chunk
        relay.on_reply = bytes
        raise Cut(chunk[: chunk.index(b'"position"')])

    stream = client.updates()
    cross("buy", "sell", 100)
    heard = until(direct.place("BTC-USD", "buy", 1, 1).order)
    relay.answer = http_reply(503)
    relay.cut()
    pay_funding()
    cross("sell", "buy", 101)
    direct.place("BTC-USD", "buy", 1, 1)  # a later command, which the cut lets through
    eventually(lambda: not stream.is_live)
    relay.on_reply, relay.answer = cut_before_the_position, None
    eventually(lambda: stream.is_live)
    heard += until(direct.place("BTC-USD", "buy", 1, 1).order)

    assert [m.position.quantity for m in heard if isinstance(m, PositionMessage)] == ["1", "0"]
    funding = [each.funding for each in heard if isinstance(each, FundingMessage)]
    assert funding == direct.funding_payments() != []


def test_a_position_that_was_heard_to_close_is_not_told_again(client, relay, direct, other):
    stream, positions = client.updates(), []
    for side, other_side, price in [("buy", "sell", 100), ("sell", "buy", 101)]:
        other.place("BTC-PERP", other_side, 1, price)
        direct.place("BTC-PERP", side, 1, price)
        positions.append(next(m.position for m in stream if isinstance(m, PositionMessage)))
    assert [(each.quantity, each.realized) for each in positions] == [("1", "0"), ("0", "1")]
    relay.cut()
    while relay.count(SOCKET) < 2 or not stream.is_live:
        assert not isinstance(stream.receive(0.01), PositionMessage)
    direct.place("BTC-USD", "buy", 1, 1)
    kinds = (PositionMessage, OrderMessage)
    assert isinstance(next(each for each in stream if isinstance(each, kinds)), OrderMessage)


def test_a_stream_that_missed_too_much_ends_with_too_late(client, relay, direct):
    stream = client.updates()
    relay.answer = http_reply(503)
    relay.cut()
    order = {"symbol": "BTC-USD", "side": "buy", "quantity": 1, "price": 1}
    for _ in range(sized(0, MAX_CHANGES // 100 + 1)):
        direct.place_batch([order] * 100)
    relay.answer = sized(refusing(Code.TOO_LATE), None)  # the larger form has the server say it
    with pytest.raises(Refusal, match="TooLate"):
        list(stream)
    relay.answer = None
    assert (stream.is_live, client.updates().is_live) == (False, True)


def test_updates_can_begin_after_a_sequence(client, direct, other):
    trade([direct, other], 100)
    assert_whole(client.updates(after=0), direct)


def test_a_token_that_expires_is_renewed_or_ends_the_stream(venue, name, direct, other, eventually):
    brief = venue.token(name, seconds=3)
    tokens = [venue.token(name), brief]
    with Client(venue.url, token=tokens.pop) as renewing, Client(venue.url, token=brief) as fixed:
        stream, doomed = renewing.updates(), fixed.updates()
        with pytest.raises(Refusal, match="expired"):
            list(doomed)
        trade([direct, other], 100)
        assert_whole(stream, direct)
    assert tokens == []


def test_a_book_knows_its_phase_and_says_why_it_cannot_be_read(venue, client, eventually):
    with pytest.raises(Refusal, match="UnknownSymbol"):
        client.follow("NONE")
    book = client.follow("BTC-USD")
    venue.operator.request("POST", "/v1/admin/phase", {"phase": "halted"})
    eventually(lambda: book.phase == "halted")
    client.close()
    assert not book.is_live
    with pytest.raises(CornhillError, match="closed"):
        book.read()


def test_the_async_client_streams_on_the_users_own_loop(venue, name):
    async def story():
        async with venue.async_trader(name) as client:
            book, stream = await client.follow("BTC-USD"), await client.updates()
            seq = book.read().seq
            await asyncio.gather(*(client.place("BTC-USD", "buy", 1, 99) for _ in range(9)))
            await book.wait(seq + 9)
            orders = (each.order async for each in stream if isinstance(each, OrderMessage))
            return book.read().bids, (await anext(orders)).price

    assert asyncio.run(story()) == ([("99", "9")], "99")
