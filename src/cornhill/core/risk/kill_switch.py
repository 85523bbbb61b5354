"""A kill switch cancels the orders under it, and the gate then refuses new ones."""

from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import SetKillSwitch
from cornhill.model.events import Rejected
from cornhill.model.terms import Reason


def set_kill_switch(state: State, command: SetKillSwitch) -> Rejected | None:
    switch = command.switch
    if (switch.scope == "venue") != (switch.id == ""):
        return Rejected(Code.WRONG_SETTING, "every kill switch but the venue's needs an id")
    if command.is_on:
        state.put(switch, command.actor)
        enforce(state)
    elif switch in state.participants.switches:
        state.delete(switch, command.actor)
    return None


def enforce(state: State) -> None:
    participants = state.participants
    if not participants.switches:
        return
    for id in sorted(state.accounts):
        account = state.accounts[id]
        is_killed: dict[str, bool] = {}  # by connection
        for working in list(account.working.values()):
            connection = working.seat.connection
            if connection not in is_killed:
                over = participants.switches_over(id, account.trader, connection)
                is_killed[connection] = not participants.switches.isdisjoint(over)
            if is_killed[connection]:
                working.cancel(state.step, Reason.KILL_SWITCH)
