"""The TCP link on which a datagram feed asks for the messages that it missed.

It is opened for the first request, and again for the first after it breaks. A broken link fails
nothing: the sequencer asks again, and gives up in its own time. A refused login fails the feed.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from cornhill.feeds.transport.addresses import Address, address, connect, legs
from cornhill.feeds.transport.arbiter import Missing
from cornhill.feeds.transport.datagrams import Inbox, Recover
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed

HEARTBEAT_SECONDS = 1
SILENCE_SECONDS = 15
REQUEST_PAUSE_SECONDS = 0.004
"""Cboe takes 320 requests a second."""


class Refused(CornhillError):
    """The venue will not let this feed log in."""


@dataclass(frozen=True)
class RepairLink:
    """An open connection to a recovery or snapshot server."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def read(self, size: int) -> bytes:
        async with asyncio.timeout(SILENCE_SECONDS):
            return await self.reader.readexactly(size)

    async def read_framed(self, prefix_size: int, size_of: Callable[[bytes], int]) -> bytes:
        prefix = await self.read(prefix_size)
        return prefix + await self.read(size_of(prefix) - prefix_size)

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    async def beat(self, heartbeat: bytes) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            await self.send(heartbeat)


Converse = Callable[[RepairLink, Missing, asyncio.Queue[Missing], Inbox], Awaitable[None]]
"""Uses a new link for this request, and may go on to take more from the queue."""


def over_tcp(feed: Feed, converse: Converse) -> Recover | None:
    if feed.retransmission is None:
        return None
    server = Address("tcp", feed.retransmission.address, feed.retransmission.port)

    async def recover(requests: asyncio.Queue[Missing], inbox: Inbox) -> None:
        while True:
            missing = await requests.get()
            try:
                async with connect(server) as (reader, writer):
                    await converse(RepairLink(reader, writer), missing, requests, inbox)
            except Refused:
                raise
            except (CornhillError, OSError, EOFError, ValueError):
                continue

    return recover


async def ask_forever(
    link: RepairLink,
    missing: Missing,
    requests: asyncio.Queue[Missing],
    word: Callable[[Missing], bytes],
) -> None:
    """Send `missing`, then each later request."""
    while True:
        await link.send(word(missing))
        await asyncio.sleep(REQUEST_PAUSE_SECONDS)
        missing = await requests.get()


def reply_addresses(feed: Feed) -> list[Address]:
    """Where answers come by UDP, besides the legs. Raises `CornhillError` if an address is bad."""
    replies = feed.retransmission.replies if feed.retransmission else None
    known = legs(feed, "udp")
    return [at for at in ([address(replies, "udp")] if replies else []) if at not in known]
