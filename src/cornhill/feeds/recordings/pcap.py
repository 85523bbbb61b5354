"""Reads the frames of a pcap or pcapng file, one at a time.

dpkt's own readers round times to a float, trust any length, know only the first interface and
take a cut file for a whole one.
"""

import struct
from collections.abc import Iterator
from io import BufferedIOBase

from cornhill.model.errors import CornhillError

LONGEST_RECORD = 1 << 20

_PCAP_MAGICS = {  # the byte order, and the nanoseconds in a unit of time
    b"\xa1\xb2\xc3\xd4": (">", 1000),
    b"\xd4\xc3\xb2\xa1": ("<", 1000),
    b"\xa1\xb2\x3c\x4d": (">", 1),
    b"\x4d\x3c\xb2\xa1": ("<", 1),
}
_SECTION = b"\x0a\x0d\x0d\x0a"
_INTERFACE, _ENHANCED_PACKET = 1, 6
_TIME_RESOLUTION, _TIME_OFFSET = 9, 14


def is_capture(start: bytes) -> bool:
    return start[:4] in (_SECTION, *_PCAP_MAGICS)


def frames(file: BufferedIOBase) -> Iterator[tuple[int, int, bytes]]:
    """Each with its time and its link type. Raises `CornhillError` if the file is damaged."""
    magic = file.read(4)
    if not is_capture(magic):
        raise CornhillError("the file is not a pcap or pcapng capture: check the adapter")
    for time_ns, link, frame in _pcapng(file) if magic == _SECTION else _pcap(file, magic):
        if not 0 <= time_ns < 1 << 63:
            raise CornhillError("the capture is damaged: a packet has an impossible time")
        yield time_ns, link, frame


def _pcap(file: BufferedIOBase, magic: bytes) -> Iterator[tuple[int, int, bytes]]:
    order, unit_ns = _PCAP_MAGICS[magic]
    link = struct.unpack(order + "16xI", _read(file, 20))[0] & 0xFFFF
    while start := file.read(1):
        seconds, units, length = struct.unpack(order + "III4x", start + _read(file, 15))
        yield seconds * 10**9 + units * unit_ns, link, _read(file, length)


def _pcapng(file: BufferedIOBase) -> Iterator[tuple[int, int, bytes]]:
    interfaces: list[tuple[int, int, int]] = []
    order, kind = "<", _SECTION
    while kind:
        head = _read(file, 8)
        if kind == _SECTION:
            order, interfaces = "<" if head[4] == 0x4D else ">", []
        code, length = struct.unpack_from(order + "II", kind + head)
        body = head[4:] + _read(file, length - 12)
        try:
            if code == _INTERFACE:
                interfaces.append(_interface(order, body[:-4]))
            elif code == _ENHANCED_PACKET:
                index, high, low, size = struct.unpack_from(order + "IIII", body)
                link, units, offset_ns = interfaces[index]
                yield offset_ns + (high << 32 | low) * 10**9 // units, link, body[20 : 20 + size]
        except (struct.error, IndexError):
            raise CornhillError("the capture is damaged: a block cannot be read") from None
        kind = file.read(4)


def _interface(order: str, body: bytes) -> tuple[int, int, int]:
    """Its link type, its units of time in a second, and what to add to its times."""
    units, offset_seconds, at = 10**6, 0, 8
    while at < len(body):
        option, length = struct.unpack_from(order + "HH", body, at)
        if option == _TIME_RESOLUTION:
            units = (2 if body[at + 4] & 0x80 else 10) ** (body[at + 4] & 0x7F)
        elif option == _TIME_OFFSET:
            [offset_seconds] = struct.unpack_from(order + "q", body, at + 4)
        at += 4 + length + -length % 4
    return struct.unpack_from(order + "H", body)[0], units, offset_seconds * 10**9


def _read(file: BufferedIOBase, length: int) -> bytes:
    if not 0 <= length <= LONGEST_RECORD:
        raise CornhillError(f"the capture is damaged: a record claims to have {length} bytes")
    data = file.read(length)
    if len(data) < length:
        raise CornhillError("the capture is truncated: it ends inside a record. Copy it again")
    return data
