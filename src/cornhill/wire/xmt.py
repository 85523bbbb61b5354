"""XMT, the framing of TMX's binary feeds, on multicast and on the TCP recovery link.

A frame holds business bodies, each numbered within its stream, or one administrative message.
A stream is one integer here: the three bytes that name it, its source letter and its id.
"""

import struct
from typing import Final, final

from cornhill.wire.little_endian import u16, u32

HEARTBEAT: Final = 0x30
LOGIN: Final = 0x31
LOGIN_REPLY: Final = 0x32
LOGOUT: Final = 0x33
ACK: Final = 0x34
REPLAY_REQUEST: Final = 0x35
SEQUENCE_JUMP: Final = 0x36
REJECT: Final = 0x39
BUSINESS: Final = 0
"""The kind of a frame that is not administrative."""

PREFIX_SIZE: Final = 5
"""How much of a frame says how long it is."""

_START: Final = b"\x02X1"
_HEADER_SIZE: Final = 11
_BODY_HEADER_SIZE: Final = 12


@final
class Frame:
    """Raises `ValueError` unless `data` is exactly one frame."""

    def __init__(self, data: bytes) -> None:
        if len(data) < _HEADER_SIZE + 4 or frame_size(data) != len(data):
            raise ValueError("an XMT frame is not as long as it says")
        self._data = data
        self._count: int = data[10]
        self.session = u32(data, 5)
        self.kind: int = data[13] if HEARTBEAT <= data[13] <= REJECT else BUSINESS

    def runs(self) -> list[tuple[int, int, list[bytes]]]:
        """Bodies in a row: each run's stream, its first number and its bodies.

        A heartbeat or a sequence jump has runs with no bodies, which give the next number.
        """
        data = self._data
        if self.kind == HEARTBEAT:  # it has the number of the last message sent
            return [(_stream(data, at), u32(data, at + 4) + 1, []) for at in self._records(6, 8)]
        if self.kind == SEQUENCE_JUMP:
            return [(_stream(data, at), _number(data, at + 8), []) for at in self._records(5, 12)]
        runs: list[tuple[int, int, list[bytes]]] = []
        for body in self._bodies() if self.kind in (BUSINESS, ACK) else []:
            stream, number = _stream(body, 4), _number(body, 8)
            if runs and runs[-1][0] == stream and runs[-1][1] + len(runs[-1][2]) == number:
                runs[-1][2].append(body)
            else:
                runs.append((stream, number, [body]))
        return runs

    def in_session(self, session: int) -> bytes:
        """An ack bears the id of the recovery session, rather than the feed's."""
        return self._data[:5] + struct.pack("<I", session) + self._data[9:]

    def replay_limit(self) -> int:
        """Of a login reply: the most messages that may be asked for at once, or 0 if unsaid."""
        return 1000 * u16(self._data, _HEADER_SIZE + 6)

    def _bodies(self) -> list[bytes]:
        data, bodies = self._data, []
        start = _HEADER_SIZE + 4 if self.kind == ACK else _HEADER_SIZE
        for _ in range(self._count):
            size = u16(data, start)
            if size < _BODY_HEADER_SIZE or start + size > len(data):
                raise ValueError("an XMT body does not fit its frame")
            bodies.append(data[start : start + size])
            start += size
        return bodies

    def _records(self, offset: int, size: int) -> list[int]:
        return [_HEADER_SIZE + offset + index * size for index in range(self._count)]


def frame_size(prefix: bytes) -> int:
    if not prefix.startswith(_START):
        raise ValueError("a packet does not start as an XMT frame does")
    return PREFIX_SIZE + u16(prefix, 3)


def stream_name(stream: int) -> str:
    return f"source {chr(stream & 0xFF)}, stream {stream >> 8}"


def login(session: int, heartbeat_ms: int) -> bytes:
    """The windows are left at 0, for the server to set."""
    return _administrative(session, LOGIN, 0, struct.pack("<4H", heartbeat_ms, 0, 0, 0))


def heartbeat(session: int, heartbeat_ms: int) -> bytes:
    return _administrative(session, HEARTBEAT, 0, struct.pack("<H", heartbeat_ms))


def replay_request(session: int, feed_session: int, stream: int, first: int, last: int) -> bytes:
    fields = struct.pack("<4I", feed_session, stream, first, last)
    return _administrative(session, REPLAY_REQUEST, 1, fields)


def logout(session: int) -> bytes:
    return _administrative(session, LOGOUT, 0, b"")


def _administrative(session: int, kind: int, records: int, fields: bytes) -> bytes:
    # One request is open at a time, so each can have the administrative id 1.
    body = struct.pack("<HBB", 4 + len(fields), kind, 1) + fields
    return _START + struct.pack("<HIcB", 6 + len(body), session, b"0", records) + body


def _stream(data: bytes, at: int) -> int:
    return u32(data, at) & 0xFFFFFF


def _number(data: bytes, at: int) -> int:
    number = u32(data, at)
    if number == 0:
        raise ValueError("an XMT message is numbered 0")
    return number
