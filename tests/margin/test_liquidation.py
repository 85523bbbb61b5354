"""Margin calls, liquidation, the insurance fund and auto-deleveraging."""

import pytest

from tests.support.margin_scenario import margin_scenario

LONG = """
    list PERP
    index 100
    ana starts 2000 USD
    ana takes ben 1000 @ 100
"""
BREACH = f"""{LONG}
    index 98.9                      | call ana open
                                    | call ana escalated
                                    | plan ana sell 1000 PERP short of 89
"""


def test_a_call_opens_once_below_the_line_and_is_met_at_initial_margin():
    margin_scenario(f"""{LONG}
        liquidation_price ana       | 98.98
        ana acknowledges            | rejected WrongSetting
        index 99.5
        index 99.49                 | call ana open
        index 99.2
        ana acknowledges            | call ana acknowledged
        ana acknowledges
        ana transfer t1 783.99 USD
        ana transfer t2 0.01 USD    | call ana met
    """)


def test_a_call_expires_after_a_day_whatever_was_acknowledged_and_cancels_what_adds_risk():
    margin_scenario(f"""{LONG}
        ana transfer t1 10 USD
        ana buy  a1 1 @ 90              | rests a1
        ana sell a2 1 @ 110             | rests a2
        ana sell a3 1 @ 110 reduce_only | rests a3
        index 99.2                      | call ana open
        wait 23h
        ana acknowledges                | call ana acknowledged
        wait 1h                         | call ana expired
                                        | cancelled a1 margin
                                        | call ana open
    """)


def test_a_breach_gets_no_grace_cancels_every_order_and_blocks_new_ones():
    margin_scenario(f"""{LONG}
        ana transfer t1 10 USD
        ana buy  a1 1 @ 1 on=BTC-USD    | rests a1
        ana sell a2 1 @ 110 reduce_only | rests a2
        index 99.2                      | call ana open
        index 98.9                      | call ana escalated
                                        | cancelled a1 liquidation
                                        | cancelled a2 liquidation
                                        | plan ana sell 1000 PERP short of 79
        ana buy  a3 1 @ 1 on=BTC-USD    | rejected InLiquidation
        ana sell a3 1 @ 99 reduce_only  | rejected InLiquidation
    """)


def test_slices_go_each_second_until_equity_regains_the_call_line():
    margin_scenario(f"""{BREACH}
        cho buy c1 1000 @ 98.8      | rests c1
        wait 2s                     | trade c1 liq 200 @ 98.8
                                    | ana pays insurance 49.4
                                    | trade c1 liq 200 @ 98.8
                                    | ana pays insurance 49.4
        wait 1m                     | trade c1 liq 200 @ 98.8
                                    | ana pays insurance 49.4
                                    | plan ana filled
        ana position                | 400 cost 40000
        ana has equity              | 691.8
    """)


def test_a_slice_stops_at_bankruptcy_and_its_fee_at_the_improvement_over_that():
    margin_scenario(f"""{BREACH}
        market PERP taker_fee_bps=10 maker_fee_bps=-5
        cho buy c1 50 @ 98.1        | rests c1
        cho buy c2 50 @ 97.99       | rests c2
        wait 1s                     | cancelled liq unfilled filled 50
                                    | trade c1 liq 50 @ 98.1
                                    | ana pays insurance 5
    """)


def test_a_plan_is_cancelled_once_equity_regains_the_call_line():
    margin_scenario(f"""{BREACH}
        index 99.5
        wait 1s                     | plan ana cancelled
        ana buy a1 1 @ 1 on=BTC-USD | rejected InsufficientFunds
    """)


def test_a_halt_cancels_a_plan_and_the_reopening_begins_another():
    margin_scenario(f"""{BREACH}
        phase halted
        wait 1h                     | plan ana cancelled
        phase open                  | plan ana sell 1000 PERP short of 89
    """)


def test_after_ten_seconds_the_whole_remainder_is_sent():
    margin_scenario(f"""{BREACH}
        quietly wait 9s
        cho buy c1 1000 @ 98.5      | rests c1
        wait 1s                     | trade c1 liq 1000 @ 98.5
                                    | ana pays insurance 246.25
                                    | plan ana filled
        ana has cash                | 253.75
    """)


def test_after_thirty_seconds_a_solvent_account_is_deleveraged_at_the_mark():
    margin_scenario(f"""{BREACH}
        quietly wait 29s
        wait 1s                     | cancelled liq unfilled
                                    | deleverage ben 1000 @ 98.9
                                    | plan ana failed
        ana has cash                | 900
    """)


def test_the_fund_pays_for_a_fill_at_most_one_percent_through_the_mark():
    margin_scenario(f"""{LONG}
        insurance transfer f1 100000 USD
        cho buy c1 600 @ 96.03      | rests c1
        cho buy c2 400 @ 96.02      | rests c2
        quietly index 97
        wait 1s                     | cancelled liq unfilled filled 600
                                    | trade c1 liq 600 @ 96.03
                                    | insurance pays ana 1182
                                    | insurance pays ana 400
                                    | deleverage ben 400 @ 97
                                    | plan ana failed
        ana has cash                | 0
    """)


def test_deleveraging_takes_the_most_profitable_and_leveraged_first():
    margin_scenario("""
        list PERP
        index 105
        ben starts 22800 USD
        ben takes dev -900 @ 105
        index 100
        ana starts 2000 USD
        cho starts 1200 USD
        ana takes cho 600 @ 100
        ana takes dev 400 @ 100
        insurance transfer f1 4000 USD
        quietly index 97
        cho has equity              | 3000
        ben has equity              | 30000
        wait 1s                     | cancelled liq unfilled
                                    | insurance pays ana 400
                                    | deleverage cho 600 @ 97.6
                                    | deleverage ben 400 @ 97.6
                                    | plan ana failed
        ana has cash                | 0
    """)


