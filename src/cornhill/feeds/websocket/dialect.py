"""One venue's JSON, turned into events without any I/O.

A symbol is quoted only while its book is whole: from a snapshot until the first sign of a hole.
A hole withdraws that symbol alone.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import InvalidOperation
from typing import ClassVar

import msgspec

from cornhill.feeds.books.levels import LevelBook, Side
from cornhill.feeds.decimals import Unreadable, from_text
from cornhill.feeds.events import Sink, Status
from cornhill.model.errors import CornhillError
from cornhill.model.inputs import require
from cornhill.model.sources import Feed
from cornhill.model.times import LATEST_NS, to_ns

MAX_MESSAGE_BYTES = 32 << 20
"""The snapshot of a busy book takes several megabytes."""

Request = Mapping[str, object]
Levels = Iterable[tuple[str, str]]
"""Each price with its new total size."""

UNREADABLE = (Unreadable, msgspec.DecodeError, UnicodeDecodeError, InvalidOperation, RecursionError)
"""No wider than this, so that a fault in a sink is not taken for a bad message."""


class Market:
    """One symbol of the venue."""

    def __init__(self, symbol: str) -> None:
        self.symbol = symbol
        self.book = LevelBook(symbol)
        self.is_whole = False
        self.is_withdrawn = False
        self.is_streamed = False
        """Whether any message about its book has come."""


class Dialect(ABC):
    """Serves one connection of `feed`, or without one a recording, of which it keeps all."""

    name: ClassVar[str]

    def __init__(self, sink: Sink, feed: Feed | None = None) -> None:
        self.sink = sink
        self.feed = feed
        self.markets = {symbol: Market(symbol) for symbol in (feed.symbols if feed else ())}
        self.venue_ns = 0
        """The time in the last message that gave one."""
        self.needs_snapshots = False
        """Whether changes have come for books that the socket itself will never send."""
        self._statuses: dict[str | None, Status] = {}
        self._was_refused = False

    def receive(self, message: bytes) -> bool:
        """Return whether it was a message of this venue. One that cannot be read is reported."""
        try:
            self.read(message)
        except UNREADABLE as error:
            self.sink.garbled(self._cause(error))
            self.missed(message)
            return False
        return True

    @abstractmethod
    def read(self, message: bytes) -> None:
        """Raises one of `UNREADABLE`."""

    @abstractmethod
    def subscriptions(self, leg: str) -> list[Request]:
        """What to send on connecting."""

    def resubscriptions(self, symbol: str) -> list[Request]:
        """What to send for a new snapshot, if snapshots come over the socket."""
        return []

    def probe(self) -> Request | None:
        """What to send to make a quiet venue speak."""
        return None

    def missed(self, message: bytes) -> None:  # noqa: B027
        """An unreadable message. By default, the next one will show whether it left a hole."""

    def read_snapshot(self, symbol: str, snapshot: bytes) -> None:
        """A whole book that was fetched beside the stream. Raises one of `UNREADABLE`."""
        raise CornhillError(f"{self.name} sends its own snapshots: leave out --snapshots")

    @classmethod
    def check(cls, feed: Feed) -> None:
        require(feed.snapshots is None, f"{cls.name} sends its own snapshots: leave snapshots out")

    def market(self, symbol: str) -> Market | None:
        """None for a symbol that the feed did not ask for."""
        if self.feed is None and symbol not in self.markets:
            self.markets[symbol] = Market(symbol)
        return self.markets.get(symbol)

    def expects(self, market: Market, is_snapshot: bool) -> bool:
        """Prepare for a message about the book, and say whether it can be applied."""
        if not market.is_streamed:  # the venue's best prices are no book to build on
            market.is_streamed, market.is_whole = True, False
        if is_snapshot:
            market.book.cut(0)
        return is_snapshot or market.is_whole

    def apply(self, market: Market, bids: Levels, asks: Levels) -> None:
        """A bad number may leave the message half applied, so it withdraws the book."""
        try:
            _set(market.book.bids, bids)
            _set(market.book.asks, asks)
        except Unreadable:
            self.withdraw(market, "a change of the book could not be read")
            raise

    def publish(self, market: Market, venue_ns: int) -> None:
        """The book is whole."""
        market.is_whole = True
        if market.is_withdrawn:
            market.is_withdrawn = False
            self.sink.resynchronised(market.symbol)
        if (quote := market.book.changed(venue_ns)) is not None:
            self.sink.quote(quote)

    def withdraw(self, market: Market, reason: str) -> None:
        market.book.clear()
        market.is_whole = False
        if not market.is_withdrawn:
            market.is_withdrawn = True
            self.sink.gap(market.symbol, reason)

    def top(self, market: Market, bid: tuple[str, str], ask: tuple[str, str], at_ns: int) -> None:
        """The venue's own best prices, which serve where its book is not streamed."""
        if not market.is_streamed:
            market.book.cut(0)
            self.apply(market, [bid], [ask])
            self.publish(market, at_ns)

    def trade(self, symbol: str, price_text: str, size_text: str, venue_ns: int) -> None:
        price, size = from_text(price_text), from_text(size_text)
        if price <= 0 or size <= 0:
            raise Unreadable("a trade's price or size is not positive")
        if self.market(symbol) is not None:
            self.sink.trade(symbol, price, size, venue_ns)

    def status(self, symbol: str | None, status: Status | None) -> None:
        """Venues repeat a status, and only a change is passed on."""
        is_wanted = symbol is None or self.market(symbol) is not None
        if is_wanted and status is not None and self._statuses.get(symbol) is not status:
            self._statuses[symbol] = status
            self.sink.status(symbol, status, 0)

    def refused(self) -> None:
        """Its words are not passed on. A symbol that gets no book is reported by itself.

        Only the first is told, or each try for a delisted symbol would suspend all the others.
        """
        if not self._was_refused:
            self._was_refused = True
            self.sink.garbled(f"{self.name} refused a request: check the feed's symbols")

    def at_ns(self, venue_ns: int) -> int:
        """Note the time that a message gives, if it does."""
        if not 0 <= venue_ns < LATEST_NS:
            raise Unreadable("a time is out of range")
        self.venue_ns = venue_ns or self.venue_ns
        return venue_ns

    def at(self, moment: datetime | None) -> int:
        try:
            return 0 if moment is None else self.at_ns(to_ns(moment))
        except CornhillError as error:
            raise Unreadable(str(error)) from None

    def _cause(self, error: Exception) -> str:
        """A library's own words may quote the message."""
        if isinstance(error, Unreadable):
            return str(error)
        if isinstance(error, msgspec.ValidationError):
            return f"a message lacks the fields that {self.name} sends"
        return "a message is not JSON"


def _set(side: Side, levels: Levels) -> None:
    for price_text, size_text in levels:
        price, size = from_text(price_text), from_text(size_text)
        if size < 0 or (size and price <= 0):
            raise Unreadable("a level's price or size is out of range")
        side.set(price, size)
