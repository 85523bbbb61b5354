"""One node's part in one environment of a cluster: it follows, claims the lease, leads, hands over.

The journal's fence keeps writers to one. The times here only keep answers fresh: a node leads, or
serves reads, for no longer than a lease after it last heard from the database. A leader that loses
the lease fails its venue, whose state may be ahead of the journal, and must open it again.
"""

import asyncio
import math
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Self

import structlog

from cornhill.journal.frames import Deposed, JournalError, JournalUnreachable
from cornhill.journal.postgres.lease import GRACE_SECONDS, LEASE_SECONDS, Follower, Holder
from cornhill.journal.postgres.writer import PostgresJournal
from cornhill.model.codes import Code
from cornhill.model.commands import Define
from cornhill.model.refusals import Refusal, refusal
from cornhill.venue.venue import Venue

FOLLOW_SECONDS = 0.02
RENEW_SECONDS = LEASE_SECONDS / 5
HOLD_SECONDS = 1.0
"""How long a request waits for the leader to be known."""
DEFER_SECONDS = (0.0, 0.15, 0.3, 0.45)
"""How long a free lease is left to others, by how many environments this node leads."""
OPERATOR_SECONDS = 10.0
"""How long a handover lets operators' requests finish first. Trading goes on meanwhile."""

log = structlog.get_logger()


