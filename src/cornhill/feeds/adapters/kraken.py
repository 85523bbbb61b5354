"""Kraken, versions 1 and 2: books, trades and status.

There are no sequence numbers. Instead each change carries a checksum of the ten best levels a
side, and no change is quoted until that matches. A message's shape tells its version.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import chain, product
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder

from cornhill.feeds.books.levels import LevelBook
from cornhill.feeds.decimals import Unreadable, from_text
from cornhill.feeds.events import DECIMALS, Sink, Status
from cornhill.feeds.websocket import adapter_for
from cornhill.feeds.websocket.dialect import Dialect, Levels, Market, Request
from cornhill.model.sources import Feed

CHECKED_DEPTH = 10
DEPTHS = (10, 25, 100, 500, 1000)
"""Those that Kraken offers."""
_UNITS = [10**power for power in range(DECIMALS + 1)]
_BOOK_CHANNEL = re.compile(r"book-([1-9][0-9]{0,4})")
_STATUSES = {
    "online": Status.OPEN,
    "limit_only": Status.OPEN,
    "reduce_only": Status.OPEN,
    "post_only": Status.PRE_OPEN,
    "work_in_progress": Status.PRE_OPEN,
    "cancel_only": Status.HALTED,
    "maintenance": Status.HALTED,
    "delisted": Status.CLOSED,
}


class _Subscription(Struct):
    symbol: str = ""
    depth: Annotated[int, Meta(ge=0)] = 0


class _Envelope(Struct):
    """Version 2 has a `channel` or a `method`. Version 1's control messages have an `event`."""

    channel: str = ""
    type: str = ""
    data: Raw = Raw()
    method: str = ""
    success: bool = True
    result: _Subscription | None = None
    event: str = ""
    status: str = ""


class _Level(Struct):
    price: Decimal
    qty: Decimal


class _Book(Struct):
    symbol: str
    checksum: int
    bids: list[_Level] = []
    asks: list[_Level] = []
    timestamp: datetime | None = None


class _Ticker(Struct):
    symbol: str
    bid: Decimal
    bid_qty: Decimal
    ask: Decimal
    ask_qty: Decimal
    timestamp: datetime | None = None


class _Trade(Struct):
    symbol: str
    price: Decimal
    qty: Decimal
    timestamp: datetime | None = None


class _System(Struct):
    system: str


class _Pair(Struct):
    symbol: str
    status: str = ""


class _Instruments(Struct):
    pairs: list[_Pair] = []


class _RowV1(Struct, array_like=True):
    """A level or a trade. Further fields are ignored."""

    price: str
    size: str
    seconds: str


class _BookV1(Struct, rename={"all_asks": "as", "all_bids": "bs"}):
    all_asks: list[_RowV1] | None = None
    all_bids: list[_RowV1] | None = None
    a: list[_RowV1] = []
    b: list[_RowV1] = []
    c: Annotated[str, Meta(pattern=r"\A[0-9]{1,10}\Z")] | None = None


class _TickerV1(Struct):
    a: tuple[str, Raw, str]
    b: tuple[str, Raw, str]


_MESSAGE: Decoder[_Envelope | list[Raw]] = Decoder(
    _Envelope | Annotated[list[Raw], Meta(min_length=4, max_length=5)]
)
_BOOKS, _TICKERS, _TRADES = Decoder(list[_Book]), Decoder(list[_Ticker]), Decoder(list[_Trade])
_SYSTEMS, _INSTRUMENTS, _TEXT = Decoder(list[_System]), Decoder(_Instruments), Decoder(str)
_BOOK_V1, _TICKER_V1, _TRADES_V1 = Decoder(_BookV1), Decoder(_TickerV1), Decoder(list[_RowV1])


@dataclass(slots=True)
class _Terms:
    """What a pair's checksum depends on."""

    depth: int = 0
    """That of the subscription, or 0 if it is not known."""
    units: tuple[int, int] = (1, 1)
    """The value of the last digit of a price, and of a size."""

    def confirm(self, book: LevelBook, checksum: int) -> bool:
        """The digits are learnt from the first checksum, and again if the venue changes them.

        Trying all 169 pairs lets a wrong book pass once in 25 million times.
        """
        for units in chain([self.units], product(_UNITS, _UNITS)):
            text = book.asks.digits(CHECKED_DEPTH, *units) + book.bids.digits(CHECKED_DEPTH, *units)
            if zlib.crc32(text.encode()) == checksum:
                self.units = units
                return True
        return False


