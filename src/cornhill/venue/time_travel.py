"""Moving a manual or simulated clock. A jump is elapsed time: all that is due on the way runs."""

import asyncio
import math
import time
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from cornhill.model.codes import Code
from cornhill.model.commands import Tick
from cornhill.model.definition import ClockKind, Settings
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.times import LATEST_NS, to_text
from cornhill.venue.clocks import SimulatedClock
from cornhill.venue.sequencer import Sequencer

AFTER_HOURS_SECONDS = 30
"""With `auto_next_day`, the real time outside trading hours before the clock jumps."""
MARK_SECONDS = 10
"""A running simulated clock journals its time this often, so that a crash rewinds it little."""
TURN_SECONDS = 0.02
"""A long jump gives other requests a turn this often. They run at the time that it has reached."""


class TimeTravel:
    def __init__(self, sequencer: Sequencer) -> None:
        self._sequencer = sequencer
        self._state = sequencer.engine.state
        self._seconds = 0
        self._seconds_after_hours = 0

    async def advance(self, time_ns: int, actor: str) -> None:
        sequencer, clock = self._sequencer, self._clock()
        from_ns = sequencer.catch_up()
        if time_ns < from_ns:
            raise refusal(Code.WRONG_SETTING, f"time only moves forward from {to_text(from_ns)}")
        began = time.monotonic()
        while sequencer.is_running and sequencer.timekeeper.due_ns < time_ns:
            clock.jump(max(sequencer.timekeeper.due_ns, clock.now_ns()))
            sequencer.catch_up()
            if time.monotonic() - began >= TURN_SECONDS:
                await sequencer.committer.durable()  # so that it cannot outrun the disk either
                began = time.monotonic()
        clock.jump(max(time_ns, clock.now_ns()))
        sequencer.submit(Tick(actor, from_ns), is_urgent=True)
        sequencer.set_alarm()

    async def next_open(self, actor: str) -> None:
        self._clock()
        time_ns = self._sequencer.timekeeper.next_open_ns(self._sequencer.catch_up())
        if time_ns is None:
            raise refusal(Code.WRONG_SETTING, "no market has a schedule with an open to come")
        await self.advance(time_ns, actor)

    def span_ns(self, real_seconds: Decimal) -> int:
        """The exchange time that passes in this much real time. A manual clock's speed is 1."""
        settings = self._state.settings
        assert settings is not None
        microseconds = math.ceil(Fraction(real_seconds) * Fraction(settings.speed) * 1_000_000)
        return min(microseconds * 1_000, LATEST_NS - self._sequencer.now_ns)

    def follow(self, settings: Settings) -> None:
        if settings.clock is ClockKind.SIMULATED:
            self._clock().set_speed(settings.speed)
            self._sequencer.set_alarm()

    def mark_time(self) -> None:
        settings = self._state.settings
        if settings is not None and settings.clock is ClockKind.SIMULATED:
            self._sequencer.submit(Tick(), is_urgent=True)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(1)
            with suppress(Refusal):  # busy or stopped; the next second will do
                await self.count_second()

    async def count_second(self) -> None:
        """One second of real time has passed."""
        sequencer, settings = self._sequencer, self._state.settings
        self._seconds += 1
        if self._seconds % MARK_SECONDS == 0:
            self.mark_time()
        if settings is None or not settings.auto_next_day:
            return
        is_after_hours = sequencer.timekeeper.is_after_hours(sequencer.catch_up())
        self._seconds_after_hours = self._seconds_after_hours + 1 if is_after_hours else 0
        if self._seconds_after_hours >= AFTER_HOURS_SECONDS:
            await self.next_open("auto_next_day")

    def _clock(self) -> SimulatedClock:
        clock = self._sequencer.clock
        if not isinstance(clock, SimulatedClock):
            raise refusal(Code.WRONG_SETTING, "this venue runs on the wall clock")
        return clock
