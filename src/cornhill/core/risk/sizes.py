"""The gate's rows on an order's prices and quantities."""

from cornhill.core.book.book import Book
from cornhill.model.codes import Code
from cornhill.model.events import Order, Rejected
from cornhill.model.market import PIPS_PER_TICK, Market
from cornhill.model.shape import Shape
from cornhill.model.terms import LotPolicy, OrderType, Peg, Side, Status


def check_tick(market: Market, order: Order, written: Shape | None) -> Rejected | None:
    if written is not None and written.off_grid_price:
        return _off_tick(market, written.off_grid_price, PIPS_PER_TICK)
    rejected, shape = check_on_grid(market, order.price_pips), order.terms.shape
    if rejected is not None or shape is None:
        return rejected
    if shape.peg_offset_pips % PIPS_PER_TICK:
        return _off_tick(market, market.pip.text(shape.peg_offset_pips), PIPS_PER_TICK)
    return check_on_grid(market, shape.trigger_pips or 0)


def check_on_grid(market: Market, price_pips: int) -> Rejected | None:
    tick = market.tick_pips(price_pips)
    return _off_tick(market, market.pip.text(price_pips), tick) if price_pips % tick else None


def _off_tick(market: Market, price: str, tick_pips: int) -> Rejected:
    detail = f"{price} is not a multiple of the tick, {market.pip.text(tick_pips)}"
    return Rejected(Code.MISMATCH_PRICE_TICKSIZE, detail)


def check_board_lot(market: Market, order: Order, written: Shape | None) -> Rejected | None:
    board, lots, policy = market.board_lots, order.quantity_lots, market.lot_policy
    if not board or policy is LotPolicy.ALL:
        return None
    part = "" if written is None else written.off_grid_quantity
    quantity, board_lot = part or market.lot.text(lots), market.lot.text(board)
    if policy is LotPolicy.BOARD and lots < board:
        return Rejected(Code.ODD_LOT, f"{quantity} is less than a board lot of {board_lot}")
    if policy is LotPolicy.ODD and lots >= board:
        return Rejected(Code.ODD_LOT, f"{quantity} is not less than a board lot of {board_lot}")
    if lots >= board and (lots % board or part):
        return Rejected(Code.MIXED_LOT, f"{quantity} is not whole board lots of {board_lot}")
    return None


def check_display(market: Market, order: Order, is_new: bool) -> Rejected | None:
    shape = order.terms.shape
    if shape is None or shape.display_lots is None:
        return None
    lots, total, text = shape.display_lots, order.quantity_lots, market.lot.text
    if lots <= 0:
        detail = f"the display quantity must be a positive multiple of the step, {text(1)}"
    elif lots >= total and is_new:
        detail = f"the display quantity, {text(lots)}, must be below the total, {text(total)}"
    elif order.terms.is_immediate:
        detail = "an order that cannot rest has no display quantity"
    elif shape.hidden or market.is_dark:
        detail = "a hidden order has no display quantity"
    else:
        return None
    return Rejected(Code.WRONG_MAX_FLOOR, detail)


def check_quantity(
    market: Market, order: Order, written: Shape | None, only_reduces: bool
) -> Rejected | None:
    lots, lot = order.quantity_lots, market.lot
    if written is not None and written.off_grid_quantity:
        detail = f"{written.off_grid_quantity} is not a multiple of the step, {lot.text(1)}"
    elif lots <= 0:
        detail = f"the quantity must be positive, not {lot.text(lots)}"
    elif market.max_lots and lots > market.max_lots and not only_reduces:
        detail = f"{lot.text(lots)} is above the maximum quantity, {lot.text(market.max_lots)}"
    else:
        return None
    return Rejected(Code.WRONG_QUANTITY, detail)


def check_price(book: Book, order: Order) -> Rejected | None:
    """A waiting stop meets the band when it triggers."""
    terms, price, pip = order.terms, order.price_pips, book.market.pip
    shape = terms.shape
    if shape is not None and shape.trigger_pips is not None and shape.trigger_pips <= 0:
        detail = f"the trigger price must be positive, not {pip.text(shape.trigger_pips)}"
    elif terms.type is OrderType.MARKET:
        return None
    elif price <= 0:
        detail = f"the price must be positive, not {pip.text(price)}"
    elif order.status is Status.OPEN and (edge := _passed_edge(book, terms.side, price)):
        detail = (
            f"{pip.text(price)} is through the band, which ends at {pip.text(edge)} "
            f"while the reference price is {pip.text(book.reference_pips)}"
        )
    elif shape is not None and shape.counterparty is not None:
        return _check_cross_price(book, price)
    else:
        return None
    return Rejected(Code.WRONG_PRICE, detail)


def _passed_edge(book: Book, side: Side, price_pips: int) -> int:
    if side is Side.BUY:
        return book.ceiling_pips if price_pips > book.ceiling_pips else 0
    return book.floor_pips if price_pips < book.floor_pips else 0


def _check_cross_price(book: Book, price_pips: int) -> Rejected | None:
    bid, ask, text = book.bids.displayed_pips(), book.asks.displayed_pips(), book.market.pip.text
    if price_pips < bid:
        return Rejected(Code.WRONG_PRICE, f"a cross cannot print below the bid, {text(bid)}")
    if 0 < ask < price_pips:
        return Rejected(Code.WRONG_PRICE, f"a cross cannot print above the ask, {text(ask)}")
    return None


def check_hidden(market: Market, order: Order) -> Rejected | None:
    """On a dark book every order is hidden, though one that cannot rest need not be large."""
    terms = order.terms
    shape = terms.shape
    if not ((market.is_dark and not terms.is_immediate) or (shape is not None and shape.hidden)):
        return None
    value = market.lot_value(order.price_pips) * order.quantity_lots
    if value < market.large_in_scale:
        text = market.quote_unit.text
        detail = f"a hidden order must be worth {text(market.large_in_scale)}, not {text(value)}"
        return Rejected(Code.NOT_LARGE_IN_SCALE, detail)
    if shape is not None and shape.peg is Peg.MARKET:
        return Rejected(Code.WRONG_VISIBLE_FLAG, "a market peg cannot be hidden")
    return None
