"""Deposits and withdrawals. An id moves money once, however often it is sent."""

from cornhill.core.ledger.balances import pay
from cornhill.core.margin import insurance
from cornhill.core.risk.debts import repay
from cornhill.core.risk.funding import spendable
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import MoveFunds
from cornhill.model.events import CLEARING, INSURANCE, OUTSIDE, Rejected
from cornhill.model.margin import isolated_symbol
from cornhill.model.market import smallest_unit
from cornhill.model.records import Transfer


def move_funds(state: State, command: MoveFunds) -> Rejected | None:
    account, amount = command.account, command.amount
    earlier = state.records.get(("transfer", command.id))
    if isinstance(earlier, Transfer):
        if (earlier.account, earlier.asset, earlier.amount) == (account, command.asset, amount):
            return None
        return Rejected(Code.DUPLICATE_TRANSFER, f"transfer {command.id} had other terms")
    asset = state.assets.get(command.asset)
    if asset is None:
        return Rejected(Code.WRONG_SETTING, f"there is no asset {command.asset}")
    if amount == 0 or account in (OUTSIDE, CLEARING):
        return Rejected(Code.WRONG_QUANTITY, "this transfer would move nothing")
    if isolated_symbol(account) is not None:
        return Rejected(Code.WRONG_USER_ID, "an isolated position is funded from its account")
    purse = state.ledger.purse(account, asset.name)
    available = spendable(purse, state.step.time_ns) + max(purse.credit, 0)
    if -amount > max(available, 0):
        unit = smallest_unit(asset)
        return Rejected(
            Code.INSUFFICIENT_FUNDS,
            f"cannot withdraw {unit.text(-amount)} {asset.name}: {unit.text(available)} is free",
        )

    # A deposit first pays what is owed on credit markets; a withdrawal first takes what is due.
    if amount > 0:
        settled = min(amount, max(-purse.credit, 0))
    else:
        settled = max(amount, -max(purse.credit, 0))
    step, outside = state.step, state.ledger.purse(OUTSIDE, asset.name)
    state.put(Transfer(command.id, account, asset.name, amount, step.time_ns), command.actor)
    pay(step, outside, purse, settled, on_credit=True)
    pay(step, outside, purse, amount - settled)
    if amount > 0:
        repay(state, account, asset.name, amount)
    if account == INSURANCE:
        insurance.count_transfer(state, asset.name, amount)
    return None
