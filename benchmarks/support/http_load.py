"""A closed loop of HTTP requests. It shares the cores with the server, so it does very little."""

import asyncio
import time

import uvloop

from benchmarks.support.orders import encode
from benchmarks.support.run import PATIENCE_SECONDS, WrongAnswer, frozen_heap
from benchmarks.support.venue import SYMBOL

_LENGTH = b"content-length:"


def order_requests(traders, flow):
    """For each of `orders`."""
    return [post("/v1/orders", {"symbol": SYMBOL, **f}, traders[t].headers) for t, f in flow]


def post(path, body, headers):
    """A whole request, ready to write."""
    content = encode(body)
    usual = {
        "Host": "127.0.0.1",
        "Content-Type": "application/json",
        "Content-Length": len(content),
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in (usual | headers).items())
    return f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode() + content


def send_requests(port, requests, connections):
    """Send them all, one at a time on each connection. Returns (rate, each one's seconds).

    Any answer but 200 is a `WrongAnswer`.
    """
    with frozen_heap():
        return uvloop.run(_send(port, iter(requests), connections))


async def _send(port, requests, count):
    loop, latencies, connections = asyncio.get_running_loop(), [], []
    try:
        for _ in range(count):
            connections.append(_Connection(requests, latencies, loop.create_future()))
            await loop.create_connection(lambda: connections[-1], "127.0.0.1", port)
        began = time.perf_counter()
        for connection in connections:
            connection.send_next()
        async with asyncio.timeout(PATIENCE_SECONDS):
            failures = await asyncio.gather(*(connection.ended for connection in connections))
        seconds = time.perf_counter() - began
    finally:
        for connection in connections:
            connection.end(None)
    for failure in filter(None, failures):
        raise WrongAnswer(failure)
    return len(latencies) / seconds, latencies


class _Connection(asyncio.Protocol):
    def __init__(self, requests, latencies, ended):
        self.requests, self.latencies, self.ended = requests, latencies, ended
        self.transport = None
        self.received = b""
        self.sent_at = 0.0

    def connection_made(self, transport):
        self.transport = transport

    def send_next(self):
        request = next(self.requests, None)
        if request is None:
            self.ended.set_result(None)
        else:
            self.sent_at = time.perf_counter()
            self.transport.write(request)

    def data_received(self, data):
        self.received += data
        head, blank, body = self.received.partition(b"\r\n\r\n")
        if not blank or len(body) < int(head.lower().partition(_LENGTH)[2].partition(b"\r")[0]):
            return
        if not head.startswith(b"HTTP/1.1 200"):
            self.end(f"an order was answered {head[9:12].decode()}: {body.decode()}")
            return
        self.latencies.append(time.perf_counter() - self.sent_at)
        self.received = b""
        self.send_next()

    def connection_lost(self, error):
        self.end("the server closed a connection")

    def end(self, failure):
        if not self.ended.done():
            self.ended.set_result(failure)
        if self.transport is not None:
            self.transport.close()
