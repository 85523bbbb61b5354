"""The book by price level, and the decimals that fill it."""

import random
from fractions import Fraction

import pytest

from cornhill.feeds.books.levels import MAX_LEVELS, LevelBook
from cornhill.feeds.decimals import from_text, to_decimal, to_text
from cornhill.feeds.events import ONE


@pytest.mark.parametrize("seed", range(5))
def test_a_book_quotes_the_best_of_its_levels_whenever_that_changes(seed):
    rng, book, last = random.Random(seed), LevelBook("A"), None
    bids, asks = {}, {}
    for _ in range(2000):
        side, model = rng.choice([(book.bids, bids), (book.asks, asks)])
        price, size = rng.randint(-3, 9), rng.choice([0, 0, 1, 2])
        side.set(price, size)
        model[price] = size
        depth = rng.choice([99] * 20 + [0, 2])
        book.cut(depth)
        bids = dict(sorted(((p, s) for p, s in bids.items() if s), reverse=True)[:depth])
        asks = dict(sorted((p, s) for p, s in asks.items() if s)[:depth])
        top = (*next(iter(bids.items()), (0, 0)), *next(iter(asks.items()), (0, 0)))
        quote = book.changed(0)
        given = quote and (quote.bid, quote.bid_size, quote.ask, quote.ask_size)
        assert given == (None if top == last else top)
        assert (book.bids.prices(3), book.asks.prices(3)) == (list(bids)[:3], list(asks)[:3])
        last = top


def test_a_cleared_book_quotes_again_even_what_it_quoted_before():
    book = LevelBook("A")
    book.bids.set(5, 1)
    book.changed(0)
    book.clear()
    book.bids.set(5, 1)
    assert book.changed(0).bid == 5


def test_a_full_side_forgets_its_worst_level():
    bids = LevelBook("A").bids
    for price in range(1, MAX_LEVELS + 2):
        bids.set(price, 1)
    assert (len(bids), bids.size(1), bids.best()) == (MAX_LEVELS, 0, MAX_LEVELS + 1)


@pytest.mark.parametrize(
    "text", ["0", "0.000", "007.50", ".5", "5.", "-1.25", "+3", "1e-05", "1.5E+3", "1." + "0" * 20]
)
def test_decimal_text_is_read_exactly(text):
    assert Fraction(from_text(text), ONE) == Fraction(text)


@pytest.mark.parametrize(
    "text",
    [
        *["", ".", "-", " 1", "1\n", "1_0", "1,5", "1.2.3", "١", "²", "NaN", "inf"],
        *["0.0000000000001", "1e-13", "9" * 31, "9" * 10_000, "1e99", "1e999999999"],
    ],
    ids=lambda text: text[:12],
)
def test_what_is_no_decimal_or_does_not_fit_is_refused(text):
    with pytest.raises(ValueError, match="a number"):
        from_text(text)


def test_every_number_survives_being_written_and_read():
    rng = random.Random(1)
    for _ in range(2000):
        number = rng.randint(-(10**42) + 1, 10**42) // 10 ** rng.randint(0, 41)
        assert from_text(to_text(number)) == number == Fraction(to_decimal(number)) * ONE
