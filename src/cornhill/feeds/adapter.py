"""What an adapter is, and which one each name stands for."""

import importlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from io import BufferedIOBase

from cornhill.feeds.events import Sink
from cornhill.model.sources import AdapterName, Feed


@dataclass(frozen=True)
class Recording:
    """Open files, already decompressed. An adapter reads them a piece at a time."""

    messages: BufferedIOBase
    snapshots: BufferedIOBase | None = None


@dataclass(frozen=True)
class Adapter:
    follow: Callable[[Feed, str | None, Sink], Awaitable[None]]
    """Connect, with the secret, and stream. It raises when it cannot go on, and is called anew."""
    replay: Callable[[Recording, Sink], None]
    """Raises `CornhillError` if the recording is not of this kind."""
    check: Callable[[Feed], None]
    """Raises `CornhillError` if the definition does not suit this adapter. It does no I/O."""


_MODULES = {
    AdapterName.ITCH_ORDERS: "itch_orders",
    AdapterName.MOLD_UDP: "mold_udp",
    AdapterName.SOUP_TCP: "soup_tcp",
    AdapterName.STAMP_CBBO: "stamp",
    AdapterName.STAMP_QUOTES: "stamp",
    AdapterName.XMT: "xmt",
    AdapterName.ALPHA_L1: "xmt",
    AdapterName.NEO_BOOKS: "neo_books",
    AdapterName.FIX: "fix",
    AdapterName.BINANCE: "binance",
    AdapterName.COINBASE: "coinbase",
    AdapterName.KRAKEN: "kraken",
}


def adapter(name: AdapterName) -> Adapter:
    """A module holds its adapter under the name in capitals, and is imported when it is wanted."""
    module = importlib.import_module(f"cornhill.feeds.adapters.{_MODULES[name]}")
    found: Adapter = getattr(module, name.name)
    return found
