"""Bytes to messages and back: framing, length, checksum and data fields.

A reader gives the same messages however its bytes are cut up. Once it has no more to give, it
keeps less than one message of its largest size.
"""

import re
from typing import Final, final

from librt.strings import read_u64_le
from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr, u64

from cornhill.wire.fix import tags
from cornhill.wire.fix.fields import SOH, Fields
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.values import natural

VERSION: Final = "FIX.4.4"

DATA_TAGS: Final = {
    **{length: length + 1 for length in [90, 95, 212, *range(348, 366, 2), 445, 618, 621]},
    93: 89,
}
"""The data field that each length field announces. Only those may hold the delimiter."""
_IS_DATA: Final = bytes([tag in DATA_TAGS.values() for tag in range(1000)])

# CME's files start each message at ApplVerID (1128), and have no BeginString.
_START: Final = re.compile(rb"(?:8=(FIXT?\.\d\.\d)|1128=\d)\x019=(\d{1,12})\x01")
_TRAILERS: Final = [b"10=%03d\x01" % checksum for checksum in range(256)]
_TRAILER_BYTES: Final = 7
_PREFIX_BYTES: Final = 128
_EVEN_BYTES: Final = 0x00FF_00FF_00FF_00FF
_EACH_PAIR: Final = 0x0001_0001_0001_0001
_USUAL_FIELDS: Final = 24
_MAX_TAG: Final = 999_999_999


@mypyc_attr(native_class=False)
class Garbled(Exception):
    """A message was dropped, and reading can go on. The text holds none of its bytes."""


@mypyc_attr(native_class=False)
class Oversized(Garbled):
    """Sending it again would not help."""


@final
class Reader:
    """Call `feed`, then `read` until it gives nothing. Bytes between messages are passed over."""

    def __init__(self, max_body_bytes: int) -> None:
        self._max_body_bytes = max_body_bytes
        self._data = b""
        self._at = 0
        self._start = 0
        self.prefix = b""
        """What came just before the last message, which in a log may be its time."""

    @property
    def unread_bytes(self) -> int:
        return len(self._data) - self._at

    @property
    def frame(self) -> bytes:
        """The bytes of the message that was just read."""
        return self._data[self._start : self._at]

    @property
    def is_inside_message(self) -> bool:
        return _START.search(self._data, self._at) is not None

    def feed(self, data: bytes) -> None:
        self._data = self._data[self._at :] + data
        self._at = 0

    def read(self) -> Message | None:
        """The next whole message. Raises `Garbled` for each one that is not sound."""
        data = self._data
        found = _START.search(data, self._at)
        if found is None:
            self._at = max(self._at, len(data) - _PREFIX_BYTES)
            return None
        start, body = found.span()
        version, digits = found.groups(b"")
        length = natural(digits.decode())
        if length > self._max_body_bytes:
            self._at = body
            raise Oversized(f"a message of {length} bytes is over {self._max_body_bytes}")
        end = body + length
        prefix = max(self._at, start - _PREFIX_BYTES)
        if len(data) < end + _TRAILER_BYTES:
            self._at = prefix
            return None
        if data[end - 1 : end + 3] != b"\x0110=":
            self._at = body
            raise Garbled("a message's BodyLength is wrong")
        if data[end : end + _TRAILER_BYTES] != _TRAILERS[_checksum(data, start, end)]:
            self._at = end
            raise Garbled("a message's CheckSum is wrong")
        self._start, self._at = start, end + _TRAILER_BYTES
        self.prefix = data[prefix:start]
        message = _parse(data[body:end])
        message.version = version.decode()
        message.size = self._at - start
        return message


def encode(fields: bytes) -> bytes:
    """Frame the fields, which start with MsgType and each end with the delimiter."""
    message = Fields()
    message.word(tags.BEGIN_STRING, VERSION)
    message.integer(tags.BODY_LENGTH, len(fields))
    message.add(fields)
    framed = message.as_bytes()
    return framed + _TRAILERS[_checksum(framed, 0, len(framed))]


def _checksum(data: bytes, start: i64, end: i64) -> int:
    total: u64 = 0
    while start + 8 <= end:  # eight bytes at a time: into four pairs, then those into the top one
        word = read_u64_le(data, start)
        total += ((word & _EVEN_BYTES) + (word >> 8 & _EVEN_BYTES)) * _EACH_PAIR >> 48
        start += 8
    for at in range(start, end):
        total += data[at]
    return int(total & 255)


def _parse(body: bytes) -> Message:
    """`body` ends with a delimiter, which stops every scan."""
    text = body.decode("latin-1")
    field_tags = vec[i64](capacity=_USUAL_FIELDS)
    values: list[str] = []
    at: i64 = 0
    while at < len(body):
        tag: i64 = 0
        start = at
        while ord("0") <= body[at] <= ord("9") and tag <= _MAX_TAG:
            tag = tag * 10 + body[at] - ord("0")
            at += 1
        if at == start or body[at] != ord("="):
            raise Garbled("a field has no tag")
        start = at = at + 1
        if _is_data(tag) and values and DATA_TAGS.get(field_tags[-1]) == tag:
            at += natural(values[-1])
            if not start <= at < len(body) or body[at] != ord(SOH):
                raise Garbled("a data field's length is wrong")
        while body[at] != ord(SOH):
            at += 1
        field_tags = append(field_tags, tag)
        values.append(text[start:at])
        at += 1
    if not values or field_tags[0] != tags.MSG_TYPE or not values[0]:
        raise Garbled("a message's third field is not MsgType")
    message = Message(field_tags, values)
    if not text.isascii():
        _decode_text(message)
    return message


def _is_data(tag: i64) -> bool:
    return tag < len(_IS_DATA) and _IS_DATA[tag] == 1


def _decode_text(message: Message) -> None:
    for at, tag in enumerate(message.tags):
        if not _is_data(tag):
            raw = message.values[at].encode("latin-1")
            message.values[at] = raw.decode(errors="replace")
            if message.values[at].encode() != raw:
                message.undecodable_tag = tag
