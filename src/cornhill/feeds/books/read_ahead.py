"""Brings into the processor's cache what the next messages will change. It changes nothing.

Applying a message waits for several reads of memory in turn, each of 100 ns or more. But reads that
do not depend on each other overlap, and then cost a twentieth of that. So each loop here makes one
step for a whole batch, and is kept so short that the processor runs many turns of it at once.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cornhill.feeds.books.depth import Depth
from cornhill.feeds.books.orders import NEXT, Orders, bucket_of

BATCH: Final = 128


@final
class ReadAhead:
    def __init__(self) -> None:
        """Put each message's book number and order id in these, and then call `read`."""
        self.numbers = vec[i64]([0] * BATCH)
        self.ids = vec[i64]([0] * BATCH)
        self._seen: i64 = 0  # is never used, but without it the C compiler would read nothing

    def read(self, books: vec[Depth], orders: Orders, count: i64) -> None:
        self._seen ^= _books(books, self.numbers, count) ^ _orders(orders, self.ids, count)


def _books(books: vec[Depth], numbers: vec[i64], count: i64) -> i64:
    seen: i64 = 0
    for index in range(count):
        n = numbers[index]
        seen ^= books[n].number ^ len(books[n].asks) ^ books[n].quoted[3]
    for index in range(count):
        n = numbers[index]
        seen ^= books[n].bids[0] ^ books[n].bids[-1] ^ books[n].asks[0] ^ books[n].asks[-1]
    for index in range(count):
        seen ^= len(books[numbers[index]].symbol)
    return seen


def _orders(orders: Orders, places: vec[i64], count: i64) -> i64:
    """Each place goes from an id to its bucket, and then to the first row there."""
    buckets, rows = orders.buckets, orders.rows
    seen: i64 = 0
    for index in range(count):
        places[index] = bucket_of(buckets, places[index])
    for index in range(count):
        places[index] = i64(buckets[places[index]])
    for index in range(count):
        seen ^= rows[places[index]] ^ rows[places[index] + NEXT]
    return seen
