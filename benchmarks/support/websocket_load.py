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
from benchmarks.support.run import PATIENCE_SECONDS, WrongAnswer, frozen_heap, require
from benchmarks.support.venue import SYMBOL

IN_FLIGHT = 64
DISTINCT_ORDERS = 20_000
_ACCEPTED = b'{"id":0,"order"'
_REFUSED = b'"error"'


@contextmanager
def connected(traders, query="", **flow):
    """A socket for each trader, with an endless supply of orders."""
    frames = [[] for _ in traders]
    for trader, fields in orders(len(traders), DISTINCT_ORDERS, **flow):
        frames[trader].append(frame({"id": 0, "op": "place", "symbol": SYMBOL, **fields}))
    with ExitStack() as stack:
        yield [
            stack.enter_context(closing(_Socket(trader, query, own)))
            for trader, own in zip(traders, frames, strict=True)
        ]


def closed_loop(sockets, count, in_flight=IN_FLIGHT):
    """Send `count` orders, each as an earlier one is answered. Returns how many went a second."""
    unsent = unanswered = count
    ready = [(each, in_flight // len(sockets)) for each in sockets]
    with frozen_heap():
        began = answered_at = time.perf_counter()
        while unanswered > 0:
            for each, room in ready:
                if room and unsent:
                    unsent -= each.send(min(room, unsent))
            ready, now = _receive(sockets, PATIENCE_SECONDS), time.perf_counter()
            for _, answers in ready:
                if answers:  # heartbeats come whether or not answers do
                    unanswered, answered_at = unanswered - answers, now
            require(now - answered_at < PATIENCE_SECONDS, "the answers stopped")
    require(unanswered == 0, "there were more answers than orders")
    return count / (answered_at - began)


class Latencies(list):
    """Each order's seconds from when it was due until its answer was read."""

    def __init__(self):
        self.lateness = []
        """How much of that had passed before it was sent, which is not the server's doing."""


def open_loop(sockets, count, rate, is_over=lambda: True):
    """Send `count` orders on schedule, whatever comes back, and then more until `is_over()`."""
    due, latencies = {each: deque() for each in sockets}, Latencies()
    with frozen_heap():
        sent, began = 0, time.perf_counter()
        while len(latencies) < count:
            while sent < count and (due_at := began + sent / rate) <= (now := time.perf_counter()):
                each = sockets[sent % len(sockets)]
                due[each].append(due_at)
                latencies.lateness.append(now - due_at)
                sent += each.send(1)
                count += sent == count and not is_over()
            wait = began + sent / rate - time.perf_counter()
            require(wait > -PATIENCE_SECONDS, "the answers stopped")
            for each, answers in _receive(sockets, max(wait, 0) if sent < count else 1):
                now = time.perf_counter()
                latencies += [now - due[each].popleft() for _ in range(answers)]
    return latencies


def open_socket(port, path, token=None):
    """A plain socket, just after the WebSocket's handshake."""
    connection = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    lines = [
        f"GET {path} HTTP/1.1",
        "Host: 127.0.0.1",
        *([f"Authorization: Bearer {token}"] if token else []),
        "Connection: Upgrade",
        "Upgrade: websocket",
        "Sec-WebSocket-Version: 13",
        f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}",
    ]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    answer = connection.recv(4096)
    require(answer.startswith(b"HTTP/1.1 101"), f"the WebSocket was refused: {answer}")
    return connection


def _receive(sockets, seconds):
    return [(each, each.receive()) for each in select.select(sockets, [], [], seconds)[0]]


def frame(message):
    """A client's text frame (RFC 6455, 5.2)."""
    payload = encode(message)
    size, mask = len(payload), os.urandom(4)
    length = bytes([0x80 | size]) if size < 126 else b"\xfe" + size.to_bytes(2)
    masked = int.from_bytes(payload) ^ int.from_bytes((mask * size)[:size])
    return b"\x81" + length + mask + masked.to_bytes(size)


class _Socket:
    def __init__(self, trader, query, frames):
        self._frames = itertools.cycle(frames)
        self._tail = b""  # too short to hold a whole answer's mark, but it may hold the start
        self._socket = open_socket(trader.server.port, f"/v1/ws/private{query}", trader.token)
        self.fileno, self.close = self._socket.fileno, self._socket.close

    def send(self, count):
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
