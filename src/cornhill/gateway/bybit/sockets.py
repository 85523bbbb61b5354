"""The WebSockets: login, subscriptions and pings. A socket closes once it loses a right it uses."""

import secrets
from contextlib import suppress
from functools import partial
from typing import Annotated, Final

from aiohttp import WSCloseCode, WSMsgType, web
from msgspec import Meta, Struct

from cornhill.access.policies import Rights
from cornhill.gateway.bybit.codes import ret_code
from cornhill.gateway.bybit.instruments import Category, Instruments
from cornhill.gateway.bybit.private import PRIVATE_TOPICS, AccountNews
from cornhill.gateway.bybit.signatures import Signatures
from cornhill.gateway.bybit.tickers import Tickers
from cornhill.gateway.bybit.topics import Topic, Topics
from cornhill.gateway.messages import Document, reader
from cornhill.gateway.websocket import market, private
from cornhill.gateway.websocket.sockets import Outbox, Socket
from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.listing import Listing
from cornhill.model.policies import Action
from cornhill.model.records import Audit
from cornhill.model.refusals import Refusal, refusal
from cornhill.venue.venue import Venue

MAX_TOPICS: Final = 2_000
"""Of one socket."""


class Operation(Struct):
    op: str
    req_id: Annotated[str, Meta(max_length=256)] | int = ""
    args: Annotated[list[str | int], Meta(max_length=MAX_TOPICS)] = []


_read = reader(Operation)


class Sockets:
    def __init__(
        self, venue: Venue, instruments: Instruments, tickers: Tickers, signatures: Signatures
    ) -> None:
        self.venue = venue
        self.instruments = instruments
        self.signatures = signatures
        self.topics = Topics(venue, instruments, tickers)
        self.visits: set[Visit] = set()
        venue.policies.watchers.append(self._check_rights)
        venue.publisher.observers.append(self._observe)
        venue.publisher.resynchronisers.append(self._resynchronise)

    async def handle(
        self, category: Category | None, request: web.BaseRequest
    ) -> web.StreamResponse:
        """The private socket has no category."""
        socket = Socket(request, market.MAX_BEHIND if category else private.MAX_BEHIND)
        await socket.response.prepare(request)
        visit = Visit(self, socket, category)
        self.visits.add(visit)
        try:
            async for message in socket.response:
                if message.type is WSMsgType.ERROR:
                    break
                visit.answer(message.data)
                with suppress(Refusal):  # a venue that has failed closes every socket
                    await self.venue.durable()  # so that one client holds one request's snapshots
        finally:
            self.visits.discard(visit)
            visit.leave()
        return socket.response

    def _check_rights(self) -> None:
        for visit in self.visits:
            visit.check_rights()

    def _observe(self, event: Event) -> None:
        if isinstance(event, Audit) and event.kind == "key":
            self._check_rights()
        elif isinstance(event, Listing):
            for visit in self.visits:
                if any(topic.is_outdated_by(event) for topic in visit.joined.values()):
                    visit.end(WSCloseCode.SERVICE_RESTART, "a market has changed: load them again")

    def _resynchronise(self) -> None:
        self.topics.forget()
        for visit in self.visits:
            visit.socket.close(WSCloseCode.INTERNAL_ERROR, "connect and subscribe again")


class Visit:
    """One socket. A public one may log in too, where market data is not for everyone."""

    def __init__(self, sockets: Sockets, socket: Socket, category: Category | None) -> None:
        self.socket = socket
        self.joined: dict[str, Topic] = {}
        self._sockets = sockets
        self._category = category
        self._outbox = Outbox(sockets.venue.committer, socket.write)
        self._id = secrets.token_hex(8)
        self._key_id = ""
        self._news: AccountNews | None = None

    def answer(self, document: Document) -> None:
        operation = Operation("")
        try:
            operation = _read(document)
            self._run(operation)
        except Refusal as refused:
            self._sockets.venue.monitor.refused(refused.problem.code)
            self._reply(operation, str(refused), success=False, retCode=ret_code(refused))

    def check_rights(self) -> None:
        try:
            rights = self._rights()
            for topic in self.joined.values():
                rights.require(Action.MARKETS_READ, topic.symbol)
            for name in self._news.topics if self._news else ():
                rights.require(PRIVATE_TOPICS[name])
        except Refusal as refused:
            self.end(WSCloseCode.POLICY_VIOLATION, refused.problem.detail)

    def end(self, code: WSCloseCode, reason: str) -> None:
        """It gets what it is owed of its account's news, and nothing later."""
        self.leave()
        self._outbox.then(partial(self.socket.close, code, reason))

    def leave(self) -> None:
        self._unsubscribe(list(self.joined))
        if self._news is not None:
            self._news.end()

    def _run(self, operation: Operation) -> None:
        names = list(dict.fromkeys(map(str, operation.args)))
        match operation.op:
            case "ping":
                self._reply(operation, "pong")
            case "auth":
                self._log_in(operation)
            case "subscribe" if self._category is not None:
                self._subscribe_to_markets(operation, self._category, names)
            case "subscribe":
                self._subscribe_to_account(operation, names)
            case "unsubscribe":
                self._unsubscribe(names)
                self._reply(operation)
            case _:
                raise refusal(Code.MALFORMED, "op is auth, subscribe, unsubscribe or ping")

    def _log_in(self, operation: Operation) -> None:
        sockets = self._sockets
        if self._key_id or len(operation.args) != 3:
            raise refusal(Code.MALFORMED, "log in once, with the args key, expires and signature")
        key_id, expires, signature = map(str, operation.args)
        account = sockets.signatures.of_login(key_id, expires, signature).account
        self._key_id = key_id
        self._reply(operation)
        if self._category is None:
            self._news = AccountNews(sockets.venue, sockets.instruments, account, self._outbox.send)
        self.check_rights()

    def _subscribe_to_markets(
        self, operation: Operation, category: Category, names: list[str]
    ) -> None:
        """To all of them, or none. Subscribing again sends a new snapshot."""
        topics, rights = self._sockets.topics, self._rights()
        rights.require(Action.MARKETS_READ)
        if len(self.joined.keys() | names) > MAX_TOPICS:
            raise refusal(Code.MALFORMED, f"a socket has at most {MAX_TOPICS} topics")
        found = [topics.find(category, name) for name in names]
        for topic in found:
            rights.require(Action.MARKETS_READ, topic.symbol)
        self._reply(operation)
        for topic in found:
            self.joined[topic.name] = topic
            topics.join(topic, self.socket)

    def _subscribe_to_account(self, operation: Operation, names: list[str]) -> None:
        if self._news is None:
            raise refusal(Code.UNAUTHENTICATED, "send auth first")
        for name in names:
            if name not in PRIVATE_TOPICS:
                detail = f"there is no topic {name[:200]}: use order, execution, position or wallet"
                raise refusal(Code.MALFORMED, detail)
            self._rights().require(PRIVATE_TOPICS[name])
        self._reply(operation)
        self._news.topics.update(names)

    def _unsubscribe(self, names: list[str]) -> None:
        for name in self.joined.keys() & names:
            self._sockets.topics.leave(self.joined.pop(name), self.socket)
        if self._news is not None:
            self._news.topics.difference_update(names)

    def _rights(self) -> Rights:
        if self._key_id:
            return self._sockets.signatures.caller(self._key_id).rights
        return self._sockets.venue.policies.anonymous

    def _reply(self, operation: Operation, text: str = "", **fields: object) -> None:
        about = {"op": operation.op[:64], "req_id": operation.req_id, "conn_id": self._id}
        self._outbox.send({"success": True, "ret_msg": text, **about, **fields})
