"""The core's margin events as news: what the private stream, the history and the outbox all tell.

Everything here follows from the events alone, so what is read later is what was heard live.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Final, NamedTuple

from msgspec import Struct

from cornhill.model import margin_reports as reports
from cornhill.model import streams
from cornhill.model.definition import Asset
from cornhill.model.entries import Event
from cornhill.model.events import DEBT, Payment, Position
from cornhill.model.margin import (
    CallState,
    Closeout,
    Deleveraged,
    FundingRound,
    MarginCall,
    Obligation,
    Plan,
    PlanState,
    Settlement,
    Window,
    account_of,
)
from cornhill.model.market import Market, smallest_unit
from cornhill.model.numbers import Unit
from cornhill.model.terms import PostingKind, opposite
from cornhill.model.times import NEVER_NS, to_ns, to_text

RATE: Final = Unit(Fraction(1, 10**10))
"""Funding rates are counted in this."""


class News(NamedTuple):
    name: str
    """The resource and operation of its outbox event."""
    report: Struct
    account: str = ""
    symbol: str = ""
    message: streams.MarginMessage | None = None
    """For the account's stream and history."""
    id: int = 0
    """Of a call, plan or obligation, whose later news replaces the earlier in the history."""


def accounts_in(event: Event) -> tuple[str, ...]:
    """Those whose stream may carry news of it."""
    if isinstance(event, Payment):
        return account_of(event.payer), account_of(event.payee)
    if isinstance(event, MarginCall | Plan):
        return (account_of(event.owner),)
    if isinstance(event, Deleveraged):
        return event.account, event.counterparty
    return (event.account,) if isinstance(event, Closeout | Obligation) else ()


class Narrator:
    """Must be told of a funding round before its payments, and of a window only if it waits."""

    def __init__(self, market: Callable[[str], Market], asset: Callable[[str], Asset]) -> None:
        self._market = market
        self._asset = asset
        self._rounds: dict[str, reports.FundingReport] = {}

    def tell(self, event: Event, sequence: int, time_ns: int) -> list[News]:
        match event:
            case Payment():
                return self._payment(event, sequence, time_ns)
            case Position():
                return [self._position(event)]
            case MarginCall():
                return [self._call(event, sequence)]
            case Plan():
                return [self._plan(event, sequence)]
            case Deleveraged():
                return self._deleveraged(event, sequence, time_ns)
            case Closeout():
                return [self._closeout(event, sequence, time_ns)]
            case FundingRound():
                return [self._round(event)]
            case Settlement():
                report = reports.settlement_report(event, self._market(event.symbol))
                return [News("settlement:priced", report)]
            case Obligation():
                return [self._obligation(event, sequence)]
            case Window():
                return [News("settlement:waiting", reports.waiting_report(event))]
        return []

    def _position(self, position: Position) -> News:
        market = self._market(position.symbol)
        quantity, money = market.lot.text(position.lots), market.quote_unit.text
        report = reports.PositionChange(
            position.account,
            market.symbol,
            quantity,
            money(position.cost),
            money(position.realized),
        )
        return News("position:updated" if position.lots else "position:closed", report)

    def _call(self, call: MarginCall, sequence: int) -> News:
        report = reports.call_report(call, smallest_unit(self._asset(call.currency)))
        name = "call:opened" if call.state is CallState.OPEN else f"call:{call.state}"
        message = streams.CallMessage(sequence, report)
        return News(name, report, report.account, report.symbol or "", message, call.id)

    def _plan(self, plan: Plan, sequence: int) -> News:
        report = reports.liquidation_report(plan, self._market(plan.symbol))
        operation = "planned" if plan.state is PlanState.PENDING else plan.state
        message = streams.LiquidationMessage(sequence, report)
        return News(
            f"liquidation:{operation}", report, report.account, plan.symbol, message, plan.id
        )

    def _obligation(self, owed: Obligation, sequence: int) -> News:
        report = reports.obligation_report(owed, self._market(owed.symbol))
        name = "settlement:delivered" if owed.is_delivered else "settlement:owed"
        message = streams.ObligationMessage(sequence, report)
        return News(name, report, owed.account, owed.symbol, message, owed.id)

    def _deleveraged(self, event: Deleveraged, sequence: int, time_ns: int) -> list[News]:
        """Neither side learns who the other is."""
        market, news = self._market(event.symbol), []
        quantity, price = market.lot.text(event.lots), market.pip.text(event.price_pips)
        for account, side, plan in (
            (event.account, event.side, str(event.plan) if event.plan else None),
            (event.counterparty, opposite(event.side), None),
        ):
            report = reports.DeleveragingReport(
                account, event.symbol, side, quantity, price, plan, to_text(time_ns)
            )
            message = streams.DeleveragingMessage(sequence, report)
            news.append(News("position:deleveraged", report, account, event.symbol, message))
        return news

    def _round(self, event: FundingRound) -> News:
        report = self._rounds[event.symbol] = reports.FundingReport(
            symbol=event.symbol,
            time=to_text(event.time_ns),
            rate=RATE.text(event.rate),
            premium=RATE.text(event.premium),
            cap=RATE.text(event.cap),
            mark_price=self._market(event.symbol).pip.text(event.mark_pips),
            samples=event.samples,
        )
        return News("funding:rated", report)

    def _payment(self, payment: Payment, sequence: int, time_ns: int) -> list[News]:
        """Gains on trades and fees are told as fills, and in the ledger."""
        account, units = account_of(payment.payee), payment.amount
        if not account.isdigit():  # the venue's own accounts have names
            account, units = account_of(payment.payer), -units
        symbol, currency = payment.symbol, payment.asset
        if payment.payer == DEBT:
            debt = reports.DebtReport(account, currency, self._money(currency, units))
            return [News("debt:incurred", debt)]
        if payment.kind is PostingKind.FUNDING and account.isdigit():
            round, amount = self._rounds[symbol], self._money(currency, units)
            quantity = self._market(symbol).lot.text(payment.lots)
            report = reports.FundingPayment(
                account,
                symbol,
                quantity,
                currency,
                amount,
                round.rate,
                round.mark_price,
                round.time,
            )
            message = streams.FundingMessage(sequence, report)
            return [News("funding:paid", report, account, symbol, message)]
        if payment.kind is PostingKind.SETTLEMENT and self._is_daily(symbol, time_ns):
            amount, time = self._money(currency, units), to_text(time_ns)
            daily = reports.SettlementPayment(account, symbol, currency, amount, "daily", time)
            return [_settled(daily, sequence)]
        return []

    def _is_daily(self, symbol: str, time_ns: int) -> bool:
        """Every other settlement payment has a closeout, which tells more."""
        listing = self._market(symbol).listing
        expiry_ns = NEVER_NS if listing.expiry is None else to_ns(listing.expiry)
        return listing.daily_settlement is True and time_ns < expiry_ns

    def _closeout(self, event: Closeout, sequence: int, time_ns: int) -> News:
        market = self._market(event.symbol)
        report = reports.SettlementPayment(
            account=event.account,
            symbol=event.symbol,
            currency=market.quote,
            amount=market.quote_unit.text(event.cash),
            outcome=event.outcome,
            time=to_text(time_ns),
            quantity=market.lot.text(event.lots),
            price=market.pip.text(event.price_pips),
        )
        return _settled(report, sequence)

    def _money(self, currency: str, units: int) -> str:
        return smallest_unit(self._asset(currency)).text(units)


def _settled(report: reports.SettlementPayment, sequence: int) -> News:
    message = streams.SettlementMessage(sequence, report)
    return News("settlement:paid", report, report.account, report.symbol, message)
