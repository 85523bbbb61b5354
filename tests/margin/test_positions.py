"""Positions by cost basis, and the orders that only reduce them."""

import pytest

from tests.support.margin_scenario import margin_scenario


def test_rounding_puts_off_a_gain_and_never_changes_the_total():
    margin_scenario("""
        list PERP
        index 100
        ana starts 100 USD
        ana takes ben  1 @ 100
        ana takes ben  2 @ 100.01
        ana position                | 3 cost 300.02
        ana takes ben -1 @ 101
        ana has cash                | 100.99
        ana takes ben -2 @ 101
        ana has cash                | 102.98
        ana position                | flat
    """)


def test_an_average_entry_that_does_not_terminate_realizes_exactly():
    margin_scenario("""
        list PERP
        index 101
        ana starts 100 USD
        ana takes ben  1 @ 100
        ana takes ben  2 @ 101
        ana takes ben -3 @ 102
        ana has cash equity         | 104 104
    """)


@pytest.mark.parametrize(("multiplier", "cash", "cost"), [(1, 1020, 330), (10, 1200, 3300)])
def test_a_flip_closes_fully_and_then_opens_the_rest(multiplier, cash, cost):
    margin_scenario(f"""
        list PERP multiplier={multiplier}
        index 100
        ana starts 1000 USD
        ana takes ben  2 @ 100
        index 110
        ana takes ben -5 @ 110
        ana has cash                | {cash}
        ana position                | -3 cost -{cost}
    """)


def test_an_option_pays_its_premium_at_the_fill_and_counts_at_its_mark():
    margin_scenario("""
        list CALL strike=110 expiry=2027-02-03T00:00:00Z
        index 100
        price
        mark                        | 3.27
        ana starts 100 USD
        ben starts 100 USD
        ana takes ben 2 @ 3
        ana has cash equity         | 94 100.54
        ben has cash equity         | 106 99.46
        ana takes ben -2 @ 4
        ana has cash equity         | 102 102
    """)


def test_a_reduce_only_order_fills_at_most_what_is_held_at_the_fill():
    margin_scenario("""
        list PERP
        index 100
        ana takes ben 10 @ 100
        ana sell a1 10 @ 101 reduce_only   | rests a1
        ana takes ben -6 @ 100
        cho buy  c1 10 @ 101               | cancelled a1 reduce_only filled 4
                                           | trade a1 c1 4 @ 101
                                           | rests c1
        ana position                       | flat
    """)


def test_two_reduce_only_orders_share_one_position_and_end_with_it():
    margin_scenario("""
        list PERP
        index 100
        ana sell a0 10 @ 101 reduce_only   | rejected WrongReduceOnly
        ana takes ben 10 @ 100
        ana buy  a0 10 @ 99 reduce_only    | rejected WrongReduceOnly
        ana sell a1 10 @ 101 reduce_only   | rests a1
        ana sell a2 10 @ 102 reduce_only   | rests a2
        cho buy  c1 20 @ 101 ioc           | trade a1 c1 10 @ 101
                                           | cancelled a2 reduce_only
                                           | cancelled c1 unfilled filled 10
    """)


def test_a_reduce_only_order_needs_no_margin_or_credit_but_stops_at_bankruptcy():
    margin_scenario("""
        list PERP
        index 100
        ana starts 20 USD
        ana takes ben 10 @ 100
        limit trader ana notional=0
        ana sell a1 10 @ 97.99 reduce_only | rejected MarginInsufficient
        ana sell a1 10 @ 98 reduce_only    | rests a1
        ana cancel a1                      | cancelled a1 requested
        ben buy  b1 10 @ 97.99             | rests b1
        ana sell a2 10 @ market reduce_only | cancelled a2 margin
    """)


def test_bankruptcy_leaves_other_positions_what_their_books_could_cost_them():
    """By margin alone, the perpetual would have half of the equity of 6, and go for 96.31."""
    margin_scenario("""
        list PERP
        list FUT index=FED
        index 100
        index 100 of=FED lasts=60
        ana starts 40 USD
        ana takes ben 10 @ 100
        ana takes ben 10 @ 100 on=FUT
        phase halted on=FUT
        quietly index 96.6
        ben buy b1 10 @ 96.39              | rests b1
        wait 1s                            | cancelled liq unfilled
        ben buy b2 10 @ 96.4               | rests b2
        wait 1s                            | trade b2 liq 10 @ 96.4
                                           | plan ana filled
        ana has equity                     | 4
    """)


def test_daily_settlement_moves_the_gain_to_cash_and_resets_the_cost():
    margin_scenario("""
        list PERP daily_settlement=true
        index 90
        ana starts 100 USD
        ana takes ben 2 @ 90
        index 95
        ana has cash equity withdrawable   | 100 110 96.2
        clock 2027-01-04T08:00:00Z
        ana has cash equity withdrawable   | 110 110 106.2
        ana position                       | 2 cost 190
    """)


def test_a_split_scales_the_multiplier_divides_prices_and_keeps_the_cost():
    stage = margin_scenario("""
        list PERP
        list CALL strike=110 expiry=2027-02-03T00:00:00Z
        index 100
        price
        ana starts 100 USD
        ana takes ben 3 @ 99
        ben sell b1 1 @ 105                | rests b1
        split s1 3 1                       | rejected WrongSetting
        split s1 2 1                       | cancelled b1 split
        split s1 2 1
        split s1 4 1                       | rejected DuplicateTransfer
        mark                               | 50
        mark on=CALL                       | 1.64
        ana position                       | 3 cost 297
        ana has equity initial             | 103 6
    """)
    call = stage.state.markets["CALL"].listing
    assert (call.multiplier, call.strike) == (2, 55)


def test_a_split_waits_for_a_settlement_window_to_end():
    margin_scenario("""
        list FUT
        index 100
        clock 2027-01-05T07:30:00Z
        split s1 2 1                       | rejected WrongSetting
    """)
