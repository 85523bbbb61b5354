"""QuantumFeed, the business messages in XMT frames: levels 1 and 2 of TSX, Venture and Alpha.

Prices are in millionths. Offsets count from the start of the body, in the current versions; older
ones are told by their length. Reading a field that a body is too short for raises `ValueError`.
"""

from typing import Final, final

from cornhill.wire.little_endian import text, u8, u16, u32, u64

SYMBOL_STATUS: Final = ord("J")
QUOTE: Final = ord("w")
TRADE: Final = ord("s")
STOCK_STATUS: Final = ord("v")

OPENING_ORDER: Final = ord("G")
ORDER_BOOKED: Final = ord("P")
ORDER_ASSIGNED: Final = ord("R")
ORDER_CANCELLED: Final = ord("Q")
ORDERS_TRADED: Final = ord("S")
TERMS_TRADED: Final = ord("p")
ASSIGN_OPENING_PRICE: Final = ord("A")
ASSIGN_LIMIT: Final = ord("C")
BOOK_STATUS: Final = ord("I")
MARKET_STATE: Final = ord("E")

_SLOTS: Final = 15
_NARROW_SIZES: Final = {
    SYMBOL_STATUS: (75,),
    OPENING_ORDER: (52, 58),
    ORDER_BOOKED: (60,),
    ORDER_ASSIGNED: (60,),
    ORDER_CANCELLED: (40,),
    ORDERS_TRADED: (88, 79),
    TERMS_TRADED: (84,),
    ASSIGN_OPENING_PRICE: (188,),
    ASSIGN_LIMIT: (308,),
    BOOK_STATUS: (73, 71),
}
"""The sizes that these have in version 2.1 of TSX level 2, where a symbol takes 9 bytes, not 12."""
_TIME_OFFSETS: Final = {
    QUOTE: 48,
    STOCK_STATUS: 66,
    ORDER_CANCELLED: 35,
    ASSIGN_OPENING_PRICE: 183,
    ASSIGN_LIMIT: 303,
    BOOK_STATUS: 66,
    MARKET_STATE: 14,
}
_MICROSECONDS_BELOW: Final = 100_000_000_000_000_000
"""Older versions count microseconds. As nanoseconds, this is 1973."""


@final
class Body:
    """An order is one integer here: its id, then 16 bits of broker. It is unique in a symbol."""

    def __init__(self, data: bytes, is_alpha: bool = False) -> None:
        self.kind: int = data[2]
        self._is_alpha = is_alpha or data[4] == ord("A")
        is_narrow = len(data) in _NARROW_SIZES.get(self.kind, ())
        self._data = data[:21] + b"   " + data[21:] if is_narrow else data

    def symbol(self) -> str:
        return text(self._data, 12, 12)

    def event_ns(self) -> int:
        """Or 0, for the kinds and versions that have no time."""
        at = self._time_offset()
        if at == 0 or at + 8 > len(self._data):
            return 0
        time = u64(self._data, at)
        return time * 1000 if time < _MICROSECONDS_BELOW else time

    def quote(self) -> tuple[int, int, int, int]:
        """The bid, its size, the ask and its size."""
        return u64(self._data, 24), u32(self._data, 32), u64(self._data, 36), u32(self._data, 44)

    def trade(self) -> tuple[int, int]:
        """The price and the volume."""
        at = 24 if self.kind == TRADE else 28
        return u64(self._data, at), u32(self._data, at + 8)

    def order(self) -> int:
        return self._order(24, 27)

    def terms(self) -> tuple[bool, int, int]:
        """Whether the order buys, its price and its volume."""
        side = text(self._data, 26, 1)
        if side != "B" and side != "S":
            raise ValueError("a QuantumFeed order neither buys nor sells")
        return side == "B", u64(self._data, 35), u32(self._data, 43)

    def fills(self) -> list[tuple[int, int]]:
        """The buying and the selling order, each with the volume that it has left."""
        return [(self._order(at, at + 2), u32(self._data, at + 10)) for at in (40, 54)]

    def assignments(self) -> list[tuple[int, int]]:
        """Each order that the opening moves, with its new price."""
        has_limits = self.kind == ASSIGN_LIMIT
        step = 18 if has_limits else 10
        return [
            (self._order(at, at + 2), u64(self._data, at + 10 if has_limits else 24))
            for at in [33 + slot * step for slot in range(_SLOTS)]
            if u64(self._data, at + 2)
        ]

    def description(self) -> tuple[int, int, int]:
        """The stock group, the board lot and the last sale before today."""
        at = 39 if self._is_alpha else 37
        return u8(self._data, 24), u16(self._data, at), u64(self._data, at + 11)

    def stock_state(self) -> str:
        if self.kind != SYMBOL_STATUS:
            return text(self._data, 64, 2)
        return text(self._data, 62 if self._is_alpha else 74, 2)

    def market_state(self) -> tuple[str, int]:
        """The state, and the stock group that enters it."""
        return text(self._data, 12, 1), u8(self._data, 13)

    def _order(self, broker_at: int, id_at: int) -> int:
        return u64(self._data, id_at) << 16 | u16(self._data, broker_at)

    def _time_offset(self) -> int:
        if self.kind == ORDERS_TRADED:
            return 75 if self._is_alpha else 74
        if self.kind == TERMS_TRADED:
            return 78 if self._is_alpha else 79
        if self.kind == TRADE:
            return 61 if self._is_alpha else 69
        if self.kind in (ORDER_BOOKED, ORDER_ASSIGNED):
            return 51 if len(self._data) == 59 else 55  # after a priority time of 4 bytes, or 8
        return _TIME_OFFSETS.get(self.kind, 0)
