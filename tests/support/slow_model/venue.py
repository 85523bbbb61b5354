"""A slow, obvious exchange to hold the core against. It shares only the vocabulary with it.

Its rejections have no text, and it has no bound on the finished orders that it remembers.
"""

from dataclasses import replace
from fractions import Fraction

from cornhill.model import commands
from cornhill.model.codes import Code
from cornhill.model.events import OUTSIDE, Deleted, Rejected, Unchanged
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import AccountOwner, Transfer, account_id
from cornhill.model.terms import Reason, Status
from cornhill.model.times import DAY_NS, to_datetime
from tests.support.slow_model.gate import refusal
from tests.support.slow_model.matching import match
from tests.support.slow_model.world import SlowOrder, World, from_lots, from_pips, to_lots, to_pips


class Refused(Exception):
    """Its arguments are the code, and perhaps the order that stood in the way."""


class SlowVenue:
    def __init__(self):
        self.world = World()

    def apply(self, command, time_ns):
        world = self.world
        world.sequence += 1
        world.changed = {}
        earlier_ns, world.now_ns = world.now_ns, time_ns
        if time_ns > earlier_ns and _is_day_boundary(world):
            _start_day(world)
        try:
            HANDLERS[type(command)](world, command)
        except Refused as refused:
            code, *orders = refused.args
            return [Rejected(code, "", *map(world.order_event, orders))]
        return [event() for event in world.changed.values()]

    def answers(self):
        """What `invariants.answers` says of an engine."""
        world = self.world
        totals, held = world.balances, world.held()
        return {
            "totals": {key: world.units(n, key[1]) for key, n in totals.items() if n},
            "held": {key: world.units(n, key[1]) for key, n in held.items() if n},
            "usage": {
                key: (*(world.units(sum(v), key[2]) for v in (working, fills)), len(working))
                for key, (working, fills) in world.usage().items()
            },
            "queues": {
                (symbol, is_buy): [
                    (order.id, to_pips(market, order.price), to_lots(market, order.left))
                    for order in world.queue(symbol, is_buy)
                ]
                for symbol, market in world.markets.items()
                for is_buy in (True, False)
            },
            "finished": {
                account: [order.id for order in world.finished(account)] for account in world.owners
            },
            "keys": world.keys,
        }


def _refuse_if(condition, code):
    if condition:
        raise Refused(code)


# Orders.


def _place(world, terms):
    _refuse_if(terms.account not in world.owners, Code.WRONG_USER_ID)
    name = (terms.account, terms.client_order_id)
    for order in world.orders:
        if terms.client_order_id and name == (order.terms.account, order.terms.client_order_id):
            if _differences(terms, order.terms) - {"connection"}:
                raise Refused(Code.DUPLICATE_ORDER, order)
            return world.report(Unchanged(world.order_event(order)))
    _refuse_if(terms.symbol not in world.markets, Code.UNKNOWN_SYMBOL)

    market = world.markets[terms.symbol]
    price, quantity = from_pips(market, terms.price_pips), from_lots(market, terms.quantity_lots)
    order = SlowOrder(world.orders_admitted + 1, terms, price, quantity, world.now_ns)
    code = refusal(world, order, terms.shape)
    _refuse_if(code, code)
    world.orders_admitted += 1
    world.orders.append(order)
    return match(world, order)


def _differences(a, b):
    return {name for name in Place.FIELDS if getattr(a, name) != getattr(b, name)}


def _amend(world, command):
    order = _working_order(world, command)
    market, shape = world.market_of(order), command.shape
    price, quantity = order.price, order.quantity
    if command.price_pips is not None:
        price = from_pips(market, command.price_pips)
    if command.quantity_lots is not None:
        quantity = from_lots(market, command.quantity_lots)
    is_readable = not (shape and (shape.off_grid_price or shape.off_grid_quantity))
    if is_readable and 0 < quantity <= order.filled:
        return world.finish(order, Status.CANCELLED, Reason.AMENDED)

    only_reduces = price == order.price and quantity <= order.quantity
    code = refusal(world, replace(order, price=price, quantity=quantity), shape, only_reduces)
    _refuse_if(code, code)
    if (price, quantity) == (order.price, order.quantity):
        return world.report(Unchanged(world.order_event(order)))
    order.price, order.quantity = price, quantity
    return world.touch(order) if only_reduces else match(world, order)


def _cancel(world, command):
    world.finish(_working_order(world, command), Status.CANCELLED, Reason.REQUESTED)


def _cancel_all(world, command):
    _refuse_if(command.symbol not in (None, *world.markets), Code.UNKNOWN_SYMBOL)
    for order in world.working():
        if order.terms.account == command.account and command.symbol in (None, order.terms.symbol):
            world.finish(order, Status.CANCELLED, Reason.REQUESTED)


