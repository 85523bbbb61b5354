"""The exchange as a library: the server's core and gate, with no server, files or real clock."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any, final

import msgspec

from cornhill.core.engine import Engine
from cornhill.core.state import State
from cornhill.model import venue_file
from cornhill.model.checksum import CHECKED_LEVELS, checksum, side_text
from cornhill.model.codes import Code
from cornhill.model.commanding import (
    amend_command,
    amount_units,
    fine_units,
    order_number,
    place_command,
)
from cornhill.model.commands import (
    CancelAll,
    Command,
    Define,
    MoveFunds,
    OpenAccount,
    SetIndexValue,
    Tick,
)
from cornhill.model.entries import Event
from cornhill.model.events import unknown_order, unknown_symbol
from cornhill.model.margin_reports import PositionReport
from cornhill.model.market import Market
from cornhill.model.message import Message
from cornhill.model.options import (
    ChainRequest,
    GreeksReport,
    NoticeReport,
    NoticeRequest,
    OptionReport,
    WhatIfReport,
    WhatIfRequest,
)
from cornhill.model.orders import Cancel, Place
from cornhill.model.records import account_id
from cornhill.model.refusals import refusal
from cornhill.model.reporting import accepted, order_report, order_reports, outcome, rejection
from cornhill.model.reports import AccountReport, BookReport, Decision, OrderReport, Result
from cornhill.model.requests import AmendRequest, OrderRequest
from cornhill.model.times import to_datetime, to_ns, to_text
from cornhill.venue import queries
from cornhill.venue.derivatives import margin_queries, option_queries, what_if
from cornhill.venue.derivatives.pricer import Pricer, indices_moved
from cornhill.venue.hours import check_schedules
from cornhill.venue.timekeeper import Timekeeper


@final
class Exchange:
    """The same calls always give the same results. Time moves only by `advance`."""

    def __init__(self, definition: str) -> None:
        """`definition` is the text of a `venue.toml`. Time begins at its `start`, or in 1970."""
        seed = venue_file.parse(definition)
        start = None if seed.settings is None else seed.settings.start
        self._engine = Engine()
        self._timekeeper = Timekeeper(self._engine)
        self._now_ns = 0 if start is None else to_ns(start)
        self.state: State = self._engine.state  # to read only
        self.markets: dict[str, Market] = self.state.markets
        self._pricer = Pricer(self.state, self.submit)
        self.listener: Callable[[list[Event]], None] | None = None  # hears each command's events
        accepted(self.submit(seed), self.markets)

    def trader(self, name: str, label: str = "main") -> "Trader":
        """One of a trader's accounts, which exists from now on."""
        accepted(self.submit(OpenAccount(name, label)), self.markets)
        return Trader(self, name, label)

    def submit(self, command: Command) -> list[Event]:
        """Run any command and return its events, in pips and lots. This is the fast way in."""
        if isinstance(command, Message):
            return self._apply(command, self._now_ns)
        return self._operate(command)

    def set_index(self, name: str, value: Decimal | str | int) -> list[Event]:
        """Post a manual index's value. Marks move and margin is checked before it returns."""
        command = SetIndexValue("ops", name, fine_units(_read(value, Decimal), "value"))
        return accepted(self.submit(command), self.markets)

    def list_chain(self, **fields: object) -> list[str]:
        """List an option for each expiry, strike and right, or change its terms. Gives symbols."""
        request: ChainRequest = _read(fields, ChainRequest)
        listings = request.listings()
        accepted(self.submit(Define("ops", markets=listings)), self.markets)
        return [listing.symbol for listing in listings]

    def chain(self, index: str) -> list[OptionReport]:
        """The options on an index that have not settled, by symbol."""
        symbols = option_queries.options_on(self.state, index)
        return [option_queries.option(self._pricer, each, self._now_ns) for each in symbols]

    def book(self, symbol: str, depth: int | None = None) -> BookReport:
        """With no feed to count, `seq` is the number of commands so far."""
        state = self.state
        book = state.books.get(symbol)
        if book is None:
            raise rejection(unknown_symbol(symbol), self.markets)
        wanted = None if depth is None else max(depth, CHECKED_LEVELS)
        bids = queries.levels(book.bids, book.market, wanted)
        asks = queries.levels(book.asks, book.market, wanted)
        check = checksum(side_text(bids), side_text(asks))
        return BookReport(symbol, state.step.sequence, bids[:depth], asks[:depth], check)

    @property
    def now(self) -> datetime:
        return to_datetime(self._now_ns)

    def advance(self, to: datetime) -> list[Event]:
        """Move time forward, and return the events of everything that was due on the way."""
        time_ns = to_ns(to)
        if time_ns < self._now_ns:
            detail = f"time only moves forward from {to_text(self._now_ns)}"
            raise refusal(Code.WRONG_SETTING, detail)
        self._now_ns = time_ns
        return self._run_due(time_ns) + self._price(indices_moved(self.state, Tick(), []))

    def _operate(self, command: Command) -> list[Event]:
        if isinstance(command, Define):
            check_schedules(command)
        events = self._apply(command, self._now_ns)
        if isinstance(command, Define):
            events = events + self._run_due(self._now_ns)
        return events + self._price(indices_moved(self.state, command, events))

    def _price(self, indices: list[str]) -> list[Event]:
        return [event for index in indices for event in self._pricer.price(index, self._now_ns)]

    def _apply(self, command: Command, time_ns: int) -> list[Event]:
        events = self._engine.apply(command, time_ns)
        if self.listener is not None:
            self.listener(events)
        return events

    def _run_due(self, time_ns: int) -> list[Event]:
        events: list[Event] = []
        while (due := self._timekeeper.next(time_ns)) is not None:
            events += self._apply(due[0], due[1])
        return events


