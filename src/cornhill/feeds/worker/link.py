"""One feed's hold on the consolidated quotes: what it has quoted, and how well it is doing.

Silence, garbage and halts only suspend quotes, since an adapter does not repeat one that has not
changed. A gap or a lost connection empties them, since they may no longer be true.
"""

from collections.abc import Iterator

from cornhill.feeds.books.consolidated import Consolidated, Source
from cornhill.feeds.events import ONE, Quote, Sink, Status
from cornhill.feeds.news import Summarised
from cornhill.feeds.reports import FeedHealth, FeedState
from cornhill.feeds.worker.board import Board
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed
from cornhill.model.times import SECOND_NS

STALE_SECONDS = 10
"""Of silence, before quotes are suspended. Garbage degrades a feed for as long."""
STALL_SECONDS = 180
"""Of silence, or of a gap in every symbol, before the connection is given up."""
DOUBT_SECONDS = 2
"""How long garbage suspends quotes. If it damaged a book, its adapter also reports a gap."""
MAX_GARBLED = 100
"""In one degraded spell, before the connection is given up."""
MAX_VENUES = 64
"""That one feed may name for one symbol."""


class Link(Sink):
    def __init__(self, feed: Feed, board: Board) -> None:
        self.feed = feed
        self._board = board
        self._instruments = {own: board.instrument(ours) for own, ours in feed.symbols.items()}
        self._sources: dict[str, dict[str, Source]] = {own: {} for own in feed.symbols}  # by venue
        self._messages = self._garbled = self._gap_count = self._cross_alerts = self._losses = 0
        self._received_ns = self._delay_ns = self._delays = 0
        self._latency_seconds: float | None = None
        self._gaps: dict[str | None, str] = {}
        self._ended_in_gap = False  # which stays on show until the next connection speaks
        self._failure: str | None = "connecting"
        self._halted: set[str | None] = set()
        self._garbage: list[str] = []
        self._silent_seconds = self._gap_seconds = self._clean_seconds = 0
        self._report()

    def count_second(self) -> None:
        """A second has passed on this connection. Raises `CornhillError` to give it up."""
        self._silent_seconds += 1
        self._gap_seconds = self._gap_seconds + 1 if None in self._gaps else 0
        self._clean_seconds += 1
        if self._delays and not self.feed.is_recording:
            self._latency_seconds = round(self._delay_ns / self._delays / SECOND_NS, 6)
        self._delay_ns = self._delays = 0
        if self._silent_seconds == STALE_SECONDS or self._clean_seconds == DOUBT_SECONDS:
            self._review(None)
        if len(self._garbage) >= MAX_GARBLED:
            raise CornhillError(f"too much is garbled: {self._garbage[-1]}")
        if self._clean_seconds >= STALE_SECONDS:
            self._garbage.clear()
        if not self.feed.is_recording and self._silent_seconds >= STALL_SECONDS:
            raise CornhillError(f"nothing came for {STALL_SECONDS} s")
        if not self.feed.is_recording and self._gap_seconds >= STALL_SECONDS:
            raise CornhillError(f"a gap lasted {STALL_SECONDS} s: {self._gaps[None]}")
        self._report()

    def lose(self, reason: str) -> None:
        """The connection is over."""
        self._losses += 1
        self._ended_in_gap, self._gaps = self._is_in_gap(), {}
        self._start_over(reason)

    def close(self) -> None:
        """Withdraw everything, and ignore whatever the adapter still says."""
        self._start_over("closed")
        self._instruments, self._sources = {}, {}

    def health(self) -> FeedHealth:
        reason = self._failure or self._trouble()
        state: FeedState = "down" if self._failure else "degraded" if reason else "up"
        counts = self._messages, self._garbled, self._gap_count, self._cross_alerts, self._losses
        in_gap = self._is_in_gap()
        return FeedHealth(self.feed.name, state, reason, in_gap, *counts, self._latency_seconds)

    def heard(self, messages: int, received_ns: int) -> None:
        self._messages += messages
        self._received_ns = received_ns
        was_silent, self._silent_seconds = self._silent_seconds >= STALE_SECONDS, 0
        if self._failure is not None:
            self._failure, self._ended_in_gap = None, False
            self._report()
        if was_silent:
            self._review(None)
            self._report()

    def quote(self, quote: Quote) -> None:
        source = self._source(quote.symbol, quote.venue or self.feed.venue)
        if source is None:
            return
        instrument = self._instruments[quote.symbol]
        source.received_ns = self._received_ns
        if not instrument.update(source, quote):
            self._cross_alerts += 1
        self._board.changed(instrument)
        if quote.venue_ns:
            self._delay_ns += self._received_ns - quote.venue_ns
            self._delays += 1

    def trade(self, symbol: str, price: int, size: int, venue_ns: int) -> None:
        if source := self._source(symbol, self.feed.venue):
            source.traded += size

    def index_value(self, symbol: str, value: int, venue_ns: int) -> None:
        """It stands as a locked quote of size 1, so that our own indices can follow it."""
        self.quote(Quote(symbol, value, ONE, value, ONE, venue_ns))

    def status(self, symbol: str | None, status: Status, venue_ns: int) -> None:
        is_halted = status is not Status.OPEN
        if self._is_ours(symbol) and is_halted != (symbol in self._halted):
            self._halted ^= {symbol}
            self._review(symbol)

    def previous_day(self, symbol: str, close: int, volume: int, lot_policy: str | None) -> None:
        if symbol in self._instruments:
            day = Summarised(self.feed.name, self.feed.symbols[symbol], close, volume, lot_policy)
            self._board.tell((Summarised, day.symbol), lambda: day)

    def garbled(self, reason: str) -> None:
        self._garbled += 1
        was_trusted, self._clean_seconds = self._is_trusted(), 0
        if len(self._garbage) < MAX_GARBLED:
            self._garbage.append(reason)
        if was_trusted:
            self._review(None)
            self._report()

    def gap(self, symbol: str | None, reason: str) -> None:
        if not self._is_ours(symbol):
            return
        self._gap_count += 1
        self._gaps[symbol] = reason
        self._report()
        for instrument, source in self._quoted(symbol):
            instrument.clear(source)
            self._board.changed(instrument)

    def resynchronised(self, symbol: str | None) -> None:
        if symbol is None:
            self._gaps.clear()
        self._gaps.pop(symbol, None)
        self._report()

    def _start_over(self, failure: str) -> None:
        for instrument, source in self._quoted(None):
            instrument.remove(source)
            self._board.changed(instrument)
        self._sources = {own: {} for own in self._sources}
        self._failure, self._halted, self._garbage = failure, set(), []
        self._silent_seconds = self._gap_seconds = self._clean_seconds = 0
        self._report()

    def _is_in_gap(self) -> bool:
        return self._ended_in_gap or bool(self._gaps)

    def _trouble(self) -> str | None:
        if self._gaps:
            return f"messages were lost: {next(iter(self._gaps.values()))}"
        if self._silent_seconds >= STALE_SECONDS:
            return f"nothing has come for {STALE_SECONDS} s"
        return f"a message was garbled: {self._garbage[-1]}" if self._garbage else None

    def _source(self, symbol: str, venue: str) -> Source | None:
        sources = self._sources.get(symbol)
        if sources is None:
            return None
        if venue not in sources and len(sources) < MAX_VENUES:
            source = sources[venue] = Source(self.feed.name, venue)
            source.is_live = self._is_live(symbol)
            self._instruments[symbol].sources.append(source)
        return sources.get(venue)

    def _review(self, symbol: str | None) -> None:
        for own in self._sources if symbol is None else [symbol]:
            for instrument, source in self._quoted(own):
                if source.is_live != self._is_live(own):
                    self._cross_alerts += not instrument.set_live(source, not source.is_live)
                    self._board.changed(instrument)

    def _quoted(self, symbol: str | None) -> Iterator[tuple[Consolidated, Source]]:
        for own in self._sources if symbol is None else [symbol]:
            for source in self._sources[own].values():
                yield self._instruments[own], source

    def _is_live(self, symbol: str) -> bool:
        return self._is_trusted() and self._halted.isdisjoint([None, symbol])

    def _is_trusted(self) -> bool:
        is_in_doubt = bool(self._garbage) and self._clean_seconds < DOUBT_SECONDS
        return self._silent_seconds < STALE_SECONDS and not is_in_doubt

    def _is_ours(self, symbol: str | None) -> bool:
        return symbol is None or symbol in self._sources

    def _report(self) -> None:
        self._board.tell(self, self.health)
