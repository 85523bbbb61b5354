"""The public sockets' topics. Each message is built once, however many subscribe.

Trades go out as they happen. A book's changes are gathered for 20 ms. Tickers and candles need the
store, so one task looks at them in turn, and never has more than one question waiting there.
"""

import asyncio
import time
from abc import abstractmethod
from contextlib import suppress
from typing import Final, cast, get_args

import structlog

from cornhill.gateway.bybit.candles import Span, candles, span_ns
from cornhill.gateway.bybit.instruments import Category, Instrument, Instruments
from cornhill.gateway.bybit.rows import MILLISECOND_NS, Row, level_rows, side_word, text_ms
from cornhill.gateway.bybit.tickers import Tickers
from cornhill.gateway.websocket.audience import Audience
from cornhill.gateway.websocket.sockets import Socket
from cornhill.model.codes import Code
from cornhill.model.listing import Listing
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reports import PriceLevel
from cornhill.model.streams import BookMessage, TradeMessage
from cornhill.venue.venue import Venue

BOOK_SECONDS: Final = 0.02
LOOK_SECONDS: Final = 0.1
DEPTHS: Final = ("1", "25", "50", "100", "200", "500", "1000")

log = structlog.get_logger()


class Topic(Audience):
    def __init__(self, venue: Venue, name: str, instrument: Instrument) -> None:
        super().__init__(venue, instrument.symbol)
        self.venue = venue
        self.name = name
        self.instrument = instrument

    def is_outdated_by(self, listing: Listing) -> bool:
        """A split changes a contract's size, and an option's name."""
        old = self.instrument.listing
        return listing.symbol == old.symbol and listing.multiplier != old.multiplier

    def message(self, data: object, kind: str = "snapshot") -> Row:
        now_ms = self.venue.sequencer.clock.now_ns() // MILLISECOND_NS
        return {"topic": self.name, "type": kind, "ts": now_ms, "data": data}


class Followed(Topic):
    """It hears its market's feed while it has members."""

    @abstractmethod
    def hear(self, message: object) -> None: ...

    def join(self, socket: Socket) -> None:
        super().join(socket)
        self.venue.publisher.follow(self.instrument.symbol, self.hear)

    def leave(self, socket: Socket) -> None:
        super().leave(socket)
        if not self.members:
            self.venue.publisher.unfollow(self.instrument.symbol, self.hear)


class Trades(Followed):
    def opening(self) -> list[object]:
        return []

    def hear(self, message: object) -> None:
        if isinstance(message, TradeMessage):
            row = {
                "i": message.trade_id,
                "T": text_ms(message.time),
                "s": self.instrument.name,
                "S": side_word(message.side),
                "p": message.price,
                "v": self.instrument.qty(message.quantity),
                "BT": False,
            }
            self.outbox.send(self.message([row]))


class Book(Followed):
    """A delta also brings in the levels that rise into view, and deletes those that fall out."""

    def __init__(self, venue: Venue, name: str, instrument: Instrument, depth: int) -> None:
        super().__init__(venue, name, instrument)
        self._depth = depth
        self._bids: list[PriceLevel] = []
        self._asks: list[PriceLevel] = []
        self._update = self._seq = 0
        self._is_due = False

    def opening(self) -> list[object]:
        self._publish()
        return [self.message(self._data(self._bids, self._asks))]

    def hear(self, message: object) -> None:
        if isinstance(message, BookMessage) and not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_later(BOOK_SECONDS, self._publish)

    def _publish(self) -> None:
        self._is_due = False
        book = self.venue.publisher.market_data.feeds[self.instrument.symbol].book(self._depth)
        bids, asks = _changes(self._bids, book.bids), _changes(self._asks, book.asks)
        self._bids, self._asks, self._seq = book.bids, book.asks, book.seq
        if bids or asks:
            self._update += 1
            if self._depth == 1:
                self.outbox.send(self.message(self._data(book.bids, book.asks)))
            else:
                self.outbox.send(self.message(self._data(bids, asks), "delta"))

    def _data(self, bids: list[PriceLevel], asks: list[PriceLevel]) -> Row:
        instrument = self.instrument
        levels = {"b": level_rows(bids, instrument), "a": level_rows(asks, instrument)}
        return {"s": instrument.name, **levels, "u": self._update, "seq": self._seq}


def _changes(old: list[PriceLevel], new: list[PriceLevel]) -> list[PriceLevel]:
    before, after = dict(old), dict(new)
    gone = [(price, "0") for price in before if price not in after]
    return gone + [(price, size) for price, size in new if before.get(price) != size]


