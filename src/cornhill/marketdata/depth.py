"""One side of a public book: the quantity shown at each price."""

from bisect import bisect_left, insort
from typing import final

from cornhill.model.checksum import CHECKED_LEVELS, side_text
from cornhill.model.market import Market
from cornhill.model.reports import PriceLevel


@final
class Depth:
    def __init__(self, market: Market, is_bids: bool) -> None:
        self.pip = market.pip
        self.lot = market.lot
        self.is_bids = is_bids
        self.lots: dict[int, int] = {}  # by key: the price, negated for asks
        self.keys: list[int] = []  # best last
        self.before: dict[int, int] = {}  # what the command in progress found at each level
        self._top: str | None = None

    def add(self, price_pips: int, lots: int) -> None:
        key = price_pips if self.is_bids else -price_pips
        old = self.lots.get(key, 0)
        if key not in self.before:
            self.before[key] = old
        if len(self.keys) < CHECKED_LEVELS or key >= self.keys[-CHECKED_LEVELS]:
            self._top = None
        if old + lots == 0:
            del self.lots[key]
            del self.keys[bisect_left(self.keys, key)]
            return
        if old == 0:
            insort(self.keys, key)
        self.lots[key] = old + lots

    def take_changes(self) -> list[int]:
        """The keys of the levels that the command left different, and on to the next command."""
        changed = [key for key, old in self.before.items() if self.lots.get(key, 0) != old]
        self.before.clear()
        return changed

    def levels(self, keys: list[int]) -> list[PriceLevel]:
        """Best first."""
        return [
            (self.pip.text(abs(key)), self.lot.text(self.lots.get(key, 0)))
            for key in sorted(keys, reverse=True)
        ]

    def best(self, depth: int | None) -> list[PriceLevel]:
        return self.levels(self.keys if depth is None else self.keys[-depth:])

    def top_text(self) -> str:
        if self._top is None:
            self._top = side_text(self.best(CHECKED_LEVELS))
        return self._top
