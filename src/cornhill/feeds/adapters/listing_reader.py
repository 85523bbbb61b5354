"""The part of a `Reader` that the Canadian feeds share: when a stream's quotes can be trusted.

A quote replaces both sides, so a stream of quotes is whole again right after a loss. A stream of
orders is whole only from its first message, or from a snapshot. Some feeds carry either kind, so
each stream is judged by its own messages. One that cannot be read counts as lost.
A replay can ask for nothing, so it starts wherever its capture does, and says so.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from cornhill.feeds.books.listings import Listings
from cornhill.feeds.events import Sink
from cornhill.feeds.transport.arbiter import Batch, Reader
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed


@dataclass(slots=True)
class Stream:
    listings: Listings
    apply: Callable[[bytes], None]
    is_withdrawn: bool = False
    """Its books have a hole, and the sink knows."""


class ListingReader(Reader):
    price_unit: int

    def __init__(self, feed: Feed | None, sink: Sink) -> None:
        """A replay has no feed."""
        self.sink = sink
        self._feed = feed
        self.streams: dict[int, Stream] = {}
        self._latest: list[Batch] = []
        self._owes_quotes = False

    @abstractmethod
    def split(self, datagram: bytes) -> list[Batch]:
        """Raises `ValueError` if the datagram is not of this protocol."""

    @abstractmethod
    def interpreter(self, listings: Listings) -> Callable[[bytes], None]:
        """Applies one message to `listings`, or raises `ValueError`."""

    @abstractmethod
    def has_orders(self, messages: list[bytes]) -> bool | None:
        """Whether the stream that these come from is one of orders, if they show it."""

    def new_stream(self) -> Stream:
        symbols = frozenset(self._feed.symbols if self._feed else ())
        listings = Listings(self.sink, symbols, self.price_unit)
        return Stream(listings, self.interpreter(listings))

    def batches(self, datagram: bytes) -> list[Batch]:
        self._repeat_quotes()
        try:
            self._latest = self.split(datagram)
        except ValueError as error:
            raise CornhillError(str(error)) from None
        return self._latest

    def first_wanted(self, stream: int) -> int | None:
        batch = next(batch for batch in self._latest if batch.stream == stream)
        self.streams[stream] = self.new_stream()
        listings = self.streams[stream].listings
        if batch.first == 1:
            return 1
        has_orders = self.has_orders(batch.messages)
        if has_orders is False:
            listings.is_whole = False
            return None
        listings.has_orders = bool(has_orders)
        if self._feed is None:
            self.sink.partial_books()
            return None
        listings.is_behind = self._feed.retransmission is not None
        return 1

    def apply(self, stream: int, messages: list[bytes]) -> None:
        self._repeat_quotes()
        state = self.streams[stream]
        listings = state.listings
        for message in messages:
            try:
                state.apply(message)
            except ValueError as error:
                self.sink.garbled(str(error))
                if not state.is_withdrawn:
                    self._withdraw(stream, "a message could not be read")
            if listings.has_orders and listings.is_whole == state.is_withdrawn:
                self._review(stream)

    def caught_up(self, stream: int) -> None:
        listings = self.streams[stream].listings
        if listings.is_behind:
            self.release(listings)

    def release(self, listings: Listings) -> None:
        """Its books have been built up to the present."""
        listings.is_behind = False
        if not any(stream.listings.is_behind for stream in self.streams.values()):
            self.sink.resynchronised(None)
        listings.repeat()

    def fall_behind(self, stream: int) -> None:
        self.streams[stream].listings.is_behind = True
        self._owes_quotes = True

    def lose(self, stream: int) -> bool:
        state = self.streams[stream]
        state.listings.lose()
        state.is_withdrawn = state.listings.has_orders
        self._owes_quotes = True
        return not state.is_withdrawn

    def restart(self, stream: int) -> None:
        del self.streams[stream]
        self._owes_quotes = True

    def _review(self, stream: int) -> None:
        """The venue may empty the books that had a hole, or send orders where none had come."""
        state = self.streams[stream]
        if state.listings.is_whole:
            state.is_withdrawn = False
            self.sink.resynchronised(None)
        else:
            self._withdraw(stream, "earlier orders were missed")

    def _withdraw(self, stream: int, reason: str) -> None:
        self.sink.gap(None, reason)
        if self.lose(stream):
            self.sink.resynchronised(None)
        elif self._feed is not None:
            raise CornhillError(
                f"{reason}, so the books must be built again: check the feed's retransmission"
            )

    def _repeat_quotes(self) -> None:
        """A gap in one stream withdraws every quote: send those that still hold."""
        if self._owes_quotes:
            self._owes_quotes = False
            for stream in self.streams.values():
                stream.listings.repeat()
