"""Orders that act without being asked."""

import pytest

from cornhill import Exchange
from cornhill.model.orders import Place
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Side
from tests.core.venues import SYMBOL, open_engine, place
from tests.support.scenario import scenario
from tests.support.two_traders import Match, matches, sender


@pytest.mark.parametrize(
    ("exit", "reason"),
    [
        ("ana cancel a1", "requested"),
        ("ana cancel_all", "requested"),
        ("kill trader ana", "kill_switch"),
    ],
)
def test_a_stop_waits_in_a_market_that_has_never_traded_and_can_be_reached(exit, reason):
    scenario(f"""
        ben  buy    b1  1 @ 90                       | rests b1
        ana  sell   a1  1 @ market trigger_price=95  | waits a1
        restart
        usage trader ana                             | reserved 0 spent 0 orders 1
        depth                                        | bid 1 @ 90
        {exit}                                       | cancelled a1 {reason}
    """)


def test_a_chain_of_stops_completes_within_the_command():
    scenario("""
        ben  buy   b1  1 @ 99                       | rests b1
        ben  buy   b2  1 @ 98                       | rests b2
        ben  buy   b3  1 @ 97                       | rests b3
        ana  sell  a2  1 @ market trigger_price=98  | waits a2
        ana  sell  a1  1 @ market trigger_price=99  | waits a1
        cho  sell  c1  1 @ 99                       | trade b1 c1 1 @ 99
                                                    | trade b2 a1 1 @ 98
                                                    | trade b3 a2 1 @ 97
    """)


def test_a_chain_of_five_thousand_stops_needs_no_stack():
    engine, expected = open_engine(), []
    top = place(engine, Side.BUY, ticks=5_001, lots=1)
    for ticks in range(5_000, 0, -1):
        bid, shape = place(engine, Side.BUY, ticks, 1), Shape(trigger_pips=2 * ticks + 2)
        terms = Place(
            *sender(Side.SELL), SYMBOL, Side.SELL, 0, 1, type=OrderType.MARKET, shape=shape
        )
        [stop] = engine.apply(terms, 0)
        expected.append(Match(bid.id, stop.id, bid.price_pips, 1))
    events = engine.apply(Place(*sender(Side.SELL), SYMBOL, Side.SELL, top.price_pips, 1), 0)
    assert matches(events) == [Match(top.id, events[0].id, top.price_pips, 1), *expected]


def test_stops_fire_by_trigger_then_arrival_on_any_price_that_a_sweep_passed():
    scenario("""
        ben  sell  b1  1 @ 100                   | rests b1
        ben  sell  b2  1 @ 103                   | rests b2
        ana  buy   a1  1 @ 90 trigger_price=103  | waits a1
        ana  buy   a2  1 @ 90 trigger_price=101  | waits a2
        ana  buy   a3  1 @ 90 trigger_price=101  | waits a3
        ana  buy   a4  1 @ 90 trigger_price=104  | waits a4
        ana  sell  a5  1 @ 200 trigger_price=100 | waits a5
        cho  buy   c1  2 @ 103                   | trade b1 c1 1 @ 100
                                                 | trade b2 c1 1 @ 103
                                                 | rests a2
                                                 | rests a3
                                                 | rests a1
                                                 | rests a5
    """)


def test_a_stop_whose_trigger_has_been_reached_fires_at_once():
    scenario("""
        ben  sell  b1  2 @ 100                    | rests b1
        cho  buy   c1  1 @ 100                    | trade b1 c1 1 @ 100
        ana  buy   a1  1 @ 100 trigger_price=100  | trade b1 a1 1 @ 100
    """)


def test_a_triggered_stop_passes_the_whole_gate():
    scenario("""
        ben  sell  b1  2 @ 100                    | rests b1
        ana  buy   a1  1 @ 100 trigger_price=100  | waits a1
        trader ana enabled=false
        cho  buy   c1  1 @ 100                    | trade b1 c1 1 @ 100
                                                  | cancelled a1 WrongUserId
    """)


QUOTE = """
    ben  buy   b1  1 @ 100  | rests b1
    ben  sell  b2  1 @ 104  | rests b2
"""


def test_a_peg_parks_without_a_reference_and_survives_a_halt():
    scenario(f"""{QUOTE}
        ana  buy     a1  1 @ 110 peg=midpoint hidden  | rests a1 @ 102
        ana  buy     a2  1 @ 110 peg=midpoint hidden  | rests a2 @ 102
        ben  cancel  b2                               | cancelled b2 requested
                                                      | parks a1
                                                      | parks a2
        cho  sell    c1  1 @ 101 ioc                  | cancelled c1 unfilled
        ana  cancel  a2                               | cancelled a2 requested
        phase halted
        restart
        phase open
        ben  sell    b3  1 @ 103                      | rests a1 @ 101.5
                                                      | rests b3
        cho  sell    c2  1 @ 101                      | trade a1 c2 1 @ 101.5
    """)


