"""After every command, the engine's book, the derived book and a client's rebuilt book agree."""

import json
import random

import msgspec
import pytest

from cornhill.core.engine import Engine
from cornhill.gateway.messages import encode
from cornhill.marketdata.feed import MarketData
from cornhill.marketdata.listeners import Listeners
from cornhill.model.events import Trade
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.terms import Side
from cornhill.venue import queries
from tests.core.venues import LISTING
from tests.support.random_commands import blaming, random_entries
from tests.support.samples import sized
from tests.support.sockets import ClientBook
from tests.support.two_traders import opening, sender


class Books:
    def __init__(self):
        self.engine = Engine()
        self.derived = MarketData(self.engine.state.markets, [], {})
        self.clients = {}
        self.phases = {}  # as clients were last told
        self.positions = {}  # as the journal would hold them

    def apply(self, command, time_ns):
        events = self.engine.apply(command, time_ns)
        messages = []
        for feed in self.derived.feeds.values():
            feed.listeners = Listeners()
            feed.listeners.add(messages.append)
        self.derived.apply(events)
        self.positions |= {each.symbol: each.seq for each in self.derived.take_positions()}

        messages = [json.loads(encode(message)) for message in messages]
        self.phases |= {m["symbol"]: m["phase"] for m in messages if m["type"] == "phase"}
        messages = [message for message in messages if message["type"] != "phase"]
        for message in messages:
            client = self.clients[message["symbol"]]
            client.may_cross = self.phases.get(client.symbol, "open") not in ("open", "closed")
            client.apply(message)
        trades = [str(event.id) for event in events if isinstance(event, Trade)]
        assert [message.get("trade_id") for message in messages[: len(trades)]] == trades
        symbols = [message["symbol"] for message in messages[len(trades) :]]
        assert len(symbols) == len(set(symbols)), "one book message for each market"
        self._compare()

    def restart(self):
        state = self.engine.state
        self.derived = MarketData(state.markets, queries.all_working_orders(state), self.positions)

    def _compare(self):
        for symbol, book in self.engine.state.books.items():
            assert self.phases.get(symbol, "open") == book.state.trading
            derived = self.derived.feeds[symbol].book()
            assert derived.bids == queries.levels(book.bids, book.market, None)
            assert derived.asks == queries.levels(book.asks, book.market, None)
            report = json.loads(msgspec.json.encode(derived))
            if symbol not in self.clients:
                self.clients[symbol] = ClientBook({"type": "snapshot", **report})
            assert self.clients[symbol].report() == report


def run(seed, commands):
    books = Books()
    for number, (command, time_ns) in enumerate(commands, 1):
        with blaming(seed, number, command):
            books.apply(command, time_ns)
        if number % 250 == 0:
            books.restart()
    return books.clients.values()


@pytest.mark.parametrize("seed", range(sized(3, soak=300)))
def test_the_three_books_agree_through_random_commands_and_restarts(seed):
    clients = run(seed, [(entry.command, entry.time_ns) for entry in random_entries(seed, 1_500)])
    assert sum(len(client.trades) for client in clients) > 100


def test_the_checksum_follows_levels_that_move_into_and_out_of_the_top_ten():
    commands = [*opening(LISTING), *deep_flow(random.Random(0), 1_500)]
    [client] = run(0, [(command, 0) for command in commands])
    assert min(map(len, client.sides.values())) > 10


def deep_flow(chance, count):
    """About a dozen thin levels a side."""
    working, placed = [], 0
    for _ in range(count):
        if len(working) < 50:
            side, placed = chance.choice([Side.BUY, Side.SELL]), placed + 1
            ticks = 100 + chance.randint(1, 16) * (-1 if side is Side.BUY else 1)
            working.append((side, placed))
            yield Place(*sender(side), LISTING.symbol, side, 2 * ticks, chance.randint(1, 9))
        elif chance.random() < 0.3:
            side, id = chance.choice(working)
            yield Amend(*sender(side), id, None, chance.randint(1, 9))
        else:
            side, id = working.pop(chance.randrange(len(working)))
            yield Cancel(*sender(side), id)
