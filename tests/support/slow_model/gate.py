"""The gate as a table. Each row says whether an order fails it, and the first failure decides."""

from fractions import Fraction

from cornhill.model.codes import Code
from cornhill.model.definition import Scope
from cornhill.model.terms import OrderType, TimeInForce
from tests.support.slow_model import matching


def refusal(world, order, shape, only_reduces=False):
    """The code that refuses `order`, or None. For an amend it has the id of what it replaces."""
    if (shape and shape.off_grid_price) or order.price % Fraction(world.market_of(order).tick):
        return Code.MISMATCH_PRICE_TICKSIZE
    if (shape and shape.off_grid_quantity) or _wrong_quantity(world, order):
        return Code.WRONG_QUANTITY
    if only_reduces:
        return None
    return next((code for code, fails in ROWS if fails(world, order)), None)


def _wrong_quantity(world, order):
    maximum = world.market_of(order).max_quantity
    return order.quantity <= 0 or (maximum is not None and order.quantity > Fraction(maximum))


def _wrong_price(world, order):
    market = world.market_of(order)
    return order.terms.type is OrderType.LIMIT and (
        order.price <= 0
        or matching.is_through_band(
            market, order.is_buy, order.price, world.reference(market.symbol)
        )
    )


def _names_a_mode_on_fill_or_kill(world, order):
    return order.terms.time_in_force is TimeInForce.FOK and matching.named_mode(order)


def _wrong_post_only(world, order):
    return order.terms.post_only and (
        not matching.can_rest(order) or matching.within_reach(world, order)
    )


def _exceeds_limit(world, order):
    currency, value = world.market_of(order).quote, _worst_value(world, order)
    is_new = order.id > world.orders_admitted
    usage = world.usage(besides=order.id)
    passes = []
    for scope, id in world.scopes(order.terms.account, order.terms.connection):
        limit = world.limits.get((scope, id, currency))
        if limit is None and scope is Scope.TRADER:
            limit = world.limits.get((Scope.DEFAULT, None, currency))
        if limit is not None and limit.enabled:
            working, fills = usage[scope, id, currency]
            passes.append(
                sum(working) + sum(fills) + value <= Fraction(limit.notional)
                and (limit.order_notional is None or value <= Fraction(limit.order_notional))
                and (not is_new or len(working) < limit.open_orders)
            )
    return not (passes and all(passes))


def _lacks_funds(world, order):
    market = world.market_of(order)
    if order.terms.type is OrderType.MARKET and order.is_buy:
        values = _trade_values(world, order)
        needed = sum(value + world.fee(market, market.taker_fee_bps, value) for value in values)
    else:
        needed = world.hold_per_unit(order) * order.left
    return needed > world.free(order.terms.account, world.pays_in(order), besides=order.id)


def _worst_value(world, order):
    if order.terms.type is OrderType.MARKET:
        return sum(_trade_values(world, order))
    bids = [] if order.is_buy else world.queue(order.terms.symbol, is_buy=True)
    return max([order.price] + [bid.price for bid in bids]) * order.left


def _trade_values(world, order):
    plan = matching.meetings(world, order)
    return [resting.price * quantity for resting, quantity, is_own in plan if not is_own]


ROWS = [
    (Code.WRONG_PRICE, _wrong_price),
    (Code.WRONG_EXEC_INST, _names_a_mode_on_fill_or_kill),
    (Code.WRONG_POST_ONLY, _wrong_post_only),
    (Code.ORDER_EXCEEDS_LIMIT, _exceeds_limit),
    (Code.INSUFFICIENT_FUNDS, _lacks_funds),
]
