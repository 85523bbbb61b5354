"""`/v1/ws/private`: an account's orders, fills, positions, margin and balances, and order entry."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from aiohttp import WSCloseCode, WSMsgType, web

from cornhill.access.callers import Caller
from cornhill.gateway.desk import Desk
from cornhill.gateway.rest.requests import ACCOUNT, bearer_token, client_certificate, read_query
from cornhill.gateway.rest.routing import Cursor, Fields
from cornhill.gateway.websocket.operations import Operations
from cornhill.gateway.websocket.sockets import Outbox, Socket, frame
from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.policies import Action
from cornhill.model.records import Audit
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reporting import fill_report, order_report
from cornhill.model.streams import (
    BalanceMessage,
    DeleveragingMessage,
    FillMessage,
    MarginMessage,
    OrderMessage,
    PositionMessage,
    Resumed,
    SettlementMessage,
)
from cornhill.store.queries import MAX_CHANGES, Changes, ChangesOf
from cornhill.venue import queries
from cornhill.venue.derivatives import margin_queries
from cornhill.venue.venue import Venue

MAX_BEHIND = 200_000
MAX_HELD = 20_000
"""With this many messages waiting for the disk, a client's next request waits too."""

_ERROR = WSMsgType.ERROR  # an enum's members are slow to look up


class Options(Fields, kw_only=True):
    access_token: str | None = None
    account: str | None = None
    """The account's label, for a browser, which cannot set a header."""
    after: Cursor | None = None
    """First send what happened after this sequence."""
    from_now: bool = False
    """Resume after the present sequence, which tells the client what that is."""
    stream: bool = True
    """False is for order entry alone."""
    cancel_on_disconnect: bool = False
    """The orders placed through this socket are cancelled when it ends."""

    @property
    def actions(self) -> list[Action]:
        """What the socket needs in order to open, and to stay open."""
        if self.stream or self.from_now or self.after is not None:
            return [Action.ORDERS_READ, Action.ACCOUNT_READ]
        return [Action.ORDERS_WRITE]


class Session:
    def __init__(
        self, venue: Venue, socket: Socket, identify: Callable[[], Caller], actions: list[Action]
    ) -> None:
        self.socket = socket
        self.outbox = Outbox(venue.committer, self._deliver)
        self.backlog: list[tuple[bytes, int]] | None = []
        """What is published before the socket is open and caught up."""
        self._actions = actions
        self._has_ended = False
        self._identify = identify

    def caller(self) -> Caller | None:
        """None once its token has expired or been revoked: it gets what it is owed, and closes."""
        try:
            return None if self._has_ended else self._identify()
        except Refusal as refused:
            self._end(refused)
            return None

    def check_policies(self) -> None:
        if (caller := self.caller()) is not None:
            try:
                for action in self._actions:
                    caller.rights.require(action)
            except Refusal as refused:
                self._end(refused)

    def go_live(self, missed: list[object]) -> None:
        backlog, self.backlog = self.backlog or [], None
        for frames, count in [(frame(*missed), len(missed)), *backlog]:
            self.socket.write(frames, count)

    def _end(self, refused: Refusal) -> None:
        self._has_ended = True
        reason = refused.problem.detail
        self.outbox.then(partial(self.socket.close, WSCloseCode.POLICY_VIOLATION, reason))

    def _deliver(self, frames: bytes, count: int) -> None:
        if self.backlog is None:
            self.socket.write(frames, count)
        else:
            self.backlog.append((frames, count))