class Watched(Topic):
    """It is looked at again whenever its `stamp` has moved, and sent if it differs."""

    _stamp: object = None
    _data: object = None

    @abstractmethod
    def stamp(self) -> object: ...

    @abstractmethod
    async def read(self) -> object: ...

    def opening(self) -> list[object]:
        return [self.message(self._data)] if self._data else []

    async def look(self) -> None:
        stamp = self.stamp()
        if stamp != self._stamp:
            data = await self.read()
            if data and data != self._data:
                self.outbox.send(self.message(data))
            self._stamp, self._data = stamp, data


class Ticker(Watched):
    def __init__(self, venue: Venue, name: str, instrument: Instrument, tickers: Tickers) -> None:
        super().__init__(venue, name, instrument)
        self._tickers = tickers

    def stamp(self) -> object:
        return self.venue.state.step.sequence, self.venue.now_ns() // span_ns("1")

    async def read(self) -> object:
        return await self._tickers.row(self.instrument)


class Candles(Watched):
    """The candle in progress, after the one before it if that has just closed."""

    def __init__(self, venue: Venue, name: str, instrument: Instrument, span: Span) -> None:
        super().__init__(venue, name, instrument)
        self._span = span
        self._number = self._now()

    def stamp(self) -> object:
        last = self.venue.state.books[self.instrument.symbol].last_trade
        return last and last.id, self._now()

    async def read(self) -> object:
        market, length_ns, now = self.instrument.market, span_ns(self._span), self._now()
        numbers = range(max(self._number, now - 1), now + 1)
        found = await candles(self.venue, market.symbol, self._span, numbers)
        self._number = now
        return [
            {
                "start": each.start_ns // MILLISECOND_NS,
                "end": (each.start_ns + length_ns) // MILLISECOND_NS - 1,
                "interval": self._span,
                "open": market.pip.text(each.open_pips),
                "high": market.pip.text(each.high_pips),
                "low": market.pip.text(each.low_pips),
                "close": market.pip.text(each.close_pips),
                "volume": self.instrument.size.text(each.quantity_lots),
                "turnover": market.quote_unit.text(each.value),
                "confirm": each.start_ns < now * length_ns,
            }
            for each in reversed(found)
        ]

    def _now(self) -> int:
        return self.venue.now_ns() // span_ns(self._span)


class Topics:
    """Holds only those that have members."""

    def __init__(self, venue: Venue, instruments: Instruments, tickers: Tickers) -> None:
        self._venue = venue
        self._instruments = instruments
        self._tickers = tickers
        self._open: dict[tuple[Category, str], Topic] = {}
        self._watching: asyncio.Task[None] | None = None

    def find(self, category: Category, name: str) -> Topic:
        return self._open.get((category, name)) or self._new(category, name)

    def join(self, topic: Topic, socket: Socket) -> None:
        self._open[topic.instrument.category, topic.name] = topic
        topic.join(socket)
        if isinstance(topic, Watched) and (self._watching is None or self._watching.done()):
            self._watching = asyncio.create_task(self._watch())

    def leave(self, topic: Topic, socket: Socket) -> None:
        topic.leave(socket)
        key = topic.instrument.category, topic.name
        if not topic.members and self._open.get(key) is topic:
            del self._open[key]

    def forget(self) -> None:
        """After the publisher has lost its followers."""
        self._open = {}

    def _new(self, category: Category, name: str) -> Topic:
        venue, (kind, _, rest) = self._venue, name.partition(".")
        setting, _, symbol = rest.partition(".")
        if kind == "publicTrade":
            return Trades(venue, name, self._instruments.named(category, rest))
        if kind == "tickers":
            return Ticker(venue, name, self._instruments.named(category, rest), self._tickers)
        if kind == "orderbook" and setting in DEPTHS:
            return Book(venue, name, self._instruments.named(category, symbol), int(setting))
        if kind == "kline" and setting in get_args(Span):
            span = cast(Span, setting)
            return Candles(venue, name, self._instruments.named(category, symbol), span)
        detail = (
            f"there is no topic {name[:200]}: use publicTrade, tickers, "
            f"orderbook.{'|'.join(DEPTHS)} or kline.{'|'.join(get_args(Span))}, then .SYMBOL"
        )
        raise refusal(Code.MALFORMED, detail)

    async def _watch(self) -> None:
        while watched := [each for each in self._open.values() if isinstance(each, Watched)]:
            began = time.monotonic()
            for topic in watched:
                try:
                    with suppress(Refusal):  # the store is away, and the next look asks again
                        await topic.look()
                except Exception:
                    log.exception("publishing failed", topic=topic.name)
                await asyncio.sleep(0)
            # However many there are, this takes at most a fifth of the time.
            await asyncio.sleep(max(LOOK_SECONDS, 4 * (time.monotonic() - began)))
