"""The gate as the rule book's table: each row gives its codes, and whether the order earns each."""

from cornhill.model.codes import Code
from cornhill.model.definition import Scope
from cornhill.model.terms import (
    BookKind,
    LotPolicy,
    OrderType,
    Peg,
    PegReference,
    Phase,
    Protection,
    Session,
    ShortSales,
    Side,
    Status,
    TimeInForce,
)
from tests.support.slow_model import prices
from tests.support.slow_model.matching import meetings
from tests.support.slow_model.world import PLAIN, exact, from_lots, from_pips, refuse_if


def admit(world, order, written=None, before=None):
    """Refuse `order`, or set what it holds and reserves. `before` is what an amend replaces."""
    adds_risk = before is None or not is_reduction(before, order)
    for code, fails in _rows(world, order, written or PLAIN, adds_risk):
        refuse_if(fails, code)
    if adds_risk:
        price, funds, value = _worst_case(world, order)
        free = world.free(order.terms.account, world.pays_in(order), besides=order.id)
        refuse_if(not fits_limits(world, order, value, before is None), Code.ORDER_EXCEEDS_LIMIT)
        refuse_if(funds > free, Code.INSUFFICIENT_FUNDS)
        if order.status is Status.OPEN:
            order.hold_per_unit = world.hold_per_unit(order, order.price)
            # In an open book a sell leaves no bid above its limit, so what rests is worth no more.
            is_at_limit = world.is_open(order.terms.symbol) and not order.shape.peg
            order.credit_per_unit = order.price if is_at_limit else price


def is_reduction(before, after):
    is_same = (before.price, before.expire_ns) == (after.price, after.expire_ns)
    return is_same and after.quantity <= before.quantity


def check_sender(world, account, connection):
    trader = world.trader_of(account)
    is_stopped = world.connection(connection).suspended or world.is_killed(account, connection)
    refuse_if(is_stopped, Code.CLIENT_SUSPENDED)
    is_enabled = trader.enabled and (
        not trader.customer or world.customers[trader.customer].enabled
    )
    refuse_if(not is_enabled, Code.WRONG_USER_ID)


def _rows(world, order, written, adds_risk):
    terms, market = order.terms, world.market_of(order)
    check_sender(world, terms.account, terms.connection)
    yield from _standing_rows(world, order, market)
    yield Code.WRONG_ORDER_TYPE, not _is_allowed_type(order, market)
    yield Code.WRONG_TIME_IN_FORCE, terms.time_in_force not in market.times_in_force
    yield (
        Code.WRONG_TIME_IN_FORCE,
        (terms.time_in_force is TimeInForce.GTD) != bool(order.expire_ns),
    )
    yield Code.WRONG_TIME_IN_FORCE, order.expire_ns and order.expire_ns <= world.now_ns
    yield from _size_rows(order, market, written, adds_risk)
    yield Code.WRONG_PRICE, adds_risk and _is_wrong_price(world, order, market)
    yield from _instruction_rows(world, order, market, adds_risk)


def _standing_rows(world, order, market):
    terms, shape, state = order.terms, order.shape, world.states[market.symbol]
    phases = (world.phase, state.phase)
    is_day_limit = (terms.type, terms.time_in_force) == (OrderType.LIMIT, TimeInForce.DAY)
    yield Code.INVALID_SECURITY_ID, shape.isin not in (None, market.isin)
    yield Code.WRONG_ORDER_BOOK, market.book not in world.connection(terms.connection).books
    yield Code.EXCHANGE_CLOSED, world.phase is Phase.CLOSED
    yield Code.EXCHANGE_HALTED, world.phase is Phase.HALTED
    yield Code.EXCHANGE_POSTPONED, Phase.POSTPONED in phases
    yield Code.EXCHANGE_PREOPEN, Phase.PRE_OPEN in phases and (order.is_stop or not is_day_limit)
    yield Code.SECURITY_HALTED_ATS, state.phase is Phase.HALTED and not state.is_primary_halt
    yield Code.SECURITY_HALTED_PRIMARY, state.phase is Phase.HALTED
    yield Code.SECURITY_HOLIDAY, (state.phase, state.session) == (Phase.CLOSED, Session.HOLIDAY)
    yield Code.SECURITY_TRADING_CLOSED, state.phase is Phase.CLOSED
    yield Code.WRONG_CURRENCY, shape.currency not in (None, market.quote)


