"""One environment of a server, from opening to closing. In a cluster it may be opened again."""

import asyncio
import gc
import os
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import structlog

from cornhill.journal.frames import Deposed, JournalUnreachable
from cornhill.journal.location import URL_VARIABLE
from cornhill.model.commands import Define
from cornhill.model.errors import CornhillError
from cornhill.venue.venue import Venue

if TYPE_CHECKING:
    from cornhill.gateway.server import Gateway
    from cornhill.venue.leadership import Leadership

REOPEN_SECONDS = 0.5
SPACING_SECONDS = 0.1
"""Between two handovers, so that followers can say how many environments they now lead."""
LINGER_SECONDS = 1.0
"""After the last, to redirect clients while they and their load balancer find the new leader."""

MakeGateway = Callable[[Venue, "Leadership | None"], "Gateway"]

log = structlog.get_logger()


def is_clustered() -> bool:
    return bool(os.environ.get(URL_VARIABLE))


class Environment:
    gateway: "Gateway"
    venue: Venue

    def __init__(self, seed: Define, data: Path, make_gateway: MakeGateway, led: set[str]) -> None:
        self.leadership: Leadership | None = None
        self._seed = seed
        self._data = data
        self._make_gateway = make_gateway
        self._led = led
        self._stack = AsyncExitStack()

    async def open(self) -> None:
        enter = self._stack.enter_async_context
        if is_clustered():
            from cornhill.venue.leadership import Leadership  # its driver is slow to import

            leadership = await enter(Leadership.open(self._seed, self._data, self._led))
            if self.leadership is not None:
                leadership.grace_seconds = self.leadership.grace_seconds
            self.leadership, self.venue = leadership, leadership.venue
        else:
            self.venue = await enter(Venue.open(self._seed, self._data))
        self.gateway = self._make_gateway(self.venue, self.leadership)

    async def close(self) -> None:
        await self._stack.aclose()

    async def join(self, url: str) -> None:
        """In a cluster, until it leads or follows. Other nodes send clients to `url`."""
        self._url = url
        if self.leadership is not None:
            await self.leadership.start(url)

    async def run(self, on_reopened: Callable[["Gateway"], None]) -> NoReturn:
        """Until it fails, for any cause but the loss of its cluster's lease or database."""
        while True:
            error = await asyncio.shield(self.venue.committer.failure)
            if not isinstance(error, Deposed | JournalUnreachable):
                raise stopped_by(error)
            log.warning("no longer leading", environment=self.venue.name, reason=str(error))
            await self.gateway.stop()
            await self.close()
            await self._open_when_reachable()
            on_reopened(self.gateway)
            _collect_old_venues()
            await self.join(self._url)

    async def _open_when_reachable(self) -> None:
        while True:
            try:
                return await self.open()
            except JournalUnreachable:
                await asyncio.sleep(REOPEN_SECONDS)


async def leave_cluster(environments: Iterable[Environment]) -> None:
    """Hand over each environment that this node leads."""
    has_handed_over = False
    for environment in list(environments):
        if environment.leadership is not None and await environment.leadership.leave():
            has_handed_over = True
            await asyncio.sleep(SPACING_SECONDS)
    if has_handed_over:
        await asyncio.sleep(LINGER_SECONDS)


def stopped_by(error: BaseException) -> CornhillError:
    if not isinstance(error, CornhillError):
        log.error("a command failed, and was not stored", exc_info=error)
    return CornhillError(f"stopped, with everything confirmed kept: {error}")


def _collect_old_venues() -> None:
    """Recovery hid them from the collector."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
