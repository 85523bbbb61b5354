"""A dry run of matching: what an order would take, with nothing changed.

It must count exactly what `matching.execute` would, for it decides fill-or-kill and prices a
market order.
"""

from typing import final

from cornhill.core.book.book import Book
from cornhill.core.book.ladder import Level
from cornhill.core.book.self_trade import self_trade_mode
from cornhill.core.book.working import Working
from cornhill.model.events import Order
from cornhill.model.numbers import product
from cornhill.model.terms import SelfTrade, Side


@final
class Sweep:
    def __init__(self, wanted_lots: int) -> None:
        self.wanted_lots = wanted_lots
        self.lots = 0
        self.value = 0
        self.cost = 0  # the most that buying those lots could take, fees included
        self.met: list[tuple[Working, int]] = []  # each order as first met, and what it offered
        self.met_own = False


def sweep(book: Book, order: Order, limit_pips: int, lots: int = 0) -> Sweep:
    """As if the order were for `lots`, if that is given."""
    result = Sweep(lots or order.remaining_lots)
    market, ladder = book.market, book.opposite(order.terms.side)
    shape = order.terms.shape
    takes_hidden = not (order.is_dry_run or (shape is not None and shape.bypass))
    level = ladder.best
    while result.wanted_lots and level is not None and ladder.is_within(level, limit_pips):
        if level.is_displayed or takes_hidden:
            taken = _take(result, level, order, takes_reserves=takes_hidden)
            result.lots += taken
            lot_value = market.lot_value(level.price_pips)
            result.value += product(lot_value, taken)
            result.cost += product(market.lot_hold(Side.BUY, lot_value), taken)
        level = ladder.behind(level)
    return result


def _take(result: Sweep, level: Level, order: Order, takes_reserves: bool) -> int:
    """The lots that would trade at one level. Icebergs' reserves come after every first slice."""
    traded = reserves = 0
    maker = level.first
    while maker is not None and result.wanted_lots:
        resting = maker.order
        offered = resting.shown_lots or resting.remaining_lots
        result.met.append((maker, offered))
        if resting.terms.account != order.terms.account:
            lots = min(result.wanted_lots, offered)
            traded += lots
            result.wanted_lots -= lots
            reserves += resting.remaining_lots - offered
        else:
            result.met_own = True
            mode = self_trade_mode(order)
            if mode is SelfTrade.DECREMENT:
                result.wanted_lots -= min(result.wanted_lots, resting.remaining_lots)
            elif mode is not SelfTrade.CANCEL_RESTING:
                result.wanted_lots = 0
        maker = maker.next
    lots = min(result.wanted_lots, reserves) if takes_reserves else 0
    result.wanted_lots -= lots
    return traded + lots
