"""Every shape of order on a contract, and the second check that each fill passes."""

import pytest

from tests.support.margin_scenario import margin_scenario

WEAK_BID = """
    list PERP
    index 100
    ana starts 20 USD
    ana buy a1 10 @ 100 day             | rests a1
    index 98.9
"""
"""The bid was covered when it came, but would now leave 9 against a maintenance margin of 9.89."""


@pytest.mark.parametrize("terms", ["ioc", "fok", "ioc bypass"])
def test_a_resting_order_that_cannot_bear_its_fill_is_cancelled_and_the_next_trades(terms):
    margin_scenario(f"""{WEAK_BID}
        cho buy  c1 10 @ 99             | rests c1
        ben sell b1 10 @ 99 {terms}     | cancelled a1 margin
                                        | trade c1 b1 10 @ 99
    """)


def test_a_fill_or_kill_that_counts_on_such_an_order_leaves_no_trace():
    margin_scenario(f"""{WEAK_BID}
        cho buy  c1 10 @ 99             | rests c1
        ben sell b1 11 @ 99 fok         | cancelled b1 unfilled
        book                            | bid a1 10 @ 100
                                        | bid c1 10 @ 99
    """)


def test_an_auction_cancels_such_an_order_and_uncrosses_the_rest():
    margin_scenario(f"""{WEAK_BID}
        phase pre_open
        cho buy  c1  4 @ 100.5 day      | rests c1
        ben sell b1 20 @ 100 day        | rests b1
        phase open                      | trade c1 b1 4 @ 100
                                        | cancelled a1 margin
        book                            | ask b1 16 @ 100
    """)


def test_a_resting_reduce_only_order_and_a_withdrawal_cannot_pass_bankruptcy():
    margin_scenario("""
        list PERP
        index 100
        ana starts 1000 USD
        ana takes ben 10 @ 100
        ana sell a1 10 @ 50 reduce_only | rests a1
        ana transfer t1 -980 USD
        ben buy  b1 10 @ 50 ioc         | cancelled a1 margin
                                        | cancelled b1 unfilled
    """)


def test_fill_or_kill_counts_reserves_and_hidden_size_and_caps_reduce_only_orders():
    margin_scenario("""
        list PERP
        index 100
        cho takes dev 3 @ 100
        ana sell a1 10 @ 100 display_quantity=2  | rests a1
        cho sell c1  9 @ 100 reduce_only         | rests c1
        dev sell d1  5 @ 100 hidden              | rests d1
        ana buy  a2  5 @ 100 fok                 | cancelled a2 self_trade
        ben buy  b1 19 @ 100 fok                 | cancelled b1 unfilled
        ben buy  b2 18 @ 100 fok                 | trade a1 b2 2 @ 100
                                                 | cancelled c1 reduce_only filled 3
                                                 | trade c1 b2 3 @ 100
                                                 | trade a1 b2 8 @ 100
                                                 | trade d1 b2 5 @ 100
    """)


def test_an_iceberg_is_margined_in_full_and_refills_at_the_back():
    margin_scenario("""
        list PERP
        index 100
        ana sell a1 10 @ 100 display_quantity=2  | rests a1
        ana has required                         | 20
        ben sell b1  3 @ 100                     | rests b1
        cho buy  c1  4 @ 100                     | trade a1 c1 2 @ 100
                                                 | trade b1 c1 2 @ 100
        book                                     | ask b1 1 @ 100
                                                 | ask a1 8 @ 100
    """)


def test_a_stop_triggers_on_the_mark_and_not_on_a_trade():
    margin_scenario("""
        list PERP
        index 100
        ana takes ben 5 @ 100
        ana sell a1 5 @ market trigger_price=95 reduce_only  | waits a1
        cho takes ben 1 @ 90
        cho buy  c1 5 @ 94                       | rests c1
        index 95.01
        index 95                                 | trade c1 a1 5 @ 94
    """)


def test_a_stop_holds_no_margin_and_is_checked_again_when_it_triggers():
    margin_scenario("""
        list PERP
        index 100
        ana starts 30 USD
        ana buy a1 10 @ 105 trigger_price=105    | waits a1
        ana transfer t1 -30 USD
        index 105                                | cancelled a1 MarginInsufficient
    """)


def test_a_peg_follows_the_book_and_is_margined_at_its_limit():
    margin_scenario("""
        list PERP
        index 100
        ben buy  b1  1 @ 99                      | rests b1
        ana buy  a1 10 @ 101 peg=primary         | rests a1 @ 99
        ana has required                         | 30
        ben buy  b2  1 @ 99.5                    | rests a1 @ 99.5
                                                 | rests b2
        cho sell c1  4 @ 99.5                    | trade b2 c1 1 @ 99.5
                                                 | rests a1 @ 99
                                                 | trade a1 c1 3 @ 99.5
        ana position                             | 3 cost 298.5
    """)


def test_each_side_of_a_cross_needs_its_own_margin():
    cross = "ioc bypass cross_type=internal counterparty=ana/hedge"
    margin_scenario(f"""
        list PERP
        index 100
        ana/hedge starts 20 USD
        ana/hedge terms model=isolated
        ana buy a1 11 @ 100 {cross}              | rejected MarginInsufficient
        ana buy a1 10 @ 100 {cross}              | trade contra a1 10 @ 100
        ana/hedge position                       | -10 cost -1000
        ana/hedge transfer t1 20 USD
        ana sell a2 11 @ 100 reduce_only {cross} | cancelled contra reduce_only
                                                 | cancelled a2 reduce_only
    """)


def test_a_fill_that_would_pass_the_open_interest_cap_is_refused():
    margin_scenario("""
        list PERP open_interest_cap=1000
        index 100
        phase pre_open
        ana buy  a1 10 @ 100 day                 | rests a1
        ben sell b1 10 @ 100 day                 | rests b1
        cho buy  c1  1 @ 100 day                 | rests c1
        dev sell d1  1 @ 100 day                 | rests d1
        phase open                               | trade a1 b1 10 @ 100
                                                 | cancelled d1 open_interest
    """)


def test_the_band_is_around_the_mark_and_for_an_option_a_share_of_the_index():
    margin_scenario("""
        list PERP band_bps=500
        list CALL band_bps=500 strike=200
        index 100
        price
        ana takes ben 1 @ 104
        ana buy a1 1 @ 105.01                    | rejected WrongPrice
        ana buy a1 1 @ 5.02 on=CALL              | rejected WrongPrice
        ana buy a1 1 @ 5.01 on=CALL              | rests a1
    """)
