"""Contracts' prices, settlements, obligations and the insurance fund, from the live state."""

from cornhill.core.margin import funding, insurance
from cornhill.core.state import State
from cornhill.model.contracts import FINE
from cornhill.model.events import DEBT
from cornhill.model.margin import Obligation, Settlement
from cornhill.model.margin_news import RATE
from cornhill.model.margin_reports import (
    ContractFigures,
    InsuranceReport,
    SettlementReport,
    WaitingSettlement,
    settlement_report,
    waiting_report,
)
from cornhill.model.market import smallest_unit
from cornhill.model.times import to_text


def figures(state: State, symbol: str, now_ns: int) -> ContractFigures:
    """All null for a spot market."""
    contract = state.clearing.contracts.get(symbol)
    if contract is None:
        return ContractFigures()
    market, underlying, mark = contract.book.market, contract.underlying, contract.mark
    found = ContractFigures(open_interest=market.lot.text(contract.open_lots))
    if not underlying.is_silent(now_ns):
        found.index_price = FINE.text(underlying.value)
    if settled := settlement(state, symbol):
        found.stage, found.settlement_price = "settled", settled.price
        return found
    found.stage = "expiring" if contract.is_expiring(now_ns) else "open"
    if contract.mark_pips:
        found.mark_price = market.pip.text(contract.mark_pips)
    if mark is not None and contract.spec.is_perpetual:
        rate = funding.rate_of(contract, funding.sampled(contract, mark, now_ns))
        found.funding_rate, found.next_funding_at = RATE.text(rate), to_text(mark.funding_ns)
    return found


def settlement(state: State, symbol: str) -> SettlementReport | None:
    found = state.records.get(("settlement", symbol))
    return (
        settlement_report(found, state.markets[symbol]) if isinstance(found, Settlement) else None
    )


def settlements(state: State, index: str) -> dict[str, Settlement]:
    """Of the contracts on an index, by symbol."""
    symbols = [
        each.symbol for each in state.clearing.contracts.values() if each.spec.index == index
    ]
    found = [state.records.get(("settlement", symbol)) for symbol in symbols]
    return {each.symbol: each for each in found if isinstance(each, Settlement)}


def waiting(state: State) -> list[WaitingSettlement]:
    """The expiries that need an operator's approval, by index and time."""
    found = []
    for _, underlying in sorted(state.clearing.underlyings.items()):
        for ends_ns, window in sorted(underlying.windows.items()):
            if window.stage == "ended":
                report = waiting_report(window)
                symbols = [c.symbol for c in underlying.contracts() if c.spec.expiry_ns == ends_ns]
                found.append(
                    WaitingSettlement(report.index, report.expiry, report.observations, symbols)
                )
    return found


def open_obligations(state: State, account: str | None) -> dict[int, Obligation]:
    """By id: one account's, or everyone's."""
    owed = state.clearing.obligations
    return {id: each for id, each in owed.items() if account in (None, each.account)}


def currencies(state: State) -> list[str]:
    """Those in which a contract is listed."""
    return sorted({each.book.market.quote for each in state.clearing.contracts.values()})


def fund(state: State, currency: str) -> InsuranceReport:
    text = smallest_unit(state.assets[currency]).text
    return InsuranceReport(
        currency=currency,
        balance=text(insurance.fund(state, currency).cash),
        budget=text(insurance.budget(state, currency)),
        debt=text(-state.ledger.purse(DEBT, currency).cash),
    )
