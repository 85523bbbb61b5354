"""Every row of the gate: its code and number, and that it decides before the next row."""

from itertools import pairwise
from typing import NamedTuple

import pytest

from cornhill.model.codes import Code
from tests.support.scenario import scenario

# The last trade was at 100, and the book is empty.
VENUE = """
    market BTC-USD band_bps=1000 max_quantity=500 isin=US0000000001
    customer north
    trader ana customer=north
    ana        starts 5000 USD 50 BTC
    ana/hedge  starts 5000 USD 50 BTC
    previous_close 100
"""
CROSS = "counterparty=ana/hedge cross_type=internal"


class Fault(NamedTuple):
    """What the venue or the order must have for the gate to refuse it."""

    code: str
    number: int | None
    venue: str = ""
    terms: str = ""
    side: str = ""
    quantity: str = ""
    price: str = ""


# In the gate's order. Each row can fail together with its neighbours.
ROWS = [
    Fault("ClientSuspended", 105, "connection ana suspended=true"),
    Fault("WrongUserId", 124, "trader ana enabled=false"),
    Fault("UnknownSymbol", 1, terms="on=ETH-USD"),
    Fault("InvalidSecurityId", 102, terms="isin=US0000000002"),
    Fault("WrongOrderBook", 142, 'connection ana books=["dark"]'),
    Fault("ExchangeClosed", 2, "phase closed venue"),
    Fault("ExchangePostponed", 113, "phase postponed"),
    Fault("ExchangePreopen", 114, "phase pre_open venue"),
    Fault("SecurityHaltedAts", 109, "phase halted"),
    Fault("WrongCurrency", 119, terms="currency=EUR"),
    Fault("WrongOrderType", 104, 'market BTC-USD order_types=["market"]'),
    Fault("WrongTimeInForce", 130, terms="expire_at=2027-01-04T00:00:00Z"),
    Fault("MismatchPriceTicksize", 132, price="99.5"),
    Fault("OddLot", 125, "market BTC-USD board_lot=20"),
    Fault("WrongMaxFloor", 140, terms="display_quantity=0"),
    Fault("WrongQuantity", 121, quantity="501"),
    Fault("WrongPrice", 120, price="111"),
    Fault("NotLargeInScale", 117, "market BTC-USD large_in_scale=2000", "hidden"),
    Fault("WrongVisibleFlag", 116, terms="hidden peg=market"),
    Fault("StockNotShortable", 101, "market BTC-USD short_sales=none", side="sell_short"),
    Fault("WrongExecInst", 144, terms="fok decrement"),
    Fault("WrongPegDifference", 141, terms="hidden peg=midpoint peg_offset=1"),
    Fault("EbboNotAllowed", 122, terms="hidden peg=midpoint peg_reference=outside"),
    Fault("WrongPostOnly", 123, terms="post_only fok"),
    Fault("WrongCrossType", 134, terms="counterparty=ana/hedge cross_type=wash"),
    Fault("WrongBypassMarker", 131, terms="bypass"),
    Fault("WrongOrderCapacity", 118, 'connection ana capacities=["principal"]'),
    Fault("InvalidEntitlement", 135, terms="regulation_tag=insider"),
    Fault("WrongPriceProtection", 133, terms="price_protection=cancel"),
    Fault("OrderExceedsLimit", 3, "limit customer north notional=999"),
    Fault("InsufficientFunds", None, quantity="51"),
]

