"""What positions and orders require, by each of the four margin models, and the Greek limits."""

import pytest

from cornhill.model.codes import Code
from cornhill.model.commands import MoveFunds
from cornhill.model.records import account_id
from tests.support.margin_scenario import MarginStage, margin_scenario

MONTH = "expiry=2027-02-03T00:00:00Z"


def test_rates_apply_to_each_slice_of_notional():
    margin_scenario("""
        list PERP
        index 100
        ana takes ben 2500 @ 100
        ana has initial maintenance     | 8000 4000
        ben has initial maintenance     | 8000 4000
    """)


def test_an_accounts_own_rates_and_leverage_can_only_raise_its_margin():
    margin_scenario("""
        list PERP
        index 100
        ana starts 100 USD
        ana takes ben 10 @ 100
        ana terms initial_margin_bps=100 maintenance_margin_bps=50
        ana has initial maintenance     | 20 10
        ana terms initial_margin_bps=500 maintenance_margin_bps=300
        ana has initial maintenance     | 50 30
        ana terms by=ana initial_margin_bps=300     | rejected WrongSetting
        ana terms by=ana model=span                 | rejected WrongSetting
        ana terms by=ana leverage={PERP=9}          | rejected MarginInsufficient
        ana terms by=ana leverage={PERP=10}
        ana has initial maintenance     | 100 30
    """)


def test_a_short_option_needs_a_share_of_the_index_and_a_long_one_its_value():
    margin_scenario(f"""
        list CALL strike=102 {MONTH}
        index 100
        price
        mark                            | 5.97
        ana takes ben 1 @ 6
        ben has initial maintenance     | 13 7.5
        ana has initial maintenance     | 5.97 5.97
        ana buy  a1 2 @ 5               | rests a1
        ana has required                | 15.97
        ben sell b1 1 @ 5.5 ioc         | cancelled b1 unfilled
        ben sell b2 1 @ 5.5             | rests b2
        ben has required                | 26.47
    """)


@pytest.mark.parametrize(("fee_bps", "required"), [(0, "45"), (10, "48.85")])
def test_orders_need_margin_on_the_worse_side_their_loss_and_their_fees(fee_bps, required):
    margin_scenario(f"""
        list PERP
        index 100
        ana takes ben 10 @ 100
        market PERP taker_fee_bps={fee_bps}
        ana buy  a1  5 @ 101            | rests a1
        ana sell a2 30 @ 102            | rests a2
        ana has required                | {required}
    """)


def test_equity_must_cover_the_total_to_the_last_cent_and_credit_is_checked_first():
    margin_scenario("""
        list PERP
        index 100
        ana starts 19.99 USD
        limit trader ana notional=1000
        ana buy a1 11 @ 100             | rejected OrderExceedsLimit
        ana buy a1 10 @ 100             | rejected MarginInsufficient
        ana transfer t1 0.01 USD
        ana buy a1 10 @ 100             | rests a1
        limit trader ana
        ana amend a1 @ 100.01           | rejected MarginInsufficient
        ana amend a1 9 @ 100.2          | amended a1
    """)


def test_only_realized_cash_beyond_initial_margin_can_be_withdrawn_or_held_for_spot():
    margin_scenario("""
        list PERP
        index 100
        ana starts 100 USD
        ana takes ben 10 @ 100
        index 110
        ana has equity withdrawable     | 200 78
        ana transfer t1 -78.01 USD      | rejected InsufficientFunds
        ana buy a1 79 @ 1 on=BTC-USD    | rejected InsufficientFunds
        ana buy a1 70 @ 1 on=BTC-USD    | rests a1
        ana has equity withdrawable     | 130 8
        ana transfer t1 -8 USD
    """)


def test_positions_and_open_interest_have_limits():
    margin_scenario("""
        list PERP position_limit=1000 open_interest_cap=1500
        index 100
        ana buy  a1 11 @ 100            | rejected PositionLimit
        cho buy  c1  9 @ 99             | rests c1
        dev sell d1  5 @ 101            | rests d1
        ana takes ben 10 @ 100
        ana buy  a1  1 @ 90             | rejected PositionLimit
        eve buy  e1  6 @ 90             | rejected PositionLimit
        eve sell e1  3 @ 99             | trade c1 e1 3 @ 99
        cho amend c1 5 @ 101            | trade d1 c1 2 @ 101
        ana sell a2 10 @ 100.5          | rests a2
        market PERP open_interest_cap=1800
        eve buy  e2  3 @ 100            | rests e2
        quietly cho buy c2 3 @ 99
        market PERP open_interest_cap=1500
        dev sell d2  1 @ 100            | rejected PositionLimit
    """)


def test_an_isolated_position_draws_what_it_needs_and_returns_what_is_left():
    margin_scenario("""
        list PERP
        list CALL
        index 100
        price
        ana starts 100 USD
        ana terms by=ana model=isolated
        ana buy a1 1 @ 1 on=CALL        | rejected WrongOrderType
        ana buy a1 51 @ 100             | rejected MarginInsufficient
        ana adds_margin 5               | rejected WrongSetting
        ana takes ben 10 @ 100
        ana has cash                    | 80
        ana has cash on=PERP            | 20
        ana terms by=ana model=cross    | rejected WrongSetting
        ana adds_margin 80.01           | rejected InsufficientFunds
        ana adds_margin 5
        ana adds_margin -5.01           | rejected InsufficientFunds
        ana takes ben -10 @ 101
        ana has cash                    | 110
    """)


