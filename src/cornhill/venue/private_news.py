"""Each account's private messages. They are only built while someone listens."""

from typing import final

from cornhill.core.state import State
from cornhill.marketdata.listeners import Listener, Listeners
from cornhill.model.entries import Event
from cornhill.model.events import Balance, Order, Position, Spent, Trade
from cornhill.model.margin import FundingRound, account_of, isolated_symbol
from cornhill.model.margin_news import Narrator, accounts_in
from cornhill.model.reporting import fill_report, order_report
from cornhill.model.streams import BalanceMessage, FillMessage, OrderMessage, PositionMessage
from cornhill.model.terms import Side
from cornhill.venue import queries
from cornhill.venue.derivatives import margin_queries


@final
class PrivateNews:
    def __init__(self, state: State, narrator: Narrator) -> None:
        self.state = state
        self.narrator = narrator
        self.listeners: dict[str, Listeners] = {}  # by account

    def attend(self, account: str, listener: Listener) -> None:
        self.listeners.setdefault(account, Listeners()).add(listener)

    def unattend(self, account: str, listener: Listener) -> None:
        if account in self.listeners:
            self.listeners[account].remove(listener)
            if not self.listeners[account]:
                del self.listeners[account]

    def tell(self, events: list[Event]) -> None:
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
                listeners[account].tell(OrderMessage(sequence, order_report(event, market)))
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
            listeners[account].tell(
                BalanceMessage(sequence, asset, balance.total, balance.held, balance.credit)
            )

    def _tell_margin(self, events: list[Event]) -> None:
        step, listeners = self.state.step, self.listeners
        for event in events:
            is_heard = any(account in listeners for account in accounts_in(event))
            if is_heard or isinstance(event, FundingRound):
                for news in self.narrator.tell(event, step.sequence, step.time_ns):
                    if news.message is not None and news.account in listeners:
                        listeners[news.account].tell(news.message)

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
            listeners[account].tell(PositionMessage(state.step.sequence, report))

    def _tell_fill(self, trade: Trade, account: str, is_maker: bool) -> None:
        if account in self.listeners:
            fill = fill_report(trade, is_maker, self.state.markets[trade.symbol])
            self.listeners[account].tell(FillMessage(self.state.step.sequence, fill))
