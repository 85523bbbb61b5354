"""Order-by-order books, which say when their best prices change.

Prices and sizes are in the venue's own units until they are quoted. Every order has a positive
size, a level's size is the sum of its orders', and nothing is kept of an order that has gone.
"""

from typing import Final, final

from mypy_extensions import i64

from cornhill.feeds.events import ONE, Quote

_LARGEST_I64: Final = 9_223_372_036_854_775_807


@final
class Orders:
    """The live orders of any number of books, by an id that is unique among them.

    A change returns the order, whose `book` may then have a new quote, or None if the id is
    unknown.
    """

    def __init__(self) -> None:
        self._by_id: dict[int, Order] = {}

    def __len__(self) -> int:
        return len(self._by_id)

    def find(self, id: int) -> "Order | None":
        return self._by_id.get(id)

    def add(self, id: int, book: "Book", is_buy: bool, price: int, size: int) -> None:
        """It takes the place of any order with this id."""
        self.remove(id)
        if size > 0:
            side = book.bids if is_buy else book.asks
            side.add(price, size)
            self._by_id[id] = Order(book, is_buy, price, size)

    def reduce(self, id: int, size: int) -> "Order | None":
        order = self._by_id.get(id)
        if order is None or size >= order.size:
            return self.remove(id)
        order.size -= size
        order.side().subtract(order.price, size)
        return order

    def remove(self, id: int) -> "Order | None":
        order = self._by_id.pop(id, None)
        if order is not None:
            order.side().subtract(order.price, order.size)
        return order

    def replace(self, id: int, new_id: int, price: int, size: int) -> "Order | None":
        order = self.remove(id)
        if order is not None:
            self.add(new_id, order.book, order.is_buy, price, size)
        return order


@final
class Order:
    def __init__(self, book: "Book", is_buy: bool, price: int, size: int) -> None:
        self.book = book
        self.is_buy = is_buy
        self.price = price
        self.size = size

    def side(self) -> "Side":
        return self.book.bids if self.is_buy else self.book.asks


@final
class Book:
    def __init__(self, symbol: str, price_unit: int) -> None:
        """`price_unit` is the venue's unit of price in ours: 10^8 if it has four decimals."""
        self.symbol = symbol
        self.has_hole = False
        self.bids = Side(1, price_unit)
        self.asks = Side(-1, price_unit)

    def changed_quote(self, venue_ns: int) -> Quote | None:
        """The quote, unless it is the same as the last time."""
        bid_moved, ask_moved = self.bids.refresh(), self.asks.refresh()
        return self.quote(venue_ns) if bid_moved or ask_moved else None

    def quote(self, venue_ns: int) -> Quote:
        bids, asks = self.bids, self.asks
        bids.refresh()
        asks.refresh()
        return Quote(self.symbol, bids.price, bids.size, asks.price, asks.size, venue_ns)


@final
class Side:
    """Levels in order of rank, the best last. A rank is a price, negated for asks."""

    def __init__(self, sign: int, price_unit: int) -> None:
        self.price = 0
        self.size = 0
        self._sign = sign
        self._price_unit = price_unit
        self._ranks: list[int] = []
        self._sizes: list[int] = []
        self._is_touched = False

    def __len__(self) -> int:
        return len(self._ranks)

    def add(self, price: int, size: int) -> None:
        rank = price if self._sign > 0 else -price
        at = self._place(rank)
        if at < len(self._ranks) and self._ranks[at] == rank:
            self._sizes[at] += size
        else:
            self._ranks.insert(at, rank)
            self._sizes.insert(at, size)
        self._is_touched |= at == len(self._ranks) - 1

    def subtract(self, price: int, size: int) -> None:
        at = self._place(price if self._sign > 0 else -price)
        self._is_touched |= at == len(self._ranks) - 1
        self._sizes[at] -= size
        if not self._sizes[at]:
            del self._ranks[at], self._sizes[at]

    def refresh(self) -> bool:
        """Bring `price` and `size`, which are in our units, up to date. Did either change?"""
        if not self._is_touched:
            return False
        self._is_touched = False
        price = scaled(abs(self._ranks[-1]), self._price_unit) if self._ranks else 0
        size = scaled(self._sizes[-1], ONE) if self._ranks else 0
        has_changed = price != self.price or size != self.size
        self.price, self.size = price, size
        return has_changed

    def _place(self, rank: int) -> int:
        low, high = 0, len(self._ranks)
        while low < high:
            middle = (low + high) >> 1
            if self._ranks[middle] < rank:
                low = middle + 1
            else:
                high = middle
        return low


def scaled(number: int, unit: int) -> int:
    """The product, which compiled code finds much sooner where it fits in 64 bits."""
    if number < _LARGEST_I64 // 2 // unit:
        return i64(number) * i64(unit)
    return number * unit
