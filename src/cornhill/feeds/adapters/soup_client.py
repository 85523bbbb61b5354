"""The client's side of a SoupBinTCP connection, for a live stream and for a Glimpse snapshot."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from time import time_ns

from cornhill.feeds.books.itch import ItchBooks
from cornhill.feeds.events import Sink
from cornhill.feeds.transport.addresses import Address, address, connect
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed
from cornhill.wire import soupbintcp as soup

HEARTBEAT_SECONDS = 1
SILENCE_SECONDS = 15
CHUNK_BYTES = 1 << 16
END_OF_SNAPSHOT = b"G"
"""Followed by the number of the first message that the snapshot does not include."""

_REFUSALS = {b"A": "check the feed's user and secret", b"S": "it has no such session"}


async def received(server: Address, login: bytes) -> AsyncGenerator[tuple[int, list[bytes]], None]:
    """Log in and yield runs of packets, until it raises because the connection is of no use."""
    async with connect(server) as (reader, writer):
        writer.write(login)
        decoder = soup.Decoder()
        beating: asyncio.Task[None] | None = None
        try:
            while True:
                for kind, payloads in decoder.runs(await _read(server, reader)):
                    if kind == soup.REJECTED:
                        cause = _REFUSALS.get(payloads[0], "ask the venue why")
                        raise CornhillError(f"{server} refused the login: {cause}")
                    if kind == soup.ACCEPTED and beating is None:
                        beating = asyncio.create_task(_beat(writer))
                    if beating is not None:
                        yield kind, payloads
                await asyncio.sleep(0)  # a read does not wait while there is a backlog
        finally:
            if beating is not None:
                beating.cancel()


async def load_snapshot(feed: Feed, secret: str | None, books: ItchBooks, sink: Sink) -> int:
    """Fill the books from the feed's snapshots address, if any. Return the next number."""
    if feed.snapshots is None:
        return 1
    server = address(feed.snapshots, "tcp", "tls")
    async with aclosing(received(server, login(feed, secret, "", 1))) as runs:
        async for kind, payloads in runs:
            if kind == soup.SEQUENCED:
                sink.heard(len(payloads), time_ns())
                books.date(time_ns())
                books.apply(payloads)
                if payloads[-1][:1] == END_OF_SNAPSHOT and payloads[-1][1:21].strip().isdigit():
                    return int(payloads[-1][1:21])
            elif kind == soup.END_OF_SESSION:
                break
    raise CornhillError(f"{server} ended its session before the end of the snapshot")


def login(feed: Feed, secret: str | None, session: str, first: int) -> bytes:
    _require_fits("the secret", secret, soup.PASSWORD_BYTES)
    return soup.login(feed.user or "", secret or "", session, first)


def check_login(feed: Feed) -> None:
    _require_fits("user", feed.user, soup.USER_BYTES)
    _require_fits("session", feed.session, soup.SESSION_BYTES)
    if feed.snapshots is not None:
        address(feed.snapshots, "tcp", "tls")


def _require_fits(name: str, text: str | None, most: int) -> None:
    if text is not None and not (len(text) <= most and text.isascii()):
        raise CornhillError(f"{name} may have no more than {most} ASCII characters in this feed")


async def _read(server: Address, reader: asyncio.StreamReader) -> bytes:
    try:
        async with asyncio.timeout(SILENCE_SECONDS):
            chunk = await reader.read(CHUNK_BYTES)
    except OSError as error:
        cause = str(error) or f"it was silent for {SILENCE_SECONDS} s"
        raise CornhillError(f"the connection to {server} failed: {cause}") from None
    if not chunk:
        raise CornhillError(f"{server} closed the connection")
    return chunk


async def _beat(writer: asyncio.StreamWriter) -> None:
    while not writer.is_closing():
        writer.write(soup.packet(soup.CLIENT_HEARTBEAT))
        await asyncio.sleep(HEARTBEAT_SECONDS)
