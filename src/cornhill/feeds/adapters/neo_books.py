"""The LIT, NEO and DARK books of Cboe Canada, over Multicast PITCH.

A book starts from a snapshot, or else from the first message of the day. Lost messages are asked
for in a TCP session, and come back on a multicast group of their own.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from functools import partial

from cornhill.feeds.adapter import Adapter, Recording
from cornhill.feeds.adapters.listing_reader import ListingReader, Stream
from cornhill.feeds.books.listings import Listings
from cornhill.feeds.books.pitch import PRICE_UNIT, Pitch
from cornhill.feeds.events import Sink
from cornhill.feeds.recordings.captures import replay_datagrams
from cornhill.feeds.transport.addresses import Address, address, connect
from cornhill.feeds.transport.arbiter import Batch, Missing
from cornhill.feeds.transport.datagrams import Inbox, follow_datagrams
from cornhill.feeds.transport.repair import (
    Refused,
    RepairLink,
    ask_forever,
    over_tcp,
    reply_addresses,
)
from cornhill.feeds.transport.tasks import together
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed
from cornhill.wire import pitch as wire

SNAPSHOT_SECONDS = 120

_BOOKS = {"lit": wire.LIT, "neo": wire.NEO, "dark": wire.DARK}
_VENUES_IN_A_REPLAY = {wire.LIT: "", wire.NEO: "NEON", wire.DARK: ""}
"""A capture may hold both quoted books, so the second goes by its market identifier code."""


async def _follow(feed: Feed, secret: str | None, sink: Sink) -> None:
    reader, login = _Reader(feed, sink), _login(feed, secret)
    recover = over_tcp(feed, partial(_recover, login))
    prepare = None
    if feed.snapshots and feed.book != "dark":
        prepare = partial(_fetch_snapshot, address(feed.snapshots, "tcp"), login, reader)
    also = reply_addresses(feed)
    await follow_datagrams(feed, reader, sink, recover=recover, prepare=prepare, also=also)


def _replay(recording: Recording, sink: Sink) -> None:
    replay_datagrams(recording.messages, _Reader(None, sink), sink, "Multicast PITCH")


def _check(feed: Feed) -> None:
    reply_addresses(feed)
    if feed.snapshots:
        address(feed.snapshots, "tcp")
    if (feed.snapshots or feed.retransmission) and not (feed.session and feed.user and feed.secret):
        raise CornhillError("snapshots and retransmission need a session, a user and a secret")
    _login(feed, None)


NEO_BOOKS = Adapter(_follow, _replay, _check)


class _Reader(ListingReader):
    price_unit = PRICE_UNIT
    request_limit = wire.MAX_GAP_COUNT

    def __init__(self, feed: Feed | None, sink: Sink) -> None:
        super().__init__(feed, sink)
        self._book = _BOOKS[feed.book] if feed else None
        self._snapshot: tuple[Stream, int] | None = None
        self._snapshot_unit: int | None = None

    def start_from(self, snapshot: Stream, sequence: int) -> None:
        """The snapshot holds every message up to `sequence`, of the unit that the legs carry."""
        self._snapshot = snapshot, sequence
        self.release(snapshot.listings)

    def split(self, datagram: bytes) -> list[Batch]:
        packet = wire.Packet(datagram)
        return [Batch(packet.sequence, packet.messages, packet.unit)] if packet.sequence else []

    def name(self, stream: int) -> str:
        return f"unit {stream}"

    def interpreter(self, listings: Listings) -> Callable[[bytes], None]:
        return Pitch(listings, {self._book: ""} if self._book else _VENUES_IN_A_REPLAY).apply

    def has_orders(self, messages: list[bytes]) -> bool | None:
        return self._book != wire.DARK

    def first_wanted(self, stream: int) -> int | None:
        if self._snapshot is not None:
            (snapshot, sequence), self._snapshot = self._snapshot, None
            self._snapshot_unit = stream
            self.streams[stream] = snapshot
            return sequence + 1
        if self._snapshot_unit not in (None, stream):
            self.sink.gap(None, "the snapshot may be of another unit")
            raise CornhillError(
                f"the legs carry units {self._snapshot_unit} and {stream}, but a snapshot server "
                "has only one: define a feed for each unit"
            )
        return super().first_wanted(stream)


def _login(feed: Feed, secret: str | None) -> bytes:
    try:
        return wire.login(feed.session or "", feed.user or "", secret or "")
    except ValueError as error:
        raise CornhillError(f"{error}: check the feed's session, user and secret") from None


async def _recover(
    login: bytes, link: RepairLink, missing: Missing, requests: asyncio.Queue[Missing], _: Inbox
) -> None:
    def request(missing: Missing) -> bytes:
        return wire.gap_request(missing.stream, missing.first, missing.length)

    async def skip_replies() -> None:
        # What is refused never comes, which the sequencer notices by itself.
        async for _ in messages:
            pass

    async with aclosing(_messages(link)) as messages:
        await _log_in(link, login, messages)
        heartbeats = link.beat(wire.HEARTBEAT)
        await together(ask_forever(link, missing, requests, request), skip_replies(), heartbeats)


async def _fetch_snapshot(server: Address, login: bytes, reader: _Reader) -> None:
    snapshot = reader.new_stream()
    snapshot.listings.is_behind = snapshot.listings.has_orders = True
    try:
        async with connect(server) as streams:
            link = RepairLink(*streams)
            heartbeats = asyncio.create_task(link.beat(wire.HEARTBEAT))
            try:
                async with asyncio.timeout(SNAPSHOT_SECONDS), aclosing(_messages(link)) as messages:
                    await _log_in(link, login, messages)
                    sequence = await _spin(link, messages, snapshot, reader.sink)
            finally:
                heartbeats.cancel()
                await asyncio.gather(heartbeats, return_exceptions=True)
    except (OSError, EOFError, ValueError) as error:
        cause = str(error) if isinstance(error, ValueError) else "it closed or fell silent"
        raise CornhillError(f"no whole snapshot came from {server}: {cause}") from None
    reader.start_from(snapshot, sequence)


async def _spin(
    link: RepairLink, messages: AsyncIterator[bytes], snapshot: Stream, sink: Sink
) -> int:
    """Apply a snapshot, and return the sequence of the last message that it includes."""
    offer = await _next_of(wire.SNAPSHOT_AVAILABLE, messages)
    await link.send(wire.snapshot_request(wire.snapshot_sequence(offer)))
    reply = await _next_of(wire.SNAPSHOT_REPLY, messages)
    if (status := wire.reply_status(reply)) != "A":
        raise ValueError(f"it refused, with status {status!r}")
    while (message := await anext(messages))[1] != wire.SNAPSHOT_FINISHED:
        sink.heard(1, time.time_ns())
        snapshot.apply(message)
    return wire.snapshot_sequence(reply)


async def _log_in(link: RepairLink, login: bytes, messages: AsyncIterator[bytes]) -> None:
    await link.send(login)
    status = wire.reply_status(await _next_of(wire.LOGIN_REPLY, messages))
    if status != "A":
        raise Refused(
            f"the venue refused the login, with status {status!r}: "
            "check the feed's session, user and secret"
        )


async def _next_of(kind: int, messages: AsyncIterator[bytes]) -> bytes:
    while (message := await anext(messages))[1] != kind:
        pass
    return message


async def _messages(link: RepairLink) -> AsyncGenerator[bytes, None]:
    while True:
        packet = await link.read_framed(wire.HEADER_SIZE, wire.packet_size)
        for message in wire.Packet(packet).messages:
            yield message
