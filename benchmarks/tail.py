"""The slowest orders across each thing that may stall a server, with a million orders resting.

Orders leave on schedule from before each disturbance until after it. A disturbance returns only
once it has seen that the thing happened, though a quick run does not wait for a roll or a cut,
which take thousands of orders.
"""

import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.support.audience import subscribe
from benchmarks.support.run import require, wait_for
from benchmarks.support.table import Row, figure, percentile_ms
from benchmarks.support.venue import funded_traders, serving, status, take_snapshot, wait_for_store
from benchmarks.support.watched import FULL, WATCHED, pauses
from benchmarks.support.websocket_load import closed_loop, connected, open_loop
from tests.support.rigs import workers

RATE = 5_000


def measure(run):
    with serving(run.folder, command=WATCHED) as server:
        traders, started = funded_traders(server, run.sized(100, 4)), len(pauses(server))
        with connected(traders, "?stream=false", seed=run.seed, crossing=0) as sockets:
            closed_loop(sockets, run.sized(1_000_000, 100), in_flight=5000)
        seconds = [seconds for _, seconds in pauses(server)[started:]]
        longest = figure([1000 * max(seconds, default=0)], "ms")
        total = f"{len(seconds):,} pauses, {figure([sum(seconds)], 's')} in all"
        yield Row("The collector's longest pause while 1 M orders are placed", longest, total)

        wait_for(lambda: not _is_snapshotting(server), "the last snapshot of the load")
        with connected(traders[:4], seed=run.seed) as sockets:
            for what, disturb in [
                ("across a snapshot", _snapshot),  # first, since it puts off the next
                ("undisturbed", lambda run, server: time.sleep(run.sized(2, 0))),
                ("across a segment roll", _segment_roll),
                ("across a forced full collection", _full_collection),
                ("as a stalled subscriber is cut off", _stalled_subscriber),
            ]:
                yield _across(run, server, sockets, what, disturb)


def _across(run, server, sockets, what, disturb):
    def disturb_midway():
        time.sleep(run.sized(0.5, 0))
        disturb(run, server)
        time.sleep(run.sized(0.5, 0))

    wait_for_store(server.ops)
    before = _files(server, "snapshot")
    with ThreadPoolExecutor() as pool:
        disturbing = pool.submit(disturb_midway)
        latencies = open_loop(sockets, 1, run.sized(RATE, 20), is_over=disturbing.done)
        disturbing.result()
    if disturb is not _snapshot and (
        _is_snapshotting(server) or _files(server, "snapshot") - before
    ):
        what += " (a snapshot ran too)"
    ours, lateness = _slowest(latencies), f"the load's own lateness {_slowest(latencies.lateness)}"
    return Row(f"Order latency at {RATE:,}/s, {what}", ours, lateness)


def _slowest(seconds):
    nearly, worst = (figure([percentile_ms(seconds, percent)], "ms") for percent in (99.9, 100))
    return f"{nearly} p99.9, {worst} worst"


def _snapshot(run, server):
    before = _files(server, "snapshot")
    take_snapshot(server)
    require(_files(server, "snapshot") - before, "no snapshot was written")


def _segment_roll(run, server):
    before = _files(server, "journal")
    wait_for(lambda: run.is_quick or _files(server, "journal") - before, "a new segment")


def _full_collection(run, server):
    seen = len(pauses(server))
    server.process.send_signal(signal.SIGUSR1)
    wait_for(lambda: FULL in dict(pauses(server)[seen:]), "a full collection")


def _stalled_subscriber(run, server):
    ops = server.ops
    with closing(subscribe(server.port)) as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        require(status(ops)["subscribers"] == 1, "the subscriber was not counted")
        wait_for(lambda: run.is_quick or not status(ops)["subscribers"], "it to be cut off")


def _files(server, kind):
    return set(server.directory.glob(f"*.{kind}"))


def _is_snapshotting(server):
    return bool(workers(server, "cornhill.venue.snapshotter"))