def test_a_hedged_holder_is_deleveraged_last():
    margin_scenario("""
        list PERP
        list FUT
        index 100
        ana starts 20 USD
        cho starts 40 USD
        ana takes cho 5 @ 100
        cho takes dev 5 @ 100 on=FUT
        ana takes ben 5 @ 100
        quietly index 97
        wait 1s                     | cancelled liq unfilled
                                    | deleverage ben 5 @ 98
                                    | deleverage cho 5 @ 98
                                    | plan ana failed
    """)


def test_a_gap_of_half_into_an_empty_book_ends_with_every_loss_booked():
    """Ben has spent his gain on another loss, so he cannot give it back."""
    margin_scenario("""
        list PERP
        list FUT
        index 100
        ana starts 20 USD
        ben starts 40 USD
        ana takes ben 10 @ 100
        ben takes cho 10 @ 100 on=FUT
        insurance transfer f1 100 USD
        quietly index 50
        phase halted on=FUT
        wait 1s                     | cancelled liq unfilled
                                    | insurance pays ana 10
                                    | deleverage ben 10 @ 54
                                    | plan ana failed
                                    | insurance pays ana 90
                                    | debt pays ana 340
                                    | call ben open
                                    | call ben escalated
        ana has cash                | 0
        insurance balance USD       | 0
        debt balance USD            | -340
    """)


def test_the_days_budget_is_a_tenth_of_the_opening_balance_less_what_was_spent():
    gap = """
        index 100
        ana transfer {} 20 USD
        ana takes ben 10 @ 100
        quietly index 90
        quietly wait 1s
    """
    margin_scenario(f"""
        list PERP
        ana starts
        insurance transfer f1 1000 USD
        {gap.format("t1")}
        insurance balance USD       | 920
        {gap.format("t2")}
        insurance balance USD       | 900
        wait 1d
        {gap.format("t3")}
        insurance balance USD       | 820
    """)


def test_liquidation_closes_the_risk_and_does_not_break_a_hedge_first():
    margin_scenario("""
        list PERP1
        list PERP2
        list FUT expiry=2027-03-26T08:00:00Z
        index 100
        ana starts 800 USD
        ana terms model=span
        ana takes ben  50 @ 100
        ana takes ben -50 @ 100 on=PERP2
        ana takes ben -10 @ 100 on=FUT
        ana has withdrawable        | 656
        ana transfer t1 -656 USD
        index 104                   | call ana open
        index 104.1                 | call ana escalated
                                    | plan ana buy 10 FUT short of 1.1
    """)


def test_after_a_full_close_short_of_the_call_line_another_position_is_chosen():
    margin_scenario("""
        list PERP
        list FUT
        index 100
        ana starts 60 USD
        ana takes ben 20 @ 100
        ana takes ben 10 @ 100 on=FUT
        cho buy c1 20 @ 98.1        | rests c1
        quietly index 98.9
        wait 1s                     | trade c1 liq 20 @ 98.1
                                    | ana pays insurance 2
                                    | plan ana filled
                                    | plan ana sell 10 FUT short of 0.89
    """)


def test_funding_alone_can_cause_a_breach():
    margin_scenario("""
        list PERP funding_interest_bps=75 funding_interval=1m
        index 100
        ana starts 20 USD
        ana takes ben 10 @ 100
        quietly wait 1m
        wait 1m                     | funding 75 bps
                                    | ana pays clearing 7.5
                                    | clearing pays ben 7.5
                                    | call ana escalated
                                    | plan ana sell 10 PERP short of 5
    """)


@pytest.mark.parametrize(
    ("cash", "torn", "left"),
    [(20, "| deleverage dev 2 @ 100", "6 cost 600"), (900, "", "8 cost 800")],
)
def test_a_broken_hedge_that_lacks_margin_loses_its_other_leg_in_proportion(cash, torn, left):
    """cho has the only short that ana can be closed against. Left naked, it would be in breach."""
    margin_scenario(f"""
        list PERP
        list PERP2
        index 100
        ana starts 4 USD
        cho starts 1000 USD
        cho terms model=span
        ana takes cho 2 @ 100
        ben takes cho 6 @ 100
        cho takes dev 8 @ 100 on=PERP2
        cho transfer t2 {cash - 1000} USD
        quietly ana terms initial_margin_bps=1000 maintenance_margin_bps=500
        quietly wait 29s
        wait 1s                     | cancelled liq unfilled
                                    | deleverage cho 2 @ 100
                                    | plan ana failed
                                    {torn}
        cho position on=PERP2       | {left}
    """)


def test_two_thin_hedges_that_face_each_other_are_torn_up_whole_and_not_lot_by_lot():
    margin_scenario("""
        list PERP
        list PERP2
        list PERP3
        index 100
        ana starts 400 USD
        cho starts 90000 USD
        dev starts 90000 USD
        cho terms model=span
        dev terms model=span
        ana takes cho 200 @ 100
        dev takes cho 800 @ 100
        cho takes dev 1000 @ 100 on=PERP2
        dev takes ben 200 @ 100 on=PERP3
        cho has initial             | 1600
        dev has initial             | 1600
        cho transfer t1 -88400 USD
        dev transfer t2 -88400 USD
        quietly ana terms initial_margin_bps=1000 maintenance_margin_bps=500
        quietly wait 30s
        cho has equity initial      | 1600 0
        dev has equity initial      | 1600 0
    """)
