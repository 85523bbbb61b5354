"""Money, members, limits and the venue's definition."""

from cornhill.model.codes import Code
from cornhill.model.commands import RevokeKey
from cornhill.model.definition import Scope
from cornhill.model.events import OUTSIDE
from cornhill.model.records import AccountOwner, KillSwitch, Transfer, account_id
from cornhill.model.terms import Reason
from tests.support.slow_model.phases import relist
from tests.support.slow_model.timers import plan_day
from tests.support.slow_model.world import exact, pay, refuse_if

FIXED_IN_A_MARKET = ("kind", "base", "quote", "tick", "tick_bands", "step", "book", "settlement")


def move_funds(world, command):
    account, asset, earlier = command.account, command.asset, world.transfers.get(command.id)
    if earlier:
        terms = (earlier.account, earlier.asset, earlier.amount)
        return refuse_if(terms != (account, asset, command.amount), Code.DUPLICATE_TRANSFER)
    refuse_if(asset not in world.assets, Code.WRONG_SETTING)
    refuse_if(command.amount == 0 or account == OUTSIDE, Code.WRONG_QUANTITY)
    amount, credit = world.amount(command.amount, asset), world.on_credit[account, asset]
    # As much of it as can brings the balance on credit markets toward zero.
    settled = sorted([0, amount, -credit])[1]
    refuse_if(world.free(account, asset) + amount - settled < 0, Code.INSUFFICIENT_FUNDS)
    world.transfers[command.id] = Transfer(command.id, account, asset, command.amount, world.now_ns)
    pay(world.on_credit, OUTSIDE, account, asset, settled)
    pay(world.cash, OUTSIDE, account, asset, amount - settled)
    return _repay(world, account, asset, amount) if amount > 0 else None


def _repay(world, account, asset, amount):
    for key, debt in list(world.debts.items()):
        if key[:2] == (account, asset) and amount >= debt.owed:
            del world.debts[key]
        elif key[:2] == (account, asset):
            debt.value = world.rounded_up(debt.value * (1 - amount / debt.owed), debt.currency)
            debt.owed -= amount


def open_account(world, command):
    owner = AccountOwner(account_id(command.trader, command.label), command.trader, command.label)
    if owner.account in world.owners:
        refuse_if(world.owners[owner.account] != owner, Code.WRONG_USER_ID)
    else:
        traders = [other.trader for other in world.owners.values()]
        refuse_if(traders.count(owner.trader) == 100, Code.QUOTA_EXCEEDED)
        world.owners[owner.account] = owner


def create_key(world, command):
    key = command.key
    creator = key.parent or key.trader
    siblings = [k.id for k in world.keys.values() if (k.trader, k.label) == (key.trader, key.label)]
    refuse_if(key.account not in world.owners, Code.WRONG_USER_ID)
    refuse_if(world.connection(creator).suspended, Code.CLIENT_SUSPENDED)
    refuse_if(KillSwitch("connection", creator) in world.switches, Code.CLIENT_SUSPENDED)
    limited = [id for scope, id, _ in world.limits if scope == "connection"]
    refuse_if(key.parent in [*limited, *world.connections], Code.FORBIDDEN)
    refuse_if(key.id in world.keys, Code.WRONG_SETTING)
    refuse_if(key.parent not in (None, *siblings), Code.UNAUTHENTICATED)
    refuse_if(len(siblings) == 100, Code.QUOTA_EXCEEDED)
    world.keys[key.id] = key


def revoke_key(world, command):
    refuse_if(command.id not in world.keys, Code.NOT_FOUND)
    del world.keys[command.id]
    for child in [key.id for key in world.keys.values() if key.parent == command.id]:
        revoke_key(world, RevokeKey(command.actor, child))


def spend_link(world, command):
    refuse_if(command.id in world.links, Code.UNAUTHENTICATED)
    world.links[command.id] = False


def sign_out(world, command):
    refuse_if(command.id not in world.links, Code.NOT_FOUND)
    world.links[command.id] = True


