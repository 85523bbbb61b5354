"""Observations on their way to the store: what the server saw that no command records.

Noting one never waits. While the store is away they gather here, up to a bound, and then are
dropped and counted.
"""

import time
from collections.abc import Hashable

import msgspec

from cornhill.store.queries import Observed

MAX_WAITING = 20_000

_encode = msgspec.json.Encoder().encode


class Observations:
    def __init__(self) -> None:
        self.dropped = 0
        self.waiting: list[Observed] = []
        """In order of id. They stay until the store has confirmed them."""
        self._counting: dict[tuple[str, Hashable], Observed] = {}
        self._counting_until = 0.0
        self._last_id = 0

    def observe(self, kind: str, data: object, key: Hashable = None) -> None:
        """Keep `data`, a dict or a struct, for `ObservationsOf(kind)`.

        Those of one kind and `key` within a second become one: the first, with their count.
        """
        if key is not None:
            self.end_counts(time.monotonic())
        if key is not None and (counted := self._counting.get((kind, key))):
            counted.count += 1
        elif len(self.waiting) + len(self._counting) >= MAX_WAITING:
            self.dropped += 1
        else:
            observed = Observed(kind, 0, time.time_ns(), 1, msgspec.Raw(_encode(data)))
            if key is None:
                self._queue(observed)
            else:
                if not self._counting:
                    self._counting_until = time.monotonic() + 1
                self._counting[kind, key] = observed

    def end_counts(self, now: float) -> None:
        """Queue what has been counted, if its second is over by the monotonic time `now`."""
        if now >= self._counting_until:
            for observed in self._counting.values():
                self._queue(observed)
            self._counting.clear()

    def confirm(self, last_id: int) -> None:
        self.waiting = [observed for observed in self.waiting if observed.id > last_id]

    def _queue(self, observed: Observed) -> None:
        # By the clock, so that no id is used again even if the store returns from an old dump.
        observed.id = self._last_id = max(time.time_ns(), self._last_id + 1)
        self.waiting.append(observed)
