"""Turns each command's events into public and private messages, as the command runs.

Listeners hold what they hear until it is durable. An error here never stops trading: depth is
rebuilt from the core, and every listener is told to start again.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import final

import structlog

from cornhill.core.state import State
from cornhill.marketdata.feed import MarketData
from cornhill.marketdata.listeners import Listener
from cornhill.model.entries import Event
from cornhill.model.events import DEBT, Payment
from cornhill.model.fix import FixRecord
from cornhill.model.margin_news import Narrator
from cornhill.model.message import Message
from cornhill.model.streams import (
    PhaseMessage,
)
from cornhill.venue import queries
from cornhill.venue.derivatives.alerts import Alerts
from cornhill.venue.private_news import PrivateNews
from cornhill.venue.recovery import Published
from cornhill.wire.fix.members import Members
from cornhill.wire.fix.reporter import Reporter

log = structlog.get_logger()


@final
class Publisher:
    def __init__(self, state: State, published: Published) -> None:
        self.state = state
        orders = queries.all_working_orders(state)
        self.market_data = MarketData(state.markets, orders, published.positions)
        self.restore_sessions(published.fix)
        narrator = Narrator(state.markets.__getitem__, state.assets.__getitem__)
        self.accounts = PrivateNews(state, narrator)
        self.alerts = Alerts(state, narrator)
        # Of the events that are not messages.
        self.observers: list[Callable[[Event], None]] = [self.alerts.observe]
        self.refreshers: list[Callable[[], None]] = []  # called a few times a second, if busy
        self.resynchronisers: list[Callable[[], None]] = []
        self.errors = 0
        self.indicative: dict[str, tuple[int, str | None]] = {}  # with its sequence, by symbol

    def publish(self, events: list[Event]) -> None:
        try:
            if self.members.accounts:
                self.reporter.follow(events, time.time_ns())
            self.market_data.apply(events)
            if self.accounts.listeners:
                self.accounts.tell(events)
            for event in events:
                if not isinstance(event, Message):
                    for observe in self.observers:
                        observe(event)
                elif isinstance(event, Payment) and event.payer == DEBT:
                    self.alerts.observe(event)
        except Exception:
            self.errors += 1
            log.exception("publishing failed: subscribers must resynchronise")
            self._resynchronise()

    def restore_sessions(self, records: list[FixRecord]) -> None:
        """Start every FIX session afresh from these records. None may be logged on."""
        self.members = Members(records, partial(queries.working_orders, self.state))
        self.reporter = Reporter(self.members, self.state.markets)

    def take_records(self) -> list[object]:
        """What must commit with the commands since it was last called."""
        return [*self.market_data.take_positions(), *self.members.take_records()]

    def follow(self, symbol: str, listener: Listener) -> None:
        """Hear a market's public messages, until `unfollow` or until told to resynchronise."""
        self.market_data.feeds[symbol].listeners.add(listener)

    def unfollow(self, symbol: str, listener: Listener) -> None:
        self.market_data.feeds[symbol].listeners.remove(listener)

    def indicate(self) -> None:
        for symbol, feed in self.market_data.feeds.items():
            if feed.listeners:
                self.announce_phase(symbol)
        for refresh in self.refreshers:
            refresh()

    def announce_phase(self, symbol: str) -> PhaseMessage:
        """A market's phase and indicative price, which its subscribers hear if either is news."""
        phase, price = self.state.books[symbol].state.trading, self.indicative_price(symbol)
        self.market_data.feeds[symbol].set_phase(phase, price)
        return PhaseMessage(symbol, phase, price)

    def indicative_price(self, symbol: str) -> str | None:
        """Working one out reads the whole crossed book, so it is kept until the next command."""
        sequence = self.state.step.sequence
        known = self.indicative.get(symbol)
        if known is None or known[0] != sequence:
            known = self.indicative[symbol] = sequence, queries.indicative_price(self.state, symbol)
        return known[1]

    def _resynchronise(self) -> None:
        for resynchronise in self.resynchronisers:
            resynchronise()
        feeds = self.market_data.feeds
        positions = {symbol: feed.seq + 1 for symbol, feed in feeds.items()}
        orders = queries.all_working_orders(self.state)
        self.market_data = MarketData(self.state.markets, orders, positions)
        self.market_data.moved.update(self.market_data.feeds)
