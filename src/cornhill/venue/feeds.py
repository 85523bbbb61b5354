"""Outside feeds as the server sees them: their worker, what it should run, and its news.

The worker exists only while a feed or a computed index does. It is asked for more news only once
the last is durable, and after a pause, so no burst can fill the command queue or stall matching.
Whenever it is lost, every price that came from it is withdrawn.
"""

import asyncio
import itertools
import time
from contextlib import suppress
from functools import partial

import msgspec
import structlog

from cornhill.feeds.adapter import adapter
from cornhill.feeds.allowance import Allowance
from cornhill.feeds.news import (
    Clear,
    Computed,
    Mark,
    News,
    Order,
    Plan,
    Poll,
    Quoted,
    Restate,
    Setup,
    Summarised,
)
from cornhill.feeds.reports import FeedHealth
from cornhill.model.commands import Define
from cornhill.model.entries import Event
from cornhill.model.errors import CornhillError
from cornhill.model.records import Audit, Divisor
from cornhill.model.sources import Feed, Index, Method
from cornhill.model.terms import Session
from cornhill.model.times import SECOND_NS
from cornhill.store.queries import FEED_STATUS
from cornhill.venue.hours import trading_hours
from cornhill.venue.outside_prices import OutsidePrices
from cornhill.venue.outside_view import Observe, OutsideView
from cornhill.venue.sequencer import Sequencer
from cornhill.venue.time_travel import TimeTravel
from cornhill.venue.workers import Supervisor

PAUSE_SECONDS = 0.005
PAUSE_PER_SECOND_OF_WORK = 10
HUNG_SECONDS = 10
"""A worker that leaves a poll unanswered for this long is replaced."""
STARTING_SECONDS = 60
"""None is replaced this young: it yields to matching, so on a busy machine it loads slowly."""
SETTLE_SECONDS = 5.0

_read_news = msgspec.json.Decoder(list[News]).decode

log = structlog.get_logger()


def check_feeds(command: Define, environment: str) -> None:
    """Raises `CornhillError` for a feed that could never run. It may take a second."""
    for feed in command.feeds:
        try:
            Allowance(environment).check(feed)
            if not feed.is_played:
                adapter(feed.adapter).check(feed)
            if feed.schedule is not None:
                trading_hours(feed.schedule)
        except CornhillError as error:
            raise CornhillError(f"feed {feed.name}: {error}") from None


