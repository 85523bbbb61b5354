"""XMT and QuantumFeed: the one real datagram, and the published layouts."""

import random
import struct
from contextlib import suppress

import pytest

from cornhill.wire import quantumfeed, xmt
from tests.support.canada_days import TIME_NS, replayed
from tests.support.canada_wire import ALPHA, quantum, resized, xmt_bodies, xmt_frame, xmt_packet
from tests.support.samples import sample, sized

DOLLAR = 1_000_000


def heard(*bodies, name="xmt"):
    return replayed(name, [xmt_packet(1, bodies)])


def booked(id, side, dollars, volume, kind="P", broker=7, **more):
    terms = {"side": side, "price": dollars * DOLLAR, "volume": volume}
    return quantum(kind, symbol="RY", id=id, broker=broker, **terms, **more)


def test_the_real_datagram_has_every_value_that_a_dissector_finds():
    datagram = sample("xmt/AssignCopOrdersMessage.pcap").read_bytes()[-199:]
    frame = xmt.Frame(datagram)
    [(stream, sequence, [data])] = frame.runs()
    body = quantumfeed.Body(data)

    assert (xmt.frame_size(datagram), frame.session, frame.kind) == (199, 1010013, xmt.BUSINESS)
    assert (chr(stream & 0xFF), stream >> 8, sequence) == ("Q", 224, 69653)
    assert (len(data), chr(body.kind), data[3], chr(data[29])) == (188, "A", 210, "S")
    assert (body.symbol(), body.event_ns()) == ("HBM", 1431091799986746_000)
    assert [(order & 0xFFFF, order >> 16, price) for order, price in body.assignments()] == [
        (124, 20150507000000004, 12060000),
        (7, 20150506000002856, 12060000),
        (2, 20150508000000002, 12060000),
        (2, 20150508000000004, 12060000),
        (79, 20150508000000013, 12060000),
    ]


def test_one_frame_may_hold_several_streams():
    body = quantum("w")
    content = xmt_bodies(1, 5, [body] * 2) + xmt_bodies(2, 7, [body]) + xmt_bodies(2, 9, [body])
    runs = xmt.Frame(xmt_frame(4, content)).runs()
    assert [(id >> 8, first, len(run)) for id, first, run in runs] == [
        (1, 5, 2),
        (2, 7, 1),
        (2, 9, 1),
    ]


def test_session_messages_have_their_published_bytes():
    stream = 224 << 8 | ord("Q")
    assert xmt.login(9, 1000).hex(" ") == (
        "02 58 31 12 00 09 00 00 00 30 00 0c 00 31 01 e8 03 00 00 00 00 00 00"
    )
    assert xmt.replay_request(9, 7, stream, 2, 3)[10:].hex(" ") == (
        "01 14 00 35 01 07 00 00 00 51 e0 00 00 02 00 00 00 03 00 00 00"
    )
    assert xmt.logout(9)[10:].hex(" ") == "00 04 00 33 01"


@pytest.mark.parametrize(("name", "source"), [("xmt", "Q"), ("xmt", "A"), ("alpha_l1", "A")])
def test_level_1_gives_closes_quotes_trades_and_halts(name, source):
    def about(kind, **values):
        return quantum(kind, source, symbol="BRK.PR.ABCDE", **values)

    top = {"bid": 9_995_000, "bid_size": 200, "ask": 10 * DOLLAR, "ask_size": 300, "time": TIME_NS}
    tape = heard(
        about("J", group=3, lot=100, face=1, last_sale=9 * DOLLAR, state="A"),
        about("w", **top),
        about("w", **top),
        about("s", price=10 * DOLLAR, volume=100, last_sale=1, time=TIME_NS),
        about("t", price=10 * DOLLAR, volume=100),
        about("v", state="AS", time=TIME_NS),
        about("v", state="A", time=TIME_NS),
        about("w", ask=10 * DOLLAR, ask_size=5, time=TIME_NS),
        name=name,
    )
    assert tape.events == [
        ("close", "BRK.PR.ABCDE", 900),
        ("quote", "BRK.PR.ABCDE", 999.5, 200, 1000, 300),
        ("trade", "BRK.PR.ABCDE", 1000, 100),
        ("halted", "BRK.PR.ABCDE"),
        ("open", "BRK.PR.ABCDE"),
        ("quote", "BRK.PR.ABCDE", 0, 0, 1000, 5),
    ]
    assert set(tape.times) == {TIME_NS}