class PrivateStream:
    def __init__(self, venue: Venue, desk: Desk) -> None:
        self.sessions: set[Session] = set()
        self.is_draining = False
        """While the server stops, it answers what it has begun and begins nothing more."""
        self._venue = venue
        self._desk = desk
        venue.policies.watchers.append(self._check_policies)
        venue.publisher.observers.append(self._observe)
        venue.publisher.resynchronisers.append(self._resynchronise)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        options: Options = read_query(request, Options)
        token = options.access_token or bearer_token(request)
        label = request.headers.get(ACCOUNT, options.account)
        identify = partial(self._venue.callers.identify, token, label, client_certificate(request))
        caller = identify()
        for action in options.actions:
            caller.rights.require(action)
        self._desk.open_account(caller)

        session = Session(self._venue, Socket(request, MAX_BEHIND), identify, options.actions)
        name = secrets.token_hex(8) if options.cancel_on_disconnect else ""
        self.sessions.add(session)
        if options.stream:
            self._venue.publisher.accounts.attend(caller.account, session.outbox.send)
        try:
            after = self._venue.state.step.sequence if options.from_now else options.after
            missed = await self._missed(caller.account, after)
            await session.socket.response.prepare(request)
            session.go_live(missed)
            await self._serve(session, name)
        finally:
            self.sessions.discard(session)
            self._venue.publisher.accounts.unattend(caller.account, session.outbox.send)
            if name:
                self._venue.end_session(caller.account, name)
        return session.socket.response

    def check_tokens(self) -> None:
        for session in self.sessions:
            session.caller()

    async def _serve(self, session: Session, name: str) -> None:
        operations = Operations(self._desk, session.caller, session.outbox.send, name)
        async for message in session.socket.response:
            if message.type is _ERROR:
                break
            if not self.is_draining:
                await operations.run(message.data)
            if session.outbox.held >= MAX_HELD:
                with suppress(Refusal):  # a venue that has failed closes every socket
                    await self._venue.durable()

    async def _missed(self, account: str, after: int | None) -> list[object]:
        """Each fill and payment since `after`; then what has changed, or is held, as it stands."""
        if after is None:
            return []
        venue, until = self._venue, self._venue.state.step.sequence
        if after > until:
            raise refusal(Code.MALFORMED, f"sequence {after} has not happened yet")
        balances = queries.balances(venue.state, account)
        positions = {each.symbol: each for each in margin_queries.positions(venue.state, account)}
        changes = await venue.ask(ChangesOf(account, after, until))
        if changes.is_too_many:
            detail = f"over {MAX_CHANGES} changes were missed: connect afresh and read them by HTTP"
            raise refusal(Code.TOO_LATE, detail)
        markets = venue.markets
        history: list[FillMessage | OrderMessage | MarginMessage] = [
            FillMessage(f.sequence, fill_report(f.trade, f.is_maker, markets[f.trade.symbol]))
            for f in changes.fills
        ]
        history += [
            OrderMessage(order.sequence, order_report(order, markets[order.terms.symbol]))
            for order in changes.orders
        ]
        history += changes.margin
        for symbol in _traded(changes) & venue.state.clearing.contracts.keys() - positions.keys():
            positions[symbol] = margin_queries.flat_position(venue.state, account, symbol)
        return [
            *sorted(history, key=lambda message: message.sequence),
            *(PositionMessage(until, positions[symbol]) for symbol in sorted(positions)),
            *(
                BalanceMessage(until, asset, b.total, b.held, b.credit)
                for asset, b in balances.items()
            ),
            Resumed(until),
        ]

    def _check_policies(self) -> None:
        for session in self.sessions:
            session.check_policies()

    def _observe(self, event: Event) -> None:
        if isinstance(event, Audit) and event.kind == "key":
            self.check_tokens()

    def _resynchronise(self) -> None:
        for session in self.sessions:
            session.socket.close(WSCloseCode.INTERNAL_ERROR, "connect again and resume")


def _traded(changes: Changes) -> set[str]:
    """The markets in which a position may have closed."""
    symbols = {fill.trade.symbol for fill in changes.fills}
    for message in changes.margin:
        if isinstance(message, DeleveragingMessage):
            symbols.add(message.deleveraging.symbol)
        elif isinstance(message, SettlementMessage):
            symbols.add(message.settlement.symbol)
    return symbols
