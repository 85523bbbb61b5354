"""Runs venues and their gateways until a signal or a failure stops them."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from ssl import SSLContext
from typing import Any

import structlog
import uvloop

from cornhill.access.addresses import is_loopback
from cornhill.access.oidc import OutsideIssuers
from cornhill.access.sign_on import SignOn
from cornhill.cli import logs
from cornhill.gateway.cors import Origins
from cornhill.gateway.fix.port import fix_port
from cornhill.gateway.listener import Listener
from cornhill.gateway.server import Gateway
from cornhill.gateway.tls import key_exchange
from cornhill.model import build, venue_file
from cornhill.model.commands import Define
from cornhill.model.errors import CornhillError
from cornhill.venue.venue import Venue

ENVIRONMENT = "{env}"
"""In an audience, it stands for the environment's name."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Deployment:
    """How this process meets the network. None of it is journalled."""

    host: str
    port: int
    fix_port: int | None
    behind_proxy: bool
    tls: SSLContext | None
    origins: list[str]
    issuers: list[str]
    audience: str
    client_id: str
    refresh_seconds: float


def serve(files: list[Path], data: Path, deployment: Deployment) -> None:
    if not (deployment.tls or deployment.behind_proxy or is_loopback(deployment.host)):
        raise CornhillError(
            f"on {deployment.host}, tokens would cross the network in the clear: give --tls-cert "
            "and --tls-key, or put a TLS proxy in front and add --behind-proxy"
        )
    if len(files) > 1 and ENVIRONMENT not in deployment.audience:
        raise CornhillError(
            f"with the audience {deployment.audience}, one token would open every environment: "
            f"put {ENVIRONMENT} in --oidc-audience"
        )
    run(_serve(_seeds(files), data, deployment))


async def _serve(seeds: list[Define], data: Path, deployment: Deployment) -> None:
    origins = Origins(deployment.origins)
    issuers = OutsideIssuers(deployment.issuers) if deployment.issuers else None
    async with AsyncExitStack() as stack:
        closers = [await stack.enter_async_context(AsyncExitStack()) for _ in seeds]
        venues = [
            await closer.enter_async_context(Venue.open(seed, data))
            for seed, closer in zip(seeds, closers, strict=True)
        ]
        if issuers is not None:
            for venue in venues:
                issuers.vouch_to(
                    venue.callers, deployment.audience.replace(ENVIRONMENT, venue.name)
                )
            stack.callback(asyncio.create_task(issuers.follow(deployment.refresh_seconds)).cancel)
        sign_on = SignOn(issuers.providers if issuers else {}, deployment.client_id)
        gateways = [Gateway(venue, sign_on) for venue in venues]
        listener = Listener(*gateways, origins=origins, issuers=issuers)
        if deployment.fix_port is not None:
            acceptors = [gateway.fix for gateway in gateways]
            await stack.enter_async_context(
                fix_port(acceptors, deployment.host, deployment.fix_port, deployment.tls)
            )
        async with listener.listening(deployment.host, deployment.port, deployment.tls) as url:
            log.info(key_exchange() if deployment.tls else "TLS is off")
            await _watch(venues, gateways, closers, url)


async def _watch(
    venues: list[Venue], gateways: list[Gateway], closers: list[AsyncExitStack], url: str
) -> None:
    """An environment that fails is closed alone. The last to fail takes the process with it."""
    stop = stop_on_signals()

    async def watch(venue: Venue, gateway: Gateway, closer: AsyncExitStack) -> None:
        try:
            await until_stopped(venue, url, stop)
        except CornhillError as error:
            if all(each.has_failed for each in gateways):
                raise
            log.error(str(error), environment=venue.name)
            await gateway.stop()
            try:
                await closer.aclose()
            except Exception:
                log.exception("cannot close the environment", environment=venue.name)

    for outcome in await asyncio.gather(
        *map(watch, venues, gateways, closers), return_exceptions=True
    ):
        if outcome is not None:
            raise outcome


def _seeds(files: list[Path]) -> list[Define]:
    seeds = [read_venue_file(file) for file in files]
    named: dict[str, Path] = {}
    for file, seed in zip(files, seeds, strict=True):
        assert seed.settings is not None
        name = seed.settings.name.lower()  # as in a host's name
        if name in named:
            raise CornhillError(f"{named[name]} and {file} are both named {name}: rename one")
        named[name] = file
    return seeds


def read_venue_file(file: Path) -> Define:
    try:
        return venue_file.parse(file.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise CornhillError(f"{file} is not UTF-8 text: save it as UTF-8") from None
    except CornhillError as error:
        raise CornhillError(f"{file}: {error}") from None


def run(main: Coroutine[Any, Any, None]) -> None:
    logs.configure()
    # The journal's thread needs the interpreter for microseconds, and should not wait 5 ms for it.
    sys.setswitchinterval(0.0002)
    # Requests leave few cycles, and a full collection would walk every account's finished orders.
    gc.set_threshold(50_000, 20, 100)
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
    failure = venue.committer.failure
    log.info(
        f"listening on {url}",
        environment=venue.name,
        sequence=venue.committer.sequence,
        build=build.VERSION,
        compiled=build.IS_COMPILED,
    )
    stopping: asyncio.Future[Any] = asyncio.create_task(stop.wait())
    await asyncio.wait([failure, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    if failure.done():
        error = failure.result()
        if not isinstance(error, CornhillError):
            log.error("a command failed, and was not stored", exc_info=error)
        raise CornhillError(f"stopped, with everything confirmed kept: {error}")
    log.info("stopping")
