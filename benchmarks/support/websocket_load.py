"""Orders over private WebSockets, one to a frame, in a closed or an open loop.

It shares the cores with the server, so frames are built beforehand and answers are counted, not
parsed. It waits in `select`, whose timeout is fine enough for a schedule; an event loop's is not.
"""

import base64
import itertools
import os
import select
import socket
import time
from collections import deque
from contextlib import ExitStack, closing, contextmanager

from benchmarks.support.orders import encode, orders
from benchmarks.support.run import PATIENCE_SECONDS, WrongAnswer, require
from benchmarks.support.venue import SYMBOL

DISTINCT_ORDERS = 20_000
_ACCEPTED = b'{"id":0,"order"'
_REFUSED = b'"error"'


@contextmanager
def connected(traders, query="", **flow):
    """A socket for each trader, with an endless supply of orders."""
    frames = [[] for _ in traders]
    for trader, fields in orders(len(traders), DISTINCT_ORDERS, **flow):
        frames[trader].append(_frame(encode({"id": 0, "op": "place", "symbol": SYMBOL, **fields})))
    with ExitStack() as stack:
        yield [
            stack.enter_context(closing(_Socket(trader, query, own)))
            for trader, own in zip(traders, frames, strict=True)
        ]


def closed_loop(sockets, count, in_flight):
    """Send `count` orders, each as an earlier one is answered."""
    unsent = unanswered = count
    ready = [(each, in_flight // len(sockets)) for each in sockets]
    answered_at = time.perf_counter()  # heartbeats come whether or not answers do
    while unanswered > 0:
        for each, room in ready:
            unsent -= each.send(min(room, unsent))
        ready = _receive(sockets, PATIENCE_SECONDS)
        if answers := sum(answers for _, answers in ready):
            unanswered, answered_at = unanswered - answers, time.perf_counter()
        require(time.perf_counter() - answered_at < PATIENCE_SECONDS, "the answers stopped")
    require(unanswered == 0, "there were more answers than orders")


def open_loop(sockets, count, rate):
    """Send on schedule, whatever comes back. Returns each order's seconds from when it was due."""
    due = {each: deque() for each in sockets}
    latencies, sent, began = [], 0, time.perf_counter()
    deadline = began + count / rate + PATIENCE_SECONDS
    while len(latencies) < count:
        now = time.perf_counter()
        require(now < deadline, f"only {len(latencies)} of {count} orders were answered")
        while sent < count and (due_at := began + sent / rate) <= now:
            each = sockets[sent % len(sockets)]
            due[each].append(due_at)
            sent += each.send(1)
        wake_at = began + sent / rate if sent < count else deadline
        ready = _receive(sockets, max(wake_at - time.perf_counter(), 0))
        now = time.perf_counter()
        for each, answers in ready:
            latencies += [now - due[each].popleft() for _ in range(answers)]
    return latencies


def _receive(sockets, seconds):
    return [(each, each.receive()) for each in select.select(sockets, [], [], seconds)[0]]


def _frame(payload):
    """A client's text frame (RFC 6455, 5.2)."""
    size, mask = len(payload), os.urandom(4)
    length = bytes([0x80 | size]) if size < 126 else b"\xfe" + size.to_bytes(2)
    masked = int.from_bytes(payload) ^ int.from_bytes((mask * size)[:size])
    return b"\x81" + length + mask + masked.to_bytes(size)


class _Socket:
    def __init__(self, trader, query, frames):
        self._frames = itertools.cycle(frames)
        self._tail = b""  # too short to hold a whole answer's mark, but it may hold the start
        self._socket = socket.create_connection(("127.0.0.1", trader.server.port), PATIENCE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.fileno, self.close = self._socket.fileno, self._socket.close
        self._socket.sendall(
            f"GET /v1/ws/private{query} HTTP/1.1\r\n"
            "Host: 127.0.0.1\r\n"
            f"Authorization: Bearer {trader.token}\r\n"
            "Connection: Upgrade\r\n"
            "Upgrade: websocket\r\n"
            "Sec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n\r\n".encode()
        )
        answer = self._socket.recv(4096)
        require(answer.startswith(b"HTTP/1.1 101"), f"the WebSocket was refused: {answer}")

    def send(self, count):
        if count:
            self._socket.sendall(b"".join(itertools.islice(self._frames, count)))
        return count

    def receive(self):
        """How many more orders have been accepted. A refusal is a `WrongAnswer`."""
        data = self._socket.recv(1 << 16)
        require(data, "the server closed a WebSocket")
        data = self._tail + data
        if _REFUSED in data:
            raise WrongAnswer(f"an order was refused: {data[data.index(_REFUSED) :][:300]}")
        self._tail = data[1 - len(_ACCEPTED) :]
        return data.count(_ACCEPTED)
