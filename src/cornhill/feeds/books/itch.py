"""Applies ITCH messages to order books, and tells a sink of quotes, trades and status.

Fields are read where they lie, at the offsets of the specification. No quote comes from a book
with a hole, and while the books are catching up with the past neither quotes nor trades come.
"""

from collections.abc import Collection
from typing import Final, final

from librt.strings import read_u16_be, read_u32_be, read_u64_be
from mypy_extensions import i64

from cornhill.feeds.books.orders import Book, Order, Orders, scaled
from cornhill.feeds.events import ONE, Sink, Status
from cornhill.model.errors import CornhillError
from cornhill.model.times import SECOND_NS
from cornhill.wire import itch

PRICE_UNIT: Final = 100_000_000
DAY_NS: Final = 86_400 * SECOND_NS
MOST_ORDERS = 20_000_000
PACE_NS: Final = 10_000_000
"""A day file is heard in pieces that span no more of the venue's time than this."""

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
        self._books: list[Book | None] = [None] * 65_536  # by locate
        self._ignored: set[int] = set()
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
        while at < end:
            self._apply(data, at + 2)
            at += 2 + i64(read_u16_be(data, at))
        self._check_size()

    def catch_up(self) -> None:
        """The past is over: quote every book as it now stands."""
        if not self.is_catching_up:
            return
        self.is_catching_up = False
        self._sink.resynchronised(None)
        for book in self._books:
            if book is not None:
                book.forget_quote()
                self._quote(book)

    def lose(self) -> None:
        """Some messages will never come, so no book is quoted again."""
        self._has_hole = True

    def _check_size(self) -> None:
        if len(self.orders) > MOST_ORDERS:
            raise CornhillError(f"over {MOST_ORDERS} orders are live: follow fewer symbols")

    def _apply(self, data: bytes, at: i64) -> None:
        self._latest_ns = itch.time_of_day_ns(data, at)
        kind: i64 = data[at]
        if kind == itch.ADD or kind == itch.ADD_ATTRIBUTED:
            self._add(data, at)
        elif kind == itch.DELETE:
            self._changed(self.orders.remove(_u64(data, at + 11)))
        elif kind == itch.REPLACE:
            old, new = _u64(data, at + 11), _u64(data, at + 19)
            self._changed(self.orders.replace(old, new, _u32(data, at + 31), _u32(data, at + 27)))
        elif kind == itch.EXECUTED or kind == itch.EXECUTED_AT_PRICE or kind == itch.CANCEL:
            self._reduce(data, at, kind)
        elif kind == itch.HIDDEN_TRADE:
            self._trade(self._book(data, at, 24), _u32(data, at + 32), _u32(data, at + 20))
        elif kind == itch.CROSS_TRADE:
            self._trade(self._book(data, at, 19), _u32(data, at + 27), _u64(data, at + 11))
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
        self.orders.add(_u64(data, at + 11), book, side == _BUY, price, shares)
        self._quote(book)

    def _reduce(self, data: bytes, at: i64, kind: i64) -> None:
        shares = _u32(data, at + 19)
        order = self.orders.reduce(_u64(data, at + 11), shares)
        if order is None:
            return
        if kind == itch.EXECUTED:
            self._trade(order.book, order.price, shares)
        elif kind == itch.EXECUTED_AT_PRICE and data[at + 31] == _YES:
            self._trade(order.book, _u32(data, at + 32), shares)
        self._quote(order.book)

    def _book(self, data: bytes, at: i64, stock_offset: i64) -> Book | None:
        """The first message that names a locate's stock opens its book."""
        locate = int(read_u16_be(data, at + 1))
        book = self._books[locate]
        if book is None and locate not in self._ignored:
            stock = data[at + stock_offset : at + stock_offset + 8]
            symbol = stock.decode("ascii", "replace").rstrip()
            if symbol.isprintable() and (symbol in self._symbols or not self._symbols):
                book = self._books[locate] = Book(symbol, PRICE_UNIT)
            else:
                self._ignored.add(locate)
        return book

    def _changed(self, order: Order | None) -> None:
        if order is not None:
            self._quote(order.book)

    def _quote(self, book: Book) -> None:
        if self.is_catching_up or self._has_hole or book.has_hole:
            return
        quote = book.changed_quote(self.venue_ns())
        if quote is not None:
            self._sink.quote(quote)

    def _trade(self, book: Book | None, price: int, shares: int) -> None:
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
            book = self._books[int(read_u16_be(data, at + 1))]
            if book is not None and not book.has_hole:
                book.has_hole = True
                self._sink.gap(book.symbol, reason)


@final
class DayFile:
    """Feeds the books from a day file, in chunks that may end anywhere."""

    def __init__(self, books: ItchBooks, sink: Sink) -> None:
        self._books = books
        self._sink = sink
        self._rest = b""
        self._offset = 0

    def feed(self, chunk: bytes, received_ns: int | None = None) -> None:
        """Without `received_ns`, messages are heard at the venue's own time of day."""
        data = self._rest + chunk
        at: i64 = 0
        while True:
            end, count = itch.scan(data, at, PACE_NS)
            if not count:
                break
            self._sink.heard(count, received_ns or itch.time_of_day_ns(data, at + 2))
            self._books.apply_frames(data, at, end)
            at = end
        self._rest = data[at:]
        self._offset += int(at)
        if len(self._rest) >= 3 and not itch.is_frame(self._rest, 0):
            raise self._damaged()

    def finish(self) -> None:
        """Nasdaq's own files may end with a frame of no length."""
        if not self._offset and len(self._rest) < 3:
            raise self._damaged()
        if self._rest not in (b"", b"\0\0"):
            raise CornhillError(
                f"the file is truncated in the ITCH message at byte {self._offset}: copy it again"
            )

    def _damaged(self) -> CornhillError:
        if not self._offset:
            return CornhillError("the file is not an ITCH 5.0 day file: check the adapter")
        return CornhillError(
            f"the file is damaged: no ITCH message begins at byte {self._offset}; copy it again"
        )


def _u32(data: bytes, at: i64) -> int:
    return int(read_u32_be(data, at))


def _u64(data: bytes, at: i64) -> int:
    return int(read_u64_be(data, at))
