"""Coinbase Exchange: level 2 books, trades and the status of products.

Level 2 has neither sequence numbers nor checksums. So a book is withdrawn on any other sign of
loss: an unreadable change, a jump in trade ids, or a bid above the ask.
"""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.json import Decoder

from cornhill.feeds.decimals import Unreadable
from cornhill.feeds.events import Sink, Status
from cornhill.feeds.websocket import adapter_for
from cornhill.feeds.websocket.dialect import Dialect, Market, Request
from cornhill.model.sources import Feed

BOOK_CHANNEL = "level2_batch"
"""Unlike `level2`, it needs no key."""
_CHANNELS = [BOOK_CHANNEL, "matches", "heartbeat"]
_SIGNS_OF_A_BOOK = re.compile(rb'"(l2|snapshot|changes)')


class _Head(Struct):
    type: str
    channel: str = ""
    """Coinbase Exchange has none."""


class _Snapshot(Struct):
    product_id: str
    bids: list[tuple[str, str]]
    asks: list[tuple[str, str]]
    time: datetime | None = None


class _Change(Struct):
    product_id: str
    changes: list[tuple[Literal["buy", "sell"], str, str]]
    time: datetime | None = None


class _Match(Struct):
    product_id: str
    trade_id: int
    price: str
    size: str
    time: datetime | None = None


class _Product(Struct):
    id: str
    status: str
    trading_disabled: bool = False
    cancel_only: bool = False
    post_only: bool = False
    auction_mode: bool = False


class _Products(Struct):
    products: list[_Product]


_HEAD, _SNAPSHOT, _CHANGE = Decoder(_Head), Decoder(_Snapshot), Decoder(_Change)
_MATCH, _PRODUCTS = Decoder(_Match), Decoder(_Products)


class Coinbase(Dialect):
    name = "coinbase"

    def __init__(self, sink: Sink, feed: Feed | None = None) -> None:
        super().__init__(sink, feed)
        self._trade_ids: dict[Market, int] = {}

    def subscriptions(self, leg: str) -> list[Request]:
        return [
            _request("subscribe", list(self.markets), _CHANNELS),
            {"type": "subscribe", "channels": [{"name": "status"}]},
        ]

    def resubscriptions(self, symbol: str) -> list[Request]:
        """With every channel, since one unknown product fails the first request for all."""
        return [
            _request("unsubscribe", [symbol], [BOOK_CHANNEL]),
            _request("subscribe", [symbol], _CHANNELS),
        ]

    def read(self, message: bytes) -> None:
        head = _HEAD.decode(message)
        if head.channel:
            raise Unreadable("a message is none that coinbase sends")
        match head.type:
            case "l2update":
                self._change(_CHANGE.decode(message))
            case "snapshot":
                self._snapshot(_SNAPSHOT.decode(message))
            case "match" | "last_match":
                self._match(_MATCH.decode(message), is_new=head.type == "match")
            case "status":
                for product in _PRODUCTS.decode(message).products:
                    self.status(product.id, _status(product))
            case "error":
                self.refused()

    def missed(self, message: bytes) -> None:
        """If it may have changed a book, withdraw the one that it names, or else all."""
        if _SIGNS_OF_A_BOOK.search(message):
            books = [market for market in self.markets.values() if market.is_whole]
            names = (symbol for symbol in self.markets if f'"{symbol}"'.encode() in message)
            for market in [self.markets[symbol] for symbol in names] or books:
                self.withdraw(market, "a change of the book could not be read")

    def _snapshot(self, snapshot: _Snapshot) -> None:
        market, venue_ns = self.market(snapshot.product_id), self.at(snapshot.time)
        if market is not None and self.expects(market, is_snapshot=True):
            self.apply(market, snapshot.bids, snapshot.asks)
            self._publish_unless_crossed(market, venue_ns)

    def _change(self, change: _Change) -> None:
        market, venue_ns = self.market(change.product_id), self.at(change.time)
        if market is not None and self.expects(market, is_snapshot=False):
            bids = [(price, size) for side, price, size in change.changes if side == "buy"]
            asks = [(price, size) for side, price, size in change.changes if side == "sell"]
            self.apply(market, bids, asks)
            self._publish_unless_crossed(market, venue_ns)

    def _publish_unless_crossed(self, market: Market, venue_ns: int) -> None:
        if market.book.bids.best() > market.book.asks.best() > 0:
            self.withdraw(market, "the book is crossed")
        else:
            self.publish(market, venue_ns)

    def _match(self, match: _Match, is_new: bool) -> None:
        """A `last_match` is an old trade, which tells where the ids stand."""
        market = self.market(match.product_id)
        if market is None:
            return
        last_id = self._trade_ids.get(market, match.trade_id - 1)
        self._trade_ids[market] = max(last_id, match.trade_id)
        if is_new and match.trade_id > last_id:
            if match.trade_id > last_id + 1:
                self.withdraw(market, "trades were missed, and perhaps changes of the book")
            self.trade(match.product_id, match.price, match.size, self.at(match.time))


def _request(kind: str, symbols: list[str], channels: list[str]) -> Request:
    return {"type": kind, "product_ids": symbols, "channels": channels}


def _status(product: _Product) -> Status:
    if product.status == "delisted":
        return Status.CLOSED
    if product.status != "online" or product.trading_disabled or product.cancel_only:
        return Status.HALTED
    return Status.PRE_OPEN if product.post_only or product.auction_mode else Status.OPEN


COINBASE = adapter_for(Coinbase)