def put_policy(world, command):
    if command.set:
        world.policies["policy_set", command.set.id] = command.set
    for kind, record in ("relation", command.relation), ("attribute", command.attribute):
        if record:
            world.policies[kind, record.key] = record


def remove_policy(world, command):
    refuse_if(not world.policies.pop((command.kind, command.key), None), Code.NOT_FOUND)


def set_kill_switch(world, command):
    refuse_if((command.switch.scope == "venue") == bool(command.switch.id), Code.WRONG_SETTING)
    (world.switches.add if command.is_on else world.switches.discard)(command.switch)
    _cancel_the_killed(world)


def _cancel_the_killed(world):
    for order in sorted(world.orders_of(), key=lambda order: order.terms.account):
        if world.is_killed(order.terms.account, order.terms.connection):
            world.cancel(order, Reason.KILL_SWITCH)


def correct_usage(world, command):
    correction = command.correction
    if correction.id in world.corrections:
        refuse_if(world.corrections[correction.id] != correction, Code.DUPLICATE_TRANSFER)
        return
    refuse_if(correction.currency not in world.assets, Code.WRONG_SETTING)
    refuse_if(correction.scope is Scope.DEFAULT, Code.WRONG_SETTING)
    refuse_if(correction.kind == "clearing" and correction.amount < 0, Code.WRONG_QUANTITY)
    key = (correction.scope, correction.scope_id, correction.currency)
    usage, amount = world.usage()[key], world.amount(correction.amount, correction.currency)
    world.corrections[correction.id] = correction
    world.adjusted[key] = max(usage.spent + usage.adjusted + amount, 0) - usage.spent


def define(world, command):
    assets = _merged(world.assets, command.assets, lambda asset: asset.name)
    markets = _merged(world.markets, command.markets, lambda market: market.symbol)
    tables = {
        "limit": _merged(
            {limit.key: limit for limit in world.limits.values()}, command.limits, lambda x: x.key
        ),
        "customer": _merged(world.customers, command.customers, lambda customer: customer.id),
        "trader": _merged(world.traders, command.traders, lambda trader: trader.id),
        "connection": _merged(world.connections, command.connections, lambda each: each.id),
    }
    for kind, key in command.removed:
        removed = tables.get(kind, {}).pop(key, None)
        refuse_if(removed is None or removed in command.parts, Code.WRONG_SETTING)
    fits = (
        _keeps(world.settings, command.settings, "name", "clock", "start")
        and all(asset == assets[asset.name] for asset in world.assets.values())
        and all(_can_list(world, market, assets) for market in command.markets)
        and all(limit.currency in assets for limit in command.limits)
        and all(t.customer in (None, *tables["customer"]) for t in tables["trader"].values())
    )
    refuse_if(not fits, Code.WRONG_SETTING)

    world.assets = assets
    if command.settings:
        world.settings = command.settings
        plan_day(world)
    for market in command.markets:
        before = world.markets.get(market.symbol)
        world.markets[market.symbol] = markets[market.symbol]
        relist(world, market, before)
    world.limits = {(x.scope, x.id, x.currency): x for x in tables["limit"].values()}
    world.customers, world.traders = tables["customer"], tables["trader"]
    world.connections = tables["connection"]
    _cancel_the_killed(world)


def _merged(old, changes, key):
    new = {key(each): each for each in changes}
    refuse_if(len(new) < len(changes), Code.WRONG_SETTING)
    return old | new


def _can_list(world, market, assets):
    step, tick = exact(market.step), exact(market.tick)
    return _keeps(world.markets.get(market.symbol), market, *FIXED_IN_A_MARKET) and all(
        asset in assets and (least * 10 ** assets[asset].decimals).denominator == 1
        for asset, least in [(market.base, step), (market.quote, tick * step)]
    )


def _keeps(old, new, *names):
    return not (old and new) or all(getattr(old, name) == getattr(new, name) for name in names)
