"""What follows from a command without being asked: pegs move, stops trigger, margin is checked.

It all happens before the next command, in a fixed order and without recursion. Afterwards every
peg in an open market is where it belongs, and no waiting stop's trigger has been reached.
"""

from collections import deque

from cornhill.core.book.book import Book
from cornhill.core.book.ladder import Ladder
from cornhill.core.book.matching import execute
from cornhill.core.book.prices import limit_pips
from cornhill.core.book.working import Working
from cornhill.core.margin.supervision import supervise
from cornhill.core.margin.terms import top_up
from cornhill.core.risk import funding, gate
from cornhill.core.state import State
from cornhill.core.step import Step
from cornhill.model.events import Deleted, Order, Trade
from cornhill.model.margin import Mark, OptionMark
from cornhill.model.records import MarketState, OutsideQuote
from cornhill.model.terms import Side, Status


def react(state: State) -> None:
    step = state.step
    while True:
        if step.shaped_orders:
            _settle_books(state)
        if not step.touched and not step.is_stirred:
            return
        supervise(state)


def _settle_books(state: State) -> None:
    """Settle each book that the command has touched, in the order that it touched them."""
    symbols: dict[str, None] = {}
    for event in state.step.events:
        if isinstance(event, Order):
            symbols[event.terms.symbol] = None
        elif isinstance(event, Deleted):
            if event.kind == "outside_quote":
                symbols[event.key] = None
        elif isinstance(event, (MarketState, OutsideQuote, Mark, OptionMark)):
            symbols[event.symbol] = None
    for symbol in symbols:
        book = state.books[symbol]
        if book.is_open and (book.pegs or book.buy_stops.best or book.sell_stops.best):
            _settle(state, book)


def _settle(state: State, book: Book) -> None:
    step, seen = state.step, 0
    triggered: deque[Working] = deque()
    while True:
        _reprice_pegs(state, book)
        if prices := _trigger_prices(step, book, seen):
            _take_triggered(book.buy_stops, max(prices), triggered)
            _take_triggered(book.sell_stops, min(prices), triggered)
        seen = len(step.events)
        if not triggered:
            return
        _trigger(state, triggered.popleft())


def _trigger_prices(step: Step, book: Book, start: int) -> list[int]:
    """A contract's mark; or else the last trade, and every one since the event `start`."""
    if book.mark_pips or book.last_trade is None:
        return [book.mark_pips] if book.mark_pips else []
    symbol, recent = book.market.symbol, step.events[start:]
    traded = [e.price_pips for e in recent if isinstance(e, Trade) and e.symbol == symbol]
    return [book.last_trade.price_pips, *traded]


def _take_triggered(stops: Ladder, price_pips: int, triggered: deque[Working]) -> None:
    while (level := stops.best_within(price_pips)) is not None:
        triggered.append(level.front())
        level.front().leave()


def _trigger(state: State, stop: Working) -> None:
    order = stop.revise(state.step)
    order.status = Status.OPEN
    rejected = gate.check(state, stop.seat, order, None, None)
    if rejected is None:
        top_up(state.step, stop.seat.holding)
        execute(state.step, stop)
    else:
        stop.finish(state.step, Status.CANCELLED, rejected.code)


def _reprice_pegs(state: State, book: Book) -> None:
    """Those that must move all leave first, so that none trades with another's stale price."""
    step = state.step
    while book.pegs:
        followed = (book.bids.firm_pips(), book.asks.firm_pips(), book.outside)
        if book.pegged_to == followed:
            return
        book.pegged_to = followed
        _reserve_for_rises(state, book)
        moving = [p for p in book.pegs.values() if limit_pips(book, p.order) != p.order.book_pips]
        moving.sort(key=lambda peg: peg.order.rank)
        for peg in moving:
            peg.revise(step)
            peg.leave()
            peg.order.book_pips = 0
        for peg in moving:
            execute(step, peg)


def _reserve_for_rises(state: State, book: Book) -> None:
    """A sell peg reserves the highest price that it has reached, or ends if that does not fit."""
    sells = [peg for peg in book.pegs.values() if peg.order.terms.side is not Side.BUY]
    for peg in sorted(sells, key=lambda peg: peg.order.rank):
        lot_value = book.market.lot_value(limit_pips(book, peg.order))
        if lot_value > peg.order.lot_credit and not peg.order.terms.is_reduce_only:
            rejected = funding.check_rise(state, peg.seat, peg.order, lot_value)
            order = peg.revise(state.step)
            if rejected is None:
                peg.seat.line.reserve((lot_value - order.lot_credit) * order.remaining_lots, 0)
                order.lot_credit = lot_value
            else:
                peg.leave()
                peg.finish(state.step, Status.CANCELLED, rejected.code)
