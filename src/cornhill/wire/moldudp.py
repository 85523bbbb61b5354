"""MoldUDP64: numbered messages in datagrams, and the request to send some again."""

import struct
from typing import Final

from librt.strings import read_u16_be, read_u64_be
from mypy_extensions import i64

from cornhill.model.errors import CornhillError
from cornhill.wire.itch import frames

HEADER_BYTES: Final = 20
END_OF_SESSION: Final = 0xFFFF
"""In place of the count."""


def decode(datagram: bytes) -> tuple[bytes, int, list[bytes], bool]:
    """The session, the first number, the messages, and whether the session is over.

    Without messages, the number is that of the next one.
    """
    size: i64 = len(datagram)
    if size < HEADER_BYTES:
        raise CornhillError("a datagram is too short for MoldUDP64")
    count = i64(read_u16_be(datagram, 18))
    is_over = count == END_OF_SESSION
    messages: list[bytes] = []
    at: i64 = HEADER_BYTES
    remaining: i64 = 0 if is_over else count
    while remaining and at + 2 <= size:
        end = at + 2 + i64(read_u16_be(datagram, at))
        messages.append(datagram[at + 2 : end])
        at = end
        remaining -= 1
    if remaining or at != size:
        raise CornhillError("a datagram does not hold the messages that a MoldUDP64 header counts")
    return datagram[:10], int(read_u64_be(datagram, 10)), messages, is_over


def packet(session: bytes, first: int, messages: list[bytes]) -> bytes:
    """Without messages it is a heartbeat."""
    return header(session, first, len(messages)) + frames(messages)


def header(session: bytes, first: int, count: int) -> bytes:
    """Alone, it is a request for these messages, or the end of a session."""
    return struct.pack(">10sQH", session.ljust(10), first, count)
