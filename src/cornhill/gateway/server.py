"""One environment's routes and WebSockets, with its health and status."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import structlog
from aiohttp import WSCloseCode, web
from msgspec import Struct, structs

from cornhill.access.sign_on import SignOn
from cornhill.gateway import console
from cornhill.gateway.bybit.api import Bybit
from cornhill.gateway.cluster import Elsewhere, Usher, handover_route
from cornhill.gateway.desk import Desk
from cornhill.gateway.fix.acceptor import Acceptor
from cornhill.gateway.fix.admin import fix_routes
from cornhill.gateway.rest import (
    account,
    admin,
    clearing,
    definition,
    events,
    feeds,
    indices,
    keys,
    limits,
    margin,
    market,
    openapi,
    options,
    orders,
    participants,
    phases,
    policies,
    previous_days,
)
from cornhill.gateway.rest.api import Api
from cornhill.gateway.rest.routing import NO_POLICY, Call, Route
from cornhill.gateway.rest.sessions import Sessions
from cornhill.gateway.tracing import trace
from cornhill.gateway.websocket.market import MarketStream
from cornhill.gateway.websocket.ops import OpsStream
from cornhill.gateway.websocket.private import PrivateStream
from cornhill.gateway.websocket.sockets import Socket, frame
from cornhill.model import build
from cornhill.model.codes import Code
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, problem_report, refusal
from cornhill.model.streams import Heartbeat
from cornhill.model.times import to_text
from cornhill.store.queries import Receiver
from cornhill.venue.monitor import trace_id
from cornhill.venue.sequencer import QUEUE_SIZE
from cornhill.venue.venue import Venue

if TYPE_CHECKING:
    from cornhill.venue.leadership import Leadership

HEARTBEAT_SECONDS = 5
STALE_SECONDS = 5
"""A node that has not heard from its cluster's journal for this long closes its sockets."""

log = structlog.get_logger()


class Health(Struct):
    status: str
    build: str
    compiled: bool
    active_connections: int


class Status(Struct):
    """Each lag counts confirmed commands still to be taken in. A relay's is null without one."""

    name: str
    time: str
    is_leader: bool
    sequence: int
    queue_room: int
    store_up: bool
    store_lag: int
    bus_lag: int | None
    audit_lag: int | None
    dead_letters: int
    observations_dropped: int
    subscribers: int
    private_sockets: int
    publishing_errors: int
    pricing_errors: int


