"""Cboe Canada's Multicast PITCH: the NEO books, and the TCP sessions that repair them.

A packet holds messages of one unit, numbered from its sequence, or unnumbered if that is 0. Prices
are in ten-thousandths. Reading a field that a message is too short for raises `ValueError`.
"""

import struct
from typing import Final, final

from cornhill.wire.little_endian import text, u8, u16, u32, u64

UNIT_CLEAR: Final = 0x97
DIRECTORY: Final = 0x60
TRADING_STATUS: Final = 0x61
ADD_ORDER: Final = 0x62
REDUCE_SIZE: Final = 0x63
DELETE_ORDER: Final = 0x64
MODIFY_ORDER: Final = 0x65
ORDER_EXECUTED: Final = 0x66
TRADE: Final = 0x67
SINGLE_SIDE_UPDATE: Final = 0x6A
END_OF_SESSION: Final = 0x2D

LOGIN: Final = 0x01
LOGIN_REPLY: Final = 0x02
GAP_REQUEST: Final = 0x03
SNAPSHOT_AVAILABLE: Final = 0x80
SNAPSHOT_REQUEST: Final = 0x81
SNAPSHOT_REPLY: Final = 0x82
SNAPSHOT_FINISHED: Final = 0x83

ALL_BOOKS: Final = 0
LIT: Final = 3
NEO: Final = 4
DARK: Final = 5

HEADER_SIZE: Final = 8
MAX_GAP_COUNT: Final = 100
HEARTBEAT: Final = struct.pack("<HBBI", HEADER_SIZE, 0, 0, 0)

_STATUS_OFFSETS: Final = {LOGIN_REPLY: 2, SNAPSHOT_REPLY: 10}


@final
class Packet:
    """Raises `ValueError` unless `data` is exactly one. A heartbeat has the next sequence."""

    def __init__(self, data: bytes) -> None:
        if packet_size(data) != len(data):
            raise ValueError("a PITCH packet is not as long as it says")
        self.unit: int = data[3]
        self.sequence = u32(data, 4)
        self.messages: list[bytes] = []
        start = HEADER_SIZE
        while start < len(data) and data[start] >= 2:
            self.messages.append(data[start : start + data[start]])
            start += data[start]
        if start != len(data) or len(self.messages) != data[2]:
            raise ValueError("a PITCH packet does not hold the messages that it counts")


@final
class Message:
    """Of the feed, or of a snapshot."""

    def __init__(self, data: bytes) -> None:
        self.kind: int = data[1]
        self._data = data

    def event_ns(self) -> int:
        return u64(self._data, 2)

    def book(self) -> int:
        return u8(self._data, 10)

    def symbol(self) -> str:
        return text(self._data, 24 if self.kind == ADD_ORDER else 11, 14)

    def order_id(self) -> int:
        return u64(self._data, 11)

    def is_buy(self) -> bool:
        side = u8(self._data, 19 if self.kind == ADD_ORDER else 25)
        if side != ord("B") and side != ord("S"):
            raise ValueError("a PITCH order neither buys nor sells")
        return side == ord("B")

    def quantity(self) -> int:
        if self.kind == ADD_ORDER:
            return u32(self._data, 20)
        if self.kind == TRADE:
            return u32(self._data, 25)
        return u32(self._data, 26 if self.kind == SINGLE_SIDE_UPDATE else 19)

    def price(self) -> int:
        if self.kind == ADD_ORDER:
            return u64(self._data, 38)
        if self.kind == TRADE:
            return u64(self._data, 29)
        return u64(self._data, 30 if self.kind == SINGLE_SIDE_UPDATE else 23)

    def previous_close(self) -> int:
        return u64(self._data, 162)

    def trading_status(self) -> str:
        return text(self._data, 25, 1)


def packet_size(header: bytes) -> int:
    size = u16(header, 0)
    if size < HEADER_SIZE:
        raise ValueError("a PITCH packet is shorter than its header")
    return size


def reply_status(reply: bytes) -> str:
    """Of a login or snapshot reply. Anything but `A` is a refusal."""
    return text(reply, _STATUS_OFFSETS[reply[1]], 1)


def snapshot_sequence(message: bytes) -> int:
    return u32(message, 2)


def login(session: str, user: str, password: str) -> bytes:
    if max(len(session), len(user)) > 4 or len(password) > 10:
        raise ValueError("a PITCH session and user have up to 4 characters, and a password 10")
    if not (session + user + password).isascii():
        raise ValueError("a PITCH login is in ASCII")
    return _packet(LOGIN, f"{session:4}{user:4}  {password:10}".encode("ascii"))


def gap_request(unit: int, sequence: int, count: int) -> bytes:
    return _packet(GAP_REQUEST, struct.pack("<BIH", unit, sequence, count))


def snapshot_request(sequence: int) -> bytes:
    return _packet(SNAPSHOT_REQUEST, struct.pack("<I", sequence))


def _packet(kind: int, fields: bytes) -> bytes:
    size = 2 + len(fields)
    return struct.pack("<HBBIBB", HEADER_SIZE + size, 1, 0, 0, size, kind) + fields
