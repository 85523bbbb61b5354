"""Where exchange time comes from. Whatever a clock says, the sequencer never lets time go back."""

import time
from decimal import Decimal
from fractions import Fraction
from typing import Protocol

from cornhill.model.definition import ClockKind, Settings
from cornhill.model.times import LATEST_NS, to_ns


class Clock(Protocol):
    def now_ns(self) -> int: ...

    def seconds_until(self, time_ns: int) -> float | None:
        """In real time; None if only an operator can bring it about."""


class WallClock:
    def now_ns(self) -> int:
        return time.time_ns() // 1_000 * 1_000

    def seconds_until(self, time_ns: int) -> float | None:
        return (time_ns - self.now_ns()) / 1e9


class SimulatedClock:
    """Runs at a multiple of real time, and can jump. At speed 0 it is the manual clock."""

    def __init__(self, time_ns: int, speed: Decimal, real: Clock) -> None:
        self.speed = Fraction(speed)
        self._real = real
        self.jump(time_ns)

    def jump(self, time_ns: int) -> None:
        self._time_ns, self._real_ns = time_ns, self._real.now_ns()

    def set_speed(self, speed: Decimal) -> None:
        self.jump(self.now_ns())
        self.speed = Fraction(speed)

    def now_ns(self) -> int:
        real_us = (self._real.now_ns() - self._real_ns) // 1_000
        passed_us = real_us * self.speed.numerator // self.speed.denominator
        return min(self._time_ns + passed_us * 1_000, LATEST_NS)

    def seconds_until(self, time_ns: int) -> float | None:
        return (time_ns - self.now_ns()) / 1e9 / self.speed if self.speed else None


def clock_for(settings: Settings, last_ns: int, wall: Clock) -> Clock:
    """A manual or simulated clock resumes at its last journalled time, if it has one."""
    if settings.clock is ClockKind.WALL:
        return wall
    start_ns = last_ns or (wall.now_ns() if settings.start is None else to_ns(settings.start))
    speed = settings.speed if settings.clock is ClockKind.SIMULATED else Decimal(0)
    return SimulatedClock(start_ns, speed, wall)
