"""A trader's commands, and the pegs and stops that any command may set off."""

from dataclasses import replace

import msgspec

from cornhill.model.codes import Code
from cornhill.model.definition import Scope
from cornhill.model.events import Unchanged
from cornhill.model.orders import Place
from cornhill.model.terms import Reason, Side, Status
from tests.support.slow_model import gate
from tests.support.slow_model.matching import match, prevent, reduce, trade
from tests.support.slow_model.prices import within_reach, working_price
from tests.support.slow_model.world import (
    PLAIN,
    ZERO,
    Refused,
    SlowOrder,
    from_lots,
    from_pips,
    refuse_if,
)


def place(world, terms):
    refuse_if(terms.account not in world.owners, Code.WRONG_USER_ID)
    name = (terms.account, terms.client_order_id)
    for order in [*world.working, *world.finished] if terms.client_order_id else []:
        if name == (order.terms.account, order.terms.client_order_id):
            if _differences(terms, order.terms) - {"connection", "session"}:
                raise Refused(Code.DUPLICATE_ORDER, order)
            return world.report(Unchanged(world.order_event(order)))
    gate.check_sender(world, terms.account, terms.connection)
    refuse_if(terms.symbol not in world.markets, Code.UNKNOWN_SYMBOL)

    order = _new_order(world, terms, world.orders_admitted + 1)
    gate.admit(world, order, terms.shape)
    if order.shape.counterparty:
        return _cross(world, order)
    world.orders_admitted += 1
    return _send(world, order)


def _differences(a, b):
    return {name for name in Place.FIELDS if getattr(a, name) != getattr(b, name)}


def _new_order(world, terms, id):
    market, shape = world.markets[terms.symbol], terms.shape or PLAIN
    price, quantity = from_pips(market, terms.price_pips), from_lots(market, terms.quantity_lots)
    status = Status.OPEN if shape.trigger_pips is None else Status.WAITING
    return SlowOrder(id, terms, price, quantity, world.now_ns, status, shape.expire_ns or 0)


def _send(world, order):
    if order.status is Status.WAITING:
        return world.rest(order, None)
    if world.is_open(order.terms.symbol):
        return match(world, order)
    world.touch(order)
    for other in world.queue(order.terms.symbol, not order.is_buy):
        crosses = order.sign * other.resting_at <= order.sign * order.price
        if crosses and other.terms.account == order.terms.account and order.status is Status.OPEN:
            prevent(world, order, other)
    return world.rest(order, order.price) if order.status is Status.OPEN else None


def _cross(world, first):
    terms, account = first.terms, first.shape.counterparty
    refuse_if(not _may_cross(world, terms, account), Code.WRONG_USER_ID)
    side = Side.SELL if first.is_buy else Side.BUY
    size = (terms.price_pips, terms.quantity_lots, terms.time_in_force)
    shape = msgspec.structs.replace(first.shape, counterparty=terms.account)
    other_terms = Place(account, terms.connection, terms.symbol, side, *size, shape=shape)
    other = _new_order(world, other_terms, first.id + 1)
    world.working.append(first)  # a limit that both share must hold both
    try:
        gate.admit(world, other)
    finally:
        world.leave(first)
    world.orders_admitted += 2
    trade(world, first, other, first.price, first.quantity)
    for order in first, other:
        world.finish(order, Status.FILLED, None)


def _may_cross(world, terms, account):
    if account not in world.owners:
        return False
    one, other = world.trader_of(terms.account), world.trader_of(account)
    if "cross" not in world.connection(terms.connection).entitlements:
        return one.id == other.id == terms.connection
    return one.id == other.id or (one.customer and one.customer == other.customer)


def amend(world, command):
    order = _working_order(world, command)
    market, shape = world.market_of(order), command.shape or PLAIN
    after = replace(order)
    if command.price_pips is not None:
        after.price = from_pips(market, command.price_pips)
    if command.quantity_lots is not None:
        after.quantity = from_lots(market, command.quantity_lots)
    if shape.expire_ns is not None:
        after.expire_ns = shape.expire_ns
    if order.filled and not shape.off_grid_quantity and 0 <= after.quantity <= order.filled:
        return world.cancel(order, Reason.AMENDED)

    if command.connection != order.terms.connection:  # both must be in good standing
        gate.check_sender(world, command.account, command.connection)
        books = world.connection(command.connection).books
        refuse_if(market.book not in books, Code.WRONG_ORDER_BOOK)
    gate.admit(world, after, shape, before=order)
    if not gate.is_reduction(order, after):
        limit = world.limits.get((Scope.CONNECTION, command.connection, market.quote))
        is_foreign = command.connection != order.terms.connection
        refuse_if(is_foreign and limit and limit.enabled, Code.ORDER_EXCEEDS_LIMIT)
        world.leave(order)
        world.leave(after)
        return _send(world, after)
    if after.quantity == order.quantity:
        return world.report(Unchanged(world.order_event(order)))
    return reduce(world, order, after.quantity)