def _working_order(world, command):
    for order in world.orders:
        if (order.id, order.terms.account) == (command.order_id, command.account):
            if order.status is not Status.OPEN:
                raise Refused(Code.TOO_LATE, order)
            return order
    raise Refused(Code.UNKNOWN_ORDER)


# Time.


def _is_day_boundary(world):
    return world.settings and to_datetime(world.now_ns).time() == world.settings.day_boundary


def _start_day(world):
    lines = {(fill.account, fill.connection, fill.currency) for fill in world.fills_today}
    for account, connection, currency in sorted(lines):
        world.report(Deleted("spent", f"{account}/{currency}/{connection}"))
    world.fills_today = []
    for account in sorted(world.owners):
        for order in world.finished(account):
            if world.now_ns - order.updated_ns > DAY_NS:
                world.orders.remove(order)
                world.report(Deleted("order", str(order.id)))


# Money, members and the venue's definition.


def _move_funds(world, command):
    terms = (command.account, command.asset, command.amount)
    if command.id in world.transfers:
        return _refuse_if(world.transfers[command.id] != terms, Code.DUPLICATE_TRANSFER)
    _refuse_if(command.asset not in world.assets, Code.WRONG_SETTING)
    _refuse_if(command.amount == 0 or command.account == OUTSIDE, Code.WRONG_QUANTITY)
    amount = Fraction(command.amount, 10 ** world.assets[command.asset].decimals)
    _refuse_if(world.free(command.account, command.asset) + amount < 0, Code.INSUFFICIENT_FUNDS)
    world.transfers[command.id] = terms
    world.report(Transfer(command.id, *terms, world.now_ns))
    return world.pay(OUTSIDE, command.account, command.asset, amount)


def _open_account(world, command):
    owner = AccountOwner(account_id(command.trader, command.label), command.trader, command.label)
    if owner.account in world.owners:
        return _refuse_if(world.owners[owner.account] != owner, Code.WRONG_USER_ID)
    traders = [other.trader for other in world.owners.values()]
    _refuse_if(traders.count(owner.trader) == 100, Code.QUOTA_EXCEEDED)
    world.owners[owner.account] = owner
    return world.report(owner)


def _create_key(world, command):
    key = command.key
    siblings = [k.id for k in world.keys.values() if (k.trader, k.label) == (key.trader, key.label)]
    _refuse_if(key.account not in world.owners, Code.WRONG_USER_ID)
    _refuse_if(key.id in world.keys, Code.WRONG_SETTING)
    _refuse_if(key.parent not in (None, *siblings), Code.UNAUTHENTICATED)
    _refuse_if(len(siblings) == 100, Code.QUOTA_EXCEEDED)
    world.keys[key.id] = key
    world.report(key)


def _revoke_key(world, command):
    _refuse_if(command.id not in world.keys, Code.NOT_FOUND)
    del world.keys[command.id]
    world.report(Deleted("key", command.id))
    for child in sorted(key.id for key in world.keys.values() if key.parent == command.id):
        _revoke_key(world, commands.RevokeKey(command.actor, child))


def _define(world, command):
    assets = world.assets | {asset.name: asset for asset in command.assets}
    markets = {market.symbol: market for market in command.markets}
    limits = {(limit.scope, limit.id, limit.currency): limit for limit in command.limits}
    fits = (
        _keeps(world.settings, command.settings, "name", "clock", "start")
        and all(asset == assets[asset.name] for asset in (*world.assets.values(), *command.assets))
        and (len(markets), len(limits)) == (len(command.markets), len(command.limits))
        and all(_can_list(world, market, assets) for market in command.markets)
        and all(limit.currency in assets for limit in command.limits)
    )
    _refuse_if(not fits, Code.WRONG_SETTING)
    world.settings = command.settings or world.settings
    world.assets = assets
    world.markets |= markets
    world.limits |= limits
    for record in (command.settings, *command.assets, *command.markets, *command.limits):
        if record is not None:
            world.report(record)


def _can_list(world, market, assets):
    step, tick = Fraction(market.step), Fraction(market.tick)
    return _keeps(
        world.markets.get(market.symbol), market, "kind", "base", "quote", "tick", "step"
    ) and all(
        asset in assets and (least * 10 ** assets[asset].decimals).denominator == 1
        for asset, least in [(market.base, step), (market.quote, tick * step)]
    )


def _keeps(old, new, *names):
    return not (old and new) or all(getattr(old, name) == getattr(new, name) for name in names)


HANDLERS = {
    Place: _place,
    Amend: _amend,
    Cancel: _cancel,
    commands.CancelAll: _cancel_all,
    commands.MoveFunds: _move_funds,
    commands.OpenAccount: _open_account,
    commands.CreateKey: _create_key,
    commands.RevokeKey: _revoke_key,
    commands.Define: _define,
    commands.Tick: lambda world, command: None,
}