@final
class Trader:
    """An account, with the fields and answers of the HTTP API. A rejection raises `Refusal`."""

    def __init__(self, exchange: Exchange, name: str, label: str) -> None:
        self.id = account_id(name, label)
        self.name = name
        self.label = label
        self._exchange = exchange
        self._state = exchange.state

    def deposit(self, asset: str, amount: Decimal | str | int) -> None:
        """A negative amount withdraws."""
        units = amount_units(_read(amount, Decimal), asset, self._state.assets)
        transfer_id = f"deposit-{self._state.step.sequence}"
        command = MoveFunds(self.name, transfer_id, self.id, asset, units)
        accepted(self._exchange.submit(command), self._state.markets)

    def place(self, **fields: object) -> Result:
        return self._outcome(self._terms(fields))

    def check(self, **fields: object) -> Decision:
        """What `place` would decide, with nothing changed."""
        return queries.check(self._state, self._terms(fields), self._exchange._now_ns)

    def amend(self, order_id: str | int, **fields: object) -> Result:
        request, number = _read(fields, AmendRequest), order_number(order_id)
        market = queries.market_of_order(self._state, self.id, number)
        return self._outcome(amend_command(request, self.id, self.name, number, market))

    def cancel(self, order_id: str | int) -> Result:
        return self._outcome(Cancel(self.id, self.name, order_number(order_id)))

    def cancel_all(self, symbol: str | None = None) -> list[OrderReport]:
        markets = self._state.markets
        events = self._exchange.submit(CancelAll(self.id, self.name, symbol))
        return order_reports(accepted(events, markets), markets)

    def order(self, order_id: str | int) -> OrderReport:
        order = queries.order(self._state, self.id, order_number(order_id))
        if order is None:
            raise rejection(unknown_order(order_id), self._state.markets)
        return order_report(order, self._state.markets[order.terms.symbol])

    def orders(self, symbol: str | None = None) -> list[OrderReport]:
        """The working ones, oldest first."""
        orders: list[Event] = list(queries.working_orders(self._state, self.id, symbol))
        return order_reports(orders, self._state.markets)

    def account(self) -> AccountReport:
        return queries.account(
            self._state, self.name, self.label, self.name, self._exchange._now_ns
        )

    def positions(self) -> list[PositionReport]:
        return margin_queries.positions(self._state, self.id)

    def greeks(self) -> list[GreeksReport]:
        """Netted for each index on which it has a position."""
        return option_queries.greeks(self._exchange._pricer, self.id)

    def what_if(self, **fields: object) -> WhatIfReport:
        """The margin of positions that it might hold, with nothing changed."""
        return what_if.margin(self._state, self.id, _read(fields, WhatIfRequest))

    def give_notice(self, symbol: str, **fields: object) -> list[NoticeReport]:
        """To exercise or to abandon. It replaces any in that market, and gives all that stand."""
        request: NoticeRequest = _read(fields, NoticeRequest)
        markets = self._state.markets
        accepted(self._exchange.submit(request.command(self.id, symbol, markets)), markets)
        return self.notices()

    def notices(self) -> list[NoticeReport]:
        return option_queries.notices(self._state, self.id)

    def _terms(self, fields: dict[str, object]) -> Place:
        request: OrderRequest = _read(fields, OrderRequest)
        return place_command(request, self.id, self.name, self._state.markets.get(request.symbol))

    def _outcome(self, command: Command) -> Result:
        markets = self._state.markets
        return outcome(accepted(self._exchange.submit(command), markets), markets)


def _read(value: object, cls: type) -> Any:
    try:
        return msgspec.convert(value, cls)
    except msgspec.ValidationError as error:
        raise refusal(Code.MALFORMED, str(error)) from None
