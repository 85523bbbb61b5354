"""The gate's rows on how an order asks to be handled."""

from typing import Final

from cornhill.core.book.book import Book
from cornhill.core.book.prices import limit_pips
from cornhill.model.codes import Code
from cornhill.model.events import Order, Rejected
from cornhill.model.market import Market
from cornhill.model.terms import (
    OrderType,
    Peg,
    PegReference,
    ShortSales,
    Side,
    Status,
    TimeInForce,
)
from cornhill.model.times import to_text

CROSS_TYPES: Final = ("basis", "contingent", "internal")


def check_type(market: Market, order: Order) -> Rejected | None:
    if detail := _wrong_type(market, order):
        return Rejected(Code.WRONG_ORDER_TYPE, detail)
    if detail := _wrong_time_in_force(market, order):
        return Rejected(Code.WRONG_TIME_IN_FORCE, detail)
    return None


def _wrong_type(market: Market, order: Order) -> str:
    type, shape, allowed = order.terms.type, order.terms.shape, market.listing.order_types
    is_stop = shape is not None and shape.trigger_pips is not None
    if type not in allowed or (is_stop and "stop" not in allowed):
        return f"{market.symbol} takes only these types of order: {', '.join(allowed)}"
    if (type is OrderType.PEGGED) != (shape is not None and shape.peg is not None):
        return "a pegged order needs a peg, and no other takes one"
    if type is OrderType.MARKET and order.price_pips:
        return "a market order has no price"
    if type is OrderType.PEGGED and is_stop:
        return "a stop cannot be pegged"
    if shape is not None and shape.counterparty and (is_stop or type is not OrderType.LIMIT):
        return "a cross is a limit order"
    if order.terms.is_reduce_only and not market.is_contract:
        return "only an order in a future, perpetual or option can be reduce-only"
    return ""


def _wrong_time_in_force(market: Market, order: Order) -> str:
    time_in_force, allowed = order.terms.time_in_force, market.listing.times_in_force
    if time_in_force not in allowed:
        return f"{market.symbol} takes only these times in force: {', '.join(allowed)}"
    if (time_in_force is TimeInForce.GTD) != (order.expire_ns != 0):
        return "a good-till-date order needs an expiry, and no other takes one"
    if order.expire_ns and order.expire_ns <= order.updated_ns:
        return f"the expiry, {to_text(order.expire_ns)}, is not after {to_text(order.updated_ns)}"
    return ""


def check_short_sale(market: Market, order: Order) -> Rejected | None:
    side = order.terms.side
    if side is Side.BUY or side is Side.SELL:
        return None
    setting = market.listing.short_sales
    if setting is ShortSales.NONE:
        return Rejected(Code.STOCK_NOT_SHORTABLE, f"{market.symbol} takes no short sales")
    if setting is ShortSales.EXEMPT_ONLY and side is not Side.SELL_SHORT_EXEMPT:
        return Rejected(Code.STOCK_NOT_SHORTABLE, f"{market.symbol} takes only exempt short sales")
    return None


def check_self_trade(order: Order) -> Rejected | None:
    terms = order.terms
    if terms.shape is None:
        return None
    if terms.time_in_force is TimeInForce.FOK and terms.shape.self_trade is not None:
        return Rejected(Code.WRONG_EXEC_INST, "a fill-or-kill order takes no self-trade mode")
    if terms.shape.counterparty == terms.account:
        return Rejected(Code.WRONG_EXEC_INST, "a cross needs two different accounts")
    return None


def check_peg(market: Market, order: Order) -> Rejected | None:
    shape = order.terms.shape
    if shape is None or shape.peg is None:
        return None
    if shape.peg is Peg.MIDPOINT and not (shape.hidden or market.is_dark):
        return Rejected(Code.WRONG_EXEC_INST, "a midpoint peg must be hidden")
    if shape.peg is Peg.MIDPOINT and shape.peg_offset_pips:
        detail = f"a midpoint peg takes no offset, not {market.pip.text(shape.peg_offset_pips)}"
        return Rejected(Code.WRONG_PEG_DIFFERENCE, detail)
    if shape.peg_reference is PegReference.OUTSIDE and shape.peg is Peg.MARKET:
        return Rejected(Code.EBBO_NOT_ALLOWED, "a market peg cannot follow outside quotes")
    if shape.peg_reference is PegReference.OUTSIDE and not market.listing.outside_quotes:
        return Rejected(Code.EBBO_NOT_ALLOWED, f"{market.symbol} has no outside quotes")
    return None


def check_post_only(book: Book, order: Order) -> Rejected | None:
    terms = order.terms
    if not terms.post_only:
        return None
    if terms.is_immediate:
        return Rejected(Code.WRONG_POST_ONLY, "a post-only order must be able to rest")
    if terms.shape is not None and terms.shape.display_lots is not None:
        return Rejected(Code.WRONG_POST_ONLY, "an iceberg cannot be post-only")
    limit = limit_pips(book, order)
    if order.status is Status.OPEN and book.first_met(order, limit):
        # Its own price, for the one that it would meet may be hidden.
        detail = f"a post-only order at {book.market.pip.text(limit)} would trade"
        return Rejected(Code.WRONG_POST_ONLY, detail)
    return None


def check_cross(order: Order) -> Rejected | None:
    shape = order.terms.shape
    if shape is None:
        return None
    if shape.cross_type is not None or shape.counterparty is not None:
        if shape.cross_type not in CROSS_TYPES or shape.counterparty is None:
            detail = f"a cross needs a counterparty and one of the types {', '.join(CROSS_TYPES)}"
            return Rejected(Code.WRONG_CROSS_TYPE, detail)
        if not shape.bypass:
            return Rejected(Code.WRONG_BYPASS_MARKER, "a cross must be marked bypass")
    if shape.bypass and order.terms.time_in_force is not TimeInForce.IOC:
        return Rejected(Code.WRONG_BYPASS_MARKER, "a bypass order must be immediate-or-cancel")
    return None


def check_protection(book: Book, order: Order) -> Rejected | None:
    shape, symbol = order.terms.shape, order.terms.symbol
    if shape is None or shape.protection is None:
        return None
    if not book.market.listing.outside_quotes:
        detail = f"{symbol} has no outside quotes"
    elif shape.peg is not None or shape.counterparty is not None:
        detail = "a peg or a cross takes no price protection"
    elif book.outside is None and order.status is Status.OPEN:
        detail = f"there is no fresh outside quote for {symbol}"
    else:
        return None
    return Rejected(Code.WRONG_PRICE_PROTECTION, detail)
