import random

import pytest

from cornhill.feeds.books.consolidated import Consolidated, Source
from cornhill.feeds.events import Quote

EMPTY = (0, 0)


class Model:
    """Each venue's bid and ask, as a price and a size."""

    def __init__(self):
        self.quotes, self.suspended, self.dropped = {}, set(), set()

    def best(self, side, choose):
        left_out = self.suspended | self.dropped
        offers = {v: q[side] for v, q in self.quotes.items() if v not in left_out and all(q[side])}
        price = choose((price for price, _ in offers.values()), default=0)
        venues = sorted(venue for venue in offers if offers[venue][0] == price)
        return price, sum(offers[venue][1] for venue in venues), venues

    def admit(self, venue):
        self.dropped.discard(venue)
        if self.best(0, max)[0] > self.best(1, min)[0] > 0:
            self.dropped.add(venue)
        return venue not in self.dropped


@pytest.mark.parametrize("seed", range(10))
def test_no_crossed_quote_is_ever_published_and_an_empty_venue_never_wins(seed):
    dice, model, best = random.Random(seed), Model(), Consolidated("X")
    best.sources += [Source("feed", f"V{number}") for number in range(dice.randint(2, 16))]
    crosses = locks = 0
    for _ in range(1500):
        source, roll = dice.choice(best.sources), dice.random()
        venue = source.venue
        if roll < 0.8:
            bid = dice.choice([0, *range(95, 103)]), dice.randint(0, 3)
            ask = dice.choice([0, *range(99, 107)]), dice.randint(0, 3)
            model.quotes[venue] = bid, ask
            is_kept = best.update(source, Quote("X", *bid, *ask, 0))
            assert is_kept == model.admit(venue)
            crosses += not is_kept
        elif roll < 0.9:
            is_live = dice.random() < 0.7
            (model.suspended.discard if is_live else model.suspended.add)(venue)
            assert best.set_live(source, is_live) == model.admit(venue)
        else:
            sides = dice.choice([(True, False), (False, True), (True, True)])
            old = model.quotes.get(venue, (EMPTY, EMPTY))
            model.quotes[venue] = [EMPTY if gone else s for gone, s in zip(sides, old, strict=True)]
            best.clear(source, *sides)

        assert (best.bid, best.bid_size, best.bid_venues()) == model.best(0, max)
        assert (best.ask, best.ask_size, best.ask_venues()) == model.best(1, min)
        assert best.ask == 0 or best.bid <= best.ask
        locks += best.bid == best.ask > 0
    assert crosses
    assert locks
