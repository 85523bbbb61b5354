"""How each of margin's records enters and leaves the state's indexes. No rule runs here."""

from typing import TYPE_CHECKING

from cornhill.core import alarms
from cornhill.core.alarms import Alarm
from cornhill.core.margin.contracts import WINDOW_NS
from cornhill.model import margin
from cornhill.model.entries import Event
from cornhill.model.margin import CallState
from cornhill.model.records import IndexValue

if TYPE_CHECKING:
    from cornhill.core.state import State


def index(state: "State", record: Event, before: Event | None) -> bool:
    """Whether it was one of margin's."""
    clearing = state.clearing
    match record:
        case margin.Mark():
            contract = clearing.contracts[record.symbol]
            contract.mark = record
            if record.price_pips != contract.mark_pips:
                contract.set_mark(record.price_pips)
            is_set = isinstance(before, margin.Mark) and before.funding_ns == record.funding_ns
            if contract.spec.is_perpetual and not is_set:
                state.set_alarm(record.funding_ns, alarms.FUNDING, record.symbol)
        case margin.OptionMark():
            clearing.contracts[record.symbol].set_mark(record.price_pips)
        case margin.OptionRisk():
            clearing.contracts[record.symbol].risk = record
            clearing.contracts[record.symbol].underlying.version += 1
        case margin.Pulse():
            state.step.pulse_ns = record.due_ns
            state.set_alarm(record.due_ns, alarms.PULSE, "")
        case IndexValue():
            state.index_values[record.name] = record
            clearing.underlying(record.name).set_value(record.value, record.valid_until_ns)
        case margin.Priced():
            clearing.underlying(record.index).priced_ns = record.time_ns
            clearing.underlying(record.index).priced_until_ns = record.valid_until_ns
        case margin.MarginCall():
            wallet = clearing.wallet(record.owner, record.currency)
            wallet.call = record
            state.set_alarm(record.deadline_ns, alarms.CALL, wallet.key)
        case margin.Plan():
            _set_plan(state, record, is_open=True)
        case margin.Window():
            clearing.underlying(record.index).windows[record.ends_ns] = record
            if record.stage != "ended":
                state.set_alarm(_due_ns(record), alarms.WINDOW, record.index, record.ends_ns)
        case margin.Settlement():
            clearing.delist(clearing.contracts[record.symbol])
        case margin.MarginTerms():
            clearing.set_terms(record)
            state.accounts[record.account].forget_seats()
        case margin.Obligation():
            clearing.obligations[record.id] = record
        case margin.Budget() | margin.Notice() | margin.Split() | margin.RecentMoves():
            pass
        case _:
            return False
    return True


def unindex(state: "State", record: Event) -> bool:
    clearing = state.clearing
    match record:
        case margin.Pulse():
            state.step.pulse_ns = 0
        case margin.MarginCall():
            clearing.wallet(record.owner, record.currency).call = None
        case margin.Plan():
            _set_plan(state, record, is_open=False)
        case margin.Mark() | margin.OptionMark():
            clearing.contracts[record.symbol].mark = None
            clearing.contracts[record.symbol].set_mark(0)
        case margin.OptionRisk():
            clearing.contracts[record.symbol].risk = None
        case margin.Window():
            del clearing.underlying(record.index).windows[record.ends_ns]
        case margin.Obligation():
            del clearing.obligations[record.id]
        case IndexValue():
            del state.index_values[record.name]
            clearing.underlying(record.name).set_value(0, 0)
        case _:
            return False
    return True


def is_live(state: "State", alarm: Alarm) -> bool:
    time_ns, kind, number, key = alarm
    if kind == alarms.PULSE:
        return state.step.pulse_ns == time_ns
    if kind == alarms.FUNDING:
        mark = state.clearing.contracts[key].mark
        return mark is not None and mark.funding_ns == time_ns
    if kind == alarms.WINDOW:
        window = state.clearing.underlyings[key].windows.get(number)
        return window is not None and window.stage != "ended" and _due_ns(window) == time_ns
    call = state.clearing.wallets[key].call
    return (
        call is not None and call.state is not CallState.ESCALATED and call.deadline_ns == time_ns
    )


def _due_ns(window: margin.Window) -> int:
    return window.ends_ns - WINDOW_NS if window.stage == "waiting" else window.ends_ns


def _set_plan(state: "State", plan: margin.Plan, is_open: bool) -> None:
    clearing = state.clearing
    wallet = clearing.wallet(plan.owner, plan.currency)
    if wallet.parent is None:
        state.accounts[wallet.account].plans += is_open - (wallet.plan is not None)
    wallet.plan = plan if is_open else None
    if is_open:
        clearing.planned[plan.id] = wallet
    else:
        del clearing.planned[plan.id]
