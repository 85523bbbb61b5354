"""Keeps a bid and an ask around other people's best prices, and leans against its inventory.

CORNHILL_TOKEN=... python examples/market_maker.py http://127.0.0.1:8400 BTC-USD 0.01
"""

import os
import signal
import sys
import time
from contextlib import suppress
from decimal import Decimal

from cornhill.client import Client, NotLive, Refusal
from cornhill.model.reports import MarketReport, OrderReport, PriceLevel

HALF_SPREAD = Decimal("0.0005")
LEAN = Decimal("0.0002")  # how far prices move for each `size` of inventory
PAUSE_SECONDS = 0.25
DEAD_MAN_SECONDS = 10


def make_market(client: Client, symbol: str, size: Decimal) -> None:
    market, book = client.market(symbol), client.follow(symbol)
    start = holding(client, market)
    while True:
        client.dead_man(DEAD_MAN_SECONDS)  # if this process hangs, the exchange cancels for it
        lean = LEAN * (holding(client, market) - start) / size
        try:
            levels, orders = book.read(depth=2), client.orders(symbol)
            middle = (best(levels.bids, orders) + best(levels.asks, orders)) / 2
        except (NotLive, LookupError):
            client.cancel_all(symbol)  # never quote blind
        else:
            for side, edge in (("buy", -HALF_SPREAD), ("sell", HALF_SPREAD)):
                price = round(middle * (1 + edge - lean) / market.tick) * market.tick
                with suppress(Refusal):  # it would cross, or has just filled: the next pass sees
                    quote(client, symbol, side, size, price, orders)
        time.sleep(PAUSE_SECONDS)


def holding(client: Client, market: MarketReport) -> Decimal:
    if market.kind == "spot":
        return Decimal(client.account().balances[str(market.base)].total)
    positions = [each for each in client.positions() if each.symbol == market.symbol]
    return Decimal(positions[0].quantity if positions else 0)


def best(levels: list[PriceLevel], orders: list[OrderReport]) -> Decimal:
    """Of one side, leaving out a level that is ours alone."""
    ours = {(order.price, order.remaining) for order in orders}
    others = [price for price, quantity in levels if (price, quantity) not in ours]
    return Decimal(others[0])


def quote(
    client: Client, symbol: str, side: str, size: Decimal, price: Decimal, orders: list[OrderReport]
) -> None:
    resting = next((order for order in orders if order.side == side), None)
    if resting is None:
        client.place(symbol, side, size, price, post_only=True)
    elif Decimal(resting.price or 0) != price:
        client.amend(resting.id, price=price)


if __name__ == "__main__":
    url, symbol, size = sys.argv[1:]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Client(url, token=os.environ["CORNHILL_TOKEN"]) as client, suppress(KeyboardInterrupt):
        try:
            make_market(client, symbol, Decimal(size))
        finally:
            client.cancel_all(symbol)
            client.dead_man(0)
