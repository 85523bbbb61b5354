"""Durable orders by HTTP, from 1,000 accounts over 64 connections. A quarter of them cross.

The peer, `matching-engine serve`, syncs its log before it answers, as we do. It has no
authentication, risk, ledger or store.
"""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from socket import create_connection
from types import SimpleNamespace

from benchmarks.support.http_load import post, send_requests
from benchmarks.support.orders import orders
from benchmarks.support.peers import Unavailable, installed
from benchmarks.support.run import frozen_heap, require, wait_for
from benchmarks.support.table import Row, figure, percentile_ms, under, versus
from benchmarks.support.venue import STEP, SYMBOL, TICK, funded_traders, serving, wait_for_store
from tests.support.server import Client

WORK = "REST orders, 64 connections"
CONNECTIONS = 64
PEER = "matching-engine"


def measure(run):
    with serving(run.folder) as server, ExitStack() as stack:
        traders = funded_traders(server, run.sized(1000, 10))
        flow = list(orders(len(traders), run.sized(20_000, 300)))
        ours = [post("/v1/orders", {"symbol": SYMBOL, **f}, traders[t].headers) for t, f in flow]
        theirs = [post(f"/markets/{SYMBOL}/orders", {"account": t + 1, **f}, {}) for t, f in flow]
        try:
            peer = stack.enter_context(_peer_serving(run))
        except Unavailable as reason:
            rates, p99s = zip(*_rounds(run, server, [(server.port, ours)])[0], strict=True)
            yield Row(WORK, figure(rates, "/s"), f"{PEER} not run: {reason}", goal="3x")
            yield under(f"{WORK}: p99", p99s, "ms", 10)
            return

        # One connection fixes the order, so the books must agree. It also uses every account once.
        send_requests(server.port, ours[: len(ours) // 10], 1)
        send_requests(peer.port, theirs[: len(ours) // 10], 1)
        book = _levels(server, f"/v1/markets/{SYMBOL}/book")
        require(book == _levels(peer, f"/markets/{SYMBOL}/depth?levels=1000"), "the books differ")

        results = _rounds(run, server, [(server.port, ours), (peer.port, theirs)])
        (rates, p99s), (peer_rates, peer_p99s) = (zip(*each, strict=True) for each in results)
        yield versus(WORK, rates, PEER, peer_rates, goal=3)
        yield under(f"{WORK}: p99", p99s, "ms", 10, f"{PEER} {figure(peer_p99s, 'ms')}")


def _rounds(run, server, sides):
    """For each side, each round's (rate, p99)."""
    results = [[] for _ in sides]
    with frozen_heap():
        for _ in range(run.sized(5, 1)):
            for (port, requests), result in zip(sides, results, strict=True):
                wait_for_store(server.ops)  # or it would take a core from the peer
                rate, latencies = send_requests(port, requests, CONNECTIONS)
                result.append((rate, percentile_ms(latencies, 99)))
    return results


def _levels(server, path):
    book = Client(server).get(path).ok()
    return [[tuple(map(Decimal, level[:2])) for level in book[side]] for side in ("bids", "asks")]


@contextmanager
def _peer_serving(run):
    programs = installed(run, PEER, [f"{PEER}[gateway]==0.1.1", "uvloop"], python_minor=12)
    settings = {"ME_DATA_DIR": str(run.folder / "peer"), "ME_MARKETS": f"{SYMBOL}:{TICK}:{STEP}"}
    command = [programs / PEER, "serve", "--host", "127.0.0.1", "--port", "0"]
    log = run.folder / "peer.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=os.environ | settings, stdout=output, stderr=output)

    def address():
        require(process.poll() is None, f"{PEER} ended: {log.read_text()}")
        return re.search(r"running on http://\S+:(\d+)", log.read_text())

    try:
        port = int(wait_for(address, f"{PEER} to start")[1])
        yield SimpleNamespace(port=port, connect=lambda: create_connection(("127.0.0.1", port)))
    finally:
        process.kill()
        process.wait()
