import asyncio
import gzip
import random
import time
import zlib

import pytest

from cornhill.feeds.books import itch as itch_books
from cornhill.feeds.books.itch import ItchBooks
from cornhill.feeds.books.itch_file import DayFile
from cornhill.model.errors import CornhillError
from cornhill.wire import itch
from tests.support.itch_days import Tape, day, message, slow_quotes, unframed
from tests.support.nasdaq import feed, following
from tests.support.pcaps import pcap, replayed
from tests.support.samples import sample

DAY = list(day(1, 1500))
BID = itch.add(7, 0, 1, True, 100, "X", 5000)


def applied(*messages):
    tape = Tape()
    ItchBooks(tape).apply(list(messages))
    return tape


def test_the_aapl_sample_gives_the_book_that_others_found():
    data = sample("itch50/aapl-20200130-part1.itch").read_bytes()
    tape = replayed("itch_orders", data, Tape())
    assert (tape.messages, len(tape.quotes), tape.unreadable) == (7000, 1564, [])
    assert tape.quotes == slow_quotes(unframed(data))  # which would fail on an unknown order
    assert tape.quotes[-1] == ("AAPL", 3210000, 10, 3211000, 176)
    assert not any(bid >= ask > 0 for _, bid, _, ask, _ in tape.quotes)
    assert (len(tape.trades), sum(size for *_, size in tape.trades)) == (528 + 153, 35908 + 18299)
    assert (tape.times[0], tape.quote_times[0]) == (11234909934345, 14400667465235)
    assert tape.times == sorted(tape.times)


def test_the_aapl_sample_leaves_187_orders_on_72_and_53_levels():
    messages = unframed(sample("itch50/aapl-20200130-part1.itch").read_bytes())
    books = ItchBooks(Tape())
    books.apply(messages)
    ids = [int.from_bytes(m[11:19]) for m in messages if m[0] == itch.ADD]
    found = [books.orders.find(books.books[13], id) for id in ids]
    sides = [is_buy for is_buy, _ in {(order.is_buy, order.price) for order in found if order}]
    assert (books.orders.count, sides.count(True), sides.count(False)) == (187, 72, 53)


def test_the_start_of_a_day_has_statuses_and_no_quote():
    data = sample("itch50/start-of-day-directory.itch").read_bytes()
    tape = replayed("itch_orders", data, Tape())
    assert (tape.messages, len(tape.statuses), tape.quotes, tape.unreadable) == (1000, 3, [], [])


@pytest.mark.parametrize("seed", range(3))
def test_a_day_gives_the_slow_models_quotes_wherever_its_chunks_end(seed):
    rng, messages, tape = random.Random(seed), list(day(seed, 2000)), Tape()
    data, file = itch.frames(messages), DayFile(ItchBooks(tape), tape)
    while data:
        size = rng.choice([1, 2, 13, 500])
        file.feed(data[:size])
        data = data[size:]
    file.finish()
    assert (tape.messages, tape.quotes) == (2000, slow_quotes(messages))


def test_an_execution_at_another_price_trades_there_and_only_if_it_is_printable():
    tape = applied(
        BID,
        message("C", 7, 0, "QIQcI", 1, 10, 0, b"Y", 4900),
        message("C", 7, 0, "QIQcI", 1, 20, 0, b"N", 4900),
        itch.executed(7, 0, 1, 70, 0),
        message("Q", 7, 0, "Q8sIQc", 2**33, b"X       ", 5100, 0, b"O"),
    )
    assert tape.trades == [("X", 4900, 10), ("X", 5000, 70), ("X", 5100, 2**33)]
    assert [quote[1:3] for quote in tape.quotes] == [(5000, 100), (5000, 90), (5000, 70), (0, 0)]


def test_a_stock_trades_only_when_both_kinds_of_halt_are_lifted():
    tape = applied(
        message("H", 7, 0, "8sc5x", b"X       ", b"H"),
        message("h", 7, 0, "8s2s", b"X       ", b"QH"),
        message("h", 7, 0, "8s2s", b"X       ", b"QT"),
        message("H", 7, 0, "8sc5x", b"X       ", b"T"),
    )
    assert [status for _, status in tape.statuses] == ["halted", "halted", "halted", "open"]