def test_pegs_never_follow_each_other_or_pass_their_limit():
    scenario(f"""{QUOTE}
        ana  buy     a1  1 @ 102 peg=primary peg_offset=1  | rests a1 @ 101
        cho  buy     c1  1 @ 110 peg=primary peg_offset=1  | rests c1 @ 101
        ben  amend   b1    @ 102                           | rests a1 @ 102
                                                           | rests c1 @ 103
                                                           | amended b1
        ben  cancel  b1                                    | cancelled b1 requested
                                                           | parks a1
                                                           | parks c1
    """)


def test_a_repriced_peg_loses_priority():
    scenario(f"""{QUOTE}
        ana  buy    a1  1 @ 110 peg=market peg_offset=-3  | rests a1 @ 101
        ben  amend  b2    @ 103                           | rests a1 @ 100
                                                          | amended b2
        book                                              | ask b2 1 @ 103
                                                          | bid b1 1 @ 100
                                                          | bid a1 1 @ 100
    """)


def test_pegs_that_move_together_never_trade_at_a_stale_price():
    scenario("""
        market BTC-USD outside_quotes=true
        quote 100 101
        ana  buy   a1  1 @ 200 peg=primary peg_reference=outside  | rests a1 @ 100
        ben  sell  b1  1 @ 50  peg=primary peg_reference=outside  | rests b1 @ 101
        quote 105 106 until=2027-01-04T00:00:01Z                  | rests a1 @ 105
                                                                  | rests b1 @ 106
        clock 2027-01-04T00:00:01Z                                | parks a1
                                                                  | parks b1
    """)


def test_an_outside_quote_with_neither_side_withdraws_the_last():
    scenario("""
        market BTC-USD outside_quotes=true
        quote 0 0
        quote 100 101
        ana  buy   a1  1 @ 200 peg=primary peg_reference=outside  | rests a1 @ 100
        quote 0 0                                                 | parks a1
        ana  buy   a2  1 @ 100 price_protection=cancel            | rejected WrongPriceProtection
    """)


def test_a_post_only_peg_is_cancelled_rather_than_move_into_a_trade():
    scenario(f"""{QUOTE}
        ana  buy    a1  1 @ 110 peg=primary peg_offset=1 post_only  | rests a1 @ 101
        ben  amend  b1    @ 103                                     | cancelled a1 post_only
                                                                    | amended b1
    """)


def test_pegs_sit_out_an_auction_and_return_after_it():
    scenario(f"""{QUOTE}
        ana  buy   a1  1 @ 110 peg=primary peg_offset=2  | rests a1 @ 102
        phase pre_open                                   | parks a1
        cho  sell  c1  1 @ 103 day                       | rests c1
        phase open                                       | rests a1 @ 102
    """)


@pytest.mark.parametrize(("pegs", "moves"), [(3, 30), (1000, 11)])
def test_pegs_follow_a_chain_of_stops_until_that_costs_too_much_and_then_its_end(pegs, moves):
    exchange = Exchange("""
        name = "chain"
        assets = { USD = { decimals = 0 }, X = { decimals = 0 } }
        limits = [{ scope = "default", currency = "USD", notional = 1e9 }]
        markets = [{ symbol = "X", base = "X", quote = "USD", tick = 1, step = 1, band_bps = 0 }]
    """)
    ana, ben, cho = map(exchange.trader, ["ana", "ben", "cho"])
    for trader, asset in (ana, "X"), (ben, "USD"), (cho, "USD"):
        trader.deposit(asset, 10**6)
    one, buy = {"symbol": "X", "quantity": 1}, {"symbol": "X", "quantity": 1, "side": "buy"}
    for price in range(101, 132):
        ana.place(**one, side="sell", price=price)
    for price in range(101, 130):
        ben.place(**buy, type="market", trigger_price=price)
    for _ in range(pegs):
        cho.place(**buy, type="pegged", price=200, peg="market", peg_offset=-50)
    before = exchange.state.step.rank
    ben.place(**buy, price=101)
    # Each of the 60 orders that fill takes a rank, and so does each move of a peg.
    assert exchange.state.step.rank - before == 60 + pegs * moves
    assert exchange.book("X").bids == [("81", str(pegs))]
