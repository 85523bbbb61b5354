"""TMX's ASCII feeds, against the layouts that their clients describe."""

import random

import pytest

from cornhill.wire import stamp as wire
from tests.support.canada_days import TIME_NS, TIME_TEXT, replayed
from tests.support.canada_wire import stamp, stamp_heartbeat, stamp_packet
from tests.support.samples import sized

LIVE_QUOTE = stamp(
    "55=HBA 196=29.9200 64=1100 247=TSE 196.1=30.0500 64.1=1900 247.1=CHI 6=Quote 5=Quote",
    "514=20260921190457364 515=20260921150457364 502=20260921150457364 501=20260921150457364 "
    "54=000000 17=000000 50=78823845",
)
HBA = ("quote", "HBA", 2992, 1100, 3005, 1900)


def heard(*fields):
    packets = [stamp_packet(number, stamp(text)) for number, text in enumerate(fields, 1)]
    return replayed("stamp_quotes", packets)


def confirmed(confirmation, fields, venue="TSE"):
    return f"6=OrderCancelResp 16={confirmation} 55=RY 247={venue} {fields}"


def test_a_consolidated_quote_names_no_venue_and_is_timed_in_toronto():
    tape = replayed("stamp_cbbo", [stamp_packet(78, LIVE_QUOTE)])
    assert (tape.events, tape.times) == ([HBA], [TIME_NS])


@pytest.mark.parametrize(
    ("text", "time_ns"),
    [
        ("2026092115045736", TIME_NS - 4_000_000),
        ("20260921150457364000001", TIME_NS + 1),
        ("20260101000000", 1_767_243_600 * 10**9),
        ("20261321150457364", 0),
        ("", 0),
    ],
)
def test_a_time_has_any_fraction_and_follows_daylight_saving(text, time_ns):
    assert wire.toronto_ns(text) == time_ns


def test_a_price_is_exact_or_refused():
    prices = ["9.510000", "000012", "0.000001", ".5", "1.25000000", "MKT"]
    assert list(map(wire.millionths, prices)) == [9_510_000, 12_000_000, 1, 500_000, 1_250_000, 0]
    for text in ("0.0000001", "-1", "1e3", "1_0", ".", "²", "9" * 30):
        with pytest.raises(ValueError, match="STAMP"):
            wire.millionths(text)


def test_a_split_message_is_joined_in_order_and_one_joined_late_is_dropped():
    pieces = [LIVE_QUOTE[:30], LIVE_QUOTE[30:99], LIVE_QUOTE[99:]]
    tail = [stamp_packet(5, pieces[1], part="3"), stamp_packet(6, pieces[2], part="2")]
    first, middle, last = (stamp_packet(7 + n, pieces[n], part="132"[n]) for n in range(3))
    assert replayed("stamp_cbbo", [*tail, first, last, middle]).events == [HBA]
    assert replayed("stamp_cbbo", [first, last]).of("quote", "garbled") == []


def test_a_message_that_never_ends_is_refused():
    packets = [stamp_packet(n, "x" * 9000, part="1" if n == 1 else "3") for n in range(1, 200)]
    assert len(replayed("stamp_cbbo", packets).of("garbled")) == 1


def test_numbers_wrap_without_a_gap():
    packets = [stamp_packet(999_999_999, LIVE_QUOTE), stamp_heartbeat(999_999_999)]
    tape = replayed("stamp_cbbo", [*packets, stamp_packet(1, LIVE_QUOTE)], apart_us=50_000)
    assert (tape.events, tape.messages) == ([HBA], 2)


def test_heartbeats_and_recovery_have_their_published_bytes():
    assert stamp_heartbeat(12)[1:5] == b"0207"
    assert wire.Packet(stamp_heartbeat(12)).last_sent() == 12
    assert wire.recovery_request(3, 45) == b"SEQN000000003000000045"
    assert wire.is_denied(b"NACK" + b"0" * 18 + b"DENIED  ")
    assert not wire.is_denied(b"NACK" + b"0" * 18 + b"INVALID ")


def test_each_venue_has_its_own_quote_and_an_empty_one_need_not_name_it():
    tape = heard(
        "6=Quote 55=RY 196.0=10 64.0=1 196.1=11 64.1=2 247.0=TSE",
        "6=Quote 55=RY 196=0 64=0 196.1=11 64.1=2 247.1=NEW 9999=unknown",
        "6=Quote 55=RY 196=0 64=0 196.1=0 64.1=0",
    )
    assert tape.events == [
        ("quote", "RY@XTSE", 1000, 1, 1100, 2),
        ("quote", "RY@NEW", 0, 0, 1100, 2),
        ("quote", "RY@NEW", 0, 0, 0, 0),
    ]


