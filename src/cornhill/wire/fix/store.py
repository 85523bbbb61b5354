"""What a session remembers between connections: its two numbers, and what it may have to resend."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from typing import final


@final
class Sent:
    """An application message, without the header that the session puts before its body."""

    def __init__(self, number: int, msg_type: str, body: str, sent_ns: int) -> None:
        self.number = number
        self.type = msg_type
        self.body = body
        self.sent_ns = sent_ns


class Store(ABC):
    """The session reads the two numbers, and changes them only through these methods.

    It tells the store before it hands over the message or the bytes in question, so an owner that
    must be durable commits what it has been told and only then writes to the peer.
    """

    def __init__(self, next_inbound: int = 1, next_outbound: int = 1) -> None:
        self.next_inbound = next_inbound
        self.next_outbound = next_outbound

    def expect(self, number: int) -> None:
        """Every inbound message below `number` has been dealt with, or is being handed over."""
        self.next_inbound = number

    def take_number(self) -> int:
        """For an outbound message, whether or not it will be kept."""
        self.next_outbound += 1
        return self.next_outbound - 1

    def reset(self) -> None:
        """Start both directions at 1. Whoever keeps messages also forgets them."""
        self.next_inbound = self.next_outbound = 1

    @abstractmethod
    def keep(self, sent: Sent) -> None: ...

    @abstractmethod
    def kept_from(self, number: int) -> Sent | None:
        """The first kept message with this number or a higher one. The rest are gap-filled."""


@final
class MemoryStore(Store):
    """Keeps at least the newest `capacity` messages, and at most twice as many."""

    def __init__(self, capacity: int, next_inbound: int = 1, next_outbound: int = 1) -> None:
        super().__init__(next_inbound, next_outbound)
        self._capacity = capacity
        self._kept: list[Sent] = []

    def reset(self) -> None:
        super().reset()
        self._kept.clear()

    def keep(self, sent: Sent) -> None:
        self._kept.append(sent)
        if len(self._kept) > 2 * self._capacity:
            del self._kept[: self._capacity + 1]

    def kept_from(self, number: int) -> Sent | None:
        at = bisect_left(self._kept, number, key=lambda sent: sent.number)
        return self._kept[at] if at < len(self._kept) else None