class Gateway:
    def __init__(
        self, venue: Venue, sign_on: SignOn | None = None, leadership: "Leadership | None" = None
    ) -> None:
        desk = Desk(venue)
        self.name = venue.name
        self._venue = venue
        self._leadership = leadership
        self._usher = None if leadership is None else Usher(leadership)
        self._pages = console.handlers()
        self._market = MarketStream(venue)
        self._private = PrivateStream(venue, desk)
        self._ops = OpsStream(venue)
        self.fix = Acceptor(desk)
        self._streams = {
            **self._pages,
            "/v1/ws/market": self._market.handle,
            "/v1/ws/private": self._private.handle,
            "/v1/ws/ops": self._ops.handle,
        }
        self._bybit = Bybit(desk, self._usher)
        self._handlers = self._streams | self._bybit.handlers()
        self.routes = [
            Route("GET", "/v1/health", NO_POLICY, self.get_health, reflects_state=False),
            Route("GET", "/v1/health/ready", NO_POLICY, self.get_readiness, reflects_state=False),
            Route("GET", "/v1/health/leader", NO_POLICY, self.get_leadership, reflects_state=False),
            Route("GET", "/openapi.json", NO_POLICY, self.get_openapi, reflects_state=False),
            *market.routes,
            *orders.routes,
            *account.routes,
            *keys.routes,
            *admin.routes,
            *definition.routes,
            *events.routes,
            *feeds.routes,
            *indices.routes,
            *limits.routes,
            *margin.routes,
            *clearing.routes,
            *options.routes,
            *participants.routes,
            *phases.routes,
            *policies.routes,
            *previous_days.routes,
            *fix_routes(self.fix),
            *Sessions(venue, sign_on).routes,
            handover_route(leadership),
            Route("GET", "/metrics", Action.VENUE_READ, self.get_metrics, reflects_state=False),
            Route(
                "GET", "/v1/admin/status", Action.VENUE_READ, self.get_status, reflects_state=False
            ),
        ]
        self._document = cache(lambda: openapi.document(self.routes, build.VERSION))
        self._api = Api(venue, desk, self.routes, self._usher)
        if leadership is not None:
            leadership.drains.append(self._drain)

    @property
    def has_failed(self) -> bool:
        return self._venue.committer.failure.done()

    def start(self, count_connections: Callable[[], int]) -> None:
        self._count_connections = count_connections
        self._pulsing = asyncio.create_task(self._pulse())

    async def stop(self) -> None:
        """Close every socket, once it has what it is owed."""
        self._pulsing.cancel()
        self._api.is_draining = True
        await self._close_sockets("the exchange is stopping")

    def get_health(self, call: Call) -> Health:
        """200 once the exchange is ready."""
        if self.has_failed:
            raise refusal(Code.RISK_UNAVAILABLE, "the exchange has stopped")
        if self._leadership is not None and not self._leadership.is_ready:
            raise refusal(Code.RISK_UNAVAILABLE, "this node is joining its cluster")
        return Health("ok", build.VERSION, build.IS_COMPILED, self._count_connections())

    def get_readiness(self, call: Call) -> Health:
        """200 while the exchange can take an order: it is not stopping, and its queue has room."""
        if self._private.is_draining or self._venue.sequencer.queued() >= QUEUE_SIZE:
            raise refusal(Code.RISK_UNAVAILABLE, "the exchange is stopping, or its queue is full")
        if self._leadership and (self._leadership.is_leaving or not self._leadership.is_current):
            raise refusal(Code.RISK_UNAVAILABLE, "this node is leaving, or lacks the journal's end")
        return self.get_health(call)

    def get_leadership(self, call: Call) -> Health:
        """200 only on the node that takes orders. For load balancers."""
        if not self._venue.is_leading():
            raise refusal(Code.RISK_UNAVAILABLE, "this node is not the leader")
        return self.get_health(call)

    def get_metrics(self, call: Call) -> bytes:
        """Prometheus metrics."""
        from cornhill.gateway.metrics import scrape  # most servers start without needing it

        venue = self._venue
        healths = [venue.feeds.health(feed) for feed in venue.state.feeds.values()]
        return scrape(venue, structs.asdict(self.get_status(call)), healths)

    def get_openapi(self, call: Call) -> dict[str, Any]:
        """This document."""
        return self._document()

    def get_status(self, call: Call) -> Status:
        """The sequence, lags, queue room and subscribers."""
        venue = self._venue
        return Status(
            name=venue.name,
            time=to_text(venue.now_ns()),
            is_leader=venue.is_leading(),
            sequence=venue.committer.sequence,
            queue_room=max(QUEUE_SIZE - venue.sequencer.queued(), 0),
            store_up=venue.history.is_up,
            store_lag=max(venue.committer.sequence - venue.history.sequence, 0),
            bus_lag=venue.history.relay_lag(Receiver.BUS, venue.committer.sequence),
            audit_lag=venue.history.relay_lag(Receiver.AUDIT, venue.committer.sequence),
            dead_letters=venue.history.dead_letters,
            observations_dropped=venue.history.observations.dropped,
            subscribers=len(self._market.sockets),
            private_sockets=len(self._private.sessions),
            pricing_errors=venue.pricing.pricer.errors,
            publishing_errors=venue.publisher.errors + venue.committer.publishing_errors,
        )

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        trace(request)
        path = request.rel_url.raw_path
        try:
            if self._usher is not None and path in self._streams and path not in self._pages:
                is_public = path == "/v1/ws/market"
                await (self._usher.require_current() if is_public else self._usher.require_leader())
            return await self._handlers.get(path, self._api.handle)(request)
        except Elsewhere as elsewhere:
            return elsewhere.redirect(request)
        except Refusal as refused:
            problem = refused.problem
        except web.HTTPException:
            problem = problem_report(Code.MALFORMED, "this route is a WebSocket: ask to upgrade")
        except ConnectionError:
            raise
        except Exception:
            # The path only: a query may hold a token.
            log.exception("request failed", path=request.path, trace={"id": trace_id.get()})
            problem = problem_report(Code.OUTCOME_UNKNOWN, "the request hit a bug, which is logged")
        return await self._api.refuse(request, problem)

    def _sockets(self) -> list[Socket]:
        private = [each.socket for each in self._private.sessions if each.backlog is None]
        return [*self._market.sockets, *private, *self._ops.sockets]

    async def _pulse(self) -> None:
        for second in itertools.count(1):
            await asyncio.sleep(1)
            self._private.check_tokens()
            self._market.check_tokens()
            if self._leadership and self._leadership.silent_seconds > STALE_SECONDS:
                for socket in [*self._sockets(), *self._bybit.sockets()]:
                    socket.close(WSCloseCode.TRY_AGAIN_LATER, "this node cannot reach the journal")
            if second % HEARTBEAT_SECONDS == 0:
                heartbeat = frame(Heartbeat(to_text(self._venue.now_ns())))
                for socket in self._sockets():
                    socket.write(heartbeat, 1)

    async def _drain(self) -> None:
        """Before a handover. Each client gets what it is owed, and then finds the new leader."""
        reason = "another node takes over"
        for visit in list(self.fix.visits.values()):
            visit.end(reason)
        await self._close_sockets(reason)
        for session in self._private.sessions:  # those that were still opening
            session.socket.close(WSCloseCode.GOING_AWAY, reason)
        self._private.is_draining = False

    async def _close_sockets(self, reason: str) -> None:
        self._private.is_draining = True
        with suppress(Refusal):
            await self._venue.durable()
        for socket in [*self._sockets(), *self._bybit.sockets()]:
            socket.close(WSCloseCode.GOING_AWAY, reason)
