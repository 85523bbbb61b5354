"""A journal for the store's tests that also has a perpetual."""

from decimal import Decimal

from cornhill.model.commands import Define, SetIndexValue, Tick
from cornhill.model.contracts import ONE
from cornhill.model.listing import Listing
from cornhill.model.sources import Index, Method
from tests.support.store import Trading

PERP = "ETH-PERP"


def with_perpetual(directory, traders=3):
    trading = Trading(directory, traders)
    listing = Listing(
        symbol=PERP,
        kind="perpetual",
        index="ETH",
        quote="DAI",
        tick=Decimal("0.01"),
        step=Decimal(1),
        taker_fee_bps=Decimal(5),
        funding_interest_bps=Decimal(1),
        daily_settlement=True,
    )
    trading.run(Define("test", indices=(Index(name="ETH", method=Method.MANUAL),)))
    trading.run(Define("test", markets=(listing,)))
    set_index(trading, 100)
    return trading


def set_index(trading, value):
    trading.run(SetIndexValue("test", "ETH", value * ONE))


def wait(trading, span_ns):
    trading.time_ns += span_ns
    trading.run(Tick())
    trading.commit()
