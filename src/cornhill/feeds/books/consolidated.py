"""One instrument's best bid and ask over every outside venue.

The pair is never crossed, and an empty, suspended or dropped quote never wins. A price of 0 is an
empty side.
"""

from typing import final

from cornhill.feeds.events import Quote


@final
class Source:
    """What one feed last said of one venue's quote. Only its `Consolidated` changes the prices."""

    def __init__(self, feed: str, venue: str) -> None:
        self.feed = feed
        self.venue = venue
        self.bid = 0
        self.bid_size = 0
        self.ask = 0
        self.ask_size = 0
        self.venue_ns = 0
        self.received_ns = 0
        self.traded = 0  # since the indices last looked
        self.is_live = True  # false while its feed is silent, or its venue is not trading
        self.is_counted = True  # false also from a cross until its next quote


@final
class Consolidated:
    def __init__(self, symbol: str) -> None:
        self.symbol = symbol
        self.sources: list[Source] = []
        self.bid = 0
        self.bid_size = 0  # of every venue at that price
        self.ask = 0
        self.ask_size = 0

    def update(self, source: Source, quote: Quote) -> bool:
        """Returns False if the quote would cross the result, and is left out for that."""
        has_bid = quote.bid > 0 and quote.bid_size > 0
        has_ask = quote.ask > 0 and quote.ask_size > 0
        source.bid = quote.bid if has_bid else 0
        source.bid_size = quote.bid_size if has_bid else 0
        source.ask = quote.ask if has_ask else 0
        source.ask_size = quote.ask_size if has_ask else 0
        source.venue_ns = quote.venue_ns
        return self.set_live(source, source.is_live)

    def set_live(self, source: Source, is_live: bool) -> bool:
        """Suspend a quote, or bring it back. Returns as `update` does."""
        source.is_live = source.is_counted = is_live
        self._choose()
        if not 0 < self.ask < self.bid:
            return True
        source.is_counted = False
        self._choose()
        return False

    def clear(self, source: Source, bid: bool = True, ask: bool = True) -> None:
        """Empty these sides until the venue's next quote."""
        if bid:
            source.bid = source.bid_size = 0
        if ask:
            source.ask = source.ask_size = 0
        self._choose()

    def remove(self, source: Source) -> None:
        self.sources.remove(source)
        self._choose()

    def bid_venues(self) -> list[str]:
        return sorted({s.venue for s in self.sources if s.is_counted and 0 < s.bid == self.bid})

    def ask_venues(self) -> list[str]:
        return sorted({s.venue for s in self.sources if s.is_counted and 0 < s.ask == self.ask})

    def _choose(self) -> None:
        bid = bid_size = ask = ask_size = 0
        for source in self.sources:
            if not source.is_counted:
                continue
            if source.bid > bid:
                bid, bid_size = source.bid, source.bid_size
            elif source.bid == bid:
                bid_size += source.bid_size
            if source.ask == ask:
                ask_size += source.ask_size
            elif source.ask != 0 and (ask == 0 or source.ask < ask):
                ask, ask_size = source.ask, source.ask_size
        self.bid, self.bid_size, self.ask, self.ask_size = bid, bid_size, ask, ask_size
