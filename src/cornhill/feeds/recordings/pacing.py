"""Delivers the events of a recording on the event loop, each when it is due.

An adapter reads a recording without pausing, so it runs in a thread, a few batches ahead. The
sink is called only from the loop, and never once `paced` has ended.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cornhill.feeds.events import Quote, Sink, Status
from cornhill.model.times import SECOND_NS

BATCH_EVENTS = 500

_Batch = list[tuple[int, Callable[[], None]]]
"""Each call of the sink, with the time at which its message was received."""


async def paced(read: Callable[[Sink], None], sink: Sink, speed: float) -> None:
    """The first time that is not 0 starts the clock. A time that goes back causes no wait."""
    loop = asyncio.get_running_loop()
    relay = _Relay(sink, loop)
    first_ns = latest_ns = 0
    started = 0.0
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(relay.run, read)
        try:
            while batch := await relay.next_batch():
                for received_ns, call in batch:
                    if not first_ns:
                        first_ns, started = received_ns, loop.time()
                    if received_ns > latest_ns:
                        latest_ns = received_ns
                        due = started + (received_ns - first_ns) / SECOND_NS / speed
                        if due > loop.time():
                            await asyncio.sleep(due - loop.time())
                    call()
                await asyncio.sleep(0)  # one that has fallen behind still lets other feeds run
        finally:
            relay.stop()
    reading.result()


class _Stopped(Exception):
    pass


class _Relay(Sink):
    """Hears events in the thread, and hands them to the loop. An empty batch is the end."""

    def __init__(self, sink: Sink, loop: asyncio.AbstractEventLoop) -> None:
        self._sink = sink
        self._loop = loop
        self._batches: asyncio.Queue[_Batch] = asyncio.Queue()
        self._room = threading.Semaphore(2)
        self._batch: _Batch = []
        self._received_ns = 0
        self._is_stopped = False

    def run(self, read: Callable[[Sink], None]) -> None:
        try:
            read(self)
        finally:
            self._hand_over()
            self._hand_over()

    async def next_batch(self) -> _Batch:
        self._room.release()
        return await self._batches.get()

    def stop(self) -> None:
        self._is_stopped = True
        self._room.release()

    def heard(self, messages: int, received_ns: int) -> None:
        self._received_ns = received_ns
        self._add(partial(self._sink.heard, messages, received_ns))

    def quote(self, quote: Quote) -> None:
        self._add(partial(self._sink.quote, quote))

    def trade(self, symbol: str, price: int, size: int, venue_ns: int) -> None:
        self._add(partial(self._sink.trade, symbol, price, size, venue_ns))

    def status(self, symbol: str | None, status: Status, venue_ns: int) -> None:
        self._add(partial(self._sink.status, symbol, status, venue_ns))

    def previous_day(self, symbol: str, close: int, volume: int, lot_policy: str | None) -> None:
        self._add(partial(self._sink.previous_day, symbol, close, volume, lot_policy))

    def index_value(self, symbol: str, value: int, venue_ns: int) -> None:
        self._add(partial(self._sink.index_value, symbol, value, venue_ns))

    def partial_books(self) -> None:
        self._add(self._sink.partial_books)

    def garbled(self, reason: str) -> None:
        self._add(partial(self._sink.garbled, reason))

    def gap(self, symbol: str | None, reason: str) -> None:
        self._add(partial(self._sink.gap, symbol, reason))

    def resynchronised(self, symbol: str | None) -> None:
        self._add(partial(self._sink.resynchronised, symbol))

    def _add(self, call: Callable[[], None]) -> None:
        if self._is_stopped:
            raise _Stopped
        self._batch.append((self._received_ns, call))
        if len(self._batch) == BATCH_EVENTS:
            self._hand_over()
            self._room.acquire()

    def _hand_over(self) -> None:
        self._loop.call_soon_threadsafe(self._batches.put_nowait, self._batch)
        self._batch = []
