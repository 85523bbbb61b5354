"""A crowd of connections must never take the last open files, which the journal needs."""

import asyncio
import resource
from typing import Final

MAX_OPEN_FILES: Final = 65_536
KEPT_FILES: Final = 256
"""For the journal, the workers and whatever else is not a client."""


def make_room() -> None:
    """The usual limit of 1,024 is too few for a venue."""
    usual, highest = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_OPEN_FILES if highest == resource.RLIM_INFINITY else min(MAX_OPEN_FILES, highest)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, wanted), highest))


def turn_away_if_crowded(transport: asyncio.Transport) -> None:
    """A new file takes the lowest free number, so a socket's says how many are open."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if transport.get_extra_info("socket").fileno() >= min(limit, MAX_OPEN_FILES) - KEPT_FILES:
        transport.abort()
