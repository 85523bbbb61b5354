"""The FIX port, which every environment shares. A Logon's TargetCompID chooses among them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ssl import SSLContext

import structlog

from cornhill.gateway.fix.acceptor import Acceptor
from cornhill.gateway.fix.connection import Connection
from cornhill.model.errors import CornhillError
from cornhill.model.times import SECOND_NS
from cornhill.wire.fix.link import LOGON_NS

TICK_SECONDS = 0.1
DRAIN_SECONDS = 5.0

log = structlog.get_logger()


@asynccontextmanager
async def fix_port(
    acceptors: list[Acceptor], host: str, port: int, tls: SSLContext | None = None
) -> AsyncIterator[int]:
    """Serve, yielding the port. On the way out, members get what they are owed and a Logout."""
    connections: set[Connection] = set()
    try:
        server = await asyncio.get_running_loop().create_server(
            # An acceptor may be replaced in the list, when its node has rejoined a cluster.
            lambda: Connection({each.venue.name: each for each in acceptors}, connections),
            host,
            port,
            backlog=1024,
            ssl=tls,
            ssl_handshake_timeout=None if tls is None else LOGON_NS / SECOND_NS,
        )
    except OSError as error:
        raise CornhillError(
            f"cannot listen on {host}:{port}: {error.strerror or error}. Try another --fix-port."
        ) from None
    ticking = asyncio.create_task(_tick(connections))
    port = server.sockets[0].getsockname()[1]
    log.info(f"FIX 4.4 is at {host}:{port}", fix_port=port)
    try:
        yield port
    finally:
        server.close()
        await _drain(connections)
        ticking.cancel()


async def _tick(connections: set[Connection]) -> None:
    while True:
        await asyncio.sleep(TICK_SECONDS)
        for connection in list(connections):
            connection.tick(time.time_ns())


async def _drain(connections: set[Connection]) -> None:
    for connection in list(connections):
        connection.stop()
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            while connections:  # noqa: ASYNC110 (only as the server stops)
                await asyncio.sleep(0.01)