def test_an_older_quote_has_no_time():
    tape = heard(resized(quantum("w", symbol="RY", bid=DOLLAR, bid_size=1)[:48]))
    assert (tape.events, tape.times) == ([("quote", "RY", 100, 1, 0, 0)], [0])


def level_2_story(source, time):
    at = {"source": source, "time": time}
    fills = {"buy_broker": 7, "buy_id": 2, "buy_left": 50, "sell_broker": 7, "sell_id": 3}
    return [
        booked(1, "B", 10, 100, **at),
        booked(1, "B", 10, 200, broker=8, **at),
        booked(2, "B", 11, 300, **at),
        booked(3, "S", 12, 250, **at),
        quantum("A", symbol="RY", broker=7, id=3, price=11 * DOLLAR, **at),
        quantum("S", symbol="RY", price=11 * DOLLAR, volume=250, **fills, **at),
        quantum("C", symbol="RY", broker=7, id=2, opening=1, price=9 * DOLLAR, **at),
        booked(1, "B", 13, 400, kind="R", **at),
        quantum("Q", symbol="RY", broker=7, id=1, **at),
        quantum("p", symbol="RY", price=8 * DOLLAR, volume=5, buy_broker=8, buy_id=1, **at),
        quantum("I", symbol="RY", state="IR", **at),
    ]


LEVEL_2_EVENTS = [
    ("quote", "RY", 1000, 100, 0, 0),
    ("quote", "RY", 1000, 300, 0, 0),
    ("quote", "RY", 1100, 300, 0, 0),
    ("quote", "RY", 1100, 300, 1200, 250),
    ("quote", "RY", 1100, 300, 1100, 250),
    ("trade", "RY", 1100, 250),
    ("quote", "RY", 1100, 50, 0, 0),
    ("quote", "RY", 1000, 300, 0, 0),
    ("quote", "RY", 1300, 400, 0, 0),
    ("quote", "RY", 1000, 200, 0, 0),
    ("trade", "RY", 800, 5),
    ("halted", "RY"),
]


@pytest.mark.parametrize("source", "QVA")
def test_level_2_orders_make_the_quote(source):
    tape = heard(*level_2_story(source, TIME_NS))
    assert (tape.events, set(tape.times)) == (LEVEL_2_EVENTS, {TIME_NS})


def test_version_2_1_has_shorter_symbols_and_counts_microseconds():
    tape = heard(*(resized(body[:21] + body[24:]) for body in level_2_story("Q", TIME_NS // 1000)))
    assert (tape.events, set(tape.times)) == (LEVEL_2_EVENTS, {TIME_NS})


def test_odd_lots_and_special_terms_stay_out_of_the_quote():
    tape = heard(
        quantum("J", symbol="RY", lot=100),
        booked(1, "B", 10, 100, kind="G"),
        booked(2, "B", 11, 99),
        booked(3, "B", 12, 100, kind="m"),
    )
    assert tape.events == [("quote", "RY", 1000, 100, 0, 0)]


def test_the_alpha_level_1_adapter_keeps_no_book():
    assert heard(booked(1, "B", 10, 100), name="alpha_l1").events == []


def test_a_market_state_concerns_its_stock_group_and_lifts_no_halt():
    tape = heard(
        quantum("E", state="C", group=1),
        quantum("J", symbol="ONE", group=1),
        quantum("J", symbol="OUT", group=1, state="AS"),
        quantum("J", symbol="TWO", group=2),
        quantum("E", state="P", group=1),
        quantum("I", symbol="OUT", state="A"),
        quantum("E", state="S", group=2),
    )
    assert tape.events == [
        ("closed", None),
        ("halted", "OUT"),
        ("pre_open", "ONE"),
        ("pre_open", "OUT"),
        ("open", None),
        ("open", "TWO"),
    ]


def test_bodies_of_every_type_and_length_are_read_or_refused():
    rng = random.Random(1)
    for kind in ALPHA:
        for size in range(12, 320, sized(23, 1)):
            body = struct.pack("<Hc", size, kind.encode()) + rng.randbytes(size - 3)
            assert heard(body).messages == 1


def test_session_frames_of_any_content_are_read_or_refused():
    rng, read = random.Random(2), 0
    for _ in range(sized(2000, 200_000)):
        content = b"\0\0" + rng.choice(b"0123456789").to_bytes() + rng.randbytes(rng.randrange(40))
        with suppress(ValueError):
            frame = xmt.Frame(xmt_frame(rng.randrange(4), content))
            frame.runs(), frame.replay_limit()
            read += 1
    assert read
