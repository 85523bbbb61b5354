"""An hour of Nasdaq's orders in AAPL, from LOBSTER's sample, as commands for `peer_book`'s traders.

Adds, reductions and deletes are as they were. Each visible execution becomes an IOC order from the
other side. Hidden executions, and rows about orders from before the file begins, are left out.
"""

import csv
from decimal import Decimal

from cornhill.model.listing import Listing
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.terms import Side, TimeInForce
from tests.support.two_traders import sender

FILE = "lobster/AAPL_2012-06-21_34200000_37800000_message_50.csv"
LISTING = Listing(
    symbol="AAPL-USD", base="AAPL", quote="USD", tick=Decimal("0.01"), step=Decimal(1)
)

ADD, REDUCE, DELETE, EXECUTE = 1, 2, 3, 4


def read_commands(path):
    """Order ids assume a venue that has had no other order."""
    commands, ids, totals, placed = [], {}, {}, 0
    for kind, reference, shares, price, direction in _rows(path):
        side, other = (Side.BUY, Side.SELL) if direction == 1 else (Side.SELL, Side.BUY)
        pips = price // 100 * PIPS_PER_TICK  # the file counts hundredths of a cent
        if kind == ADD:
            placed += 1
            ids[reference], totals[reference] = placed, shares
            commands.append(Place(*sender(side), LISTING.symbol, side, pips, shares))
        elif reference not in ids:
            continue
        elif kind == REDUCE:
            totals[reference] -= shares
            commands.append(Amend(*sender(side), ids[reference], None, totals[reference]))
        elif kind == DELETE:
            commands.append(Cancel(*sender(side), ids[reference]))
        elif kind == EXECUTE:
            placed += 1
            ioc = TimeInForce.IOC
            commands.append(Place(*sender(other), LISTING.symbol, other, pips, shares, ioc))
    return commands


def _rows(path):
    with open(path, newline="") as file:
        return [[int(field) for field in row[1:]] for row in csv.reader(file)]
