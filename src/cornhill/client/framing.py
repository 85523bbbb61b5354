"""HTTP/1.1 as bytes, for both clients. Nothing here follows a redirect or sends a request twice.

The standard library's client and aiohttp's each cost several times the rest of a call.
"""

from collections.abc import Mapping

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from cornhill.client.addresses import Address
from cornhill.client.caller import Call, Reply
from cornhill.model.errors import CornhillError


def request_bytes(address: Address, call: Call, headers: Mapping[str, str]) -> bytes:
    body = call.body or b""
    lines = [f"{call.method} {call.path} HTTP/1.1", f"Host: {address.authority}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    if call.method != "GET" or body:
        lines.append(f"Content-Length: {len(body)}")
    if not "".join(lines).isprintable():
        raise CornhillError(
            "a method, a token or an account's label must be plain text on one line"
        )
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + body


class ReplyReader:
    """Reads one connection's replies, each after its request. `on_` methods are the parser's."""

    def __init__(self) -> None:
        self.is_reusable = False
        """Whether the connection may take another request."""
        self._parser = HttpResponseParser(self)
        self._reply: Reply | None = None
        self.on_message_begin()

    def feed(self, data: bytes, method: str) -> Reply | None:
        """The reply, once it is whole. Empty `data` is the connection's end."""
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            raise ConnectionError(f"its answer is not HTTP ({error})") from None
        if self._reply is None and self._status >= 200:
            has_length = "content-length" in self._headers or "transfer-encoding" in self._headers
            if method == "HEAD" or not (data or has_length):
                return Reply(self._status, self._headers, b"".join(self._body))
        if not data:
            raise ConnectionError("the connection was closed")
        reply, self._reply = self._reply, None
        return reply

    def on_message_begin(self) -> None:
        self.is_reusable, self._status = False, 0
        self._headers: dict[str, str] = {}
        self._body: list[bytes] = []

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.decode().lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self._body.append(part)

    def on_message_complete(self) -> None:
        if self._status >= 200 and self._reply is None:
            self._reply = Reply(self._status, self._headers, b"".join(self._body))
            self.is_reusable, self._status = self._parser.should_keep_alive(), 0
