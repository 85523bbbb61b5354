"""Durable orders by FIX, 16 in flight on each of four sessions, beside QuickFIX's `ordermatch`."""

from contextlib import ExitStack, closing

from benchmarks.support import fix_load
from benchmarks.support.ordermatch import Ordermatch
from benchmarks.support.run import require
from benchmarks.support.table import Headline
from benchmarks.support.venue import funded_traders, serving, wait_for_store
from tests.support.fix_member import FIX, fix_port

BURST = 60_000


def measure(run):
    peer, rates, count = Ordermatch(run), [], run.sized(BURST, 100)
    with serving(run.folder, flags=FIX) as server, ExitStack() as stack:
        traders = funded_traders(server, fix_load.SESSIONS)
        sessions = [stack.enter_context(closing(_session(trader))) for trader in traders]
        fills = fix_load.fills(sessions, run.seed)
        for _ in run.rounds(5):
            rates.append(fix_load.rate(sessions, count, run.seed))
            wait_for_store(server.ops)  # or it would take a core from the peer
            peer.time(count)
    for each in peer.rounds:
        require(each.fills == fills, f"our fills, {fills}, differ from ordermatch's, {each.fills}")
    yield peer.row(Headline.PIPELINED, rates, "/s by FIX")


def _session(trader):
    key, server = trader.post("/v1/keys", {}).ok(), trader.server
    credentials = f"553={key['id']}|554={key['secret']}|"
    return fix_load.Session(fix_port(server), "FIX.4.4", key["id"], "bench", credentials)
