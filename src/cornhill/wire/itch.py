"""Nasdaq TotalView-ITCH 5.0: the types of message, their lengths, time and day-file framing.

A message begins with its type, a 2-byte locate that stands for the stock, 2 bytes of tracking
and 6 bytes of nanoseconds since midnight in New York. Prices have four decimals.
"""

import struct
from collections.abc import Iterable
from datetime import datetime
from typing import Final
from zoneinfo import ZoneInfo

from librt.strings import read_u16_be, read_u64_be
from mypy_extensions import i64

from cornhill.model.times import SECOND_NS

ADD: Final = 0x41
EXECUTED_AT_PRICE: Final = 0x43
DELETE: Final = 0x44
EXECUTED: Final = 0x45
ADD_ATTRIBUTED: Final = 0x46
TRADING_ACTION: Final = 0x48
HIDDEN_TRADE: Final = 0x50
CROSS_TRADE: Final = 0x51
DIRECTORY: Final = 0x52
SYSTEM_EVENT: Final = 0x53
REPLACE: Final = 0x55
CANCEL: Final = 0x58
OPERATIONAL_HALT: Final = 0x68

_LENGTH_BY_TYPE: Final = {
    "A": 36, "B": 19, "C": 36, "D": 19, "E": 31, "F": 40, "H": 25, "I": 50, "J": 35, "K": 28,
    "L": 26, "N": 20, "O": 48, "P": 44, "Q": 40, "R": 39, "S": 12, "U": 35, "V": 35, "W": 12,
    "X": 23, "Y": 20, "h": 21,
}  # fmt: skip
LENGTHS: Final = bytes([_LENGTH_BY_TYPE.get(chr(code), 0) for code in range(256)])
"""By type, and 0 for one that is unknown."""
HEADER_BYTES: Final = 11


def time_of_day_ns(data: bytes, at: i64) -> i64:
    return i64(read_u64_be(data, at + 3) & 0xFFFF_FFFF_FFFF)


def midnight_ns(time_ns: int) -> int:
    """When the day that holds this time began in New York."""
    local = datetime.fromtimestamp(time_ns // SECOND_NS, ZoneInfo("America/New_York"))
    return int(local.replace(hour=0, minute=0, second=0).timestamp()) * SECOND_NS


def scan(data: bytes, at: i64, span_ns: i64) -> tuple[i64, i64]:
    """The end and the count of the whole frames from `at` that lie within `span_ns` of the first.

    It stops before a frame that cannot be ITCH.
    """
    size: i64 = len(data)
    count: i64 = 0
    until_ns: i64 = 0
    while at + 2 + HEADER_BYTES <= size:
        time_ns = time_of_day_ns(data, at + 2)
        if not count:
            until_ns = time_ns + span_ns
        end = at + 2 + i64(read_u16_be(data, at))
        if time_ns > until_ns or end > size or not is_frame(data, at):
            break
        at = end
        count += 1
    return at, count


def is_frame(data: bytes, at: i64) -> bool:
    """Could these three bytes begin a frame? Nasdaq adds types, so a short unknown one can."""
    length = i64(read_u16_be(data, at))
    kind: i64 = data[at + 2]
    expected: i64 = LENGTHS[kind]
    if expected:
        return length == expected
    return HEADER_BYTES <= length < 256 and 0x61 <= kind | 0x20 <= 0x7A


def frames(messages: Iterable[bytes]) -> bytes:
    """As in a day file: each message after its length."""
    return b"".join([len(message).to_bytes(2, "big") + message for message in messages])


def directory(locate: int, time_ns: int, symbol: str) -> bytes:
    """A common stock in round lots of 100. Here and below, `time_ns` counts from midnight."""
    fields = struct.pack(">8s2sI9sIc", _stock(symbol), b"QN", 100, b"NCZ PNN1N", 0, b"N")
    return _header(DIRECTORY, locate, time_ns) + fields


def add(
    locate: int, time_ns: int, reference: int, is_buy: bool, shares: int, symbol: str, price: int
) -> bytes:
    side = b"B" if is_buy else b"S"
    fields = struct.pack(">QcI8sI", reference, side, shares, _stock(symbol), price)
    return _header(ADD, locate, time_ns) + fields


def executed(locate: int, time_ns: int, reference: int, shares: int, match: int) -> bytes:
    return _header(EXECUTED, locate, time_ns) + struct.pack(">QIQ", reference, shares, match)


def delete(locate: int, time_ns: int, reference: int) -> bytes:
    return _header(DELETE, locate, time_ns) + struct.pack(">Q", reference)


def _header(kind: int, locate: int, time_ns: int) -> bytes:
    return struct.pack(">BHH", kind, locate, 0) + time_ns.to_bytes(6, "big")


def _stock(symbol: str) -> bytes:
    return symbol.encode().ljust(8)
