"""Seeded commands for a small, crowded venue where much goes wrong.

`random_entries(seed, count)` is the same in every process. Its commands need no feedback, so they
can be replayed, at their own times, into anything that starts empty.
"""

from contextlib import contextmanager
from itertools import islice

from cornhill.model.commands import Tick
from cornhill.model.entries import Entry
from cornhill.model.events import Order
from cornhill.model.times import SECOND_NS
from tests.support.crowd.operators import Operators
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


def random_entries(seed, count, mix=MIX):
    """`count` commands, the venue's opening first, each with its time and the core's events."""
    return islice(_Crowd(seed).entries(seed, mix), count)


@contextmanager
def blaming(seed, sequence, command):
    """Adds to any failure what is needed to repeat it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"seed {seed}, command {sequence}: {command}")
        raise


class _Crowd(Traders, Operators):
    def entries(self, seed, mix):
        for command in opening():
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
