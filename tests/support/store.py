"""A real core writing a real journal, and a `History` over it that tests call without `await`."""

import asyncio
import os
import random
import subprocess
import time
from contextlib import contextmanager
from decimal import Decimal

import msgspec
import uvloop
from sqlalchemy import text

from cornhill.core.engine import Engine
from cornhill.journal.writer import FileJournal
from cornhill.model.codec import encode_batch, encode_entry
from cornhill.model.commands import Define, MoveFunds, OpenAccount, Tick
from cornhill.model.definition import Asset, Limit, Scope, Settings
from cornhill.model.events import Balance, Order, Rejected, Trade
from cornhill.model.listing import Listing
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import account_id
from cornhill.model.terms import Side, TimeInForce
from cornhill.model.times import DAY_NS
from cornhill.store import reads, schema
from cornhill.store.database import open_store
from cornhill.store.projection import Projection
from cornhill.store.queries import EventsAfter, FillsOf, LedgerOf, ReservationsOf
from cornhill.venue.history import History

BEGINNING_NS = 20_000 * DAY_NS
SYMBOLS = ["ETH-DAI", "BTC-DAI"]
ASSETS = (
    Asset(name="DAI", decimals=18),
    Asset(name="ETH", decimals=18),
    Asset(name="BTC", decimals=8),
)
DEPOSIT = 10**33 + 1


def listing(symbol, step="0.001"):
    return Listing(
        symbol=symbol,
        base=symbol[:3],
        quote="DAI",
        tick=Decimal("0.01"),
        step=Decimal(step),
        maker_fee_bps=Decimal("-0.7"),
        taker_fee_bps=Decimal("3.3"),
        band_bps=Decimal(0),
    )


class Trading:
    """Runs commands, journals them, and remembers their events as the store should."""

    def __init__(self, directory, traders=3, seed=1):
        self.directory = directory
        self.journal = FileJournal.open(directory, lambda: bytes([seed]) * 32)
        self.engine = Engine()
        self.random = random.Random(seed)
        self.sequence, self.time_ns = 0, BEGINNING_NS
        self.entries = []
        self.orders, self.balances, self.trades, self.trade_sequences = {}, {}, [], {}
        self.order_changes = []
        self.accounts = [account_id(f"trader{number}") for number in range(traders)]
        limit = Limit(
            scope=Scope.DEFAULT, currency="DAI", notional=Decimal(10**15), open_orders=10**9
        )
        markets = tuple(map(listing, SYMBOLS))
        self.run(Define("test", Settings(name="test"), ASSETS, markets, (limit,)))
        for number, account in enumerate(self.accounts):
            self.run(OpenAccount(f"trader{number}"))
            for asset in ASSETS:
                self.run(MoveFunds("test", f"{asset.name}-{number}", account, asset.name, DEPOSIT))
        self.commit()

    def run(self, command):
        while self.engine.due_ns <= self.time_ns:
            self._apply(Tick(), self.engine.due_ns)
        return self._apply(command, self.time_ns)

    def _apply(self, command, time_ns):
        self.sequence += 1
        events = self.engine.apply(command, time_ns)
        self.entries.append(encode_entry(self.sequence, time_ns, command, events))
        for event in events:
            if isinstance(event, Order):
                self.order_changes.append((self.orders.get(event.id), event))
                self.orders[event.id] = event
            elif isinstance(event, Balance):
                self.balances[event.account, event.asset] = event.total
            elif isinstance(event, Trade):
                self.trades.append(event)
                self.trade_sequences[event.id] = self.sequence
        return events

    def commit(self):
        if self.entries:
            payload = encode_batch(self.entries, [self.engine.counters()])
            self.journal.append(len(self.entries), payload)
            self.entries = []

    def place(self, account, side, lots, pips, symbol=SYMBOLS[0], **terms):
        events = self.run(Place(account, "test", symbol, side, pips, lots, **terms))
        assert not isinstance(events[0], Rejected), events
        return self.orders[next(reversed(self.orders))]

    def cross(self, lots=1, pips=200_000, symbol=SYMBOLS[0]):
        """The first account sells to the second."""
        self.place(self.accounts[0], Side.SELL, lots, pips, symbol)
        self.place(self.accounts[1], Side.BUY, lots, pips, symbol)

    def churn(self, commands, longest_pause_ns=1_000):
        """Random places, trades, amends and cancels, in frames of random size."""
        pick = self.random
        for _ in range(commands):
            self.time_ns += pick.randrange(longest_pause_ns)
            self.run(self._random_command())
            if pick.random() < 0.02:
                self.commit()
        self.commit()

    def _random_command(self):
        pick, pips = self.random, 2 * self.random.randrange(99_990, 100_010)
        if self.orders and pick.random() < 0.3:
            order = self.orders[max(1, len(self.orders) - pick.randrange(20))]
            target = (order.terms.account, "test", order.id)
            return pick.choice([Cancel(*target), Amend(*target, pips)])
        return Place(
            pick.choice(self.accounts),
            "test",
            pick.choice(SYMBOLS),
            pick.choice([Side.BUY, Side.SELL]),
            pips,
            pick.randrange(1, 5_000),
            pick.choice([TimeInForce.GTC, TimeInForce.GTC, TimeInForce.IOC]),
            pick.choice(["", f"é{self.sequence}"]),
        )

    def orders_of(self, account):
        return [order for order in self.orders.values() if order.terms.account == account]

    def trades_in(self, symbol):
        return [trade for trade in self.trades if trade.symbol == symbol]


