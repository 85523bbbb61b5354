"""One connection: the bytes in each direction, and the state that ends when it does.

Every buffer is bounded. Too much unread input closes the link, too much unwritten output stops the
session from reading, and too much ahead of a gap is dropped, since the peer will resend it.
"""

from enum import Enum
from typing import Final, final

from cornhill.model.times import SECOND_NS
from cornhill.wire.fix.codec import Garbled, Reader
from cornhill.wire.fix.message import Message

LOGON_NS: Final = 10 * SECOND_NS
MAX_BACKLOG_BYTES: Final = 1 << 20


class Phase(Enum):
    LOGGING_ON = "logging_on"
    ACTIVE = "active"
    LOGGING_OUT = "logging_out"
    CLOSED = "closed"


@final
class Link:
    """Its owner feeds it, writes what `take` gives, and hangs up after that if it `is_closed`."""

    def __init__(self, now_ns: int, max_body_bytes: int = 65_536) -> None:
        self.reader = Reader(max_body_bytes)
        self._max_unread_bytes = max_body_bytes + MAX_BACKLOG_BYTES
        self._output: list[bytes] = []
        self._output_bytes = 0
        self.phase = Phase.LOGGING_ON
        self.reason = ""
        """Why it is closed."""
        self.deadline_ns = now_ns + LOGON_NS
        """For the peer's Logon, or for its answer to our Logout."""
        self.garbled = 0
        """Counts the messages that could not be read."""
        self.heard: list[bytes] | None = None
        """An owner that keeps a log puts a list here, and it gets each sound message."""

        self.interval_ns = 0
        self.heard_ns = now_ns
        self.sent_ns = now_ns
        self.asked_ns: int | None = None
        """When we sent a TestRequest, if nothing has come since."""

        self._held: dict[int, Message] = {}
        self._held_bytes = 0
        self.highest_held = 0
        self.advanced_ns = now_ns
        """When the gap opened or last narrowed."""

        self.resend_next = 1
        self.resend_last = 0

    @property
    def is_closed(self) -> bool:
        return self.phase is Phase.CLOSED

    @property
    def has_output(self) -> bool:
        return self._output_bytes > 0

    @property
    def is_full(self) -> bool:
        """The session has paused. Write what `take` gives, and then let it receive again."""
        return self._output_bytes >= MAX_BACKLOG_BYTES

    def feed(self, data: bytes) -> None:
        if self.reader.unread_bytes > self._max_unread_bytes:
            self.close(f"the peer is over {self._max_unread_bytes} bytes ahead of our reading")
        if not self.is_closed:
            self.reader.feed(data)

    def read(self) -> Message | None:
        message = self.reader.read()
        if message is not None and self.heard is not None:
            self.heard.append(self.reader.frame)
        return message

    def logon(self, now_ns: int) -> Message | None:
        """An acceptor's first message, once it is whole. Anything but a timely Logon closes."""
        try:
            message = None if self.is_closed else self.read()
        except Garbled as garbled:
            self.close(str(garbled))
            return None
        if message is None:
            self.check_deadline(now_ns)
        elif message.type != "A":
            self.close("the first message was not a Logon")
        return None if self.is_closed else message

    def check_deadline(self, now_ns: int) -> None:
        if now_ns >= self.deadline_ns:
            awaited = "Logon" if self.phase is Phase.LOGGING_ON else "Logout"
            self.close(f"the peer's {awaited} did not come in time")

    def write(self, frame: bytes, now_ns: int) -> None:
        self._output.append(frame)
        self._output_bytes += len(frame)
        self.sent_ns = now_ns

    def take(self) -> bytes:
        return b"".join(self.take_frames())

    def take_frames(self) -> list[bytes]:
        frames, self._output = self._output, []
        self._output_bytes = 0
        return frames

    def close(self, reason: str) -> None:
        """Also for its owner to call when the socket goes. The first reason stands."""
        if not self.is_closed:
            self.phase = Phase.CLOSED
            self.reason = reason
            self.forget_gaps()

    def hold(self, number: int, message: Message) -> None:
        self.highest_held = max(self.highest_held, number)
        if number not in self._held and self._held_bytes < MAX_BACKLOG_BYTES:
            self._held[number] = message
            self._held_bytes += message.size

    def release(self, number: int) -> Message | None:
        """The held message with the number that is now expected."""
        if not self._held_bytes:
            return None
        if number > self.highest_held:
            self._held.clear()
            self._held_bytes = 0
        return self._held.pop(number, None)

    def forget_gaps(self) -> None:
        self._held.clear()
        self._held_bytes = self.highest_held = self.resend_last = 0
