"""Listening on a port. A crowd never takes the last open files, which the journal needs.

The event loop's own server would count a TLS connection only after its handshake.
"""

import asyncio
import errno
import resource
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from ssl import SSLContext
from typing import Final

from cornhill.model.errors import CornhillError

MAX_OPEN_FILES: Final = 65_536
KEPT_FILES: Final = 256
"""For the journal, the workers and whatever else is not a client."""
HANDSHAKE_SECONDS: Final = 10.0

_BACKLOG: Final = 1024
_PARTING_SECONDS: Final = 1.0


def make_room() -> None:
    """The usual limit of 1,024 open files is too few for a venue."""
    usual, highest = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_OPEN_FILES if highest == resource.RLIM_INFINITY else min(MAX_OPEN_FILES, highest)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, wanted), highest))


@asynccontextmanager
async def open_port(
    protocol: Callable[[], asyncio.Protocol],
    host: str,
    port: int,
    tls: SSLContext | None,
    option: str,
) -> AsyncIterator[int]:
    """Give each connection a `protocol`, and yield the port. `option` is what chooses another."""
    loop, greetings = asyncio.get_running_loop(), set[asyncio.Task[None]]()

    def admit(listener: socket.socket) -> None:
        with suppress(OSError):  # it has gone already
            client, _ = listener.accept()
            if _is_one_too_many(client):
                client.close()
            else:
                greetings.add(greeting := asyncio.create_task(_greet(client, protocol, tls)))
                greeting.add_done_callback(greetings.discard)

    async with AsyncExitStack() as stack:
        stack.push_async_callback(_finish, greetings)
        try:
            for listener in _listeners(host, port):
                stack.enter_context(listener).setblocking(False)
                loop.add_reader(listener.fileno(), admit, listener)
                stack.callback(loop.remove_reader, listener.fileno())
                port = listener.getsockname()[1]
        except OSError as error:
            raise CornhillError(
                f"cannot listen on {host}:{port}: {error.strerror or error}. Try another {option}."
            ) from None
        yield port


def _listeners(host: str, port: int) -> Iterator[socket.socket]:
    """One for each of the host's addresses, all on the first one's port."""
    found = socket.getaddrinfo(host or None, 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    for index, (family, address) in enumerate(sorted({(each[0], each[4][0]) for each in found})):
        try:
            listener = socket.create_server((address, port), family=family, backlog=_BACKLOG)
        except OSError as error:
            if index == 0 or error.errno == errno.EADDRINUSE:
                raise
            continue  # the name also has an IPv6 address, which this machine lacks
        port = listener.getsockname()[1]
        yield listener


def _is_one_too_many(client: socket.socket) -> bool:
    """A new file takes the lowest free number, so a socket's says how many are open."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return client.fileno() >= min(limit, MAX_OPEN_FILES) - KEPT_FILES


async def _finish(greetings: set[asyncio.Task[None]]) -> None:
    """Cancelling one at once could close a connection whose request has already been read."""
    if greetings:
        _, unfinished = await asyncio.wait(greetings, timeout=_PARTING_SECONDS)
        for greeting in unfinished:
            greeting.cancel()


async def _greet(
    client: socket.socket, protocol: Callable[[], asyncio.Protocol], tls: SSLContext | None
) -> None:
    patience = None if tls is None else HANDSHAKE_SECONDS
    with suppress(OSError):  # a failed handshake, which closes the socket
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        await asyncio.get_running_loop().connect_accepted_socket(
            protocol, client, ssl=tls, ssl_handshake_timeout=patience
        )
