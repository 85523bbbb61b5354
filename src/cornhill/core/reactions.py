"""What follows from a command without being asked: pegs move, stops trigger, margin is checked.

It all happens before the next command, in a fixed order and without recursion. Afterwards every
peg in an open market is where it belongs, and no waiting stop's trigger has been reached.
"""

from collections import deque
from typing import Final

from cornhill.core.book.book import Book
from cornhill.core.book.ladder import Ladder
from cornhill.core.book.matching import execute, execute_within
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

PEG_PRICINGS: Final = 10_000
"""Once a chain of stops has cost this many (stops times pegs), pegs wait for the chain to end."""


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
    step, seen, pricings = state.step, 0, 0
    triggered: deque[Working] = deque()
    while True:
        if pricings >= PEG_PRICINGS:
            seen = _gather_stops(step, book, seen, triggered)
        if pricings < PEG_PRICINGS or not triggered:
            _reprice_pegs(state, book)
            seen = _gather_stops(step, book, seen, triggered)
        if not triggered:
            return
        _trigger(state, triggered.popleft())
        pricings += len(book.pegs)


def _gather_stops(step: Step, book: Book, start: int, triggered: deque[Working]) -> int:
    """Take the stops that events from `start` on have triggered. Returns where to start next."""
    if prices := _trigger_prices(step, book, start):
        _take_triggered(book.buy_stops, max(prices), triggered)
        _take_triggered(book.sell_stops, min(prices), triggered)
    return len(step.events)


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
        moving = [p for p in book.pegs.values() if limit_pips(book, p.order) != p.order.book_pips]
        moving.sort(key=lambda peg: peg.order.rank)
        for peg in moving:
            peg.revise(step)
            peg.park()
        for peg in moving:
            _move(state, peg)


def _move(state: State, peg: Working) -> None:
    """A sell peg reserves the highest price that it has reached, or ends if that does not fit."""
    order, seat, book = peg.order, peg.seat, peg.seat.book
    price_pips, lot_credit = limit_pips(book, order), order.lot_credit
    if order.terms.side is not Side.BUY:
        bid = book.bids.best_within(price_pips)
        lot_value = book.market.lot_value(price_pips if bid is None else bid.price_pips)
        if funding.rise_to(order, lot_value):
            if rejected := funding.check_rise(state, seat, order, lot_value):
                peg.cancel(state.step, rejected.code)
                return
            lot_credit = lot_value
    peg.leave()
    order.lot_credit = lot_credit
    execute_within(state.step, peg, price_pips)
