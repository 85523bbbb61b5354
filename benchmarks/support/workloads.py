"""Seeded commands for the engine, as flat tuples that it and its peer read alike.

A step is (kind, order id, account, connection, symbol, side, is buy, price in pips, lots, time in
force, client order id). An amend's lots are the new total, or None for a new price alone. Every
step is valid when its turn comes. Even traders buy and odd ones sell, so none trades with itself.
"""

import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks.support.run import TUNING_SEED, WrongAnswer
from benchmarks.support.venue import FUNDS, MIDDLE_TICKS, SYMBOL, definition
from cornhill import Exchange
from cornhill.model.events import Order, Rejected
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import account_id
from cornhill.model.terms import Side, TimeInForce
from tests.support.two_traders import matches

LIMIT, IOC, CANCEL, AMEND = KINDS = range(4)
TRADERS = [f"trader-{number}" for number in range(1000)]


class Shape(NamedTuple):
    resting: int = 1000
    depth_ticks: int = 90  # on each side
    mix: tuple[int, ...] = (45, 5, 40, 10)  # of `KINDS`
    ioc_lots: int = 100  # at most; a limit order has up to 100
    markets: int = 1
    has_client_ids: bool = False


class Workload(NamedTuple):
    open_exchange: Callable[[], Exchange]
    symbols: list[str]
    filling: list[tuple]  # builds the book, and is not timed
    steps: list[tuple]


def generate(shape, count, seed=TUNING_SEED):
    symbols = [SYMBOL, *(f"BTC{number}-USD" for number in range(1, shape.markets))]
    open_exchange = partial(_funded_exchange, symbols)
    flow = _Flow(shape, symbols, open_exchange(), seed)
    filling = [flow.place(LIMIT) for _ in range(shape.resting)]
    steps = [flow.step() for _ in range(count)]
    return Workload(open_exchange, symbols, filling, compact(steps))


def compact(steps):
    """Copy the steps to lie together in memory, with one object for each price."""
    prices = {}
    return [(*step[:7], prices.setdefault(step[7], step[7]), *step[8:]) for step in steps]


def submit_steps(submit, steps):
    """Our timed loop."""
    for kind, id, account, connection, symbol, side, _, price, lots, tif, client_id in steps:
        if kind == LIMIT:
            submit(Place(account, connection, symbol, side, price, lots, tif, client_id))
        elif kind == CANCEL:
            submit(Cancel(account, connection, id))
        elif kind == AMEND:
            submit(Amend(account, connection, id, price, lots))
        else:
            submit(Place(account, connection, symbol, side, price, lots, tif, client_id))


def driver(open_exchange, workload):
    """A function that runs steps on a new exchange, whose book is already filled."""
    drive = partial(submit_steps, open_exchange().submit)
    drive(workload.filling)
    return drive


def trades(exchange, steps):
    found = []
    submit_steps(lambda command: found.extend(matches(exchange.submit(command))), steps)
    return found


def _funded_exchange(symbols):
    exchange = Exchange(definition(symbols))
    for name in TRADERS:
        trader = exchange.trader(name)
        for asset, amount in FUNDS.items():
            trader.deposit(asset, amount)
    return exchange


class _Flow:
    """Runs each step as it makes it, to learn which orders still rest."""

    def __init__(self, shape, symbols, exchange, seed):
        self.shape, self.symbols, self.exchange = shape, symbols, exchange
        self.random = random.Random(seed)
        self.senders = [(account_id(name), name) for name in TRADERS]
        self.resting = {}  # by id
        self.ids = []  # of those, and of some that have finished
        self.last_id = 0

    def step(self):
        [kind] = self.random.choices(KINDS, self.shape.mix)
        if len(self.resting) < 0.9 * self.shape.resting:
            kind = LIMIT
        elif len(self.resting) > 1.1 * self.shape.resting:
            kind = CANCEL
        return self.place(kind) if kind in (LIMIT, IOC) else self.change(kind)

    def place(self, kind):
        shape, choose = self.shape, self.random.randrange
        self.last_id = id = self.last_id + 1
        trader = choose(len(TRADERS))
        side = Side.SELL if trader % 2 else Side.BUY
        if kind == LIMIT:
            terms = self._passive_price(side), 1 + choose(100), TimeInForce.GTC
            self.ids.append(id)
        else:
            terms = _price(side, -shape.depth_ticks), 1 + choose(shape.ioc_lots), TimeInForce.IOC
        sender, symbol = self.senders[trader], self.symbols[choose(shape.markets)]
        client_id = f"order-{id}" if shape.has_client_ids else ""
        return self._run((kind, id, *sender, symbol, side, side is Side.BUY, *terms, client_id))

    def change(self, kind):
        order = self._any_resting()
        terms, price = order.terms, order.price_pips
        while kind == AMEND and price == order.price_pips:
            price = self._passive_price(terms.side)
        whose = terms.account, terms.connection, terms.symbol
        return self._run((kind, order.id, *whose, None, None, price, None, None, ""))

    def _passive_price(self, side):
        return _price(side, 1 + self.random.randrange(self.shape.depth_ticks))

    def _any_resting(self):
        while self.ids[index := self.random.randrange(len(self.ids))] not in self.resting:
            self.ids[index] = self.ids[-1]
            self.ids.pop()
        return self.resting[self.ids[index]]

    def _run(self, step):
        submit_steps(self._submit, [step])
        return step

    def _submit(self, command):
        for event in self.exchange.submit(command):
            if isinstance(event, Order):
                if event.is_working:
                    self.resting[event.id] = event
                else:
                    self.resting.pop(event.id, None)
            elif isinstance(event, Rejected):
                raise WrongAnswer(f"the workload was rejected: {event}")


def _price(side, behind_ticks):
    return PIPS_PER_TICK * (MIDDLE_TICKS + (-behind_ticks if side is Side.BUY else behind_ticks))
