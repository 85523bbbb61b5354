"""An outside venue on loopback, which quotes what a test tells it to, in ITCH over SoupBinTCP."""

import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from cornhill.wire import itch
from cornhill.wire import soupbintcp as soup
from tests.support.listeners import Listener

PATIENCE_SECONDS = 60
IDLE_FEED = {
    "name": "idle",
    "venue": "IDLE",
    "adapter": "soup_tcp",
    "leg_a": "tcp://127.0.0.1:9",
    "symbols": {"XBT": "BTC-USD"},
    "enabled": False,
}


def eventually(find):
    """Poll until `find` returns something true, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := find()):
        assert time.monotonic() < deadline, f"still {found!r}"
        time.sleep(0.02)
    return found


def feed_workers(server):
    """The ids of this server's own feed workers."""
    found = []
    for children in Path(f"/proc/{server.process.pid}/task").glob("*/children"):
        with suppress(OSError):
            for pid in children.read_text().split():
                if b"feed_worker" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    found.append(int(pid))
    return found


class OutsideVenue(Listener):
    def __init__(self, name, bid, ask):
        self.name, self.prices = name, (bid, ask)
        self.logins = []
        self.fault = None
        """Bytes to send before hanging up, on every connection."""
        self.first_number = 1
        """Any higher, and it has lost the start of its session."""
        self._is_closed = False
        super().__init__(self._quote)

    def feed(self, **fields):
        leg = f"tcp://127.0.0.1:{self.port}"
        names = {"name": self.name.lower(), "venue": self.name, "symbols": {"XBT": "BTC-USD"}}
        return {**names, "adapter": "soup_tcp", "leg_a": leg, **fields}

    def close(self):
        self._is_closed = True
        super().close()

    def _quote(self, connection):
        self.logins.append(connection.recv(100))
        connection.sendall(soup.accepted(f"S{len(self.logins)}", self.first_number))
        shown, order = None, 0
        while not self._is_closed and self.fault is None:
            if shown != self.prices:
                shown, order = self.prices, order + 2
                connection.sendall(_replacement(order, *shown))
            connection.sendall(soup.packet(soup.SERVER_HEARTBEAT))
            time.sleep(0.05)
        connection.sendall(self.fault or b"")


def _replacement(order, bid, ask):
    at_ns = time.time_ns() - itch.midnight_ns(time.time_ns())
    messages = [
        itch.delete(1, at_ns, order - 2),
        itch.delete(1, at_ns, order - 1),
        itch.add(1, at_ns, order, True, 5, "XBT", int(Decimal(bid) * 10_000)),
        itch.add(1, at_ns, order + 1, False, 7, "XBT", int(Decimal(ask) * 10_000)),
    ]
    return b"".join(soup.packet(soup.SEQUENCED, message) for message in messages)
