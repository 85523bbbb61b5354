"""`/v1/ws/market`: a snapshot of each subscribed book, then every trade and change, in order."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from aiohttp import WSCloseCode, WSMsgType, web
from msgspec import Meta, Struct

from cornhill.gateway.messages import reader
from cornhill.gateway.websocket.sockets import Outbox, Socket, frame
from cornhill.marketdata.feed import Feed
from cornhill.model.codes import Code
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.requests import Symbol
from cornhill.model.streams import ErrorMessage, SnapshotMessage
from cornhill.model.terms import Phase
from cornhill.venue.venue import Venue

MAX_BEHIND = 10_000


class Subscription(Struct, forbid_unknown_fields=True):
    op: Literal["subscribe", "unsubscribe"]
    symbols: Annotated[list[Symbol], Meta(max_length=10_000)]
    id: str | int | None = None
    """Many clients number every message. It is not echoed."""


_read = reader(Subscription)


class Channel:
    """One market's subscribers. Each message is encoded once, however many they are."""

    def __init__(self, venue: Venue, feed: Feed) -> None:
        self.feed = feed
        self.publisher = venue.publisher
        self.outbox = Outbox(venue.committer, self._deliver)
        self.members: set[Socket] = set()
        self.ready: set[Socket] = set()  # those that have been sent their snapshot

    def join(self, socket: Socket) -> None:
        """Joining again sends a new snapshot, for a client that has lost its place."""
        book = self.feed.book()
        snapshot = SnapshotMessage(book.symbol, book.seq, book.bids, book.asks, book.checksum)
        phase = self.publisher.announce_phase(book.symbol)
        opening = [snapshot] if phase.phase is Phase.OPEN else [snapshot, phase]
        self.members.add(socket)
        self.feed.listener = self.outbox.send
        self.outbox.then(partial(self._start, socket, [frame(each) for each in opening]))

    def leave(self, socket: Socket) -> None:
        self.members.discard(socket)
        self.ready.discard(socket)
        if not self.members:
            self.feed.listener = None

    def _start(self, socket: Socket, frames: list[bytes]) -> None:
        if socket in self.members:
            socket.write(b"".join(frames), len(frames))
            self.ready.add(socket)

    def _deliver(self, frames: bytes, count: int) -> None:
        for socket in self.ready:
            socket.write(frames, count)


class MarketStream:
    def __init__(self, venue: Venue) -> None:
        self.sockets: set[Socket] = set()
        self._venue = venue
        self._channels: dict[str, Channel] = {}
        venue.publisher.resynchronisers.append(self._resynchronise)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        socket = Socket(request, MAX_BEHIND)
        await socket.response.prepare(request)
        joined: set[Channel] = set()
        self.sockets.add(socket)
        try:
            async for message in socket.response:
                if message.type is WSMsgType.ERROR:
                    break
                try:
                    self._subscribe(socket, joined, _read(message.data))
                except Refusal as refused:
                    socket.write(frame(ErrorMessage(refused.problem)), 1)
                with suppress(Refusal):  # a venue that has failed closes every socket
                    await self._venue.durable()  # so that one client holds one request's snapshots
        finally:
            self.sockets.discard(socket)
            for channel in joined:
                channel.leave(socket)
        return socket.response

    def _subscribe(self, socket: Socket, joined: set[Channel], request: Subscription) -> None:
        for channel in [self._channel(symbol) for symbol in dict.fromkeys(request.symbols)]:
            if request.op == "subscribe":
                joined.add(channel)
                channel.join(socket)
            else:
                channel.leave(socket)

    def _channel(self, symbol: str) -> Channel:
        if symbol not in self._channels:
            feed = self._venue.publisher.market_data.feeds.get(symbol)
            if feed is None:
                raise refusal(Code.UNKNOWN_SYMBOL, f"there is no market {symbol}")
            self._channels[symbol] = Channel(self._venue, feed)
        return self._channels[symbol]

    def _resynchronise(self) -> None:
        self._channels = {}
        for socket in self.sockets:
            socket.close(WSCloseCode.INTERNAL_ERROR, "connect and subscribe again")
