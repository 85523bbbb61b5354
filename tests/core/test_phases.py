"""Halts, closes and auctions."""

import pytest

from tests.support.scenario import scenario


@pytest.mark.parametrize(
    ("rule", "bids", "asks", "reference", "price"),
    [
        ("most volume", ["5 @ 103", "5 @ 101"], ["9 @ 101"], 103, 101),
        ("least imbalance", ["5 @ 103", "4 @ 101"], ["5 @ 100", "2 @ 103"], 100, 102),
        ("the reference", ["5 @ 105"], ["5 @ 100"], 103, 103),
        ("nearest the reference", ["5 @ 105"], ["5 @ 100"], 110, 105),
        ("the lower of two as near", ["5 @ 105"], ["5 @ 100"], 102.5, 102),
        ("the lowest, with no reference", ["5 @ 105"], ["5 @ 100"], None, 100),
        ("hidden size counts", ["5 @ 103", "5 @ 101"], ["9 @ 101 hidden"], 103, 101),
        ("reserves count", ["5 @ 103", "5 @ 101"], ["9 @ 101 display_quantity=1"], 103, 101),
        ("no price unless the book crosses", ["5 @ 100"], ["5 @ 101"], 100, "none"),
    ],
)
def test_the_auction_price_follows_its_rules_in_order(rule, bids, asks, reference, price):
    lines = ["phase pre_open", f"previous_close {reference}" if reference else ""]
    lines += [f"ana buy a{n} {bid} day | rests a{n}" for n, bid in enumerate(bids)]
    lines += [f"ben sell b{n} {ask} day | rests b{n}" for n, ask in enumerate(asks)]
    scenario("\n".join([*lines, "restart", f"indicative | {price}"]))


def test_the_auction_keeps_to_a_banded_grid():
    scenario("""
        market ETH-USD tick_bands=[{from_price=100,tick=5}]
        previous_close 103 on=ETH-USD
        phase pre_open on=ETH-USD
        ana  buy   a1  1 @ 110 day on=ETH-USD  | rests a1
        ben  sell  b1  1 @ 99  day on=ETH-USD  | rests b1
        phase open on=ETH-USD                  | trade a1 b1 1 @ 105
    """)


def test_the_open_trades_at_one_price_by_priority_and_then_stops_fire():
    scenario("""
        dev  buy   d1  1 @ 101 trigger_price=101        | waits d1
        phase pre_open
        ben  sell  b1  9 @ 101 day display_quantity=2   | rests b1
        ana  buy   a1  3 @ 101 day                      | rests a1
        cho  buy   c1  4 @ 105 day                      | rests c1
        phase open                                      | trade b1 c1 4 @ 101
                                                        | trade b1 a1 3 @ 101
                                                        | trade b1 d1 1 @ 101
        depth                                           | ask 1 @ 101
    """)


def test_pre_open_prevents_self_trades_at_entry():
    scenario("""
        phase pre_open
        ana  sell  a1  3 @ 100 day                 | rests a1
        ana  buy   a2  1 @ 100 day                 | cancelled a2 self_trade
        ana  buy   a3  1 @ 101 day decrement       | leaves a1 2 self_trade
                                                   | cancelled a3 self_trade
        ana  buy   a4  1 @ 100 day cancel_resting  | cancelled a1 self_trade
                                                   | rests a4
    """)


def test_a_halt_keeps_the_book_takes_only_cancels_and_reopens_by_auction():
    scenario("""
        ana  sell    a1  2 @ 100      | rests a1
        ana  sell    a2  2 @ 101      | rests a2
        phase halted
        ben  buy     b1  1 @ 100      | rejected SecurityHaltedAts
        ana  amend   a1  1            | rejected SecurityHaltedAts
        ana  cancel  a2               | cancelled a2 requested
        phase pre_open
        ben  buy     b1  1 @ 102 day  | rests b1
        phase open                    | trade a1 b1 1 @ 100
    """)


def test_a_market_trades_by_the_stricter_of_its_phase_and_the_venues():
    scenario("""
        market ETH-USD
        phase halted on=ETH-USD
        phase pre_open venue
        ana  sell  a1  1 @ 100 day     | rests a1
        ben  buy   b1  1 @ 100 day     | rests b1
        phase open
        phase open venue               | trade a1 b1 1 @ 100
        ben  buy   b2  1 @ 1 on=ETH-USD  | rejected SecurityHaltedAts
    """)


def test_the_closing_auction_trades_before_day_orders_expire():
    scenario("""
        ana  sell  a1  1 @ 100                        | rests a1
        ana  sell  a2  1 @ 200                        | rests a2
        cho  buy   c1  1 @ 300 day trigger_price=100  | waits c1
        cho  buy   c2  1 @ 90 day peg=primary         | parks c2
        session pre_open
        ben  buy   b1  3 @ 100 day                    | rests b1
        session closed                                | expired b1 expired filled 1
                                                      | trade a1 b1 1 @ 100
                                                      | expired c1 expired
                                                      | expired c2 expired
        book                                          | ask a2 1 @ 200
    """)


def test_an_operators_previous_close_moves_the_band_until_the_next_trade():
    scenario("""
        market BTC-USD band_bps=1000
        ben  sell  b1  1 @ 100  | rests b1
        ana  buy   a1  1 @ 100  | trade b1 a1 1 @ 100
        previous_close 200
        restart
        ben  sell  b2  1 @ 179  | rejected WrongPrice
        ben  sell  b2  1 @ 180  | rests b2
        ana  buy   a2  1 @ 220  | trade b2 a2 1 @ 180
        ana  buy   a3  1 @ 199  | rejected WrongPrice
    """)
