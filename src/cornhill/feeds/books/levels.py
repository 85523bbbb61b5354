"""A venue's book by price level, for feeds that send each level's total size.

A side holds only positive sizes, and never more than `MAX_LEVELS` of them: past that the worst
level is forgotten, as if it lay beyond the depth of the feed.
"""

from bisect import bisect_left, insort
from typing import Final, final

from cornhill.feeds.events import Quote

MAX_LEVELS: Final = 200_000


@final
class Side:
    """Levels by rank, which is the price of a bid and minus that of an ask.

    The best is last, since most changes are near it and the end of a list is cheap to change.
    """

    def __init__(self, sign: int) -> None:
        self._sign = sign
        self._ranks: list[int] = []
        self._sizes: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._ranks)

    def set(self, price: int, size: int) -> None:
        """A size of 0 deletes the level, if there is one."""
        if size <= 0:
            if self._sizes.pop(price, 0):
                del self._ranks[bisect_left(self._ranks, self._signed(price))]
            return
        is_new = price not in self._sizes
        self._sizes[price] = size
        if is_new:
            insort(self._ranks, self._signed(price))
            self.cut(MAX_LEVELS)

    def size(self, price: int) -> int:
        return self._sizes.get(price, 0)

    def best(self) -> int:
        """The best price, or 0 if there is none."""
        return self._signed(self._ranks[-1]) if self._ranks else 0

    def prices(self, depth: int) -> list[int]:
        """At most `depth` of them, best first."""
        return [self._signed(rank) for rank in self._ranks[: -depth - 1 : -1]]

    def digits(self, depth: int, price_unit: int, size_unit: int) -> str:
        """For a checksum: each price and its size, as counts of these units, run together."""
        sizes = self._sizes
        return "".join([f"{p // price_unit}{sizes[p] // size_unit}" for p in self.prices(depth)])

    def cut(self, depth: int) -> None:
        """Forget all but the best `depth` levels."""
        excess = len(self._ranks) - depth
        if excess > 0:
            for rank in self._ranks[:excess]:
                del self._sizes[self._signed(rank)]
            del self._ranks[:excess]

    def _signed(self, number: int) -> int:
        return number if self._sign > 0 else -number


@final
class LevelBook:
    """Set the levels of a whole message on `bids` and `asks`, then ask for `changed`."""

    def __init__(self, symbol: str) -> None:
        self.symbol = symbol
        self.bids = Side(1)
        self.asks = Side(-1)
        self._quoted: Quote | None = None

    def changed(self, venue_ns: int) -> Quote | None:
        """The best prices, unless they are those that it gave last time."""
        bid, ask = self.bids.best(), self.asks.best()
        bid_size, ask_size = self.bids.size(bid), self.asks.size(ask)
        last = self._quoted
        if (
            last is not None
            and last.bid_size == bid_size
            and last.ask_size == ask_size
            and last.bid == bid
            and last.ask == ask
        ):
            return None
        self._quoted = Quote(self.symbol, bid, bid_size, ask, ask_size, venue_ns)
        return self._quoted

    def cut(self, depth: int) -> None:
        """For a feed that does not delete the levels that are pushed past its depth."""
        self.bids.cut(depth)
        self.asks.cut(depth)

    def clear(self) -> None:
        """Empty it. The next `changed` gives a quote, since the last may have been withdrawn."""
        self.cut(0)
        self._quoted = None
