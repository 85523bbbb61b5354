"""The pre-trade gate. Every order passes it, by every route, and so does every amend.

The order of the checks is the rule: the first failure decides. Nothing here changes anything.
"""

from cornhill.core.book.book import Book
from cornhill.core.book.working import Seat
from cornhill.core.risk.funding import check_funding
from cornhill.model.codes import Code
from cornhill.model.events import Order, Rejected
from cornhill.model.market import PIPS_PER_TICK, Market
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Side, TimeInForce


def check(seat: Seat, order: Order, shape: Shape | None, before: Order | None) -> Rejected | None:
    """Judge `order` as it would stand. `before` is what an amend would replace."""
    book = seat.book
    only_reduces = (
        before is not None
        and order.price_pips == before.price_pips
        and order.quantity_lots <= before.quantity_lots
    )
    rejected = _check_tick(book.market, order, shape) or _check_quantity(book.market, order, shape)
    if rejected is not None or only_reduces:
        return rejected
    return (
        _check_price(book, order)
        or _check_instructions(order)
        or _check_post_only(book, order)
        or check_funding(seat, order, before)
    )


def _check_tick(market: Market, order: Order, shape: Shape | None) -> Rejected | None:
    if shape is not None and shape.off_grid_price:
        price = shape.off_grid_price
    elif order.price_pips % PIPS_PER_TICK:
        price = market.pip.text(order.price_pips)
    else:
        return None
    tick = market.pip.text(PIPS_PER_TICK)
    return Rejected(Code.MISMATCH_PRICE_TICKSIZE, f"{price} is not a multiple of the tick, {tick}")


def _check_quantity(market: Market, order: Order, shape: Shape | None) -> Rejected | None:
    lots, lot = order.quantity_lots, market.lot
    if shape is not None and shape.off_grid_quantity:
        detail = f"{shape.off_grid_quantity} is not a multiple of the step, {lot.text(1)}"
    elif lots <= 0:
        detail = f"the quantity must be positive, not {lot.text(lots)}"
    elif market.max_lots and lots > market.max_lots:
        detail = f"{lot.text(lots)} is above the maximum quantity, {lot.text(market.max_lots)}"
    else:
        return None
    return Rejected(Code.WRONG_QUANTITY, detail)


def _check_price(book: Book, order: Order) -> Rejected | None:
    if order.terms.type is OrderType.MARKET:
        return None
    price, side, pip = order.price_pips, order.terms.side, book.market.pip
    if price <= 0:
        return Rejected(Code.WRONG_PRICE, f"the price must be positive, not {pip.text(price)}")
    edge = book.band_edge(side, book.reference_pips)
    if edge and (price > edge if side is Side.BUY else price < edge):
        return Rejected(
            Code.WRONG_PRICE,
            f"{pip.text(price)} is through the band, which ends at {pip.text(edge)} "
            f"while the reference price is {pip.text(book.reference_pips)}",
        )
    return None


def _check_instructions(order: Order) -> Rejected | None:
    terms = order.terms
    if terms.time_in_force is TimeInForce.FOK and terms.shape and terms.shape.self_trade:
        return Rejected(Code.WRONG_EXEC_INST, "a fill-or-kill order takes no self-trade mode")
    return None


def _check_post_only(book: Book, order: Order) -> Rejected | None:
    terms = order.terms
    if not terms.post_only:
        return None
    if terms.type is OrderType.MARKET or terms.time_in_force is not TimeInForce.GTC:
        return Rejected(Code.WRONG_POST_ONLY, "a post-only order must be able to rest")
    level = book.opposite(terms.side).best_within(order.price_pips)
    if level is not None:
        price = book.market.pip.text(level.price_pips)
        return Rejected(Code.WRONG_POST_ONLY, f"this post-only order would trade at {price}")
    return None
