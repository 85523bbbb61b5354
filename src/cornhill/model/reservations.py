"""The reservation trail: what each change of an order did to its owner's credit.

Over an order's life, reserved minus released minus converted is what it still has reserved.
"""

from cornhill.model.events import Order
from cornhill.model.market import Market
from cornhill.model.terms import Status


def reserved_by(order: Order) -> int:
    return order.lot_credit * order.remaining_lots


def movement(before: Order | None, after: Order, market: Market) -> tuple[int, int, int]:
    """What was reserved, converted to spent credit at the trade price, and released.

    `before` is the order's previous record, if it had one.
    """
    if after.terms.is_reduce_only:  # it needs no credit
        return 0, 0, 0
    had = 0 if before is None else reserved_by(before)
    converted = after.filled_value - (0 if before is None else before.filled_value)
    needed = converted + reserved_by(after)
    if (before is None or before.status is Status.WAITING) and _was_admitted(after):
        # Admission reserves the whole order at its limit, however soon that is released.
        needed = max(needed, market.lot_value(after.price_pips) * after.quantity_lots)
    reserved = max(needed - had, 0)
    return reserved, converted, had + reserved - converted - reserved_by(after)


def _was_admitted(after: Order) -> bool:
    """A stop reserves nothing unless it triggers and then trades or rests."""
    is_stop = after.terms.shape is not None and after.terms.shape.trigger_pips is not None
    return not is_stop or after.filled_lots > 0 or after.status is Status.OPEN
