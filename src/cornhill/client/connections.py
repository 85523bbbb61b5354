"""Connections that are kept open, blocking or for asyncio. Each serves one request at a time.

One that the other end has closed is never used: that would put a request in needless doubt.
"""

import asyncio
import select
import socket
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from ssl import SSLContext, create_default_context
from typing import NamedTuple

from cornhill.client.addresses import Address
from cornhill.client.caller import Call, Reply, Silence
from cornhill.client.framing import ReplyReader, request_bytes

READ_BYTES = 1 << 16
MAX_IN_FLIGHT = 100
"""Of an async client. Further calls wait their turn, within their timeout."""

_usual_tls = cache(create_default_context)


class _Line(NamedTuple):
    socket: socket.socket
    replies: ReplyReader


class Connections:
    """Threads may share it."""

    def __init__(self, timeout: float, tls: SSLContext | None) -> None:
        self._timeout = timeout
        self._tls = tls
        self._idle: defaultdict[Address, list[_Line]] = defaultdict(list)

    def send(self, address: Address, call: Call, headers: Mapping[str, str]) -> Reply | Silence:
        request, line, reply = request_bytes(address, call, headers), None, None
        try:
            line = self._reuse(address) or self._connect(address)
            line.socket.sendall(request)
            while reply is None:
                reply = line.replies.feed(line.socket.recv(READ_BYTES), call.method)
            return reply
        except OSError as error:
            return Silence(error, was_sent=line is not None)
        finally:
            if line and reply and line.replies.is_reusable:
                self._idle[address].append(line)
            elif line:
                line.socket.close()

    def close(self) -> None:
        for lines in self._idle.values():
            while lines:
                lines.pop().socket.close()

    def _reuse(self, address: Address) -> _Line | None:
        try:
            line = self._idle[address].pop()
        except IndexError:
            return None
        poll = select.poll()
        poll.register(line.socket, select.POLLIN)
        if not poll.poll(0):
            return line
        line.socket.close()
        return None

    def _connect(self, address: Address) -> _Line:
        opened = socket.create_connection((address.host, address.port), self._timeout)
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if address.scheme == "https":
            opened = (self._tls or _usual_tls()).wrap_socket(opened, server_hostname=address.host)
        return _Line(opened, ReplyReader())


class _AsyncLine(asyncio.Protocol):
    """It closes at anything that it did not ask for."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.replies = ReplyReader()
        self._method = ""
        self._answer: asyncio.Future[Reply] | None = None

    def ask(self, request: bytes, method: str) -> asyncio.Future[Reply]:
        self._method, self._answer = method, asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._answer

    def data_received(self, data: bytes) -> None:
        if self._answer is None or self._answer.done():
            return self.transport.abort()
        try:
            if reply := self.replies.feed(data, self._method):
                self._answer.set_result(reply)
        except ConnectionError as error:
            self._answer.set_exception(error)

    def connection_lost(self, error: Exception | None) -> None:
        if self._answer is not None and not self._answer.done():
            self.data_received(b"")


class AsyncConnections:
    def __init__(self, timeout: float, tls: SSLContext | None) -> None:
        self._timeout = timeout
        self._tls = tls
        self._idle: defaultdict[Address, list[_AsyncLine]] = defaultdict(list)
        self._turns = asyncio.Semaphore(MAX_IN_FLIGHT)

    async def send(
        self, address: Address, call: Call, headers: Mapping[str, str]
    ) -> Reply | Silence:
        request, line, reply = request_bytes(address, call, headers), None, None
        try:
            async with asyncio.timeout(self._timeout), self._turns:
                line = self._reuse(address) or await self._connect(address)
                reply = await line.ask(request, call.method)
            return reply
        except OSError as error:
            return Silence(error, was_sent=line is not None)
        finally:
            if line and reply and line.replies.is_reusable:
                self._idle[address].append(line)
            elif line:
                line.transport.abort()

    async def close(self) -> None:
        for lines in self._idle.values():
            while lines:
                lines.pop().transport.abort()
        await asyncio.sleep(0)  # their sockets close at the loop's next turn

    def _reuse(self, address: Address) -> _AsyncLine | None:
        lines = self._idle[address]
        while lines and lines[-1].transport.is_closing():
            lines.pop()
        return lines.pop() if lines else None

    async def _connect(self, address: Address) -> _AsyncLine:
        tls = (self._tls or _usual_tls()) if address.scheme == "https" else None
        connect = asyncio.get_running_loop().create_connection
        transport, line = await connect(_AsyncLine, address.host, address.port, ssl=tls)
        if transport.is_closing():
            raise ConnectionError("the connection was closed")
        line.transport = transport
        return line
