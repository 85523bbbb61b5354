"""ITCH 5.0 over MoldUDP64.

Live books start from a snapshot or from the session's first message, and are quoted once they
have caught up. A replay starts wherever the capture does.
"""

import asyncio
import socket
from contextlib import suppress
from typing import cast

from cornhill.feeds.adapter import Adapter, Recording
from cornhill.feeds.adapters.soup_client import check_login, load_snapshot
from cornhill.feeds.books.itch import ItchBooks
from cornhill.feeds.events import Sink
from cornhill.feeds.recordings.captures import replay_datagrams
from cornhill.feeds.transport.addresses import legs
from cornhill.feeds.transport.arbiter import Batch, Missing, Reader
from cornhill.feeds.transport.datagrams import Inbox, follow_datagrams
from cornhill.feeds.transport.networks import connected
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed, Retransmission
from cornhill.wire import moldudp


async def follow(feed: Feed, secret: str | None, sink: Sink) -> None:
    reader = LiveMold(feed, sink)

    async def prepare() -> None:
        reader.first = await load_snapshot(feed, secret, reader.books, sink)

    async def recover(requests: asyncio.Queue[Missing], inbox: Inbox) -> None:
        await _request(cast(Retransmission, feed.retransmission), requests, inbox)

    await follow_datagrams(feed, reader, sink, recover=recover, prepare=prepare)


def replay(recording: Recording, sink: Sink) -> None:
    replay_datagrams(recording.messages, Mold(sink), sink, "MoldUDP64")


def check(feed: Feed) -> None:
    legs(feed, "udp")
    check_login(feed)


class Mold(Reader):
    request_limit = moldudp.END_OF_SESSION - 1
    is_answered_in_part = True

    def __init__(self, sink: Sink, symbols: frozenset[str] = frozenset()) -> None:
        self.books = ItchBooks(sink, symbols)
        self._sink = sink
        self._symbols = symbols
        self._opening = 0

    def batches(self, datagram: bytes) -> list[Batch]:
        session, first, messages, is_over = moldudp.decode(datagram)
        self._opening = first
        return [Batch(first, messages, 0, session, is_over)]

    def first_wanted(self, stream: int) -> int | None:
        if self._opening > 1:
            self._sink.partial_books()
        return None

    def apply(self, stream: int, messages: list[bytes]) -> None:
        self.books.date(self.received_ns)
        self.books.apply(messages)

    def fall_behind(self, stream: int) -> None:
        self.books.is_catching_up = True

    def lose(self, stream: int) -> bool:
        self.books.lose()
        return False

    def restart(self, stream: int) -> None:
        self.books = ItchBooks(self._sink, self._symbols)


class LiveMold(Mold):
    def __init__(self, feed: Feed, sink: Sink) -> None:
        super().__init__(sink, frozenset(feed.symbols))
        self.first = 1
        self.books.is_catching_up = True
        self._session = feed.session and feed.session.encode()

    def batches(self, datagram: bytes) -> list[Batch]:
        [batch] = super().batches(datagram)
        if not batch.first:
            raise CornhillError("a MoldUDP64 packet has no sequence number")
        if self._session and self._session != datagram[:10].strip():
            raise CornhillError("a packet is not of the session that the feed names")
        return [batch]

    def first_wanted(self, stream: int) -> int:
        if self._opening <= self.first:  # the first packet leaves nothing to ask for
            self.books.catch_up()
        return self.first

    def caught_up(self, stream: int) -> None:
        self.books.catch_up()

    def restart(self, stream: int) -> None:
        super().restart(stream)
        self.first = 1
        self.books.is_catching_up = self._opening > 1


async def _request(server: Retransmission, requests: asyncio.Queue[Missing], inbox: Inbox) -> None:
    """The answers come to the socket that asked."""
    try:
        udp = await connected(server.address, server.port, socket.AF_INET, socket.SOCK_DGRAM)
    except OSError as error:
        raise CornhillError(
            f"cannot reach {server.address}: {error}; check the feed's retransmission"
        ) from None
    with inbox.reading(udp):
        while True:
            missing = await requests.get()
            with suppress(OSError):  # like a lost request, it is sent again
                udp.send(
                    moldudp.header(cast(bytes, missing.session), missing.first, missing.length)
                )


MOLD_UDP = Adapter(follow, replay, check)
