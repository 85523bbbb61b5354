"""Durable orders by FIX, 16 in flight on each of four sessions, beside QuickFIX's `ordermatch`."""

from contextlib import ExitStack, closing

from benchmarks.support import fix_load
from benchmarks.support.ordermatch import Ordermatch
from benchmarks.support.run import require
from benchmarks.support.venue import definition, funded_traders, wait_for_store
from tests.support.fix_member import FIX, fix_port
from tests.support.server import Server

BURST = 60_000


def measure(run):
    peer, rates, count = Ordermatch(run), [], run.sized(BURST, 500)
    server = Server(run.folder, definition(), flags=FIX)
    with ExitStack() as stack:
        stack.callback(server.kill)
        traders = funded_traders(server.start(), fix_load.SESSIONS)
        sessions = [stack.enter_context(closing(_session(trader))) for trader in traders]
        fills = fix_load.fills(sessions)
        for _ in range(run.sized(5, 1)):
            rates.append(fix_load.rate(sessions, count))
            wait_for_store(server.ops)  # or it would take a core from the peer
            peer.time(count)
        server.stop()
    for each in peer.rounds:
        require(each.fills == fills, f"our fills, {fills}, differ from ordermatch's, {each.fills}")
    yield peer.row(f"FIX orders, {fix_load.IN_FLIGHT} in flight", rates)


def _session(trader):
    key, server = trader.post("/v1/keys", {}).ok(), trader.server
    credentials = f"553={key['id']}|554={key['secret']}|"
    return fix_load.Session(fix_port(server), "FIX.4.4", key["id"], "bench", credentials)
