"""Runs a venue and its gateway until a signal or a failure stops them."""

import asyncio
import ipaddress
import os
import signal
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import structlog
import uvloop

from cornhill.cli import logs
from cornhill.gateway.listener import Listener
from cornhill.gateway.server import Gateway
from cornhill.model import build, venue_file
from cornhill.model.commands import Define
from cornhill.model.errors import CornhillError
from cornhill.venue.venue import Venue

log = structlog.get_logger()


def serve(file: Path, data: Path, host: str, port: int, behind_proxy: bool) -> None:
    if not behind_proxy and not is_loopback(host):
        raise CornhillError(
            f"on {host}, tokens would cross the network in the clear: "
            "put a TLS proxy in front and add --behind-proxy"
        )
    seed = read_venue_file(file)

    async def main() -> None:
        async with (
            Venue.open(seed, data) as venue,
            Listener(Gateway(venue)).listening(host, port) as url,
        ):
            await until_stopped(venue, url, stop_on_signals())

    run(main())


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
    failure.add_done_callback(lambda _: stop.set())
    log.info(
        f"listening on {url}",
        environment=venue.name,
        sequence=venue.committer.sequence,
        build=build.VERSION,
        compiled=build.IS_COMPILED,
    )
    await stop.wait()
    if failure.done():
        error = failure.result()
        if not isinstance(error, CornhillError):
            log.error("a command failed, and was not stored", exc_info=error)
        raise CornhillError(f"stopped, with everything confirmed kept: {error}")
    log.info("stopping")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
