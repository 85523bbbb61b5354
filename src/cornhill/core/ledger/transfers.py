"""Deposits and withdrawals. An id moves money once, however often it is sent."""

from cornhill.core.ledger.balances import pay
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import MoveFunds
from cornhill.model.events import OUTSIDE, Rejected
from cornhill.model.market import smallest_unit
from cornhill.model.records import Transfer


def move_funds(state: State, command: MoveFunds) -> Rejected | None:
    account, amount = command.account, command.amount
    earlier = state.transfers.get(command.id)
    if earlier is not None:
        if (earlier.account, earlier.asset, earlier.amount) == (account, command.asset, amount):
            return None
        return Rejected(Code.DUPLICATE_TRANSFER, f"transfer {command.id} had other terms")
    asset = state.assets.get(command.asset)
    if asset is None:
        return Rejected(Code.WRONG_SETTING, f"there is no asset {command.asset}")
    if amount == 0 or account == OUTSIDE:
        return Rejected(Code.WRONG_QUANTITY, "this transfer would move nothing")
    purse = state.ledger.purse(account, asset.name)
    if -amount > purse.free:
        unit = smallest_unit(asset)
        return Rejected(
            Code.INSUFFICIENT_FUNDS,
            f"cannot withdraw {unit.text(-amount)} {asset.name}: {unit.text(purse.free)} is free",
        )

    state.put(Transfer(command.id, account, asset.name, amount, state.step.time_ns))
    pay(state.step, state.ledger.purse(OUTSIDE, asset.name), purse, amount)
    return None
