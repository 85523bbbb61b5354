"""Customers, kill switches, corrections and credit markets."""

import pytest

from tests.support.scenario import scenario

FIRM = """
    customer north
    customer south
    trader ana customer=north
"""


@pytest.mark.parametrize(
    ("switch", "killed"),
    [
        ("connection desk", ["a1"]),
        ("account ana/hedge", ["h1"]),
        ("trader ana", ["a1", "h1"]),
        ("customer north", ["c1", "a1", "h1"]),
        ("venue", ["c1", "a1", "h1", "b1"]),
    ],
)
def test_a_kill_switch_cancels_the_orders_under_it_and_no_others(switch, killed):
    cancels = "\n".join(f"| cancelled {name} kill_switch" for name in killed)
    scenario(f"""{FIRM}
        trader cho customer=north
        ana        buy  a1  1 @ 100 via=desk  | rests a1
        ana/hedge  buy  h1  1 @ 100           | rests h1
        ben        buy  b1  1 @ 100           | rests b1
        cho        buy  c1  1 @ 100           | rests c1
        kill {switch}
        {cancels}
        revive {switch}
        ana        buy  a2  1 @ 100 via=desk  | rests a2
    """)


def test_joining_a_customer_whose_switch_is_on_cancels_a_traders_orders():
    scenario(f"""{FIRM}
        ana  buy  a1  1 @ 100  | rests a1
        kill customer south
        trader ana customer=south  | cancelled a1 kill_switch
    """)


def test_a_suspended_connection_can_cancel_but_no_other_can_amend_its_orders():
    scenario("""
        ana  buy     a1  1 @ 100 via=desk  | rests a1
        ana  buy     a2  1 @ 100           | rests a2
        connection desk suspended=true
        ana  amend   a1  2                 | rejected ClientSuspended
        ana  amend   a2  2 via=desk        | rejected ClientSuspended
        ana  cancel  a1    via=desk        | cancelled a1 requested
    """)


def test_working_orders_follow_a_trader_to_a_new_customer_and_spent_credit_stays():
    scenario(f"""{FIRM}
        ana  buy   a1  5 @ 100  | rests a1
        ben  sell  b1  2 @ 100  | trade a1 b1 2 @ 100
        trader ana customer=south
        ben  sell  b2  1 @ 100  | trade a1 b2 1 @ 100
        restart
        usage customer north    | reserved 0 spent 200 orders 0
        usage customer south    | reserved 200 spent 100 orders 1
        usage trader ana        | reserved 200 spent 300 orders 1
    """)


def test_a_correction_counts_once_never_goes_below_zero_and_ends_with_the_day():
    scenario("""
        limit trader ana notional=1000
        ana  buy  a1  1 @ 100                     | rests a1
        correct x1 trader ana 900 kind=clearing
        correct x1 trader ana 900 kind=clearing
        correct x1 trader ana 901 kind=clearing   | rejected DuplicateTransfer
        usage trader ana                          | reserved 100 spent 900 orders 1
        ana  buy  a2  1 @ 1                       | rejected OrderExceedsLimit
        correct x2 trader ana -5000
        usage trader ana                          | reserved 100 spent 0 orders 1
        correct x3 trader ana 7
        usage trader ana                          | reserved 100 spent 7 orders 1
        clock 2027-01-05T00:00:00Z
        usage trader ana                          | reserved 100 spent 0 orders 1
    """)


ON_CREDIT = """
    market ETH-USD settlement=credit
    ana  starts
    ben  starts
    ana  buy         a1  6 @ 100 on=ETH-USD  | rejected OrderExceedsLimit
    limit trader ana notional=1000
    limit trader ben notional=1000
    ana  buy         a1  6 @ 100 on=ETH-USD  | rests a1
    ben  sell_short  b1  6 @ 100 on=ETH-USD  | trade a1 b1 6 @ 100
"""


def test_a_credit_market_needs_a_members_own_limit_and_no_funds():
    scenario(f"""{ON_CREDIT}
        ana  balance USD        | -600
        ben  balance ETH        | -6
        ben  balance USD        | 600
        ben  buy  b2  1 @ 100   | rejected InsufficientFunds
    """)


def test_debt_uses_credit_on_later_days_until_a_transfer_pays_it():
    scenario(f"""{ON_CREDIT}
        clock 2027-01-05T00:00:00Z
        restart
        usage trader ana                   | reserved 0 spent 0 debt 600 orders 0
        usage trader ben                   | reserved 0 spent 0 debt 600 orders 0
        ana  buy  a2  1 @ 401 on=ETH-USD   | rejected OrderExceedsLimit
        ana  transfer t1 100 USD
        ana  buy  a2  1 @ 500 on=ETH-USD   | rests a2
        ben  transfer t2 7 ETH
        usage trader ben                   | reserved 0 spent 0 orders 0
        ben  balance ETH                   | 1
    """)


def test_a_traders_debt_counts_against_whichever_connection_and_account_they_use():
    scenario(f"""{ON_CREDIT}
        clock 2027-01-05T00:00:00Z
        limit trader ana
        limit connection desk notional=700
        ana  buy  a2  1 @ 101 on=ETH-USD via=desk  | rejected OrderExceedsLimit
        ana/new  buy  a3  1 @ 101 on=ETH-USD via=desk  | rejected OrderExceedsLimit
        ana  buy  a2  1 @ 100 on=ETH-USD via=desk  | rests a2
    """)


def test_a_short_still_uses_its_currencys_limit_when_its_asset_becomes_a_currency_too():
    scenario(f"""{ON_CREDIT}
        market BTC-ETH settlement=credit
        clock 2027-01-05T00:00:00Z
        usage trader ben  | reserved 0 spent 0 debt 600 orders 0
    """)