class Kraken(Dialect):
    name = "kraken"

    def __init__(self, sink: Sink, feed: Feed | None = None) -> None:
        super().__init__(sink, feed)
        self._terms: dict[Market, _Terms] = defaultdict(_Terms)
        self._is_v2 = False

    def subscriptions(self, leg: str) -> list[Request]:
        self._is_v2 = urlsplit(leg).path.rstrip("/").endswith("/v2")
        symbols = list(self.markets)
        requests = [self._request("subscribe", channel, symbols) for channel in ("book", "trade")]
        if self._is_v2:
            requests.append({"method": "subscribe", "params": {"channel": "instrument"}})
        return requests

    def resubscriptions(self, symbol: str) -> list[Request]:
        return [self._request(verb, "book", [symbol]) for verb in ("unsubscribe", "subscribe")]

    def probe(self) -> Request:
        return {"method" if self._is_v2 else "event": "ping"}

    def _request(self, verb: str, channel: str, symbols: list[str]) -> Request:
        depth = {"depth": CHECKED_DEPTH} if channel == "book" else {}
        if self._is_v2:
            return {"method": verb, "params": {"channel": channel, "symbol": symbols, **depth}}
        return {"event": verb, "pair": symbols, "subscription": {"name": channel, **depth}}

    def read(self, message: bytes) -> None:
        found = _MESSAGE.decode(message)
        if isinstance(found, list):
            _, *payloads, channel, symbol = found
            self._read_v1(_TEXT.decode(channel), _TEXT.decode(symbol), payloads)
        elif found.channel:
            self._read_v2(found.channel, found.type == "snapshot", found.data)
        elif not (found.event or found.method):
            raise Unreadable("a message is none that kraken sends")
        elif not found.success or "error" in (found.event, found.status):
            self.refused()
        elif found.event == "systemStatus":
            self.status(None, _STATUSES.get(found.status))
        elif found.result and found.result.depth and (market := self.market(found.result.symbol)):
            self._terms[market].depth = found.result.depth

    def _read_v1(self, channel: str, symbol: str, payloads: list[Raw]) -> None:
        market = self.market(symbol)
        if market is None:
            return
        if book_channel := _BOOK_CHANNEL.fullmatch(channel):
            self._terms[market].depth = int(book_channel[1])
            self._book_v1(market, [_BOOK_V1.decode(payload) for payload in payloads])
        elif channel == "trade":
            for trade in _TRADES_V1.decode(payloads[0]):
                self.trade(symbol, trade.price, trade.size, self._at_seconds(trade.seconds))
        elif channel == "ticker":
            ticker = _TICKER_V1.decode(payloads[0])
            self.top(market, ticker.b[::2], ticker.a[::2], 0)

    def _book_v1(self, market: Market, parts: list[_BookV1]) -> None:
        last = parts[-1]
        is_snapshot = last.all_bids is not None or last.all_asks is not None
        if last.c is None and not is_snapshot:
            raise Unreadable("a change of a book has no checksum")
        bids = [row for part in parts for row in part.all_bids or part.b]
        asks = [row for part in parts for row in part.all_asks or part.a]
        venue_ns = self._at_seconds(max((row.seconds for row in bids + asks), default="0"))
        levels = [[(row.price, row.size) for row in rows] for rows in (bids, asks)]
        checksum = None if last.c is None else int(last.c)
        self._book(market, is_snapshot, levels, checksum, venue_ns)

    def _read_v2(self, channel: str, is_snapshot: bool, data: Raw) -> None:
        match channel:
            case "book":
                for book in _BOOKS.decode(data):
                    self._book_v2(book, is_snapshot)
            case "trade" if not is_snapshot:  # which would be of old trades
                for trade in _TRADES.decode(data):
                    venue_ns = self.at(trade.timestamp)
                    self.trade(trade.symbol, str(trade.price), str(trade.qty), venue_ns)
            case "ticker":
                for ticker in _TICKERS.decode(data):
                    self._ticker_v2(ticker)
            case "status":
                for system in _SYSTEMS.decode(data):
                    self.status(None, _STATUSES.get(system.system))
            case "instrument":
                for pair in _INSTRUMENTS.decode(data).pairs:
                    self.status(pair.symbol, _STATUSES.get(pair.status))

    def _book_v2(self, book: _Book, is_snapshot: bool) -> None:
        if market := self.market(book.symbol):
            sides = (book.bids, book.asks)
            levels = [[(str(level.price), str(level.qty)) for level in side] for side in sides]
            self._book(market, is_snapshot, levels, book.checksum, self.at(book.timestamp))

    def _ticker_v2(self, ticker: _Ticker) -> None:
        if market := self.market(ticker.symbol):
            bid, ask = (
                (str(ticker.bid), str(ticker.bid_qty)),
                (str(ticker.ask), str(ticker.ask_qty)),
            )
            self.top(market, bid, ask, self.at(ticker.timestamp))

    def _book(
        self,
        market: Market,
        is_snapshot: bool,
        sides: Sequence[Levels],
        checksum: int | None,
        venue_ns: int,
    ) -> None:
        book, terms = market.book, self._terms[market]
        if not self.expects(market, is_snapshot):
            return
        self.apply(market, *sides)
        if not terms.depth:  # the recording began after the subscription was confirmed
            seen = max(len(book.bids), len(book.asks))
            terms.depth = min((depth for depth in DEPTHS if depth >= seen), default=seen)
        book.cut(terms.depth)
        if checksum is None or terms.confirm(book, checksum):
            self.publish(market, venue_ns)
        else:
            self.withdraw(market, "the book does not match the venue's checksum")

    def _at_seconds(self, seconds: str) -> int:
        return self.at_ns(from_text(seconds) // 1000)


KRAKEN = adapter_for(Kraken)
