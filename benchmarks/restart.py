"""A server with a million open orders: its memory, and its return from kill -9.

Memory is the growth of the server's own process. Its workers keep no orders.
"""

import subprocess
import time

from benchmarks.support.run import require
from benchmarks.support.table import under
from benchmarks.support.venue import SYMBOL, funded_traders, serving
from benchmarks.support.websocket_load import closed_loop, connected


def measure(run):
    count, rounds = run.sized(1_000_000, 2000), run.sized(3, 1)
    with serving(run.folder) as server:
        traders = funded_traders(server, run.sized(100, 4))
        empty_bytes = _resident_bytes(server)
        with connected(traders, "?stream=false", crossing=0) as sockets:
            closed_loop(sockets, count, in_flight=5000)
        state = _state(server, traders)
        held = sum(account["limits"][0]["usage"]["open_orders"] for account in state["accounts"])
        require(held == count, f"{held} orders are open, not {count}")

        def memory(when):
            each = (_resident_bytes(server) - empty_bytes) / count
            return under(f"Memory an open order, {when}", [each], "B", 1000)

        def restarts(when):
            seconds = [_restart(server, traders, state) for _ in range(rounds)]
            return under(f"Restart with 1 M open orders, {when}", seconds, "s", 5)

        yield memory("as placed")
        yield restarts("killed as loading ends")
        server.ops.post("/v1/admin/snapshot").ok()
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
        "book": server.public.get(f"/v1/markets/{SYMBOL}/book").ok(),
        "accounts": [trader.get("/v1/account").ok() for trader in traders],
        "orders": traders[0].get("/v1/orders?limit=1000").ok(),
    }


def _resident_bytes(server):
    return 1024 * int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)]))