def test_an_unreadable_order_message_ends_the_quotes_of_its_own_book_only():
    other = itch.add(8, 0, 2, True, 1, "Y", 1)
    tape = applied(BID, itch.delete(7, 0, 1)[:-1], itch.add(7, 0, 3, True, 1, "X", 6000), other)
    assert (len(tape.gaps), list(tape.current)) == (1, ["Y"])


def test_a_message_changes_only_the_book_that_its_locate_names():
    other = itch.add(8, 0, 2, True, 1, "Y", 1)
    tape = applied(BID, other, itch.delete(8, 0, 1), itch.executed(9, 0, 1, 5, 0))
    assert (tape.quotes, tape.trades) == ([("X", 5000, 100, 0, 0), ("Y", 1, 1, 0, 0)], [])


def test_unknown_types_are_counted_and_a_frame_of_no_length_may_end_a_file():
    data = itch.frames([message("z", 0, 0, "20x"), BID, b""])
    tape = replayed("itch_orders", data, Tape())
    assert (tape.messages, len(tape.quotes)) == (2, 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not an ITCH 5.0 day file"),
        (b"time,price\n1,2\n", "not an ITCH 5.0 day file"),
        (pcap([]), "is a packet capture"),
        (itch.frames([BID, BID])[:-1], "truncated in the ITCH message at byte 38"),
        (itch.frames([BID, BID[:-1], BID]), "no ITCH message begins at byte 38"),
    ],
)
def test_a_wrong_or_damaged_file_names_the_cause(data, cause):
    with pytest.raises(CornhillError, match=cause):
        replayed("itch_orders", data, Tape())


def test_live_orders_are_bounded(monkeypatch):
    monkeypatch.setattr(itch_books, "MOST_ORDERS", 2)
    orders = [itch.add(7, 0, number, True, 1, "X", 5000) for number in (1, 2, 3)]
    assert len(applied(*orders[:2]).quotes) == 2
    with pytest.raises(CornhillError, match="over 2 orders"):
        applied(*orders)
    with pytest.raises(CornhillError, match="over 2 orders"):
        replayed("itch_orders", itch.frames(orders), Tape())


def gzip_stream():
    packer = zlib.compressobj(wbits=31)
    return lambda data: packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize("packer", [lambda: bytes, lambda: gzip.compress, gzip_stream])
def test_a_growing_file_is_quoted_from_its_present_end_on(tmp_path, packer):
    path, pack, tape = tmp_path / "day", packer(), Tape()
    past, rest = itch.frames(DAY[:1000]), itch.frames(DAY[1000:])
    path.write_bytes(pack(past + rest[:5]))
    before, whole = (
        [quote for quote in slow_quotes(part) if quote[0] == "S1"] for part in (DAY[:1000], DAY)
    )

    async def run():
        async with following(
            feed("itch_orders", f"file:{path}", symbols={"S1": "A"}), tape
        ) as until:
            await until(lambda: tape.quotes)
            assert (tape.quotes, tape.trades) == (before[-1:], [])
            with path.open("ab") as file:
                file.write(pack(rest[5:]))
            await until(lambda: tape.messages == len(DAY))
            path.write_bytes(b"")
            with pytest.raises(CornhillError, match="replaced or cut"):
                await until()

    asyncio.run(run())
    assert tape.quotes[1:] == whole[len(before) :]
    assert abs(tape.quote_times[-1] - time.time_ns()) < 86_400 * 10**9


def test_a_file_that_is_missing_or_damaged_fails_the_feed(tmp_path):
    async def run(path):
        async with following(feed("itch_orders", f"file:{path}"), Tape()) as until:
            await until()

    with pytest.raises(CornhillError, match="cannot read"):
        asyncio.run(run(tmp_path))
    (tmp_path / "day").write_bytes(b"\x1f\x8b" + bytes(50))
    with pytest.raises(CornhillError, match="damaged gzip"):
        asyncio.run(run(tmp_path / "day"))
