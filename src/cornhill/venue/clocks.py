"""Where exchange time comes from. Whatever a clock says, the sequencer never lets time go back."""

import time
from typing import Protocol


class Clock(Protocol):
    def now_ns(self) -> int: ...

    def seconds_until(self, time_ns: int) -> float | None:
        """In real time; None if only an operator can bring it about."""


class WallClock:
    def now_ns(self) -> int:
        return time.time_ns() // 1_000 * 1_000

    def seconds_until(self, time_ns: int) -> float | None:
        return (time_ns - self.now_ns()) / 1e9


class ManualClock:
    def __init__(self, time_ns: int) -> None:
        self.time_ns = time_ns

    def now_ns(self) -> int:
        return self.time_ns

    def seconds_until(self, time_ns: int) -> float | None:
        return None
