"""Credit: what an order is worth, whose limits it must fit, and when usage is given back."""

import pytest

from tests.support.scenario import scenario


def test_no_limit_no_order():
    scenario("""
        market BTC-EUR
        ana  buy  a1  1 @ 1 on=BTC-EUR  | rejected OrderExceedsLimit
        limit account ana currency=EUR
        ana  buy  a1  1 @ 1 on=BTC-EUR  | rests a1
        ben  buy  b1  1 @ 1 on=BTC-EUR  | rejected OrderExceedsLimit
    """)


@pytest.mark.parametrize(
    ("limit", "inside", "outside"),
    [
        ("connection desk", "ben buy x 1 @ 1 via=desk", "ana buy y 1 @ 1"),
        ("trader ana", "ana/hedge buy x 1 @ 1", "ben buy y 1 @ 1 via=desk"),
        ("customer north", "cho buy x 1 @ 1", "ben buy y 1 @ 1 via=desk"),
        ("account ana", "ana buy x 1 @ 1", "ana/hedge buy y 1 @ 1 via=desk"),
        ("default", "ana/hedge buy x 1 @ 1", "ben buy y 1 @ 1 via=desk"),
    ],
)
@pytest.mark.parametrize("cap", ["notional=1000", "open_orders=2"])
def test_a_limit_can_be_used_to_its_last_unit_and_binds_only_its_scope(limit, inside, outside, cap):
    scenario(f"""
        customer north
        trader ana customer=north
        trader cho customer=north
        limit {limit} {cap}
        ana  buy   a1  4 @ 100 via=desk  | rests a1
        ana  sell  a2  3 @ 200 via=desk  | rests a2
        {inside}                         | rejected OrderExceedsLimit
        {outside}                        | rests y
    """)


def test_every_enabled_limit_must_pass():
    scenario("""
        limit connection ana notional=300
        limit trader ana notional=200
        limit account ana notional=100
        ana  buy  a1  1 @ 101  | rejected OrderExceedsLimit
        limit account ana notional=100 enabled=false
        ana  buy  a1  1 @ 201  | rejected OrderExceedsLimit
        limit trader ana
        ana  buy  a1  1 @ 301  | rejected OrderExceedsLimit
        ana  buy  a1  1 @ 300  | rests a1
    """)


def test_a_traders_own_limit_replaces_the_default_even_when_disabled():
    scenario("""
        limit default notional=100
        limit trader ana notional=200
        ana  buy  a1  1 @ 150  | rests a1
        limit trader ana enabled=false
        limit default
        ana  buy  a2  1 @ 1    | rejected OrderExceedsLimit
    """)


def test_a_limit_spans_the_markets_of_its_currency_and_no_others():
    scenario("""
        market ETH-USD
        market BTC-EUR
        limit default notional=100
        limit default notional=100 currency=EUR
        ana  buy  a1  1 @ 100             | rests a1
        ana  buy  a2  1 @ 1   on=ETH-USD  | rejected OrderExceedsLimit
        ana  buy  a2  1 @ 100 on=BTC-EUR  | rests a2
    """)


def test_a_limit_can_cap_one_orders_value():
    scenario("""
        limit default order_notional=500
        ana  buy    a1  1 @ 501  | rejected OrderExceedsLimit
        ana  buy    a1  5 @ 100  | rests a1
        ana  buy    a2  5 @ 100  | rests a2
        ana  amend  a2  6        | rejected OrderExceedsLimit
    """)


def test_an_amend_reuses_its_own_slot_and_reservation_whatever_connection_sends_it():
    scenario("""
        limit connection desk notional=1000 open_orders=1
        ana  buy    a1   9 @ 100 via=desk  | rests a1
        ana  amend  a1  10                 | amended a1
        ana  amend  a1  11                 | rejected OrderExceedsLimit
        usage connection desk              | reserved 1000 spent 0 orders 1
    """)


def test_a_market_buy_is_worth_what_the_book_would_cost():
    scenario("""
        limit trader ana notional=1000
        ben  sell  b1   5 @ 100     | rests b1
        ben  sell  b2   5 @ 1000    | rests b2
        ana  buy   a1  10 @ market  | rejected OrderExceedsLimit
        market BTC-USD band_bps=1000
        ana  buy   a1  10 @ market  | trade b1 a1 5 @ 100
                                    | cancelled a1 unfilled filled 5
        usage trader ana            | reserved 0 spent 500 orders 0
    """)


def test_a_market_buy_is_priced_past_the_own_order_that_it_would_cancel():
    scenario("""
        limit trader ana notional=1000
        ana  sell  a1  1 @ 100                    | rests a1
        ben  sell  b1  1 @ 1000                   | rests b1
        ana  buy   a2  1 @ market cancel_resting  | rejected OrderExceedsLimit
    """)


