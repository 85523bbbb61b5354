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

from benchmarks.support.http_load import order_requests, post, send_requests
from benchmarks.support.orders import orders
from benchmarks.support.peers import Unavailable, installed
from benchmarks.support.run import require, wait_for
from benchmarks.support.table import Headline, figure, percentile_ms, under, versus
from benchmarks.support.venue import STEP, SYMBOL, TICK, funded_traders, serving, wait_for_store
from tests.support.server import Client

CONNECTIONS = 64
PEER = "matching-engine"


def measure(run):
    with serving(run.folder) as server, ExitStack() as stack:
        traders = funded_traders(server, run.sized(1000, 10))
        flow = list(orders(len(traders), run.sized(20_000, 100), run.seed))
        ours = order_requests(traders, flow)
        theirs = [post(f"/markets/{SYMBOL}/orders", {"account": t + 1, **f}, {}) for t, f in flow]
        send_requests(server.port, ours[: len(flow) // 10], 1)  # it uses every account once
        try:
            peer = stack.enter_context(_peer_serving(run))
        except Unavailable as reason:
            [(rates, p99s)] = _rounds(run, server, [(server.port, ours)])
            peer_rates, peer_p99 = reason, ""
        else:
            # One connection fixes the order, so the books must agree.
            send_requests(peer.port, theirs[: len(flow) // 10], 1)
            book = _levels(peer, f"/markets/{SYMBOL}/depth?levels=1000")
            require(book == _levels(server, f"/v1/markets/{SYMBOL}/book"), "the books differ")
            sides = [(server.port, ours), (peer.port, theirs)]
            (rates, p99s), (peer_rates, peer_p99s) = _rounds(run, server, sides)
            peer_p99 = figure(peer_p99s, "ms p99")
    yield versus(Headline.REST, rates, PEER, peer_rates, goal=3)
    yield under(Headline.REST, p99s, "ms p99", 10, peer_p99)


def _rounds(run, server, sides):
    """For each side, its rates and its p99s."""
    results = [([], []) for _ in sides]
    for _ in run.rounds(5):
        for (port, requests), (rates, p99s) in zip(sides, results, strict=True):
            wait_for_store(server.ops)  # or it would take a core from the peer
            rate, latencies = send_requests(port, requests, CONNECTIONS)
            rates.append(rate)
            p99s.append(percentile_ms(latencies, 99))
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
