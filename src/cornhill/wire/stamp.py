"""TMX's ASCII feeds: numbered packets, the STAMP messages that they carry, and their recovery.

Prices are in millionths. Field checks are loose, since live traffic strays from the stated widths.
What cannot be read raises `ValueError`, which never quotes it.
"""

from datetime import datetime
from functools import lru_cache
from typing import Final, final
from zoneinfo import ZoneInfo

from cornhill.model.times import SECOND_NS

LAST_SEQUENCE: Final = 999_999_999
MAX_MESSAGE_SIZE: Final = 1 << 20
REPLY_SIZE: Final = 151

STAMP: Final = ""
HEARTBEAT: Final = "V"
LEVEL_1_TRADE: Final = "A"
LEVEL_1_SYMBOL: Final = "B"
LEVEL_1_STATE: Final = "D"
LEVEL_1_QUOTE: Final = "E"
LEVEL_1_KINDS: Final = (LEVEL_1_TRADE, LEVEL_1_SYMBOL, LEVEL_1_STATE, LEVEL_1_QUOTE)

_HEADER_SIZE: Final = 23
_POWERS: Final[list[int]] = [10**power for power in range(10)]
_TORONTO: Final = ZoneInfo("America/Toronto")


@final
class Packet:
    """Raises `ValueError` unless `data` is exactly one."""

    def __init__(self, data: bytes) -> None:
        text = data.decode("latin-1")
        if len(data) <= _HEADER_SIZE or data[0] != 0x02 or data[len(data) - 1] != 0x03:
            raise ValueError("a packet is not framed as STAMP frames one")
        if digits(text[1:5]) != len(data) - 2:
            raise ValueError("a STAMP packet is not as long as it says")
        self.sequence = 0 if text[5] == " " else digits(text[5:14])
        """0 on a heartbeat, and on the packets that open and close a recovery."""
        self.part = text[18]
        self.kind = text[19:21].rstrip(" ")
        self.payload = text[_HEADER_SIZE:-1]

    def last_sent(self) -> int:
        """Of a heartbeat."""
        return digits(self.payload[62:71])


@final
class Joiner:
    """Joins the parts of split messages, which must be given in order."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._size = 0
        self._next = 0

    def add(self, packet: Packet) -> str | None:
        """The message that `packet` ends. One that lacks a part is dropped."""
        if packet.part not in ("1", "2", "3"):
            return packet.payload
        if packet.part == "1":
            self._reset()
        elif not self._parts or packet.sequence != self._next:
            return None
        self._next = after(packet.sequence)
        self._parts.append(packet.payload)
        self._size += len(packet.payload)
        if self._size > MAX_MESSAGE_SIZE:
            self._reset()
            raise ValueError(f"a split STAMP message is longer than {MAX_MESSAGE_SIZE} bytes")
        if packet.part != "2":
            return None
        message = "".join(self._parts)
        self._reset()
        return message

    def _reset(self) -> None:
        self._parts.clear()
        self._size = 0


@final
class Message:
    """Fields by tag, as in `196`, or by tag and index, as in `196.1`. Index 0 is left off."""

    def __init__(self, payload: str) -> None:
        if not payload.startswith("\x01"):
            raise ValueError("a STAMP message has no control header")
        # No tag is used in both the control and the business section.
        self._fields: dict[str, str] = {}
        for field in payload.rstrip("\x1d").replace("\x1c", "").split("\x1e")[1:]:
            at = field.find("=")
            if at < 1:
                raise ValueError("a STAMP field has no tag")
            tag = field[:at]
            self._fields[tag[:-2] if tag.endswith(".0") else tag] = field[at + 1 :]

    def get(self, tag: str, index: int = 0) -> str:
        """Empty, if it is absent."""
        return self._fields.get(f"{tag}.{index}" if index else tag, "")

    def need(self, tag: str, index: int = 0) -> str:
        value = self.get(tag, index)
        if not value:
            raise ValueError(f"a STAMP message lacks tag {tag}")
        return value

    def event_ns(self) -> int:
        """When it happened, or else when it was published or sent, or else 0."""
        return toronto_ns(self.get("57") or self.get("501") or self.get("56"))


@final
class Level1:
    """A fixed-width message of the level 1 feeds of TSX, Venture and Alpha."""

    def __init__(self, kind: str, payload: str) -> None:
        self.kind = kind
        is_old_quote = kind == LEVEL_1_QUOTE and len(payload) == 64  # its symbol takes 8 bytes
        self._text = f"{payload[:8]}    {payload[8:]}" if is_old_quote else payload

    def symbol(self) -> str:
        return self._field(0, 12).rstrip(" ")

    def event_ns(self) -> int:
        """0 for a trade, whose full time lies after flags that differ between feeds."""
        if self.kind == LEVEL_1_TRADE:
            return 0
        return toronto_ns(self._text[48:71] if self.kind == LEVEL_1_QUOTE else self._text[12:35])

    def quote(self) -> tuple[int, int, int, int]:
        """The bid, its size, the ask and its size."""
        bid, ask = 1000 * self._number(12, 9), 1000 * self._number(30, 9)
        return bid, self._number(21, 9), ask, self._number(39, 9)

    def trade(self) -> tuple[int, int]:
        """The price and the volume."""
        return 10 * self._number(21, 11), self._number(12, 9)

    def stock_state(self) -> str:
        return self._field(75, 2).rstrip(" ")

    def last_sale(self) -> int:
        """Of a symbol's description in version 2.8 of the TSX feed. In others, 0."""
        return 10 * self._number(69, 11) if len(self._text) == 164 else 0

    def _number(self, at: int, size: int) -> int:
        return digits(self._field(at, size).strip(" ") or "0")

    def _field(self, at: int, size: int) -> str:
        if len(self._text) < at + size:
            raise ValueError("a level 1 message is too short for its type")
        return self._text[at : at + size]


def after(sequence: int) -> int:
    return sequence % LAST_SEQUENCE + 1


def millionths(price: str) -> int:
    """0 for an order that has no price: one at the market, at the opening, or that must fill."""
    if price in ("", "MKT", "OPG", "MBF"):
        return 0
    whole, _, part = price.partition(".")
    if len(part) > 6:
        part = part.rstrip("0")
        if len(part) > 6:
            raise ValueError("a STAMP price has more than 6 decimals")
    return digits(whole + part) * _POWERS[6 - len(part)]


def digits(text: str) -> int:
    if not (len(text) <= 18 and text.isascii() and text.isdigit()):
        raise ValueError("a STAMP number is not made of digits")
    return int(text)


def toronto_ns(text: str) -> int:
    """Read YYYYMMDDHHMMSS with up to 9 digits of fraction. Anything else is no time, or 0."""
    if not 14 <= len(text) <= 23:
        return 0
    try:
        return _minute_ns(text[:12]) + digits(text[12:]) * _POWERS[23 - len(text)]
    except ValueError:
        return 0


@lru_cache(maxsize=64)
def _minute_ns(text: str) -> int:
    minute = datetime.strptime(text, "%Y%m%d%H%M").replace(tzinfo=_TORONTO)
    return int(minute.timestamp()) * SECOND_NS


def recovery_request(first: int, last: int) -> bytes:
    return f"SEQN{first:09}{last:09}".encode()


def is_denied(reply: bytes) -> bool:
    """This client may not ask at all. Other refusals concern only the request."""
    return reply[22:30] == b"DENIED  "
