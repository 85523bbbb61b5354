"""The gate's last rows: an order's worst case must fit every limit, and its funds or margin."""

from cornhill.core.book.book import Book
from cornhill.core.book.prices import inside_outside_pips, limit_pips, locks_outside
from cornhill.core.book.sweep import sweep
from cornhill.core.book.working import Seat
from cornhill.core.ledger.balances import Purse
from cornhill.core.risk import greeks, margin
from cornhill.core.risk.credit import Usage
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.definition import Scope
from cornhill.model.events import Order, Rejected
from cornhill.model.market import Market
from cornhill.model.numbers import product
from cornhill.model.terms import OrderType, Protection, Side, Status


def check(state: State, seat: Seat, order: Order, before: Order | None) -> Rejected | None:
    """An amend may use again what `before` has reserved and holds.

    A waiting stop must fit now, but reserves nothing until it triggers and is checked again.
    """
    book, terms, lots, holding = seat.book, order.terms, order.remaining_lots, seat.holding
    if seat.account.plans:
        return Rejected(Code.IN_LIQUIDATION, "the account is being liquidated")
    if holding is not None and (rejected := margin.check_contract(holding, order)):
        return rejected
    if holding is not None and terms.is_reduce_only:  # it needs an open-order slot, and no credit
        return (
            _check_limits(state, seat, order, 0, before)
            or margin.check_reduce_only(holding, order)
            or greeks.check(state, seat.line, holding, order, before)
        )

    market, side, price = book.market, terms.side, order.price_pips
    if order.status is Status.WAITING and terms.shape is not None:
        price = price or terms.shape.trigger_pips or 0
    lot_value = market.lot_value(price)
    lot_hold = market.lot_hold(side, lot_value)
    funds, value = product(lot_hold, lots), product(lot_value, lots)
    if order.status is Status.OPEN:
        order.lot_hold, order.lot_credit = lot_hold, lot_value
        if terms.type is OrderType.MARKET:
            possible = sweep(book, order, limit_pips(book, order))
            funds, value = possible.cost if side is Side.BUY else funds, possible.value
            lots = possible.lots
        elif side is not Side.BUY and (higher := _sells_above_limit(book, order)):
            value = product(market.lot_value(higher), lots)
            if not book.is_open or terms.type is OrderType.PEGGED:  # it may rest at that worth
                order.lot_credit = market.lot_value(higher)

    rejected = _check_limits(state, seat, order, value, before)
    if holding is not None:
        return (
            rejected
            or margin.check(holding, order, before, lots, value)
            or greeks.check(state, seat.line, holding, order, before)
        )
    free = spendable(seat.purse(side), order.updated_ns)
    if before is not None:
        free += product(before.lot_hold, before.remaining_lots)
    return rejected or _check_funds(market, order, funds, free)


def spendable(purse: Purse, time_ns: int) -> int:
    """What a spot order may hold, or a transfer take: not the cash that backs contracts."""
    return purse.free if purse.wallet is None else purse.wallet.withdrawable(time_ns)


def _sells_above_limit(book: Book, order: Order) -> int:
    """A sell is worth more than its limit if it would trade at the bid, or rest above its limit."""
    bid, shape = book.first_met(order, order.price_pips), order.terms.shape
    price = 0 if bid is None else bid.price_pips
    if order.terms.type is OrderType.PEGGED:
        return max(price, limit_pips(book, order))
    if shape is not None and shape.protection is Protection.REPRICE and locks_outside(book, order):
        return max(price, inside_outside_pips(book, Side.SELL))
    return price


def check_rise(state: State, seat: Seat, sell: Order, lot_value: int) -> Rejected | None:
    """A working sell that comes to be worth more than it reserved must fit as an amend would."""
    return _check_limits(state, seat, sell, product(lot_value, sell.remaining_lots), sell)


def rise_to(sell: Order, lot_value: int) -> int:
    """How much more credit a working sell needs, if each lot is worth this."""
    more = 0 if sell.terms.is_reduce_only else max(lot_value - sell.lot_credit, 0)
    return product(more, sell.remaining_lots)


def check_foreign_amend(state: State, seat: Seat, connection: str) -> Rejected | None:
    """An order counts toward the connection that placed it, so a limited one cannot raise it."""
    usage = state.credit.usage(Scope.CONNECTION, connection, seat.book.market.quote)
    return None if usage.cap is None else _over(usage, "its own orders, and may only reduce others")


def _check_limits(
    state: State, seat: Seat, order: Order, value: int, before: Order | None
) -> Rejected | None:
    market = seat.book.market
    reused = 0 if before is None else product(before.lot_credit, before.remaining_lots)
    is_limited = False
    for usage in seat.line.capped:
        cap = usage.cap
        assert cap is not None
        if market.is_credit and cap.is_default:
            continue
        is_limited = True
        if before is None and usage.open_orders >= cap.open_orders:
            return _over(usage, f"{cap.open_orders} open orders, and has {usage.open_orders}")
        used = usage.used - reused
        if market.is_credit and usage.scope is Scope.CONNECTION:
            # A trader's debt counts against whichever connection and account they use.
            used += state.credit.usage(Scope.TRADER, seat.account.trader, market.quote).debt
        if used + value <= cap.ample:
            continue
        if used + value > cap.notional and not order.terms.is_reduce_only:
            return _over(
                usage,
                f"{_money(market, cap.notional)}; {_money(market, used)} is used "
                f"and this order is worth {_worth(market, order, value)}",
            )
        if value > cap.order_notional:
            return _over(
                usage,
                f"{_money(market, cap.order_notional)} an order, "
                f"and this one is worth {_worth(market, order, value)}",
            )
    if not is_limited:
        return Rejected(Code.ORDER_EXCEEDS_LIMIT, f"no enabled limit in {market.quote} applies")
    return None


def _over(usage: Usage, allowance: str) -> Rejected:
    return Rejected(Code.ORDER_EXCEEDS_LIMIT, f"{usage.scope} {usage.id} is limited to {allowance}")


def _money(market: Market, amount: int) -> str:
    return f"{market.quote_unit.text(amount)} {market.quote}"


def _worth(market: Market, order: Order, value: int) -> str:
    """A value measured on the book is never told, for it would give away what is hidden there."""
    own = market.lot_value(order.price_pips) * order.remaining_lots
    is_measured = order.status is Status.OPEN and value != own
    return "too much at the book's prices" if is_measured else _money(market, value)


def _check_funds(market: Market, order: Order, needed: int, free: int) -> Rejected | None:
    if needed <= free:
        return None
    side = order.terms.side
    asset = market.quote if side is Side.BUY else market.base
    unit = market.quote_unit if side is Side.BUY else market.base_unit
    is_measured = side is Side.BUY and order.status is Status.OPEN and not order.price_pips
    amount = "more" if is_measured else unit.text(needed)  # see `_worth`
    return Rejected(
        Code.INSUFFICIENT_FUNDS,
        f"this order needs {amount} {asset}, and {unit.text(free)} is free",
    )