def test_a_sell_below_the_bid_is_worth_the_bid():
    scenario("""
        limit trader ana notional=9999
        ben  buy   b1  100 @ 100     | rests b1
        ana  sell  a1  100 @ 1       | rejected OrderExceedsLimit
        ana  sell  a1  100 @ market  | rejected OrderExceedsLimit
        limit trader ana notional=10000
        ana  sell  a1  100 @ 1       | trade b1 a1 100 @ 100
    """)


def test_a_sell_in_pre_open_reserves_the_bid_that_it_crosses():
    scenario("""
        limit trader ana notional=1000
        phase pre_open
        ben  buy   b1  20 @ 100 day  | rests b1
        ana  sell  a1  10 @ 1 day    | rests a1
        ana  sell  a2   1 @ 1 day    | rejected OrderExceedsLimit
        restart
        usage trader ana             | reserved 1000 spent 0 orders 1
    """)


def test_a_peg_is_worth_its_limit_wherever_it_rests():
    scenario("""
        limit trader ana notional=1000
        ben  buy  b1   1 @ 50               | rests b1
        ana  buy  a1  10 @ 101 peg=primary  | rejected OrderExceedsLimit
        ana  buy  a1  10 @ 100 peg=primary  | rests a1 @ 50
        usage trader ana                    | reserved 1000 spent 0 orders 1
    """)


def test_a_sell_peg_is_worth_the_highest_price_it_reaches_and_ends_if_that_does_not_fit():
    scenario("""
        limit trader ana notional=1000
        ben  sell  b1   1 @ 90               | rests b1
        ana  sell  a1  12 @ 1 peg=primary    | rejected OrderExceedsLimit
        ana  sell  a1  10 @ 1 peg=primary    | rests a1 @ 90
        ben  amend b1     @ 100              | rests a1 @ 100
                                             | amended b1
        usage trader ana                     | reserved 1000 spent 0 orders 1
        ben  amend b1     @ 101              | cancelled a1 OrderExceedsLimit
                                             | amended b1
        usage trader ana                     | reserved 0 spent 0 orders 0
    """)


def test_a_limited_connection_can_reduce_anothers_order_but_not_raise_it():
    scenario("""
        limit connection desk notional=100
        ana  buy    a1   2 @ 100     | rests a1
        ana  amend  a1  50 via=desk  | rejected OrderExceedsLimit
        ana  amend  a1   1 via=desk  | amended a1
    """)


def test_a_stop_takes_a_slot_while_it_waits_and_is_valued_again_when_it_triggers():
    scenario("""
        limit trader ana notional=1000
        ben  sell  b1   6 @ 100                       | rests b1
        ben  sell  b2   5 @ 1000                      | rests b2
        ana  buy   a1  11 @ market trigger_price=100  | rejected OrderExceedsLimit
        ana  buy   a1  10 @ market trigger_price=100  | waits a1
        usage trader ana                              | reserved 0 spent 0 orders 1
        cho  buy   c1   1 @ 100                       | trade b1 c1 1 @ 100
                                                      | cancelled a1 OrderExceedsLimit
        usage trader ana                              | reserved 0 spent 0 orders 0
    """)


def test_a_fill_spends_credit_at_the_trade_price_and_frees_the_rest():
    scenario("""
        limit trader ana notional=1000
        ben  sell  b1  10 @ 98   | rests b1
        ana  buy   a1  10 @ 100  | trade b1 a1 10 @ 98
        usage trader ana         | reserved 0 spent 980 orders 0
        usage trader ben         | reserved 0 spent 980 orders 0
        ana  buy   a2   1 @ 21   | rejected OrderExceedsLimit
        ana  buy   a2   1 @ 20   | rests a2
    """)


EXITS = {
    "cancel": "ana cancel a1 | cancelled a1 requested filled 1",
    "cancel_all": "ana cancel_all | cancelled a1 requested filled 1",
    "amend": "ana amend a1 1 | cancelled a1 amended filled 1",
    "ioc": """ana buy a2 1 @ 100 ioc | cancelled a2 unfilled
              ana cancel a1          | cancelled a1 requested filled 1""",
    "cancel_both": """ana sell a2 2 @ 100 cancel_both | cancelled a1 self_trade filled 1
                                                      | cancelled a2 self_trade""",
    "decrement": """ana sell a2 2 @ 100 decrement | cancelled a1 self_trade filled 1
                                                  | cancelled a2 self_trade""",
}


@pytest.mark.parametrize("name", EXITS)
def test_every_exit_releases_the_reservation(name):
    scenario(f"""
        limit trader ana open_orders=2
        ana  buy  a1  3 @ 100  | rests a1
        ben  sell b1  1 @ 100  | trade a1 b1 1 @ 100
        {EXITS[name]}
        usage trader ana       | reserved 0 spent 100 orders 0
        ana  buy  a3  1 @ 100  | rests a3
        ana  buy  a4  1 @ 100  | rests a4
        ana  buy  a5  1 @ 100  | rejected OrderExceedsLimit
    """)


