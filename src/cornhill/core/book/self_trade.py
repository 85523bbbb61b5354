"""Self-trade prevention: two orders of one account never trade with each other."""

from cornhill.core.book.working import Working
from cornhill.core.step import Step
from cornhill.model.events import Order
from cornhill.model.terms import Reason, SelfTrade, Status


def prevent_self_trade(step: Step, taker: Working, maker: Working) -> None:
    """Afterwards at least one of the two has finished."""
    incoming = taker.order
    mode = self_trade_mode(incoming)
    if mode is SelfTrade.DECREMENT:
        lots = min(incoming.remaining_lots, maker.order.remaining_lots)
        ends_resting = lots == maker.order.remaining_lots
        ends_incoming = lots == incoming.remaining_lots
        if not ends_resting:
            maker.reduce(step, lots)
            maker.order.reason = Reason.SELF_TRADE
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


def self_trade_mode(order: Order) -> SelfTrade:
    shape = order.terms.shape
    if shape is None or shape.self_trade is None:
        return SelfTrade.CANCEL_INCOMING
    return shape.self_trade
