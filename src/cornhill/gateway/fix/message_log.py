"""The newest messages of an environment, in both directions, for its operators.

They are kept in memory as they were on the wire, and are only ever shown with passwords masked.
"""

from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from cornhill.wire.fix.codec import Reader

KEPT_BYTES = 8 << 20

Direction = Literal["in", "out"]


class Logged(NamedTuple):
    number: int
    time_ns: int
    key: str
    direction: Direction
    frame: bytes

    @property
    def masked(self) -> str:
        reader = Reader(len(self.frame))
        reader.feed(self.frame)
        return repr(reader.read())


class _Run(NamedTuple):
    first: int
    time_ns: int
    key: str
    direction: Direction
    frames: list[bytes]
    size: int


class MessageLog:
    def __init__(self) -> None:
        self._runs: deque[_Run] = deque()
        self._count = 0
        self._bytes = 0

    def add(self, time_ns: int, key: str, direction: Direction, frames: list[bytes]) -> None:
        if frames:
            size = sum(map(len, frames))
            self._runs.append(_Run(self._count + 1, time_ns, key, direction, frames, size))
            self._count += len(frames)
            self._bytes += size
            while self._bytes > KEPT_BYTES:
                self._bytes -= self._runs.popleft().size

    def read(self, key: str | None, after: int | None, newest_first: bool) -> Iterator[Logged]:
        step = -1 if newest_first else 1
        for run in reversed(self._runs) if newest_first else self._runs:
            if key in (None, run.key):
                for number in range(run.first, run.first + len(run.frames))[::step]:
                    if after is None or (number - after) * step > 0:
                        frame = run.frames[number - run.first]
                        yield Logged(number, run.time_ns, run.key, run.direction, frame)
