"""One update of a consolidated quote, and what a feed's burst does to the latency of orders.

The burst is a recording, read as fast as the worker can, in which every message moves a quote that
enters the core. The same orders are timed without it.
"""

import gzip
import os
import random
import time
from unittest.mock import patch

from benchmarks.support.run import frozen_heap, require, wait_for
from benchmarks.support.table import Headline, Row, figure, latency_beside, under
from benchmarks.support.venue import SYMBOL, definition, funded_traders, serving, wait_for_store
from benchmarks.support.websocket_load import connected, open_loop
from cornhill.feeds.allowance import RECORDINGS_SETTING
from cornhill.feeds.books.consolidated import Consolidated, Source
from cornhill.feeds.events import ONE, Quote
from cornhill.wire import itch

VENUES = 16
CENT = ONE // 100
ORDER_RATE = 5_000
FEED = {
    "name": "burst",
    "venue": "XNAS",
    "adapter": "itch_orders",
    "leg_a": "file:burst.gz",
    "speed": "1000000",
    "symbols": {"XBT": SYMBOL},
}


def measure(run):
    count = run.sized(1_000_000, 1_000)
    times = [_update_microseconds(count, run.seed) for _ in run.rounds(3)]
    yield under(Headline.CONSOLIDATED, times, "µs an update", 1)
    yield from _orders_in_a_burst(run)


def _update_microseconds(count, seed):
    dice, best = random.Random(seed), Consolidated(SYMBOL)
    best.sources += [Source("feed", f"V{number}") for number in range(VENUES)]
    updates = []
    for _ in range(count):
        bid, ask = 3_000_000 - dice.randrange(10), 3_000_001 + dice.randrange(10)
        quote = Quote(SYMBOL, bid * CENT, 5 * ONE, ask * CENT, 7 * ONE, 0)
        updates.append((dice.choice(best.sources), quote))
    with frozen_heap():
        began = time.perf_counter()
        for source, quote in updates:
            best.update(source, quote)
        seconds = time.perf_counter() - began
    last = dict(updates).values()
    expected = max(quote.bid for quote in last), min(quote.ask for quote in last)
    require((best.bid, best.ask) == expected, "the consolidated quote is not the best")
    return 1e6 * seconds / count


def _orders_in_a_burst(run):
    (run.folder / "burst.gz").write_bytes(_burst_piece() * run.sized(1_000, 400))
    quiet, loud, rates = [], [], []
    with (
        patch.dict(os.environ, {RECORDINGS_SETTING: str(run.folder)}),
        serving(run.folder, definition() + "outside_quotes = true\n") as server,
        connected(funded_traders(server, 4), seed=run.seed) as sockets,
    ):
        for _ in run.rounds(3):
            quiet.append(_time_orders(run, server, sockets))
            server.ops.put("/v1/admin/feeds", FEED).ok()
            before, began = wait_for(lambda: _messages(server), "the burst"), time.monotonic()
            loud.append(_time_orders(run, server, sockets))
            after = wait_for(lambda seen=before: _more(server, seen), "the burst to go on")
            rates.append((after - before) / (time.monotonic() - began))
            wait_for(lambda seen=after: _more(server, seen), "the burst to outlast the orders")
            server.ops.put("/v1/admin/feeds", FEED | {"enabled": False}).ok()

    yield Row("Feed burst: quotes taken in by a trading venue", figure(rates, "/s"))
    for percent in (50, 99):
        work = f"Order latency at {ORDER_RATE:,}/s during that burst"
        yield latency_beside(work, percent, loud, "without it", quiet)


def _burst_piece():
    """20,000 messages: a bid that comes and goes, at a price that keeps changing."""
    messages = []
    for order in range(1, 10_001):
        price = 299_000_000 + order % 100 * 100
        messages += [itch.add(1, 0, order, True, 1, "XBT", price), itch.delete(1, 0, order)]
    return gzip.compress(itch.frames(messages))


def _time_orders(run, server, sockets):
    wait_for_store(server.ops)
    return open_loop(sockets, run.sized(3 * ORDER_RATE, 100), ORDER_RATE)


def _messages(server):
    return server.ops.get("/v1/admin/feeds/burst").ok()["health"]["messages"]


def _more(server, seen):
    messages = _messages(server)
    return messages > seen and messages
