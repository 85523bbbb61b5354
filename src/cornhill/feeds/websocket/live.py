"""Follows a WebSocket venue: subscribes, listens, and asks again for books that have a hole.

Only the feed's own addresses are contacted: a redirect is a failure.
"""

import asyncio
import time
from dataclasses import dataclass
from typing import Literal

import aiohttp
from yarl import URL

from cornhill.feeds.decimals import Unreadable
from cornhill.feeds.transport.addresses import CONNECT_SECONDS
from cornhill.feeds.transport.networks import socket_for
from cornhill.feeds.transport.tasks import together
from cornhill.feeds.websocket.dialect import (
    MAX_MESSAGE_BYTES,
    UNREADABLE,
    Dialect,
    Market,
    Request,
)
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed

SILENCE_SECONDS = 10.0
FETCH_SECONDS = 10.0
SNAPSHOT_SECONDS = 5.0
"""How long a book may take to come after subscribing."""
ASK_SECONDS = 0.5
"""The least time between two requests for a book, which keeps within the venues' rate limits."""
MOST_WAIT_SECONDS = 60.0
SNAPSHOT_LEVELS = 1000
_SILENCE_TICKS = 10
_LOOK_SECONDS = 0.05

_Socket = aiohttp.ClientWebSocketResponse[Literal[False]]


async def follow(dialect: Dialect, feed: Feed) -> None:
    """Leg B stands by: two streams cannot be merged, since neither numbers its messages."""
    connector = aiohttp.TCPConnector(socket_factory=socket_for)
    async with aiohttp.ClientSession(
        connector=connector, middlewares=[_refuse_redirects]
    ) as session:
        leg = feed.leg_a
        try:
            socket = await _connect(session, leg)
        except CornhillError:
            if feed.leg_b is None:
                raise
            leg = feed.leg_b
            socket = await _connect(session, leg)
        async with socket:
            await _Connection(dialect, feed, session, socket, leg).run()


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise CornhillError(f"{request.url.origin()} redirects: give the feed the final address")
    return response


async def _connect(session: aiohttp.ClientSession, leg: str) -> _Socket:
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await session.ws_connect(
                leg,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
                max_msg_size=MAX_MESSAGE_BYTES,
                decode_text=False,
            )
    except (aiohttp.ClientError, OSError) as error:
        raise CornhillError(
            f"cannot connect to {URL(leg).origin()}: {_cause(error)}; check the leg"
        ) from None


def _cause(error: Exception) -> str:
    """Without the address's path, which may hold a key, or anything that the venue sent."""
    if isinstance(error, aiohttp.ClientResponseError):
        return f"it answered {error.status}"
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error.os_error)
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return "its answer could not be read"


@dataclass(slots=True)
class _Turn:
    """When a symbol's book may next be asked for. The wait doubles while it keeps failing."""

    at: float = 0
    wait: float = 0

    def take(self, now: float) -> None:
        has_been_well = now - self.at > MOST_WAIT_SECONDS
        self.wait = min(2 * max(ASK_SECONDS, 0 if has_been_well else self.wait), MOST_WAIT_SECONDS)
        self.at = now + self.wait


class _Connection:
    def __init__(
        self,
        dialect: Dialect,
        feed: Feed,
        session: aiohttp.ClientSession,
        socket: _Socket,
        leg: str,
    ) -> None:
        self._dialect = dialect
        self._snapshots = feed.snapshots
        self._session = session
        self._socket = socket
        self._leg = leg
        self._venue = URL(leg).origin()
        self._quiet_ticks = 0
        self._has_spoken = asyncio.Event()

    async def run(self) -> None:
        await self._send(self._dialect.subscriptions(self._leg))
        await together(self._listen(), self._watch(), self._mend())

    async def _listen(self) -> None:
        async for message in self._socket:
            if message.type is aiohttp.WSMsgType.ERROR:
                raise CornhillError(
                    f"{self._venue} sent a broken frame, or over {MAX_MESSAGE_BYTES} bytes at once"
                )
            self._dialect.sink.heard(1, time.time_ns())
            if self._dialect.receive(message.data):
                self._quiet_ticks = 0
                self._has_spoken.set()
        raise self._closed()

    async def _watch(self) -> None:
        """Counting ticks keeps a stall of our own from passing for the venue's silence."""
        while self._quiet_ticks < _SILENCE_TICKS:
            await asyncio.sleep(SILENCE_SECONDS / _SILENCE_TICKS)
            self._quiet_ticks += 1
            if self._quiet_ticks % 3 == 0 and (probe := self._dialect.probe()):
                await self._send([probe])
        raise CornhillError(
            f"{self._venue} has sent nothing readable for {SILENCE_SECONDS:g} s: "
            "check the leg and the adapter"
        )

    async def _mend(self) -> None:
        await self._has_spoken.wait()  # a snapshot from before the stream began would be useless
        markets = self._dialect.markets.values()
        turns = {market: _Turn() for market in markets}
        overdue_at = time.monotonic() + (0 if self._snapshots else SNAPSHOT_SECONDS)
        while True:
            now = time.monotonic()
            due = [
                market
                for market in markets
                if not market.is_whole and turns[market].at <= now
                if market.is_withdrawn or overdue_at <= now
            ]
            if due:
                market = min(due, key=lambda market: turns[market].at)
                turns[market].take(now)
                await self._ask_for(market)
            await asyncio.sleep(ASK_SECONDS if due else _LOOK_SECONDS)

    async def _ask_for(self, market: Market) -> None:
        if self._snapshots is None:
            self._dialect.withdraw(market, "no quote has come: check that the venue lists it")
            await self._send(self._dialect.resubscriptions(market.symbol))
            return
        try:
            snapshot = await self._fetch(self._snapshots, market.symbol)
            self._dialect.sink.heard(0, time.time_ns())
            self._dialect.read_snapshot(market.symbol, snapshot)
        except (aiohttp.ClientError, OSError, *UNREADABLE) as error:
            self._dialect.withdraw(market, f"no snapshot came: {_cause(error)}")
            await asyncio.sleep(_retry_after(error))

    async def _fetch(self, address: str, symbol: str) -> bytes:
        url = URL(address)
        url = url.update_query(symbol=symbol, limit=url.query.get("limit", SNAPSHOT_LEVELS))
        async with asyncio.timeout(FETCH_SECONDS), self._session.get(url) as response:
            response.raise_for_status()
            try:
                await response.content.readexactly(MAX_MESSAGE_BYTES + 1)
            except asyncio.IncompleteReadError as whole:
                return whole.partial
        raise Unreadable("a snapshot is too large")

    async def _send(self, requests: list[Request]) -> None:
        try:
            for request in requests:
                await self._socket.send_json(request)
        except OSError:
            raise self._closed() from None

    def _closed(self) -> CornhillError:
        return CornhillError(f"{self._venue} closed the connection")


def _retry_after(error: Exception) -> int:
    """The seconds for which the venue asks to be left alone. It bans those who go on."""
    headers = error.headers if isinstance(error, aiohttp.ClientResponseError) else None
    seconds = headers.get("Retry-After", "") if headers else ""
    return int(seconds) if seconds.isdecimal() and len(seconds) < 7 else 0
