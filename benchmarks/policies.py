"""What the policy check adds to an order: its time, against a whole order's by WebSocket."""

from timeit import timeit

from benchmarks.support.run import require
from benchmarks.support.table import Row, figure, under
from benchmarks.support.venue import SYMBOL, funded_traders, serving
from benchmarks.support.websocket_load import closed_loop, connected
from cornhill.access.policies import Policies, Rights
from cornhill.access.questions import Principal
from cornhill.model.policies import Action, PolicyTables
from cornhill.model.records import Role

TRADER = Principal("ana", frozenset({Role.TRADER}))


def measure(run):
    notes, shares, firsts, count = [], [], [], run.sized(30_000, 200)
    policies = Policies("bench", PolicyTables(), {SYMBOL}, notes.append)
    with serving(run.folder) as server:
        traders = funded_traders(server, 4)
        for _ in run.rounds(3):
            # The cheapest way to place an order, where the check's share is greatest.
            with connected(traders, "?stream=false", seed=run.seed) as sockets:
                order_seconds = count / closed_loop(sockets, count)
            rights = Rights(policies, TRADER)
            firsts.append(1e6 * _check_seconds(rights, 1))
            shares.append(100 * _check_seconds(rights, count) / order_seconds)
    require(not notes, "a trader was not plainly allowed to trade")
    yield under("Policy check: share of a WebSocket order's time", shares, "%", 5)
    yield Row("Policy check: a caller's first in a market, or after a change", figure(firsts, "µs"))


def _check_seconds(rights, count):
    names = {"rights": rights, "action": Action.ORDERS_WRITE, "symbol": SYMBOL}
    return timeit("rights.require(action, symbol)", number=count, globals=names)
