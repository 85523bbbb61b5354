"""Continuous matching: price, then time, at the resting order's price.

When `execute` returns, the book is uncrossed and the order has either rested or finished.
"""

from cornhill.core.book.sweep import self_trade_mode, sweep
from cornhill.core.book.working import Working
from cornhill.core.ledger.settlement import settle
from cornhill.core.step import Step
from cornhill.model.terms import OrderType, Reason, SelfTrade, Status, TimeInForce


def execute(step: Step, taker: Working) -> None:
    """Trade an admitted order that is not in the book, then rest or end what is left."""
    order, book = taker.order, taker.seat.book
    terms = order.terms
    limit_pips = book.limit_pips(order)

    if terms.time_in_force is TimeInForce.FOK:
        possible = sweep(book, order, limit_pips)
        if possible.lots < order.remaining_lots:
            reason = Reason.SELF_TRADE if possible.met_own else Reason.UNFILLED
            taker.finish(step, Status.CANCELLED, reason)
            return

    opposite = book.opposite(terms.side)
    while (level := opposite.best_within(limit_pips)) is not None:
        maker = level.first
        assert maker is not None
        if maker.seat.account is taker.seat.account:
            _prevent_self_trade(step, taker, maker)
        else:
            _match(step, taker, maker)
        if not order.is_working:
            return

    if terms.time_in_force is TimeInForce.GTC and terms.type is not OrderType.MARKET:
        taker.rest(step)
    else:
        taker.finish(step, Status.CANCELLED, Reason.UNFILLED)


def _match(step: Step, taker: Working, maker: Working) -> None:
    incoming, resting = taker.order, maker.revise(step)
    lots = min(incoming.remaining_lots, resting.remaining_lots)
    maker.release(lots)
    settle(step, incoming, taker.seat, resting, maker.seat, lots)
    if resting.remaining_lots == 0:
        maker.leave()
        maker.finish(step, Status.FILLED, resting.reason)
    if incoming.remaining_lots == 0:
        taker.finish(step, Status.FILLED, incoming.reason)


def _prevent_self_trade(step: Step, taker: Working, maker: Working) -> None:
    incoming = taker.order
    mode = self_trade_mode(incoming)
    if mode is SelfTrade.DECREMENT:
        lots = min(incoming.remaining_lots, maker.order.remaining_lots)
        ends_resting = lots == maker.order.remaining_lots
        ends_incoming = lots == incoming.remaining_lots
        if not ends_resting:
            resting = maker.revise(step)
            maker.release(lots)
            resting.quantity_lots -= lots
            resting.reason = Reason.SELF_TRADE
        if not ends_incoming:
            incoming.quantity_lots -= lots
            incoming.reason = Reason.SELF_TRADE
    else:
        ends_resting = mode is not SelfTrade.CANCEL_INCOMING
        ends_incoming = mode is not SelfTrade.CANCEL_RESTING

    if ends_resting:
        maker.cancel(step, Reason.SELF_TRADE)
    if ends_incoming:
        taker.finish(step, Status.CANCELLED, Reason.SELF_TRADE)
