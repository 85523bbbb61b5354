"""The FIX port, which every environment shares. A Logon's TargetCompID chooses among them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ssl import SSLContext

import structlog

from cornhill.gateway.fix.acceptor import Acceptor
from cornhill.gateway.fix.connection import Connection
from cornhill.gateway.ports import open_port

TICK_SECONDS = 0.1
DRAIN_SECONDS = 5.0

log = structlog.get_logger()


@asynccontextmanager
async def fix_port(
    acceptors: list[Acceptor], host: str, port: int, tls: SSLContext | None = None
) -> AsyncIterator[int]:
    """Serve, yielding the port. On the way out, members get what they are owed and a Logout."""
    connections: set[Connection] = set()

    def connect() -> Connection:
        # An acceptor may be replaced in the list, when its node has rejoined a cluster.
        return Connection({each.venue.name: each for each in acceptors}, connections)

    ticking = asyncio.create_task(_tick(connections))
    try:
        async with open_port(connect, host, port, tls, "--fix-port") as port:
            log.info(f"FIX 4.4 is at {host}:{port}", fix_port=port)
            yield port
    finally:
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
