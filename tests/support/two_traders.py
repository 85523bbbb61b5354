"""One market with a buyer and a seller who never lack funds, and the trades that they make."""

from decimal import Decimal
from typing import NamedTuple

from cornhill.model.commands import Define, MoveFunds, OpenAccount
from cornhill.model.definition import Asset, Limit, Scope
from cornhill.model.events import Trade
from cornhill.model.records import account_id
from cornhill.model.terms import Side

TRADERS = {Side.BUY: "buyer", Side.SELL: "seller"}


class Match(NamedTuple):
    maker_order_id: int
    taker_order_id: int
    price_pips: int
    quantity_lots: int


def matches(events):
    """In a form that any book can give."""
    return [
        Match(trade.maker_order_id, trade.taker_order_id, trade.price_pips, trade.quantity_lots)
        for trade in events
        if isinstance(trade, Trade)
    ]


def sender(side):
    """The account and connection that send all the orders of one side."""
    return account_id(TRADERS[side]), TRADERS[side]


def opening(listing):
    """The commands that list a market, and leave both traders short of neither funds nor credit."""
    assets = (Asset(name=listing.base, decimals=8), Asset(name=listing.quote, decimals=8))
    limit = Limit(
        scope=Scope.DEFAULT, currency=listing.quote, notional=Decimal(10**10), open_orders=10**6
    )
    commands = [Define("ops", None, assets, (listing,), (limit,))]
    for side, asset in (Side.BUY, listing.quote), (Side.SELL, listing.base):
        account, trader = sender(side)
        commands += [OpenAccount(trader), MoveFunds("ops", trader, account, asset, 10**18)]
    return commands
