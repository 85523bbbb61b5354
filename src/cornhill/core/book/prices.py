"""The price at which an order may trade or rest just now, where that is not simply its limit."""

from cornhill.core.book.book import Book
from cornhill.model.events import Order
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Peg, PegReference, Side, opposite


def limit_pips(book: Book, order: Order) -> int:
    """The worst price at which `order` may trade; 0 if it cannot trade at all."""
    terms = order.terms
    shape, side = terms.shape, terms.side
    limit = _market_limit(book, order) if terms.type is OrderType.MARKET else order.price_pips
    if shape is None:
        return limit
    if shape.peg is not None:
        return peg_pips(book, order, shape)
    if shape.protection is not None and limit and book.outside_pips(side):
        return _tighter(side, limit, book.outside_pips(side))
    return limit


def _market_limit(book: Book, order: Order) -> int:
    """A market order stops at the band."""
    side = order.terms.side
    best, worst = book.best_against(order), book.opposite(side).worst()
    if best is None or worst is None:
        return 0
    return book.band_edge(side, book.reference_pips or best.price_pips) or worst.price_pips


def peg_pips(book: Book, order: Order, shape: Shape) -> int:
    """Where a peg belongs, never past its limit; 0 while it has nothing to follow."""
    market, side = book.market, order.terms.side
    if shape.peg_reference is PegReference.OUTSIDE:
        same, other = book.outside_pips(opposite(side)), book.outside_pips(side)
    else:
        same, other = book.own(side).firm_pips(), book.opposite(side).firm_pips()

    if shape.peg is not Peg.MIDPOINT:
        followed = same if shape.peg is Peg.PRIMARY else other
        price = market.on_grid(followed + shape.peg_offset_pips, side) if followed else 0
    elif same and other:
        price = (same + other + (0 if side is Side.BUY else 1)) // 2
        if market.tick_value % 2:  # half a tick would be worth a fraction of the quote's unit
            price = market.on_grid(price, side)
    else:
        price = 0
    return _tighter(side, price, order.price_pips) if price > 0 else 0


def locks_outside(book: Book, order: Order) -> bool:
    """Whether resting at its limit would lock or cross the outside quote."""
    side = order.terms.side
    outside = book.outside_pips(side)
    return outside != 0 and _tighter(side, order.price_pips, outside) == outside


def inside_outside_pips(book: Book, side: Side) -> int:
    """The best price at which an order on this side does not lock the outside quote."""
    return book.market.on_grid(book.outside_pips(side) + (-1 if side is Side.BUY else 1), side)


def _tighter(side: Side, one: int, other: int) -> int:
    return min(one, other) if side is Side.BUY else max(one, other)
