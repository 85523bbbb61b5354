"""The gate's last rows: an order's worst case must fit every limit, and its owner's free funds."""

from cornhill.core.book.sweep import sweep
from cornhill.core.book.working import Seat
from cornhill.core.risk.credit import Usage
from cornhill.model.codes import Code
from cornhill.model.events import Order, Rejected
from cornhill.model.market import Market
from cornhill.model.numbers import product
from cornhill.model.terms import OrderType, Side


def check_funding(seat: Seat, order: Order, before: Order | None) -> Rejected | None:
    """An amend may use again what `before` has reserved and holds."""
    book, side, lots = seat.book, order.terms.side, order.remaining_lots
    market = book.market
    funds = product(market.lot_hold(side, order.price_pips), lots)
    if order.terms.type is OrderType.MARKET:
        possible = sweep(book, order, book.limit_pips(order))
        value = possible.value
        if side is Side.BUY:
            funds = possible.value + possible.fees
    else:
        # A sell below the best bid trades at the bid, and is worth that much.
        bid = None if side is Side.BUY else book.bids.best_within(order.price_pips)
        value = product(market.lot_value(order.price_pips if bid is None else bid.price_pips), lots)

    free = seat.purse(side).free
    if before is not None:
        free += product(before.lot_hold, before.remaining_lots)
    return _check_limits(seat, value, before) or _check_funds(market, side, funds, free)


def _check_limits(seat: Seat, value: int, before: Order | None) -> Rejected | None:
    market = seat.book.market
    reused = 0 if before is None else product(before.lot_credit, before.remaining_lots)
    if not seat.line.capped:
        return Rejected(Code.ORDER_EXCEEDS_LIMIT, f"no enabled limit in {market.quote} applies")
    for usage in seat.line.capped:
        cap = usage.cap
        assert cap is not None
        if before is None and usage.open_orders >= cap.open_orders:
            return _over(usage, f"{cap.open_orders} open orders, and has {usage.open_orders}")
        used = usage.reserved + usage.spent - reused
        if used + value > cap.notional:
            return _over(
                usage,
                f"{_money(market, cap.notional)}; {_money(market, used)} is used "
                f"and this order is worth {_money(market, value)}",
            )
        if value > cap.order_notional:
            return _over(
                usage,
                f"{_money(market, cap.order_notional)} an order, "
                f"and this one is worth {_money(market, value)}",
            )
    return None


def _over(usage: Usage, allowance: str) -> Rejected:
    return Rejected(Code.ORDER_EXCEEDS_LIMIT, f"{usage.scope} {usage.id} is limited to {allowance}")


def _money(market: Market, amount: int) -> str:
    return f"{market.quote_unit.text(amount)} {market.quote}"


def _check_funds(market: Market, side: Side, needed: int, free: int) -> Rejected | None:
    if needed <= free:
        return None
    asset = market.quote if side is Side.BUY else market.base
    unit = market.quote_unit if side is Side.BUY else market.base_unit
    return Rejected(
        Code.INSUFFICIENT_FUNDS,
        f"this order needs {unit.text(needed)} {asset}, and {unit.text(free)} is free",
    )
