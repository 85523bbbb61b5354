"""Icebergs, hidden orders, dark books, bypass, crosses, price protection and expiries."""

from tests.support.scenario import scenario

ICEBERG_AND_HIDDEN = """
    ana  sell  a1  10 @ 100 display_quantity=2  | rests a1
    ben  sell  b1   5 @ 100 hidden              | rests b1
"""


def test_fill_or_kill_counts_reserves_and_hidden_size():
    scenario(f"""{ICEBERG_AND_HIDDEN}
        cho  buy  c1  15 @ 100 fok  | trade a1 c1 2 @ 100
                                    | trade a1 c1 2 @ 100
                                    | trade a1 c1 2 @ 100
                                    | trade a1 c1 2 @ 100
                                    | trade a1 c1 2 @ 100
                                    | trade b1 c1 5 @ 100
        book
    """)


def test_fill_or_kill_for_one_more_than_there_is_leaves_no_trace():
    scenario(f"""{ICEBERG_AND_HIDDEN}
        cho  buy  c1  16 @ 100 fok  | cancelled c1 unfilled
        usage trader cho            | reserved 0 spent 0 orders 0
        depth                       | ask 2 @ 100
        book                        | ask a1 10 @ 100
                                    | ask b1 5 @ 100
    """)


def test_fill_or_kill_is_killed_if_a_refill_would_put_its_own_order_in_front():
    scenario("""
        ana  sell  a1  10 @ 100 display_quantity=2  | rests a1
        cho  sell  c1   1 @ 100                     | rests c1
        cho  buy   c2   3 @ 100 fok                 | cancelled c2 self_trade
        cho  buy   c3   2 @ 100 fok                 | trade a1 c3 2 @ 100
    """)


def test_an_icebergs_new_slice_goes_to_the_back_and_its_reserve_trades_before_anything_rests():
    scenario("""
        ana  sell  a1  10 @ 100 display_quantity=2  | rests a1
        ben  sell  b1   3 @ 100                     | rests b1
        depth                                       | ask 5 @ 100
        cho  buy   c1   4 @ 100                     | trade a1 c1 2 @ 100
                                                    | trade b1 c1 2 @ 100
        depth                                       | ask 3 @ 100
        cho  buy   c2  12 @ 100                     | trade b1 c2 1 @ 100
                                                    | trade a1 c2 2 @ 100
                                                    | trade a1 c2 2 @ 100
                                                    | trade a1 c2 2 @ 100
                                                    | trade a1 c2 2 @ 100
                                                    | rests c2
        depth                                       | bid 3 @ 100
    """)


def test_a_reduced_iceberg_loses_its_reserve_first():
    scenario("""
        ana  sell   a1  10 @ 100 display_quantity=4  | rests a1
        ana  amend  a1   5                           | amended a1
        depth                                        | ask 4 @ 100
        ana  amend  a1   3                           | amended a1
        depth                                        | ask 3 @ 100
    """)


def test_hidden_orders_yield_to_later_displayed_ones_but_not_to_worse_prices():
    scenario("""
        ana  sell  a1  1 @ 100 hidden  | rests a1
        ben  sell  b1  1 @ 101         | rests b1
        ben  sell  b2  1 @ 100         | rests b2
        cho  buy   c1  3 @ 101         | trade b2 c1 1 @ 100
                                       | trade a1 c1 1 @ 100
                                       | trade b1 c1 1 @ 101
    """)


def test_a_dark_book_shows_nothing_and_rests_only_large_orders():
    scenario("""
        market ETH-USD book=dark large_in_scale=1000
        connection ana books=["dark"]
        connection ben books=["dark"]
        ana  sell  a1   9 @ 100 on=ETH-USD      | rejected NotLargeInScale
        ana  sell  a1  10 @ 100 on=ETH-USD      | rests a1
        depth on=ETH-USD
        ben  buy   b1   1 @ 100 ioc on=ETH-USD  | trade a1 b1 1 @ 100
    """)


def test_bypass_takes_only_what_is_displayed():
    scenario(f"""{ICEBERG_AND_HIDDEN}
        dev  sell  d1  1 @ 101             | rests d1
        cho  buy   c1  9 @ 101 bypass ioc  | trade a1 c1 2 @ 100
                                           | trade d1 c1 1 @ 101
                                           | cancelled c1 unfilled filled 3
    """)


