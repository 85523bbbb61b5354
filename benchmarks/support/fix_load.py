"""Day limit orders over FIX sessions, for Cornhill and for its peer alike.

It shares the cores with the server, so messages are built beforehand and reports are counted, not
parsed. An order is answered when it is acknowledged.
"""

import itertools
import socket
import time
from collections import deque

from benchmarks.support.orders import orders
from benchmarks.support.run import PATIENCE_SECONDS, TUNING_SEED, require
from benchmarks.support.venue import SYMBOL
from benchmarks.support.websocket_load import closed_loop
from tests.support.fix_text import frame, stamp

SESSIONS = 4
CHECKED_ORDERS = 200

_ACCEPTED = b"\x01150=0\x01"
_FILLED = b"\x0132="
_REFUSALS = [b"\x01150=8\x01", b"\x0135=3\x01", b"\x0135=j\x01"]


def rate(sessions, count, seed=TUNING_SEED):
    """Orders a second."""
    _prepare(sessions, count, seed)
    return closed_loop(sessions, count)


def fills(sessions, seed=TUNING_SEED):
    """Each session's fills from orders sent one at a time, on which any two engines must agree."""
    _prepare(sessions, CHECKED_ORDERS, seed)
    for session in itertools.islice(itertools.cycle(sessions), CHECKED_ORDERS):
        session.send(1)
        while not session.receive():
            pass
    return [session.count_fills() for session in sessions]


def _prepare(sessions, count, seed):
    for number, fields in orders(len(sessions), count, seed):
        sessions[number].add_order(fields)


class Session:
    def __init__(self, port, version, sender, target, credentials="", quantity=str):
        """`quantity` rewrites an order's, for an engine that counts otherwise."""
        self._version, self._names = version, f"49={sender}|56={target}"
        self._quantity = quantity
        self._numbers = itertools.count(1)
        self._frames = deque()
        self._tail = b""  # the start of a message that is not yet whole
        self._fills = 0
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.fileno, self.close = self._socket.fileno, self._socket.close
        self._socket.sendall(self._frame("A", f"98=0|108=3600|{credentials}"))
        require(b"\x0135=A\x01" in self._read(), "the Logon was refused")

    def add_order(self, fields):
        side, quantity = 1 if fields["side"] == "buy" else 2, self._quantity(fields["quantity"])
        terms = f"55={SYMBOL}|54={side}|38={quantity}|40=2|44={fields['price']}|59=0"
        self._frames.append(self._frame("D", f"11=o<NUMBER>|21=1|{terms}|60=<NOW>|"))

    def send(self, count):
        frames = [self._frames.popleft() for _ in range(min(count, len(self._frames)))]
        self._socket.sendall(b"".join(frames))
        return len(frames)

    def receive(self):
        """How many more orders have been accepted. A refusal is a `WrongAnswer`."""
        return self._read().count(_ACCEPTED)

    def count_fills(self):
        self._socket.sendall(self._frame("1", "112=last|"))
        while b"\x01112=last\x01" not in self._read():
            pass
        return self._fills

    def _frame(self, msg_type, body):
        number, now = str(next(self._numbers)), stamp(time.time_ns())
        body = body.replace("<NUMBER>", number).replace("<NOW>", now)
        return frame(f"35={msg_type}|34={number}|{self._names}|52={now}|{body}", self._version)

    def _read(self):
        data = self._socket.recv(1 << 16)
        require(data, "the server closed a FIX session")
        whole, _, self._tail = (self._tail + data).rpartition(b"\x0110=")
        whole += b"\x01"
        require(not any(mark in whole for mark in _REFUSALS), "an order was refused")
        self._fills += whole.count(_FILLED)
        return whole
