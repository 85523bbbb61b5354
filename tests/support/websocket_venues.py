"""A WebSocket venue on loopback that says what a test tells it to, and a sink that takes notes."""

import asyncio
import json
import zlib
from contextlib import asynccontextmanager
from decimal import Decimal

from aiohttp import web

from cornhill.feeds.adapter import adapter
from cornhill.feeds.decimals import to_text
from cornhill.feeds.events import Sink
from cornhill.model.sources import AdapterName, Feed

DEADLINE_SECONDS = 30


class Notes(Sink):
    """Each event as a line, such as `quote BTC-USD 99 x 1 / 101 x 2`."""

    def __init__(self):
        self.lines, self.reasons, self.received_ns, self.venue_ns = [], [], [], []
        self.messages = 0

    def heard(self, messages, received_ns):
        self.messages += messages
        self.received_ns.append(received_ns)

    def quote(self, quote):
        numbers = map(to_text, (quote.bid, quote.bid_size, quote.ask, quote.ask_size))
        self.lines.append("quote {} {} x {} / {} x {}".format(quote.symbol, *numbers))
        self.venue_ns.append(quote.venue_ns)

    def trade(self, symbol, price, size, venue_ns):
        self.lines.append(f"trade {symbol} {to_text(price)} x {to_text(size)}")
        self.venue_ns.append(venue_ns)

    def status(self, symbol, status, venue_ns):
        self.lines.append(f"status {symbol} {status.value}")

    def garbled(self, reason):
        self.lines.append("garbled")
        self.reasons.append(reason)

    def gap(self, symbol, reason):
        self.lines.append(f"gap {symbol}")
        self.reasons.append(reason)

    def resynchronised(self, symbol):
        self.lines.append(f"resynchronised {symbol}")


class MockVenue:
    """Serves a socket at any path but `/depth`, which has snapshots, and `/moved`."""

    def __init__(self):
        self.notes = Notes()
        self.visits = []
        self.snapshots = asyncio.Queue()
        """The answers to requests for snapshots, each of which waits for one."""
        self.requests = asyncio.Queue()
        self.socket = self.following = self.address = None

    def follow(self, name, symbols, path="/", **fields):
        fields.setdefault("leg_a", f"ws://{self.address}{path}")
        symbols = dict.fromkeys(symbols, "OURS")
        feed = Feed(name="mock", venue="XMOC", adapter=AdapterName(name), symbols=symbols, **fields)
        adapter(feed.adapter).check(feed)
        self.following = asyncio.create_task(adapter(feed.adapter).follow(feed, None, self.notes))

    async def asked(self, count=1):
        return [await self.requests.get() for _ in range(count)]

    async def say(self, *messages):
        for message in messages:
            await self.socket.send_str(message if isinstance(message, str) else json.dumps(message))

    async def expect(self, *lines):
        """The next events are exactly these."""
        while len(self.notes.lines) < len(lines):
            assert not self.following.done(), self.following.exception()
            await asyncio.sleep(0.002)
        heard, self.notes.lines = self.notes.lines, []
        assert heard == list(lines)

    async def handle(self, request):
        self.visits.append(request.path_qs)
        if request.path == "/moved":
            raise web.HTTPFound("/depth")
        if request.path == "/depth":
            answer = await self.snapshots.get()
            return answer if isinstance(answer, web.Response) else web.json_response(answer)
        self.socket = socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            self.requests.put_nowait(message.json())
        return socket


@asynccontextmanager
async def mock_venue():
    venue = MockVenue()
    runner = web.ServerRunner(web.Server(venue.handle, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    venue.address = f"127.0.0.1:{runner.addresses[0][1]}"
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            yield venue
    finally:
        if venue.following:
            venue.following.cancel()
            await asyncio.gather(venue.following, return_exceptions=True)
        await runner.cleanup()


def levels(text):
    """`99x1 98x2` as a venue's list of prices and sizes."""
    return [level.split("x") for level in text.split()]


def binance_change(symbol, first_id, last_id, bids="", asks="", **more):
    ids = {"U": first_id, "u": last_id, **more}
    return {"e": "depthUpdate", "E": 1000, "s": symbol, **ids, "b": levels(bids), "a": levels(asks)}


def binance_snapshot(last_id, bids, asks):
    return {"lastUpdateId": last_id, "bids": levels(bids), "asks": levels(asks)}


def coinbase_snapshot(symbol, bids, asks):
    return {"type": "snapshot", "product_id": symbol, "bids": levels(bids), "asks": levels(asks)}


def coinbase_change(symbol, side, price, size):
    return {"type": "l2update", "product_id": symbol, "changes": [[side, price, size]]}


def coinbase_match(symbol, trade_id, kind="match"):
    return {"type": kind, "product_id": symbol, "trade_id": trade_id, "price": "100", "size": ".5"}


def kraken_checksum(bids, asks):
    """Of a whole book, whose prices have 1 decimal and whose sizes have 8."""
    rows = levels(asks)[:10] + levels(bids)[:10]
    texts = [text for p, q in rows for text in (f"{Decimal(p):.1f}", f"{Decimal(q):.8f}")]
    return zlib.crc32("".join(text.replace(".", "").lstrip("0") for text in texts).encode())


def kraken_v1(symbol, bids="", asks="", checksum=None):
    """Without a checksum, a snapshot of `bids` and `asks`."""
    b, a = ([[*level, "1618678133.5"] for level in levels(side)] for side in (bids, asks))
    parts = [{"as": a, "bs": b}] if checksum is None else [{"a": a}, {"b": b, "c": str(checksum)}]
    return json.dumps([7, *parts, "book-10", symbol])


def kraken_v2(symbol, bids="", asks="", checksum=None):
    """As `kraken_v1`. It is written by hand, since its numbers must not pass through floats."""
    b, a = (",".join(f'{{"price":{p},"qty":{q}}}' for p, q in levels(s)) for s in (bids, asks))
    kind = "snapshot" if checksum is None else "update"
    checksum = kraken_checksum(bids, asks) if checksum is None else checksum
    book = f'{{"symbol":"{symbol}","bids":[{b}],"asks":[{a}],"checksum":{checksum}}}'
    return f'{{"channel":"book","type":"{kind}","data":[{book}]}}'