class Asker:
    """Every question is asked as of everything traded so far."""

    def __init__(self, trading, run):
        self.trading = trading
        self.history = History(trading.directory)
        self.run = run

    def ask(self, query):
        self.trading.commit()
        return self.run(self.history.ask(query, self.trading.sequence))

    def start_asking(self, query, commands_ahead=0):
        """Send the question, and return the task that waits for its answer."""

        async def start():
            sequence = self.trading.sequence + commands_ahead
            task = asyncio.create_task(self.history.ask(query, sequence))
            await asyncio.sleep(0)
            return task

        return self.run(start())

    def pages(self, query):
        return pages(self.ask, query)

    def all(self, query):
        return [item for page in self.pages(query) for item in page.items]

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            self.run(asyncio.sleep(0.01))

    def signal_worker(self, number):
        command = [
            "pgrep",
            "-P",
            str(os.getpid()),
            "-f",
            f"history_worker {self.trading.directory}$",
        ]
        os.kill(int(subprocess.check_output(command)), number)


@contextmanager
def asking(trading):
    trading.commit()
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        asker = Asker(trading, runner.run)
        runner.run(asker.history.start())
        try:
            yield asker
        finally:
            runner.run(asker.history.stop())


def pages(ask, query):
    while True:
        page = ask(query)
        yield page
        if page.next is None:
            return
        query = msgspec.structs.replace(query, after=page.next)


# The store without its worker.


@contextmanager
def connected(directory):
    engine = open_store(directory)
    try:
        with engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()


@contextmanager
def projecting(directory):
    with connected(directory) as connection:
        yield Projection(connection, directory)


def catch_up(directory):
    with projecting(directory) as store:
        while store.advance():
            pass


def sql(directory, statement):
    with connected(directory) as connection, connection.begin():
        result = connection.execute(text(statement))
        return result.all() if result.returns_rows else None


def read_all(directory, query):
    with connected(directory) as connection:
        read = pages(lambda each: reads.answer(connection, each), query)
        return [item for page in read for item in page.items]


def contents(directory):
    """Every derived row. Where runs of facts end depends on timing, so those are read as items."""
    with connected(directory) as connection:
        tables = {t.name: sorted(connection.execute(t.select())) for t in schema.DERIVED}
    for name, query in (
        ("order_changes", ReservationsOf),
        ("fills", FillsOf),
        ("postings", LedgerOf),
    ):
        accounts = {row.account for row in tables[name]}
        tables[name] = {each: read_all(directory, query(each, limit=1_000)) for each in accounts}
    return tables | {"outbox": read_all(directory, EventsAfter(limit=1_000))}


def rebuilt_contents(directory):
    with connected(directory) as connection, connection.begin():
        for table in schema.DERIVED:
            connection.execute(table.delete())
    catch_up(directory)
    return contents(directory)
