"""Three simulated outside venues, each on a loopback socket in a protocol of its own.

Each quotes one instrument around a price that it is given. Their spreads are wide enough that one
which is a turn behind does not cross the others.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from decimal import Decimal
from functools import partial

from aiohttp import web

from cornhill.model.sources import AdapterName, Feed
from cornhill.wire import itch, soupbintcp
from cornhill.wire.fix import tags
from cornhill.wire.fix.dictionary import layouts
from cornhill.wire.fix.fields import field
from cornhill.wire.fix.link import Link
from cornhill.wire.fix.session import Session
from cornhill.wire.fix.store import MemoryStore

HOST = "127.0.0.1"
SYMBOL = "BTC-USD"
SIZE = 2
TURN_SECONDS = 0.5
FIX_NAMES = "SIMB", "CORNHILL"

Prices = Callable[[], tuple[Decimal, Decimal]]
"""A venue's bid and ask, as they now are."""
Talk = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


@asynccontextmanager
async def outside_venues(price: Callable[[], float]) -> AsyncIterator[tuple[Feed, ...]]:
    """Serve them, and give the feeds that follow them."""

    def prices(half_spread_bps: int) -> tuple[Decimal, Decimal]:
        middle = price()
        half = middle * half_spread_bps / 10_000
        return Decimal(f"{middle - half:.2f}"), Decimal(f"{middle + half:.2f}")

    async with AsyncExitStack() as stack:
        a = await _serve_websocket(stack, partial(prices, 4))
        b = await _serve_tcp(stack, partial(_talk_fix, partial(prices, 5)))
        c = await _serve_tcp(stack, partial(_talk_itch, partial(prices, 6)))
        yield (
            _feed("SIMA", AdapterName.COINBASE, a),
            _feed("SIMB", AdapterName.FIX, b, *FIX_NAMES),
            _feed("SIMC", AdapterName.SOUP_TCP, c),
        )


def _feed(
    venue: str, adapter: AdapterName, leg: str, session: str | None = None, user: str | None = None
) -> Feed:
    return Feed(
        name=venue.lower(),
        venue=venue,
        adapter=adapter,
        leg_a=leg,
        symbols={SYMBOL: SYMBOL},
        user=user,
        session=session,
    )


async def _serve_websocket(stack: AsyncExitStack, prices: Prices) -> str:
    server = web.Server(partial(_talk_coinbase, prices), access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=0.01)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, HOST, 0).start()
    return f"ws://{HOST}:{runner.addresses[0][1]}"


async def _serve_tcp(stack: AsyncExitStack, talk: Talk) -> str:
    async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Python 3.11 logs a handler that ends by being cancelled.
        with suppress(ConnectionError, asyncio.CancelledError):
            await talk(reader, writer)
        writer.close()

    server = await asyncio.start_server(connected, HOST, 0)
    stack.callback(server.close)
    return f"tcp://{HOST}:{server.sockets[0].getsockname()[1]}"


async def _talk_coinbase(prices: Prices, request: web.BaseRequest) -> web.StreamResponse:
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    with suppress(ConnectionError):
        while not socket.closed:
            with suppress(TimeoutError):
                await socket.receive(TURN_SECONDS)
            bids, asks = ([[str(price), str(SIZE)]] for price in prices())
            book = {"type": "snapshot", "product_id": SYMBOL, "bids": bids, "asks": asks}
            await socket.send_json(book)
    return socket


async def _talk_fix(
    prices: Prices, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    link, request_id = Link(time.time_ns()), ""
    session = Session(*FIX_NAMES, MemoryStore(0), layouts("V"), tolerant=True)
    async for data in _turns(reader, writer):
        now_ns = time.time_ns()
        link.feed(data)
        if not session.is_logged_on and (logon := link.logon(now_ns)) is not None:
            session.accept(link, logon, now_ns)
        while (message := session.receive(now_ns)) is not None:
            request_id = message.get(tags.MD_REQ_ID) or request_id
        if request_id:
            sides = (f"269={n}\x01270={at}\x01271={SIZE}\x01" for n, at in enumerate(prices()))
            head = field(tags.MD_REQ_ID, request_id) + field(tags.SYMBOL, SYMBOL)
            session.send("W", f"{head}268=2\x01{''.join(sides)}", now_ns)
        session.tick(now_ns)
        writer.write(link.take())
        if link.is_closed:
            return


async def _talk_itch(
    prices: Prices, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Each connection is a new session, which replaces its two orders when the price moves."""
    writer.write(soupbintcp.accepted(str(time.time_ns())[-soupbintcp.SESSION_BYTES :], 1))
    shown, orders = None, range(1, 1)
    async for _ in _turns(reader, writer):
        if shown != prices():
            at_ns = time.time_ns() - itch.midnight_ns(time.time_ns())
            messages = [itch.delete(1, at_ns, order) for order in orders]
            shown, orders = prices(), range(orders.stop, orders.stop + 2)
            for order, is_buy, price in zip(orders, (True, False), shown, strict=True):
                messages.append(
                    itch.add(1, at_ns, order, is_buy, SIZE, SYMBOL, int(price * 10_000))
                )
            writer.write(b"".join(soupbintcp.packet(soupbintcp.SEQUENCED, m) for m in messages))
        writer.write(soupbintcp.packet(soupbintcp.SERVER_HEARTBEAT))


async def _turns(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> AsyncIterator[bytes]:
    """What the client sends, or nothing after each turn of silence, until it hangs up."""
    while True:
        data = b""
        with suppress(TimeoutError):
            data = await asyncio.wait_for(reader.read(4096), TURN_SECONDS)
        if reader.at_eof():
            return
        yield data
        await writer.drain()
