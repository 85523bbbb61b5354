"""The time from when an order is due to its durable answer, by WebSocket with the stream on.

Orders leave on schedule, answered or not, so a stall counts against every order that it delays.
"""

import os
import time

from benchmarks.support.table import Headline, figure, latency_beside, percentiles_ms, under
from benchmarks.support.venue import funded_traders, serving, wait_for_store
from benchmarks.support.websocket_load import connected, open_loop

RATE = 10_000
GOALS_MS = {50: 1, 99: 5}  # by percentile
RECORD = bytes(range(256))


def measure(run):
    orders, syncs = [], []
    with (
        serving(run.folder) as server,
        connected(funded_traders(server, 4), seed=run.seed) as sockets,
    ):
        for _ in run.rounds(5):
            wait_for_store(server.ops)
            syncs.append(_bare_syncs(run.folder / "sync", run.sized(1000, 10)))
            orders.append(open_loop(sockets, run.sized(3 * RATE, 100), RATE))

    for percent, goal in GOALS_MS.items():
        unit = f"ms p{percent}"
        bare = f"a bare sync {figure(percentiles_ms(syncs, percent), 'ms')}"
        yield under(Headline.LATENCY, percentiles_ms(orders, percent), unit, goal, bare)
        work, lateness = f"The load's own lateness at {RATE:,}/s", [o.lateness for o in orders]
        yield latency_beside(work, percent, lateness, "of a latency of", orders)


def _bare_syncs(path, count):
    """The least that the disk allows: each write is into space that the file already has."""
    sync, seconds = getattr(os, "fdatasync", os.fsync), []
    with open(path, "wb", buffering=0) as file:
        file.write(bytes(count * len(RECORD)))
        os.fsync(file)
        file.seek(0)
        for _ in range(count):
            began = time.perf_counter()
            file.write(RECORD)
            sync(file)
            seconds.append(time.perf_counter() - began)
    return seconds
