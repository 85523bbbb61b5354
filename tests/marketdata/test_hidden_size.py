"""Two venues that differ only in hidden size tell the public the same, until that size trades."""

from decimal import Decimal

import pytest

from cornhill.core.engine import Engine
from cornhill.marketdata.feed import MarketData
from cornhill.model.codec import identity
from cornhill.model.commands import Define, MoveFunds, OpenAccount, Tick
from cornhill.model.definition import Limit, Scope
from cornhill.model.events import Deleted, Order, Rejected, Trade, Unchanged
from cornhill.model.orders import Place
from cornhill.model.records import Audit, MarketState, account_id
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Side, opposite
from cornhill.venue import queries
from tests.core.venues import SYMBOL, open_engine
from tests.support.crowd.venue import DECIMALS, usual_connection
from tests.support.invariants import same
from tests.support.random_commands import blaming, random_entries
from tests.support.samples import sized
from tests.support.two_traders import sender

WHALE = account_id("whale")
SMALL_LOTS, LARGE_LOTS = 14, 4_000
COMMANDS_WATCHED = 60
HIDDEN = Shape(hidden=True)


class Twin:
    """The venue that `records` describe, where a whale with no lack of anything sends `terms`."""

    def __init__(self, records, terms, lots):
        self.engine = Engine(records)
        state = self.engine.state
        self.data = MarketData(state.markets, queries.all_working_orders(state), {})
        self.messages = []
        for feed in self.data.feeds.values():
            feed.listeners.add(self.messages.append)
        self.order = None
        self.has_held_an_auction = False
        fields = {name: getattr(terms, name) for name in Place.FIELDS}
        mine = {"account": WHALE, "connection": "whale", "quantity_lots": lots}
        self.first_commands = [*funding(), Place(**fields | mine)]

    def apply(self, command, time_ns):
        while self.engine.due_ns <= time_ns:
            self._apply(Tick(), self.engine.due_ns)
        self._apply(command, time_ns)

    def _apply(self, command, time_ns):
        events = self.engine.apply(command, time_ns)
        self.data.apply(events)
        self.has_held_an_auction |= {Trade, MarketState} <= set(map(type, events))
        for event in events:
            if isinstance(event, Order) and event.terms.account == WHALE:
                self.order = event

    @property
    def has_told(self):
        """An auction's price, like its indicative price, depends on all that is in the book."""
        reached = self.order.filled_lots + (self.order.terms.shape.display_lots or 0)
        return reached >= SMALL_LOTS or self.has_held_an_auction


def funding():
    limits = tuple(
        Limit(scope=Scope.TRADER, id="whale", currency=currency, notional=Decimal(10**9))
        for currency in ("USD", "DAI")
    )
    yield Define("ops", limits=limits, connections=(usual_connection("whale"),))
    yield OpenAccount("whale")
    for asset, decimals in DECIMALS.items():
        yield MoveFunds("ops", f"whale-{asset}", WHALE, asset, 10 ** (9 + decimals))


def hides_size(entry):
    order = entry.events[0] if isinstance(entry.command, Place) else None
    return (
        isinstance(order, Order)
        and order.book_pips
        and order.shown_lots < order.remaining_lots
        and order.terms.shape is not None
        and order.terms.shape.trigger_pips is None
    )


def compare(seed, records, entries):
    """The lots of the whale's order that traded while the twins agreed."""
    first, *others = entries
    twins = small, large = [Twin(records, first.command, n) for n in (SMALL_LOTS, LARGE_LOTS)]
    for twin in twins:
        for command in twin.first_commands:
            twin.apply(command, first.time_ns)
    filled_lots = 0
    for sequence, time_ns, command, _ in others if small.order and large.order else []:
        if small.has_told or large.has_told:
            break
        with blaming(seed, sequence - 1, first.command):
            same("the public messages", small.messages, large.messages)
        filled_lots = small.order.filled_lots
        for twin in twins:
            twin.apply(command, time_ns)
    return filled_lots


def comparisons(seed):
    """One for each order of a random run that rests with size hidden."""
    entries, engine, records = list(random_entries(seed, 800)), Engine(), {}
    for index, entry in enumerate(entries):
        if hides_size(entry):
            stored = [engine.counters(), *records.values()]
            yield compare(seed, stored, entries[index : index + COMMANDS_WATCHED])
        for event in engine.apply(entry.command, entry.time_ns):
            if isinstance(event, Deleted):
                del records[event.kind, event.key]
            elif not isinstance(event, Rejected | Unchanged | Audit):
                records[identity(event)] = event


def test_hidden_size_and_reserves_change_no_public_message_until_they_trade():
    fills = [lots for seed in range(sized(5, soak=100)) for lots in comparisons(seed)]
    assert sum(map(bool, fills)) > 10


@pytest.mark.parametrize(
    ("side", "type", "notional"),
    [
        (Side.BUY, OrderType.MARKET, 1),
        (Side.BUY, OrderType.MARKET, 10**9),  # so that it is funds that fall short
        (Side.SELL, OrderType.MARKET, 1),
        (Side.SELL, OrderType.LIMIT, 1),
    ],
)
def test_a_rejection_does_not_measure_what_is_hidden(side, type, notional):
    def rejection(hidden_pips, hidden_lots):
        engine, other = open_engine(), opposite(side)
        limit = Limit(scope=Scope.ACCOUNT, id=WHALE, currency="USD", notional=Decimal(notional))
        hidden = Place(*sender(other), SYMBOL, other, hidden_pips, hidden_lots, shape=HIDDEN)
        for command in OpenAccount("whale"), Define("ops", limits=(limit,)), hidden:
            engine.apply(command, 0)
        pips = 2 if type is OrderType.LIMIT else 0
        [rejected] = engine.apply(Place(WHALE, "whale", SYMBOL, side, pips, 1000, type=type), 0)
        return rejected.detail

    assert rejection(200, 10) == rejection(202, 20)
