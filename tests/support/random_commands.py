"""Seeded commands for a small, crowded venue where much goes wrong.

`random_entries(seed, count)` is the same in every process. Its commands need no feedback, so they
can be replayed, at their own times, into anything that starts empty.
"""

from contextlib import contextmanager
from functools import cache
from itertools import islice

from cornhill.model.commands import Tick
from cornhill.model.entries import Entry
from cornhill.model.events import Order
from cornhill.model.times import SECOND_NS
from tests.support.crowd import contracts
from tests.support.crowd.operators import Operators
from tests.support.crowd.risk_desk import RiskDesk
from tests.support.crowd.speculators import Speculators
from tests.support.crowd.traders import Traders
from tests.support.crowd.venue import opening

MIX = {
    "place": 900,
    "retry": 20,
    "buy_with_the_last_credit": 5,
    "buy_with_the_last_funds": 8,
    "chase_the_outside_quote": 8,
    "amend": 170,
    "cancel": 40,
    "cancel_all": 5,
    "disconnect": 10,
    "set_dead_man": 4,
    "turn_to_another_market": 8,
    "transfer": 35,
    "change_limit": 14,
    "correct_usage": 8,
    "change_trader": 7,
    "change_customer": 3,
    "change_connection": 6,
    "kill": 4,
    "change_market": 12,
    "quote": 50,
    "set_previous_close": 5,
    "interrupt": 7,
    "call_auction": 7,
    "follow_a_schedule": 3,
    "redefine": 7,
    "open_account": 3,
    "change_keys": 8,
    "change_policy": 4,
    "wait": 14,
}
"""How often each action of the crowd is taken."""


MARGINED_MIX = {
    "place": 300,
    "trade": 90,
    "take_all_the_margin": 45,
    "quote_away_from_the_index": 12,
    "fill_or_kill": 12,
    "crowd_the_open_interest": 3,
    "amend": 40,
    "cancel": 15,
    "cancel_all": 6,
    "turn_to_another_market": 60,
    "withdraw_all": 15,
    "refund": 50,
    "move_margin": 10,
    "acknowledge": 8,
    "give_notice": 20,
    "move_index": 55,
    "misprice": 6,
    "change_terms": 12,
    "change_contract": 6,
    "limit_greeks": 5,
    "fund_insurance": 5,
    "interrupt": 3,
    "call_auction": 3,
    "settle": 10,
    "deliver": 10,
    "split": 4,
    "change_sources": 6,
    "import_previous_day": 3,
    "pause": 30,
    "wait": 9,
}
"""The same for the crowd that trades contracts."""


def random_entries(seed, count, mix=MIX):
    """`count` commands, the venue's opening first, each with its time and the core's events."""
    return islice(_SpotCrowd(seed).entries(seed, opening(), mix), count)


def margined_entries(seed, count=1000):
    """Likewise with contracts beside the spot markets. Ticks are many, and are not counted."""
    for entry in _MarginedCrowd(seed).entries(seed, contracts.opening(), MARGINED_MIX):
        count -= not isinstance(entry.command, Tick)
        if count < 0:
            return
        yield entry


@cache
def margined_sample():
    """Enough runs to reach every command, event and code that contracts add."""
    return [entry for seed in range(3) for entry in margined_entries(seed)]


@contextmanager
def blaming(seed, sequence, command):
    """Adds to any failure what is needed to repeat it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"seed {seed}, command {sequence}: {command}")
        raise


class _Crowd:
    def entries(self, seed, first, mix):
        for command in first:
            yield self._run(seed, command, self.now_ns)
        while True:
            for command in self._next_commands(mix):
                while self.engine.due_ns <= self.now_ns:
                    yield self._run(seed, Tick(), self.engine.due_ns)
                yield self._run(seed, command, self.now_ns)
                self.now_ns += self.any(0, 0, SECOND_NS, 7_001_000)

    def _next_commands(self, mix):
        yield from getattr(self, self.weighted(mix))()
        due = [command for wait, command in self.promised if wait == 0]
        self.promised = [(wait - 1, command) for wait, command in self.promised if wait]
        yield from due

    def _run(self, seed, command, time_ns):
        with blaming(seed, self.engine.counters().sequence + 1, command):
            events = self.engine.apply(command, time_ns)
        for order in events:
            if isinstance(order, Order):
                self.seen.append(order)
                self.working[order.id] = order
                if not order.is_working:
                    del self.working[order.id]
        return Entry(self.engine.counters().sequence, time_ns, command, events)


class _SpotCrowd(_Crowd, Traders, Operators):
    pass


class _MarginedCrowd(_Crowd, Speculators, RiskDesk):
    pass
