"""Multicast PITCH, against its published layouts."""

import random

import pytest

from cornhill.wire import pitch as wire
from tests.support.canada_days import TIME_NS, replayed
from tests.support.canada_wire import PITCH, pitch, pitch_packet
from tests.support.samples import sized

SYMBOL = "ABCDEFGH.PR.AB"


def heard(*messages):
    return replayed("neo_books", [pitch_packet(1, messages)])


def lit(kind, **values):
    return pitch(kind, book=3, time=TIME_NS, **values)


def added(id, side, price, quantity, book=3):
    terms = {"side": side, "price": price, "quantity": quantity}
    return pitch("add", book=book, id=id, symbol=SYMBOL, time=TIME_NS, **terms)


def test_the_lit_book_follows_every_order():
    tape = heard(
        added(2**63 + 1, "B", 100_000, 500),
        added(2, "S", 100_150, 300),
        lit("reduce", id=2**63 + 1, quantity=100),
        lit("executed", id=2, quantity=100),
        lit("modify", id=2, quantity=700, price=100_200),
        lit("delete", id=2),
        added(2, "B", 100_000, 1),
        lit("delete", id=99),
        lit("executed", id=2**63 + 1, quantity=400),
        lit("trade", symbol=SYMBOL, price=100_100, quantity=50),
    )
    assert [(kind, *rest) for kind, _, *rest in tape.events] == [
        ("quote", 1000, 500, 0, 0),
        ("quote", 1000, 500, 1001.5, 300),
        ("quote", 1000, 400, 1001.5, 300),
        ("trade", 1001.5, 100),
        ("quote", 1000, 400, 1001.5, 200),
        ("quote", 1000, 400, 1002, 700),
        ("quote", 1000, 400, 0, 0),
        ("quote", 1000, 401, 0, 0),
        ("trade", 1000, 400),
        ("quote", 1000, 1, 0, 0),
        ("trade", 1001, 50),
    ]
    assert ({event[1] for event in tape.events}, set(tape.times)) == ({SYMBOL}, {TIME_NS})


def test_each_book_of_a_capture_is_apart_and_the_dark_one_gives_only_trades():
    def level(price, quantity):
        return pitch("level", book=4, symbol=SYMBOL, side="B", price=price, quantity=quantity)

    tape = heard(
        added(1, "B", 90_000, 100),
        level(100_000, 300),
        level(100_000, 200),
        level(100_000, 0),
        added(2, "B", 110_000, 100, book=7),
        added(3, "B", 110_000, 100, book=5),
        pitch("trade", book=5, symbol=SYMBOL, price=95_000, quantity=7),
        pitch("trade", book=6, symbol=SYMBOL, price=95_000, quantity=8),
    )
    assert tape.events == [
        ("quote", SYMBOL, 900, 100, 0, 0),
        ("quote", f"{SYMBOL}@NEON", 1000, 300, 0, 0),
        ("quote", f"{SYMBOL}@NEON", 1000, 200, 0, 0),
        ("quote", f"{SYMBOL}@NEON", 0, 0, 0, 0),
        ("trade", SYMBOL, 950, 7),
    ]


def test_a_day_has_a_previous_close_statuses_and_an_end():
    statuses = [pitch("status", book=0, symbol=SYMBOL, status=code) for code in "ATH"]
    directory = pitch("directory", symbol=SYMBOL, lot=100, close=123_400)
    tape = heard(directory, *statuses, added(1, "B", 100, 1), pitch("clear"), pitch("end"))
    assert tape.events == [
        ("close", SYMBOL, 1234),
        ("pre_open", SYMBOL),
        ("open", SYMBOL),
        ("halted", SYMBOL),
        ("quote", SYMBOL, 1, 1, 0, 0),
        ("quote", SYMBOL, 0, 0, 0, 0),
        ("closed", SYMBOL),
    ]


def test_unknown_types_and_trailing_bytes_are_skipped():
    longer = bytes([57]) + added(1, "B", 100, 1)[1:] + b"new"
    assert heard(b"\x04\xee..", longer).events == [("quote", SYMBOL, 1, 1, 0, 0)]


@pytest.mark.parametrize(
    ("packet", "message"),
    [
        (wire.login("1", "ana", "pw"), pitch("login", session="1", user="ana", password="pw")),
        (wire.gap_request(2, 70_000, 9), pitch("gap_request", unit=2, sequence=70_000, count=9)),
        (wire.snapshot_request(70_000), pitch("snapshot_request", sequence=70_000)),
    ],
)
def test_a_request_is_one_unnumbered_message(packet, message):
    assert packet == pitch_packet(0, [message], unit=0)


def test_messages_of_every_type_and_length_are_read_or_refused():
    rng = random.Random(1)
    for code, _, _ in PITCH.values():
        for size in range(2, 200, sized(13, 1)):
            message = bytes([size, code, *rng.choices(b"\0\3\4BS\xff", k=size - 2)])
            assert heard(added(0, "B", 1, 1), message).messages == 2
