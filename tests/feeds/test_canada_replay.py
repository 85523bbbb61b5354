"""What the Canadian adapters make of captures: whole days, losses, garbage and wrong files."""

import io
import random
import struct
import tracemalloc

import pytest

from cornhill.feeds.adapter import Recording, adapter
from cornhill.feeds.books.listings import MOST_LISTINGS
from cornhill.feeds.events import Sink
from cornhill.feeds.replay import summarise
from cornhill.model.errors import CornhillError
from cornhill.model.sources import AdapterName
from tests.support import canada_wire as wire
from tests.support.canada_days import KINDS, Day, Tape, replayed
from tests.support.canada_wire import pitch, pitch_packet, quantum, xmt_packet
from tests.support.samples import sample, sized

ADAPTERS = sorted({name for name, _ in KINDS.values()})


def quote(symbol, bid):
    return quantum("w", symbol=symbol, bid=bid * 10**4, bid_size=100)


def order(symbol, id, bid):
    return quantum("P", symbol=symbol, id=id, side="B", price=bid * 10**4, volume=100)


@pytest.mark.parametrize("kind", KINDS)
def test_a_day_ends_with_the_quotes_of_its_live_orders_however_the_legs_interleave(kind):
    day, rng = Day(kind, seed=1).grow(sized(400, 20_000)), random.Random(1)
    packets = [*day.packets(rng=rng), *day.packets(rng=rng)]
    rest = packets[1:]
    rng.shuffle(rest)

    tape = replayed(day.adapter, [packets[0], *rest])

    assert tape.current == day.quotes()
    assert tape.of("trade") == day.trades
    assert tape.events == replayed(day.adapter, day.packets()).events
    assert tape.messages == len(day.messages)


def test_messages_are_heard_at_the_captures_time():
    tape = replayed("xmt", [xmt_packet(1, [quote("A", 1)]), xmt_packet(2, [quote("A", 2)])])
    assert tape.received == [1_790_000_000 * 10**9, 1_790_000_000 * 10**9 + 1000]


@pytest.mark.parametrize("kind", ["stamp_orders", "xmt_orders", "lit", "neo"])
def test_no_quote_follows_a_hole_in_a_book(kind):
    day = Day(kind, seed=2).grow(200)
    tape = replayed(day.adapter, [*day.packets(1, 100), *day.packets(102)])
    before = replayed(day.adapter, day.packets(1, 100))
    assert tape.of("quote") == before.of("quote")
    assert [event[0] for event in tape.of("gap", "resynchronised")] == ["gap"]


@pytest.mark.parametrize("kind", ["stamp_orders", "xmt_orders", "lit", "neo"])
def test_a_capture_that_starts_during_a_session_quotes_the_orders_since_and_says_so(kind, tmp_path):
    day = Day(kind, seed=2).grow(200)
    tail = Day(kind, seed=2, messages=day.messages[49:])
    late = replayed(day.adapter, day.packets(50))
    assert late.of("quote")
    assert late.events == replayed(day.adapter, tail.packets()).events
    for first, is_partial in (1, False), (50, True):
        (tmp_path / "pcap").write_bytes(wire.capture(day.packets(first)))
        summary = summarise(tmp_path / "pcap", day.adapter)
        assert (summary.has_partial_books, summary.gaps) == (is_partial, 0)


@pytest.mark.parametrize("kind", ["stamp_cbbo", "stamp_quotes", "xmt_quotes", "alpha_l1"])
def test_quotes_need_no_history(kind):
    day = Day(kind, seed=2).grow(200)
    tape = replayed(day.adapter, day.packets(50))
    assert (tape.current, tape.of("gap")) == (day.quotes(), [])


def test_orders_that_turn_up_in_a_stream_of_quotes_are_not_taken_for_a_whole_book():
    tape = replayed("xmt", [xmt_packet(9, [quote("A", 1), order("B", 1, 2)])])
    assert tape.events == [("quote", "A", 1, 100, 0, 0), ("gap", "earlier orders were missed")]


def test_a_gap_in_one_stream_leaves_the_quotes_of_the_others_true():
    packets = [
        xmt_packet(1, [order("A", 1, 10)], stream=1),
        xmt_packet(1, [order("B", 1, 20)], stream=2),
        xmt_packet(3, [order("A", 2, 11)], stream=1),
    ]
    assert replayed("xmt", packets).current == {"B": (20, 100, 0, 0)}