OTHER_FAULTS = [
    Fault("ClientSuspended", 105, "kill connection ana"),
    Fault("ClientSuspended", 105, "kill account ana"),
    Fault("ClientSuspended", 105, "kill trader ana"),
    Fault("ClientSuspended", 105, "kill customer north"),
    Fault("ClientSuspended", 105, "kill venue"),
    Fault("WrongUserId", 124, "customer north enabled=false"),
    Fault("WrongOrderBook", 142, "market ETH-USD book=dark", "on=ETH-USD"),
    Fault("ExchangeHalted", 108, "phase halted venue"),
    Fault("ExchangePostponed", 113, "phase postponed venue"),
    Fault("ExchangePreopen", 114, "phase pre_open", "ioc"),
    Fault("ExchangePreopen", 114, "phase pre_open", "day", price="market"),
    Fault("ExchangePreopen", 114, "phase pre_open", "day peg=primary"),
    Fault("ExchangePreopen", 114, "phase pre_open", "day trigger_price=100"),
    Fault("SecurityHaltedPrimary", 110, "phase halted primary"),
    Fault("SecurityHoliday", 111, "session holiday"),
    Fault("SecurityTradingClosed", 112, "session closed"),
    Fault("WrongOrderType", 104, 'market BTC-USD order_types=["limit"]', "trigger_price=100"),
    Fault("WrongOrderType", 104, terms="type=pegged"),
    Fault("WrongTimeInForce", 130, 'market BTC-USD times_in_force=["day"]'),
    Fault("WrongTimeInForce", 130, terms="gtd"),
    Fault("MismatchPriceTicksize", 132, terms="trigger_price=100.5"),
    Fault(
        "MismatchPriceTicksize",
        132,
        "market ETH-USD tick_bands=[{from_price=100,tick=5}]",
        "on=ETH-USD",
        price="101",
    ),
    Fault("OddLot", 125, "market BTC-USD board_lot=10 lot_policy=odd"),
    Fault("MixedLot", 126, "market BTC-USD board_lot=4"),
    Fault("WrongMaxFloor", 140, terms="display_quantity=10"),
    Fault("WrongMaxFloor", 140, terms="display_quantity=2 ioc"),
    Fault("WrongPrice", 120, terms="trigger_price=0"),
    Fault("StockNotShortable", 101, "market BTC-USD short_sales=exempt_only", side="sell_short"),
    Fault("StockNotShortable", 101, "market BTC-USD short_sales=none", side="sell_short_exempt"),
    Fault("WrongExecInst", 144, terms="peg=midpoint"),
    Fault(
        "EbboNotAllowed",
        122,
        "market BTC-USD outside_quotes=true",
        "peg=market peg_reference=outside",
    ),
    Fault("WrongPostOnly", 123, terms="post_only display_quantity=2"),
    Fault("WrongBypassMarker", 131, terms=f"{CROSS} ioc"),
    Fault(
        "WrongPriceProtection", 133, "market BTC-USD outside_quotes=true", "price_protection=cancel"
    ),
    Fault("OrderExceedsLimit", 3, "limit default open_orders=0"),
    Fault("OrderExceedsLimit", 3, "remove limit default/USD/"),
]

# The neighbours that `ROWS` has no place for, since one phase or quantity cannot be two things.
BY_CODE = {fault.code: fault for fault in [*OTHER_FAULTS, *ROWS]}
OTHER_NEIGHBOURS = [
    ("WrongOrderBook", "ExchangeHalted"),
    ("ExchangeHalted", "ExchangePostponed"),
    *[("ExchangePreopen", code) for code in ("SecurityHaltedPrimary", "SecurityHoliday")],
    *[(code, "WrongCurrency") for code in ("SecurityHoliday", "SecurityTradingClosed")],
    ("MismatchPriceTicksize", "MixedLot"),
    ("MixedLot", "WrongMaxFloor"),
]


def order_with(*faults):
    """ana buys 10 at 100, but for these faults."""
    side, quantity, price = (
        next((getattr(fault, name) for fault in faults if getattr(fault, name)), usual)
        for name, usual in [("side", "buy"), ("quantity", "10"), ("price", "100")]
    )
    order = " ".join([f"ana {side} x {quantity} @ {price}", *[fault.terms for fault in faults]])
    return "\n".join([VENUE, *[fault.venue for fault in faults], order])


def test_an_order_with_no_fault_passes():
    declared = Fault("", None, terms="isin=US0000000001 currency=USD capacity=principal")
    scenario(f"{order_with(declared)} | rests x")


@pytest.mark.parametrize("fault", ROWS + OTHER_FAULTS, ids=lambda fault: fault.code)
def test_each_fault_has_its_code_and_number(fault):
    scenario(f"{order_with(fault)} | rejected {fault.code}", decimals=[8])
    assert Code(fault.code).number == fault.number


@pytest.mark.parametrize(
    ("first", "second"), [*pairwise(fault.code for fault in ROWS), *OTHER_NEIGHBOURS]
)
def test_of_two_neighbouring_faults_the_first_decides(first, second):
    scenario(f"{order_with(BY_CODE[first], BY_CODE[second])} | rejected {first}", decimals=[8])


def test_a_repeated_client_order_id_is_answered_before_the_first_row():
    scenario("""
        ana  buy  x  1 @ 100  | rests x
        connection ana suspended=true
        ana  buy  x  1 @ 100  | unchanged x open
        ana  buy  x  2 @ 100  | rejected DuplicateOrder x open
    """)


def test_grants_entitlements_and_lot_policies_let_orders_through():
    scenario("""
        market BTC-USD board_lot=10 short_sales=exempt_only
        market BTC-USD-ODD book=odd_lot board_lot=10
        connection ana books=["lit","odd_lot"] entitlements=["insider"]
        ana  buy                a1  20 @ 90 regulation_tag=insider  | rests a1
        ana  buy                a2   9 @ 90 on=BTC-USD-ODD          | rests a2
        ana  buy                a3  10 @ 90 on=BTC-USD-ODD          | rejected OddLot
        ana  sell_short_exempt  a3  10 @ 99                         | rests a3
        market BTC-USD lot_policy=all
        ana  buy                a4  13 @ 90                         | rests a4
    """)
