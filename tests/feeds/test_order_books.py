import random
import tracemalloc
from collections import Counter

import pytest

from cornhill.feeds.books.depth import Depth
from cornhill.feeds.books.listings import Listings
from cornhill.feeds.books.orders import Orders
from cornhill.feeds.events import ONE, Sink


@pytest.mark.parametrize("seed", range(4))
def test_quotes_are_those_of_a_plain_dictionary_whatever_the_ids(seed):
    rng = random.Random(seed)
    ids = [rng.choice([n, -n, n << 32, 2**63 - 1 - n, n - 2**63]) for n in range(300)]
    orders, book, model, last = Orders(), Depth("X", 10**8), {}, (0, 0, 0, 0)
    for _ in range(2500):
        id, size = rng.choice(ids), rng.choice([0, 1, 5, 2**32 - 1])
        is_buy, price = rng.random() < 0.5, rng.randint(0, 120) << 15 * seed
        if rng.random() < 0.5:
            orders.add(book, id, is_buy, price, size)
            model[id] = [is_buy, price, size]
        else:
            found = orders.find(book, id)
            assert (found and [found.is_buy, found.price, found.size]) == model.get(id)
            orders.reduce(book, id, size)
            model.get(id, [0, 0, 0])[2] -= size
        model = {id: order for id, order in model.items() if order[2] > 0}
        top = (*best(model, True, max), *best(model, False, min))
        quote = book.changed_quote(0)
        assert (quote and (quote.bid, quote.bid_size, quote.ask, quote.ask_size)) == (
            None if top == last else top
        )
        assert orders.count == len(model)
        last = top


def best(model, side, choose):
    sizes = Counter()
    for is_buy, price, size in model.values():
        if is_buy == side:
            sizes[price] += size
    price = choose(sizes, default=0)
    return price * 10**8, sizes[price] * ONE


def test_a_listing_tells_ids_of_any_length_apart_and_rests_no_order_beyond_the_limits():
    listings = Listings(Sink(), frozenset(), 1)
    listing, ids = listings.find("X"), [1, 2**61, 2**64 + 1, 2**64 + 2**61, -(2**65), 2**500]
    for size, id in enumerate(ids, 1):
        listings.book(listing, id, True, 10, size)
    listings.book(listing, 2, True, 2**64 - 1, 1)
    listings.book(listing, 3, True, 10, 10**17)
    assert [listing.order(id).size for id in ids] == [1, 2, 3, 4, 5, 6]
    assert listing.orders.count == len(ids)


def test_memory_follows_the_live_orders_and_not_those_that_have_gone():
    orders, book = Orders(), Depth("X", 1)
    tracemalloc.start()
    for id in range(20_000):
        orders.add(book, id, True, id, 1)
        orders.remove(book, id - 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (orders.count, peak < 20_000) == (10, True)