class Feeds:
    def __init__(
        self, environment: str, sequencer: Sequencer, time_travel: TimeTravel, observe: Observe
    ) -> None:
        self.view = OutsideView(observe)
        self.symbols: set[str] = set()
        """Every instrument that a feed carries."""
        self._prices = OutsidePrices(sequencer, time_travel)
        self._environment = environment
        self._sequencer = sequencer
        self._state = sequencer.engine.state
        self._committer = sequencer.committer
        self._observe = observe
        self._health: dict[str, FeedHealth] = {}
        self._task: asyncio.Task[None] | None = None
        self._worker: Supervisor | None = None
        self._setup: Setup | None = None  # the worker's; None unless it is up
        self._numbers = itertools.count(1)
        self._marks: dict[int, asyncio.Event] = {}
        self._unanswered_seconds: int | None = 0  # None while it owes no answer
        self._age_seconds = 0
        self._adjusted_at = 0
        self._is_started = False

    def start(self) -> None:
        """No price that an earlier run left in the journal stays in force."""
        self._is_started = True
        self._read_definition()
        self._withdraw()

    async def stop(self) -> None:
        self._is_started = False
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])

    def observe(self, event: Event) -> None:
        """A change of definition takes effect with its command, once however much it changes."""
        is_change = isinstance(event, Audit) and event.kind in ("feed", "index", "market")
        if is_change and self._is_started and self._adjusted_at != self._state.step.sequence:
            self._adjusted_at = self._state.step.sequence
            self._read_definition()

    def health(self, feed: Feed) -> FeedHealth:
        unheard = FeedHealth(feed.name, reason=_idle_reason(feed) or "waiting for the feed worker")
        return self._health.get(feed.name, unheard)

    async def carry_out(self, order: Clear | Restate) -> None:
        self._send(order)
        await self.settled()

    async def settled(self) -> None:
        """Wait, briefly, for the effects of all that the worker has been told."""
        if self._setup is None:
            return
        number = next(self._numbers)
        returned = self._marks[number] = asyncio.Event()
        self._send(Mark(number))
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(returned.wait(), SETTLE_SECONDS)
        finally:
            del self._marks[number]

    def _read_definition(self) -> None:
        feeds = self._state.feeds.values()
        self.symbols = {symbol for feed in feeds for symbol in feed.symbols.values()}
        self._adjust()

    def _adjust(self) -> None:
        if self._setup is not None and (plan := self._plan()) != self._setup.plan:
            self._set_up(plan)
        if self._has_work() and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._run())

    def _has_work(self) -> bool:
        return bool(self._state.feeds or self._computed())

    def _computed(self) -> list[Index]:
        return [each for each in self._state.indices.values() if each.method is not Method.MANUAL]

    def _plan(self) -> Plan:
        feeds = [feed for feed in self._state.feeds.values() if _idle_reason(feed) is None]
        return Plan(feeds, self._computed(), sorted(filter(self._prices.is_used, self.symbols)))

    def _set_up(self, plan: Plan) -> None:
        records = [self._state.records.get(("divisor", index.name)) for index in plan.indices]
        divisors = {each.name: each for each in records if isinstance(each, Divisor)}
        values = {
            name: (last.value, (self._sequencer.now_ns - last.time_ns) // SECOND_NS)
            for name, last in self._state.index_values.items()
        }
        self._setup = Setup(next(self._numbers), plan, divisors, values)
        self._send(self._setup)
        for name in self._health.keys() - {feed.name for feed in plan.feeds}:
            feed = self._state.feeds.get(name)
            self._forget(name, "removed" if feed is None else _idle_reason(feed))

    async def _run(self) -> None:
        while self._has_work():
            self._worker = Supervisor(
                "cornhill.venue.feed_worker",
                self._environment,
                on_line=self._hear,
                on_exit=self._lose_worker,
            )
            try:
                await self._watch()
            finally:
                self._lose_worker()
                await self._worker.stop()

    async def _watch(self) -> None:
        """Until the worker has nothing to do, or hangs."""
        while self._has_work():
            await asyncio.sleep(1)
            self._adjust()  # a feed's hours may have begun or ended
            self.view.record_changes()
            self._age_seconds += 1
            if self._unanswered_seconds is not None:
                self._unanswered_seconds += 1
                is_starting = self._age_seconds < STARTING_SECONDS
                if self._unanswered_seconds >= HUNG_SECONDS and not is_starting:
                    log.error("the feed worker hangs", environment=self._environment)
                    return

    def _hear(self, line: bytes) -> None:
        began, self._unanswered_seconds = time.monotonic(), None
        if self._setup is None:
            self._set_up(self._plan())
        for news in _read_news(line):
            self._take(news)
        pause = max(PAUSE_SECONDS, PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - began))
        self._committer.when_durable(partial(self._poll_after, pause))

    def _take(self, news: News) -> None:
        assert self._setup is not None
        match news:
            case Quoted():
                self._prices.set_quote(news.consolidated.symbol, news.bid, news.ask)
                self.view.show(news.consolidated, news.venues)
            case Computed() if news.setup == self._setup.number:
                self._prices.set_index(news.value, news.divisor)
            case Summarised():
                self._prices.set_previous_day(news)
            case FeedHealth() if any(feed.name == news.feed for feed in self._setup.plan.feeds):
                self._set_health(news)
            case Mark(number) if number in self._marks:
                self._marks[number].set()

    def _poll_after(self, seconds: float) -> None:
        asyncio.get_running_loop().call_later(seconds, self._poll)

    def _poll(self) -> None:
        if self._setup is not None:
            self._unanswered_seconds = 0
            self._send(Poll())

    def _send(self, order: Order) -> None:
        if self._worker is not None and self._setup is not None:
            self._worker.send(msgspec.json.encode(order) + b"\n")

    def _lose_worker(self) -> None:
        self._setup = None
        self._unanswered_seconds = self._age_seconds = 0  # the next one owes its first line
        for name in list(self._health):
            self._forget(name, "the feed worker has ended")
        for returned in self._marks.values():
            returned.set()
        self._withdraw()

    def _withdraw(self) -> None:
        self._prices.withdraw({*self.symbols, *self.view.consolidated})
        self.view.withdraw()

    def _forget(self, feed: str, reason: str | None) -> None:
        self._set_health(FeedHealth(feed, reason=reason))
        del self._health[feed]

    def _set_health(self, health: FeedHealth) -> None:
        before, self._health[health.feed] = self._health.get(health.feed), health
        if before is None or _status(before) != _status(health):
            self._observe(FEED_STATUS, _status(health))
            is_fault = health.state == "degraded" or health.reconnections > 0
            write = log.warning if health.state != "up" and is_fault else log.info
            write("feed status", environment=self._environment, **_status(health))


def _status(health: FeedHealth) -> dict[str, object]:
    return {name: getattr(health, name) for name in ("feed", "state", "reason", "in_gap")}


def _idle_reason(feed: Feed) -> str | None:
    """Outside venues keep real time, whatever our own clock says."""
    if not feed.enabled:
        return "disabled"
    if feed.schedule is None:
        return None
    session = trading_hours(feed.schedule).session_at(time.time_ns())
    return "outside its hours" if session in (Session.CLOSED, Session.HOLIDAY) else None
