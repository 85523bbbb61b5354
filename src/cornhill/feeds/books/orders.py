"""The live orders of a feed's books, which keep each book's `Depth` equal to their sum.

Every order has a positive size, and the row of one that has gone is the next to be used.

A busy feed's time goes to waiting for memory. So orders are rows of one flat array, not objects,
and a chained hash table finds them: venues count their ids up, so the buckets of recent orders,
which are the ones that change, lie together, and each is at the head of its chain.
"""

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i32, i64, mypyc_attr

from cornhill.feeds.books.depth import Depth

PRICE_LIMIT: Final = 1 << 62
SIZE_LIMIT: Final = 1 << 32

# The columns of a row, which is known by where it starts. Row 0 stands for none.
_ID: Final = 0
_BOOK: Final = 1
_RANK: Final = 2
_SIZE: Final = 3
NEXT: Final = 4
_ROW: Final = 5


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Order:
    """A copy, which later changes leave as it is."""

    def __init__(self, is_buy: bool, price: int, size: int) -> None:
        self.is_buy = is_buy
        self.price = price
        self.size = size


@final
class Orders:
    """An order is known by its book and its id. A change of an unknown one does nothing."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self.buckets = vec[i32]([0])
        self.rows = vec[i64]([0] * _ROW)
        self._free_row: i64 = 0
        self._highest_id: i64 = 0

    def add(self, book: Depth, id: i64, is_buy: bool, price: i64, size: i64) -> None:
        """It takes the place of any order with this id. Price and size must be below the limits."""
        if id > self._highest_id:  # so it is new, and its bucket need not be searched
            self._highest_id = id
        else:
            self.remove(book, id)
        if size <= 0:
            return
        if not self._free_row:
            self._grow()
        rows, row, rank = self.rows, self._free_row, price if is_buy else ~price
        self._free_row = rows[row + NEXT]
        rows[row + _ID], rows[row + _BOOK] = id, book.number
        rows[row + _RANK], rows[row + _SIZE] = rank, size
        _link(self.buckets, rows, row)
        self.count += 1
        book.change(rank, size)

    def find(self, book: Depth, id: i64) -> Order | None:
        rows = self.rows
        row = _row(self.buckets, rows, book, id)
        if not row:
            return None
        rank = rows[row + _RANK]
        return Order(rank >= 0, rank if rank >= 0 else ~rank, rows[row + _SIZE])

    def reduce(self, book: Depth, id: i64, size: i64) -> None:
        buckets, rows = self.buckets, self.rows
        row = _row(buckets, rows, book, id)
        if not row:
            return
        if size < rows[row + _SIZE]:
            rows[row + _SIZE] -= size
        else:
            size = rows[row + _SIZE]
            _unlink(buckets, rows, row)
            rows[row + NEXT], self._free_row = self._free_row, row
            self.count -= 1
        book.change(rows[row + _RANK], -size)

    def remove(self, book: Depth, id: i64) -> None:
        self.reduce(book, id, SIZE_LIMIT)

    def _grow(self) -> None:
        """Every row is in use. Add as many again, and a bucket for each."""
        used = len(self.rows)
        rows = self.rows = extend(self.rows, vec[i64]([0] * used))
        buckets = self.buckets = vec[i32]([0] * _prime_above(len(rows) // _ROW))
        for row in range(i64(_ROW), used, _ROW):
            _link(buckets, rows, row)
        for row in range(used, len(rows) - _ROW, _ROW):
            rows[row + NEXT] = row + _ROW
        self._free_row = used


def bucket_of(buckets: vec[i32], id: i64) -> i64:
    return id % len(buckets)


def _row(buckets: vec[i32], rows: vec[i64], book: Depth, id: i64) -> i64:
    row = i64(buckets[bucket_of(buckets, id)])
    while row and (rows[row + _ID] != id or rows[row + _BOOK] != book.number):
        row = rows[row + NEXT]
    return row


def _link(buckets: vec[i32], rows: vec[i64], row: i64) -> None:
    bucket = bucket_of(buckets, rows[row + _ID])
    rows[row + NEXT] = i64(buckets[bucket])
    buckets[bucket] = i32(row)


def _unlink(buckets: vec[i32], rows: vec[i64], row: i64) -> None:
    bucket = bucket_of(buckets, rows[row + _ID])
    before = i64(buckets[bucket])
    if before == row:
        buckets[bucket] = i32(rows[row + NEXT])
        return
    while rows[before + NEXT] != row:
        before = rows[before + NEXT]
    rows[before + NEXT] = rows[row + NEXT]


def _prime_above(number: int) -> int:
    """So that ids with any stride spread over all the buckets."""
    number |= 1
    while any(number % divisor == 0 for divisor in range(3, int(number**0.5) + 1, 2)):
        number += 2
    return number
