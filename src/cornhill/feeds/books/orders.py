"""Order-by-order books, which say when their best prices change.

Prices and sizes are in the venue's own units until they are quoted. Every order has a positive
size, a level's size is the sum of its orders', and nothing is kept of an order that has gone.
"""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, mypyc_attr

from cornhill.feeds.events import ONE, Quote

PRICE_LIMIT: Final = 1 << 62
SIZE_LIMIT: Final = 1 << 32
_STRIDE: Final = 16


@final
class Orders:
    """The live orders of any number of books, by an id that is unique among them.

    A change returns the order, whose `book` may then have a new quote, or None if the id is
    unknown. This is a chained hash table rather than a dict, which would box every id: venues
    count their ids up, and so the recent orders, which are the ones that change, lie together.
    """

    def __init__(self) -> None:
        self._buckets: list[Order | None] = [None] * 7
        self._count = 0
        self._highest_id = 0

    def __len__(self) -> int:
        return self._count

    def find(self, id: int) -> "Order | None":
        order = self._buckets[id % len(self._buckets)]
        while order is not None and order.id != id:
            order = order.next
        return order

    def add(self, id: int, book: "Book", is_buy: bool, price: int, size: int) -> None:
        """It takes the place of any order with this id. One beyond the limits does not rest."""
        if id > self._highest_id:  # so it is new, and its bucket need not be searched
            self._highest_id = id
        else:
            self.remove(id)
        if 0 < size < SIZE_LIMIT and 0 <= price < PRICE_LIMIT:
            book.change(is_buy, price, size)
            self._link(Order(id, book, is_buy, price, size))
            self._count += 1
            if self._count > len(self._buckets) >> 2:
                self._grow()

    def reduce(self, id: int, size: int) -> "Order | None":
        order = self.find(id)
        if order is None or size >= order.size:
            return self.remove(id)
        order.size -= size
        order.book.change(order.is_buy, order.price, -size)
        return order

    def remove(self, id: int) -> "Order | None":
        bucket = id % len(self._buckets)
        before: Order | None = None
        order = self._buckets[bucket]
        while order is not None and order.id != id:
            before, order = order, order.next
        if order is None:
            return None
        if before is None:
            self._buckets[bucket] = order.next
        else:
            before.next = order.next
        self._count -= 1
        order.book.change(order.is_buy, order.price, -order.size)
        return order

    def replace(self, id: int, new_id: int, price: int, size: int) -> "Order | None":
        order = self.remove(id)
        if order is not None:
            self.add(new_id, order.book, order.is_buy, price, size)
        return order

    def _link(self, order: "Order") -> None:
        bucket = order.id % len(self._buckets)
        order.next = self._buckets[bucket]
        self._buckets[bucket] = order

    def _grow(self) -> None:
        former = self._buckets
        self._buckets = [None] * _prime_above(4 * len(former))
        for order in former:
            while order is not None:
                following = order.next
                self._link(order)
                order = following


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Order:
    def __init__(self, id: int, book: "Book", is_buy: bool, price: int, size: int) -> None:
        self.id = id
        self.book = book
        self.is_buy = is_buy
        self.price = price
        self.size = size
        self.next: Order | None = None


@final
@mypyc_attr(acyclic=True)
class Book:
    def __init__(self, symbol: str, price_unit: int) -> None:
        """`price_unit` is the venue's unit of price in ours: 10^8 if it has four decimals."""
        self.symbol = symbol
        self.has_hole = False
        self._price_unit = price_unit
        self._is_touched = False
        # A rank and a size for each level, the best last. A rank is a price, negated for asks.
        self._bids = vec[i64]()
        self._asks = vec[i64]()
        self._quoted: tuple[i64, i64, i64, i64] = (0, 0, 0, 0)

    def change(self, is_buy: bool, price: i64, size: i64) -> None:
        """Add `size`, which may be negative, to the level at this price."""
        levels = self._bids if is_buy else self._asks
        rank = price if is_buy else -price
        at = _place(levels, rank)
        if at < len(levels) and levels[at] == rank:
            self._is_touched |= at + 2 == len(levels)
            levels[at + 1] += size
            if levels[at + 1]:
                return
            levels = _closed(levels, at)
        else:
            self._is_touched |= at == len(levels)
            levels = _opened(levels, at)
            levels[at], levels[at + 1] = rank, size
        if is_buy:
            self._bids = levels
        else:
            self._asks = levels

    def forget_quote(self) -> None:
        """It was withdrawn, so the next is given even if it is the same."""
        self._is_touched, self._quoted = True, (0, 0, 0, 0)

    def changed_quote(self, venue_ns: int) -> Quote | None:
        """The quote, unless it is the same as the last time."""
        if not self._is_touched:
            return None
        self._is_touched = False
        bid, bid_size = _best(self._bids)
        ask_rank, ask_size = _best(self._asks)
        if (bid, bid_size, ask_rank, ask_size) == self._quoted:
            return None
        self._quoted = (bid, bid_size, ask_rank, ask_size)
        return Quote(
            self.symbol,
            scaled(bid, self._price_unit),
            scaled(bid_size, ONE),
            scaled(-ask_rank, self._price_unit),
            scaled(ask_size, ONE),
            venue_ns,
        )


def scaled(number: int, unit: int) -> int:
    """The product, which compiled code finds much sooner where it fits in 64 bits."""
    if unit <= ONE and (number < 1 << 22 or (number < 1 << 32 and unit < 1 << 30)):
        return i64(number) * i64(unit)
    return number * unit


def _best(levels: vec[i64]) -> tuple[i64, i64]:
    if len(levels):
        return levels[-2], levels[-1]
    return 0, 0


def _place(levels: vec[i64], rank: i64) -> i64:
    """Where this rank is or belongs. Most orders are near the best, so it looks there first."""
    high: i64 = len(levels)
    while high > _STRIDE and levels[high - _STRIDE] >= rank:
        high -= _STRIDE
    while high and levels[high - 2] >= rank:
        high -= 2
    return high


def _opened(levels: vec[i64], at: i64) -> vec[i64]:
    levels = append(append(levels, 0), 0)
    index = len(levels) - 1
    while index > at + 1:
        levels[index] = levels[index - 2]
        index -= 1
    return levels


def _closed(levels: vec[i64], at: i64) -> vec[i64]:
    for index in range(at + 2, len(levels)):
        levels[index - 2] = levels[index]
    return pop(pop(levels)[0])[0]


def _prime_above(number: int) -> int:
    """So that ids with any stride spread over all the buckets."""
    number |= 1
    while any(number % divisor == 0 for divisor in range(3, int(number**0.5) + 1, 2)):
        number += 2
    return number
