"""Who uses how much credit, read from the live state. Trading does no work for any of it."""

from collections.abc import Iterator
from heapq import merge
from typing import final

from cornhill.core.book.working import Working
from cornhill.core.risk.credit import Cap, Usage
from cornhill.core.state import State
from cornhill.model.definition import Scope
from cornhill.model.exposure import ExposureMessage, ExposureReport, ReservationReport
from cornhill.model.market import smallest_unit
from cornhill.model.reservations import reserved_by
from cornhill.venue import queries

Holder = tuple[Scope, str, str]
"""A scope, its id and a currency."""
Figures = tuple[int, int, int, int, Cap | None]


def exposure(state: State, holder: Holder) -> ExposureReport:
    usage = state.credit.usage(*holder)
    cap, unit = usage.cap, smallest_unit(state.assets[usage.currency])
    return ExposureReport(
        scope=usage.scope,
        id=usage.id,
        currency=usage.currency,
        notional=None if cap is None else unit.text(cap.notional),
        available=None if cap is None else unit.text(max(cap.notional - usage.used, 0)),
        usage=queries.usage_report(state, usage),
    )


def in_use(state: State) -> dict[Holder, Figures]:
    """Every scope that has usage, or a limit of its own."""
    credit = state.credit
    found: dict[Holder, Figures] = {}
    for holder in credit.usages:
        usage = credit.usage(*holder)
        if usage.scope is not Scope.DEFAULT and (
            usage.used or usage.open_orders or holder in credit.caps
        ):
            found[holder] = _figures(usage)
    return found


def _figures(usage: Usage) -> Figures:
    return usage.reserved, usage.spent + usage.adjusted, usage.debt, usage.open_orders, usage.cap


@final
class Watch:
    """What one reader has been told. However long they wait, they hear only the newest figures."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.sequence = 0
        self.told: dict[Holder, Figures] = {}

    def news(self) -> ExposureMessage | None:
        state, told, is_first = self.state, self.told, self.sequence == 0
        if self.sequence == state.step.sequence:
            return None
        self.sequence = state.step.sequence
        now = self.told = in_use(state)
        changed = [holder for holder, figures in now.items() if told.get(holder) != figures]
        changed += [holder for holder in told if holder not in now]
        if not changed and not is_first:
            return None
        reports = [exposure(state, holder) for holder in sorted(changed)]
        return ExposureMessage(self.sequence, is_first, reports)


def reservations(
    state: State, scope: Scope | None, id: str | None, after: int | None, newest_first: bool
) -> Iterator[ReservationReport]:
    """In order of id, starting past the id `after`. With a scope, only those that count for it."""
    queues = [
        queries.working_orders(state, name, None, after, newest_first)
        for name, account in state.accounts.items()
        if account.working
    ]
    for order in merge(*queues, key=lambda order: order.id, reverse=newest_first):
        working = state.accounts[order.terms.account].working[order.id]
        if scope is None or _counts_for(working, scope, id):
            yield _reservation(working)


def _counts_for(working: Working, scope: Scope, id: str | None) -> bool:
    return any(usage.scope is scope and usage.id == id for usage in working.seat.line.usages)


def _reservation(working: Working) -> ReservationReport:
    order, seat = working.order, working.seat
    market = seat.book.market
    return ReservationReport(
        order_id=str(order.id),
        symbol=market.symbol,
        account=seat.account.id,
        trader=seat.account.trader,
        customer=seat.line.spent.customer or None,
        connection=seat.connection,
        currency=market.quote,
        amount=market.quote_unit.text(reserved_by(order)),
    )
