"""Ending a position at a settlement price, and the delivery that a physical contract then owes.

Every gain and loss is paid in cash at once, and the delivery is at the settlement price. For an
option the two come to its strike. So an obligation that is never met costs nobody else anything.
"""

from msgspec.structs import replace

from cornhill.core.margin import positions
from cornhill.core.margin.wallets import Holding
from cornhill.core.risk.funding import spendable
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.events import CLEARING, Rejected
from cornhill.model.margin import Closeout, Deliver, Obligation, Outcome
from cornhill.model.terms import PostingKind


def close_out(state: State, holding: Holding, lots: int, price_pips: int, outcome: Outcome) -> None:
    """`lots` has the position's sign."""
    step, contract, account = state.step, holding.contract, holding.wallet.account
    market, spec = contract.book.market, contract.spec
    closing_pips = spec.intrinsic_pips(price_pips) if spec.is_option else price_pips
    lot_value = 0 if outcome == "lapsed" else market.lot_value(closing_pips)
    cash = positions.trade(step, holding, -lots, lot_value, PostingKind.SETTLEMENT)
    step.events.append(Closeout(account, market.symbol, outcome, lots, price_pips, cash))
    if spec.is_physical and outcome != "lapsed":
        received = spec.direction * lots
        amount, payment = received * market.lot_size, received * market.lot_value(price_pips)
        id = step.next_rank()
        state.put(
            Obligation(id, account, market.symbol, market.base, amount, market.quote, payment)
        )


def deliver(state: State, command: Deliver) -> Rejected | None:
    """Sellers deliver first, so that nobody receives what the venue does not have."""
    owed = state.records.get(("obligation", str(command.obligation)))
    if not isinstance(owed, Obligation):
        return Rejected(Code.NOT_FOUND, f"there is no open obligation {command.obligation}")
    step, purse = state.step, state.ledger.purse
    goods, cash = purse(owed.account, owed.asset), purse(owed.account, owed.currency)
    store, till = purse(CLEARING, owed.asset), purse(CLEARING, owed.currency)
    if owed.amount > 0 and owed.amount > _in_store(state, owed.symbol):
        return Rejected(Code.WRONG_SETTING, f"the sellers of {owed.symbol} must deliver first")
    source, amount = (cash, owed.payment) if owed.amount > 0 else (goods, -owed.amount)
    if amount > spendable(source, step.time_ns):
        detail = f"account {owed.account} has too little free {source.balance.asset}"
        return Rejected(Code.INSUFFICIENT_FUNDS, detail)
    state.put(replace(owed, is_delivered=True))
    state.delete(owed, command.actor)
    positions.post(step, store, goods, owed.amount, PostingKind.DELIVERY, owed.symbol)
    positions.post(step, cash, till, owed.payment, PostingKind.DELIVERY, owed.symbol)
    return None


def _in_store(state: State, symbol: str) -> int:
    """What has been delivered and not yet passed on, since a contract's obligations net to zero."""
    return sum(
        [each.amount for each in state.clearing.obligations.values() if each.symbol == symbol]
    )
