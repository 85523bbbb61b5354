"""The pre-trade gate. Every order passes it, by every route: new, amended, triggered or crossed.

The order of the rows is the rule: the first failure decides. A rejection changes nothing.
"""

from cornhill.core.book.working import Seat
from cornhill.core.risk import funding, instructions, sizes, standing
from cornhill.core.state import State
from cornhill.model.events import Order, Rejected
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Side, TimeInForce


def check(
    state: State, seat: Seat, order: Order, written: Shape | None, before: Order | None
) -> Rejected | None:
    """Judge `order` as it would stand, and if it passes, set what each of its lots must reserve.

    `written` holds the request's numbers that were off the grid, and `before` is what an amend
    would replace. An amend that only reduces adds no risk, so no bound on size or price stops it.
    """
    book = seat.book
    market = book.market
    only_reduces = before is not None and is_reduction(before, order)
    if seat.cleared == state.revision and written is None and not only_reduces and _is_plain(order):
        # The other rows cannot fail: most orders take this way.
        return (
            sizes.check_on_grid(market, order.price_pips)
            or sizes.check_quantity(market, order, None, False)
            or sizes.check_price(book, order)
            or instructions.check_post_only(book, order)
            or funding.check(state, seat, order, before)
        )
    return (
        standing.check(state, seat, order)  # rows 1 to 7
        or instructions.check_type(market, order)  # 8
        or sizes.check_tick(market, order, written)  # 9
        or sizes.check_board_lot(market, order, written)  # 10
        or sizes.check_display(market, order, is_new=order.rank == 0)  # 11
        or sizes.check_quantity(market, order, written, only_reduces)  # 12
        or (None if only_reduces else sizes.check_price(book, order))
        or sizes.check_hidden(market, order)  # 13
        or instructions.check_short_sale(market, order)  # 14
        or instructions.check_self_trade(order)  # 15
        or instructions.check_peg(market, order)  # 16
        or (None if only_reduces else instructions.check_post_only(book, order))  # 17
        or instructions.check_cross(order)  # 18
        or standing.check_entitlements(state, seat, order)  # 19
        or (None if only_reduces else instructions.check_protection(book, order))  # 20
        or (None if only_reduces else funding.check(state, seat, order, before))  # 21 and 22
    )


def _is_plain(order: Order) -> bool:
    terms = order.terms
    return (
        terms.shape is None
        and terms.type is OrderType.LIMIT
        and terms.time_in_force is not TimeInForce.GTD
        and (terms.side is Side.BUY or terms.side is Side.SELL)
    )


def is_reduction(before: Order, after: Order) -> bool:
    return (
        after.price_pips == before.price_pips
        and after.expire_ns == before.expire_ns
        and after.quantity_lots <= before.quantity_lots
    )
