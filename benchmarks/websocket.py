"""Durable orders by WebSocket, 16 in flight on each of four sockets, and how the store follows.

The peer is `ordermatch`, which gets the same orders by FIX.
"""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from benchmarks.support.ordermatch import Ordermatch
from benchmarks.support.table import Headline, Row, at_least, figure
from benchmarks.support.venue import funded_traders, serving, store_lag, wait_for_store
from benchmarks.support.websocket_load import closed_loop, connected
from tests.support.rigs import workers

BURST = 60_000
SAMPLE_SECONDS = 0.25


class Round(NamedTuple):
    rate: float
    store_rate: float
    peak_lag: int
    catch_up_seconds: float


def measure(run):
    streaming, silent, count = [], [], run.sized(BURST, 100)
    peer = Ordermatch(run)
    with serving(run.folder) as server:
        traders = funded_traders(server, 4)
        for _ in run.rounds(5):
            for query, rounds in ("", streaming), ("?stream=false", silent):
                with connected(traders, query, seed=run.seed) as sockets:
                    rounds.append(_round(server.ops, sockets, count))
            peer.time(count)
        with connected(traders, "?stream=false", seed=run.seed) as sockets:
            backlogs = [_backlog_rate(server, sockets, count) for _ in run.rounds(3)]

    rates, store_rates, peak_lags, catch_ups = zip(*streaming, strict=True)
    yield peer.row(Headline.PIPELINED, rates, "/s by WebSocket")
    yield peer.row("WebSocket orders with stream=false", [each.rate for each in silent])
    yield at_least(Headline.STORE, store_rates, "/s under full load", 20_000)
    yield at_least(Headline.STORE, backlogs, "/s from a backlog", 20_000)
    yield Row(Headline.STORE, f"lag up to {figure(peak_lags, 'commands')}")
    yield Row(f"Store: time to catch up after a burst of {BURST:,}", figure(catch_ups, "s"))


def _round(ops, sockets, count):
    lags = []
    with ThreadPoolExecutor() as pool:
        load = pool.submit(closed_loop, sockets, count)
        while wait([load], SAMPLE_SECONDS).not_done:
            lags.append(store_lag(ops))
    rate, answered = load.result(), time.perf_counter()
    lags.append(store_lag(ops))
    wait_for_store(ops)
    catch_up = time.perf_counter() - answered
    return Round(rate, count / (count / rate + catch_up), max(lags), catch_up)


def _backlog_rate(server, sockets, count):
    """What the store can do with a core to itself, whatever rate the orders came at."""
    paused = workers(server)
    for pid in paused:
        os.kill(pid, signal.SIGSTOP)
    try:
        closed_loop(sockets, count)
    finally:
        for pid in paused:
            os.kill(pid, signal.SIGCONT)
    began = time.perf_counter()
    wait_for_store(server.ops)
    return count / (time.perf_counter() - began)
