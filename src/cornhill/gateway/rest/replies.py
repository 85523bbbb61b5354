"""A successful answer, written to the socket in one piece.

aiohttp's own response works out its headers anew each time, which is a fifth of an order's cost.
"""

from collections.abc import Mapping
from typing import cast

from aiohttp import HttpVersion11, web
from aiohttp.helpers import rfc822_formatted_time


class Replies:
    """The answers of one route, which all have the same headers."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self._headers = headers
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._head = f"HTTP/1.1 200 OK\r\n{lines}Date: %s\r\nContent-Length: %d\r\n\r\n"

    def to(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        # A subclass of request adds headers of its own, for CORS.
        is_usual = type(request) is web.BaseRequest and request.version == HttpVersion11
        if not is_usual or not request.keep_alive:
            return web.Response(body=body, headers=self._headers)
        head = self._head % (rfc822_formatted_time(), len(body))
        return cast(web.StreamResponse, _Written(head.encode() + body))


class _Written:
    """As much of a `StreamResponse` as aiohttp's server uses."""

    __slots__ = ("_message",)
    keep_alive = True

    def __init__(self, message: bytes) -> None:
        self._message = message

    async def prepare(self, request: web.BaseRequest) -> None:
        await request.writer.write(self._message)

    async def write_eof(self) -> None:
        pass
