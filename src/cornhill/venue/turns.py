"""Work that must not hold up orders, such as writing to a thousand subscribers.

Calls run in the order given, a short turn at a time. While orders flow, a rest follows each turn.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Final, final

from cornhill.venue.committer import Committer

TURN_SECONDS: Final = 0.0003
REST_SECONDS: Final = 0.001
SHARE: Final = 0.25
"""A turn may also last this much of the wait for it, so that a busy loop cannot starve it."""


@final
class Turns:
    def __init__(self, committer: Committer) -> None:
        self._committer = committer
        self._loop = asyncio.get_running_loop()
        self._calls: deque[Callable[[], None]] = deque()
        self._is_due = False
        self._waiting_since = 0.0
        self._sequence = 0  # the committer's, at the last turn

    def add(self, call: Callable[[], None]) -> None:
        self._calls.append(call)
        if not self._is_due:
            self._is_due, self._waiting_since = True, time.monotonic()
            self._loop.call_soon(self._take_turn)

    def _take_turn(self) -> None:
        is_busy = self._sequence != self._committer.sequence
        self._sequence = self._committer.sequence
        now = time.monotonic()
        ends = now + max(TURN_SECONDS, (now - self._waiting_since) * SHARE)
        while self._calls and time.monotonic() < ends:
            self._committer.attempt(self._calls.popleft())
        self._is_due = len(self._calls) > 0
        self._waiting_since = time.monotonic()
        if self._is_due:
            self._loop.call_later(REST_SECONDS if is_busy else 0, self._take_turn)
