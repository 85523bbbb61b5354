"""What a simulation records. Its numbers are floats, for analysis; the exchange's stay exact."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cornhill.model.entries import Event
from cornhill.model.events import Trade
from cornhill.model.reporting import fill_report, trade_report
from cornhill.model.reports import FillReport, Problem
from cornhill.model.terms import Side
from cornhill.model.times import to_datetime
from cornhill.venue.exchange import Exchange, Trader

Table = dict[str, list[Any]]
"""A list for each column, as `pandas.DataFrame` and its peers take it."""


def _table(columns: str) -> Table:
    return {column: [] for column in columns.split()}


def _add(table: Table, *row: object) -> None:
    for column, value in zip(table.values(), row, strict=True):
        column.append(value)


@dataclass(frozen=True)
class Results:
    trades: Table
    quotes: Table
    fills: Table
    equity: Table
    refusals: Table

    def copy(self) -> "Results":
        tables = vars(self).values()
        return Results(*({name: column.copy() for name, column in t.items()} for t in tables))


class Recorder:
    def __init__(self, exchange: Exchange, currency: str) -> None:
        self.results = Results(
            trades=_table("time symbol trade_id side price quantity buyer seller"),
            quotes=_table("time symbol bid bid_size ask ask_size"),
            fills=_table("time agent symbol trade_id order_id side price quantity fee liquidity"),
            equity=_table("time agent equity"),
            refusals=_table("time agent code detail"),
        )
        self._exchange = exchange
        self._currency = currency
        self._agents: dict[str, Trader] = {}  # by account
        self._unseen: dict[str, list[FillReport]] = {}
        self._sampled_at: datetime | None = None
        exchange.listener = self._hear

    def watch(self, agent: Trader) -> None:
        self._agents[agent.id], self._unseen[agent.id] = agent, []

    def take_fills(self, agent: Trader) -> list[FillReport]:
        fills, self._unseen[agent.id] = self._unseen[agent.id], []
        return fills

    def refused(self, agent: Trader, problem: Problem) -> None:
        now = self._exchange.now
        _add(self.results.refusals, now, agent.name, problem.code.value, problem.detail)

    def sample(self) -> None:
        """Every market's best prices and every agent's equity, once for any one time."""
        now = self._exchange.now
        if now == self._sampled_at:
            return
        self._sampled_at = now
        prices = {self._currency: 1.0}
        for symbol, market in self._exchange.markets.items():
            book, nothing = self._exchange.book(symbol, 1), (math.nan, math.nan)
            bid, bid_size = map(float, book.bids[0] if book.bids else nothing)
            ask, ask_size = map(float, book.asks[0] if book.asks else nothing)
            _add(self.results.quotes, now, symbol, bid, bid_size, ask, ask_size)
            if not market.is_contract and market.quote == self._currency:
                last = float(market.pip.text(self._exchange.state.books[symbol].reference_pips))
                if price := (bid + ask) / 2 if book.bids and book.asks else last:
                    prices.setdefault(market.base, price)
        for agent in self._agents.values():
            _add(self.results.equity, now, agent.name, _equity(agent, prices))

    def _hear(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Trade):
                self._record(event)

    def _record(self, trade: Trade) -> None:
        market, time = self._exchange.markets[trade.symbol], to_datetime(trade.time_ns)
        accounts = (trade.taker_account, trade.maker_account)
        names = [self._exchange.state.accounts[account].trader for account in accounts]
        public = trade_report(trade, market)
        terms = (float(public.price), float(public.quantity))
        sides = names if trade.taker_side is Side.BUY else reversed(names)
        _add(self.results.trades, time, trade.symbol, trade.id, public.side.value, *terms, *sides)
        for is_maker, account in zip((False, True), accounts, strict=True):
            if account in self._agents:
                fill = fill_report(trade, is_maker, market)
                self._unseen[account].append(fill)
                who = (time, names[is_maker], trade.symbol, trade.id, int(fill.order_id))
                cost = (float(fill.fee), fill.liquidity.value)
                _add(self.results.fills, *who, fill.side.value, *terms, *cost)


def _equity(agent: Trader, prices: dict[str, float]) -> float:
    """Balances at their prices, and positions at their marks. NaN if a holding has no price."""
    account = agent.account()
    amounts = [(asset, float(balance.total)) for asset, balance in account.balances.items()]
    amounts += [(each.currency, float(each.equity) - float(each.cash)) for each in account.margin]
    return math.fsum(amount * prices.get(asset, math.nan) for asset, amount in amounts if amount)
