"""The marks at which wallets must be looked at again.

A wallet's figures cannot cross any line until some mark passes one of its wires, so a new mark
costs nothing for the accounts that it leaves safe. A wire that trips early does no harm.
"""

from heapq import heapify, heappop, heappush
from typing import final


@final
class Tripwires:
    """Those that one contract's mark trips by rising (`direction` 1) or by falling (-1)."""

    def __init__(self, direction: int) -> None:
        self.direction = direction
        self.nearest: dict[str, int] = {}  # by wallet
        self.heap: list[tuple[int, str]] = []

    def set(self, wallet: str, mark_pips: int, distance_pips: int) -> None:
        place = self.direction * mark_pips + distance_pips
        nearest = self.nearest.get(wallet)
        if nearest is None or place < nearest:
            self.nearest[wallet] = place
            heappush(self.heap, (place, wallet))
            if len(self.heap) > 2 * len(self.nearest) + 1024:
                self.heap = [(each, name) for name, each in self.nearest.items()]
                heapify(self.heap)

    def clear(self) -> None:
        self.nearest = {}
        self.heap = []

    def trip(self, mark_pips: int, touched: dict[str, None]) -> None:
        while self.heap and self.heap[0][0] < self.direction * mark_pips:
            place, wallet = heappop(self.heap)
            if self.nearest.get(wallet) == place:
                del self.nearest[wallet]
                touched[wallet] = None
