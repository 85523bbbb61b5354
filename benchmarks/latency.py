"""The time from when an order is due to its durable answer, by WebSocket with the stream on.

Orders leave on schedule, answered or not, so a stall counts against every order that it delays.
"""

import os
import time

from benchmarks.support.run import frozen_heap
from benchmarks.support.table import figure, percentile_ms, under
from benchmarks.support.venue import funded_traders, serving, wait_for_store
from benchmarks.support.websocket_load import connected, open_loop

RATE = 10_000
GOALS_MS = {50: 1, 99: 5}  # by percentile
RECORD = bytes(range(256))


def measure(run):
    orders, syncs = [], []
    with serving(run.folder) as server, connected(funded_traders(server, 4)) as sockets:
        for _ in range(run.sized(5, 1)):
            wait_for_store(server.ops)
            syncs.append(_bare_syncs(run.folder / "sync", run.sized(1000, 10)))
            with frozen_heap():
                orders.append(open_loop(sockets, run.sized(3 * RATE, 500), RATE))

    for percent, goal in GOALS_MS.items():
        ours, bare = (
            [percentile_ms(each, percent) for each in rounds] for rounds in (orders, syncs)
        )
        work = f"Order latency, open loop at {RATE:,}/s: p{percent}"
        yield under(work, ours, "ms", goal, f"a bare write and sync {figure(bare, 'ms')}")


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
