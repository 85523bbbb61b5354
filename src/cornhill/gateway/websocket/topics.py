"""The quotes, indices and contracts of `/v1/ws/market`. Each message replaces the last."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import asdict

from cornhill.feeds.reports import ConsolidatedQuote, IndexLevel, index_level
from cornhill.gateway.websocket.audience import Audience
from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.records import IndexValue
from cornhill.model.refusals import refusal
from cornhill.model.streams import ContractMessage
from cornhill.venue.derivatives import contract_queries
from cornhill.venue.venue import Venue


class Topic(Audience):
    def __init__(self, venue: Venue, symbol: str | None, latest: Callable[[], object]) -> None:
        super().__init__(venue, symbol)
        self._latest = latest
        self._last: object = None

    def opening(self) -> list[object]:
        latest = self._latest()
        self._last = latest if not self.members or latest == self._last else None
        return [latest]

    def publish(self) -> None:
        if self.members:
            self.outbox.send(self._latest())

    def refresh(self) -> None:
        """Publish, unless every member already has the same."""
        if self.members and (latest := self._latest()) != self._last:
            self._last = latest
            self.outbox.send(latest)


class Topics:
    def __init__(self, venue: Venue) -> None:
        self._venue = venue
        self._quotes: dict[str, Topic] = {}
        self._indices: dict[str, Topic] = {}
        self._contracts: dict[str, Topic] = {}
        venue.feeds.view.listeners.append(self._hear_quote)
        venue.publisher.observers.append(self._observe)

    def quote(self, symbol: str) -> Topic:
        feeds = self._venue.feeds
        if not self._venue.is_leading():
            raise refusal(Code.RISK_UNAVAILABLE, "only the leader hears outside quotes")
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

    def contract(self, symbol: str) -> Topic:
        if symbol not in self._contracts:
            if symbol not in self._venue.state.clearing.contracts:
                raise refusal(Code.UNKNOWN_SYMBOL, f"there is no contract {symbol}")
            self._contracts[symbol] = Topic(self._venue, symbol, partial(self._figures, symbol))
            self._venue.publisher.refreshers.append(self._contracts[symbol].refresh)
        return self._contracts[symbol]

    def _figures(self, symbol: str) -> ContractMessage:
        figures = contract_queries.figures(self._venue.state, symbol, self._venue.sequencer.now_ns)
        return ContractMessage(symbol, **asdict(figures))

    def _level(self, name: str) -> IndexLevel:
        last = self._venue.state.index_values.get(name)
        return index_level(name, last, self._venue.sequencer.clock.now_ns())

    def _hear_quote(self, quote: ConsolidatedQuote) -> None:
        if quote.symbol in self._quotes:
            self._quotes[quote.symbol].publish()

    def _observe(self, event: Event) -> None:
        if isinstance(event, IndexValue) and event.name in self._indices:
            self._indices[event.name].publish()
