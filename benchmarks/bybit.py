"""Durable orders in the Bybit dialect, beside the same orders over plain REST to the same server.

Both are prepared bytes on sockets, so the ratio is what checking signatures and translating cost.
"""

from functools import partial

from benchmarks.support.http_load import order_requests, post, send_requests
from benchmarks.support.orders import bybit_terms, encode, orders
from benchmarks.support.run import require
from benchmarks.support.table import latency_beside, versus
from benchmarks.support.venue import clear_book, funded_traders, serving
from tests.support.bybit import signed

WORK = "Bybit dialect orders, 64 connections"
CONNECTIONS = 64


def measure(run):
    with serving(run.folder) as server:
        traders = funded_traders(server, run.sized(1000, 10))
        keys = [trader.post("/v1/keys", {}).ok() for trader in traders]
        flow = list(orders(len(traders), run.sized(20_000, 100), run.seed))

        plain = partial(order_requests, traders)

        def dialect(flow):
            return [_request(keys[trader], fields) for trader, fields in flow]

        # One connection fixes the order, so the books must agree. It also uses every account once.
        books = []
        for prepare in (dialect, plain):
            send_requests(server.port, prepare(flow[: len(flow) // 10]), 1)
            books.append(clear_book(server))
        require(books[0] == books[1], "the books differ")

        results = {dialect: [], plain: []}
        for _ in run.rounds(3):
            for prepare, result in results.items():
                # Prepared each round, since signatures expire.
                result.append(send_requests(server.port, prepare(flow), CONNECTIONS))
                clear_book(server)
        # The dialect refuses with HTTP 200, which the load takes for success.
        metrics = server.ops.get("/metrics").ok()
        require("cornhill_rejections_total{" not in metrics, "some orders were refused")

    (rates, waits), (plain_rates, plain_waits) = (zip(*r, strict=True) for r in results.values())
    yield versus(WORK, rates, "plain REST", plain_rates)
    yield latency_beside(f"{WORK}: latency", 99, waits, "plain REST", plain_waits)


def _request(key, fields):
    body = {"category": "spot", "symbol": "BTCUSD", **bybit_terms(fields)}
    return post("/v5/order/create", body, signed(key, encode(body).decode(), window="60000"))
