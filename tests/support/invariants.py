"""An engine that checks, after every command, all that must always hold.

`answers` and `whole_state` read an engine as plain data, so that tests need not know its layout.
"""

from collections import Counter
from itertools import zip_longest

from cornhill.core.engine import Engine
from cornhill.model.codec import decode_batch, decode_entry, encode_batch, encode_entry
from cornhill.model.definition import Scope
from cornhill.model.events import OUTSIDE, Balance, Deleted, Order, Rejected, Trade
from cornhill.model.ledger import trade_postings, transfer_postings
from cornhill.model.records import Transfer
from cornhill.model.terms import Side, Status
from tests.support.slow_model.venue import SlowVenue


class CheckedEngine:
    """Runs each command on the live engine, on one just restored, and on the slow model."""

    def __init__(self):
        self.engine = Engine()
        self.restored = Engine()
        self.model = SlowVenue()
        self.records = {}  # the plain fold of the stored events
        self.published = []  # each entry as it was returned, and its bytes at that moment
        self.state = whole_state(self.engine)

    def apply(self, command, time_ns):
        before = self.state
        events = self.engine.apply(command, time_ns)
        self.state = whole_state(self.engine)
        same("the model's events", _untold(events), self.model.apply(command, time_ns))
        for name, expected in self.model.answers().items():
            same(f"the model's {name}", self.state[name], expected)

        self._store(command, time_ns, events)
        _check_money(self.engine, before["totals"], self.state["totals"], events)
        _check_working_orders(self.engine, self.state, self.records.values())
        _check_finished_orders(events)
        if events and isinstance(events[0], Rejected):
            same("the state after a rejection", self.state, before)

        same("a restored engine's events", self.restored.apply(command, time_ns), events)
        self.restored = self.restore()
        same("the restored state", whole_state(self.restored), self.state)
        return events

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
    raise AssertionError(f"{what}:\n     got {actual}\nexpected {expected}")


def answers(engine):
    """What queries would say. Zeros are left out, since they may or may not have an entry."""
    state = engine.state
    purses = {
        (account, asset): purse
        for account, assets in state.ledger.purses.items()
        for asset, purse in assets.items()
    }
    usages = {key: state.credit.usage(*key) for key in state.credit.usages}
    usage = {key: (u.reserved, u.spent, u.open_orders) for key, u in usages.items()}
    return {
        "totals": {key: purse.total for key, purse in purses.items() if purse.total},
        "held": {key: purse.held for key, purse in purses.items() if purse.held},
        "usage": {key: used for key, used in usage.items() if any(used)},
        "queues": {
            (symbol, is_buy): [(o.id, o.price_pips, o.remaining_lots) for o in _queue(ladder)]
            for symbol, book in state.books.items()
            for is_buy, ladder in [(True, book.bids), (False, book.asks)]
        },
        "finished": {id: [order.id for order in a.finished] for id, a in state.accounts.items()},
        "keys": dict(state.keys),
    }


def whole_state(engine):
    """The answers, and all else that a later command could depend on."""
    state = engine.state
    return answers(engine) | {
        "due_ns": engine.due_ns,
        "settings": state.settings,
        "assets": dict(state.assets),
        "markets": {s: (book.market.listing, book.last_trade) for s, book in state.books.items()},
        "limits": {key: cap.limit for key, cap in state.credit.caps.items()},
        "transfers": dict(state.transfers),
        "labels": {trader: sorted(labels) for trader, labels in state.labels.items()},
        "accounts": {
            id: ([w.order for w in a.working.values()], dict(a.client_ids), dict(a.keys))
            for id, a in state.accounts.items()
        },
    }


def _queue(ladder):
    level = ladder.best
    while level is not None:
        working = level.first
        assert working is not None, "a level is never empty"
        while working is not None:
            yield working.order
            working = working.next
        level = ladder.behind(level)


def _untold(events):
    return [Rejected(e.code, "", e.order) if isinstance(e, Rejected) else e for e in events]


def _check_money(engine, before, after, events):
    """Balances move by exactly the ledger's postings, and each one that moves is reported."""
    postings = []
    for event in events:
        if isinstance(event, Trade):
            postings += trade_postings(event, engine.state.books[event.symbol].market)
        elif isinstance(event, Transfer):
            postings += transfer_postings(event)
    totals, posted = Counter(before), {}
    for account, asset, amount, _ in postings:
        totals[account, asset] += amount
        posted[account, asset] = totals[account, asset]
    reported = {(e.account, e.asset): e.total for e in events if isinstance(e, Balance)}
    same("the balance events", reported, posted)
    same("the balances", after, {key: total for key, total in totals.items() if total})

    sums = Counter()
    for (account, asset), total in after.items():
        assert total > 0 or account == OUTSIDE, f"{account} has {total} {asset}"
        sums[asset] += total
    assert not any(sums.values()), f"money was made or lost: {sums}"


def _check_working_orders(engine, state, records):
    """Holds, reservations and queues are exactly those of the working orders that were stored."""
    orders = [record for record in records if isinstance(record, Order) and record.is_working]
    held, reserved, queues = Counter(), {}, {key: [] for key in state["queues"]}
    for order in sorted(orders, key=_priority):
        terms, lots = order.terms, order.remaining_lots
        market, is_buy = engine.state.books[terms.symbol].market, terms.side is Side.BUY
        assert lots > 0, f"nothing remains of {order}"
        queues[terms.symbol, is_buy].append((order.id, order.price_pips, lots))
        held[terms.account, market.quote if is_buy else market.base] += order.lot_hold * lots
        for scope in [
            (Scope.CONNECTION, terms.connection, market.quote),
            (Scope.TRADER, engine.state.accounts[terms.account].trader, market.quote),
            (Scope.ACCOUNT, terms.account, market.quote),
        ]:
            value, count = reserved.get(scope, (0, 0))
            reserved[scope] = (value + market.lot_value(order.price_pips) * lots, count + 1)

    same("the queues", state["queues"], queues)
    same("the holds", state["held"], dict(held))
    usage = {key: (value, n) for key, (value, _, n) in state["usage"].items() if value or n}
    same("the reservations", usage, reserved)
    for key, amount in held.items():
        assert amount <= state["totals"].get(key, 0), f"{key} holds more than it owns"
    for symbol in engine.state.books:
        bids, asks = queues[symbol, True], queues[symbol, False]
        assert not (bids and asks and bids[0][1] >= asks[0][1]), f"{symbol} is crossed"


def _priority(order):
    return (-order.price_pips if order.terms.side is Side.BUY else order.price_pips, order.rank)


def _check_finished_orders(events):
    for order in events:
        if isinstance(order, Order) and not order.is_working:
            is_filled = order.status is Status.FILLED
            assert is_filled == (order.filled_lots == order.quantity_lots), order
            assert is_filled or order.reason is not None, order