def test_an_isolated_position_takes_no_transfer_from_outside():
    stage = MarginStage()
    deposit = MoveFunds("ops", "t1", f"{account_id('ana')}:PERP", "USD", 1)
    [rejected] = stage.checked.apply(deposit, stage.now_ns)
    assert rejected.code is Code.WRONG_USER_ID


def test_an_isolated_positions_loss_stops_at_its_own_cash():
    margin_scenario("""
        list PERP
        index 100
        ana starts 1000 USD
        ana terms by=ana model=isolated
        ana takes ben 10 @ 100
        ana buy a1 1 @ 1 on=BTC-USD     | rests a1
        quietly index 50
        ana buy a2 1 @ 50               | rejected InLiquidation
        ana buy a3 1 @ 1 on=BTC-USD     | rests a3
        wait 1s                         | cancelled liq unfilled
                                        | deleverage ben 10 @ 98
                                        | plan ana failed
        ana has cash                    | 980
    """)


def test_span_charges_the_net_futures_and_the_calendar_spread():
    margin_scenario("""
        list FUT1 multiplier=100 expiry=2027-03-26T08:00:00Z
        list FUT2 multiplier=100 expiry=2027-06-25T08:00:00Z
        index 100
        ana terms model=span
        ana takes ben  3 @ 100
        ana takes ben -2 @ 100 on=FUT2
        ana has maintenance initial     | 1200 1500
        ana sell a1 1 @ 100             | rests a1
        ana has required                | 1500
        ana buy  a2 1 @ 99              | rests a2
        ana has required                | 2750
    """)


def test_span_revalues_a_short_call_a_day_ahead():
    margin_scenario(f"""
        list CALL strike=110 multiplier=100 {MONTH}
        index 100
        price
        mark                            | 3.27
        ana terms model=span
        ana takes ben -1 @ 3.27
        ana has maintenance initial     | 599 799
    """)


def test_hedged_legs_need_what_quotes_could_walk_their_marks_apart_by():
    margin_scenario("""
        list PERP1
        list PERP2
        index 100
        ana terms model=portfolio
        ana takes ben  10 @ 100
        ana takes ben -10 @ 100 on=PERP2
        ana has maintenance initial     | 8 16
    """)


def test_options_hedged_across_expiries_need_room_for_their_deltas_to_move():
    """On top of maintenance margin: walks of 20 and 2, and 5 for the calendar charge."""
    margin_scenario(f"""
        list CALL {MONTH}
        list PERP
        index 100
        price
        ana terms model=span
        ana takes ben -10 @ 6.85
        ana takes ben   5 @ 100 on=PERP
        ana has maintenance initial     | 33.7 60.7
    """)


def test_a_call_spread_needs_less_portfolio_margin_than_its_short_leg():
    margin_scenario(f"""
        list CALL1 {MONTH}
        list CALL2 strike=105 {MONTH}
        index 100
        price
        ana terms model=portfolio
        ana takes ben -1 @ 6.85
        ana has maintenance initial     | 14.91 18.64
        ana takes ben 1 @ 4.8 on=CALL2
        ana has maintenance initial     | 4 8
    """)


def test_long_options_alone_need_no_more_than_they_are_worth():
    margin_scenario(f"""
        list CALL strike=110 {MONTH}
        index 100
        price
        ana terms model=portfolio
        ana takes ben 1 @ 3.27
        ana has initial                 | 3.27
    """)


@pytest.mark.parametrize(
    ("limit", "most"), [("delta_notional=540", 10), ("gamma=0.1", 4), ("vega=80", 7)]
)
def test_an_order_may_not_raise_a_greek_past_its_limit(limit, most):
    """One call has a delta of 0.534, a gamma of 0.0231 and a vega of 11.4."""
    margin_scenario(f"""
        list CALL {MONTH}
        index 100
        price
        limit trader ana {limit}
        ana buy  a1 {most + 1} @ 6      | rejected GreeksLimit
        ana sell a1 {most + 1} @ 7      | rejected GreeksLimit
        ana buy  a1 {most} @ 6          | rests a1
        ana buy  a2 1 @ 6               | rejected GreeksLimit
    """)


def test_greeks_net_across_an_index_and_an_order_that_lowers_one_is_always_taken():
    margin_scenario(f"""
        list PERP
        list PUT {MONTH}
        index 100
        price
        ana takes ben 20 @ 100
        limit trader ana delta_notional=1000
        ana buy  a1 1 @ 99              | rejected GreeksLimit
        ana sell a1 1 @ 7 on=PUT        | rejected GreeksLimit
        ana buy  a1 1 @ 6 on=PUT        | rests a1
        ana sell a2 99 @ 101 reduce_only | rests a2
        ana sell a3 99 @ 101            | rejected GreeksLimit
    """)


def test_option_prices_over_five_seconds_old_block_orders_that_add_risk():
    margin_scenario("""
        list CALL
        index 100
        price
        ana takes ben 2 @ 1
        wait 5s
        ana buy  a1 1 @ 1               | rests a1
        wait 1s
        ana buy  a2 1 @ 1               | rejected OnlyReducing
        ana sell a2 2 @ 2               | rests a2
        price
        ana buy  a3 1 @ 1               | rests a3
    """)
