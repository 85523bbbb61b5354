"""A WebSocket on aiohttp. It is imported at first use, because aiohttp is slow to load.

It neither follows a redirect nor tries again by itself: the `Caller` decides.
"""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from ssl import SSLContext

import aiohttp
from aiohttp import WSMsgType

from cornhill.client.addresses import Address
from cornhill.client.caller import Call, Reply, Silence


class Socket:
    """One WebSocket. Pings carry the time, so each pong dates what came before it."""

    def __init__(self, timeout: float, tls: SSLContext | None) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls or True),
            timeout=aiohttp.ClientTimeout(total=timeout),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=[_upgrade],
        )
        self._timeout = aiohttp.ClientWSTimeout(ws_receive=timeout, ws_close=0)
        self._socket: aiohttp.ClientWebSocketResponse | None = None

    async def connect(
        self, address: Address, call: Call, headers: Mapping[str, str]
    ) -> Reply | Silence:
        url = f"{address}{call.path}"
        try:
            self._socket = await self._session.ws_connect(
                url, headers=headers, timeout=self._timeout, autoping=False, max_msg_size=0
            )
        except _Ended as ended:
            return ended.reply
        except (aiohttp.ClientError, OSError) as error:
            return Silence(error, was_sent=True)
        return Reply(101, {}, b"")

    async def send(self, message: bytes) -> None:
        await self._write(message, WSMsgType.TEXT)

    async def ping(self) -> None:
        await self._write(str(time.monotonic()).encode(), WSMsgType.PING)

    async def messages(self) -> AsyncIterator[str | float]:
        """Each text, and for each pong the time of its ping, until a close or a silence."""
        assert self._socket is not None
        with suppress(TimeoutError):
            async for message in self._socket:
                if message.type is WSMsgType.TEXT:
                    yield message.data
                elif message.type is WSMsgType.PONG and message.data:
                    yield float(message.data)
                elif message.type is WSMsgType.PING:
                    await self._write(message.data, WSMsgType.PONG)

    async def aclose(self) -> None:
        async with self._session:
            if self._socket is not None:
                await self._socket.close()

    async def _write(self, payload: bytes, type: WSMsgType) -> None:
        assert self._socket is not None
        with suppress(OSError):  # the reader finds that it has closed
            await self._socket.send_frame(payload, type)


class _Ended(Exception):
    """Carries an attempt's end past aiohttp's own retries and redirects."""

    def __init__(self, reply: Reply | Silence) -> None:
        self.reply = reply


async def _upgrade(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        response = await handler(request)
    except (aiohttp.ClientError, OSError) as error:
        raise _Ended(Silence(error, was_sent=True)) from None
    if response.status != 101:
        status = 404 if response.status < 300 else response.status  # a page is no WebSocket
        raise _Ended(Reply(status, response.headers, await response.read()))
    return response
