"""The outside quotes on show. Listeners and events hear only of real changes."""

import time
from collections.abc import Callable, Hashable
from itertools import islice

from msgspec.structs import asdict, replace

from cornhill.feeds.reports import ConsolidatedQuote, VenueQuote
from cornhill.model.times import to_text
from cornhill.store.queries import BEST_QUOTE, VENUE_QUOTE

EVENTS_A_SECOND = 500
"""Further quotes wait their turn, each replaced by any newer one."""

Observe = Callable[[str, object], None]


class OutsideView:
    def __init__(self, observe: Observe) -> None:
        self.consolidated: dict[str, ConsolidatedQuote] = {}
        self.venues: dict[str, list[VenueQuote]] = {}  # by symbol
        self.listeners: list[Callable[[ConsolidatedQuote], None]] = []
        self._observe = observe
        self._unrecorded: dict[Hashable, ConsolidatedQuote | VenueQuote] = {}

    def quote(self, symbol: str) -> ConsolidatedQuote:
        return self.consolidated.get(symbol) or ConsolidatedQuote(symbol)

    def show(self, best: ConsolidatedQuote, venues: list[VenueQuote]) -> None:
        symbol = best.symbol
        self._show_venues(symbol, venues)
        if best != replace(self.quote(symbol), time=None):
            best = replace(best, time=to_text(time.time_ns()))
            self.consolidated[symbol] = self._unrecorded[symbol] = best
            for listen in self.listeners:
                listen(best)

    def withdraw(self) -> None:
        for symbol in self.venues:
            self.show(ConsolidatedQuote(symbol), [])
        self.record_changes()

    def record_changes(self) -> None:
        """Call it once a second. The newest of each quote that has changed becomes an event."""
        for key in list(islice(self._unrecorded, EVENTS_A_SECOND)):
            quote = self._unrecorded.pop(key)
            self._observe(
                VENUE_QUOTE if isinstance(quote, VenueQuote) else BEST_QUOTE, asdict(quote)
            )

    def _show_venues(self, symbol: str, venues: list[VenueQuote]) -> None:
        before = {(each.feed, each.venue): each for each in self.venues.get(symbol, [])}
        self.venues[symbol] = venues
        for quote in venues:
            if before.pop((quote.feed, quote.venue), None) != quote:
                self._unrecorded[symbol, quote.feed, quote.venue] = quote
        for feed, venue in before:
            self._unrecorded[symbol, feed, venue] = VenueQuote(symbol, feed, venue)
