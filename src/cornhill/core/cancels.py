"""A trader's cancels. They are accepted in every phase, and under a kill switch."""

from cornhill.core.accounts import Account
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import CancelAll, EndSession, SetDeadMan
from cornhill.model.events import Rejected, too_late, unknown_order, unknown_symbol
from cornhill.model.orders import Cancel
from cornhill.model.records import DeadMan
from cornhill.model.terms import Reason


def cancel(state: State, command: Cancel) -> Rejected | None:
    account = state.accounts.get(command.account)
    working = None if account is None else account.working.get(command.order_id)
    if working is None:
        return not_working(account, command.order_id)
    working.cancel(state.step, Reason.REQUESTED)
    return None


def not_working(account: Account | None, order_id: int) -> Rejected:
    order = None if account is None else account.find(order_id)
    return unknown_order(order_id) if order is None else too_late(order)


def cancel_all(state: State, command: CancelAll) -> Rejected | None:
    symbol = command.symbol
    if symbol is not None and symbol not in state.books:
        return unknown_symbol(symbol)
    for working in state.working(command.account):
        if symbol is None or working.order.terms.symbol == symbol:
            working.cancel(state.step, Reason.REQUESTED)
    return None


def end_session(state: State, command: EndSession) -> None:
    for working in state.working(command.account):
        if command.session and working.order.terms.session == command.session:
            working.cancel(state.step, Reason.DISCONNECTED)


def end_all_sessions(state: State) -> None:
    for account in sorted(state.accounts):
        for working in state.working(account):
            if working.order.terms.session:
                working.cancel(state.step, Reason.DISCONNECTED)


def set_dead_man(state: State, command: SetDeadMan) -> Rejected | None:
    if command.account not in state.accounts:
        return Rejected(Code.WRONG_USER_ID, f"account {command.account} is not open")
    timer = state.records.get(("dead_man", command.account))
    if command.timeout_ns > 0:
        state.put(DeadMan(command.account, state.step.time_ns + command.timeout_ns))
    elif timer is not None:
        state.delete(timer)
    return None
