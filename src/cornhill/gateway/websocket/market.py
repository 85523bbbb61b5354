"""`/v1/ws/market`: a snapshot of each subscribed book, then every trade and change, in order."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

from aiohttp import WSCloseCode, WSMsgType, web
from msgspec import Meta, Struct

from cornhill.access.policies import Rights
from cornhill.gateway.messages import reader
from cornhill.gateway.rest.requests import AUTHORIZATION, bearer_token, client_certificate
from cornhill.gateway.websocket.audience import Audience
from cornhill.gateway.websocket.sockets import Socket, frame
from cornhill.gateway.websocket.topics import Topics
from cornhill.marketdata.feed import Feed
from cornhill.model.codes import Code
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.requests import Symbol
from cornhill.model.streams import ErrorMessage, SnapshotMessage
from cornhill.model.terms import Phase
from cornhill.venue.venue import Venue

MAX_BEHIND = 10_000

Names = Annotated[list[Symbol], Meta(max_length=10_000)]


class Subscription(Struct, forbid_unknown_fields=True):
    op: Literal["subscribe", "unsubscribe"]
    symbols: Names | None = None
    quotes: Names | None = None
    indices: Names | None = None
    contracts: Names | None = None
    id: str | int | None = None
    """Many clients number every message. It is not echoed."""

    def __post_init__(self) -> None:
        if all(each is None for each in (self.symbols, self.quotes, self.indices, self.contracts)):
            raise ValueError("name at least one of symbols, quotes, indices or contracts")


_read = reader(Subscription)


class Channel(Audience):
    """One market's book and trades."""

    def __init__(self, venue: Venue, symbol: str, feed: Feed) -> None:
        super().__init__(venue, symbol)
        self.feed = feed
        self.publisher = venue.publisher

    def opening(self) -> list[object]:
        book = self.feed.book()
        snapshot = SnapshotMessage(book.symbol, book.seq, book.bids, book.asks, book.checksum)
        phase = self.publisher.announce_phase(book.symbol)
        return [snapshot] if phase.phase is Phase.OPEN else [snapshot, phase]

    def join(self, socket: Socket) -> None:
        super().join(socket)
        self.publisher.follow(self.feed.market.symbol, self.outbox.send)

    def leave(self, socket: Socket) -> None:
        super().leave(socket)
        if not self.members:
            self.publisher.unfollow(self.feed.market.symbol, self.outbox.send)


class Subscriber(NamedTuple):
    rights: Callable[[], Rights]
    """Raises `Refusal` once its token has expired or been revoked."""
    joined: set[Audience]


class MarketStream:
    def __init__(self, venue: Venue) -> None:
        self.sockets: dict[Socket, Subscriber] = {}
        self._venue = venue
        self._channels: dict[str, Channel] = {}
        self._topics = Topics(venue)
        venue.policies.watchers.append(self._check_policies)
        venue.publisher.resynchronisers.append(self._resynchronise)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        subscriber = Subscriber(self._rights(request), set())
        subscriber.rights().require(Action.MARKETS_READ)
        socket = Socket(request, MAX_BEHIND)
        await socket.response.prepare(request)
        self.sockets[socket] = subscriber
        try:
            async for message in socket.response:
                if message.type is WSMsgType.ERROR:
                    break
                try:
                    self._subscribe(socket, subscriber, _read(message.data))
                except Refusal as refused:
                    socket.write(frame(ErrorMessage(refused.problem)), 1)
                with suppress(Refusal):  # a venue that has failed closes every socket
                    await self._venue.durable()  # so that one client holds one request's snapshots
        finally:
            del self.sockets[socket]
            for channel in subscriber.joined:
                channel.leave(socket)
        return socket.response

    def check_tokens(self) -> None:
        for socket, subscriber in self.sockets.items():
            try:
                subscriber.rights()
            except Refusal as refused:
                socket.close(WSCloseCode.POLICY_VIOLATION, refused.problem.detail)

    def _check_policies(self) -> None:
        for socket, subscriber in self.sockets.items():
            try:
                for symbol in [None, *(channel.symbol for channel in subscriber.joined)]:
                    subscriber.rights().require(Action.MARKETS_READ, symbol)
            except Refusal as refused:
                socket.close(WSCloseCode.POLICY_VIOLATION, refused.problem.detail)

    def _rights(self, request: web.BaseRequest) -> Callable[[], Rights]:
        if AUTHORIZATION not in request.headers:
            return lambda: self._venue.policies.anonymous
        token, certificate = bearer_token(request), client_certificate(request)
        return lambda: self._venue.callers.identify(token, None, certificate).rights

    def _subscribe(self, socket: Socket, subscriber: Subscriber, request: Subscription) -> None:
        channels: list[Audience] = [
            *map(self._channel, dict.fromkeys(request.symbols or ())),
            *map(self._topics.quote, dict.fromkeys(request.quotes or ())),
            *map(self._topics.index, dict.fromkeys(request.indices or ())),
            *map(self._topics.contract, dict.fromkeys(request.contracts or ())),
        ]
        if request.op == "unsubscribe":
            for channel in channels:
                subscriber.joined.discard(channel)
                channel.leave(socket)
            return
        for channel in channels:
            subscriber.rights().require(Action.MARKETS_READ, channel.symbol)
        for channel in channels:
            subscriber.joined.add(channel)
            channel.join(socket)

    def _channel(self, symbol: str) -> Channel:
        if symbol not in self._channels:
            feed = self._venue.publisher.market_data.feeds.get(symbol)
            if feed is None:
                raise refusal(Code.UNKNOWN_SYMBOL, f"there is no market {symbol}")
            self._channels[symbol] = Channel(self._venue, symbol, feed)
        return self._channels[symbol]

    def _resynchronise(self) -> None:
        self._channels = {}
        for socket in self.sockets:
            socket.close(WSCloseCode.INTERNAL_ERROR, "connect and subscribe again")
