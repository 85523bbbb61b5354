"""A slow, obvious exchange to hold the core against. It shares only the vocabulary with it.

It gives the events about orders and trades, and the state that all other events must leave. Its
rejections have no text, and it has no bound on finished orders or on policy sets.
"""

from cornhill.model import commands, records
from cornhill.model.codec import identity
from cornhill.model.events import Rejected
from cornhill.model.orders import Amend, Cancel, Place
from tests.support.slow_model import operators, orders, phases, timers
from tests.support.slow_model.world import Refused, World, to_lots, to_pips

HANDLERS = {
    Place: orders.place,
    Amend: orders.amend,
    Cancel: orders.cancel,
    commands.CancelAll: orders.cancel_all,
    commands.EndSession: orders.end_session,
    commands.EndAllSessions: orders.end_all_sessions,
    commands.SetDeadMan: orders.set_dead_man,
    commands.MoveFunds: operators.move_funds,
    commands.OpenAccount: operators.open_account,
    commands.CreateKey: operators.create_key,
    commands.RevokeKey: operators.revoke_key,
    commands.SpendLink: operators.spend_link,
    commands.SignOut: operators.sign_out,
    commands.Define: operators.define,
    commands.PutPolicy: operators.put_policy,
    commands.RemovePolicy: operators.remove_policy,
    commands.SetKillSwitch: operators.set_kill_switch,
    commands.CorrectUsage: operators.correct_usage,
    commands.SetPhase: phases.set_phase,
    commands.FollowSchedules: phases.follow_schedules,
    commands.SetPreviousClose: phases.set_previous_close,
    commands.SetOutsideQuote: phases.set_outside_quote,
    commands.Tick: timers.tick,
}


class SlowVenue:
    def __init__(self):
        self.world = World()

    def apply(self, command, time_ns):
        world, trades_before = self.world, len(self.world.prints)
        world.sequence += 1
        world.now_ns, world.changed, world.stirred = time_ns, {}, []
        try:
            HANDLERS[type(command)](world, command)
        except Refused as refused:
            code, *obstacles = refused.args
            return [Rejected(code, "", *map(world.order_event, obstacles))]
        orders.react(world, trades_before)
        return [event() for event in world.changed.values()]

    def answers(self):
        """What `readings.answers` says of an engine."""
        world = self.world
        finished = {account: [] for account in world.owners}
        for order in world.finished:
            finished[order.terms.account].append(order.id)
        return {
            "cash": self._in_units(world.cash),
            "credit": self._in_units(world.on_credit),
            "held": self._in_units(world.held()),
            "usage": self._usage(),
            "queues": {
                (symbol, is_buy): [
                    (order.id, to_pips(market, order.resting_at), to_lots(market, order.left))
                    for order in world.queue(symbol, is_buy)
                ]
                for symbol, market in world.markets.items()
                for is_buy in (True, False)
            },
            "auctions": {
                symbol: to_pips(market, price)
                for symbol, market in world.markets.items()
                if (price := phases.auction_price(world, symbol))
            },
            "finished": finished,
            "records": {identity(record): record for record in self._records()},
            "due_ns": timers.due_ns(world),
        }

    def _in_units(self, amounts):
        return {key: self.world.units(amount, key[1]) for key, amount in amounts.items() if amount}

    def _usage(self):
        found = {}
        for key, usage in self.world.usage().items():
            amounts = (usage.reserved, usage.spent + usage.adjusted, usage.debt)
            if usage.orders or any(amounts):
                found[key] = (*[self.world.units(each, key[2]) for each in amounts], usage.orders)
        return found

    def _records(self):
        world, units = self.world, self.world.units
        for table in (
            *(world.assets, world.markets, world.limits, world.states, world.quotes),
            *(world.customers, world.traders, world.connections, world.owners, world.keys),
            *(world.transfers, world.corrections, world.policies),
        ):
            yield from table.values()
        yield from world.switches
        yield from (records.SignIn(*link) for link in world.links.items())
        if world.settings:
            yield from (world.settings, records.Day(world.day_ends_ns))
        if world.phase:
            yield records.VenuePhase(world.phase)
        for timer in world.dead_men.items():
            yield records.DeadMan(*timer)
        for key, amount in world.adjusted.items():
            yield records.Adjustment(*key, units(amount, key[2]))
        for (account, asset, _), debt in world.debts.items():
            owed, value = units(debt.owed, asset), units(debt.value, debt.currency)
            yield records.Debt(account, debt.customer or "", asset, owed, debt.currency, value)