def _is_allowed_type(order, market):
    type, shape = order.terms.type, order.shape
    kinds = {type, "stop"} if order.is_stop else {type}
    return (
        kinds <= set(market.order_types)
        and (type is OrderType.PEGGED) == bool(shape.peg)
        and not (order.is_market and order.price)
        and kinds != {OrderType.PEGGED, "stop"}
        and (not shape.counterparty or kinds == {OrderType.LIMIT})
    )


def _size_rows(order, market, written, adds_risk):
    shape, quantity = order.shape, order.quantity
    stated = [order.price, from_pips(market, shape.trigger_pips or 0)]
    yield Code.MISMATCH_PRICE_TICKSIZE, written.off_grid_price
    yield Code.MISMATCH_PRICE_TICKSIZE, not all(prices.is_on_grid(market, p) for p in stated)
    yield (
        Code.MISMATCH_PRICE_TICKSIZE,
        from_pips(market, shape.peg_offset_pips) % exact(market.tick),
    )

    usual = {BookKind.LIT: LotPolicy.BOARD, BookKind.ODD_LOT: LotPolicy.ODD}
    policy = market.lot_policy or usual.get(market.book, LotPolicy.ALL)
    if market.board_lot and policy is not LotPolicy.ALL:
        lots = quantity / exact(market.board_lot)
        yield Code.ODD_LOT, (lots < 1) == (policy is LotPolicy.BOARD)
        yield Code.MIXED_LOT, lots >= 1 and (lots % 1 or written.off_grid_quantity)

    if shape.display_lots is not None:
        display = from_lots(market, shape.display_lots)
        yield Code.WRONG_MAX_FLOOR, display <= 0
        yield Code.WRONG_MAX_FLOOR, display >= quantity and not order.turn  # only when it is new
        yield Code.WRONG_MAX_FLOOR, not order.can_rest or shape.hidden
        yield Code.WRONG_MAX_FLOOR, market.book is BookKind.DARK

    yield Code.WRONG_QUANTITY, written.off_grid_quantity or quantity <= 0
    yield Code.WRONG_QUANTITY, adds_risk and quantity > exact(market.max_quantity or quantity)


def _is_wrong_price(world, order, market):
    if order.is_stop and order.shape.trigger_pips <= 0:
        return True
    if order.is_market or order.price <= 0:
        return not order.is_market
    reference = world.reference(market.symbol) if order.status is Status.OPEN else None
    if prices.is_through_band(market, order.sign, order.price, reference):
        return True
    if order.shape.counterparty is None:
        return False
    bid, ask = (prices.best_displayed(world, market.symbol, is_bid) for is_bid in (True, False))
    return not (bid or 0) <= order.price <= (ask or order.price)


