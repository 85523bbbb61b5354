"""History as the server sees it: questions to the store's worker, and the lines that carry them.

An answer reflects every command up to the sequence asked for, or there is none: never a stale one.
Nothing here blocks the event loop or imports SQLAlchemy.
"""

import asyncio
import itertools
import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec
from msgspec import Raw, Struct

from cornhill.model.codec import decode_event
from cornhill.model.entries import Change
from cornhill.model.errors import CornhillError
from cornhill.model.events import Order, Trade
from cornhill.store.queries import Answer, Keep, ObservationsOf, Query, Receiver, Replay
from cornhill.venue.observations import Observations
from cornhill.venue.relays import Endpoint, Relay
from cornhill.venue.workers import Supervisor

PATIENCE_SECONDS = 5.0
START_SECONDS = 30.0
"""How long start-up waits for a worker that neither accepts the store, refuses it nor fails."""
MAX_QUESTIONS = 512
KEEP_SECONDS = 0.25
"""How often observations go to the store."""
BACKSTOP_SECONDS = 5.0
"""How often relays are woken with no news, so that they find a receiver that has restarted."""
STUCK_SECONDS = 20.0
"""A worker that has a question and says nothing for this long has a database that is silent."""
LAST_WORDS_SECONDS = 1.0
"""How long a stop waits for the store to take the last observations."""


class HistoryUnavailable(CornhillError):
    """The store is down, behind or too busy. Asking again later is safe."""


class Question(Struct, tag=True):
    id: int
    sequence: int
    deadline: float
    """On the monotonic clock, which a machine's processes share."""
    query: Raw


class Duty(Struct, tag=True):
    """A cluster's nodes share one store. Only the leader's worker writes the journal to it."""

    writes: bool


class Reply(Struct, tag=True):
    """Each question gets exactly one: its answer, or why there is none."""

    id: int
    answer: Raw = Raw(b"null")
    failure: str | None = None


class Progress(Struct, tag=True):
    """The store's cursor. A worker's first says that it has accepted the store."""

    sequence: int


class Refusal(Struct, tag=True):
    reason: str


class _Asked(NamedTuple):
    line: bytes
    reply: asyncio.Future[Reply]
    at: float


