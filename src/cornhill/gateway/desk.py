"""Order entry, as every protocol shares it: policy, rate guard, command, the caller's result.

Each method runs its command at once, or raises `Refusal`. The protocol holds the answer until the
venue says that it is durable. A `submit_` method gives the command's events in place of a result.
"""

import time
from contextlib import suppress
from decimal import Decimal
from typing import Final, final

from cornhill.access.callers import Caller
from cornhill.access.rates import Guard
from cornhill.model.codes import Code
from cornhill.model.commanding import amend_command, amount_units, order_number, place_command
from cornhill.model.commands import CancelAll, OpenAccount, SetDeadMan
from cornhill.model.entries import Event
from cornhill.model.errors import CornhillError
from cornhill.model.events import Order, too_late, unknown_order, unknown_symbol
from cornhill.model.margin import AcknowledgeCall, MarginCall, MoveMargin, SetMarginTerms
from cornhill.model.margin_reports import CallReport, call_report
from cornhill.model.margin_requests import MarginTransferRequest, TermsRequest
from cornhill.model.market import smallest_unit
from cornhill.model.numbers import bounded
from cornhill.model.orders import Cancel, Place
from cornhill.model.policies import Action
from cornhill.model.records import MAX_ACCOUNTS
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reporting import accepted, order_reports, outcome, rejection
from cornhill.model.reports import Decision, OrderReport, Problem, Result
from cornhill.model.requests import AmendRequest, OrderRequest
from cornhill.model.times import to_text
from cornhill.store.queries import RATE_TRIP, OrderById
from cornhill.venue import queries
from cornhill.venue.derivatives import margin_queries
from cornhill.venue.sequencer import Sequencer
from cornhill.venue.venue import Venue

MAX_DEAD_MAN_SECONDS: Final = 86_400
TRADE: Final = Action.ORDERS_WRITE


