"""An outside FIX venue on loopback, and a sink that writes down what an adapter makes of it."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

from cornhill.feeds.decimals import to_text
from cornhill.feeds.events import Sink
from tests.support.fix_text import frame, stamp, unframe

PATIENCE_SECONDS = 60


class Lines(Sink):
    """Each event as a line of text. `take` is for those since the last look."""

    def __init__(self):
        self.lines, self.times, self.messages = [], [], 0

    def heard(self, messages, received_ns):
        self.messages += messages
        self.times.append(received_ns)

    def quote(self, quote):
        numbers = map(to_text, [quote.bid_size, quote.bid, quote.ask, quote.ask_size])
        self.lines.append("{} {} @ {} / {} x {}".format(quote.symbol, *numbers))

    def trade(self, symbol, price, size, venue_ns):
        self.lines.append(f"{symbol} trades {to_text(size)} @ {to_text(price)}")

    def status(self, symbol, status, venue_ns):
        self.lines.append(f"{symbol or 'all'} {status.value}")

    def index_value(self, symbol, value, venue_ns):
        self.lines.append(f"{symbol} is {to_text(value)}")

    def garbled(self, reason):
        self.lines.append("garbled")

    def gap(self, symbol, reason):
        self.lines.append(f"{symbol or 'all'} withdrawn")

    def resynchronised(self, symbol):
        self.lines.append(f"{symbol or 'all'} whole")

    async def take(self, count):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while len(self.lines) < count:  # noqa: ASYNC110
                await asyncio.sleep(0.005)
        taken, self.lines = self.lines, []
        return taken


class Call:
    """The venue's end of one connection, which a test works by hand."""

    def __init__(self, reader, writer):
        self._reader, self.writer = reader, writer
        self.number = 1
        self.received = []

    def send(self, text, number=None):
        msg_type, _, rest = text.partition("|")
        header = f"{msg_type}|34={number or self.number}|49=VENUE|56=US|52={stamp(time.time_ns())}"
        self.writer.write(frame(f"{header}|{rest}|" if rest else f"{header}|"))
        self.number += number is None

    async def expect(self, msg_type):
        """The next message but for heartbeats and requests for status, as a dictionary."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                data = await self._reader.readuntil(b"\x0110=") + await self._reader.readexactly(4)
                self.received += unframe(data)
                message = dict(self.received[-1])
                if message[35] == msg_type:
                    return message
                assert message[35] in "01e", message

    async def log_on(self):
        logon = await self.expect("A")
        self.send(f"35=A|98=0|108={logon[108]}|141=Y|9001=ours")
        return logon


class Venue:
    def __init__(self):
        self.calls = asyncio.Queue()
        self.leg = None

    async def answer(self):
        return await asyncio.wait_for(self.calls.get(), PATIENCE_SECONDS)


@asynccontextmanager
async def listening(tls=None):
    venue, calls = Venue(), []

    def accept(reader, writer):
        calls.append(Call(reader, writer))
        venue.calls.put_nowait(calls[-1])

    server = await asyncio.start_server(accept, "127.0.0.1", 0, ssl=tls)
    venue.leg = f"{'tls' if tls else 'tcp'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        yield venue
    finally:
        server.close()
        for call in calls:
            call.writer.close()
            with suppress(OSError):
                await call.writer.wait_closed()
