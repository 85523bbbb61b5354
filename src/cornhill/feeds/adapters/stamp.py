"""TMX's ASCII feeds: the consolidated quote, and each venue's own quotes or orders.

Lost packets are asked for over TCP, one connection a request, and come back over UDP.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cornhill.feeds.adapter import Adapter, Recording
from cornhill.feeds.adapters.listing_reader import ListingReader
from cornhill.feeds.books.listings import Listings
from cornhill.feeds.books.stamp import BOOK_CLASSES, PRICE_UNIT, Stamp
from cornhill.feeds.events import Sink
from cornhill.feeds.recordings.captures import replay_datagrams
from cornhill.feeds.transport.arbiter import Batch, Missing
from cornhill.feeds.transport.datagrams import Inbox, follow_datagrams
from cornhill.feeds.transport.repair import Refused, RepairLink, over_tcp, reply_addresses
from cornhill.model.sources import Feed
from cornhill.wire import stamp as wire


async def _follow(is_consolidated: bool, feed: Feed, secret: str | None, sink: Sink) -> None:
    reader = _Reader(feed, sink, is_consolidated)
    recover = over_tcp(feed, _ask)
    await follow_datagrams(feed, reader, sink, recover=recover, also=reply_addresses(feed))


def _replay(is_consolidated: bool, recording: Recording, sink: Sink) -> None:
    replay_datagrams(recording.messages, _Reader(None, sink, is_consolidated), sink, "STAMP")


def _check(feed: Feed) -> None:
    reply_addresses(feed)


STAMP_CBBO = Adapter(partial(_follow, True), partial(_replay, True), _check)
STAMP_QUOTES = Adapter(partial(_follow, False), partial(_replay, False), _check)


class _Reader(ListingReader):
    price_unit = PRICE_UNIT
    silence_seconds = 150  # heartbeats have been seen a minute apart
    last_number = wire.LAST_SEQUENCE
    request_limit = 20_000

    def __init__(self, feed: Feed | None, sink: Sink, is_consolidated: bool) -> None:
        super().__init__(feed, sink)
        self._is_consolidated = is_consolidated

    def split(self, datagram: bytes) -> list[Batch]:
        packet = wire.Packet(datagram)
        if packet.sequence:
            return [Batch(packet.sequence, [datagram])]
        if packet.kind == wire.HEARTBEAT:
            return [Batch(wire.after(packet.last_sent()), [])]
        return []

    def interpreter(self, listings: Listings) -> Callable[[bytes], None]:
        return Stamp(listings, self._is_consolidated).apply

    def has_orders(self, messages: list[bytes]) -> bool | None:
        if self._is_consolidated:
            return False
        for packet in map(wire.Packet, messages):
            if packet.kind != wire.STAMP:
                return False
            with suppress(ValueError):  # a part of a message may not show its class
                kind = wire.Message(packet.payload).get("6")
                if kind == "Quote" or kind in BOOK_CLASSES:
                    return kind != "Quote"
        return None


async def _ask(link: RepairLink, missing: Missing, _: asyncio.Queue[Missing], inbox: Inbox) -> None:
    await link.send(wire.recovery_request(missing.first, missing.first + missing.length - 1))
    if wire.is_denied(await link.read(wire.REPLY_SIZE)):
        raise Refused("the retransmission server denies this host: ask the venue to admit it")
