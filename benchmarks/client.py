"""Durable orders through the Python client, beside the same orders as prepared bytes on sockets.

The peer builds no request and reads no answer, so the ratio is all that the client costs.
"""

import asyncio
import subprocess
import sys
import time

import uvloop

from benchmarks.support.http_load import order_requests, send_requests
from benchmarks.support.orders import orders
from benchmarks.support.run import frozen_heap, require
from benchmarks.support.table import Row, figure, versus
from benchmarks.support.venue import SYMBOL, clear_book, funded_traders, serving
from cornhill.client import AsyncClient, Client

TRADERS = 2
IMPORT = (
    "import time; t = time.perf_counter(); import cornhill.client; print(time.perf_counter() - t)"
)


def measure(run):
    with serving(run.folder) as server:
        traders = funded_traders(server, TRADERS)
        for work, place, in_flight, count in [
            ("Blocking client, one order at a time", _blocking, 1, 2_000),
            ("Async client, one order at a time", _async, 1, 2_000),
            ("Async client, 64 orders in flight", _async, 64, 10_000),
        ]:
            flow = list(orders(TRADERS, run.sized(count, 20), run.seed))
            plain, rates, plain_rates = order_requests(traders, flow), [], []
            for _ in run.rounds(3):
                clear_book(server)
                plain_rates.append(send_requests(server.port, plain, in_flight)[0])
                book = clear_book(server)
                with frozen_heap():
                    rates.append(len(flow) / place(server, traders, flow, in_flight))
                # Only one connection fixes the order of the orders.
                require(in_flight > 1 or clear_book(server) == book, "the books differ")
            yield versus(work, rates, "plain REST", plain_rates)
    seconds = [subprocess.check_output([sys.executable, "-c", IMPORT]) for _ in run.rounds(5)]
    yield Row("Import the client", figure([1000 * float(each) for each in seconds], "ms"))


def _blocking(server, traders, flow, _in_flight):
    buyer, seller = (Client(server.url, token=trader.token) for trader in traders)
    with buyer, seller:
        began = time.perf_counter()
        for trader, fields in flow:
            (buyer, seller)[trader].place(SYMBOL, **fields)
        return time.perf_counter() - began


def _async(server, traders, flow, in_flight):
    buyer, seller = (AsyncClient(server.url, token=trader.token) for trader in traders)

    async def place(remaining):
        for trader, fields in remaining:
            await (buyer, seller)[trader].place(SYMBOL, **fields)

    async def place_all():
        async with buyer, seller:
            await buyer.account()  # a warm-up
            began, remaining = time.perf_counter(), iter(flow)
            await asyncio.gather(*(place(remaining) for _ in range(in_flight)))
            return time.perf_counter() - began

    return uvloop.run(place_all())
