"""One symbol's price levels, as the sum of its orders. It says when its best prices change.

Prices and sizes are in the venue's own units until they are quoted. A level has a rank in place of
a side and a price: a bid's price, or the complement (`~`) of an ask's. So asks are the negative
ranks, and on either side the highest is the best.
"""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, mypyc_attr

from cornhill.feeds.events import ONE, Quote

_STRIDE: Final = 16


@final
@mypyc_attr(acyclic=True)
class Depth:
    def __init__(self, symbol: str, price_unit: int, number: i64 = 0) -> None:
        """`price_unit` is the venue's unit of price in ours: 10^8 if it has four decimals."""
        self.symbol = symbol
        self.number = number
        """Tells it from the others whose orders are in the same table."""
        self.has_hole = False
        self.is_touched = False
        """A best level has changed since the last quote."""
        # A rank and a size for each level, the best last. The first is an empty one, which stays.
        self.bids = vec[i64]([0, 0])
        self.asks = vec[i64]([~0, 0])
        self._price_unit = price_unit
        self.quoted: tuple[i64, i64, i64, i64] = (0, 0, ~0, 0)

    def change(self, rank: i64, size: i64) -> None:
        """Add `size`, which may be negative, to a level."""
        levels = self.bids if rank >= 0 else self.asks
        at = _place(levels, rank)
        if at < len(levels) and levels[at] == rank:
            self.is_touched |= at + 2 == len(levels)
            levels[at + 1] += size
            if levels[at + 1]:
                return
            levels = pop(pop(levels, at + 1)[0], at)[0]
        else:
            self.is_touched |= at == len(levels)
            levels = _opened(levels, at)
            levels[at], levels[at + 1] = rank, size
        if rank >= 0:
            self.bids = levels
        else:
            self.asks = levels

    def changed_quote(self, venue_ns: int) -> Quote | None:
        """The quote, unless it is the same as the last time."""
        self.is_touched = False
        top = self.bids[-2], self.bids[-1], self.asks[-2], self.asks[-1]
        if top == self.quoted:
            return None
        bid, bid_size, ask_rank, ask_size = self.quoted = top
        return Quote(
            self.symbol,
            scaled(bid, self._price_unit),
            scaled(bid_size, ONE),
            scaled(~ask_rank, self._price_unit),
            scaled(ask_size, ONE),
            venue_ns,
        )

    def forget_quote(self) -> None:
        """It was withdrawn, so the next is given even if it is the same."""
        self.is_touched, self.quoted = True, (0, 0, ~0, 0)


def scaled(number: int, unit: int) -> int:
    """The product, which compiled code finds much sooner where it fits in 64 bits."""
    if unit <= ONE and (number < 1 << 22 or (number < 1 << 32 and unit < 1 << 30)):
        return i64(number) * i64(unit)
    return number * unit


def _place(levels: vec[i64], rank: i64) -> i64:
    """Where this rank is or belongs. Most orders are near the best, so it looks there first."""
    high: i64 = len(levels)
    while high > _STRIDE and levels[high - _STRIDE] >= rank:
        high -= _STRIDE
    while high > 2 and levels[high - 2] >= rank:
        high -= 2
    return high


def _opened(levels: vec[i64], at: i64) -> vec[i64]:
    levels = append(append(levels, 0), 0)
    index = len(levels) - 1
    while index > at + 1:
        levels[index] = levels[index - 2]
        index -= 1
    return levels