class Leadership:
    @classmethod
    @asynccontextmanager
    async def open(cls, seed: Define, data: Path, led: set[str]) -> AsyncIterator[Self]:
        """`led` is shared by a node's environments, and names those that it leads."""
        async with Venue.recovered(seed, data, PostgresJournal.open) as venue:
            assert isinstance(venue.journal, PostgresJournal)
            leadership = cls(venue, venue.journal, seed, led)
            try:
                yield leadership
            finally:
                await leadership._close()

    def __init__(self, venue: Venue, journal: PostgresJournal, seed: Define, led: set[str]) -> None:
        self.venue = venue
        self.url = ""
        self.is_ready = False
        """Whether it has led, or followed a leader that is alive."""
        self.is_leaving = False
        self.grace_seconds: float = GRACE_SECONDS
        """How long its next claim lasts. It doubles when the work that was due outlasts one, so
        that no timer can depose the nodes in turn for ever."""
        self.operations = 0
        """Operators' requests that may yet run a command."""
        self.drains: list[Callable[[], Awaitable[None]]] = []
        """Each ends the sessions that only a leader can serve."""
        self._journal, self._lease = journal, journal.lease
        self._seed = seed
        self._led = led
        assert venue.replica is not None
        self._replica = venue.replica
        self._term: AsyncExitStack | None = None
        self._is_admitting = False
        self._holder: Holder | None = None
        self._heard_at = self._offered_at = -math.inf
        self._offered_leads = 0
        self._turn = asyncio.Lock()
        self._is_wanted = asyncio.Event()
        self._next_step = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        venue.is_leading = self.is_leading
        venue.committer.failure.add_done_callback(lambda _: self._next_step.set())

    async def start(self, url: str) -> None:
        """Returns once it is ready, or its venue has failed. Other nodes send clients to `url`."""
        self.url = url
        self._task = asyncio.create_task(self._run())
        while not (self.is_ready or self._task.done()):  # noqa: ASYNC110 (only at start-up)
            await asyncio.sleep(0.01)

    def is_leading(self) -> bool:
        is_fresh = self.silent_seconds < LEASE_SECONDS
        return self._is_admitting and is_fresh and not self.venue.committer.failure.done()

    @property
    def is_current(self) -> bool:
        return self.is_ready and self.silent_seconds < LEASE_SECONDS

    @property
    def silent_seconds(self) -> float:
        """Since it last knew that it had the whole journal."""
        return time.monotonic() - self._heard_at

    async def find_leader(self) -> str | None:
        """Its address, or None for this node. A stale one could send a client in circles."""
        async with _holding():
            while not self.is_leading():
                await self._step_once()
                holder = self._holder
                if holder and holder.node != self._lease.node and holder.seconds_left > 0:
                    return holder.url
        return None

    async def catch_up(self) -> None:
        """Until the state has every command confirmed before the call."""
        began = time.monotonic()
        async with _holding():
            while not (self.is_leading() or (self.is_ready and self._heard_at >= began)):
                await self._step_once()

    async def hand_over(self, url: str | None) -> str:
        """To the follower at `url`, or the one that leads least. Returns its address."""
        await self._let_operations_finish()
        try:
            async with self._turn:
                followers = await asyncio.to_thread(self._lease.followers)
                chosen = next((each for each in followers if url in (None, each.url)), None)
                if self._term is None:
                    raise refusal(Code.RISK_UNAVAILABLE, "this node has just stopped leading")
                if chosen is None:
                    ready = ", ".join(each.url for each in followers) or "none"
                    raise refusal(Code.WRONG_SETTING, f"the followers that are ready: {ready}")
                await self._step_down(chosen)
                return chosen.url
        except JournalUnreachable as error:
            raise refusal(Code.OUTCOME_UNKNOWN, str(error)) from None

    async def leave(self) -> bool:
        """Never lead again, but go on following. Returns whether another node has taken over."""
        self.is_leaving = True
        if self.venue.committer.failure.done():
            return False
        await self._let_operations_finish()
        with suppress(JournalUnreachable, Refusal):  # the lease then ends by itself
            async with self._turn:
                await asyncio.to_thread(self._lease.withdraw)
                if self._term is not None:
                    followers = await asyncio.to_thread(self._lease.followers)
                    await self._step_down(next(iter(followers), None))
                    return bool(followers)
        return False

    async def _run(self) -> None:
        failure, is_cut_off = self.venue.committer.failure, False
        while not failure.done():
            try:
                await self._step()
                is_cut_off = False
            except JournalUnreachable as error:
                if not is_cut_off:
                    log.error(str(error), environment=self.venue.name)
                self._holder, is_cut_off = None, True
                self.venue.history.set_leading(False)
            except Exception as error:
                self.venue.committer.fail(error)
            with suppress(TimeoutError):
                async with asyncio.timeout(RENEW_SECONDS if self._term else FOLLOW_SECONDS):
                    await (asyncio.sleep(0.1) if is_cut_off else self._is_wanted.wait())

    async def _step(self) -> None:
        async with self._turn:
            done, self._next_step = self._next_step, asyncio.Event()
            self._is_wanted.clear()
            try:
                await (self._renew() if self._term else self._follow())
            finally:
                done.set()

    async def _step_once(self) -> None:
        """Wait for a step that begins after this call."""
        if self.venue.committer.failure.done():
            raise refusal(Code.RISK_UNAVAILABLE, "this node is joining its cluster again")
        self._is_wanted.set()
        await self._next_step.wait()

    async def _renew(self) -> None:
        began = time.monotonic()
        if not await asyncio.to_thread(self._lease.renew):
            self._is_admitting = False
            with suppress(Refusal):  # a frame in doubt may yet be found, and confirmed
                await self.venue.durable()
            raise Deposed("Another node has taken the lease.")
        self._heard_at, self.is_ready, self._is_admitting = began, True, True
        self.venue.history.set_leading(True)

    def _stand_in(self, loop: asyncio.AbstractEventLoop, ended: threading.Event) -> None:
        """On a thread: keep the lease while long work, such as a clock's jump, holds the loop."""
        while not ended.wait(RENEW_SECONDS):
            answered, deadline = threading.Event(), time.monotonic() + GRACE_SECONDS
            loop.call_soon_threadsafe(answered.set)
            while not answered.wait(RENEW_SECONDS):
                if time.monotonic() < deadline:
                    with suppress(JournalError):  # the loop will meet it too
                        self._lease.renew()

    async def _follow(self) -> None:
        if await self._read_journal():
            self._is_wanted.set()
            return
        before, holder = self._holder, await asyncio.to_thread(self._lease.look)
        self._holder = holder
        is_renewed = before is not None and holder.seconds_left > max(before.seconds_left, 0)
        self.is_ready |= is_renewed and self.venue.state.settings is not None
        if self.is_leaving:
            return
        deferred = DEFER_SECONDS[min(len(self._led), len(DEFER_SECONDS) - 1)]
        if holder.node == self._lease.node or holder.seconds_left <= -deferred:
            await self._claim()
        else:
            await self._offer()

    async def _read_journal(self) -> bool:
        """Returns whether more frames may be waiting."""
        began = time.monotonic()
        frames, has_more = await asyncio.to_thread(self._journal.follow)
        for frame in frames:
            self._replica.apply(frame.payload)
        if not has_more:
            self._heard_at = began
        return has_more

    async def _offer(self) -> None:
        now, leads = time.monotonic(), len(self._led)
        if now - self._offered_at > RENEW_SECONDS or leads != self._offered_leads:
            await asyncio.to_thread(self._lease.offer, self.url, leads)
            self._offered_at, self._offered_leads = now, leads

    async def _claim(self) -> None:
        venue, ended, self._holder = self.venue, threading.Event(), None
        async with AsyncExitStack() as term:
            self._led.add(venue.name)
            term.callback(self._led.discard, venue.name)
            if not await asyncio.to_thread(self._lease.claim, self.url, self.grace_seconds):
                return
            while await self._read_journal():
                pass
            self._replica.finish()
            term.callback(ended.set)
            try:
                await term.enter_async_context(venue.leading(self._seed))
            except Deposed:
                self.grace_seconds *= 2
                raise
            self._term, self.grace_seconds = term.pop_all(), GRACE_SECONDS
        log.info("leading", environment=venue.name, sequence=venue.committer.sequence)
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._stand_in, args=[loop, ended], daemon=True).start()
        await self._renew()

    async def _step_down(self, successor: Follower | None) -> None:
        """Requests wait while the lease passes, and then go to its new holder."""
        venue = self.venue
        try:
            await venue.feeds.stop()  # first, since its worker may be slow to
            self._is_admitting = False
            for drain in self.drains:
                await drain()
            await self._end_term()
            await venue.durable()  # which raises unless the state is the journal's
            self._replica.start()
        except Exception as error:
            venue.committer.fail(error)
            raise
        self._is_wanted.set()
        await asyncio.to_thread(self._lease.pass_to, successor)
        log.info("handed over", environment=venue.name, to=successor and successor.url)

    async def _end_term(self) -> None:
        term, self._term, self._is_admitting = self._term, None, False
        self.venue.history.set_leading(False)
        if term is not None:
            await term.aclose()

    async def _let_operations_finish(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(OPERATOR_SECONDS):
                while self.operations:  # noqa: ASYNC110 (only before a handover)
                    await asyncio.sleep(0.01)

    async def _close(self) -> None:
        async with self._turn:
            if self._task is not None:
                self._task.cancel()
            await self._end_term()


@asynccontextmanager
async def _holding() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(HOLD_SECONDS):
            yield
    except TimeoutError:
        detail = "this node cannot reach the journal, or no node leads yet: try again"
        raise refusal(Code.RISK_UNAVAILABLE, detail) from None
