"""Gives each command its place and its time, runs it, and hands it to the journal."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Final, final

from cornhill.core.engine import Engine
from cornhill.model.codec import encode_entry
from cornhill.model.codes import Code
from cornhill.model.commands import Command, SetKillSwitch
from cornhill.model.entries import Event
from cornhill.model.message import Message
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.times import NEVER_NS
from cornhill.venue.clocks import Clock
from cornhill.venue.committer import Committer, outcome_unknown
from cornhill.venue.timekeeper import Timekeeper

QUEUE_SIZE: Final = 50_000
"""The most commands that may wait for the disk before new orders are refused."""
URGENT_QUEUE_SIZE: Final = 100_000
"""Cancels and an operator's commands keep the room beyond that."""
KILL_SWITCH_QUEUE_SIZE: Final = 101_000
"""Not even a flood of cancels keeps a kill switch out."""
LONGEST_SLEEP_SECONDS: Final = 1.0
"""The wall clock can jump, so it is read at least this often."""


@final
class Sequencer:
    def __init__(
        self,
        engine: Engine,
        clock: Clock,
        committer: Committer,
        publish: Callable[[list[Event]], None],
    ) -> None:
        self.engine = engine
        self.timekeeper = Timekeeper(engine)
        self.clock = clock
        self.committer = committer
        self.publish = publish
        self.now_ns = engine.state.step.time_ns
        self.alarm: asyncio.TimerHandle | None = None
        self.alarm_ns = NEVER_NS
        self.is_running = True
        """While it is not, no command or timer runs."""
        self.followers: list[Callable[[Command, list[Event]], None]] = []
        """They hear of each submitted command but an order's, and may submit more after it."""

    def submit(self, command: Command, is_urgent: bool = False) -> list[Event]:
        """Run a command now. Its events must not be shown until the committer says so."""
        if self.queued() >= QUEUE_SIZE and self.queued() >= _room(command, is_urgent):
            raise refusal(Code.RISK_UNAVAILABLE, "too many commands wait for the disk: try again")
        events = self._run(command, self.catch_up())
        if not isinstance(command, Message):
            for follow in self.followers:
                follow(command, events)
        return events

    def resume(self, command: Command) -> None:
        """Run a command at the journal's last time, before the timers that downtime made due."""
        self._run(command, self.now_ns)

    def catch_up(self) -> int:
        """Run every timer that is due, each at its own time, and return the time."""
        now_ns = self.now_ns = max(self.clock.now_ns(), self.now_ns)
        while self.is_running and (due := self.timekeeper.next(now_ns)) is not None:
            self._run(due[0], due[1])
        return now_ns

    def queued(self) -> int:
        return self.engine.state.step.sequence - self.committer.sequence

    def set_alarm(self) -> None:
        if self.alarm is not None:
            self.alarm.cancel()
        self.alarm_ns = self.timekeeper.due_ns
        seconds = self.clock.seconds_until(self.alarm_ns)
        if seconds is not None and self.is_running:
            loop = asyncio.get_running_loop()
            self.alarm = loop.call_later(min(seconds, LONGEST_SLEEP_SECONDS), self._ring)

    def start(self) -> None:
        """From the journal's last time, whichever node wrote it."""
        self.is_running, self.now_ns = True, self.engine.state.step.time_ns
        self.timekeeper = Timekeeper(self.engine)

    def stop(self) -> None:
        self.is_running = False
        if self.alarm is not None:
            self.alarm.cancel()

    def _ring(self) -> None:
        with suppress(Refusal):  # the exchange has stopped, and the committer says why
            self.catch_up()
            self.set_alarm()

    def _run(self, command: Command, time_ns: int) -> list[Event]:
        committer = self.committer
        if committer.failure.done() or not self.is_running:
            raise refusal(Code.RISK_UNAVAILABLE, "the exchange has stopped, and did nothing")
        try:
            events = self.engine.apply(command, time_ns)
            entry = encode_entry(self.engine.state.step.sequence, time_ns, command, events)
        except Exception as error:
            # The state may be half changed. The journal is not, and a restart goes on from it.
            committer.fail(error)
            raise outcome_unknown() from error
        committer.add(entry)
        committer.monitor.command(self.engine.state.step.sequence, command, events)
        self.publish(events)
        if self.timekeeper.due_ns < self.alarm_ns:
            self.set_alarm()
        return events


def _room(command: Command, is_urgent: bool) -> int:
    if isinstance(command, SetKillSwitch):
        return KILL_SWITCH_QUEUE_SIZE
    return URGENT_QUEUE_SIZE if is_urgent else QUEUE_SIZE
