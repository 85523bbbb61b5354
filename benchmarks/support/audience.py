"""Subscribers to the public WebSocket, in a process of their own: `PORT COUNT`.

Real ones would have machines of their own, so these take as little as they can from the server's.
None sleeps on its socket, which would make the server's every write wake it. Most are emptied by
turns, about twenty times a second, and the kernel discards their bytes uncopied. Two are read
each millisecond and keep everything, to be checked once the timing is over.
"""

import itertools
import json
import select
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal

from benchmarks.support.run import PATIENCE_SECONDS, ROOT, require
from benchmarks.support.venue import SYMBOL, read_book
from benchmarks.support.websocket_load import frame, open_socket

EMPTIED_A_STEP = 20
STEP_SECONDS = 0.001

_SCRATCH = bytearray(1 << 20)


@contextmanager
def subscribed(server, count):
    """Yields a list, which on leaving holds each trade's seconds from its match to a subscriber."""
    command, delays = [sys.executable, "-m", __name__, str(server.port), str(count)], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as audience:
        require(audience.stdout.readline(), "the subscribers could not connect")
        yield delays
        answer, _ = audience.communicate(json.dumps(read_book(server)))
    require(audience.returncode == 0, "the subscribers did not follow the book")
    delays += json.loads(answer)


def subscribe(port):
    """A socket whose snapshot has begun to arrive."""
    connection = open_socket(port, "/v1/ws/market")
    connection.sendall(frame({"op": "subscribe", "symbols": [SYMBOL]}))
    connection.recv(1, socket.MSG_PEEK)
    return connection


def check_book(messages, book):
    """A snapshot and the messages after it must have no gap, and must add up to `book`."""
    first, levels = messages[0]["seq"], {"bids": {}, "asks": {}}
    numbers = [message["seq"] for message in messages]
    require(numbers == list(range(first, book["seq"] + 1)), "a subscriber missed a message")
    for side, quantities in levels.items():
        for message in messages:
            quantities.update(message.get(side, ()))
        held = {price: quantity for price, quantity in quantities.items() if Decimal(quantity)}
        require(held == dict(book[side]), f"a subscriber's {side} differ from the book's")


class _Subscriber:
    def __init__(self, port):
        self._socket = subscribe(port)
        self._socket.setblocking(False)
        self.size = 0
        self.pieces = []  # each with when it came

    def read(self, flags=0):
        try:
            size = self._socket.recv_into(_SCRATCH, 0, flags)
        except BlockingIOError:
            return
        require(size, "the server closed a subscriber's socket")
        self.size += size
        if not flags:
            self.pieces.append((time.time(), _SCRATCH[:size]))

    def messages(self):
        """Those with a `seq`, each with when it came and its frame's size (RFC 6455, 5.2)."""
        found, data = [], bytearray()
        for came_at, piece in self.pieces:
            data += piece
            while len(data) >= 10:
                start = {126: 4, 127: 10}.get(data[1], 2)
                end = start + (int.from_bytes(data[2:start]) or data[1])
                if len(data) < end:
                    break
                found.append(json.loads(data[start:end]) | {"came_at": came_at, "size": end})
                del data[:end]
        return [message for message in found if "seq" in message]


def _main(port, count):
    everyone = [_Subscriber(port) for _ in range(count)]
    checked, turns = [everyone[0], everyone[-1]], itertools.cycle(everyone[1:-1])

    def step():
        for each in checked:
            each.read()
        for each in itertools.islice(turns, EMPTIED_A_STEP):
            each.read(socket.MSG_TRUNC)

    print("subscribed", flush=True)
    while not select.select([sys.stdin], [], [], STEP_SECONDS)[0]:
        step()
    book, deadline = json.load(sys.stdin), time.monotonic() + PATIENCE_SECONDS
    while not _has_everything(everyone, checked, book["seq"]):
        require(time.monotonic() < deadline, "some subscribers were not sent everything")
        for _ in range(count // 10 + 1):
            time.sleep(STEP_SECONDS)
            step()
    for each in checked:
        check_book(each.messages(), book)
    trades = [message for each in checked for message in each.messages() if "trade_id" in message]
    print([each["came_at"] - datetime.fromisoformat(each["time"]).timestamp() for each in trades])


def _has_everything(everyone, checked, seq):
    feeds = [each.messages() for each in checked]
    size = sum(message["size"] for message in feeds[0])
    has_ended = all(feed and feed[-1]["seq"] == seq for feed in feeds)
    return has_ended and all(each.size >= size for each in everyone)


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
