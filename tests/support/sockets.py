"""A blocking WebSocket client, and the book that a client rebuilds from the public feed.

Both follow `docs/api.md` and RFC 6455, and share no code with the server. The client reads only
when asked, so one that is left alone is a stalled reader.
"""

import http.client
import itertools
import json
import zlib
from decimal import Decimal

from tests.support.server import Reply

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
CUT_OFF = 1006
"""The close code of a connection that ended without a close frame."""

_UPGRADE = {
    "Host": "127.0.0.1",
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "Y29ybmhpbGwgdGVzdGluZw==",
}


def market_socket(server, *symbols):
    """Subscribed to `symbols`, whose snapshots are the next messages."""
    feed = WebSocket(server.public, "/v1/ws/market")
    if symbols:
        feed.send({"op": "subscribe", "symbols": symbols})
    return feed


def private_socket(client, query=""):
    return WebSocket(client, f"/v1/ws/private{query}")


class Refused(Exception):
    """The server would not upgrade. `reply` is its answer."""

    def __init__(self, reply):
        super().__init__(reply.body)
        self.reply = reply


class Closed(ConnectionError):
    def __init__(self, code, reason=""):
        super().__init__(f"closed with {code} {reason}")
        self.code, self.reason = code, reason


class WebSocket:
    def __init__(self, client, path):
        self.socket = client.server.connect()
        self.pushed = []
        """The messages without an `id` that `answers` has passed over."""
        self._file = self.socket.makefile("rb")
        self._ids = itertools.count(1)
        self._upgrade(path, _UPGRADE | client.headers)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Drop the connection, with no close frame."""
        self._file.close()
        self.socket.close()

    def send(self, *messages, opcode=TEXT):
        """In one write. Bytes are sent as they are; anything else as JSON."""
        self.socket.sendall(b"".join(_frame(opcode, message) for message in messages))

    def receive(self, heartbeats=False):
        """The next message. Raises `Closed` at the end."""
        while True:
            opcode, payload = self.receive_frame()
            if opcode == CLOSE:
                raise Closed(int.from_bytes(payload[:2]), payload[2:].decode())
            message = json.loads(payload)
            if heartbeats or message.get("type") != "heartbeat":
                return message

    def receive_frame(self):
        first, size = self._read(2)
        if size >= 126:
            size = int.from_bytes(self._read(2 if size == 126 else 8))
        return first & 0x0F, self._read(size)

    def take(self, count):
        return [self.receive() for _ in range(count)]

    def until(self, type):
        """The messages up to and including the next of this type."""
        messages = [self.receive()]
        while messages[-1].get("type") != type:
            messages.append(self.receive())
        return messages

    def rest(self):
        """Every message still to come, and how the connection closed."""
        messages = []
        try:
            while True:
                messages.append(self.receive())
        except Closed as closed:
            return messages, closed

    def ask(self, op, **fields):
        """Send one operation and return its answer."""
        id = next(self._ids)
        self.send({"id": id, "op": op, **fields})
        [answer] = self.answers(1)
        assert answer.pop("id") == id
        return answer

    def answers(self, count):
        found = []
        while len(found) < count:
            message = self.receive()
            (found if "id" in message else self.pushed).append(message)
        return found

    def _upgrade(self, path, headers):
        lines = [f"GET {path} HTTP/1.1", *(f"{name}: {text}" for name, text in headers.items())]
        self.socket.sendall("\r\n".join([*lines, "", ""]).encode())
        status_line = self._file.readline()
        if not status_line:
            raise Closed(CUT_OFF)
        status, answered = int(status_line.split()[1]), http.client.parse_headers(self._file)
        if status != 101:
            with self:
                body = json.loads(self._read(int(answered["Content-Length"])))
            raise Refused(Reply(status, answered, body))

    def _read(self, size):
        try:
            data = self._file.read(size)
        except ConnectionError:
            raise Closed(CUT_OFF) from None
        if len(data) < size:
            raise Closed(CUT_OFF)
        return data


def _frame(opcode, message):
    """Masked with zeros, which leave the payload as it is."""
    payload = message if isinstance(message, bytes) else json.dumps(message).encode()
    size = len(payload)
    if size < 126:
        length = bytes([0x80 | size])
    elif size < 1 << 16:
        length = b"\xfe" + size.to_bytes(2)
    else:
        length = b"\xff" + size.to_bytes(8)
    return bytes([0x80 | opcode]) + length + bytes(4) + payload


class ClientBook:
    """One market's book. Each message is checked against what the feed promises."""

    may_cross = False  # as it can while it waits for an auction

    def __init__(self, snapshot):
        assert snapshot["type"] == "snapshot"
        self.symbol, self.seq = snapshot["symbol"], snapshot["seq"]
        self.sides = {"bids": {}, "asks": {}}
        self.trades = []
        self._change(snapshot)
        assert {"type": "snapshot", **self.report()} == snapshot

    def apply(self, message):
        assert (message["symbol"], message["seq"]) == (self.symbol, self.seq + 1)
        self.seq += 1
        if message["type"] == "trade":
            self.trades.append(message)
        else:
            assert message["type"] == "book"
            assert message["bids"] or message["asks"]
            self._change(message)

    def follow(self, feed, seq):
        """Read `feed`, which must carry this market alone, up to `seq`."""
        while self.seq < seq:
            self.apply(feed.receive())
        return self

    def report(self):
        """In the form of `GET /v1/markets/{symbol}/book`."""
        levels = {name: self.levels(name) for name in self.sides}
        return {"symbol": self.symbol, "seq": self.seq, **levels, "checksum": self.checksum()}

    def levels(self, name, depth=None):
        side = self.sides[name]
        return [side[price] for price in sorted(side, reverse=name == "bids")[:depth]]

    def checksum(self):
        sides = [",".join(map(":".join, self.levels(name, 10))) for name in ("bids", "asks")]
        return zlib.crc32("|".join(sides).encode())

    def _change(self, message):
        for name, side in self.sides.items():
            for level in message[name]:
                price, quantity = map(Decimal, level)
                assert quantity >= 0
                assert side.get(price) != level, f"{level} changes nothing"
                if quantity:
                    side[price] = level
                else:
                    assert side.pop(price, None), f"{level} deletes a level that was never sent"
        bids, asks = self.sides.values()
        is_crossed = bids and asks and max(bids) >= min(asks)
        assert self.may_cross or not is_crossed, "the book is crossed"
        assert message["checksum"] == self.checksum()
