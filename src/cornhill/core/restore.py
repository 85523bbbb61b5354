"""Rebuilds the indexes and sums from the durable records. No trading rule runs here."""

from collections.abc import Iterable
from typing import Final

from cornhill.core.book.working import Working
from cornhill.core.margin import positions
from cornhill.core.margin.supervision import watch
from cornhill.core.state import State
from cornhill.model import definition, records
from cornhill.model.entries import Event
from cornhill.model.events import Balance, Order, Position, Spent, Trade
from cornhill.model.listing import Listing
from cornhill.model.margin import MarginTerms

_FIRST: Final[list[type]] = [
    definition.Asset,
    Listing,
    definition.Trader,
    records.AccountOwner,
    MarginTerms,
    Trade,
]
"""The records that others depend on, in that order."""


def restore(state: State, stored: Iterable[Event]) -> None:
    """Fill an empty state from records in any order."""
    orders: list[Order] = []
    others: list[Event] = []
    for record in stored:
        if isinstance(record, Order):
            orders.append(record)
        else:
            others.append(record)
    for record in sorted(others, key=_turn):
        restore_record(state, record)
    _restore_orders(state, orders)
    watch_wallets(state)


def watch_wallets(state: State) -> None:
    """Set every wallet's tripwires. Loading records has left nothing to review."""
    for wallet in state.clearing.wallets.values():
        watch(wallet)
    state.step.touched.clear()
    state.step.is_stirred = False


def _turn(record: Event) -> int:
    return _FIRST.index(type(record)) if type(record) in _FIRST else len(_FIRST)


def restore_record(state: State, record: Event) -> None:
    if isinstance(record, records.Counters):
        state.step.resume(record)
    elif isinstance(record, Balance):
        state.ledger.restore(record)
    elif isinstance(record, Spent):
        trader = state.accounts[record.account].trader
        line = state.credit.line(
            record.account, trader, record.customer, record.connection, record.currency
        )
        line.reset(record.amount)
    elif isinstance(record, Position):
        contract = state.clearing.contracts[record.symbol]
        positions.load(state.clearing.holding(record.account, contract), record)
    elif isinstance(record, Trade):
        state.books[record.symbol].set_last_trade(record)
    else:
        state.load(record)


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
            resting[-1].admit(state.step)
            if order.expire_ns:
                state.watch_expiry(order)
        else:
            account.name(order, order.id)
            finished.append(order)

    resting.sort(key=lambda working: working.order.rank)
    for working in resting:
        working.enter()
    finished.sort(key=lambda order: order.rank)
    for order in finished:
        state.accounts[order.terms.account].remember(order)