def cancel(world, command):
    world.cancel(_working_order(world, command), Reason.REQUESTED)


def _working_order(world, command):
    for order in [*world.working, *world.finished]:
        if (order.id, order.terms.account) == (command.order_id, command.account):
            if order in world.finished:
                raise Refused(Code.TOO_LATE, order)
            return order
    raise Refused(Code.UNKNOWN_ORDER)


def cancel_all(world, command):
    refuse_if(command.symbol not in (None, *world.markets), Code.UNKNOWN_SYMBOL)
    for order in world.orders_of(command.symbol, command.account):
        world.cancel(order, Reason.REQUESTED)


def end_session(world, command):
    for order in world.orders_of(account=command.account):
        if order.terms.session and order.terms.session == command.session:
            world.cancel(order, Reason.DISCONNECTED)


def end_all_sessions(world, _):
    for order in sorted(world.orders_of(), key=lambda order: order.terms.account):
        if order.terms.session:
            world.cancel(order, Reason.DISCONNECTED)


def set_dead_man(world, command):
    refuse_if(command.account not in world.owners, Code.WRONG_USER_ID)
    world.dead_men.pop(command.account, None)
    if command.timeout_ns > 0:
        world.dead_men[command.account] = world.now_ns + command.timeout_ns


def react(world, trades_before):
    """Every open market comes to rest, first those that the command touched."""
    for symbol in dict.fromkeys([*world.stirred, *world.markets]):
        triggered, pricings = [], 0
        while world.is_open(symbol):
            if pricings >= 10_000:  # pegs now wait for the chain of stops to end
                triggered += _take_triggered(world, symbol, trades_before)
            while (pricings < 10_000 or not triggered) and _move_pegs(world, symbol):
                pass
            triggered += _take_triggered(world, symbol, trades_before)
            if not triggered:
                break
            _trigger(world, triggered.pop(0))
            pricings += len(_pegs(world, symbol))


def _pegs(world, symbol):
    return [order for order in world.working if order.terms.symbol == symbol and order.shape.peg]


def _move_pegs(world, symbol):
    moving = [peg for peg in _pegs(world, symbol) if working_price(world, peg) != peg.resting_at]
    moving.sort(key=lambda peg: peg.turn)
    for peg in moving:
        world.touch(peg)
        peg.resting_at, peg.shown = None, ZERO
    for peg in moving:
        worth = max(
            [working_price(world, peg) or 0, *[o.resting_at for o in within_reach(world, peg)]]
        )
        if not peg.is_buy and worth > peg.credit_per_unit:
            if not gate.fits_limits(world, peg, worth * peg.left, needs_slot=False):
                world.cancel(peg, Code.ORDER_EXCEEDS_LIMIT)
                continue
            peg.credit_per_unit = worth
        world.leave(peg)
        match(world, peg)
    return moving


def _take_triggered(world, symbol, trades_before):
    stops = [order for order in world.orders_of(symbol) if order.status is Status.WAITING]
    prices = [price for traded, price in world.prints[trades_before:] if traded == symbol]
    prices = prices or [world.last_price(symbol)]
    market, reached = world.markets[symbol], []
    for stop in sorted(stops, key=lambda o: (-o.sign, o.sign * o.shape.trigger_pips, o.turn)):
        trigger = from_pips(market, stop.shape.trigger_pips)
        if any(price and stop.sign * price >= stop.sign * trigger for price in prices):
            world.leave(stop)
            reached.append(stop)
    return reached


def _trigger(world, stop):
    world.touch(stop)
    stop.status = Status.OPEN
    try:
        gate.admit(world, stop)
    except Refused as refused:
        world.cancel(stop, refused.args[0])
    else:
        match(world, stop)
