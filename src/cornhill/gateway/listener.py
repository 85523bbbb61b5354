"""The listening socket: HTTP and the WebSockets of every environment, on one port.

A request reaches the environment that its host names, and no other.
"""

import asyncio
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from ssl import SSLContext

from aiohttp import StreamReader, hdrs, web

from cornhill.access.oidc import OutsideIssuers
from cornhill.gateway.cors import Origins
from cornhill.gateway.messages import encode
from cornhill.gateway.ports import open_port
from cornhill.gateway.rest.requests import AUTHORIZATION
from cornhill.gateway.server import Gateway
from cornhill.model.codes import Code
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reports import Problem

DRAIN_SECONDS = 10.0
IDLE_SECONDS = 75.0
CACHED_HOSTS = 256
PROBES = ("/v1/health", "/v1/health/ready")


class Listener:
    def __init__(
        self,
        *gateways: Gateway,
        origins: Origins | None = None,
        issuers: OutsideIssuers | None = None,
    ) -> None:
        self._gateways = {gateway.name.lower(): gateway for gateway in gateways}
        self._only = gateways[0] if len(gateways) == 1 else None
        self._named = lru_cache(CACHED_HOSTS)(self._look_up)
        self._origins = origins or Origins()
        self._issuers = issuers
        self._arriving: set[StreamReader] = set()  # bodies that did not come with their headers
        self._server = web.Server(
            self._handle,
            request_factory=self._origins.request_factory(),
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=IDLE_SECONDS,
        )

    @asynccontextmanager
    async def listening(
        self, host: str, port: int, tls: SSLContext | None = None
    ) -> AsyncIterator[str]:
        """Serve, yielding the URL. On the way out, requests in progress are answered first."""
        runner = web.ServerRunner(self._server, shutdown_timeout=DRAIN_SECONDS)
        await runner.setup()
        for gateway in self._gateways.values():
            gateway.start(self._count_connections)
        try:
            async with open_port(self._server, host, port, tls, "--port") as port:
                scheme, name = "https" if tls else "http", f"[{host}]" if ":" in host else host
                yield f"{scheme}://{name}:{port}"
        finally:
            await self._receive_bodies()
            await asyncio.gather(*(gateway.stop() for gateway in self._gateways.values()))
            await runner.cleanup()

    def replace(self, gateway: Gateway) -> None:
        """Serve an environment that has been opened again. Its old gateway has stopped."""
        self._gateways[gateway.name.lower()] = gateway
        self._only = self._only and gateway
        self._named.cache_clear()
        gateway.start(self._count_connections)

    def _count_connections(self) -> int:
        return len(self._server.connections)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            origin = request.headers.get(hdrs.ORIGIN)
            if origin is not None and (answer := self._origins.screen(request, origin)) is not None:
                return answer
            gateway = self._only or self._choose(request)
        except Refusal as refused:
            return _refuse(refused.problem)
        body = request.content
        if not body.is_eof():
            self._arriving.add(body)
        try:
            if self._issuers is not None:
                await self._issuers.prepare_for(_token(request))
            return await gateway.handle(request)
        finally:
            self._arriving.discard(body)

    async def _receive_bodies(self) -> None:
        """aiohttp reads nothing more once it begins to shut down."""
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self._arriving:  # noqa: ASYNC110 (an event would cost every request)
                    await asyncio.sleep(0.01)

    def _choose(self, request: web.BaseRequest) -> Gateway:
        host = request.headers.get(hdrs.HOST, "")
        gateway = self._named(host)
        if gateway is None and request.path in PROBES and _is_address(_name(host)):
            # Such a probe asks after the process, which is well while any environment is.
            gateway = min(self._gateways.values(), key=lambda each: each.has_failed)
        if gateway is None:
            raise refusal(Code.NOT_FOUND, "no environment has this host's name: use NAME.DOMAIN")
        if gateway.has_failed:
            raise refusal(Code.RISK_UNAVAILABLE, "this environment has stopped")
        return gateway

    def _look_up(self, host: str) -> Gateway | None:
        name = _name(host)
        label = name if _is_address(name) else name.partition(".")[0]
        return self._gateways.get(name) or self._gateways.get(label)


def _name(host: str) -> str:
    """A Host header without its port, or the brackets of an IPv6 address."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower().removesuffix(".")


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return name in ("", "localhost")


def _token(request: web.BaseRequest) -> str:
    """Whatever looks like one. Whether it may be sent that way is for the route to say."""
    header = request.headers.get(AUTHORIZATION)
    return header.partition(" ")[2] if header else request.query.get("access_token", "")


def _refuse(problem: Problem) -> web.Response:
    headers = {"Content-Type": "application/problem+json"}
    if problem.status == 503:
        headers["Retry-After"] = "1"
    return web.Response(status=problem.status, body=encode(problem), headers=headers)