def test_orders_make_the_quote():
    tape = heard(
        "6=OrderInfo 247=TSE 55=RY 40=1 70=007 197=Buy 196=10 64=300"
        " 55.1=RY 40.1=1 70.1=8 197.1=Sell 196.1=12 64.1=200",
        "6=MBXMessage 5=AssignCOP 55=RY 247=TSE 191=11 192=7|1 192.1=8|1",
        "6=TradeReport 5=Trade 55=RY 247=TSE 41=11 64=100 40=1 70=7 150=50 40.1=1 70.1=8",
        "6=TradeReport 5=Cancelled 55=RY 247=TSE 41=11 64=100 40=1 70=7",
        "6=MBXMessage 5=AssignLimit 55=RY 247=TSE 191=11 192=8|1 41=13",
        confirmed("PriceAssigned", "5=Buy 40=1 70=7 196=9"),
        confirmed("Booked", "5=Buy 40=2 11=1 70=7 196=8 64=400"),
        confirmed("Cancelled", "5=Sell 40=1 70=8"),
        "6=ClearOrderInfo 5=ClearOrderBook 55=RY 247=TSE",
    )
    assert [(kind, *rest) for kind, _, *rest in tape.events] == [
        ("quote", 1000, 300, 0, 0),
        ("quote", 1000, 300, 1200, 200),
        ("quote", 1100, 300, 1100, 200),
        ("trade", 1100, 100),
        ("quote", 1100, 50, 1100, 100),
        ("quote", 1100, 50, 1300, 100),
        ("quote", 900, 50, 1300, 100),
        ("quote", 800, 400, 1300, 100),
        ("quote", 800, 400, 0, 0),
        ("quote", 0, 0, 0, 0),
    ]


@pytest.mark.parametrize(
    "terms", ["196=10 64=99", "196=MKT 64=100", "196=10 64=100 53=Cash", "196=10 64=100 168=Y"]
)
def test_odd_lots_unpriced_orders_and_special_terms_stay_out_of_the_quote(terms):
    listed = "6=SymbolInfo 55=RY 247=TSE 115=100"
    assert heard(listed, confirmed("Booked", f"5=Buy 40=1 {terms}")).events == []


def test_the_neo_book_is_kept_by_price_and_apart_from_the_lit_one():
    tape = heard(
        confirmed("Booked", "636=AQL 5=Buy 40=1 196=9 64=100", "AQL"),
        confirmed("Booked", "636=AQN 5=Buy 196=10 64=300", "AQL"),
        confirmed("Booked", "636=AQN 5=Buy 196=10.00 64=200", "AQL"),
        confirmed("Cancelled", "636=AQN 5=Buy 196=10", "AQL"),
    )
    assert tape.events == [
        ("quote", "RY@NEOE", 900, 100, 0, 0),
        ("quote", "RY@NEON", 1000, 300, 0, 0),
        ("quote", "RY@NEON", 1000, 200, 0, 0),
        ("quote", "RY@NEON", 0, 0, 0, 0),
    ]


def test_closes_phases_and_halts_are_told():
    tape = heard(
        "6=SymbolInfo 55=RY 247=TSE 114=99.5 282=01 161=Authorized",
        "6=MarketStateChange 159=Pre-open 282=1",
        "6=StockStatus 55=RY 161=AuthorizedHalted",
        "6=StockStatus 173=Notice",
        "6=StockStatus 55=RY 161=Authorized",
        "6=GeneralMessage",
    )
    assert tape.events == [
        ("close", "RY", 9950),
        ("pre_open", "RY"),
        ("halted", "RY"),
        ("pre_open", "RY"),
    ]


def test_fixed_width_level_1_gives_quotes_trades_halts_and_closes():
    time = TIME_TEXT.ljust(23, "0")
    messages = [
        ("B", f"{'RY':12}{time}{'':34}{9_950_000:011}".ljust(164)),
        ("E", f"{'RY':12}{10_005:09}{100:09}{10_010:09}{200:09}{time}"),
        ("E", f"{'RY':8}{10_000:09}{100:09}{10_010:09}{200:09}{time[:20]}"),
        ("D", f"{'RY':12}{time}{'news':40}AS"),
        ("A", f"{'RY':12}{300:09}{1_001_000:011}001002150457{1:011}{1:09}"),
    ]
    packets = [stamp_packet(n, text, kind) for n, (kind, text) in enumerate(messages, 1)]
    tape = replayed("stamp_quotes", packets)
    assert tape.events == [
        ("close", "RY", 9950),
        ("quote", "RY", 1000.5, 100, 1001, 200),
        ("quote", "RY", 1000, 100, 1001, 200),
        ("halted", "RY"),
        ("trade", "RY", 1001, 300),
    ]
    assert tape.times == [TIME_NS] * 3 + [0]


def test_any_mixture_of_fields_is_read_or_refused():
    rng = random.Random(1)
    classes = "Quote OrderInfo OrderCancelResp TradeReport MBXMessage SymbolInfo StockStatus"
    tags = "5 11 16 40 41 55 57 64 70 114 115 150 161 191 192 196 197 247 636"
    values = ["", "1", "0", "Buy", "Booked", "AQN", "7|1", "-1", "9" * 70, "1.5", "MKT", "="]
    for _ in range(sized(300, 30_000)):
        fields = [
            f"{tag}{index}={rng.choice(values[: rng.choice([3, 12])])}"
            for tag in tags.split()
            for index in ("", ".1")
        ]
        assert heard(f"6={rng.choice(classes.split())} {' '.join(fields)}").messages == 1
