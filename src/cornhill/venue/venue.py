"""One running environment: its core, journal, clock, market data, store and callers."""

import asyncio
import gc
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

import structlog

from cornhill.access.callers import Callers
from cornhill.access.keyring import Keyring, new_environment_id
from cornhill.access.tokens import Issuer
from cornhill.core.engine import Engine
from cornhill.journal.disk import OS_DISK, Disk
from cornhill.journal.writer import FileJournal
from cornhill.model.codes import Code
from cornhill.model.commands import Command, Define, Tick
from cornhill.model.definition import ClockKind, Limit, Settings
from cornhill.model.differences import differences
from cornhill.model.entries import Event
from cornhill.model.errors import CornhillError
from cornhill.model.events import Rejected
from cornhill.model.times import to_ns, to_text
from cornhill.model.translation import Refusal, accepted, refusal
from cornhill.store.queries import Answer, Query
from cornhill.venue import queries
from cornhill.venue.clocks import Clock, ManualClock, WallClock
from cornhill.venue.committer import Committer
from cornhill.venue.history import History, HistoryUnavailable
from cornhill.venue.publisher import Publisher
from cornhill.venue.recovery import recover
from cornhill.venue.sequencer import Sequencer
from cornhill.venue.snapshotter import Snapshotter

log = structlog.get_logger()


class Venue:
    """`submit` and `state` run ahead of the disk: show nothing of them before `durable()`."""

    @classmethod
    @asynccontextmanager
    async def open(
        cls, seed: Define, data: Path, wall: Clock | None = None, disk: Disk = OS_DISK
    ) -> AsyncIterator[Self]:
        """Run the environment that `seed` names, creating it under `data` if it is new."""
        settings = _checked(seed)
        directory = data / settings.name
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with AsyncExitStack() as stack:
            journal = FileJournal.open(directory, partial(_new_id, directory), disk)
            stack.callback(journal.close)
            for note in journal.notes:
                log.warning(note)
            keyring = Keyring(directory, journal.id)

            history = History(directory)
            stack.push_async_callback(history.stop)
            starting = asyncio.create_task(history.start())
            stack.callback(starting.cancel)
            await asyncio.sleep(0.01)  # lets the store's worker start while we recover
            with _frozen_heap():
                venue = cls(settings, directory, journal, keyring, history, wall or WallClock())
            stack.push_async_callback(venue._close)
            await starting
            await venue._begin(seed)
            stack.callback(asyncio.create_task(venue.snapshotter.run()).cancel)
            yield venue

    def __init__(
        self,
        settings: Settings,
        directory: Path,
        journal: FileJournal,
        keyring: Keyring,
        history: History,
        wall: Clock,
    ) -> None:
        engine, positions = recover(journal.state())
        self.name = settings.name
        self.state = engine.state
        self.markets = engine.state.markets
        self.keyring = keyring
        self.history = history
        self.issuer = Issuer(keyring)
        self.callers = Callers(self.issuer, self.state.keys)
        self.publisher = Publisher(self.state, positions)
        self.publisher.observers.append(self._observe)
        self.committer = Committer(journal, self._closing_records)
        self.snapshotter = Snapshotter(directory, self.committer, journal.bytes_since_snapshot)
        clock = _clock(self.state.settings or settings, self.state.step.time_ns, wall)
        self.sequencer = Sequencer(engine, clock, self.committer, self.publisher.publish)
        self.submit = self.sequencer.submit
        self.now_ns = self.sequencer.catch_up
        self.durable = self.committer.durable

    def operate(self, command: Command) -> list[Event]:
        """Submit an operator's command. Raises `Refusal` if it is rejected."""
        return accepted(self.submit(command, True), self.markets)

    def advance(self, time_ns: int, actor: str) -> None:
        """Move a manual clock forward, through everything that is due on the way."""
        clock, now_ns = self.sequencer.clock, self.now_ns()
        if not isinstance(clock, ManualClock):
            raise refusal(Code.WRONG_SETTING, "this venue runs on the wall clock")
        if time_ns < now_ns:
            raise refusal(Code.WRONG_SETTING, f"time only moves forward from {to_text(now_ns)}")
        clock.time_ns = time_ns
        self.operate(Tick(actor))

    async def ask(self, query: Query[Answer]) -> Answer:
        """Ask the store, once it has every command so far."""
        sequence = self.state.step.sequence
        await self.durable()
        try:
            return await self.history.ask(query, sequence)
        except HistoryUnavailable as error:
            raise refusal(Code.HISTORY_UNAVAILABLE, str(error)) from None

    async def _begin(self, seed: Define) -> None:
        if self.state.settings is None:
            self.operate(seed)
        else:
            for difference in differences(queries.definition(self.state), seed):
                log.warning("the journal wins over the venue file", difference=difference)
        self._resize_guards()
        self.sequencer.catch_up()
        self.sequencer.set_alarm()
        with suppress(Refusal):
            await self.durable()
        if self.committer.failure.done():
            raise self.committer.failure.result()

    async def _close(self) -> None:
        self.sequencer.stop()
        with suppress(Refusal):
            await self.durable()
        await self.committer.close()

    def _closing_records(self) -> list[Event]:
        return [self.state.step.counters(), *self.publisher.market_data.take_positions()]

    def _observe(self, event: Event) -> None:
        if isinstance(event, Limit):
            self._resize_guards()

    def _resize_guards(self) -> None:
        self.callers.set_limits(cap.limit for cap in self.state.credit.caps.values())


def _checked(seed: Define) -> Settings:
    """Refuse a seed that does not hold together before any file is made for it."""
    for event in Engine().apply(seed, 0):
        if isinstance(event, Rejected):
            raise CornhillError(event.detail)
    assert seed.settings is not None
    return seed.settings


def _new_id(directory: Path) -> bytes:
    if (directory / "store.sqlite").exists():
        raise CornhillError(
            f"{directory} has a store but no journal. No file was changed. "
            "Restore the journal from a backup, or choose another data directory."
        )
    return new_environment_id(directory)


def _clock(settings: Settings, last_ns: int, wall: Clock) -> Clock:
    if settings.clock is ClockKind.WALL:
        return wall
    if last_ns:
        return ManualClock(last_ns)
    return ManualClock(wall.now_ns() if settings.start is None else to_ns(settings.start))


@contextmanager
def _frozen_heap() -> Iterator[None]:
    """Recovery makes no garbage, and what it builds lasts: the collector need never look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
