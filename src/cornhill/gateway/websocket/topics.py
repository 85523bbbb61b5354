"""The consolidated quotes and index values of `/v1/ws/market`. Each message replaces the last."""

from collections.abc import Callable
from functools import partial

from cornhill.feeds.reports import ConsolidatedQuote, IndexLevel, index_level
from cornhill.gateway.websocket.sockets import Audience
from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.records import IndexValue
from cornhill.model.refusals import refusal
from cornhill.venue.venue import Venue


class Topic(Audience):
    def __init__(self, venue: Venue, symbol: str | None, latest: Callable[[], object]) -> None:
        super().__init__(venue.committer, symbol)
        self._latest = latest

    def opening(self) -> list[object]:
        return [self._latest()]

    def publish(self) -> None:
        if self.members:
            self.outbox.send(self._latest())


class Topics:
    def __init__(self, venue: Venue) -> None:
        self._venue = venue
        self._quotes: dict[str, Topic] = {}
        self._indices: dict[str, Topic] = {}
        venue.feeds.view.listeners.append(self._hear_quote)
        venue.publisher.observers.append(self._observe)

    def quote(self, symbol: str) -> Topic:
        feeds = self._venue.feeds
        if symbol not in self._quotes:
            if symbol not in feeds.symbols:
                raise refusal(Code.UNKNOWN_SYMBOL, f"no feed carries {symbol}")
            self._quotes[symbol] = Topic(self._venue, symbol, partial(feeds.view.quote, symbol))
        return self._quotes[symbol]

    def index(self, name: str) -> Topic:
        if name not in self._indices:
            if name not in self._venue.state.indices:
                raise refusal(Code.UNKNOWN_SYMBOL, f"there is no index {name}")
            self._indices[name] = Topic(self._venue, None, partial(self._level, name))
        return self._indices[name]

    def _level(self, name: str) -> IndexLevel:
        last = self._venue.state.index_values.get(name)
        return index_level(name, last, self._venue.sequencer.clock.now_ns())

    def _hear_quote(self, quote: ConsolidatedQuote) -> None:
        if quote.symbol in self._quotes:
            self._quotes[quote.symbol].publish()

    def _observe(self, event: Event) -> None:
        if isinstance(event, IndexValue) and event.name in self._indices:
            self._indices[event.name].publish()
