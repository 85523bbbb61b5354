"""Who owns what. Money only ever moves from one purse to another, so each asset sums to zero.

Only the venue's own counter-accounts and margined wallets can have negative free cash.
"""

from typing import TYPE_CHECKING, final

from mypy_extensions import mypyc_attr

from cornhill.core.step import Step
from cornhill.model.errors import ensure
from cornhill.model.events import CLEARING, DEBT, OUTSIDE, Balance

if TYPE_CHECKING:
    from cornhill.core.margin.wallets import Wallet


@final
@mypyc_attr(acyclic=True)
class Purse:
    """One account's balance of one asset, and how much of it working orders hold."""

    def __init__(self, account: str, asset: str) -> None:
        self.cash = 0
        self.held = 0
        self.credit = 0  # see `Balance`
        self.balance = Balance(account, asset, 0)  # the same, as a record
        self.sequence = 0  # of the command that made `balance`
        self.wallet: Wallet | None = None  # once this cash may back contracts
        self.may_owe = account in (OUTSIDE, CLEARING, DEBT)

    @property
    def free(self) -> int:
        return self.cash - self.held

    def hold(self, amount: int) -> None:
        """A negative amount releases."""
        self.held += amount
        if self.wallet is not None:
            self.wallet.touch()

    def add(self, step: Step, cash: int, credit: int) -> None:
        self.cash += cash
        self.credit += credit
        if self.sequence != step.sequence:
            self.sequence = step.sequence
            self.balance = Balance(self.balance.account, self.balance.asset, 0)
            step.events.append(self.balance)
        self.balance.total = self.cash + self.credit
        self.balance.credit = self.credit
        if self.wallet is not None:
            self.wallet.touch()


def pay(step: Step, payer: Purse, payee: Purse, amount: int, on_credit: bool = False) -> None:
    """The only way that money moves. A negative amount moves the other way."""
    if amount < 0:
        pay(step, payee, payer, -amount, on_credit)
    elif amount > 0 and on_credit:
        payer.add(step, 0, -amount)
        payee.add(step, 0, amount)
    elif amount > 0:
        payer.add(step, -amount, 0)
        payee.add(step, amount, 0)
        is_allowed = payer.free >= 0 or payer.may_owe or payer.wallet is not None
        ensure(is_allowed, "only free funds are spent")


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
        purse.cash, purse.credit = balance.total - balance.credit, balance.credit
        purse.balance = balance
