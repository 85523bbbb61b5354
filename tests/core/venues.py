"""A bare engine with a buyer and a seller, for tests too large to check after every command."""

from decimal import Decimal

from cornhill.core.engine import Engine
from cornhill.model.listing import Listing
from cornhill.model.orders import Place
from tests.support.two_traders import opening, sender

SYMBOL = "X-USD"
LISTING = Listing(
    symbol=SYMBOL, base="X", quote="USD", tick=Decimal(1), step=Decimal(1), band_bps=Decimal(0)
)


def open_engine():
    engine = Engine()
    for command in opening(LISTING):
        engine.apply(command, 0)
    return engine


def place(engine, side, ticks, lots):
    """The order as it stands after the command."""
    return engine.apply(Place(*sender(side), SYMBOL, side, 2 * ticks, lots), 0)[0]
