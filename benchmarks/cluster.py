"""The journal in PostgreSQL beside the file journal, and how long a change of leader stops orders.

Every node and database shares this machine, and its temporary folder's disk: see `TMPDIR`.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from pathlib import Path
from threading import Event

from benchmarks.support.run import require, wait_for
from benchmarks.support.table import latency_beside, under, versus
from benchmarks.support.venue import SYMBOL, definition, funded_traders, serving, wait_for_store
from benchmarks.support.websocket_load import IN_FLIGHT, closed_loop, connected, open_loop
from tests.support.cluster import Cluster, running_nodes
from tests.support.databases import Primary

RATE = 2_000
PEER = "file journal"


def measure(run):
    with (
        tempfile.TemporaryDirectory() as name,
        serving(Path(name, "files")) as lone,
        Primary.running() as primary,
    ):
        with running_nodes(Path(name, "one"), [primary], 1, definition()) as [node]:
            yield from _beside(run, "One node on PostgreSQL", node, lone)
        with (
            primary.with_standby(),
            running_nodes(Path(name, "two"), [primary], 2, definition()) as nodes,
        ):
            cluster = Cluster(nodes)
            yield from _beside(run, "Two nodes, synchronous standby", cluster.leader(), lone)
            rounds = run.rounds(3)
            pauses = [1000 * _longest_wait(cluster, cluster.hand_over) for _ in rounds]
            yield under("Handover: longest wait for an order", pauses, "ms", 250)
            waits = [_takeover_seconds(cluster) for _ in rounds]
            yield under("Takeover after kill -9: longest wait for an order", waits, "s", 3)


def _beside(run, work, server, lone):
    """The two take turns, round by round."""
    sides = [(each, funded_traders(each, 4), [], []) for each in (server, lone)]
    for _ in run.rounds(3):
        for side, traders, rates, latencies in sides:
            with connected(traders, seed=run.seed) as sockets:
                rates.append(closed_loop(sockets, run.sized(40_000, 100)))
                wait_for_store(side.ops)
                latencies.append(open_loop(sockets, run.sized(2 * RATE, 100), RATE))
                wait_for_store(side.ops)

    (*_, rates, latencies), (*_, lone_rates, lone_latencies) = sides
    yield versus(f"{work}: WebSocket orders, {IN_FLIGHT} in flight", rates, PEER, lone_rates, 0.7)
    for percent in (50, 99):
        yield latency_beside(f"{work}: at {RATE:,}/s", percent, latencies, PEER, lone_latencies)


def _takeover_seconds(cluster):
    old = cluster.leader()
    seconds = _longest_wait(cluster, old.kill)
    old.start()
    return seconds


def _longest_wait(cluster, change):
    """Between two answers to a client that sends one order after another, across the change."""
    cluster.settle()
    trader, stop = cluster.trader(f"steady-{len(cluster.answers)}", USD=10**8), Event()
    first = len(cluster.answers)

    def trade():
        for number in count():
            if stop.is_set():
                return
            try:
                trader.place("buy", "0.0001", 29_000, SYMBOL, client_order_id=str(number)).ok()
            except ConnectionError:
                continue  # it was with the node that died

    def ports():
        return [answer.port for answer in cluster.answers[first:]]

    with ThreadPoolExecutor() as pool:
        trading = pool.submit(trade)
        try:
            wait_for(ports, "a first order")
            change()
            wait_for(lambda: len(set(ports())) > 1 or trading.done(), "another leader")
        finally:
            stop.set()
        trading.result()
    answers = cluster.answers[first:]
    kept = {order["id"] for order in trader.all("/v1/orders?status=all")}
    require({answer.order["id"] for answer in answers} <= kept, "a confirmed order was lost")
    return max(later.came_at - earlier.came_at for earlier, later in pairwise(answers))
