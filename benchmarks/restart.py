"""A server with a million open orders: its memory, and its return from kill -9.

Memory is the growth of the server's own process. Its workers keep no orders.
"""

import subprocess
import time

from benchmarks.support.run import require
from benchmarks.support.table import Headline, under
from benchmarks.support.venue import funded_traders, read_book, serving, take_snapshot
from benchmarks.support.websocket_load import closed_loop, connected


def measure(run):
    count = run.sized(1_000_000, 200)
    with serving(run.folder) as server:
        traders = funded_traders(server, run.sized(100, 4))
        empty_bytes = _resident_bytes(server)
        with connected(traders, "?stream=false", seed=run.seed, crossing=0) as sockets:
            closed_loop(sockets, count, in_flight=5000)
        state = _state(server, traders)
        held = sum(account["limits"][0]["usage"]["open_orders"] for account in state["accounts"])
        require(held == count, f"{held} orders are open, not {count}")

        def memory(when):
            each = (_resident_bytes(server) - empty_bytes) / count
            return under(f"Memory an open order, {when}", [each], "B", 1000)

        def restarts(when):
            seconds = [_restart(server, traders, state) for _ in run.rounds(3)]
            return under(Headline.RESTART, seconds, f"s {when}", 5)

        yield memory("as placed")
        yield restarts("if killed as they load")
        take_snapshot(server)
        yield restarts("after a snapshot")
        yield memory("after a restart")


def _restart(server, traders, state):
    server.kill()
    began = time.perf_counter()
    server.start().public.get("/v1/health").ok()
    seconds = time.perf_counter() - began
    require(_state(server, traders) == state, "the book or the accounts changed in a restart")
    return seconds


def _state(server, traders):
    return {
        "book": read_book(server),
        "accounts": [trader.get("/v1/account").ok() for trader in traders],
        "orders": traders[0].get("/v1/orders?limit=1000").ok(),
    }


def _resident_bytes(server):
    return 1024 * int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)]))