def test_a_new_session_starts_from_empty_books():
    packets = [xmt_packet(1, [order("A", 1, 10)]), xmt_packet(1, [order("A", 2, 9)], session=8)]
    assert replayed("xmt", packets).current == {"A": (9, 100, 0, 0)}


def test_a_sequence_jump_is_a_gap():
    jump = wire.xmt_admin(b"6", 1, struct.pack("<BcHxII", 2, b"Q", 1, 2, 50))
    tape = replayed("xmt", [xmt_packet(1, [order("A", 1, 10)]), jump])
    assert tape.of("gap") == [("gap", "messages 2 to 49 of source Q, stream 1 are lost")]


def test_clearing_a_unit_mends_its_hole():
    add = pitch("add", book=3, id=1, side="B", symbol="A", price=1000, quantity=5)
    tape = replayed(
        "neo_books", [pitch_packet(1, [add]), pitch_packet(7, [add, pitch("clear"), add])]
    )
    assert tape.events[2:] == [("resynchronised",), ("quote", "A", 10, 5, 0, 0)]


def test_an_unreadable_order_is_a_hole():
    cut = wire.resized(order("A", 2, 11)[:40])
    tape = replayed("xmt", [xmt_packet(1, [order("A", 1, 10), cut, order("A", 3, 12)])])
    assert [event[0] for event in tape.events] == ["quote", "garbled", "gap"]


def test_a_stray_datagram_leaves_the_books_whole():
    packets = [xmt_packet(1, [order("A", 1, 10)]), b"noise", xmt_packet(2, [order("A", 2, 10)])]
    tape = replayed("xmt", packets)
    assert [event[0] for event in tape.events] == ["quote", "garbled", "quote"]
    assert tape.current == {"A": (10, 200, 0, 0)}


def test_a_stream_keeps_a_bounded_number_of_symbols():
    body = quote("@" * 12, 1)
    bodies = [body.replace(b"@" * 12, b"%12d" % number) for number in range(MOST_LISTINGS + 1)]
    packets = [xmt_packet(at + 1, bodies[at : at + 200]) for at in range(0, len(bodies), 200)]
    tape = replayed("xmt", packets)
    assert (len(tape.of("quote")), len(tape.of("garbled"))) == (MOST_LISTINGS, 1)


def test_the_real_datagram_is_one_message_from_the_middle_of_a_day():
    summary = summarise(sample("xmt/AssignCopOrdersMessage.pcap"), "xmt")
    assert (summary.messages, summary.unreadable, summary.quotes) == (1, 0, {})
    assert (summary.gaps, summary.has_partial_books) == (0, True)


@pytest.mark.parametrize("name", ADAPTERS)
def test_a_wrong_file_is_refused_in_one_line(name):
    other = Day("lit" if name != "neo_books" else "xmt_orders", seed=1).grow(9)
    for data in (b"", b"symbol,price\n" * 9, wire.capture(other.packets())):
        with pytest.raises(CornhillError) as refusal:
            adapter(AdapterName(name)).replay(Recording(io.BytesIO(data)), Tape())
        assert "\n" not in str(refusal.value)


class Reasons(Sink):
    def __init__(self):
        self.reasons = set()

    def garbled(self, reason):
        self.reasons.add(reason)


def damaged(packet, rng, spared):
    """Most damage spares the first `spared` bytes, so that it gets past the framing."""
    data, draw = bytearray(packet), rng.random()
    if draw < 0.05:
        return packet[: rng.randrange(len(packet))]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(0 if draw < 0.15 else spared, len(data))
        data[at] = rng.choice([0, 255, rng.randrange(256), rng.choice(packet)])
    return bytes(data)


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_packets_raise_nothing_and_take_little_memory(kind):
    day, rng, sink = Day(kind, seed=3).grow(40), random.Random(3), Reasons()
    packets, spared = list(day.packets()), {"stamp": 18, "xmt": 13, "pitch": 9}[day.protocol]
    tracemalloc.start()
    try:
        for _ in range(sized(25, 2000)):
            mixed = [damaged(p, rng, spared) if rng.random() < 0.4 else p for p in packets]
            replayed(day.adapter, [*mixed, day.heartbeat(40), rng.randbytes(60)], sink)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 << 20
    assert 1 < len(sink.reasons) < 25  # so none of them quotes the bytes
