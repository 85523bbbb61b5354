"""The client for asyncio. It belongs to the loop that first uses it."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Self, TypeVar, Unpack

from cornhill.client.addresses import Address
from cornhill.client.books import AsyncBook, OnTrade
from cornhill.client.caller import Call, Caller, Options, Reply, Silence
from cornhill.client.calls import Calls
from cornhill.client.connections import AsyncConnections
from cornhill.client.streams import Stream
from cornhill.client.updates import AsyncUpdates

Opened = TypeVar("Opened", bound=Stream)


class AsyncClient(Calls):
    def __init__(self, addresses: str | Sequence[str], **options: Unpack[Options]) -> None:
        super().__init__(Caller(addresses, options, self._send, asyncio.sleep))
        self._connections = AsyncConnections(self._caller.timeout, self._caller.tls)
        self._streams: list[Stream] = []

    async def follow(self, symbol: str, on_trade: OnTrade | None = None) -> AsyncBook:
        """A local book that keeps itself up to date. `on_trade` hears the trades that it sees."""
        return await self._open(AsyncBook(self._caller, symbol, on_trade))

    async def updates(self, after: int | None = None) -> AsyncUpdates:
        """The account's changes from now on, or since the sequence `after`."""
        return await self._open(AsyncUpdates(self._caller, after))

    async def close(self) -> None:
        """Close its connections and streams. Its orders stay on the book."""
        for stream in self._streams:
            await stream.close()
        await self._connections.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _open(self, stream: Opened) -> Opened:
        self._streams = [*(each for each in self._streams if not each.has_ended), stream]
        return await stream.opened()

    async def _send(
        self, address: Address, call: Call, headers: Mapping[str, str]
    ) -> Reply | Silence:
        return await self._connections.send(address, call, headers)
