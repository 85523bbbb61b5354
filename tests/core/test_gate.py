"""The edges of the gate's rows for plain orders, and the price band."""

import pytest

from tests.support.scenario import scenario

# The last trade was at 100, and the ask is 101. ana has 300 USD, and may use 500 of credit.
MARKET = """
    market BTC-USD band_bps=1000 max_quantity=50
    limit trader ana notional=500
    ana  starts 300 USD 2 BTC
    ben  sell  b1  1 @ 100  | rests b1
    cho  buy   c1  1 @ 100  | trade b1 c1 1 @ 100
    ben  sell  b2  1 @ 101  | rests b2
    ana  sell  a1  1 @ 110  | rests a1
"""


@pytest.mark.parametrize(
    ("order", "code"),
    [
        ("nobody buy x 1 @ 100", "WrongUserId"),
        ("ana buy a1 1 @ 100", "DuplicateOrder a1 open"),
        ("ana buy x 1 @ 100 on=ETH-USD", "UnknownSymbol"),
        ("ana buy x 1 @ 99.5", "MismatchPriceTicksize"),
        ("ana buy x 1 @ 99.001", "MismatchPriceTicksize"),
        ("ana buy x 0 @ 100", "WrongQuantity"),
        ("ana buy x -1 @ 100", "WrongQuantity"),
        ("ana buy x 1.5 @ 100", "WrongQuantity"),
        ("ana buy x 51 @ 1", "WrongQuantity"),
        ("ana buy x 51 @ market", "WrongQuantity"),
        ("ana buy x 1 @ 0", "WrongPrice"),
        ("ana buy x 1 @ -1", "WrongPrice"),
        ("ana buy x 1 @ 111", "WrongPrice"),
        ("ana sell x 1 @ 89", "WrongPrice"),
        ("ana buy x 1 @ 100 fok cancel_incoming", "WrongExecInst"),
        ("ana buy x 1 @ 100 post_only ioc", "WrongPostOnly"),
        ("ana buy x 1 @ 100 post_only fok", "WrongPostOnly"),
        ("ana sell x 1 @ market post_only", "WrongPostOnly"),
        ("ana buy x 1 @ 101 post_only", "WrongPostOnly"),
        ("ana sell x 1 @ 391", "OrderExceedsLimit"),
        ("ana buy x 43 @ 7", "InsufficientFunds"),
        ("ana sell x 2 @ 110", "InsufficientFunds"),
        ("ana sell x 2 @ market", "InsufficientFunds"),
    ],
)
def test_each_row_refuses_with_its_own_code(order, code):
    scenario(f"{MARKET} {order} | rejected {code}", decimals=[18])


def test_an_order_at_the_very_edge_of_a_row_passes():
    scenario(f"""{MARKET}
        ana  buy   a2  50 @ 6 ioc          | cancelled a2 unfilled
        ana  sell  a3   1 @ 390 ioc        | cancelled a3 unfilled
        ana  sell  a4   1 @ 90 ioc         | cancelled a4 unfilled
        ana  buy   a5   1 @ 100 post_only  | rests a5
        ana  buy   a6   1 @ 110            | trade b2 a6 1 @ 101
    """)


def test_the_band_follows_the_last_trade_and_survives_a_restart():
    scenario("""
        market BTC-USD band_bps=1000
        ben  sell  b1  1 @ 100  | rests b1
        ana  buy   a1  1 @ 100  | trade b1 a1 1 @ 100
        ben  sell  b2  1 @ 109  | rests b2
        ana  buy   a2  1 @ 110  | trade b2 a2 1 @ 109
        restart
        ana  buy   a3  1 @ 120  | rejected WrongPrice
        ben  sell  b3  1 @ 98   | rejected WrongPrice
        ben  sell  b3  1 @ 99   | rests b3
        ana  buy   a3  1 @ 119  | trade b3 a3 1 @ 99
    """)


def test_the_band_bounds_only_the_aggressive_direction():
    scenario(f"""{MARKET}
        cho  buy   c2  1 @ 1     | rests c2
        cho  sell  c3  1 @ 9000  | rests c3
    """)


def test_a_market_order_stops_at_the_band_as_it_was_on_arrival():
    scenario(f"""{MARKET}
        ben  sell  b3  1 @ 111     | rests b3
        cho  buy   c2  3 @ market  | trade b2 c2 1 @ 101
                                   | trade a1 c2 1 @ 110
                                   | cancelled c2 unfilled filled 2
    """)


def test_before_any_trade_limit_orders_skip_the_band_and_market_orders_start_from_the_best():
    scenario("""
        market BTC-USD band_bps=1000
        ben  sell  b1  1 @ 9000    | rests b1
        ana  buy   a1  1 @ 200     | rests a1
        ana  buy   a2  1 @ 180     | rests a2
        ana  buy   a3  1 @ 179     | rests a3
        ben  sell  b2  3 @ market  | trade a1 b2 1 @ 200
                                   | trade a2 b2 1 @ 180
                                   | cancelled b2 unfilled filled 2
    """)


def test_a_pure_reduction_needs_neither_band_nor_limit():
    scenario("""
        ben  sell   b1  1 @ 100  | rests b1
        ana  buy    a1  1 @ 100  | trade b1 a1 1 @ 100
        ana  buy    a2  5 @ 200  | rests a2
        market BTC-USD band_bps=1000
        limit default enabled=false
        ana  amend  a2  6        | rejected WrongPrice
        ana  amend  a2  4 @ 100  | rejected OrderExceedsLimit
        ana  amend  a2  4        | amended a2
        ana  cancel a2           | cancelled a2 requested
    """)
