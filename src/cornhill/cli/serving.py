"""Runs venues and their gateways until a signal or a failure stops them.

The store's worker is the slowest part of a start, so the gateways are imported while it loads.
"""

import asyncio
import os
import re
import signal
import sys
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from ssl import SSLContext
from typing import TYPE_CHECKING, Any

import structlog
import uvloop

from cornhill.access.addresses import is_loopback
from cornhill.cli import logs
from cornhill.cli.environments import Environment, is_clustered, leave_cluster, stopped_by
from cornhill.gateway import ports
from cornhill.gateway.tls import key_exchange, server_context
from cornhill.model import build, venue_file
from cornhill.model.commands import Define
from cornhill.model.errors import CornhillError
from cornhill.venue.venue import Venue

if TYPE_CHECKING:
    from cornhill.access.oidc import OutsideIssuers
    from cornhill.gateway.cors import Origins
    from cornhill.gateway.server import Gateway
    from cornhill.venue.leadership import Leadership

ENVIRONMENT = "{env}"
"""In an audience or an advertised address, it stands for the environment's name."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Deployment:
    """How this process meets the network. None of it is journalled."""

    host: str
    port: int
    fix_port: int | None
    advertise: str | None
    behind_proxy: bool
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    tls_require_client: bool
    allow_origin: Sequence[str]
    oidc_issuer: Sequence[str]
    oidc_audience: str
    oidc_client: str
    oidc_refresh_seconds: float


def serve(files: Sequence[Path], data: Path, deployment: Deployment) -> None:
    tls = server_context(
        deployment.tls_cert,
        deployment.tls_key,
        deployment.tls_client_ca,
        deployment.tls_require_client,
    )
    if not (tls or deployment.behind_proxy or is_loopback(deployment.host)):
        raise CornhillError(
            f"on {deployment.host}, tokens would cross the network in the clear: give --tls-cert "
            "and --tls-key, or put a TLS proxy in front and add --behind-proxy"
        )
    if len(files) > 1 and ENVIRONMENT not in deployment.oidc_audience:
        raise CornhillError(
            f"with the audience {deployment.oidc_audience}, one token would open every "
            f"environment: put {ENVIRONMENT} in --oidc-audience"
        )
    advertise = deployment.advertise
    if advertise and not re.fullmatch(r"https?://[\w.:{}\[\]-]+/?", advertise):
        raise CornhillError("write --advertise as in https://node1.example:8400, with no path")
    if is_clustered() and not advertise and deployment.host in ("", "0.0.0.0", "::"):
        raise CornhillError(f"no client can be sent to {deployment.host}: give --advertise URL")
    run(_serve(_seeds(files), data, deployment, tls))


async def _serve(
    seeds: list[Define], data: Path, deployment: Deployment, tls: SSLContext | None
) -> None:
    origins, issuers = _outsiders(deployment)
    asyncio.get_running_loop().run_in_executor(None, import_module, "cornhill.gateway.server")

    def make_gateway(venue: Venue, leadership: "Leadership | None") -> "Gateway":
        from cornhill.gateway.server import Gateway

        if issuers is None:
            return Gateway(venue, None, leadership)
        issuers.vouch_to(venue.callers, deployment.oidc_audience.replace(ENVIRONMENT, venue.name))
        return Gateway(venue, issuers.sign_on, leadership)

    led: set[str] = set()
    environments = [Environment(seed, data, make_gateway, led) for seed in seeds]
    async with AsyncExitStack() as stack:
        for environment in environments:
            stack.push_async_callback(environment.close)
            await environment.open()
        from cornhill.gateway.fix.port import fix_port
        from cornhill.gateway.listener import Listener

        if issuers is not None:
            following = asyncio.create_task(issuers.follow(deployment.oidc_refresh_seconds))
            stack.callback(following.cancel)
        listener = Listener(
            *(each.gateway for each in environments), origins=origins, issuers=issuers
        )
        acceptors = [each.gateway.fix for each in environments]
        if deployment.fix_port is not None:
            await stack.enter_async_context(
                fix_port(acceptors, deployment.host, deployment.fix_port, tls)
            )

        def replace(gateway: "Gateway") -> None:
            listener.replace(gateway)
            acceptors[:] = [each.gateway.fix for each in environments]

        async with listener.listening(deployment.host, deployment.port, tls) as url:
            log.info(key_exchange() if tls else "TLS is off")
            await _watch(environments, url, (deployment.advertise or url).rstrip("/"), replace)


def _outsiders(deployment: Deployment) -> "tuple[Origins | None, OutsideIssuers | None]":
    """A mistake in either is refused before any data is made."""
    if not (deployment.allow_origin or deployment.oidc_issuer):
        return None, None
    from cornhill.access.oidc import OutsideIssuers
    from cornhill.gateway.cors import Origins

    issuers = OutsideIssuers(deployment.oidc_issuer, deployment.oidc_client)
    return Origins(deployment.allow_origin), issuers if issuers.providers else None


async def _watch(
    environments: list[Environment], url: str, advertised: str, replace: Callable[["Gateway"], None]
) -> None:
    """An environment that fails is closed alone. The last to fail takes the process with it."""
    stop, running = stop_on_signals(), set(environments)

    async def watch(environment: Environment) -> None:
        name = environment.venue.name
        await environment.join(advertised.replace(ENVIRONMENT, name))
        _announce(environment.venue, url)
        try:
            await environment.run(replace)
        except Exception as error:
            running.remove(environment)
            if not running:
                raise
            log.error(str(error), environment=name)
        await environment.gateway.stop()
        try:
            await environment.close()
        except Exception:
            log.exception("cannot close the environment", environment=name)

    watching = asyncio.gather(*map(watch, environments), return_exceptions=True)
    try:
        await _first_of(watching, stop)
        if watching.done():
            raise next(error for error in watching.result() if error is not None)
        log.info("stopping")
        await leave_cluster(running)
    finally:
        watching.cancel()
        with suppress(asyncio.CancelledError):
            await watching


def _seeds(files: Sequence[Path]) -> list[Define]:
    seeds = [venue_file.read(file) for file in files]
    named: dict[str, Path] = {}
    for file, seed in zip(files, seeds, strict=True):
        assert seed.settings is not None
        name = seed.settings.name.lower()  # as in a host's name
        if name in named:
            raise CornhillError(f"{named[name]} and {file} are both named {name}: rename one")
        named[name] = file
    return seeds


def run(main: Coroutine[Any, Any, None]) -> None:
    logs.configure()
    ports.make_room()
    # The journal's thread needs the interpreter for microseconds, and should not wait 5 ms for it.
    sys.setswitchinterval(0.00005)
    # A stop during start-up loses nothing, and is no failure.
    # Not `sys.exit`: Python ignores an exception in a fork hook or a finaliser.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    try:
        uvloop.run(main)
    finally:
        logs.flush()


def stop_on_signals() -> asyncio.Event:
    """From now on SIGTERM and SIGINT only set this event, so neither can cut a command in two."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


async def until_stopped(venue: Venue, url: str, stop: asyncio.Event) -> None:
    """Raises `CornhillError` if the venue stops itself."""
    _announce(venue, url)
    await _first_of(venue.committer.failure, stop)
    if venue.committer.failure.done():
        raise stopped_by(venue.committer.failure.result())
    log.info("stopping")


def _announce(venue: Venue, url: str) -> None:
    log.info(
        f"listening on {url}",
        environment=venue.name,
        sequence=venue.committer.sequence,
        build=build.VERSION,
        compiled=build.IS_COMPILED,
    )


async def _first_of(future: asyncio.Future[Any], stop: asyncio.Event) -> None:
    stopping: asyncio.Future[Any] = asyncio.create_task(stop.wait())
    await asyncio.wait([future, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
