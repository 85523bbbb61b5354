"""Binance, spot and futures: books from depth changes and REST snapshots, and trades.

Each change covers a range of update ids, and must follow on from the last. Without snapshots,
quotes come from `bookTicker` instead.
"""

from collections import defaultdict, deque
from dataclasses import dataclass

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from cornhill.feeds.books.levels import Side
from cornhill.feeds.decimals import Unreadable
from cornhill.feeds.events import Sink
from cornhill.feeds.websocket import adapter_for
from cornhill.feeds.websocket.dialect import Dialect, Market, Request
from cornhill.model.inputs import require
from cornhill.model.sources import Feed

REPLAY_BUFFER_CAP = 10_000
SHALLOWEST_SNAPSHOT = 100
"""A side with fewer levels is taken to be complete."""
MOST_OLD_CHANGES = 100
"""A snapshot may be a little ahead of the stream. So many in a row mean that the ids went back."""
MILLISECOND_NS = 1_000_000


class _Head(Struct):
    """Enough to tell what a message is. A combined stream wraps each event as `data`."""

    stream: str = ""
    data: Raw = Raw()
    event: str = field(name="e", default="")
    symbol: str = field(name="s", default="")
    result: Raw = Raw()
    error: Raw = Raw()
    code: int | None = None


class _Change(Struct):
    symbol: str = field(name="s")
    first_id: int = field(name="U")
    last_id: int = field(name="u")
    bids: list[tuple[str, str]] = field(name="b")
    asks: list[tuple[str, str]] = field(name="a")
    time_ms: int = field(name="E", default=0)
    previous_id: int | None = field(name="pu", default=None)
    """Only on futures, whose ids leave spaces."""


class _Best(Struct):
    symbol: str = field(name="s")
    bid: str = field(name="b")
    bid_size: str = field(name="B")
    ask: str = field(name="a")
    ask_size: str = field(name="A")
    time_ms: int = field(name="E", default=0)


class _Trade(Struct):
    symbol: str = field(name="s")
    price: str = field(name="p")
    size: str = field(name="q")
    time_ms: int = field(name="T")


class _Snapshot(Struct):
    last_id: int = field(name="lastUpdateId")
    bids: list[tuple[str, str]]
    asks: list[tuple[str, str]]
    time_ms: int = field(name="E", default=0)


_HEAD, _CHANGE, _BEST = Decoder(_Head), Decoder(_Change), Decoder(_Best)
_TRADE, _SNAPSHOT = Decoder(_Trade), Decoder(_Snapshot)


@dataclass(slots=True)
class _Position:
    """How far a symbol's stream has been applied."""

    early: deque[_Change]
    """What has come while there is no book. Past the cap, the oldest is dropped."""
    last_id: int = 0
    old_changes: int = 0
    lowest_bid: int = 0
    highest_ask: int = 0
    """Beyond these the snapshot did not reach. 0 if it held the whole side."""


class Binance(Dialect):
    name = "binance"

    def __init__(self, sink: Sink, feed: Feed | None = None) -> None:
        super().__init__(sink, feed)
        cap = feed.buffer_cap if feed else REPLAY_BUFFER_CAP
        self._positions: dict[Market, _Position] = defaultdict(lambda: _Position(deque(maxlen=cap)))
        self._has_books = feed is None or feed.snapshots is not None
        self._trade_event = ""

    @classmethod
    def check(cls, feed: Feed) -> None:
        for symbol in feed.symbols:
            require(symbol == symbol.upper(), f"binance writes {symbol} as {symbol.upper()}")

    def subscriptions(self, leg: str) -> list[Request]:
        kinds = ("depth@100ms" if self._has_books else "bookTicker", "aggTrade")
        streams = [f"{symbol.lower()}@{kind}" for symbol in self.markets for kind in kinds]
        return [{"method": "SUBSCRIBE", "params": streams, "id": 1}]

    def probe(self) -> Request:
        return {"method": "LIST_SUBSCRIPTIONS", "id": 2}

    def read(self, message: bytes) -> None:
        head = _HEAD.decode(message)
        if head.stream:
            message = bytes(head.data)
            if message.startswith(b"["):  # a stream of all symbols' statistics
                return
            head = _HEAD.decode(message)
        match head.event:
            case "depthUpdate":
                self._change(_CHANGE.decode(message))
            case "bookTicker" | "" if head.symbol:
                self._best(_BEST.decode(message))
            case "aggTrade" | "trade":
                self._trade(head.event, _TRADE.decode(message))
            case "" if head.error or head.code is not None:
                self.refused()
            case "" if not head.result:
                raise Unreadable("a message is none that binance sends")

    def read_snapshot(self, symbol: str, snapshot: bytes) -> None:
        whole, market = _SNAPSHOT.decode(snapshot), self.market(symbol)
        if market is None:
            return
        position = self._positions[market]
        if market.is_whole and whole.last_id <= position.last_id:
            return
        time_ms = whole.time_ms
        self.expects(market, is_snapshot=True)
        self.apply(market, whole.bids, whole.asks)
        position.last_id, position.old_changes = whole.last_id, 0
        position.lowest_bid, position.highest_ask = _edge(market.book.bids), _edge(market.book.asks)
        while position.early:
            change = position.early[0]
            if change.last_id > position.last_id:
                if not self._advance(market, change):
                    return
                time_ms = change.time_ms
            position.early.popleft()
        self.publish(market, self.at_ns(time_ms * MILLISECOND_NS))

    def _change(self, change: _Change) -> None:
        market, venue_ns = self.market(change.symbol), self.at_ns(change.time_ms * MILLISECOND_NS)
        if market is None or not self._has_books:
            return
        self.needs_snapshots = True
        position = self._positions[market]
        if not self.expects(market, is_snapshot=False):
            position.early.append(change)
        elif change.last_id <= position.last_id:
            position.old_changes += 1
            if position.old_changes > MOST_OLD_CHANGES:
                self.withdraw(market, "the venue's update ids have gone back")
        elif self._advance(market, change):
            self.publish(market, venue_ns)
        else:
            position.early.append(change)

    def _advance(self, market: Market, change: _Change) -> bool:
        """Apply a change that is newer than the book, or withdraw the book."""
        position, book = self._positions[market], market.book
        previous_id = change.first_id - 1 if change.previous_id is None else change.previous_id
        if previous_id > position.last_id:
            self.withdraw(market, "changes of the book were missed")
            return False
        self.apply(market, change.bids, change.asks)
        position.last_id, position.old_changes = change.last_id, 0
        is_ask_known = not position.highest_ask or 0 < book.asks.best() <= position.highest_ask
        if book.bids.best() < position.lowest_bid or not is_ask_known:
            self.withdraw(market, "the price has moved beyond the levels of the snapshot")
            return False
        return True

    def _best(self, best: _Best) -> None:
        market, venue_ns = self.market(best.symbol), self.at_ns(best.time_ms * MILLISECOND_NS)
        if market is not None and (self.feed is None or not self._has_books):
            self.top(market, (best.bid, best.bid_size), (best.ask, best.ask_size), venue_ns)

    def _trade(self, event: str, trade: _Trade) -> None:
        """Both kinds of event tell of the same trades, so only the first to appear counts."""
        self._trade_event = self._trade_event or event
        if event == self._trade_event:
            venue_ns = self.at_ns(trade.time_ms * MILLISECOND_NS)
            self.trade(trade.symbol, trade.price, trade.size, venue_ns)


def _edge(side: Side) -> int:
    return side.prices(len(side))[-1] if len(side) >= SHALLOWEST_SNAPSHOT else 0


BINANCE = adapter_for(Binance)
