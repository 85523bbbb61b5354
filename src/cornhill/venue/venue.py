"""One running environment: its core, journal, clock, market data, store and callers."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

import structlog

from cornhill.access.callers import Callers
from cornhill.access.keyring import Keyring, new_environment_id
from cornhill.access.policies import NOTE_KIND, Note, Policies
from cornhill.access.tokens import Issuer
from cornhill.core.engine import Engine
from cornhill.journal.disk import OS_DISK, Disk
from cornhill.journal.writer import FileJournal, Journal
from cornhill.model.codes import Code
from cornhill.model.commands import Command, Define, EndAllSessions, EndSession
from cornhill.model.definition import Settings
from cornhill.model.differences import differences
from cornhill.model.entries import Event
from cornhill.model.errors import CornhillError
from cornhill.model.events import Rejected
from cornhill.model.policies import POLICY_KINDS
from cornhill.model.records import Audit
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reporting import accepted
from cornhill.store import SQLITE_NAME
from cornhill.store.queries import Answer, Query
from cornhill.venue import queries
from cornhill.venue.clocks import Clock, WallClock, clock_for
from cornhill.venue.committer import Committer
from cornhill.venue.derivatives.pricing_cycle import PricingCycle
from cornhill.venue.feeds import Feeds, check_feeds
from cornhill.venue.history import History, HistoryUnavailable
from cornhill.venue.hours import check_schedules
from cornhill.venue.monitor import Monitor
from cornhill.venue.publisher import Publisher
from cornhill.venue.recovery import recover
from cornhill.venue.replica import Replica
from cornhill.venue.sequencer import Sequencer
from cornhill.venue.snapshotter import Snapshotter
from cornhill.venue.time_travel import TimeTravel
from cornhill.venue.turns import Turns

INDICATE_SECONDS = 0.25

log = structlog.get_logger()


class Venue:
    """`submit` and `state` run ahead of the disk: show nothing of them before `durable()`."""

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        seed: Define,
        data: Path,
        wall: Clock | None = None,
        disk: Disk = OS_DISK,
        names_differences: bool = True,
    ) -> AsyncIterator[Self]:
        """Run the environment that `seed` names, creating it under `data` if it is new."""
        open_journal = partial(FileJournal.open, disk=disk)
        async with (
            cls.recovered(seed, data, open_journal, wall, names_differences) as venue,
            venue.leading(seed),
        ):
            yield venue

    @classmethod
    @asynccontextmanager
    async def recovered(
        cls,
        seed: Define,
        data: Path,
        open_journal: Callable[[Path, Callable[[], bytes]], Journal],
        wall: Clock | None = None,
        names_differences: bool = True,
    ) -> AsyncIterator[Self]:
        """The environment as its journal has it. It runs no command until it is `leading`."""
        settings = _checked(seed)
        directory = data / settings.name
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with AsyncExitStack() as stack:
            journal = await asyncio.to_thread(open_journal, directory, partial(_new_id, directory))
            stack.callback(journal.close)
            for note in journal.notes:
                log.warning(note)
            keyring = Keyring(directory, journal.id)

            history = History(directory, is_leading=isinstance(journal, FileJournal))
            stack.push_async_callback(history.stop)
            starting = asyncio.create_task(history.start())
            stack.callback(starting.cancel)
            await asyncio.sleep(0.01)  # lets the store's worker start while we recover
            with _frozen_heap():
                venue = cls(settings, directory, journal, keyring, history, wall or WallClock())
            stack.push_async_callback(venue.committer.close)
            await starting
            if names_differences:
                venue._name_differences(seed)
            stack.callback(asyncio.create_task(venue._indicate()).cancel)
            yield venue

    @asynccontextmanager
    async def leading(self, seed: Define) -> AsyncIterator[None]:
        """Run commands, and all that makes them: timers, feeds and pricing. Also the relays."""
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._end)
            stack.push_async_callback(self.feeds.stop)
            await self._begin(seed)
            for chore in (self.snapshotter.run, self.time_travel.run, self.pricing.run):
                stack.callback(asyncio.create_task(chore()).cancel)
            yield

    def __init__(
        self,
        settings: Settings,
        directory: Path,
        journal: Journal,
        keyring: Keyring,
        history: History,
        wall: Clock,
    ) -> None:
        engine, published = recover(journal.state())
        self.name = settings.name
        self.state = engine.state
        self.markets = engine.state.markets
        self.journal = journal
        self.keyring = keyring
        self.history = history
        self.issuer = Issuer(keyring)
        self.policies = Policies(self.name, self.state.policies, self.markets, self._record)
        self.callers = Callers(
            self.issuer,
            self.state.keys,
            self.state.records,
            self.state.participants.customer_of,
            self.policies,
        )
        self._resized_at = 0
        self._reloaded_at = 0
        self.publisher = Publisher(self.state, published)
        self.publisher.observers.append(self._observe)
        self.publisher.resynchronisers.append(self.policies.reload)
        self.monitor = Monitor(self.name)
        self.committer = Committer(journal, self._closing_records, self.monitor)
        self.turns = Turns(self.committer)
        self.snapshotter = Snapshotter(directory, self.committer, journal.bytes_since_snapshot)
        clock = clock_for(self.state.settings or settings, self.state.step.time_ns, wall)
        self.sequencer = Sequencer(engine, clock, self.committer, self.publisher.publish)
        self.sequencer.stop()
        self.replica: Replica | None = None
        if not isinstance(journal, FileJournal):
            self.replica = Replica(self.sequencer, self.publisher, published.fix)
        self.is_leading: Callable[[], bool] = lambda: not self.committer.failure.done()
        """Whether it takes new sessions. In a cluster, the lease decides."""
        self.time_travel = TimeTravel(self.sequencer)
        self.pricing = PricingCycle(self.sequencer, self.time_travel)
        self.feeds = Feeds(self.name, self.sequencer, self.time_travel, history.observe)
        self.publisher.observers.append(self.feeds.observe)
        self.submit = self.sequencer.submit
        self.now_ns = self.sequencer.catch_up
        self.durable = self.committer.durable

    def operate(self, command: Command) -> list[Event]:
        """Submit an operator's command. Raises `Refusal` if it is rejected."""
        events = accepted(self.submit(command, True), self.markets)
        self.now_ns()  # a market with a new schedule takes its phase at once
        return events

    async def vet(self, command: Define) -> None:
        """Do this before operating a `Define` with markets or feeds. It may take a second."""
        try:
            await asyncio.to_thread(check_schedules, command)
            await asyncio.to_thread(check_feeds, command, self.name)
        except CornhillError as error:
            raise refusal(Code.WRONG_SETTING, str(error)) from None

    def rehearse(self, command: Define) -> None:
        """Raise the `Refusal` that `operate` would, with nothing changed."""
        engine = Engine()
        engine.apply(queries.definition(self.state), 0)
        accepted(engine.apply(command, 0), self.markets)

    def end_session(self, account: str, session: str) -> None:
        """Cancel a session's orders, however full the queue is: nobody is there to try again."""
        if queries.has_orders_of_session(self.state, account, session):
            with suppress(Refusal):  # the exchange has stopped, and the next start cancels them
                self.sequencer.catch_up()
                self.sequencer.resume(EndSession(account, session))

    async def ask(self, query: Query[Answer]) -> Answer:
        """Ask the store, once it has every command so far."""
        sequence = self.state.step.sequence
        await self.durable()
        try:
            return await self.history.ask(query, sequence)
        except HistoryUnavailable as error:
            raise refusal(Code.HISTORY_UNAVAILABLE, str(error)) from None

    def _name_differences(self, seed: Define) -> None:
        if self.state.settings is not None:
            for difference in differences(queries.definition(self.state), seed):
                log.warning("the journal wins over the venue file", difference=difference)

    async def _begin(self, seed: Define) -> None:
        self.sequencer.start()
        if self.state.settings is None:
            self.operate(seed)
        elif queries.has_session_orders(self.state):
            self.sequencer.resume(EndAllSessions())
        self._resize_guards()
        self.sequencer.catch_up()
        self.sequencer.set_alarm()
        self.feeds.start()
        with suppress(Refusal):
            await self.durable()
        if self.committer.failure.done():
            raise self.committer.failure.result()

    async def _end(self) -> None:
        with suppress(Refusal):
            self.time_travel.mark_time()
            await self.committer.drain()
        self.sequencer.stop()

    async def _indicate(self) -> None:
        """Publish indicative prices. Working one out reads the whole book, so not every command."""
        sequence = 0
        while True:
            began = time.monotonic()
            if sequence != self.state.step.sequence:
                sequence = self.state.step.sequence
                self.publisher.indicate()
            # However deep the book, this takes at most a twentieth of the time.
            await asyncio.sleep(max(INDICATE_SECONDS, 20 * (time.monotonic() - began)))

    def _closing_records(self) -> list[object]:
        records = [self.state.step.counters(), *self.publisher.take_records()]
        if self.replica is not None:
            self.replica.note(records)
        return records

    def _observe(self, event: Event) -> None:
        if isinstance(event, Audit) and event.kind in ("limit", "trader"):
            self._resize_guards()
        elif isinstance(event, Settings):
            self.time_travel.follow(event)
        elif isinstance(event, Audit) and event.kind == "key" and event.key not in self.state.keys:
            self.callers.forget_key(event.key)
        if isinstance(event, Audit) and event.kind in (*POLICY_KINDS, "trader"):
            self._reload_policies()

    def _reload_policies(self) -> None:
        """Once a command. A trader's record counts, since it names their customer."""
        if self._reloaded_at != self.state.step.sequence:
            self._reloaded_at = self.state.step.sequence
            self.policies.reload()

    def _record(self, note: Note) -> None:
        self.history.observe(NOTE_KIND, note, key=note)

    def _resize_guards(self) -> None:
        """Once a command, however many limits it changes."""
        if self._resized_at != self.state.step.sequence:
            self._resized_at = self.state.step.sequence
            self.callers.set_limits(cap.limit for cap in self.state.credit.caps.values())


def _checked(seed: Define) -> Settings:
    """Refuse a seed that does not hold together before any file is made for it."""
    check_schedules(seed)
    for event in Engine().apply(seed, 0):
        if isinstance(event, Rejected):
            raise CornhillError(event.detail)
    assert seed.settings is not None
    check_feeds(seed, seed.settings.name)
    return seed.settings


def _new_id(directory: Path) -> bytes:
    if (directory / SQLITE_NAME).exists():
        raise CornhillError(
            f"{directory} has a store but no journal. No file was changed. "
            "Restore the journal from a backup, or choose another data directory."
        )
    return new_environment_id(directory)


@contextmanager
def _frozen_heap() -> Iterator[None]:
    """Recovery makes no garbage, and what it builds lasts: the collector need never look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