class History:
    def __init__(self, directory: Path, is_leading: bool = True) -> None:
        """Raises `CornhillError` if a setting of the outbox or of a receiver is wrong."""
        _check_prefix()
        self.sequence = 0
        """The last command in the store, as last heard."""
        self.is_up = False
        self.observations = Observations()
        self.observe = self.observations.observe
        self.news = asyncio.Event()
        """Set, and replaced, when the store next gains commands or observations."""
        self._relays = {each: Relay(each, directory) for each in Receiver if Endpoint.of(each)}
        self._directory = directory
        self._is_leading = is_leading
        self._chores: list[asyncio.Task[None]] = []
        self._keeping = asyncio.Lock()
        self._worker: Supervisor | None = None
        self._has_reported = asyncio.Event()
        self._refusal: str | None = None
        self._heard_at = 0.0
        self._ids = itertools.count()
        self._unanswered: dict[int, _Asked] = {}

    async def start(self) -> None:
        """Raises `CornhillError` if the store is refused. Any other fault is logged and retried."""
        self._worker = Supervisor(
            "cornhill.venue.history_worker",
            str(self._directory),
            on_line=self._hear,
            on_exit=self._lose_worker,
        )
        self._chores = [asyncio.create_task(each()) for each in (self._keep_regularly, self._prod)]
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_reported.wait(), START_SECONDS)
        if self._refusal is not None:
            await self.stop()
            raise CornhillError(self._refusal)

    async def stop(self) -> None:
        for chore in self._chores:
            chore.cancel()
        self.observations.end_counts(math.inf)
        if self.is_up:
            with suppress(TimeoutError, HistoryUnavailable):
                await asyncio.wait_for(self._keep(), LAST_WORDS_SECONDS)
        worker, self._worker = self._worker, None
        self.is_up = False
        for id in list(self._unanswered):
            self._settle(Reply(id, failure="the exchange is stopping"))
        for relay in self._relays.values():
            await relay.stop()
        if worker is not None:
            await worker.stop()

    def set_leading(self, is_leading: bool) -> None:
        """Only the leader writes the store and relays from it."""
        if is_leading != self._is_leading:
            self._is_leading = is_leading
            self._tell_duty()
            self._wake_relays()
            if not is_leading:
                for relay in self._relays.values():
                    relay.pause()

    def relay_lag(self, receiver: Receiver, sequence: int) -> int | None:
        """The commands up to `sequence` that its relay has yet to deal with, if it has one."""
        relay = self._relays.get(receiver)
        if relay is None or not self._is_leading:
            return None
        return max(sequence - relay.delivered.sequence, 0)

    @property
    def dead_letters(self) -> int:
        return sum(relay.delivered.dead_letters for relay in self._relays.values())

    async def ask(self, query: Query[Answer], sequence: int) -> Answer:
        """Answer as of the durable command `sequence` or later, or raise `HistoryUnavailable`."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                if isinstance(query, ObservationsOf):
                    await self._keep()
                reply = await self._put(query, sequence)
        except TimeoutError:
            state = f"at command {self.sequence} of {sequence}" if self.is_up else "down"
            raise _unavailable(f"the store gave no answer in time and is {state}") from None
        if isinstance(query, Replay):
            self._announce()
        answer: Answer = _answer_reader(type(query))(reply)
        return answer

    async def _keep_regularly(self) -> None:
        while True:
            await asyncio.sleep(KEEP_SECONDS)
            with suppress(HistoryUnavailable):
                await self._keep()

    async def _prod(self) -> None:
        while True:
            await asyncio.sleep(BACKSTOP_SECONDS)
            if self.is_up:
                self._wake_relays()
                self._replace_if_stuck()

    def _replace_if_stuck(self) -> None:
        oldest = next(iter(self._unanswered.values()), None)
        if oldest is not None and self._worker is not None:
            silent_seconds = time.monotonic() - max(oldest.at, self._heard_at)
            if silent_seconds > STUCK_SECONDS:
                self._worker.replace()

    async def _keep(self) -> None:
        """Hand the waiting observations to the store. Those that it has already are not doubled."""
        async with self._keeping:
            self.observations.end_counts(time.monotonic())
            if waiting := self.observations.waiting[:]:
                await self._put(Keep(waiting), 0)
                self.observations.confirm(waiting[-1].id)
                self._announce()

    def _announce(self) -> None:
        self.news.set()
        self.news = asyncio.Event()
        self._wake_relays()

    def _wake_relays(self) -> None:
        if self._worker is not None and self._is_leading:
            for relay in self._relays.values():
                relay.wake()

    async def _put(self, query: Query[Any], sequence: int) -> Raw:
        if self._worker is None:
            raise _unavailable("the store is not running")
        if len(self._unanswered) >= MAX_QUESTIONS:
            raise _unavailable(f"{MAX_QUESTIONS} questions are already waiting")
        id, deadline = next(self._ids), time.monotonic() + PATIENCE_SECONDS
        line = to_line(Question(id, sequence, deadline, Raw(msgspec.json.encode(query))))
        asked = self._unanswered[id] = _Asked(line, asyncio.Future(), time.monotonic())
        if self.is_up:
            self._worker.send(line)
        try:
            reply = await asked.reply
        finally:
            # A question that the worker holds keeps its room even if its asker has left.
            if not self.is_up:
                self._unanswered.pop(id, None)
        if reply.failure is not None:
            raise _unavailable(reply.failure)
        return reply.answer

    def _hear(self, line: bytes) -> None:
        self._heard_at = time.monotonic()
        match _read_message(line):
            case Reply() as reply:
                self._settle(reply)
            case Progress(sequence):
                self.sequence = sequence
                self._gain_worker()
                self._announce()
            case Refusal(reason):
                self._refusal = reason
        self._has_reported.set()

    def _settle(self, reply: Reply) -> None:
        asked = self._unanswered.pop(reply.id, None)
        if asked is not None and not asked.reply.done():
            asked.reply.set_result(reply)

    def _gain_worker(self) -> None:
        if self._worker is not None and not self.is_up:
            self.is_up = True
            self._tell_duty()
            for asked in self._unanswered.values():
                self._worker.send(asked.line)

    def _tell_duty(self) -> None:
        if self._worker is not None and self.is_up:
            self._worker.send(to_line(Duty(self._is_leading)))

    def _lose_worker(self) -> None:
        self.is_up = False
        self._unanswered = {
            id: asked for id, asked in self._unanswered.items() if not asked.reply.done()
        }
        self._has_reported.set()


def to_line(message: Question | Duty | Reply | Progress | Refusal) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def _check_prefix() -> None:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{0,64}", os.environ.get("CORNHILL_EVENT_PREFIX", "")):
        raise CornhillError("CORNHILL_EVENT_PREFIX is up to 64 letters, digits, _, . and -")


def _unavailable(cause: str) -> HistoryUnavailable:
    return HistoryUnavailable(f"History is unavailable: {cause}. Ask again shortly.")


_read_message = msgspec.json.Decoder(Reply | Progress | Refusal).decode
_KINDS = {Order: "order", Trade: "trade"}


@cache
def _answer_reader(query_type: Any) -> Callable[[Raw], Any]:
    [answer_type] = get_args(query_type.__orig_bases__[0])
    return msgspec.json.Decoder(answer_type, dec_hook=_read_record).decode


def _read_record(cls: type, record: str) -> object:
    """Orders and trades arrive as the text that the journal holds for them."""
    return decode_event(Change(_KINDS[cls], None, Raw(record)))
