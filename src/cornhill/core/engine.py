"""The core's one door. It only dispatches: the rules are in the modules that it calls."""

from collections.abc import Iterable
from typing import assert_never, final

from cornhill.core import (
    cancels,
    configuration,
    members,
    orders,
    phases,
    policies,
    reference_prices,
    timers,
)
from cornhill.core.ledger import transfers
from cornhill.core.margin import calls, closeouts, exercise, expiry, marks, splits, terms
from cornhill.core.reactions import react
from cornhill.core.restore import restore
from cornhill.core.risk import corrections, kill_switch
from cornhill.core.state import State
from cornhill.model import commands, margin
from cornhill.model.commands import Command
from cornhill.model.entries import Event
from cornhill.model.errors import ensure
from cornhill.model.events import Rejected
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import Counters


@final
class Engine:
    def __init__(self, records: Iterable[Event] = ()) -> None:
        """Start empty, or from the records that earlier events left."""
        self.state = State()
        restore(self.state, records)

    def apply(self, command: Command, time_ns: int) -> list[Event]:
        """Run one command. A rejected one has a single event, and changes nothing.

        Time may not reach a timer but by a `Tick`, so a command's events are only its own.
        """
        state = self.state
        if self.is_due(time_ns):
            ensure(
                time_ns == self.due_ns and isinstance(command, commands.Tick),
                "timers run at their own time, before any later command",
            )
        state.step.begin(time_ns)
        rejected = _dispatch(state, command)
        if rejected is not None:
            ensure(not state.step.events, "a rejection changes nothing")
            state.step.events.append(rejected)
        elif state.step.shaped_orders or state.step.touched or state.step.is_stirred:
            react(state)
        return state.step.events

    def is_due(self, time_ns: int) -> bool:
        """Whether a timer must run by this time."""
        return self.state.alarms.due_ns <= time_ns and self.due_ns <= time_ns

    @property
    def due_ns(self) -> int:
        """When the next timer runs."""
        self.state.alarms.next(self.state.is_live)
        return self.state.alarms.due_ns

    def counters(self) -> Counters:
        """The one record that events do not carry, since every command changes it."""
        return self.state.step.counters()


def _dispatch(state: State, command: Command) -> Rejected | None:
    if isinstance(command, Place):
        return orders.place(state, command)
    if isinstance(command, Cancel):
        return cancels.cancel(state, command)
    if isinstance(command, Amend):
        return orders.amend(state, command)
    match command:
        case commands.CancelAll():
            return cancels.cancel_all(state, command)
        case commands.MoveFunds():
            return transfers.move_funds(state, command)
        case commands.OpenAccount():
            return members.open_account(state, command)
        case commands.CreateKey():
            return members.create_key(state, command)
        case commands.RevokeKey():
            return members.revoke_key(state, command)
        case commands.SpendLink():
            return members.spend_link(state, command)
        case commands.SignOut():
            return members.sign_out(state, command)
        case commands.Define():
            return configuration.define(state, command)
        case commands.PutPolicy():
            return policies.put(state, command)
        case commands.RemovePolicy():
            return policies.remove(state, command)
        case commands.SetDeadMan():
            return cancels.set_dead_man(state, command)
        case commands.SetKillSwitch():
            return kill_switch.set_kill_switch(state, command)
        case commands.CorrectUsage():
            return corrections.correct_usage(state, command)
        case commands.SetPhase():
            return phases.set_phase(state, command)
        case commands.FollowSchedules():
            return phases.follow_schedules(state, command)
        case commands.SetPreviousClose():
            return reference_prices.set_previous_close(state, command)
        case commands.SetPreviousDays():
            return reference_prices.set_previous_days(state, command)
        case commands.SetIndexValue():
            return reference_prices.set_index_value(state, command)
        case commands.SetOutsideQuote():
            return reference_prices.set_outside_quote(state, command)
        case commands.ClearQuotes():
            state.audit(command.actor, "quote_clear", command.venue, None, command)
        case commands.EndSession():
            cancels.end_session(state, command)
        case commands.EndAllSessions():
            cancels.end_all_sessions(state)
        case commands.Tick():
            timers.tick(state, command)
        case _:
            return _dispatch_margin(state, command)
    return None


def _dispatch_margin(state: State, command: margin.MarginCommand) -> Rejected | None:
    match command:
        case margin.PriceOptions():
            return marks.price_options(state, command)
        case margin.SetMarginTerms():
            return terms.set_terms(state, command)
        case margin.MoveMargin():
            return terms.move_margin(state, command)
        case margin.AcknowledgeCall():
            return calls.acknowledge(state, command)
        case margin.GiveNotice():
            return exercise.give_notice(state, command)
        case margin.Settle():
            return expiry.approve(state, command)
        case margin.Deliver():
            return closeouts.deliver(state, command)
        case margin.ApplySplit():
            return splits.split(state, command)
        case _:
            assert_never(command)
