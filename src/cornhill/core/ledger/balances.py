"""Who owns what. Money only ever moves from one purse to another, so each asset sums to zero.

Only `OUTSIDE` is negative, and no account holds more than it owns.
"""

from typing import final

from mypy_extensions import mypyc_attr

from cornhill.core.step import Step
from cornhill.model.errors import ensure
from cornhill.model.events import OUTSIDE, Balance


@final
@mypyc_attr(acyclic=True)
class Purse:
    """One account's balance of one asset, and how much of it working orders hold."""

    def __init__(self, account: str, asset: str) -> None:
        self.total = 0
        self.held = 0
        self.balance = Balance(account, asset, 0)  # `total` as a record
        self.sequence = 0  # of the command that made `balance`

    @property
    def free(self) -> int:
        return self.total - self.held

    def add(self, step: Step, amount: int) -> None:
        self.total += amount
        if self.sequence == step.sequence:
            self.balance.total = self.total
        else:
            self.sequence = step.sequence
            self.balance = Balance(self.balance.account, self.balance.asset, self.total)
            step.events.append(self.balance)


def pay(step: Step, payer: Purse, payee: Purse, amount: int) -> None:
    """The only way that money moves. A negative amount moves the other way."""
    if amount < 0:
        pay(step, payee, payer, -amount)
    elif amount > 0:
        payer.add(step, -amount)
        payee.add(step, amount)
        ensure(payer.free >= 0 or payer.balance.account == OUTSIDE, "only free funds are spent")


@final
class Ledger:
    def __init__(self) -> None:
        self.purses: dict[str, dict[str, Purse]] = {}  # by account, then asset

    def purse(self, account: str, asset: str) -> Purse:
        purses = self.purses.get(account)
        if purses is None:
            purses = self.purses[account] = {}
        purse = purses.get(asset)
        if purse is None:
            purse = purses[asset] = Purse(account, asset)
        return purse

    def restore(self, balance: Balance) -> None:
        purse = self.purse(balance.account, balance.asset)
        purse.total, purse.balance = balance.total, balance
