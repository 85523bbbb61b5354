"""Rebuilds the indexes and sums from the durable records. No trading rule runs here."""

from collections.abc import Iterable
from typing import Final

from cornhill.core.book.working import Working
from cornhill.core.state import State
from cornhill.core.timers import schedule
from cornhill.model.definition import Asset, Limit, Listing, Settings
from cornhill.model.entries import Event
from cornhill.model.events import Balance, Order, Spent, Trade
from cornhill.model.records import AccountOwner, ApiKey, Counters, Transfer

_DEPENDENCY_ORDER: Final[list[type]] = [
    Counters,
    Settings,
    Asset,
    Listing,
    Limit,
    AccountOwner,
    ApiKey,
    Transfer,
    Balance,
    Spent,
    Trade,
]


def restore(state: State, records: Iterable[Event]) -> None:
    """Fill an empty state from records in any order."""
    orders: list[Order] = []
    others: list[Event] = []
    for record in records:
        if isinstance(record, Order):
            orders.append(record)
        else:
            others.append(record)
    for record in sorted(others, key=lambda other: _DEPENDENCY_ORDER.index(type(other))):
        _restore_record(state, record)
    _restore_orders(state, orders)
    schedule(state)


def _restore_record(state: State, record: Event) -> None:
    if isinstance(record, Counters):
        state.step.resume(record)
    elif isinstance(record, Balance):
        state.ledger.restore(record)
    elif isinstance(record, Spent):
        trader = state.accounts[record.account].trader
        line = state.credit.line(record.account, trader, record.connection, record.currency)
        line.reset(record.amount)
    elif isinstance(record, Trade):
        state.books[record.symbol].last_trade = record
    else:
        state.index(record)


def _restore_orders(state: State, orders: list[Order]) -> None:
    orders.sort(key=lambda order: order.id)
    resting: list[Working] = []
    finished: list[Order] = []
    for order in orders:
        terms = order.terms
        account = state.accounts[terms.account]
        if order.is_working:
            seat = state.seat(account, terms.connection, terms.symbol)
            assert seat is not None
            resting.append(Working(order, seat))
            account.admit(resting[-1])
        else:
            account.name(order)
            finished.append(order)

    resting.sort(key=lambda working: working.order.rank)
    for working in resting:
        working.enter()
    finished.sort(key=lambda order: order.rank)
    for order in finished:
        state.accounts[order.terms.account].finished.append(order)
