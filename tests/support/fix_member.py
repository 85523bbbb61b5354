"""A member's FIX engine, as small as it can be, for a real server. It shares no code with that.

Given the samples, it checks all that it receives against the stock dictionary.
"""

import asyncio
import os
import re
import socket
import time

from cornhill.gateway.fix import port
from cornhill.gateway.listener import Listener
from cornhill.gateway.server import Gateway
from cornhill.model import venue_file
from cornhill.venue.venue import Venue
from tests.support.fix_dictionary import stock_dictionary
from tests.support.fix_text import frame, stamp, unframe
from tests.support.rigs import RiggedServer

FIX = ("--fix-port", "0")
"""The flags of a server that accepts FIX."""

_END = re.compile(rb"\x0110=\d{3}\x01")


def fix_port(server):
    return getattr(server, "fix_port", None) or int(
        re.search(r"FIX 4.4 is at [\d.]+:(\d+)", server.log.read_text())[1]
    )


class FixRig(RiggedServer):
    """A server whose disk a test holds, with a FIX port."""

    async def _serve(self, ready):
        seed = venue_file.parse(self.file.read_text())
        async with Venue.open(seed, self.data, self.wall, self._mirror) as venue:
            gateway = Gateway(venue)
            async with (
                port.fix_port([gateway.fix], "127.0.0.1", 0) as self.fix_port,
                Listener(gateway).listening("127.0.0.1", 0) as url,
            ):
                ready.set_result(int(url.rpartition(":")[2]))
                await asyncio.wrap_future(self._stop)


class Received(dict):
    """By tag, with the last value of each. `pairs` has them all."""

    def __init__(self, pairs):
        super().__init__(pairs)
        self.pairs = pairs

    def show(self, *tags):
        return "|".join(f"{tag}={self[tag]}" for tag in tags if tag in self)

    def entries(self, first_tag):
        found = []
        for tag, value in self.pairs:
            if tag == first_tag:
                found.append({})
            if found:
                found[-1][tag] = value
        return found


class Member:
    """A new key of `client`'s. Its numbers last from one connection to the next."""

    def __init__(self, client, **key):
        self.server = client.server
        self.key = client.post("/v1/keys", key).ok()
        self.environment = self.server.directory.name
        self.next_out = self.next_in = 1
        self.socket = None

    def connect(self, tls=None):
        self.close()
        self.socket = socket.create_connection(("127.0.0.1", fix_port(self.server)), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls is not None:
            self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1")
        self._unread = b""
        return self

    def close(self):
        if self.socket is not None:
            self.socket.close()

    def logon(self, more="", seconds=30):
        return f"35=A|98=0|108={seconds}|553={self.key['id']}|554={self.key['secret']}{more}"

    def log_on(self, more="", seconds=30, tls=None):
        self.connect(tls).send(self.logon(more, seconds))
        self.answer = self.receive()
        assert self.answer[35] == "A", self.answer
        return self

    def log_out(self):
        self.send("35=5")
        assert [message[35] for message in self.rest()] == ["5"]

    def recover(self):
        """Log on, and return the reports that were missed."""
        first = self.next_in
        self.log_on()
        missed = self.ask(f"35=2|7={first}|16=0")
        return [message for message in missed if message[35] != "4"]

    def frame(self, text, number=None):
        msg_type, _, rest = text.partition("|")
        if number is None:
            number, self.next_out = self.next_out, self.next_out + 1
        now = stamp(time.time_ns())
        header = f"{msg_type}|49={self.key['id']}|56={self.environment}|34={number}|52={now}|"
        return frame(f"{header}{rest.replace('<NOW>', now)}{'|' if rest else ''}")

    def send(self, *texts, number=None):
        self.socket.sendall(b"".join(self.frame(text, number) for text in texts))

    def receive(self):
        """Raises `ConnectionError` at the end."""
        while not (end := _END.search(self._unread)):
            data = self.socket.recv(1 << 16)
            if not data:
                raise ConnectionError("the server hung up")
            self._unread += data
        [pairs], self._unread = unframe(self._unread[: end.end()]), self._unread[end.end() :]
        if os.environ.get("CORNHILL_SAMPLES"):
            stock_dictionary().check(pairs)
        message = Received(pairs)
        self.next_in = max(self.next_in, int(message[34]) + 1)
        return message

    def ask(self, *texts):
        """Send, and return all that comes before the answer to a TestRequest sent after them."""
        self.send(*texts, "35=1|112=fence")
        messages = []
        while (message := self.receive()).get(112) != "fence":
            messages.append(message)
        return messages

    def rest(self):
        messages = []
        try:
            while True:
                messages.append(self.receive())
        except ConnectionError:
            return messages


def shown(messages, *tags):
    return [message.show(*tags) for message in messages]