TWO_ORDERS = """
    limit trader ana open_orders=2
    ana  buy  a1  1 @ 100 {terms}  | rests a1
    ana  buy  a2  1 @ 100 {terms}  | rests a2
    ana  buy  a3  1 @ 100          | rejected OrderExceedsLimit
    {exit}                         | {status} a1 {reason}
                                   | {status} a2 {reason}
    revive trader ana
    phase open
    usage trader ana               | reserved 0 spent 0 orders 0
    ana  buy  a3  1 @ 100          | rests a3
    ana  buy  a4  1 @ 100          | rests a4
"""


@pytest.mark.parametrize(
    ("terms", "exit", "reason"),
    [
        ("", "ana cancel_all", "requested"),
        ("expire_at=2027-01-04T09:00:00Z", "clock 2027-01-04T09:00:00Z", "expired"),
        ("day", "clock 2027-01-05T00:00:00Z", "expired"),
        ("day", "phase closed", "expired"),
        ("session=s1", "ana disconnects s1", "disconnected"),
        ("", "ana dead_man 5 \n clock 2027-01-04T00:00:05Z", "dead_man"),
        ("", "kill trader ana", "kill_switch"),
        ("", "phase halted clear", "cleared"),
    ],
)
def test_every_exit_from_a_full_cap_makes_room_for_as_many_again(terms, exit, reason):
    status = "expired" if reason == "expired" else "cancelled"
    scenario(TWO_ORDERS.format(terms=terms, exit=exit, status=status, reason=reason))


def test_no_change_to_a_limit_refunds_usage():
    scenario("""
        ben  sell  b1  4 @ 100  | rests b1
        ana  buy   a1  9 @ 100  | trade b1 a1 4 @ 100
                                | rests a1
        limit account ana notional=100
        book                    | bid a1 5 @ 100
        limit account ana enabled=false
        limit trader ana
        remove limit trader/USD/ana
        limit account ana notional=1000
        restart
        usage account ana       | reserved 500 spent 400 orders 1
        ana  buy   a2  1 @ 101  | rejected OrderExceedsLimit
        ana  buy   a2  1 @ 100  | rests a2
    """)


def test_the_day_boundary_frees_spent_credit_and_keeps_reservations():
    scenario("""
        limit trader ana notional=1000
        ana  buy   a1  10 @ 100  | rests a1
        ben  sell  b1   4 @ 100  | trade a1 b1 4 @ 100
        clock 2027-01-04T23:59:59.999999Z
        ana  buy   a2   1 @ 1    | rejected OrderExceedsLimit
        clock 2027-01-05T00:00:00Z
        usage trader ana         | reserved 600 spent 0 orders 1
        ben  sell  b2   1 @ 100  | trade a1 b2 1 @ 100
        restart
        usage trader ana         | reserved 500 spent 100 orders 1
        ana  buy   a2   4 @ 100  | rests a2
    """)


def test_the_day_can_end_at_any_time_but_moving_its_end_never_shortens_it():
    scenario("""
        ana  buy   a1  1 @ 100  | rests a1
        ben  sell  b1  1 @ 100  | trade a1 b1 1 @ 100
        settings day_boundary=21:30:00
        clock 2027-01-05T21:29:59Z
        usage trader ana        | reserved 0 spent 100 orders 0
        clock 2027-01-05T21:30:00Z  | forgets a1
                                    | forgets b1
        ana  buy   a2  1 @ 70   | rests a2
        ben  sell  b2  1 @ 70   | trade a2 b2 1 @ 70
        clock 2027-01-06T00:00:00Z
        usage trader ana        | reserved 0 spent 70 orders 0
    """)


def test_a_sell_peg_that_moves_into_a_bid_is_worth_that_bid():
    scenario("""
        limit trader ana notional=1000
        ana  sell  a1  10 @ 1 peg=market peg_offset=-5  | parks a1
        ben  buy   b1  10 @ 101                         | cancelled a1 OrderExceedsLimit
                                                        | rests b1
    """)


def test_a_sell_that_would_pass_a_limit_at_the_auctions_price_is_left_out_of_it():
    """Either of ana's fits at 100, but not both. Without the second, the price is 110."""
    scenario("""
        limit trader ana notional=1000
        previous_close 100
        phase pre_open
        ana  sell  a1   5 @ 10 day   | rests a1
        ana  sell  a2   6 @ 20 day   | rests a2
        cho  sell  c1   6 @ 110 day  | rests c1
        ben  buy   b1  11 @ 120 day  | rests b1
        indicative                   | 100
        phase open                   | cancelled a2 OrderExceedsLimit
                                     | trade a1 b1 5 @ 110
                                     | trade c1 b1 6 @ 110
        usage trader ana             | reserved 0 spent 550 orders 0
    """)
