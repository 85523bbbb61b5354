"""Positions by cost basis, and the payments that changing one makes.

The clearing account is the other side of each, so it holds exactly what is yet to be realized.
"""

from typing import final

from mypy_extensions import mypyc_attr

from cornhill.core.ledger.balances import Purse, pay
from cornhill.core.margin.wallets import Holding
from cornhill.core.step import Step
from cornhill.model.codec import deletion
from cornhill.model.events import Payment, Position
from cornhill.model.numbers import divided_up, product
from cornhill.model.terms import PostingKind


def outcome(holding: Holding, lots: int, lot_value: int) -> tuple[int, int, int]:
    """The new cost, the realized gain and the change in cash, if signed `lots` were traded.

    A flip closes fully, then opens the rest. Rounding puts off a gain and never changes the total.
    An option pays its premium instead, and its other figures are only for show.
    """
    held, cost, realized = holding.lots, holding.cost, 0
    value = product(lot_value, lots)
    if held == 0 or (held > 0) == (lots > 0):
        cost += value
    else:
        closed = min(abs(lots), abs(held))
        released = divided_up(cost * closed, abs(held))
        realized = product(lot_value, closed if held > 0 else -closed) - released
        cost += value + realized
    return cost, realized, -value if holding.contract.spec.is_option else realized


def trade(step: Step, holding: Holding, lots: int, lot_value: int, kind: PostingKind) -> int:
    """Change a position by signed `lots`, and return the change in its wallet's cash."""
    cost, realized, cash = outcome(holding, lots, lot_value)
    record(step, holding, holding.lots + lots, cost, realized)
    receive(step, holding, cash, kind)
    return cash


def fill(step: Step, holding: Holding, lots: int, lot_value: int) -> None:
    is_option = holding.contract.spec.is_option
    trade(
        step, holding, lots, lot_value, PostingKind.PREMIUM if is_option else PostingKind.REALIZED
    )


def record(step: Step, holding: Holding, lots: int, cost: int, realized: int) -> None:
    position = holding.position
    if position is None or holding.sequence != step.sequence:
        earlier = 0 if position is None else position.realized
        position = Position(holding.wallet.account, holding.contract.symbol, 0, 0, earlier)
        holding.sequence = step.sequence
        step.events.append(position)
    position.lots, position.cost = lots, cost
    position.realized += realized
    load(holding, position)
    holding.wallet.touch()


def load(holding: Holding, position: Position) -> None:
    if not position.lots:
        holding.contract.holders.pop(position.account, None)
    elif not holding.lots:
        holding.contract.holders[position.account] = holding
    holding.position = position
    holding.set(position.lots, position.cost)


def forget(step: Step, holding: Holding, position: Position) -> None:
    holding.position = None
    step.events.append(deletion(position))


def receive(step: Step, holding: Holding, amount: int, kind: PostingKind) -> None:
    """From the clearing account, or to it if `amount` is negative."""
    contract = holding.contract
    post(step, contract.house, holding.wallet.purse, amount, kind, contract.symbol, holding.lots)


def post(
    step: Step,
    payer: Purse,
    payee: Purse,
    amount: int,
    kind: PostingKind,
    symbol: str,
    lots: int = 0,
) -> None:
    """Pay, and report it. A negative amount moves the other way."""
    if amount < 0:
        post(step, payee, payer, -amount, kind, symbol, lots)
    elif amount > 0:
        source, target = payer.balance, payee.balance
        step.events.append(
            Payment(source.account, target.account, source.asset, amount, kind, symbol, lots)
        )
        pay(step, payer, payee, amount)


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Trial:
    """Fills that are tried, to see the figures that they would give, and then taken back."""

    def __init__(self) -> None:
        self._last: _Before | None = None

    def fill(self, holding: Holding, lots: int, lot_value: int, fee: int = 0) -> None:
        cost, _, cash = outcome(holding, lots, lot_value)
        self._last = _Before(holding, self._last)
        holding.set(holding.lots + lots, cost)
        holding.wallet.purse.cash += cash - fee

    def undo(self) -> None:
        while (before := self._last) is not None:
            before.holding.set(before.lots, before.cost)
            before.holding.wallet.purse.cash = before.cash
            self._last = before.earlier


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class _Before:
    def __init__(self, holding: Holding, earlier: "_Before | None") -> None:
        self.holding = holding
        self.lots = holding.lots
        self.cost = holding.cost
        self.cash = holding.wallet.purse.cash
        self.earlier = earlier
