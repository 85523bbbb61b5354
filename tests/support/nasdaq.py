"""Stand-ins for Nasdaq's servers on loopback, and a feed that follows them."""

import asyncio
import socket
from contextlib import asynccontextmanager, suppress

from cornhill.feeds.adapter import adapter
from cornhill.model.sources import AdapterName, Feed
from cornhill.wire import moldudp
from cornhill.wire import soupbintcp as soup

SESSION = b"000010059B"


def feed(name, leg_a, **fields):
    return Feed(name="x", venue="XNAS", adapter=AdapterName(name), leg_a=leg_a, **fields)


@asynccontextmanager
async def following(feed, sink, secret=None):
    """Yields a function that waits for a condition, and raises whatever ends the feed first."""
    adapter(feed.adapter).check(feed)
    task = asyncio.create_task(adapter(feed.adapter).follow(feed, secret, sink))

    async def until(condition=lambda: False, poll_seconds=0.002):
        async with asyncio.timeout(60):
            while not condition():
                if task.done():
                    task.result()
                await asyncio.sleep(poll_seconds)

    await asyncio.sleep(0)  # by now it listens
    try:
        yield until
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def mold_packets(messages, size, first=1, session=SESSION):
    return [
        moldudp.packet(session, first + at, messages[at : at + size])
        for at in range(0, len(messages), size)
    ]


def spoiled(rng, messages, loss):
    """One leg's packets: grouped in its own way, some lost, some repeated and some late."""
    timed, at = [], 0
    while at < len(messages):
        size = rng.randint(1, 8)
        copies = 0 if rng.random() < loss else rng.choice([1, 1, 1, 2])
        packet = moldudp.packet(SESSION, at + 1, messages[at : at + size])
        timed += [(at + rng.choice([0, 0, 0, rng.randint(1, 40)]), packet) for _ in range(copies)]
        at += size
    return timed


class Rewinder(asyncio.DatagramProtocol):
    """Answers a request with one datagram, as a MoldUDP64 server does, unless it `drops` it."""

    def __init__(self, messages, drops=lambda: False):
        self.messages, self.drops, self.requests = messages, drops, []

    def connection_made(self, transport):
        self.transport = transport
        self.port = transport.get_extra_info("sockname")[1]

    def datagram_received(self, request, client):
        first, count = int.from_bytes(request[10:18]), int.from_bytes(request[18:20])
        self.requests.append((request[:10], first, count))
        if not self.drops():
            wanted = self.messages[first - 1 :][: min(count, 20)]
            self.transport.sendto(moldudp.packet(request[:10], first, wanted), client)

    @asynccontextmanager
    async def running(self):
        loop = asyncio.get_running_loop()
        await loop.create_datagram_endpoint(lambda: self, ("127.0.0.1", 0))
        try:
            yield self
        finally:
            self.transport.close()


@asynccontextmanager
async def soup_server(*scripts, ssl=None):
    """Each connection is served by the next script, which is given the number asked for.

    A script yields bytes. It hangs up by ending with None, and otherwise waits for the client to.
    Yields the address, and all that each client sent.
    """
    remaining, said = list(scripts), []

    async def serve(reader, writer):
        with suppress(OSError, EOFError, asyncio.CancelledError):
            said.append(mine := bytearray(await reader.readexactly(49)))
            for data in (
                remaining.pop(0)(soup.read_position(bytes(mine))[1]) if remaining else [None]
            ):
                if data is None:
                    writer.write_eof()
                    break
                writer.write(data)
                await writer.drain()
            while data := await reader.read(100):
                mine += data
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=ssl) as server:
        yield f"{'tls' if ssl else 'tcp'}://127.0.0.1:{server.sockets[0].getsockname()[1]}", said


def sequenced(messages):
    return b"".join(soup.packet(soup.SEQUENCED, message) for message in messages)


def glimpse(messages):
    """A script whose snapshot is these messages, which are the first of the session."""
    end = b"G" + str(len(messages) + 1).rjust(20).encode()
    return lambda first: [soup.accepted("SNAP", 1), sequenced([*messages, end])]
