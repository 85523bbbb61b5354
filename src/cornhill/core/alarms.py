"""The times at which something may be due. An alarm whose cause has gone is simply dropped."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Final, final

from cornhill.model.times import NEVER_NS

Alarm = tuple[int, int, int, str]
"""Its time, its kind, an order's id or a window's end or 0, and its record's key or account."""

# Alarms of one moment ring in this order.
ORDER: Final = 0
OUTSIDE_QUOTE: Final = 1
DEAD_MAN: Final = 2
DAY: Final = 3
PULSE: Final = 4
FUNDING: Final = 5
WINDOW: Final = 6
CALL: Final = 7


@final
class Alarms:
    def __init__(self) -> None:
        self.heap: list[Alarm] = []
        self.due_ns = NEVER_NS  # no alarm is earlier, though this one may be stale
        self.tidy_at = 1024

    def set(self, alarm: Alarm, is_live: Callable[[Alarm], bool]) -> None:
        heappush(self.heap, alarm)
        self.due_ns = min(self.due_ns, alarm[0])
        if len(self.heap) > self.tidy_at:  # so that memory follows live state
            self.heap = [each for each in set(self.heap) if is_live(each)]
            heapify(self.heap)
            self.tidy_at = 2 * len(self.heap) + 1024

    def next(self, is_live: Callable[[Alarm], bool]) -> Alarm | None:
        """The first live alarm, which stays set until its cause is gone."""
        while self.heap and not is_live(self.heap[0]):
            heappop(self.heap)
        self.due_ns = self.heap[0][0] if self.heap else NEVER_NS
        return self.heap[0] if self.heap else None
