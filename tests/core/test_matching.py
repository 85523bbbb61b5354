"""Priority, time in force, amends and self-trade prevention."""

from tests.support.scenario import scenario


def test_orders_trade_by_price_then_time_at_the_resting_price():
    scenario("""
        ana  sell  a1  2 @ 102  | rests a1
        ben  sell  b1  2 @ 101  | rests b1
        cho  sell  c1  2 @ 101  | rests c1
        cho  sell  c2  2 @ 104  | rests c2
        dev  buy   d1  7 @ 103  | trade b1 d1 2 @ 101
                                | trade c1 d1 2 @ 101
                                | trade a1 d1 2 @ 102
                                | rests d1
        ben  buy   b2  2 @ 99   | rests b2
        ana  sell  a2  2 @ 98   | trade d1 a2 1 @ 103
                                | trade b2 a2 1 @ 99
        book                    | ask c2 2 @ 104
                                | bid b2 1 @ 99
    """)


def test_markets_do_not_trade_with_each_other():
    scenario("""
        market ETH-USD
        ana  sell  a1  1 @ 100             | rests a1
        ben  buy   b1  1 @ 100 on=ETH-USD  | rests b1
        book                               | ask a1 1 @ 100
        book on=ETH-USD                    | bid b1 1 @ 100
    """)


def test_immediate_and_market_orders_never_rest():
    scenario("""
        ben  buy   b1  3 @ market   | cancelled b1 unfilled
        ana  sell  a1  2 @ 100      | rests a1
        ana  sell  a2  2 @ 900      | rests a2
        ben  buy   b2  3 @ 100 ioc  | trade a1 b2 2 @ 100
                                    | cancelled b2 unfilled filled 2
        ben  buy   b3  3 @ market   | trade a2 b3 2 @ 900
                                    | cancelled b3 unfilled filled 2
        book
    """)


def test_fill_or_kill_fills_whole_or_leaves_no_trace():
    scenario("""
        ana  sell  a1  10 @ 100         | rests a1
        ben  sell  b1   5 @ 100         | rests b1
        ben  sell  b2   5 @ 101         | rests b2
        cho  buy   c1  16 @ 100 fok     | cancelled c1 unfilled
        cho  buy   c2  21 @ market fok  | cancelled c2 unfilled
        usage trader cho                | reserved 0 spent 0 orders 0
        cho  buy   c3  15 @ 100 fok     | trade a1 c3 10 @ 100
                                        | trade b1 c3 5 @ 100
        book                            | ask b2 5 @ 101
    """)


def test_fill_or_kill_is_killed_only_if_it_would_meet_its_own_account():
    scenario("""
        ben  sell  b1  3 @ 100      | rests b1
        ana  sell  a1  3 @ 100      | rests a1
        cho  sell  c1  3 @ 100      | rests c1
        ana  buy   a2  4 @ 100 fok  | cancelled a2 self_trade
        ana  buy   a3  3 @ 100 fok  | trade b1 a3 3 @ 100
        book                        | ask a1 3 @ 100
                                    | ask c1 3 @ 100
    """)


def test_fill_or_kill_needs_funds_for_all_of_it_before_the_first_fill():
    scenario("""
        ana  starts 999 USD
        ben  sell  b1   5 @ 100         | rests b1
        ben  sell  b2   5 @ 100         | rests b2
        ana  buy   a1  10 @ 100 fok     | rejected InsufficientFunds
        ana  buy   a1  10 @ market fok  | rejected InsufficientFunds
    """)


def test_an_amend_can_trade_as_the_taker():
    scenario("""
        ben  sell   b1  1 @ 101  | rests b1
        ana  buy    a1  1 @ 99   | rests a1
        ana  amend  a1    @ 102  | trade b1 a1 1 @ 101
        ana  order  a1           | filled 1 @ 102 filled 1
    """)


def test_a_post_only_order_never_trades_through_an_amend():
    scenario("""
        ben  sell   b1  1 @ 101           | rests b1
        ana  buy    a1  1 @ 99 post_only  | rests a1
        ana  amend  a1    @ 101           | rejected WrongPostOnly
        ana  amend  a1    @ 100           | amended a1
    """)


def test_an_amend_passes_the_gate_and_keeps_its_place_if_refused():
    scenario("""
        market BTC-USD band_bps=1000
        limit trader ana notional=1000
        ana  starts 600 USD
        ben  sell   b1   1 @ 100    | rests b1
        cho  buy    c1   1 @ 100    | trade b1 c1 1 @ 100
        ana  buy    a1   5 @ 100    | rests a1
        cho  buy    c2   5 @ 100    | rests c2
        ana  amend  a1     @ 100.5  | rejected MismatchPriceTicksize
        ana  amend  a1 4.5          | rejected WrongQuantity
        ana  amend  a1   0          | rejected WrongQuantity
        ana  amend  a1     @ 111    | rejected WrongPrice
        ana  amend  a1  11          | rejected OrderExceedsLimit
        ana  amend  a1   7          | rejected InsufficientFunds
        book                        | bid a1 5 @ 100
                                    | bid c2 5 @ 100
        ana  amend  a1   6          | amended a1
    """)


def test_reducing_an_order_keeps_its_place_and_increasing_loses_it():
    scenario("""
        ana  sell   a1  5 @ 101  | rests a1
        ben  sell   b1  5 @ 101  | rests b1
        cho  sell   c1  5 @ 101  | rests c1
        ana  amend  a1  8 @ 101  | amended a1
        ben  amend  b1  2 @ 101  | amended b1
        dev  buy    d1  9 @ 102  | trade b1 d1 2 @ 101
                                 | trade c1 d1 5 @ 101
                                 | trade a1 d1 2 @ 101
        book                     | ask a1 6 @ 101
    """)


