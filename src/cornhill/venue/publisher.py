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
from cornhill.model.entries import Event
from cornhill.model.events import DEBT, Balance, Order, Payment, Position, Spent, Trade
from cornhill.model.fix import FixRecord
from cornhill.model.margin import FundingRound, account_of, isolated_symbol
from cornhill.model.margin_news import Narrator, accounts_in
from cornhill.model.message import Message
from cornhill.model.reporting import fill_report, order_report
from cornhill.model.streams import (
    BalanceMessage,
    FillMessage,
    OrderMessage,
    PhaseMessage,
    PositionMessage,
)
from cornhill.model.terms import Side
from cornhill.venue import queries
from cornhill.venue.derivatives import margin_queries
from cornhill.venue.derivatives.alerts import Alerts
from cornhill.venue.recovery import Published
from cornhill.wire.fix.members import Members
from cornhill.wire.fix.reporter import Reporter

Listener = Callable[[object], None]

log = structlog.get_logger()


@final
class Publisher:
    def __init__(self, state: State, published: Published) -> None:
        self.state = state
        orders = queries.all_working_orders(state)
        self.market_data = MarketData(state.markets, orders, published.positions)
        self.restore_sessions(published.fix)
        self.followers: dict[str, list[Listener]] = {}  # by symbol
        self.attendants: dict[str, list[Listener]] = {}  # by account
        self.listeners: dict[str, Listener] = {}  # the same, each account's as one
        self.narrator = Narrator(state.markets.__getitem__, state.assets.__getitem__)
        self.alerts = Alerts(state, self.narrator)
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
            if self.listeners:
                self._tell_accounts(events)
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
        followers = self.followers.get(symbol, [])
        if listener not in followers:
            self._set_followers(symbol, [*followers, listener])

    def unfollow(self, symbol: str, listener: Listener) -> None:
        followers = self.followers.get(symbol, [])
        self._set_followers(symbol, [each for each in followers if each != listener])

    def attend(self, account: str, listener: Listener) -> None:
        """Hear an account's private messages, until `unattend`."""
        self._set_attendants(account, [*self.attendants.get(account, []), listener])

    def unattend(self, account: str, listener: Listener) -> None:
        attendants = self.attendants.get(account, [])
        self._set_attendants(account, [each for each in attendants if each != listener])

    def indicate(self) -> None:
        for symbol, feed in self.market_data.feeds.items():
            if feed.listener is not None:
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

    def _set_followers(self, symbol: str, followers: list[Listener]) -> None:
        self.followers[symbol] = followers
        feed = self.market_data.feeds[symbol]
        feed.listener = partial(_tell_all, followers) if followers else None

    def _set_attendants(self, account: str, attendants: list[Listener]) -> None:
        self.attendants[account] = attendants
        is_alone = len(attendants) == 1
        self.listeners[account] = attendants[0] if is_alone else partial(_tell_all, attendants)
        if not attendants:
            del self.attendants[account], self.listeners[account]

    def _tell_accounts(self, events: list[Event]) -> None:
        """An account hears its fills, its orders, margin news, positions and then balances."""
        state, listeners = self.state, self.listeners
        sequence = state.step.sequence
        purses: dict[tuple[str, str], None] = {}
        others: list[Event] = []
        for event in events:
            if isinstance(event, Trade):
                self._tell_fill(event, event.taker_account, is_maker=False)
                self._tell_fill(event, event.maker_account, is_maker=True)
        for event in events:
            if isinstance(event, Order) and event.terms.account in listeners:
                account, market = event.terms.account, state.markets[event.terms.symbol]
                listeners[account](OrderMessage(sequence, order_report(event, market)))
                is_in_quote = market.is_contract or event.terms.side is Side.BUY
                purses[account, market.quote if is_in_quote else market.base] = None
            elif isinstance(event, Balance):
                account = event.account
                if ":" in account:  # an isolated position's
                    account = account_of(account)
                    others.append(event)
                if account in listeners:
                    purses[account, event.asset] = None
            elif not isinstance(event, (Order, Trade, Spent)):
                others.append(event)
        if others:
            self._tell_margin(others)
            self._tell_positions(others)
        for account, asset in purses:
            balance = queries.balance(state, account, asset)
            listeners[account](
                BalanceMessage(sequence, asset, balance.total, balance.held, balance.credit)
            )

    def _tell_margin(self, events: list[Event]) -> None:
        step, listeners = self.state.step, self.listeners
        for event in events:
            is_heard = any(account in listeners for account in accounts_in(event))
            if is_heard or isinstance(event, FundingRound):
                for news in self.narrator.tell(event, step.sequence, step.time_ns):
                    if news.message is not None and news.account in listeners:
                        listeners[news.account](news.message)

    def _tell_positions(self, events: list[Event]) -> None:
        state, listeners = self.state, self.listeners
        changed: dict[tuple[str, str], Position | None] = {}
        for event in events:
            if isinstance(event, Position) and event.account in listeners:
                changed[event.account, event.symbol] = event
            elif isinstance(event, Balance) and account_of(event.account) in listeners:
                account, symbol = account_of(event.account), isolated_symbol(event.account) or ""
                if account in state.clearing.contracts[symbol].holders:
                    changed.setdefault((account, symbol), None)
        for (account, symbol), record in changed.items():
            report = margin_queries.position_in(state, account, symbol)
            if record is not None:  # the core has already forgotten a closed one
                report.realized = state.markets[symbol].quote_unit.text(record.realized)
            listeners[account](PositionMessage(state.step.sequence, report))

    def _tell_fill(self, trade: Trade, account: str, is_maker: bool) -> None:
        listener = self.listeners.get(account)
        if listener is not None:
            fill = fill_report(trade, is_maker, self.state.markets[trade.symbol])
            listener(FillMessage(self.state.step.sequence, fill))

    def _resynchronise(self) -> None:
        for resynchronise in self.resynchronisers:
            resynchronise()
        self.followers = {}
        feeds = self.market_data.feeds
        positions = {symbol: feed.seq + 1 for symbol, feed in feeds.items()}
        orders = queries.all_working_orders(self.state)
        self.market_data = MarketData(self.state.markets, orders, positions)
        self.market_data.moved.update(self.market_data.feeds)


def _tell_all(listeners: list[Listener], message: object) -> None:
    for listener in listeners:
        listener(message)
