"""One request's way: route, signature, policy, input, handler, the wait for the disk, answer.

As on Bybit, a refusal is HTTP 200 with a `retCode`. Its `retMsg` begins with the catalog's name.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Final, get_args

from aiohttp import web

from cornhill.gateway.bybit import account, batches, history, market, orders
from cornhill.gateway.bybit.calls import Call
from cornhill.gateway.bybit.codes import as_refusal, ret_code
from cornhill.gateway.bybit.instruments import Category, Instruments
from cornhill.gateway.bybit.rows import Row
from cornhill.gateway.bybit.signatures import KEY, Signatures, real_ms
from cornhill.gateway.bybit.sockets import Sockets
from cornhill.gateway.bybit.tickers import Tickers
from cornhill.gateway.cluster import Usher
from cornhill.gateway.desk import Desk
from cornhill.gateway.messages import encode
from cornhill.gateway.rest.requests import parse_body, read_query, receive_body
from cornhill.gateway.rest.routing import Route
from cornhill.gateway.websocket.sockets import Socket
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.refusals import Refusal, refusal

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

_ROUTES: Final = [*market.routes, *orders.routes, *batches.routes, *history.routes, *account.routes]
_UNSIGNED: Final = frozenset(market.routes)


class Bybit:
    def __init__(self, desk: Desk, usher: Usher | None) -> None:
        venue = self._venue = desk.venue
        self._desk = desk
        self._usher = usher
        self._instruments = Instruments(venue)
        self._tickers = Tickers(venue)
        self._signatures = Signatures(venue)
        self._sockets = Sockets(venue, self._instruments, self._tickers, self._signatures)

    def handlers(self) -> dict[str, Handler]:
        """By path."""
        return {
            **{route.path: partial(self._handle, route) for route in _ROUTES},
            **{f"/v5/public/{each}": partial(self._open, each) for each in get_args(Category)},
            "/v5/private": partial(self._open, None),
        }

    def sockets(self) -> list[Socket]:
        return [visit.socket for visit in self._sockets.visits]

    async def _open(
        self, category: Category | None, request: web.BaseRequest
    ) -> web.StreamResponse:
        await self._find_node(is_public=category is not None)
        return await self._sockets.handle(category, request)

    async def _find_node(self, is_public: bool) -> None:
        """In a cluster, any node serves market data, and sends all else to the leader."""
        if self._usher is not None:
            await (self._usher.require_current() if is_public else self._usher.require_leader())

    async def _handle(self, route: Route, request: web.BaseRequest) -> web.StreamResponse:
        call = Call(self._venue, self._desk, request, self._instruments, self._tickers)
        try:
            body = await self._body(route, request)
            await self._find_node(route in _UNSIGNED)
            self._admit(call, route, body)
            result = self._run(call, route, body)
            if route.is_async:
                result = await result
            reply = _envelope(0, "OK", result)
            await self._venue.durable()
            return route.replies.to(request, reply)
        except CornhillError as error:
            return await self._refuse(route, request, as_refusal(error))

    async def _body(self, route: Route, request: web.BaseRequest) -> bytes:
        if request.method != route.method:
            raise refusal(Code.METHOD_NOT_ALLOWED, f"this route takes {route.method}")
        if route.body is None:
            return b""
        if request.content.is_eof():
            return request.content.read_nowait()
        await self._find_node(is_public=False)
        self._signatures.credentials(request.headers.get(KEY, ""))  # no stranger is waited for
        return await receive_body(request)

    def _admit(self, call: Call, route: Route, body: bytes) -> None:
        if route not in _UNSIGNED or KEY in call.request.headers:
            call.caller = self._signatures.of_request(call.request, body)
        if route.action is not None:
            call.rights.require(route.action)

    def _run(self, call: Call, route: Route, body: bytes) -> Any:
        if route.body is None:
            self._venue.now_ns()  # so that no answer shows what a due timer is about to end
            return route.handler(call, read_query(call.request, route.query))
        try:
            fields = parse_body(route, body)
        except Refusal as refused:
            raise self._desk.unreadable(call.caller, refused) from None
        return route.handler(call, fields)

    async def _refuse(
        self, route: Route, request: web.BaseRequest, refused: Refusal
    ) -> web.StreamResponse:
        """It waits for the disk, since it may reflect the state, or follow some cancels."""
        if refused.problem.status != 503:
            try:
                await self._venue.durable()
            except Refusal as stopped:
                refused = stopped
        self._desk.told(refused)
        reply = _envelope(ret_code(refused), str(refused), {})
        if refused.problem.status in (405, 413, 503):  # for proxies and load balancers
            return web.json_response(body=reply, status=refused.problem.status)
        return route.replies.to(request, reply)


def _envelope(code: int, text: str, answer: Row | batches.Outcomes) -> bytes:
    result, extra = answer if isinstance(answer, batches.Outcomes) else (answer, {})
    return encode(
        {"retCode": code, "retMsg": text, "result": result, "retExtInfo": extra, "time": real_ms()}
    )
