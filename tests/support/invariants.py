"""An engine that checks, after every command, all that must always hold."""

from itertools import zip_longest

from cornhill.core.engine import Engine
from cornhill.model.codec import decode_batch, decode_entry, encode_batch, encode_entry
from cornhill.model.commands import Tick
from cornhill.model.events import Deleted, Order, Rejected, Trade, Unchanged
from tests.support.margin_properties import check_margin, is_idle
from tests.support.properties import Moment, Properties
from tests.support.readings import whole_state
from tests.support.slow_model.venue import SlowVenue


class CheckedEngine:
    """Runs each command on the live engine, on one just restored, and on the slow model.

    That model knows only spot markets. With contracts, margin's own properties take its place.
    """

    def __init__(self, has_contracts=False):
        self.engine = Engine()
        self.restored = Engine()
        self.model = None if has_contracts else SlowVenue()
        self.properties = Properties(self.engine.state.markets)
        self.records = {}  # the plain fold of the stored events
        self.published = []  # each entry as it was returned, and its bytes at that moment
        self.state = whole_state(self.engine)
        self.wallets = {}  # as last worked out from the records
        self.was_idle = False  # if so, the last command's state was neither read nor checked

    def apply(self, command, time_ns):
        if self.was_idle and not isinstance(command, Tick):
            self.state = whole_state(self.engine)
        before = Moment(self.state, dict(self.records))
        events = self.engine.apply(command, time_ns)
        self._store(command, time_ns, events)
        same("a restored engine's events", self.restored.apply(command, time_ns), events)
        self.was_idle = is_idle(command, events, before.records)
        if self.was_idle:
            return events

        self.state = whole_state(self.engine)
        after = Moment(self.state, self.records)
        if self.model is None:
            self.wallets = check_margin(self.engine.counters(), events, before, after, self.wallets)
        else:
            same("the model's events", trading_events(events), self.model.apply(command, time_ns))
            for name, expected in self.model.answers().items():
                same(f"the model's {name}", self.state[name], expected)
        self.properties.check(command, events, before, after)
        if any(isinstance(event, Rejected) for event in events):
            same("a rejection's events", events, events[:1])
            same("the state after a rejection", self.state, before.state)

        self.restored = self.restore()
        same("the restored state", whole_state(self.restored), self.state)
        return events

    def restart(self):
        self.engine = self.restore()
        self.properties.markets = self.engine.state.markets

    def restore(self):
        """A new engine from the stored records. Newest first is the least convenient order."""
        return Engine([self.engine.counters(), *reversed(self.records.values())])

    def check_published(self):
        """No command or event has changed since it was returned."""
        for entry, stored in self.published:
            same("a published entry", encode_entry(*entry), stored)

    def _store(self, command, time_ns, events):
        entry = (self.engine.counters().sequence, time_ns, command, events)
        self.published.append((entry, encode_entry(*entry)))
        [stored] = decode_batch(encode_batch([self.published[-1][1]], [])).entries
        decoded = decode_entry(stored)
        same("the decoded entry", tuple(decoded), entry)
        for change, event in zip(stored.changes, decoded.events, strict=True):
            if isinstance(event, Deleted):
                del self.records[change.kind, change.key]
            elif change.key is not None:
                self.records[change.kind, change.key] = event


def same(what, actual, expected):
    """Assert equality, and on failure show only the part that differs."""
    if actual == expected:
        return
    if isinstance(actual, dict) and isinstance(expected, dict):
        for key in [*actual, *expected]:
            same(f"{what} at {key}", actual.get(key), expected.get(key))
    if isinstance(actual, list) and isinstance(expected, list):
        for index, pair in enumerate(zip_longest(actual, expected)):
            same(f"{what} at {index}", *pair)
    if isinstance(actual, set) and isinstance(expected, set):
        actual, expected = actual - expected, expected - actual
    raise AssertionError(f"{what}:\n     got {actual}\nexpected {expected}")


def trading_events(events):
    """The events that the model also gives."""
    return [
        Rejected(event.code, "", event.order) if isinstance(event, Rejected) else event
        for event in events
        if isinstance(event, Order | Trade | Rejected | Unchanged)
        or (isinstance(event, Deleted) and event.kind == "order")
    ]
