"""Turns each command's events into public and private messages, as the command runs.

Listeners hold what they hear until it is durable. An error here never stops trading: depth is
rebuilt from the core, and every listener is told to start again.
"""

from collections.abc import Callable
from typing import final

import structlog

from cornhill.core.state import State
from cornhill.marketdata.feed import MarketData
from cornhill.model.entries import Event
from cornhill.model.events import Balance, Order, Trade
from cornhill.model.message import Message
from cornhill.model.reporting import fill_report, order_report
from cornhill.model.streams import BalanceMessage, FillMessage, OrderMessage, PhaseMessage
from cornhill.model.terms import Side
from cornhill.venue import queries

Listener = Callable[[object], None]

log = structlog.get_logger()


@final
class Publisher:
    def __init__(self, state: State, positions: dict[str, int]) -> None:
        self.state = state
        self.market_data = MarketData(state.markets, queries.all_working_orders(state), positions)
        self.listeners: dict[str, Listener] = {}  # by account
        self.observers: list[Callable[[Event], None]] = []  # of the events that are not messages
        self.resynchronisers: list[Callable[[], None]] = []
        self.errors = 0
        self.indicative: dict[str, tuple[int, str | None]] = {}  # with its sequence, by symbol

    def publish(self, events: list[Event]) -> None:
        try:
            self.market_data.apply(events)
            if self.listeners:
                self._tell_accounts(events)
            for event in events:
                if not isinstance(event, Message):
                    for observe in self.observers:
                        observe(event)
        except Exception:
            self.errors += 1
            log.exception("publishing failed: subscribers must resynchronise")
            self._resynchronise()

    def indicate(self) -> None:
        for symbol, feed in self.market_data.feeds.items():
            if feed.listener is not None:
                self.announce_phase(symbol)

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

    def _tell_accounts(self, events: list[Event]) -> None:
        """An account hears its fills, then its orders, then the balances that they changed."""
        state, listeners = self.state, self.listeners
        sequence = state.step.sequence
        purses: dict[tuple[str, str], None] = {}
        for event in events:
            if isinstance(event, Trade):
                self._tell_fill(event, event.taker_account, is_maker=False)
                self._tell_fill(event, event.maker_account, is_maker=True)
        for event in events:
            if isinstance(event, Order) and event.terms.account in listeners:
                account, market = event.terms.account, state.markets[event.terms.symbol]
                listeners[account](OrderMessage(sequence, order_report(event, market)))
                purses[account, market.quote if event.terms.side is Side.BUY else market.base] = (
                    None
                )
            elif isinstance(event, Balance) and event.account in listeners:
                purses[event.account, event.asset] = None
        for account, asset in purses:
            balance = queries.balance(state, account, asset)
            listeners[account](
                BalanceMessage(sequence, asset, balance.total, balance.held, balance.credit)
            )

    def _tell_fill(self, trade: Trade, account: str, is_maker: bool) -> None:
        listener = self.listeners.get(account)
        if listener is not None:
            fill = fill_report(trade, is_maker, self.state.markets[trade.symbol])
            listener(FillMessage(self.state.step.sequence, fill))

    def _resynchronise(self) -> None:
        for resynchronise in self.resynchronisers:
            resynchronise()
        feeds = self.market_data.feeds
        positions = {symbol: feed.seq + 1 for symbol, feed in feeds.items()}
        orders = queries.all_working_orders(self.state)
        self.market_data = MarketData(self.state.markets, orders, positions)
        self.market_data.moved.update(self.market_data.feeds)
