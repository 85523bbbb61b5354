"""Applies ITCH messages to order books, and tells a sink of quotes, trades and status.

Fields are read where they lie, at the offsets of the specification. No quote comes from a book
with a hole, and while the books are catching up with the past neither quotes nor trades come.
"""

from collections.abc import Collection
from typing import Final, final

from librt.strings import read_i64_be, read_u16_be, read_u32_be, read_u64_be
from librt.vecs import vec
from mypy_extensions import i64

from cornhill.feeds.books.depth import Depth, scaled
from cornhill.feeds.books.orders import Orders
from cornhill.feeds.books.read_ahead import BATCH, ReadAhead
from cornhill.feeds.events import ONE, Sink, Status
from cornhill.model.errors import CornhillError
from cornhill.model.times import DAY_NS
from cornhill.wire import itch

PRICE_UNIT: Final = 100_000_000
MOST_ORDERS = 20_000_000

_WORTH_READING_AHEAD: Final = 256
"""Bytes, which hold about eight messages."""
_BUY: Final = 0x42
_SELL: Final = 0x53
_YES: Final = 0x59
_ORDER_TYPES: Final = b"ACDEFUX"
_SYSTEM_EVENTS: Final = {b"S": Status.PRE_OPEN, b"Q": Status.OPEN, b"E": Status.CLOSED}
_TRADING: Final = 0x54


