"""The blocking client, which threads may share.

A call runs the async client's own code on the caller's thread, over sockets that block. Streams
must be read all the time, so they run on one thread of the client's, started at first use.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from cornhill.client.addresses import Address
from cornhill.client.asynchronous import AsyncClient
from cornhill.client.books import AsyncBook, OnTrade
from cornhill.client.caller import Call, Caller, Options, Reply, Silence
from cornhill.client.calls import Calls
from cornhill.client.connections import Connections
from cornhill.client.updates import AsyncUpdates, Update
from cornhill.model.errors import BrokenInvariant, CornhillError
from cornhill.model.reports import BookReport
from cornhill.model.terms import Phase

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def _blocking(
    call: Callable[Concatenate[Calls, Arguments], Coroutine[Any, Any, Answer]],
) -> Callable[Concatenate["Client", Arguments], Answer]:
    @wraps(call)
    def run(client: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        try:
            call(client._calls, *args, **kwargs).send(None)
        except StopIteration as finished:
            answer: Answer = finished.value
            return answer
        raise BrokenInvariant("a blocking call waited for an event loop")

    return run


class Client:
    def __init__(self, addresses: str | Sequence[str], **options: Unpack[Options]) -> None:
        caller = Caller(addresses, options, self._send, _sleep)
        self._calls = Calls(caller)
        self._connections = Connections(caller.timeout, caller.tls)
        self._streams = AsyncClient(addresses, **options)
        self._background = _Background()

    place = _blocking(Calls.place)
    place_batch = _blocking(Calls.place_batch)
    check = _blocking(Calls.check)
    amend = _blocking(Calls.amend)
    cancel = _blocking(Calls.cancel)
    cancel_all = _blocking(Calls.cancel_all)
    dead_man = _blocking(Calls.dead_man)
    order = _blocking(Calls.order)
    orders = _blocking(Calls.orders)
    fills = _blocking(Calls.fills)
    ledger = _blocking(Calls.ledger)
    account = _blocking(Calls.account)
    positions = _blocking(Calls.positions)
    choose_margin = _blocking(Calls.choose_margin)
    move_margin = _blocking(Calls.move_margin)
    funding_payments = _blocking(Calls.funding_payments)
    chain = _blocking(Calls.chain)
    greeks = _blocking(Calls.greeks)
    give_notice = _blocking(Calls.give_notice)
    markets = _blocking(Calls.markets)
    market = _blocking(Calls.market)
    book = _blocking(Calls.book)
    ticker = _blocking(Calls.ticker)
    trades = _blocking(Calls.trades)
    candles = _blocking(Calls.candles)
    request = _blocking(Calls.request)
    items = _blocking(Calls.items)

    def follow(self, symbol: str, on_trade: OnTrade | None = None) -> "Book":
        """A local book that keeps itself up to date. `on_trade` runs on the streams' thread."""
        return Book(self._background.run(self._streams.follow(symbol, on_trade)), self._background)

    def updates(self, after: int | None = None) -> "Updates":
        """The account's changes from now on, or since the sequence `after`."""
        return Updates(self._background.run(self._streams.updates(after)), self._background)

    def close(self) -> None:
        """Close its connections and streams. Its orders stay on the book."""
        self._connections.close()
        self._background.stop(self._streams.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _send(
        self, address: Address, call: Call, headers: Mapping[str, str]
    ) -> Reply | Silence:
        return self._connections.send(address, call, headers)


async def _sleep(seconds: float) -> None:
    time.sleep(seconds)  # noqa: ASYNC251


class Book:
    """`AsyncBook`, for a blocking client."""

    def __init__(self, book: AsyncBook, background: "_Background") -> None:
        self._book = book
        self._background = background

    @property
    def is_live(self) -> bool:
        return self._book.is_live

    @property
    def phase(self) -> Phase:
        return self._book.phase

    def read(self, depth: int | None = None) -> BookReport:
        return self._book.read(depth)

    def wait(self, seq: int = 0, seconds: float | None = None) -> bool:
        return self._background.run(self._book.wait(seq, seconds))

    def close(self) -> None:
        if not self._book.has_ended:
            self._background.run(self._book.close())


class Updates:
    """`AsyncUpdates`, for a blocking client."""

    def __init__(self, updates: AsyncUpdates, background: "_Background") -> None:
        self._updates = updates
        self._background = background

    @property
    def is_live(self) -> bool:
        return self._updates.is_live

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Update:
        return self._background.run(self._updates.__anext__())

    def receive(self, seconds: float | None = None) -> Update | None:
        return self._background.run(self._updates.receive(seconds))

    def close(self) -> None:
        if not self._updates.has_ended:
            self._background.run(self._updates.close())


class _Background:
    """An event loop on a thread of its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    def run(self, work: Coroutine[Any, Any, Answer]) -> Answer:
        with self._lock:
            loop, thread = self._running = self._running or _start()
        if thread is threading.current_thread():
            work.close()
            raise CornhillError("on_trade cannot wait for a stream: hand the trade to your thread")
        future = asyncio.run_coroutine_threadsafe(work, loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    def stop(self, close: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if self._running is not None:
            self.run(close())
            (loop, thread), self._running = self._running, None
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


def _start() -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.get_loop().run_forever()

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=serve, name="cornhill", daemon=True)
    thread.start()
    return loop, thread
