"""The worker's instruments, and the news that waits for the server.

News waits under a key, oldest first, and is written only when it is taken. So the newest wins, and
a burst of any length leaves at most one item for each instrument, feed and index.
"""

import asyncio
from collections.abc import Callable, Hashable
from functools import partial
from itertools import islice

from cornhill.feeds.books.consolidated import Consolidated, Source
from cornhill.feeds.decimals import to_text
from cornhill.feeds.news import Clear, News, Quoted
from cornhill.feeds.reports import ConsolidatedQuote, VenueQuote
from cornhill.feeds.worker.indices import Reading
from cornhill.model import times


class Board:
    def __init__(self) -> None:
        self.instruments: dict[str, Consolidated] = {}
        self.has_news = asyncio.Event()
        self._waiting: dict[Hashable, Callable[[], News]] = {}

    def tell(self, key: Hashable, write: Callable[[], News]) -> None:
        self._waiting[key] = write
        self.has_news.set()

    def changed(self, instrument: Consolidated) -> None:
        if instrument not in self._waiting:
            self.tell(instrument, partial(_quoted, instrument))

    def take(self, most: int) -> list[News]:
        news = [self._waiting.pop(key)() for key in list(islice(self._waiting, most))]
        if not self._waiting:
            self.has_news.clear()
        return news

    def instrument(self, symbol: str) -> Consolidated:
        if symbol not in self.instruments:
            self.instruments[symbol] = Consolidated(symbol)
        return self.instruments[symbol]

    def clear(self, order: Clear) -> None:
        for symbol, instrument in self.instruments.items():
            for source in instrument.sources:
                if source.venue == order.venue and order.symbol in (None, symbol):
                    instrument.clear(source, bid=order.side != "ask", ask=order.side != "bid")
                    self.changed(instrument)

    def read(self, symbol: str, venue: str | None) -> Reading:
        """A venue's own quote counts for an index even while it crosses another venue's."""
        instrument = self.instrument(symbol)
        if venue is None:
            traded = sum(source.traded for source in instrument.sources)
            return Reading(instrument.bid, instrument.ask, traded)
        sources = [each for each in instrument.sources if each.venue == venue and each.is_live]
        if not sources:
            return Reading()
        best = max(sources, key=lambda each: (bool(each.bid and each.ask), each.received_ns))
        return Reading(best.bid, best.ask, best.traded)

    def forget_trades(self) -> None:
        for instrument in self.instruments.values():
            for source in instrument.sources:
                source.traded = 0


def _quoted(best: Consolidated) -> Quoted:
    consolidated = ConsolidatedQuote(
        best.symbol,
        *_side(best.bid, best.bid_size),
        tuple(best.bid_venues()),
        *_side(best.ask, best.ask_size),
        tuple(best.ask_venues()),
    )
    shown = [each for each in best.sources if each.is_live and (each.bid or each.ask)]
    venues = [_venue_quote(best.symbol, source) for source in shown]
    return Quoted(best.bid, best.ask, consolidated, venues)


def _venue_quote(symbol: str, source: Source) -> VenueQuote:
    return VenueQuote(
        symbol,
        source.feed,
        source.venue,
        *_side(source.bid, source.bid_size),
        *_side(source.ask, source.ask_size),
        not source.is_counted,
        _time(source.venue_ns),
        _time(source.received_ns),
    )


def _side(price: int, size: int) -> tuple[str | None, str | None]:
    return (to_text(price), to_text(size)) if price else (None, None)


def _time(time_ns: int) -> str | None:
    return times.to_text(time_ns) if 0 < time_ns < times.LATEST_NS else None
