"""Everything that the feed worker runs: a task for each feed, and the indices once a second."""

import asyncio
import time
from typing import NoReturn

from cornhill.feeds.allowance import Allowance
from cornhill.feeds.news import Computed, Plan, Restate, Setup
from cornhill.feeds.worker.board import Board
from cornhill.feeds.worker.following import keep_following
from cornhill.feeds.worker.indices import Calculation
from cornhill.feeds.worker.link import Link
from cornhill.model.sources import Feed
from cornhill.model.times import SECOND_NS


class Hub:
    def __init__(self, board: Board, allowance: Allowance) -> None:
        self._board = board
        self._allowance = allowance
        self._setup = Setup(0, Plan([], [], []), {}, {})
        self._running: dict[str, tuple[Link, asyncio.Task[None]]] = {}
        self._calculations: dict[str, Calculation] = {}

    def set_up(self, setup: Setup) -> None:
        """A feed whose definition is the same keeps its connection, and an index its window."""
        self._setup = setup
        self._follow({feed.name: feed for feed in setup.plan.feeds})
        known, self._calculations = self._calculations, {}
        for index in setup.plan.indices:
            name = index.name
            fresh = Calculation(index, setup.divisors.get(name), *setup.values.get(name, (0, 0)))
            self._calculations[name] = known.get(name, fresh)
            self._calculations[name].index = index
        self._renew()

    def restate(self, order: Restate) -> None:
        if calculation := self._calculations.get(order.index):
            calculation.carry_on_from(order.level)

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(1 - time.monotonic() % 1)
            # Whole seconds, so that a window holds the same number of steps however late each is.
            now_ns = round(time.monotonic()) * SECOND_NS
            for calculation in self._calculations.values():
                self._compute(calculation, now_ns)
            self._board.forget_trades()
            self._renew()
            await asyncio.sleep(0.5)  # a timer may ring a moment early

    def _follow(self, feeds: dict[str, Feed]) -> None:
        for name, (link, task) in list(self._running.items()):
            if link.feed != feeds.get(name):
                task.cancel()
                link.close()
                del self._running[name]
        for name, feed in feeds.items():
            if name not in self._running:
                link = Link(feed, self._board)
                task = asyncio.create_task(keep_following(link, self._allowance))
                self._running[name] = link, task

    def _compute(self, calculation: Calculation, now_ns: int) -> None:
        value = calculation.step(now_ns, self._board.read)
        if value is not None:
            computed = Computed(self._setup.number, value, calculation.divisor)
            self._board.tell(calculation, lambda: computed)

    def _renew(self) -> None:
        for symbol in self._setup.plan.renewed:
            instrument = self._board.instrument(symbol)
            if instrument.bid or instrument.ask:
                self._board.changed(instrument)
        self._board.has_news.set()  # even an empty list shows that the worker is alive
