"""Holds, fees and transfers."""

from tests.support.scenario import scenario


def in_cents(story):
    scenario(story, decimals=[2])


def test_orders_hold_funds_until_they_trade_or_end():
    scenario("""
        ana  starts 1000 USD
        ben  starts 10 BTC
        ben  sell   b1   4 @ 90   | rests b1
        ben  balance BTC          | 10 held 4
        ana  buy    a1  10 @ 100  | trade b1 a1 4 @ 90
                                  | rests a1
        ana  balance USD          | 640 held 600
        ana  balance BTC          | 4
        ben  balance USD          | 360
        ben  balance BTC          | 6
        ana  buy    a2   1 @ 41   | rejected InsufficientFunds
        ana  cancel a1            | cancelled a1 requested filled 4
        ana  balance USD          | 640
    """)


def test_fees_round_up_and_rebates_round_down():
    in_cents("""
        market BTC-USD maker_fee_bps=-1.9 taker_fee_bps=2.1
        ana  starts 1 BTC
        ben  starts 200 USD
        ana  sell  a1  1 @ 100  | rests a1
        ben  buy   b1  1 @ 100  | trade a1 b1 1 @ 100 fees -0.01 0.03
        ana  balance USD        | 100.01
        ben  balance USD        | 99.97
        fees balance USD        | 0.02
    """)


def test_a_fee_rounds_up_at_the_eighteenth_decimal():
    story = """
        market BTC-USD taker_fee_bps=0.000000000000011
        ana  sell  a1  1 @ 1  | rests a1
        ben  buy   b1  1 @ 1  | trade a1 b1 1 @ 1 fees 0 0.000000000000000002
    """
    scenario(story, decimals=[18])


def test_a_buyers_funds_must_cover_the_fee_and_a_sellers_comes_from_the_proceeds():
    scenario("""
        market BTC-USD maker_fee_bps=50 taker_fee_bps=100
        ana  starts 100.99 USD
        ben  starts 1 BTC
        ben  sell  b1  1 @ 100     | rests b1
        ana  buy   a1  1 @ 100     | rejected InsufficientFunds
        ana  buy   a1  1 @ market  | rejected InsufficientFunds
        ana  transfer t1 0.01 USD
        ana  buy   a1  1 @ market  | trade b1 a1 1 @ 100 fees 0.5 1
        ana  balance USD           | 0
        ben  balance USD           | 99.5
    """)


def test_many_small_fills_each_rounding_up_never_overdraw():
    fills = [f"ben sell b{n} 1 @ 1 | trade a1 b{n} 1 @ 1 fees 0.01 0.01\n" for n in range(20)]
    in_cents(f"""
        market BTC-USD maker_fee_bps=1 taker_fee_bps=1
        ana  starts 20.19 USD
        ana  buy  a1  20 @ 1  | rejected InsufficientFunds
        ana  transfer t1 0.01 USD
        ana  buy  a1  20 @ 1  | rests a1
        {"".join(fills)}
        ana  balance USD      | 0
    """)


def test_a_market_buy_must_cover_the_rounding_of_each_fill():
    in_cents("""
        market BTC-USD taker_fee_bps=1
        ana  starts 2.01 USD
        ben  sell  b1  1 @ 1       | rests b1
        ben  sell  b2  1 @ 1       | rests b2
        ana  buy   a1  2 @ market  | rejected InsufficientFunds
    """)


def test_after_a_fee_rise_a_resting_buy_pays_no_more_than_it_holds():
    scenario("""
        market BTC-USD maker_fee_bps=10 taker_fee_bps=20
        ana  starts 200.4 USD
        ana  buy   a1  2 @ 100  | rests a1
        cho  sell  c1  1 @ 200  | rests c1
        market BTC-USD maker_fee_bps=500 taker_fee_bps=600
        restart
        ana  balance USD        | 200.4 held 200.4
        ana  amend a1    @ 99   | rejected InsufficientFunds
        ben  sell  b1  2 @ 100  | trade a1 b1 2 @ 100 fees 0.4 12
        ana  balance USD        | 0
        ben  buy   b2  1 @ 200  | trade c1 b2 1 @ 200 fees 10 12
    """)


def test_a_transfer_id_moves_money_once_even_across_a_restart():
    scenario("""
        ana  starts
        ana  transfer t1 100 USD
        restart
        ana  transfer t1 100 USD
        ana  transfer t1 101 USD  | rejected DuplicateTransfer
        ana  transfer t1 100 BTC  | rejected DuplicateTransfer
        ben  transfer t1 100 USD  | rejected DuplicateTransfer
        ana  transfer t2 -100 USD
        ana  transfer t2 -100 USD
        ana  balance USD          | 0
    """)


def test_held_funds_cannot_be_withdrawn_and_a_refused_id_stays_unused():
    scenario("""
        ana  starts 100 USD
        ana  buy  a1  1 @ 60         | rests a1
        ana  transfer t1 -40.01 USD  | rejected InsufficientFunds
        ana  transfer t1 -40 USD
        ana  balance USD             | 60 held 60
    """)


def test_a_transfer_needs_a_known_asset_and_an_amount():
    scenario("""
        ana  transfer t1 1 XYZ  | rejected WrongSetting
        ana  transfer t1 0 USD  | rejected WrongQuantity
    """)


def test_money_can_wait_for_an_account_that_is_not_yet_open():
    scenario("""
        nobody  transfer t1 100 USD
        nobody  starts
        nobody  buy  n1  1 @ 100  | rests n1
    """)
