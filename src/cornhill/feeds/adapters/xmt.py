"""TMX's binary feeds: QuantumFeed quotes and orders, and Alpha's level 1, in XMT frames.

Each stream is numbered on its own. Lost messages are asked for, and come back, in a TCP session.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import cast

from cornhill.feeds.adapter import Adapter, Recording
from cornhill.feeds.adapters.listing_reader import ListingReader
from cornhill.feeds.books.listings import Listings
from cornhill.feeds.books.quantumfeed import LEVEL_1, LEVEL_2, PRICE_UNIT, QuantumFeed
from cornhill.feeds.events import Sink
from cornhill.feeds.recordings.captures import replay_datagrams
from cornhill.feeds.transport.addresses import legs
from cornhill.feeds.transport.arbiter import Batch, Missing
from cornhill.feeds.transport.datagrams import Inbox, follow_datagrams
from cornhill.feeds.transport.repair import (
    HEARTBEAT_SECONDS,
    Refused,
    RepairLink,
    ask_forever,
    over_tcp,
)
from cornhill.feeds.transport.tasks import together
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed
from cornhill.wire import xmt as wire

_HEARTBEAT_MS = 1000 * HEARTBEAT_SECONDS


async def _follow(is_alpha_level_1: bool, feed: Feed, secret: str | None, sink: Sink) -> None:
    reader = _Reader(feed, sink, is_alpha_level_1)
    recover = over_tcp(feed, partial(_recover, _session(feed), reader))
    await follow_datagrams(feed, reader, sink, recover=recover)


def _replay(is_alpha_level_1: bool, recording: Recording, sink: Sink) -> None:
    replay_datagrams(recording.messages, _Reader(None, sink, is_alpha_level_1), sink, "XMT")


def _check(feed: Feed) -> None:
    legs(feed, "udp")
    _session(feed)


XMT = Adapter(partial(_follow, False), partial(_replay, False), _check)
ALPHA_L1 = Adapter(partial(_follow, True), partial(_replay, True), _check)


class _Reader(ListingReader):
    price_unit = PRICE_UNIT
    silence_seconds = 60
    request_limit = 10_000

    def __init__(self, feed: Feed | None, sink: Sink, is_alpha_level_1: bool) -> None:
        super().__init__(feed, sink)
        self._is_alpha_level_1 = is_alpha_level_1

    def split(self, datagram: bytes) -> list[Batch]:
        frame = wire.Frame(datagram)
        return [Batch(first, bodies, id, frame.session) for id, first, bodies in frame.runs()]

    def name(self, stream: int) -> str:
        return wire.stream_name(stream)

    def interpreter(self, listings: Listings) -> Callable[[bytes], None]:
        return QuantumFeed(listings, self._is_alpha_level_1).apply

    def has_orders(self, messages: list[bytes]) -> bool | None:
        kinds = {body[2] for body in messages}
        if self._is_alpha_level_1 or kinds & LEVEL_1:
            return False
        return True if kinds & LEVEL_2 else None


def _session(feed: Feed) -> int:
    """The id that the venue gave this client's recovery session."""
    text = feed.session or "0"
    if not (text.isascii() and text.isdigit() and int(text) < 1 << 32):
        raise CornhillError(f"session is {text!r}: give the number that TMX assigned for recovery")
    return int(text)


async def _recover(
    session: int,
    reader: _Reader,
    link: RepairLink,
    missing: Missing,
    requests: asyncio.Queue[Missing],
    inbox: Inbox,
) -> None:
    feed_sessions: dict[int, int] = {}

    def request(missing: Missing) -> bytes:
        feed_session = feed_sessions[missing.stream] = cast(int, missing.session)
        last = missing.first + missing.length - 1
        return wire.replay_request(session, feed_session, missing.stream, missing.first, last)

    async def take_answers() -> None:
        while (frame := await _next_frame(link)).kind != wire.LOGOUT:
            if frame.kind == wire.ACK and (runs := frame.runs()) and runs[0][0] in feed_sessions:
                inbox.put(frame.in_session(feed_sessions[runs[0][0]]))
                await asyncio.sleep(0)  # a long answer must not overflow the inbox
        raise ConnectionResetError

    await link.send(wire.login(session, _HEARTBEAT_MS))
    reply = await _next_frame(link)
    if reply.kind != wire.LOGIN_REPLY:
        raise Refused(f"the recovery server refused session {session}: check the feed's session")
    reader.request_limit = min(_Reader.request_limit, reply.replay_limit() or _Reader.request_limit)
    try:
        heartbeats = link.beat(wire.heartbeat(session, _HEARTBEAT_MS))
        await together(ask_forever(link, missing, requests, request), take_answers(), heartbeats)
    except asyncio.CancelledError:
        link.writer.write(wire.logout(session))
        raise


async def _next_frame(link: RepairLink) -> wire.Frame:
    return wire.Frame(await link.read_framed(wire.PREFIX_SIZE, wire.frame_size))
