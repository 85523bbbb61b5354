"""A/B recovery for one numbered stream, without I/O.

Each message is delivered once and in order, from whichever leg has it first. The only way past a
missing message is `skip`. No more than `cap` messages and one packet are ever held.
"""

from enum import Enum, auto
from typing import Final, final

ASK_AFTER_NS: Final = 20_000_000
"""The other leg's chance to fill a gap before it is asked for."""
GIVE_UP_AFTER_NS: Final = 500_000_000
"""The same, when there is nobody to ask."""
ATTEMPTS: Final = 5


class Action(Enum):
    REQUEST = auto()
    GIVE_UP = auto()


@final
class Sequencer:
    def __init__(self, first: int | None, cap: int, timeout_ns: int | None) -> None:
        """Without `first`, it joins at the lowest number that comes within a short wait.

        Without `timeout_ns`, nothing can be sent again.
        """
        self.next = first or 1
        self.is_joining = first is None
        self._cap = cap
        self._timeout_ns = timeout_ns
        self._ahead: dict[int, bytes] = {}
        self._end = self.next  # the number after the highest that is known to exist
        self._stuck_since_ns = 0
        self._asked_at_ns: int | None = None
        self._asked_end = 0

    def receive(self, first: int, messages: list[bytes], now_ns: int) -> list[bytes]:
        """Return the messages that are now due. A heartbeat has none, and gives the next number."""
        if not self.has_gap():
            self._stuck_since_ns = now_ns
            self._asked_at_ns = None
        end = first + len(messages)
        self._end = max(self._end, end)
        if first > self.next:
            if len(self._ahead) < self._cap:  # what does not fit is asked for in its turn
                self._ahead.update(zip(range(first, end), messages, strict=False))
            return []
        self.is_joining = False
        if end <= self.next:
            return []
        due = messages[self.next - first :]
        if self._ahead:
            for number in range(self.next, end):
                self._ahead.pop(number, None)
        return self._advance(end, due, now_ns)

    def has_gap(self) -> bool:
        return self.next < self._end

    def waited_ns(self, now_ns: int) -> int:
        """For how long a gap has let nothing through."""
        return now_ns - self._stuck_since_ns if self.has_gap() else 0

    def missing(self) -> int:
        """How many messages in a row are missing, from `next` on."""
        return (min(self._ahead) if self._ahead else self._end) - self.next

    def tick(self, now_ns: int) -> Action | None:
        if not self.has_gap():
            return None
        waited_ns = self.waited_ns(now_ns)
        is_full = len(self._ahead) >= self._cap
        if self._timeout_ns is None or self.is_joining:
            patience_ns = ASK_AFTER_NS if self.is_joining else GIVE_UP_AFTER_NS
            return Action.GIVE_UP if is_full or waited_ns >= patience_ns else None
        if self._asked_at_ns is None:
            return Action.REQUEST if is_full or waited_ns >= ASK_AFTER_NS else None
        if self.next >= self._asked_end:
            return Action.REQUEST
        if waited_ns >= self._timeout_ns:
            return Action.GIVE_UP
        quiet_ns = min(waited_ns, now_ns - self._asked_at_ns)
        return Action.REQUEST if quiet_ns >= self._timeout_ns // ATTEMPTS else None

    def asked(self, expected: int, now_ns: int) -> None:
        """A request went out. The next is due when `expected` messages have come, or none do."""
        if self._asked_at_ns is None:
            self._stuck_since_ns = now_ns
        self._asked_at_ns = now_ns
        self._asked_end = self.next + expected

    def skip(self, now_ns: int) -> list[bytes]:
        """Give up the missing messages, and return those that waited behind them."""
        self.is_joining = False
        self._asked_at_ns = None
        return self._advance(self.next + self.missing(), [], now_ns)

    def _advance(self, number: int, due: list[bytes], now_ns: int) -> list[bytes]:
        while number in self._ahead:
            due.append(self._ahead.pop(number))
            number += 1
        self.next = number
        self._stuck_since_ns = now_ns
        return due