@final
class ItchBooks:
    def __init__(self, sink: Sink, symbols: Collection[str] = ()) -> None:
        """It keeps the books of `symbols`, or of all if there are none."""
        self.orders = Orders()
        self.is_catching_up = False
        self._sink = sink
        self._symbols = symbols
        # By locate. These two stand in where there is no book, and never have an order.
        self._unnamed, self._ignored = Depth("", PRICE_UNIT, -1), Depth("", PRICE_UNIT, -1)
        self.books = vec[Depth]([self._unnamed] * 65_536)
        self._ahead = ReadAhead()
        self._most_orders: i64 = MOST_ORDERS
        self._halts: dict[str, set[int]] = {}
        self._has_hole = False
        self._midnight_ns = 0
        self._latest_ns: i64 = 0

    def date(self, received_ns: int) -> None:
        """ITCH gives only the time of day, so the date is that on which it was received."""
        if not 0 <= received_ns - self._midnight_ns < DAY_NS:
            self._midnight_ns = itch.midnight_ns(received_ns)

    def venue_ns(self) -> int:
        """The time of the latest message."""
        return self._midnight_ns + int(self._latest_ns)

    def apply(self, messages: list[bytes]) -> None:
        for message in messages:
            expected = itch.LENGTHS[message[0]] if message else 0
            if not expected:
                continue
            if len(message) == expected:
                self._apply(message, 0)
            else:
                self._garbled(message, 0, "an ITCH message has the wrong length for its type")
        self._check_size()

    def apply_frames(self, data: bytes, at: i64, end: i64) -> None:
        """Of frames that `itch.scan` has passed."""
        ahead = at
        while at < end:
            if ahead <= at < end - _WORTH_READING_AHEAD:
                ahead = self._read_ahead(data, at, end)
            self._apply(data, at + 2)
            at += 2 + i64(read_u16_be(data, at))
        self._check_size()

    def catch_up(self) -> None:
        """The past is over: quote every book as it now stands."""
        if not self.is_catching_up:
            return
        self.is_catching_up = False
        self._sink.resynchronised(None)
        for book in self.books:
            if book.number >= 0:
                book.forget_quote()
                self._quote(book)

    def lose(self) -> None:
        """Some messages will never come, so no book is quoted again."""
        self._has_hole = True

    def _read_ahead(self, data: bytes, at: i64, end: i64) -> i64:
        """Returns how far. A message with no order's id gives some number, which does no harm."""
        numbers, ids = self._ahead.numbers, self._ahead.ids
        count: i64 = 0
        while count < BATCH and at + 21 <= end:
            numbers[count], ids[count] = _locate(data, at + 2), read_i64_be(data, at + 13)
            at += 2 + i64(read_u16_be(data, at))
            count += 1
        self._ahead.read(self.books, self.orders, count)
        return at

    def _check_size(self) -> None:
        if self.orders.count > self._most_orders:
            raise CornhillError(f"over {MOST_ORDERS} orders are live: follow fewer symbols")

    def _apply(self, data: bytes, at: i64) -> None:
        self._latest_ns = itch.time_of_day_ns(data, at)
        kind: i64 = data[at]
        if kind == itch.ADD or kind == itch.ADD_ATTRIBUTED:
            self._add(data, at)
        elif kind == itch.DELETE:
            self._delete(data, at)
        elif kind == itch.REPLACE:
            self._replace(data, at)
        elif kind == itch.EXECUTED or kind == itch.EXECUTED_AT_PRICE or kind == itch.CANCEL:
            self._reduce(data, at, kind)
        elif kind == itch.HIDDEN_TRADE:
            self._trade(self._book(data, at, 24), _u32(data, at + 32), _u32(data, at + 20))
        elif kind == itch.CROSS_TRADE:
            shares = int(read_u64_be(data, at + 11))
            self._trade(self._book(data, at, 19), _u32(data, at + 27), shares)
        elif kind == itch.DIRECTORY:
            self._book(data, at, 11)
        elif kind == itch.TRADING_ACTION:
            self._status(data, at, data[at + 19] == _TRADING)
        elif kind == itch.OPERATIONAL_HALT:
            self._status(data, at, data[at + 20] == _TRADING)
        elif kind == itch.SYSTEM_EVENT and (status := _SYSTEM_EVENTS.get(data[at + 11 : at + 12])):
            self._sink.status(None, status, self.venue_ns())

    def _add(self, data: bytes, at: i64) -> None:
        book = self._book(data, at, 24)
        if book is None:
            return
        side: i64 = data[at + 19]
        if side != _BUY and side != _SELL:
            self._garbled(data, at, "an ITCH order is neither a buy nor a sell")
            return
        price, shares = _u32(data, at + 32), _u32(data, at + 20)
        self.orders.add(book, read_i64_be(data, at + 11), side == _BUY, price, shares)
        self._quote(book)

    def _delete(self, data: bytes, at: i64) -> None:
        book = self.books[_locate(data, at)]
        self.orders.remove(book, read_i64_be(data, at + 11))
        self._quote(book)

    def _replace(self, data: bytes, at: i64) -> None:
        book, id = self.books[_locate(data, at)], read_i64_be(data, at + 11)
        order = self.orders.find(book, id)
        if order is not None:
            price, shares = _u32(data, at + 31), _u32(data, at + 27)
            self.orders.remove(book, id)
            self.orders.add(book, read_i64_be(data, at + 19), order.is_buy, price, shares)
            self._quote(book)

    def _reduce(self, data: bytes, at: i64, kind: i64) -> None:
        book, id = self.books[_locate(data, at)], read_i64_be(data, at + 11)
        order, shares = self.orders.find(book, id), _u32(data, at + 19)
        if order is None:
            return
        self.orders.reduce(book, id, shares)
        if kind == itch.EXECUTED:
            self._trade(book, order.price, shares)
        elif kind == itch.EXECUTED_AT_PRICE and data[at + 31] == _YES:
            self._trade(book, _u32(data, at + 32), shares)
        self._quote(book)

    def _book(self, data: bytes, at: i64, stock_offset: i64) -> Depth | None:
        """The first message that names a locate's stock opens its book."""
        locate = _locate(data, at)
        if self.books[locate] is self._unnamed:
            self._open(locate, data[at + stock_offset : at + stock_offset + 8])
        book = self.books[locate]
        return None if book is self._ignored else book

    def _open(self, locate: i64, stock: bytes) -> None:
        symbol = stock.decode("ascii", "replace").rstrip()
        is_wanted = symbol.isprintable() and (symbol in self._symbols or not self._symbols)
        self.books[locate] = Depth(symbol, PRICE_UNIT, locate) if is_wanted else self._ignored

    def _quote(self, book: Depth) -> None:
        if not book.is_touched or self.is_catching_up or self._has_hole or book.has_hole:
            return
        quote = book.changed_quote(self.venue_ns())
        if quote is not None:
            self._sink.quote(quote)

    def _trade(self, book: Depth | None, price: int, shares: int) -> None:
        if book is not None and shares and not self.is_catching_up:
            price, size = scaled(price, PRICE_UNIT), scaled(shares, ONE)
            self._sink.trade(book.symbol, price, size, self.venue_ns())

    def _status(self, data: bytes, at: i64, is_trading: bool) -> None:
        """The two kinds of halt are lifted separately, and a stock trades when it has neither."""
        book = self._book(data, at, 11)
        if book is None:
            return
        halts = self._halts.setdefault(book.symbol, set())
        if is_trading:
            halts.discard(data[at])
        else:
            halts.add(data[at])
        self._sink.status(book.symbol, Status.HALTED if halts else Status.OPEN, self.venue_ns())

    def _garbled(self, data: bytes, at: i64, reason: str) -> None:
        """Asking again would bring the same bytes, so its book is given up for the session."""
        self._sink.garbled(reason)
        if data[at] in _ORDER_TYPES and len(data) >= at + 3:
            book = self.books[_locate(data, at)]
            if book.number >= 0 and not book.has_hole:
                book.has_hole = True
                self._sink.gap(book.symbol, reason)


def _locate(data: bytes, at: i64) -> i64:
    return i64(read_u16_be(data, at + 1))


def _u32(data: bytes, at: i64) -> i64:
    return i64(read_u32_be(data, at))
