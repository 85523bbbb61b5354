"""The sending half of a WebSocket: held until durable, written once a batch, and bounded."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Final, final

from aiohttp import WSCloseCode, web
from librt.strings import BytesWriter, write_u16_be, write_u64_be

from cornhill.gateway.messages import MAX_MESSAGE_BYTES, encode_into
from cornhill.venue.committer import Batch, Committer
from cornhill.venue.turns import Turns

MAX_UNREAD_BYTES: Final = 32 << 20
MAX_WAITING: Final = 2000
"""So many messages wait no longer for their socket's turn, even if that holds up orders."""
CLOSE_SECONDS: Final = 2.0
MAX_REASON_BYTES: Final = 123
"""What a close frame has room for (RFC 6455, 5.5)."""

_TEXT: Final = 0x81


@final
class Frames:
    """Messages as text frames (RFC 6455, 5.2).

    aiohttp would frame each again for every subscriber, and write each separately.
    """

    def __init__(self) -> None:
        self.count = 0
        self._out = BytesWriter()
        self._payload = bytearray()

    def add(self, message: object) -> None:
        encode_into(message, self._payload)
        out, size = self._out, len(self._payload)
        out.append(_TEXT)
        if size < 126:
            out.append(size)
        elif size < 1 << 16:
            out.append(126)
            write_u16_be(out, size)
        else:
            out.append(127)
            write_u64_be(out, size)
        out.write(self._payload)
        self.count += 1

    def done(self) -> bytes:
        return self._out.getvalue()


def frame(*messages: object) -> bytes:
    frames = Frames()
    for message in messages:
        frames.add(message)
    return frames.done()


@final
class Outbox:
    """Gathers messages for the open batch, and delivers them together once it is durable."""

    def __init__(self, committer: Committer, deliver: Callable[[bytes, int], None]) -> None:
        self._committer = committer
        self._deliver = deliver
        self._batch: Batch | None = None
        self._frames = Frames()
        self.held = 0

    def send(self, message: object) -> None:
        if self._batch is not self._committer.batch:
            self._batch, self._frames = self._committer.batch, Frames()
            self._committer.when_durable(partial(self._flush, self._frames))
        self._frames.add(message)
        self.held += 1

    def then(self, action: Callable[[], None]) -> None:
        """Run `action` after the messages sent so far are delivered, and before any later one."""
        self._batch = None
        self._committer.when_durable(action)

    def _flush(self, frames: Frames) -> None:
        if frames is self._frames:  # or an idle or closed socket would keep a whole batch alive
            self._batch, self._frames = None, Frames()
        self.held -= frames.count
        self._deliver(frames.done(), frames.count)


@final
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
        self.waiting: list[bytes] = []  # for its turn
        self.waiting_count = 0
        self._unread: deque[tuple[int, int]] = deque()  # the bytes and messages of each write
        self._unread_bytes = 0
        self._behind = 0
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_behind(self) -> bool:
        """Whether anything written is still waiting for the client to make room."""
        return self._transport.get_write_buffer_size() > 0

    def write(self, frames: bytes, count: int) -> None:
        self.flush()
        self._write(frames, count)

    def flush(self) -> None:
        if self.waiting:
            frames, count = b"".join(self.waiting), self.waiting_count
            self.waiting, self.waiting_count = [], 0
            self._write(frames, count)

    def close(self, code: WSCloseCode, reason: str) -> None:
        if not self.response.prepared:
            self._transport.abort()
        elif self._closing is None:
            self.flush()
            self._closing = asyncio.create_task(self._close(code, reason))

    def _write(self, frames: bytes, count: int) -> None:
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


def write_in_turn(sockets: set[Socket], frames: bytes, count: int, turns: Turns) -> None:
    """What reaches a socket while it waits for its turn joins the same write."""
    for socket in sockets:
        if not socket.waiting:
            turns.add(socket.flush)
        socket.waiting.append(frames)
        socket.waiting_count += count
        if socket.waiting_count >= MAX_WAITING:
            socket.flush()