def test_moving_away_and_back_loses_priority_and_changing_nothing_keeps_it():
    scenario("""
        ana  buy    a1  5 @ 100  | rests a1
        ben  buy    b1  5 @ 100  | rests b1
        ana  amend  a1  3 @ 99   | amended a1
        ana  amend  a1    @ 100  | amended a1
        ben  amend  b1  5 @ 100  | unchanged b1 open
        restart
        book                     | bid b1 5 @ 100
                                 | bid a1 3 @ 100
    """)


def test_an_amends_quantity_includes_what_has_filled():
    scenario("""
        ana  buy    a1  10 @ 100  | rests a1
        ben  sell   b1   4 @ 100  | trade a1 b1 4 @ 100
        ana  amend  a1  10 @ 99   | amended a1
        book                      | bid a1 6 @ 99
    """)


def test_an_amend_to_what_has_filled_or_less_ends_the_order():
    scenario("""
        ana  buy    a1  10 @ 100  | rests a1
        ben  sell   b1   4 @ 100  | trade a1 b1 4 @ 100
        ana  amend  a1   4        | cancelled a1 amended filled 4
        ana  buy    a2  10 @ 100  | rests a2
        ben  sell   b2   4 @ 100  | trade a2 b2 4 @ 100
        ana  amend  a2   1 @ 101  | cancelled a2 amended filled 4
        book
    """)


OWN_ASK_IN_THE_MIDDLE = """
        ben  sell  b1  3 @ 100  | rests b1
        ana  sell  a1  3 @ 100  | rests a1
        cho  sell  c1  3 @ 100  | rests c1
"""


def test_by_default_a_self_trade_cancels_the_incoming_order():
    scenario(f"""{OWN_ASK_IN_THE_MIDDLE}
        ana  buy  a2  9 @ 100                  | trade b1 a2 3 @ 100
                                               | cancelled a2 self_trade filled 3
        ana  buy  a3  9 @ 100 cancel_incoming  | cancelled a3 self_trade
        book                                   | ask a1 3 @ 100
                                               | ask c1 3 @ 100
    """)


def test_cancel_resting_removes_the_own_order_and_sweeps_on():
    scenario(f"""{OWN_ASK_IN_THE_MIDDLE}
        ana  buy  a2  9 @ 100 cancel_resting  | trade b1 a2 3 @ 100
                                              | cancelled a1 self_trade
                                              | trade c1 a2 3 @ 100
                                              | rests a2
        book                                  | bid a2 3 @ 100
    """)


def test_cancel_both_removes_both_orders():
    scenario(f"""{OWN_ASK_IN_THE_MIDDLE}
        ana  buy  a2  9 @ 100 cancel_both  | trade b1 a2 3 @ 100
                                           | cancelled a1 self_trade
                                           | cancelled a2 self_trade filled 3
        book                               | ask c1 3 @ 100
    """)


def test_decrement_removes_the_overlap_from_both_without_a_trade():
    scenario(f"""{OWN_ASK_IN_THE_MIDDLE}
        ana  buy    a2  9 @ 100 decrement  | trade b1 a2 3 @ 100
                                           | cancelled a1 self_trade
                                           | trade c1 a2 3 @ 100
        ana  order  a2                     | filled 6 @ 100 self_trade filled 6
        book
    """)


def test_a_decremented_resting_order_keeps_its_place():
    scenario("""
        ana  sell  a1  5 @ 100            | rests a1
        ben  sell  b1  5 @ 100            | rests b1
        ana  buy   a2  2 @ 100 decrement  | leaves a1 3 self_trade
                                          | cancelled a2 self_trade
        book                              | ask a1 3 @ 100
                                          | ask b1 5 @ 100
        ana  buy   a3  3 @ 100 decrement  | cancelled a1 self_trade
                                          | cancelled a3 self_trade
    """)


def test_self_trade_prevention_is_per_account_and_covers_amends():
    scenario("""
        ana        sell   a1  2 @ 100           | rests a1
        ana/hedge  buy    h1  1 @ 100           | trade a1 h1 1 @ 100
        ana        buy    a2  1 @ 99 via=other  | rests a2
        ana        amend  a2    @ 100           | cancelled a2 self_trade
    """)


def test_decimals_are_exact():
    scenario("""
        market ETH-USD tick=0.001 step=0.1
        ana  sell  a1  0.1 @ 0.3     on=ETH-USD  | rests a1
        ana  sell  a2  0.2 @ 0.3     on=ETH-USD  | rests a2
        ana  sell  a3  0.1 @ 0.999   on=ETH-USD  | rests a3
        ben  buy   b1  0.1 @ 0.001   on=ETH-USD  | rests b1
        ben  buy   b2  0.3 @ 0.3005  on=ETH-USD  | rejected MismatchPriceTicksize
        ben  buy   b2  0.3 @ 0.3     on=ETH-USD  | trade a1 b2 0.1 @ 0.3
                                                 | trade a2 b2 0.2 @ 0.3
        book on=ETH-USD                          | ask a3 0.1 @ 0.999
                                                 | bid b1 0.1 @ 0.001
    """)


def test_the_eighteenth_decimal_of_a_large_balance_is_kept():
    story = """
        market ETH-USD tick=0.00000001 step=0.0000000001
        ana  starts 1000000000000 USD
        ben  sell  b1  1 @ 0.00000001 on=ETH-USD             | rests b1
        ana  buy   a1  0.0000000001 @ 0.00000001 on=ETH-USD  | trade b1 a1 0.0000000001 @ 0.00000001
        ana  balance USD                                     | 999999999999.999999999999999999
    """
    scenario(story, decimals=[18])
