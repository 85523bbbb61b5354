"""The insurance fund: one for each currency. It holds no position, and is never negative."""

from typing import Final

from cornhill.core.ledger.balances import Purse
from cornhill.core.margin.positions import post
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.state import State
from cornhill.model.events import DEBT, INSURANCE
from cornhill.model.margin import Budget
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.terms import PostingKind

BUDGET_PERCENT: Final = 10


def fund(state: State, currency: str) -> Purse:
    return state.ledger.purse(INSURANCE, currency)


def budget(state: State, currency: str) -> int:
    """What the fund may still spend today on closing positions past their bankruptcy price."""
    today = _today(state, currency)
    left = today.opening * BUDGET_PERCENT // 100 - today.spent
    return max(min(left, fund(state, currency).free), 0)


def affordable_pips(state: State, holding: Holding) -> int:
    """By how many whole ticks the budget could move the price of closing a position."""
    per_tick = abs(holding.lots) * holding.contract.book.market.tick_value
    return budget(state, holding.wallet.currency) // per_tick * PIPS_PER_TICK


def pay_out(state: State, wallet: Wallet, amount: int, symbol: str) -> None:
    if amount:
        source, today = fund(state, wallet.currency), _today(state, wallet.currency)
        post(state.step, source, wallet.purse, amount, PostingKind.INSURANCE, symbol)
        state.put(Budget(wallet.currency, today.opening, today.spent + amount))


def cover(state: State, wallet: Wallet) -> None:
    """Pay a flat wallet's deficit from the fund's whole balance, and the rest as venue debt."""
    pay_out(state, wallet, min(-wallet.purse.free, fund(state, wallet.currency).free), "")
    debt = state.ledger.purse(DEBT, wallet.currency)
    post(state.step, debt, wallet.purse, -wallet.purse.free, PostingKind.INSURANCE, "")


def count_transfer(state: State, currency: str, amount: int) -> None:
    """An operator's deposit counts as if the day had opened with it."""
    today = _today(state, currency)
    state.put(Budget(currency, today.opening + amount, today.spent))


def start_day(state: State) -> None:
    for currency, purse in sorted(state.ledger.purses.get(INSURANCE, {}).items()):
        if Budget(currency, purse.cash, 0) != _today(state, currency):
            state.put(Budget(currency, purse.cash, 0))


def _today(state: State, currency: str) -> Budget:
    found = state.records.get(("budget", currency))
    return found if isinstance(found, Budget) else Budget(currency, 0, 0)
