"""The sending half of a WebSocket: held until durable, written once a batch, and bounded."""

import asyncio
import struct
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from functools import partial

from aiohttp import WSCloseCode, web

from cornhill.gateway.messages import MAX_MESSAGE_BYTES, encode
from cornhill.venue.committer import Batch, Committer

MAX_UNREAD_BYTES = 32 << 20
CLOSE_SECONDS = 2.0
MAX_REASON_BYTES = 123
"""What a close frame has room for (RFC 6455, 5.5)."""

_SHORT = struct.Struct("!BB").pack
_MEDIUM = struct.Struct("!BBH").pack
_LONG = struct.Struct("!BBQ").pack
_TEXT = 0x81


def frame(message: object) -> bytes:
    """A message as a text frame (RFC 6455, 5.2).

    aiohttp would frame it again for every subscriber, and write each message separately.
    """
    payload = encode(message)
    size = len(payload)
    if size < 126:
        return _SHORT(_TEXT, size) + payload
    if size < 1 << 16:
        return _MEDIUM(_TEXT, 126, size) + payload
    return _LONG(_TEXT, 127, size) + payload


class Outbox:
    """Gathers messages for the open batch, and delivers them together once it is durable."""

    def __init__(self, committer: Committer, deliver: Callable[[bytes, int], None]) -> None:
        self._committer = committer
        self._deliver = deliver
        self._batch: Batch | None = None
        self._frames: list[bytes] = []
        self.held = 0

    def send(self, message: object) -> None:
        if self._batch is not self._committer.batch:
            self._batch, self._frames = self._committer.batch, []
            self._committer.when_durable(partial(self._flush, self._frames))
        self._frames.append(frame(message))
        self.held += 1

    def then(self, action: Callable[[], None]) -> None:
        """Run `action` after the messages sent so far are delivered, and before any later one."""
        self._batch = None
        self._committer.when_durable(action)

    def _flush(self, frames: list[bytes]) -> None:
        if frames is self._frames:  # or an idle or closed socket would keep a whole batch alive
            self._batch, self._frames = None, []
        self.held -= len(frames)
        self._deliver(b"".join(frames), len(frames))


class Socket:
    """One client. It is cut off once `max_behind` messages, or 32 MiB, wait for it to read."""

    def __init__(self, request: web.BaseRequest, max_behind: int) -> None:
        # aiohttp's `max_msg_size` is the first size that it refuses.
        self.response = web.WebSocketResponse(
            timeout=CLOSE_SECONDS, max_msg_size=MAX_MESSAGE_BYTES + 1, compress=False
        )
        assert request.transport is not None
        self._transport: asyncio.Transport = request.transport
        self._max_behind = max_behind
        self._unread: deque[tuple[int, int]] = deque()  # the bytes and messages of each write
        self._unread_bytes = 0
        self._behind = 0
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_behind(self) -> bool:
        """Whether anything written is still waiting for the client to make room."""
        return self._transport.get_write_buffer_size() > 0

    def write(self, frames: bytes, count: int) -> None:
        transport = self._transport
        if self._closing is not None or transport.is_closing():
            return
        if self._unread and self._is_too_slow():
            transport.abort()
            return
        transport.write(frames)
        if transport.get_write_buffer_size():
            self._unread.append((len(frames), count))
            self._unread_bytes += len(frames)
            self._behind += count

    def close(self, code: WSCloseCode, reason: str) -> None:
        if not self.response.prepared:
            self._transport.abort()
        elif self._closing is None:
            self._closing = asyncio.create_task(self._close(code, reason))

    async def _close(self, code: WSCloseCode, reason: str) -> None:
        asyncio.get_running_loop().call_later(CLOSE_SECONDS, self._transport.abort)
        message = reason.encode()[:MAX_REASON_BYTES].decode(errors="ignore").encode()
        await self.response.close(code=code, message=message, drain=False)

    def _is_too_slow(self) -> bool:
        waiting = self._transport.get_write_buffer_size()
        while self._unread and self._unread_bytes - self._unread[0][0] >= waiting:
            size, count = self._unread.popleft()
            self._unread_bytes -= size
            self._behind -= count
        return self._behind >= self._max_behind or waiting > MAX_UNREAD_BYTES


class Audience(ABC):
    """One subject's subscribers. Each message is encoded once, however many they are."""

    def __init__(self, committer: Committer, symbol: str | None) -> None:
        self.symbol = symbol
        """Whose policy applies, if any market's does."""
        self.outbox = Outbox(committer, self._deliver)
        self.members: set[Socket] = set()
        self._ready: set[Socket] = set()  # those that have been sent their opening

    @abstractmethod
    def opening(self) -> list[object]:
        """The messages that bring a new subscriber up to date."""

    def join(self, socket: Socket) -> None:
        """Joining again sends a new opening, for a client that has lost its place."""
        frames = [frame(each) for each in self.opening()]
        self.members.add(socket)
        self.outbox.then(partial(self._start, socket, frames))

    def leave(self, socket: Socket) -> None:
        self.members.discard(socket)
        self._ready.discard(socket)

    def _start(self, socket: Socket, frames: list[bytes]) -> None:
        if socket in self.members:
            socket.write(b"".join(frames), len(frames))
            self._ready.add(socket)

    def _deliver(self, frames: bytes, count: int) -> None:
        for socket in self._ready:
            socket.write(frames, count)
