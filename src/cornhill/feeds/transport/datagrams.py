"""The live loop of every feed that comes in datagrams.

Sockets only fill an inbox. One task empties it into the arbiter, so that any failure reaches
the caller, who starts afresh.
"""

import asyncio
import socket
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from cornhill.feeds.events import Sink
from cornhill.feeds.transport.addresses import Address, legs, listen
from cornhill.feeds.transport.arbiter import MOST_STREAMS, Arbiter, Missing, Reader
from cornhill.feeds.transport.tasks import together
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed

BURST = 64
"""The most datagrams read from one socket before the others have their turn."""
GAP_TICK_SECONDS = 0.005
IDLE_TICK_SECONDS = 0.25


class Inbox:
    """Datagrams not yet read. When it is full the oldest is dropped, as a network would."""

    def __init__(self, cap: int) -> None:
        self._datagrams: deque[bytes] = deque(maxlen=cap)
        self._has_news = asyncio.Event()

    def put(self, datagram: bytes) -> None:
        self._datagrams.append(datagram)
        self._has_news.set()

    @contextmanager
    def reading(self, udp: socket.socket) -> Iterator[None]:
        """Take in whatever comes to a non-blocking socket, and close it afterwards."""
        loop = asyncio.get_running_loop()
        with udp:
            loop.add_reader(udp.fileno(), self._read, udp)
            try:
                yield
            finally:
                loop.remove_reader(udp.fileno())

    async def take(self, seconds: float) -> list[bytes]:
        """All that has come, after waiting at most `seconds` for the first."""
        timer = asyncio.get_running_loop().call_later(seconds, self._has_news.set)
        await self._has_news.wait()
        timer.cancel()
        self._has_news.clear()
        datagrams = list(self._datagrams)
        self._datagrams.clear()
        return datagrams

    def _read(self, udp: socket.socket) -> None:
        with suppress(OSError):  # it is empty, or reports that a request found nobody
            for _ in range(BURST):
                self.put(udp.recv(65_535))


Recover = Callable[[asyncio.Queue[Missing], Inbox], Coroutine[None, None, None]]
"""Runs for as long as the feed: sends each request, and puts the answers in the inbox."""


async def follow_datagrams(
    feed: Feed,
    reader: Reader,
    sink: Sink,
    *,
    recover: Recover | None = None,
    prepare: Callable[[], Awaitable[None]] | None = None,
    also: Sequence[Address] = (),
) -> None:
    """Stream from the feed's legs, and from the addresses in `also`, until something fails.

    `recover` runs only if the feed has a retransmission endpoint. `prepare` may fetch a snapshot:
    what the legs bring meanwhile is kept.
    """
    inbox = Inbox(max(feed.buffer_cap, 16 * BURST))
    with ExitStack() as stack:
        for leg in (*legs(feed, "udp"), *also):
            stack.enter_context(inbox.reading(listen(leg, feed.interface)))
        if prepare:
            await prepare()
        if recover is None or feed.retransmission is None:
            await _pump(inbox, Arbiter(reader, sink, feed.buffer_cap, is_live=True), reader)
            return
        requests: asyncio.Queue[Missing] = asyncio.Queue(MOST_STREAMS)

        def ask(missing: Missing) -> None:
            with suppress(asyncio.QueueFull):  # it will be asked for again
                requests.put_nowait(missing)

        timeout_ns = feed.retransmission.timeout_ms * 1_000_000
        arbiter = Arbiter(
            reader, sink, feed.buffer_cap, is_live=True, ask=ask, timeout_ns=timeout_ns
        )
        await together(_pump(inbox, arbiter, reader), recover(requests, inbox))


async def _pump(inbox: Inbox, arbiter: Arbiter, reader: Reader) -> None:
    heard_at = time.monotonic()
    while time.monotonic() - heard_at < reader.silence_seconds:
        datagrams = await inbox.take(GAP_TICK_SECONDS if arbiter.has_gap() else IDLE_TICK_SECONDS)
        now_ns, before = time.time_ns(), arbiter.datagrams
        for datagram in datagrams:
            arbiter.receive(datagram, now_ns)
        arbiter.tick(now_ns)
        if arbiter.datagrams > before:
            heard_at = time.monotonic()
    raise CornhillError(
        f"no leg has brought a readable packet for {reader.silence_seconds:g} s: "
        "check the legs, the interface and the adapter"
    )
