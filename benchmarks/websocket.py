"""Durable orders by WebSocket, 16 in flight on each of four sockets, and how the store follows.

The peer is `ordermatch`, which gets the same orders by FIX.
"""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from benchmarks.support.ordermatch import Ordermatch
from benchmarks.support.run import frozen_heap
from benchmarks.support.table import Row, at_least, figure
from benchmarks.support.venue import funded_traders, serving, store_lag, wait_for_store
from benchmarks.support.websocket_load import closed_loop, connected
from tests.support.rigs import workers

IN_FLIGHT = 64
BURST = 60_000
WORK = f"WebSocket orders, {IN_FLIGHT} in flight"
SAMPLE_SECONDS = 0.25


class Round(NamedTuple):
    rate: float
    store_rate: float
    peak_lag: int
    catch_up_seconds: float


def measure(run):
    streaming, silent, count = [], [], run.sized(BURST, 500)
    peer = Ordermatch(run)
    with serving(run.folder) as server:
        traders = funded_traders(server, 4)
        for _ in range(run.sized(5, 1)):
            for query, rounds in ("", streaming), ("?stream=false", silent):
                with connected(traders, query) as sockets, frozen_heap():
                    rounds.append(_round(server.ops, sockets, count))
            peer.time(count)
        with connected(traders, "?stream=false") as sockets:
            backlogs = [_backlog_rate(server, sockets, count) for _ in range(run.sized(3, 1))]

    rates, store_rates, peak_lags, catch_ups = zip(*streaming, strict=True)
    yield peer.row(WORK, rates)
    yield peer.row(f"{WORK}, stream=false", [each.rate for each in silent])
    yield at_least("Store: commands taken in, under that load", store_rates, "/s", 20_000)
    yield at_least("Store: commands taken in, from a backlog", backlogs, "/s", 20_000)
    yield Row(f"Store: greatest lag in a burst of {BURST:,}", figure(peak_lags, "commands"))
    yield Row("Store: time to catch up afterwards", figure(catch_ups, "s"))


def _round(ops, sockets, count):
    lags, began = [], time.perf_counter()
    with ThreadPoolExecutor() as pool:
        load = pool.submit(closed_loop, sockets, count, IN_FLIGHT)
        while wait([load], SAMPLE_SECONDS).not_done:
            lags.append(store_lag(ops))
        load.result()
    answered = time.perf_counter()
    lags.append(store_lag(ops))
    wait_for_store(ops)
    stored = time.perf_counter()
    return Round(count / (answered - began), count / (stored - began), max(lags), stored - answered)


def _backlog_rate(server, sockets, count):
    """What the store can do with a core to itself, whatever rate the orders came at."""
    paused = workers(server)
    for pid in paused:
        os.kill(pid, signal.SIGSTOP)
    try:
        closed_loop(sockets, count, IN_FLIGHT)
    finally:
        for pid in paused:
            os.kill(pid, signal.SIGCONT)
    began = time.perf_counter()
    wait_for_store(server.ops)
    return count / (time.perf_counter() - began)