def _instruction_rows(world, order, market, adds_risk):
    terms, shape, is_live = order.terms, order.shape, order.status is Status.OPEN
    is_dark, connection = market.book is BookKind.DARK, world.connection(terms.connection)
    if shape.hidden or (is_dark and order.can_rest):
        yield Code.NOT_LARGE_IN_SCALE, order.price * order.quantity < exact(market.large_in_scale)
        yield Code.WRONG_VISIBLE_FLAG, shape.peg is Peg.MARKET
    refused_sides = {
        ShortSales.ANY: [],
        ShortSales.EXEMPT_ONLY: [Side.SELL_SHORT],
        ShortSales.NONE: [Side.SELL_SHORT, Side.SELL_SHORT_EXEMPT],
    }
    yield Code.STOCK_NOT_SHORTABLE, terms.side in refused_sides[market.short_sales]
    yield Code.WRONG_EXEC_INST, terms.time_in_force is TimeInForce.FOK and shape.self_trade
    yield Code.WRONG_EXEC_INST, shape.counterparty == terms.account
    if shape.peg is Peg.MIDPOINT:
        yield Code.WRONG_EXEC_INST, not (shape.hidden or is_dark)
        yield Code.WRONG_PEG_DIFFERENCE, shape.peg_offset_pips
    if shape.peg and shape.peg_reference is PegReference.OUTSIDE:
        yield Code.EBBO_NOT_ALLOWED, shape.peg is Peg.MARKET or not market.outside_quotes
    if terms.post_only and adds_risk:
        yield Code.WRONG_POST_ONLY, not order.can_rest or shape.display_lots
        yield Code.WRONG_POST_ONLY, is_live and prices.within_reach(world, order)
    if shape.cross_type or shape.counterparty:
        yield Code.WRONG_CROSS_TYPE, shape.cross_type not in ("basis", "contingent", "internal")
        yield Code.WRONG_CROSS_TYPE, not shape.counterparty
        yield Code.WRONG_BYPASS_MARKER, not shape.bypass
    yield Code.WRONG_BYPASS_MARKER, shape.bypass and terms.time_in_force is not TimeInForce.IOC
    yield Code.WRONG_ORDER_CAPACITY, shape.capacity not in connection.capacities
    yield Code.INVALID_ENTITLEMENT, shape.regulation_tag not in (None, *connection.entitlements)
    if shape.protection and adds_risk:
        yield Code.WRONG_PRICE_PROTECTION, not market.outside_quotes
        yield Code.WRONG_PRICE_PROTECTION, shape.peg or shape.counterparty
        yield Code.WRONG_PRICE_PROTECTION, is_live and market.symbol not in world.quotes


def _worst_case(world, order):
    """The price at which it is valued, the funds that it needs, and its value."""
    price = order.price
    if order.status is Status.WAITING:
        price = price or from_pips(world.market_of(order), order.shape.trigger_pips)
    funds = world.hold_per_unit(order, price) * order.left
    if order.status is Status.OPEN and order.is_market:
        fills = [(m.resting.resting_at, m.quantity) for m in meetings(world, order) if not m.is_own]
        if order.is_buy:
            funds = sum(world.hold_per_unit(order, at) * quantity for at, quantity in fills)
        return price, funds, sum(at * quantity for at, quantity in fills)
    if order.status is Status.OPEN and not order.is_buy:
        price = max([price, *[bid.resting_at for bid in world.queue(order.terms.symbol, True)]])
        if order.shape.peg:
            price = max(price, prices.working_price(world, order) or 0)
        if order.shape.protection is Protection.REPRICE:
            price = max(price, prices.protected_price(world, order) or 0)
    return price, funds, price * order.left


def fits_limits(world, order, value, needs_slot):
    market, account = world.market_of(order), order.terms.account
    currency, is_credit = market.quote, market.settlement == "credit"
    usages, passes = world.usage(besides=order.id), []
    for scope, id in world.scopes(account, order.terms.connection):
        limit = world.limits.get((scope, id, currency))
        if limit is None and scope is Scope.TRADER and not is_credit:
            limit = world.limits.get((Scope.DEFAULT, None, currency))
        if limit is not None and limit.enabled:
            usage = usages[scope, id, currency]
            used = usage.reserved + usage.spent + usage.adjusted + usage.debt
            if is_credit and scope is Scope.CONNECTION:
                used += usages[Scope.TRADER, world.trader_of(account).id, currency].debt
            passes.append(
                used + value <= exact(limit.notional)
                and (limit.order_notional is None or value <= exact(limit.order_notional))
                and (not needs_slot or usage.orders < limit.open_orders)
            )
    return passes and all(passes)
