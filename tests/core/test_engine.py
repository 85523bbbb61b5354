"""The engine's own guarantees: time, very deep books, and giving memory back."""

import gc
import random
import sys

import pytest

from cornhill.core.book.ladder import PAGE_SIZE
from cornhill.core.engine import Engine
from cornhill.model.commands import Define, OpenAccount, Tick
from cornhill.model.definition import Settings
from cornhill.model.errors import BrokenInvariant
from cornhill.model.orders import Cancel, Place
from cornhill.model.terms import Side, TimeInForce
from cornhill.model.times import DAY_NS
from tests.core.venues import SYMBOL, open_engine, place
from tests.support.readings import answers
from tests.support.two_traders import matches, sender


def test_exchange_time_never_goes_back():
    engine = Engine()
    engine.apply(Tick(), 5)
    with pytest.raises(BrokenInvariant, match="never goes back"):
        engine.apply(Tick(), 4)


@pytest.mark.parametrize(("command", "time_ns"), [(OpenAccount("a"), DAY_NS), (Tick(), DAY_NS + 1)])
def test_no_command_can_overtake_a_timer(command, time_ns):
    engine = Engine()
    engine.apply(Define("ops", Settings(name="test")), 0)
    with pytest.raises(BrokenInvariant, match="timers run at their own time"):
        engine.apply(command, time_ns)


@pytest.mark.parametrize(("side", "other"), [(Side.BUY, Side.SELL), (Side.SELL, Side.BUY)])
def test_a_book_of_many_pages_stays_in_order(side, other):
    engine, chance, levels = open_engine(), random.Random(1), 6 * PAGE_SIZE
    orders = [place(engine, side, chance.randint(1, levels), 1) for _ in range(2 * levels)]

    # Empty whole pages in the middle and thin the rest, then fill some of the gaps.
    kept = []
    for order in orders:
        if 2 * PAGE_SIZE < order.price_pips // 2 < 4 * PAGE_SIZE or chance.random() < 0.3:
            engine.apply(Cancel(*sender(side), order.id), 0)
        else:
            kept.append(order)
    kept += [place(engine, side, chance.randint(1, levels), 1) for _ in range(PAGE_SIZE)]
    kept.sort(key=lambda order: order.price_pips, reverse=side is Side.BUY)
    expected = [order.id for order in kept]
    assert [id for id, _, _ in answers(engine)["queues"][SYMBOL, side is Side.BUY]] == expected

    def sweep(lots):
        terms = Place(*sender(other), SYMBOL, other, kept[-1].price_pips, lots, TimeInForce.FOK)
        return [match.maker_order_id for match in matches(engine.apply(terms, 0))]

    assert sweep(len(kept) + 1) == []
    assert sweep(len(kept)) == expected


@pytest.fixture
def no_collector():
    """Compiled orders are hidden from the collector. This makes interpreted ones fare the same."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
def test_a_dropped_engine_frees_its_orders():
    engine = open_engine()
    orders = [(Side.BUY, 2), (Side.BUY, 2), (Side.BUY, 2), (Side.BUY, 4), (Side.SELL, 6)] * 2
    terms = [Place(*sender(side), SYMBOL, side, pips, 1) for side, pips in orders]

    def references():
        return [sys.getrefcount(each) for each in terms]

    before = references()
    for index in range(len(terms)):
        engine.apply(terms[index], 0)
    engine.apply(Cancel(*sender(Side.BUY), 1), 0)
    assert all(now > then for now, then in zip(references(), before, strict=True))

    del engine
    assert references() == before
