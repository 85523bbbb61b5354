"""`/v1/ws/ops`: every scope's exposure, then the newest figures of those that change."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from aiohttp import WSCloseCode, WSMsgType, web

from cornhill.access.callers import Caller
from cornhill.gateway.rest.requests import bearer_token, client_certificate, read_query
from cornhill.gateway.websocket.sockets import Socket, frame
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal
from cornhill.venue.exposure import Watch
from cornhill.venue.venue import Venue

MAX_BEHIND = 1_000
"""Only heartbeats pile up: figures are not sent to a reader who is behind."""
PAUSE_SECONDS = 0.25
PAUSE_PER_SECOND_OF_WORK = 50
"""With very many scopes the stream slows down, so that trading does not."""


class OpsStream:
    def __init__(self, venue: Venue) -> None:
        self.sockets: set[Socket] = set()
        self._venue = venue

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        token, certificate = bearer_token(request), client_certificate(request)
        identify = partial(self._venue.callers.identify, token, None, certificate)
        identify().rights.require(Action.LIMITS_READ)
        read_query(request, None)
        socket = Socket(request, MAX_BEHIND)
        await socket.response.prepare(request)
        self.sockets.add(socket)
        streaming = asyncio.create_task(self._stream(socket, identify))
        try:
            async for message in socket.response:
                if message.type is WSMsgType.ERROR:
                    break
        finally:
            streaming.cancel()
            self.sockets.discard(socket)
        return socket.response

    async def _stream(self, socket: Socket, identify: Callable[[], Caller]) -> None:
        watch = Watch(self._venue.state)
        while True:
            try:
                identify().rights.require(Action.LIMITS_READ)
            except Refusal as refused:
                socket.close(WSCloseCode.POLICY_VIOLATION, refused.problem.detail)
                return
            began = time.monotonic()
            news = None if socket.is_behind else watch.news()
            work_seconds = time.monotonic() - began
            if news is not None:
                with suppress(Refusal):  # a venue that has failed closes every socket
                    await self._venue.durable()
                    socket.write(frame(news), 1)
            await asyncio.sleep(max(PAUSE_SECONDS, work_seconds * PAUSE_PER_SECOND_OF_WORK))