@final
class Desk:
    def __init__(self, venue: Venue) -> None:
        self.venue = venue
        self.sequencer: Sequencer = venue.sequencer
        self.state = venue.state
        self.markets = venue.markets

    def open_account(self, caller: Caller) -> None:
        """An account exists from its first use."""
        if caller.account not in self.state.accounts:
            if len(self.state.labels.get(caller.trader, [])) >= MAX_ACCOUNTS:
                self.take_token(caller, caller.orders)  # or each refusal would cost a journal write
            command = OpenAccount(caller.trader, caller.label)
            accepted(self.sequencer.submit(command), self.markets)

    def place(self, caller: Caller, request: OrderRequest, session: str = "") -> Result:
        """An order with a `session` is cancelled when that ends."""
        return outcome(self.submit_place(caller, request, session), self.markets)

    def submit_place(self, caller: Caller, request: OrderRequest, session: str) -> list[Event]:
        command = self._terms(caller, request, session)
        return accepted(self.sequencer.submit(command), self.markets)

    def check(self, caller: Caller, request: OrderRequest) -> Decision:
        terms = self._terms(caller, request, "")
        return queries.check(self.state, terms, self.sequencer.catch_up())

    def _terms(self, caller: Caller, request: OrderRequest, session: str) -> Place:
        caller.rights.require(TRADE, request.symbol)
        self.take_token(caller, caller.orders)
        if request.counterparty is not None:
            other = request.counterparty
            label = queries.label_to_cross(self.state, caller.account, caller.connection, other)
            if label is not None:
                caller.rights.under(label).require(TRADE, request.symbol)
        market = self.markets.get(request.symbol)
        return place_command(request, caller.account, caller.connection, market, session)

    def amend(self, caller: Caller, order_id: str | int, request: AmendRequest) -> Result:
        return outcome(self.submit_amend(caller, order_id, request), self.markets)

    def submit_amend(
        self, caller: Caller, order_id: str | int, request: AmendRequest
    ) -> list[Event]:
        self.take_token(caller, caller.orders)
        number = order_number(order_id)
        market = queries.market_of_order(self.state, caller.account, number)
        caller.rights.require(TRADE, None if market is None else market.symbol)
        command = amend_command(request, caller.account, caller.connection, number, market)
        return accepted(self.sequencer.submit(command), self.markets)

    def cancel(self, caller: Caller, order_id: str | int) -> Result:
        return outcome(self.submit_cancel(caller, order_id), self.markets)

    def submit_cancel(self, caller: Caller, order_id: str | int) -> list[Event]:
        caller.rights.require(TRADE)
        self.take_token(caller, caller.cancels)
        command = Cancel(caller.account, caller.connection, order_number(order_id))
        return accepted(self.sequencer.submit(command, is_urgent=True), self.markets)

    def cancel_all(self, caller: Caller, symbol: str | None) -> list[OrderReport]:
        caller.rights.require(TRADE)
        self.take_token(caller, caller.cancels)
        command = CancelAll(caller.account, caller.connection, symbol)
        events = self.sequencer.submit(command, is_urgent=True)
        return order_reports(accepted(events, self.markets), self.markets)

    def set_dead_man(self, caller: Caller, seconds: Decimal) -> str | None:
        """When the account's orders will be cancelled, by the exchange's clock; None for never."""
        caller.rights.require(TRADE)
        self.take_token(caller, caller.cancels)
        timeout_ns = self.venue.time_travel.span_ns(_timeout(seconds))
        command = SetDeadMan(caller.account, caller.connection, timeout_ns)
        accepted(self.sequencer.submit(command, is_urgent=True), self.markets)
        return to_text(self.state.step.time_ns + timeout_ns) if timeout_ns else None

    def choose_terms(self, caller: Caller, request: TermsRequest) -> None:
        caller.rights.require(TRADE)
        for symbol in request.leverage:
            caller.rights.require(TRADE, symbol)
        self.take_token(caller, caller.orders)
        terms = request.applied_to(self.state.clearing.terms_of(caller.account))
        accepted(self.sequencer.submit(SetMarginTerms(caller.trader, terms)), self.markets)

    def move_margin(self, caller: Caller, request: MarginTransferRequest) -> None:
        caller.rights.require(TRADE, request.symbol)
        self.take_token(caller, caller.orders)
        market = self.markets.get(request.symbol)
        if market is None:
            raise rejection(unknown_symbol(request.symbol), self.markets)
        units = amount_units(request.amount, market.quote, self.state.assets)
        command = MoveMargin(caller.account, market.symbol, units, request.id or "")
        accepted(self.sequencer.submit(command), self.markets)

    def acknowledge(self, caller: Caller, call_id: str) -> CallReport:
        caller.rights.require(TRADE)
        self.take_token(caller, caller.cancels)
        self.sequencer.catch_up()
        for id, call in margin_queries.open_calls(self.state, caller.account, None).items():
            if str(id) == call_id:
                command = AcknowledgeCall(caller.account, id)
                events = accepted(self.sequencer.submit(command), self.markets)
                changed = [each for each in events if isinstance(each, MarginCall)]
                unit = smallest_unit(self.state.assets[call.currency])
                return call_report(changed[0] if changed else call, unit)
        raise refusal(Code.NOT_FOUND, f"this account has no open margin call {call_id[:40]}")

    def told(self, refused: Refusal) -> Problem:
        """The problem to answer an item or operation with, counted for the metrics."""
        self.venue.monitor.refused(refused.problem.code)
        return refused.problem

    async def find(self, caller: Caller, order_id: str | int) -> Order:
        """Any order that the account ever had: the store knows those that the core forgot."""
        number = order_number(order_id)
        order = queries.order(self.state, caller.account, number)
        if order is None and number <= self.state.step.order_id:
            order = await self.venue.ask(OrderById(caller.account, number))
        if order is None:
            raise rejection(unknown_order(number), self.markets)
        return order

    async def explain(self, caller: Caller, order_id: str | int, refused: Refusal) -> Refusal:
        """An amend or cancel of a forgotten order is too late, though the core cannot know it."""
        if refused.problem.code is not Code.UNKNOWN_ORDER:
            return refused
        try:
            return rejection(too_late(await self.find(caller, order_id)), self.markets)
        except Refusal as final_word:
            return final_word

    def unreadable(self, caller: Caller, malformed: Refusal) -> Refusal:
        """A request with a bad structure takes a token too, and an empty bucket is told first."""
        try:
            self.take_token(caller, caller.orders)
        except Refusal as limited:
            return limited
        return malformed

    def take_token(self, caller: Caller, guard: Guard) -> None:
        wait = guard.take(time.monotonic())
        if wait:
            who = {"connection": caller.connection, "trader": caller.trader}
            self.venue.history.observe(RATE_TRIP, who, key=caller.connection)
            detail = f"too many requests: the next fits in {wait:.3f} s"
            refused = refusal(Code.RATE_LIMITED, detail)
            refused.problem.retry_after = round(wait, 6)
            raise refused


def _timeout(seconds: Decimal) -> Decimal:
    with suppress(CornhillError):
        if 0 <= bounded(seconds, "timeout") <= MAX_DEAD_MAN_SECONDS:
            return seconds
    raise refusal(Code.MALFORMED, f"timeout is from 0 to {MAX_DEAD_MAN_SECONDS} seconds")
