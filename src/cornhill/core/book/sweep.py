"""A dry run of matching: what an order would take, with nothing changed.

It must count exactly what `matching.execute` would, for it decides fill-or-kill and prices a
market order.
"""

from typing import final

from mypy_extensions import mypyc_attr

from cornhill.core.book.book import Book
from cornhill.model.events import Order
from cornhill.model.numbers import product
from cornhill.model.terms import SelfTrade


@final
@mypyc_attr(acyclic=True)
class Sweep:
    def __init__(self) -> None:
        self.lots = 0
        self.value = 0
        self.fees = 0
        self.met_own = False


def sweep(book: Book, order: Order, limit_pips: int) -> Sweep:
    result = Sweep()
    market, ladder = book.market, book.opposite(order.terms.side)
    wanted, mode = order.remaining_lots, self_trade_mode(order)
    level = ladder.best
    while level is not None and level.key >= ladder.key(limit_pips):
        maker = level.first
        while maker is not None:
            lots = min(wanted, maker.order.remaining_lots)
            if maker.order.terms.account != order.terms.account:
                value = product(market.lot_value(level.price_pips), lots)
                result.lots += lots
                result.value += value
                result.fees += market.taker_fee.rounded_up(value)
                wanted -= lots
            else:
                result.met_own = True
                if mode is SelfTrade.DECREMENT:
                    wanted -= lots
                elif mode is not SelfTrade.CANCEL_RESTING:
                    wanted = 0
            if wanted == 0:
                return result
            maker = maker.next
        level = ladder.behind(level)
    return result


def self_trade_mode(order: Order) -> SelfTrade:
    shape = order.terms.shape
    if shape is None or shape.self_trade is None:
        return SelfTrade.CANCEL_INCOMING
    return shape.self_trade
