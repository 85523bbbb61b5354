"""What happens because time has passed. Each timer runs in a `Tick` stamped with its own time."""

from cornhill.core.state import State
from cornhill.model.times import DAY_NS, SECOND_NS


def tick(state: State) -> None:
    if state.step.time_ns >= state.due_ns:
        _start_day(state)
        schedule(state)


def schedule(state: State) -> None:
    if state.settings is None:
        return
    at = state.settings.day_boundary
    offset_ns = (at.hour * 3600 + at.minute * 60 + at.second) * SECOND_NS
    state.due_ns = ((state.step.time_ns - offset_ns) // DAY_NS + 1) * DAY_NS + offset_ns


def _start_day(state: State) -> None:
    step = state.step
    state.credit.start_day(step)
    for account in sorted(state.accounts):
        state.accounts[account].forget_before(step, step.time_ns - DAY_NS)
