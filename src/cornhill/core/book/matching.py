"""Continuous matching: price, then displayed before hidden, then time, at the resting price.

When `execute` returns, the book is uncrossed and the order has either rested or finished.
"""

from typing import Final

from cornhill.core.book.prices import inside_outside_pips, limit_pips, locks_outside
from cornhill.core.book.self_trade import prevent_self_trade
from cornhill.core.book.sweep import sweep
from cornhill.core.book.working import Working
from cornhill.core.ledger.settlement import settle
from cornhill.core.margin.fills import rehearse, vet
from cornhill.core.step import Step
from cornhill.model.errors import ensure
from cornhill.model.terms import Protection, Reason, Status, TimeInForce

SLICED_EVENTS: Final = 10_000
"""Past this many events in one command, a refilled iceberg trades its whole reserve at once.

Otherwise one order that met tiny slices could make millions of trades.
"""
_EVERYTHING: Final[int] = 10**100


def execute(step: Step, taker: Working) -> None:
    """Trade an admitted order that is not in the book, then rest or end what is left."""
    execute_within(step, taker, limit_pips(taker.seat.book, taker.order))


def execute_within(step: Step, taker: Working, limit: int) -> None:
    """The same, for a caller that has just found the order's `limit_pips`."""
    order, book = taker.order, taker.seat.book
    terms = order.terms
    if terms.time_in_force is TimeInForce.FOK and book.market.is_contract:
        _fill_or_kill(step, taker, limit)
        return
    if terms.time_in_force is TimeInForce.FOK:
        possible = sweep(book, order, limit)
        if possible.lots < order.remaining_lots:
            reason = Reason.SELF_TRADE if possible.met_own else Reason.UNFILLED
            taker.finish(step, Status.CANCELLED, reason)
            return

    opposite = book.opposite(terms.side)
    if terms.shape is not None and terms.shape.bypass:
        wanted = _EVERYTHING if book.market.is_contract else 0  # any maker may be refused its fill
        for maker, lots in sweep(book, order, limit, wanted).met:
            if order.is_working:
                _meet(step, taker, maker, lots)
    else:
        last_rank = step.rank
        while order.is_working and (level := opposite.best_within(limit)) is not None:
            maker = level.front()
            if terms.post_only:  # a peg that has moved, for the gate refuses any other
                taker.finish(step, Status.CANCELLED, Reason.POST_ONLY)
            elif maker.order.rank > last_rank and len(step.events) >= SLICED_EVENTS:
                _meet(step, taker, maker, maker.order.remaining_lots)
            else:
                _meet(step, taker, maker, maker.order.shown_lots or maker.order.remaining_lots)

    if order.is_working:
        _leave_remainder(step, taker, limit)


def _fill_or_kill(step: Step, taker: Working, limit: int) -> None:
    """In a contract any fill may be refused, so it makes exactly those of its dry run."""
    rehearsed = rehearse(step.time_ns, taker, limit)
    if isinstance(rehearsed, list):
        for maker, lots in rehearsed:
            _meet(step, taker, maker, lots)
        ensure(not taker.order.is_working, "a dry run is exact")
    else:
        taker.finish(step, Status.CANCELLED, rehearsed)


def _meet(step: Step, taker: Working, maker: Working, offered_lots: int) -> None:
    if maker.seat.account is taker.seat.account:
        prevent_self_trade(step, taker, maker)
        return
    incoming = taker.order
    lots = min(incoming.remaining_lots, offered_lots)
    if taker.seat.holding is not None:
        verdict = vet(step.time_ns, taker, maker, maker.order.book_pips, lots)
        if isinstance(verdict, int):
            lots = verdict
        elif verdict.working is maker:
            maker.cancel(step, verdict.reason)
            return
        else:
            taker.finish(step, Status.CANCELLED, verdict.reason)
            return
    resting = maker.revise(step)
    maker.release(lots)
    settle(step, taker, maker, resting.book_pips, lots)
    if resting.remaining_lots == 0:
        maker.leave()
        maker.finish(step, Status.FILLED, resting.reason)
    elif resting.shown_lots > lots:
        resting.shown_lots -= lots
    elif resting.shown_lots:
        maker.refill(step)
    if incoming.remaining_lots == 0:
        taker.finish(step, Status.FILLED, incoming.reason)


def _leave_remainder(step: Step, taker: Working, limit: int) -> None:
    order, book = taker.order, taker.seat.book
    terms = order.terms
    if terms.is_immediate:
        taker.finish(step, Status.CANCELLED, Reason.UNFILLED)
    elif terms.shape is None or terms.shape.protection is None or not locks_outside(book, order):
        taker.rest(step, limit)
    elif terms.shape.protection is Protection.REPRICE and (
        price := inside_outside_pips(book, terms.side)
    ):
        order.price_pips = price
        order.lot_credit = 0 if terms.is_reduce_only else book.market.lot_value(price)
        order.lot_hold = book.market.lot_hold(terms.side, order.lot_credit)
        taker.rest(step, price)
    else:
        taker.finish(step, Status.CANCELLED, Reason.PRICE_PROTECTION)
