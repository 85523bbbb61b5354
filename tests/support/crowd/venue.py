"""The crowd's venue. In each market prices stay near 100 ticks, where a lot is worth 1 to 10."""

from datetime import UTC, datetime, time
from decimal import Decimal

import msgspec

from cornhill.model import commands
from cornhill.model.definition import (
    Asset,
    ClockKind,
    Connection,
    Customer,
    Limit,
    Scope,
    Settings,
    Trader,
)
from cornhill.model.listing import Listing, Schedule
from cornhill.model.records import account_id
from cornhill.model.terms import BookKind

SETTINGS = Settings(name="random", clock=ClockKind.MANUAL, start=datetime(2027, 1, 4, tzinfo=UTC))
SCHEDULE = Schedule(open=time(0, 1), close=time(23, 59))
DECIMALS = {"USD": 2, "BTC": 8, "ETH": 18, "DAI": 18, "ACME": 0}
ASSETS = tuple(Asset(name=name, decimals=decimals) for name, decimals in DECIMALS.items())
FUNDS = {"USD": 700, "BTC": 1, "ETH": 30, "DAI": 900}
ISIN = "US0000000001"


def _listing(symbol, tick, step, **terms):
    base, quote, *_ = symbol.split("-")
    terms |= {"symbol": symbol, "base": base, "quote": quote, "tick": tick, "step": step}
    return msgspec.convert(terms, Listing, strict=False)


_STOCK = {"settlement": "credit", "isin": ISIN, "outside_quotes": True}
MARKETS = (
    _listing("BTC-USD", "1", "0.01", maker_fee_bps="10", taker_fee_bps="25", outside_quotes=True),
    _listing("ETH-USD", "0.5", "0.1", band_bps="450", max_quantity="1.55", large_in_scale="12"),
    _listing("ETH-DAI", "0.33", "0.3", maker_fee_bps="-2.5", taker_fee_bps="7.7"),
    _listing(
        "ACME-USD",
        "0.02",
        "1",
        board_lot="2",
        tick_bands=[{"from_price": "2.04", "tick": "0.04"}],
        taker_fee_bps="30",
        **_STOCK,
    ),
    _listing("ACME-USD-DARK", "0.02", "1", book="dark", large_in_scale="3.5", **_STOCK),
    _listing("ACME-USD-ODD", "0.01", "1", book="odd_lot", board_lot="8", **_STOCK),
)

OWNERS = [("ana", "main"), ("ana", "hedge"), ("ben", "main"), ("cho", "main"), ("dev", "main")]
TRADERS = {account_id(trader, label): trader for trader, label in OWNERS}
"""By account."""
CUSTOMERS = {"ana": "north", "ben": "north", "cho": "south"}
"""By trader, at first."""
SHARED_CONNECTION = "broker"


def usual_trader(id):
    return Trader(id=id, customer=CUSTOMERS.get(id))


def usual_connection(id):
    entitlements = ("cross", "insider") if id == SHARED_CONNECTION else ()
    return Connection(id=id, books=tuple(BookKind), entitlements=entitlements)


def usual_limit(scope, id, currency):
    notional, open_orders = (2500, 20) if scope is Scope.DEFAULT else (6000, 50)
    return Limit(
        scope=scope, id=id, currency=currency, notional=Decimal(notional), open_orders=open_orders
    )


def opening():
    """The commands that define the venue, and open and fund its accounts."""
    limits = (
        usual_limit(Scope.DEFAULT, None, "USD"),
        usual_limit(Scope.DEFAULT, None, "DAI"),
        usual_limit(Scope.CUSTOMER, "north", "USD"),
        usual_limit(Scope.TRADER, "cho", "USD"),
        usual_limit(Scope.CONNECTION, SHARED_CONNECTION, "USD"),
    )
    customers = (Customer(id="north"), Customer(id="south"))
    traders = tuple(map(usual_trader, CUSTOMERS))
    connections = tuple(map(usual_connection, [*CUSTOMERS, SHARED_CONNECTION]))
    yield commands.Define("ops", SETTINGS, ASSETS, MARKETS, limits, customers, traders, connections)
    for trader, label in OWNERS:
        yield commands.OpenAccount(trader, label)
        for asset, amount in FUNDS.items():
            id, units = f"{trader}-{label}-{asset}", amount * 10 ** DECIMALS[asset]
            yield commands.MoveFunds("ops", id, account_id(trader, label), asset, units)
