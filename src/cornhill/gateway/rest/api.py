"""One HTTP request's way: route, token, policy, input, handler, the wait for the disk, answer."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import web

from cornhill.gateway.cluster import Usher
from cornhill.gateway.desk import Desk
from cornhill.gateway.messages import encode
from cornhill.gateway.rest.keys import TOKEN_PATH, token_problem
from cornhill.gateway.rest.requests import (
    ACCOUNT,
    AUTHORIZATION,
    bearer_token,
    client_certificate,
    parse_body,
    read_query,
    receive_body,
)
from cornhill.gateway.rest.routing import Call, Route, Router
from cornhill.gateway.tracing import REQUEST_ID
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.refusals import Refusal, problem_report, refusal
from cornhill.model.reports import Problem
from cornhill.venue.monitor import trace_id
from cornhill.venue.venue import Venue

STALL_SECONDS = 10.0
"""A stream is dropped if its reader takes nothing for this long."""

_STREAM = {"Content-Type": "text/event-stream", "Cache-Control": "no-store"}
_REVEALING = frozenset({404, 409, 422})
"""A refusal with one of these statuses reflects the venue's state, so it too waits for the disk."""


class Api:
    def __init__(
        self, venue: Venue, desk: Desk, routes: list[Route], usher: Usher | None = None
    ) -> None:
        self._usher = usher
        self._venue = venue
        self._desk = desk
        self._router = Router(routes)
        self.is_draining = False

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        venue, usher = self._venue, self._usher
        try:
            route, arguments = self._router.find(request.method, request.rel_url.raw_path)
            call = Call(venue, self._desk, request)
            if not request.content.is_eof():
                if usher is not None:
                    await usher.admit(route)
                self._admit(call, route, arguments)  # before a stranger's body is waited for
                body = await receive_body(request)
            else:
                body = request.content.read_nowait()
            if usher is not None:
                await usher.admit(route)
            self._admit(call, route, arguments)
            answer = self._run(call, route, arguments, body)
            if route.is_async:
                answer = await (answer if usher is None else usher.finish(route, answer))
            if route.can_stream and isinstance(answer, AsyncIterator):
                return await self._stream(
                    call, answer, partial(self._admit, call, route, arguments)
                )
            reply = route.encode(answer)
            if route.reflects_state:
                await venue.durable()
            return route.replies.to(request, reply)
        except Refusal as refused:
            return await self.refuse(request, refused.problem)
        except CornhillError as error:
            return await self.refuse(request, problem_report(Code.MALFORMED, str(error)))

    async def refuse(self, request: web.BaseRequest, problem: Problem) -> web.Response:
        if problem.status in _REVEALING:
            try:
                await self._venue.durable()
            except Refusal as stopped:
                problem = stopped.problem
        self._venue.monitor.refused(problem.code)
        headers = {"Content-Type": "application/problem+json", REQUEST_ID: trace_id.get()}
        if problem.code is Code.UNAUTHENTICATED:
            headers["WWW-Authenticate"] = "Bearer"
        elif problem.code is Code.METHOD_NOT_ALLOWED:
            headers["Allow"] = self._router.methods(request.rel_url.raw_path)
        elif problem.status in (429, 503):
            headers["Retry-After"] = str(math.ceil(problem.retry_after or 1))
        if request.path == TOKEN_PATH:
            problem = token_problem(problem)
            headers["Cache-Control"] = "no-store"
        return web.Response(status=problem.status, body=encode(problem), headers=headers)

    async def _stream(
        self, call: Call, chunks: AsyncIterator[bytes], admit: Callable[[], None]
    ) -> web.StreamResponse:
        """Until the reader leaves or loses its right. An empty chunk becomes a comment."""
        response = web.StreamResponse(headers=_STREAM)
        response.force_close()
        with suppress(Refusal, ConnectionError):
            await response.prepare(call.request)
            async for chunk in chunks:
                admit()
                try:
                    await asyncio.wait_for(response.write(chunk or b":\n\n"), STALL_SECONDS)
                except TimeoutError:
                    if call.request.transport is not None:
                        call.request.transport.abort()
                    break
                if self.is_draining:
                    break
        return response

    def _admit(self, call: Call, route: Route, arguments: dict[str, Any]) -> None:
        if route.action is None:
            return
        request = call.request
        if route.is_public and AUTHORIZATION not in request.headers:
            rights = self._venue.policies.anonymous
        else:
            token, label = bearer_token(request), request.headers.get(ACCOUNT)
            call.caller = self._venue.callers.identify(token, label, client_certificate(request))
            rights = call.caller.rights
        rights.require(route.action, arguments.get("symbol"))

    def _run(self, call: Call, route: Route, arguments: dict[str, Any], body: bytes) -> Any:
        if route.query is not None:
            arguments["query"] = read_query(call.request, route.query)
        elif call.request.rel_url.raw_query_string:
            raise refusal(Code.MALFORMED, "this route takes no query")
        if route.body is not None:
            try:
                arguments["body"] = parse_body(route, body)
            except Refusal as refused:
                if route.needs_account:
                    raise self._desk.unreadable(call.caller, refused) from None
                raise
        elif body:
            parse_body(route, body)
        if route.needs_account:
            self._desk.open_account(call.caller)
        if route.method == "GET":
            self._venue.now_ns()  # so that no answer shows what a due timer is about to end
        return route.handler(call, **arguments)
