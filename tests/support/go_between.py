"""A TCP relay before a test's own server, which loses, alters or answers what it is told to."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec

from cornhill.model.refusals import problem_report


class Cut(Exception):
    """Raised by a hook to end the connection, after passing on the bytes that it is given."""


def http_reply(status, body=b"", **headers):
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    head = f"HTTP/1.1 {status} X\r\n{''.join(lines)}Connection: close\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def refusing(code, **headers):
    return http_reply(code.status, msgspec.json.encode(problem_report(code, "")), **headers)


class GoBetween:
    """`on_request` and `on_reply` take each chunk, and return what to pass on."""

    def __init__(self, server_url):
        self.heard = []
        self.answer = None
        """If set, every request gets this reply, and none reaches the server."""
        self.on_request = self.on_reply = bytes
        self._server = ("127.0.0.1", urlsplit(server_url).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def count(self, start):
        return sum(chunk.startswith(start) for chunk in self.heard)

    def lose_reply(self, to, then=lambda: None):
        """The next request that begins with `to` has its effect, but no answer."""
        before = self.count(to)

        def lose(chunk):
            if self.count(to) == before:
                return chunk
            self.on_reply = bytes
            then()
            raise Cut

        self.on_reply = lose

    def lose_request(self, start):
        def lose(chunk):
            if not chunk.startswith(start):
                return chunk
            self.on_request = bytes
            raise Cut

        self.on_request = lose

    def cut(self):
        _end(*self._sockets)

    def close(self):
        _end(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.socket()
                self._sockets += [client, server]
                server.connect_ex(self._server)
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target, is_request):
        with suppress(OSError):
            try:
                while chunk := source.recv(1 << 20):
                    if is_request:
                        self.heard.append(chunk)
                    if not (is_request and self.answer):
                        target.sendall((self.on_request if is_request else self.on_reply)(chunk))
                    elif b" HTTP/1.1\r\n" in chunk:
                        source.sendall(self.answer)
            except Cut as cut:
                target.sendall(b"".join(cut.args))
        _end(source, target)


def _end(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
