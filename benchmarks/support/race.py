"""Runs a workload through the engine and through liquibook, by turns, counting CPU time."""

import time
from functools import partial

import liquibook

from benchmarks.support.run import frozen_heap, require
from benchmarks.support.table import versus
from benchmarks.support.workloads import AMEND, CANCEL, LIMIT, driver, trades
from tests.support.peer_book import Listener

TURNS = 10
"""In each round. The machine's speed drifts within a second, and both sides should feel it."""


def race(work, workload, rounds, peer_count=None, goal=None, listens=False):
    """The row for a workload. The peer runs only the first `peer_count` steps, if that is given."""
    check_trades(workload._replace(steps=workload.steps[:peer_count]))
    ours = partial(driver, workload.open_exchange, workload), workload.steps
    return race_drivers(work, ours, workload, rounds, peer_count, goal, listens)


def check_trades(workload):
    """Both timed loops must make the same trades, between the same orders."""
    steps = workload.filling + workload.steps
    ours = trades(workload.open_exchange(), steps)

    peer, listener = Peer(workload), Listener()
    before = liquibook.SimpleOrder(True, 1, 1).order_id_  # it numbers its orders process-wide
    listener.ids = {before + id: id for id in range(len(peer.orders))}
    for book in peer.books.values():
        book.set_order_listener(listener)
    peer.run(steps)
    theirs = listener.matches
    require(ours, "the workload made no trade")
    require(ours == theirs, f"our {len(ours)} trades differ from liquibook's {len(theirs)}")


def race_drivers(work, ours, workload, rounds, peer_count=None, goal=None, listens=False):
    """`ours` is (start, steps), where `start()` gives a function that runs some of the steps."""
    sides = [ours, (partial(_peer_driver, workload, listens), workload.steps[:peer_count])]
    rates, peer_rates = race_sides(sides, rounds)
    return versus(work, rates, "liquibook", peer_rates, goal)


def race_sides(sides, rounds):
    """Each side's rates, one a round."""
    sides = [(start, _split(steps)) for start, steps in sides]
    with frozen_heap():
        return list(zip(*(_round(sides) for _ in rounds), strict=True))


class Peer:
    """Its book without depth, which is its fastest, and with no listener."""

    def __init__(self, workload):
        self.books = {symbol: liquibook.liquibook_book_OrderBook() for symbol in workload.symbols}
        self.calls = {symbol: (b.add, b.cancel, b.replace) for symbol, b in self.books.items()}
        self.orders = [None] * (1 + len(workload.filling) + len(workload.steps))  # by id

    def run(self, steps):
        """The peer's timed loop."""
        orders, current = self.orders, None
        new_order, ioc = liquibook.SimpleOrder, liquibook.oc_immediate_or_cancel
        for kind, id, _, _, symbol, _, is_buy, price, lots, _, _ in steps:
            if symbol is not current:
                current = symbol
                add, cancel, replace = self.calls[symbol]
            if kind == LIMIT:
                order = orders[id] = new_order(is_buy, price, lots)
                add(order)
            elif kind == CANCEL:
                cancel(orders[id])
                orders[id] = None
            elif kind == AMEND:
                order = orders[id]
                change = 0 if lots is None else lots - order.order_qty()
                replace(order, change, price)
                order.accept()  # or it ignores its new price, and the book cannot find it again
                order.replace(change, price)
            else:
                add(new_order(is_buy, price, lots, 0, ioc), ioc)


class _Deaf(Listener):
    """The least that a user needs to learn of fills: callbacks that do nothing."""

    on_fill = Listener.on_accept


def _peer_driver(workload, listens):
    peer = Peer(workload)
    if listens:
        peer.listener = _Deaf()
        for book in peer.books.values():
            book.set_order_listener(peer.listener)
    drive = peer.run
    drive(workload.filling)
    return drive


def _split(steps):
    size = len(steps)
    return [steps[size * turn // TURNS : size * (turn + 1) // TURNS] for turn in range(TURNS)]


def _round(sides):
    """Each side's steps a CPU second, from a fresh start."""
    drivers = [(start(), parts) for start, parts in sides]
    seconds = [0.0] * len(sides)
    for turn in range(TURNS):
        for index, (drive, parts) in enumerate(drivers):
            began = time.process_time()
            drive(parts[turn])
            seconds[index] += time.process_time() - began
    return [sum(map(len, parts)) / spent for (_, parts), spent in zip(sides, seconds, strict=True)]
