"""What happens because time has passed. Each timer runs in a `Tick` stamped with its own time."""

from cornhill.core import alarms
from cornhill.core.margin import calls, expiry, funding, insurance, supervision
from cornhill.core.phases import expire_day_orders
from cornhill.core.risk.debts import carry_over
from cornhill.core.state import State
from cornhill.model.commands import Tick
from cornhill.model.definition import Settings
from cornhill.model.records import Day
from cornhill.model.terms import Reason
from cornhill.model.times import DAY_NS, SECOND_NS, to_text


def tick(state: State, command: Tick) -> None:
    step = state.step
    if command.from_ns is not None:
        state.audit(command.actor, "clock", "", to_text(command.from_ns), to_text(step.time_ns))
    while (alarm := state.alarms.next(state.is_live)) is not None and alarm[0] <= step.time_ns:
        _, kind, number, key = alarm
        if kind == alarms.ORDER:
            state.accounts[key].working[number].cancel(step, Reason.EXPIRED)
        elif kind == alarms.OUTSIDE_QUOTE:
            state.delete(state.records["outside_quote", key])
        elif kind == alarms.DEAD_MAN:
            state.delete(state.records["dead_man", key])
            for working in state.working(key):
                working.cancel(step, Reason.DEAD_MAN)
        elif kind == alarms.DAY:
            _start_day(state)
        elif kind == alarms.PULSE:
            supervision.beat(state)
        elif kind == alarms.FUNDING:
            funding.pay_round(state, state.clearing.contracts[key])
        elif kind == alarms.WINDOW:
            underlying = state.clearing.underlyings[key]
            expiry.pass_window(state, underlying, underlying.windows[number])
        else:
            calls.expire(state, state.clearing.wallets[key])


def plan_day(state: State, settings: Settings) -> None:
    """Moving the boundary can only lengthen the day, or it would hand credit back early."""
    day, at = state.records.get(("day", "")), settings.day_boundary
    earliest_ns = max(state.step.time_ns + 1, day.ends_ns if isinstance(day, Day) else 0)
    offset_ns = (at.hour * 3600 + at.minute * 60 + at.second) * SECOND_NS
    state.put(Day(earliest_ns + (offset_ns - earliest_ns) % DAY_NS))


def _start_day(state: State) -> None:
    step = state.step
    assert state.settings is not None
    plan_day(state, state.settings)
    state.credit.start_day(step)
    for adjustment in state.all("adjustment"):
        state.delete(adjustment)
    carry_over(state)
    insurance.start_day(state)
    for symbol in sorted(state.books):
        if state.markets[symbol].listing.schedule is None:  # it has no other close
            expire_day_orders(state, state.books[symbol])
    for account in sorted(state.accounts):
        state.accounts[account].forget_before(step, step.time_ns - DAY_NS)
