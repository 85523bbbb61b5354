"""Margin calls. One opens below the call line, and ends met, escalated or expired."""

from typing import Final

from cornhill.core.margin.wallets import Wallet
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.events import Rejected
from cornhill.model.margin import AcknowledgeCall, CallState, MarginCall
from cornhill.model.terms import Reason, Side, Status
from cornhill.model.times import DAY_NS

GRACE_NS: Final = DAY_NS


def follow(state: State, wallet: Wallet) -> None:
    """Make the transitions that its figures call for. A flat wallet has no call."""
    equity, maintenance, is_flat = wallet.equity(), wallet.maintenance(), not wallet.positions()
    call = wallet.call
    if call is not None and call.state is CallState.ESCALATED:
        if wallet.plan is not None or (equity < maintenance and not is_flat):
            return
        state.delete(call)
    if wallet.call is None and not is_flat and equity < wallet.call_line():
        _put(state, wallet, state.step.next_rank(), CallState.OPEN, state.step.time_ns + GRACE_NS)
    if wallet.call is None:
        return
    if is_flat or equity >= wallet.initial():
        state.delete(_move(state, wallet, CallState.MET))
    elif equity < maintenance:
        _move(state, wallet, CallState.ESCALATED)


def acknowledge(state: State, command: AcknowledgeCall) -> Rejected | None:
    """It changes no deadline."""
    for wallet in state.clearing.wallets_of.get(command.account, []):
        if wallet.call is not None and wallet.call.id == command.id:
            if wallet.call.state is CallState.OPEN:
                _move(state, wallet, CallState.ACKNOWLEDGED)
            return None
    return Rejected(Code.WRONG_SETTING, f"this account has no open margin call {command.id}")


def expire(state: State, wallet: Wallet) -> None:
    """Cancel what could add risk. If equity is still below the line, a new call then opens."""
    state.delete(_move(state, wallet, CallState.EXPIRED))
    for holding in wallet.holdings:
        adds = {is_buy: holding.reach(is_buy) > 0 for is_buy in (True, False)}
        for working in list(holding.orders.values()):
            order = working.order
            is_adding = adds[order.terms.side is Side.BUY] or order.status is Status.WAITING
            if is_adding and not order.terms.is_reduce_only:
                working.cancel(state.step, Reason.MARGIN)
    wallet.touch()


def _move(state: State, wallet: Wallet, to: CallState) -> MarginCall:
    assert wallet.call is not None
    return _put(state, wallet, wallet.call.id, to, wallet.call.deadline_ns)


def _put(state: State, wallet: Wallet, id: int, to: CallState, deadline_ns: int) -> MarginCall:
    equity, initial, maintenance = wallet.equity(), wallet.initial(), wallet.maintenance()
    call = MarginCall(
        id, wallet.owner, wallet.currency, to, deadline_ns, equity, initial, maintenance
    )
    state.put(call)
    return call