CROSS = "ioc bypass cross_type=internal"


def test_a_cross_prints_at_or_inside_the_displayed_quote_and_leaves_the_book_alone():
    scenario(f"""
        ana/hedge starts 9 BTC
        ben  buy   b1  1 @ 100         | rests b1
        ben  sell  b2  1 @ 104         | rests b2
        ben  sell  b3  1 @ 101 hidden  | rests b3
        ana  buy   x   5 @ 99  {CROSS} counterparty=ana/hedge  | rejected WrongPrice
        ana  buy   x   5 @ 105 {CROSS} counterparty=ana/hedge  | rejected WrongPrice
        ana  buy   x   5 @ 104 {CROSS} counterparty=ana/hedge  | trade contra x 5 @ 104
        ana  buy   y   5 @ 104 {CROSS} counterparty=ana/hedge  | rejected InsufficientFunds
        depth                          | ask 1 @ 104
                                       | bid 1 @ 100
    """)


def test_a_cross_needs_one_customer_the_entitlement_and_credit_for_both_sides():
    cross = f"ana buy x 5 @ 100 {CROSS} counterparty=ben via=desk"
    scenario(f"""
        ben starts 5 BTC
        customer north
        trader ana customer=north
        connection desk entitlements=["cross"]
        {cross}  | rejected WrongUserId
        trader ben customer=north
        connection desk
        {cross}  | rejected WrongUserId
        connection desk entitlements=["cross"]
        limit customer north notional=999
        {cross}  | rejected OrderExceedsLimit
        limit customer north notional=1000
        {cross}  | trade contra x 5 @ 100
    """)


QUOTED = """
    market BTC-USD outside_quotes=true
    quote 99 102 until=2027-01-04T00:00:01Z
    ben  sell  b1  1 @ 102  | rests b1
    ben  sell  b2  1 @ 103  | rests b2
"""


def test_price_protection_cancels_what_would_trade_through_the_outside_quote():
    scenario(f"""{QUOTED}
        ana  buy  a1  3 @ 103 price_protection=cancel  | trade b1 a1 1 @ 102
                                                       | cancelled a1 price_protection filled 1
        ana  buy  a2  3 @ 101 price_protection=cancel  | rests a2
    """)


def test_price_protection_can_reprice_short_of_the_outside_quote():
    scenario(f"""{QUOTED}
        ana  buy  a1  3 @ 103 price_protection=reprice  | trade b1 a1 1 @ 102
                                                        | rests a1 @ 101
        usage trader ana                                | reserved 202 spent 102 orders 1
    """)


def test_price_protection_refuses_once_the_outside_quote_has_lapsed():
    scenario(f"""{QUOTED}
        clock 2027-01-04T00:00:01Z
        ana  buy  a1  1 @ 103 price_protection=cancel  | rejected WrongPriceProtection
    """)


def test_an_order_expires_at_its_latest_expiry_and_changing_that_loses_priority():
    scenario("""
        ana  buy    a1  1 @ 100 expire_at=2027-01-04T09:00:00Z  | rests a1
        ben  buy    b1  1 @ 100                                 | rests b1
        ana  amend  a1          expire_at=2027-01-04T10:00:00Z  | amended a1
        restart
        clock 2027-01-04T09:59:59.999999Z
        book                                                    | bid b1 1 @ 100
                                                                | bid a1 1 @ 100
        clock 2027-01-04T10:00:00Z                              | expired a1 expired
    """)


def test_a_session_ends_only_its_own_orders_and_the_dead_man_can_be_put_off():
    scenario("""
        ana  buy  a1  1 @ 100 session=s1  | rests a1
        ana  buy  a2  1 @ 100 session=s2  | rests a2
        ana  disconnects s1               | cancelled a1 disconnected
        ana  dead_man 10
        clock 2027-01-04T00:00:09Z
        ana  dead_man 10
        restart
        clock 2027-01-04T00:00:18Z
        clock 2027-01-04T00:00:19Z        | cancelled a2 dead_man
        ana  buy  a3  1 @ 100             | rests a3
        ana  dead_man 10
        ana  dead_man 0
        clock 2027-01-04T01:00:00Z
    """)
