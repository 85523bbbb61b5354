"""Group commit: nothing is seen before it is durable.

Commands gather in the open batch while a thread syncs the one before. Whatever reflects a command
waits on the open batch, and is released in order. After a failure nothing is ever released again.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable
from queue import Empty, SimpleQueue
from typing import Final, final

import structlog

from cornhill.journal.writer import Journal
from cornhill.model.codec import encode_batch
from cornhill.model.codes import Code
from cornhill.model.refusals import Refusal, refusal
from cornhill.venue.monitor import Monitor

IDLE_SECONDS: Final = 0.1
"""After this long without a frame, the journal's mark is synced."""

log = structlog.get_logger()


@final
class Batch:
    def __init__(self) -> None:
        self.began = 0.0  # when its first command ran
        self.entries: list[bytes] = []
        self.last_calls: list[Callable[[], None]] = []
        self.actions: list[Callable[[], None]] = []
        self.waiters: list[asyncio.Future[None]] = []

    @property
    def is_empty(self) -> bool:
        return not (self.entries or self.last_calls or self.actions or self.waiters)


@final
class Committer:
    def __init__(
        self, journal: Journal, closing: Callable[[], Iterable[object]], monitor: Monitor
    ) -> None:
        """`closing` gives the records that end each frame."""
        self.monitor = monitor
        self.batch = Batch()
        self.sequence = journal.sequence
        """The last command that is durable."""
        self.bytes_written = 0
        self.publishing_errors = 0
        self.failure: asyncio.Future[BaseException] = asyncio.Future()
        self._journal = journal
        self._closing = closing
        self._loop = asyncio.get_running_loop()
        self._syncing: Batch | None = None
        self._is_busy = False
        self._frames: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="journal", daemon=True)
        self._writer.start()

    def add(self, entry: bytes) -> None:
        if not self.batch.entries:
            self.batch.began = time.monotonic()
        self.batch.entries.append(entry)
        self._wake()

    def when_durable(self, action: Callable[[], None]) -> None:
        """Run `action` once every command so far is durable, after the actions before it."""
        self.batch.actions.append(action)
        self._wake()

    def before_sealing(self, call: Callable[[], None]) -> None:
        """Run `call` as the open batch is about to close, between commands. It may add to it."""
        self.batch.last_calls.append(call)
        self._wake()

    def durable(self) -> asyncio.Future[None]:
        """Resolves once every command so far is durable, or raises `OutcomeUnknown`."""
        if self.failure.done():
            raise outcome_unknown()
        waiter = self._loop.create_future()
        self.batch.waiters.append(waiter)
        self._wake()
        return waiter

    async def drain(self) -> None:
        """Until nothing waits, not even what was added meanwhile. Raises as `durable` does."""
        await self.durable()
        while self._is_busy:
            await self.durable()

    def attempt(self, action: Callable[[], None]) -> None:
        """An error in publishing never stops trading."""
        try:
            action()
        except Exception:
            self.publishing_errors += 1
            log.exception("publishing failed")

    def fail(self, error: BaseException) -> None:
        """Stop for good. What was not confirmed may or may not be in the journal."""
        if self.failure.done():
            return
        self.failure.set_result(error)
        for batch in (self._syncing or Batch(), self.batch):
            for waiter in batch.waiters:
                if not waiter.done():
                    waiter.set_exception(outcome_unknown())

    async def close(self) -> None:
        self._frames.put(None)
        await asyncio.to_thread(self._writer.join)

    def _wake(self) -> None:
        if not self._is_busy:
            self._is_busy = True
            self._loop.call_soon(self._seal)

    def _seal(self) -> None:
        for call in self.batch.last_calls:
            self.attempt(call)
        if self.failure.done():
            return
        batch = self._syncing = self.batch
        self.batch = Batch()
        if not batch.entries:
            self._loop.call_soon(self._release)
            return
        try:
            payload = encode_batch(batch.entries, self._closing())
        except Exception as error:
            self.fail(error)
            return
        self.bytes_written += len(payload)
        self._frames.put((len(batch.entries), payload))

    def _release(self) -> None:
        batch, self._syncing = self._syncing, None
        if batch is None or self.failure.done():
            return
        self.sequence += len(batch.entries)
        self.monitor.committed(len(batch.entries), time.monotonic() - batch.began)
        self._is_busy = not self.batch.is_empty
        if self._is_busy:
            self._seal()  # so that the disk works while we reply
        for waiter in batch.waiters:
            if not waiter.done():
                waiter.set_result(None)
        for action in batch.actions:
            self.attempt(action)

    def _write(self) -> None:
        try:
            while (frame := self._next_frame()) is not None:
                self._journal.append(*frame)
                self._loop.call_soon_threadsafe(self._release)
        except Exception as error:
            self._loop.call_soon_threadsafe(self.fail, error)

    def _next_frame(self) -> tuple[int, bytes] | None:
        try:
            return self._frames.get(timeout=IDLE_SECONDS)
        except Empty:
            self._journal.settle()
            return self._frames.get()


def outcome_unknown() -> Refusal:
    return refusal(
        Code.OUTCOME_UNKNOWN,
        "the exchange has stopped: once it is back, look the order up or retry with the same id",
    )
