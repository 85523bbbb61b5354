"""What time brings: expiries, lapsed quotes, dead-man timers and the end of the day."""

from datetime import UTC, datetime, timedelta

from cornhill.model.events import Deleted
from cornhill.model.terms import Reason
from cornhill.model.times import DAY_NS, NEVER_NS, to_datetime, to_ns
from tests.support.slow_model.phases import drop_quote, expire_day_orders
from tests.support.slow_model.world import Owing


def due_ns(world):
    return min(
        world.day_ends_ns or NEVER_NS,
        *[order.expire_ns or NEVER_NS for order in world.working],
        *[quote.valid_until_ns for quote in world.quotes.values()],
        *world.dead_men.values(),
        NEVER_NS,
    )


def tick(world, _):
    for order in world.orders_of():
        if order.expire_ns == world.now_ns:
            world.cancel(order, Reason.EXPIRED)
    for symbol, quote in sorted(world.quotes.items()):
        if quote.valid_until_ns == world.now_ns:
            drop_quote(world, symbol)
    for account, deadline_ns in sorted(world.dead_men.items()):
        if deadline_ns == world.now_ns:
            del world.dead_men[account]
            for order in world.orders_of(account=account):
                world.cancel(order, Reason.DEAD_MAN)
    if world.day_ends_ns == world.now_ns:
        _start_day(world)


def plan_day(world):
    """The first boundary after now that does not shorten the day."""
    moment = datetime.combine(to_datetime(world.now_ns).date(), world.settings.day_boundary, UTC)
    while to_ns(moment) <= world.now_ns or to_ns(moment) < (world.day_ends_ns or 0):
        moment += timedelta(days=1)
    world.day_ends_ns = to_ns(moment)


def _start_day(world):
    plan_day(world)
    world.spent.clear()
    world.adjusted.clear()
    world.debts = {
        (account, asset, currency): Owing(
            world.trader_of(account).customer, -amount, currency, value
        )
        for (account, asset), amount in world.on_credit.items()
        if amount < 0 and account in world.owners
        for currency, value in _worths(world, asset, -amount).items()
    }
    for symbol, market in sorted(world.markets.items()):
        if market.schedule is None:
            expire_day_orders(world, symbol)
    for order in sorted(world.finished, key=lambda order: order.terms.account):
        if world.now_ns - order.updated_ns > DAY_NS:
            world.finished.remove(order)
            world.report(Deleted("order", str(order.id)))


def _worths(world, asset, owed):
    """Money is worth itself, and a short its last price in each currency that has one."""
    worths = {}
    for _, market in sorted(world.markets.items(), reverse=True):
        price = world.last_price(market.symbol)
        if market.settlement == "credit" and market.quote == asset:
            worths[asset] = owed
        if market.settlement == "credit" and market.base == asset and price:
            worths[market.quote] = world.rounded_up(owed * price, market.quote)
    return worths
