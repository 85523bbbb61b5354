"""When a server prices its options.

Under a manual clock, pricing follows the command that calls for it, into the same frame. Under a
running one it happens every real second, with the floats on a thread so that matching goes on.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from functools import partial

from cornhill.core.margin.marks import FRESH_NS
from cornhill.model.commands import Command, SetIndexValue
from cornhill.model.definition import ClockKind
from cornhill.model.entries import Event
from cornhill.model.refusals import Refusal
from cornhill.model.times import SECOND_NS
from cornhill.venue.derivatives.pricer import Pricer, indices_moved, indices_with_options
from cornhill.venue.sequencer import Sequencer
from cornhill.venue.time_travel import TimeTravel

CYCLE_SECONDS = 1.0
SETTLE_SECONDS = 20.0
FRESH_SECONDS = Decimal(FRESH_NS) / SECOND_NS
"""Of real time, from when the books were read: a fast clock cannot outrun its prices."""


class PricingCycle:
    def __init__(self, sequencer: Sequencer, time_travel: TimeTravel) -> None:
        self._state = sequencer.engine.state
        self._sequencer = sequencer
        self._time_travel = time_travel
        self._is_wanted = asyncio.Event()
        self._begun = self._last_fresh = 0  # cycles, by number
        self.pricer = Pricer(self._state, partial(sequencer.submit, is_urgent=True))
        self.news = asyncio.Event()
        """Set, and replaced, after each cycle."""
        sequencer.followers.append(self._follow)

    async def run(self) -> None:
        if self._is_manual():
            self._recall_theta_and_rho()
            return
        thread = ThreadPoolExecutor(1, "pricing")
        try:
            while True:
                began = time.monotonic()
                await self._cycle(thread)
                if time.monotonic() - began < FRESH_SECONDS:  # as one that compiled may not be
                    self._last_fresh = self._begun
                self._announce()
                with suppress(TimeoutError):
                    async with asyncio.timeout(began + CYCLE_SECONDS - time.monotonic()):
                        await self._is_wanted.wait()
        finally:
            thread.shutdown(wait=False)

    async def settled(self) -> None:
        """Wait, for a while at most, until the options reflect the operator's last command."""
        if self._is_wanted.is_set():
            wanted = self._begun + 1
            with suppress(TimeoutError):
                async with asyncio.timeout(SETTLE_SECONDS):
                    while self._last_fresh < wanted:
                        await self.news.wait()

    def _follow(self, command: Command, events: list[Event]) -> None:
        indices = indices_moved(self._state, command, events)
        if indices and self._is_manual():
            with suppress(Refusal):  # the command itself was not refused, and must not seem so
                for index in indices:
                    self.pricer.price(index, self._sequencer.now_ns)
            self._announce()
        elif indices and not (isinstance(command, SetIndexValue) and command.actor is None):
            self._is_wanted.set()

    async def _cycle(self, thread: ThreadPoolExecutor) -> None:
        self._is_wanted.clear()
        self._begun += 1
        for index in indices_with_options(self._state):
            with suppress(Refusal):  # busy or stopped; the next second will do
                await self._price(index, thread)

    async def _price(self, index: str, thread: ThreadPoolExecutor) -> None:
        pricer, reading = self.pricer, self.pricer.read(index, self._sequencer.catch_up())
        if reading is None:
            return
        valid_until_ns = reading.time_ns + self._time_travel.span_ns(FRESH_SECONDS)
        prices = await asyncio.wrap_future(thread.submit(pricer.compute, reading, False))
        self._sequencer.catch_up()  # so that whatever has expired meanwhile has settled
        if prices is not None:
            pricer.journal(reading, prices, valid_until_ns)

    def _announce(self) -> None:
        self.news.set()
        self.news = asyncio.Event()

    def _recall_theta_and_rho(self) -> None:
        """They are not journalled, and under a manual clock no cycle would bring them back."""
        for index in indices_with_options(self._state):
            if reading := self.pricer.read(index, self._sequencer.now_ns):
                self.pricer.compute(reading, is_exact=True)

    def _is_manual(self) -> bool:
        settings = self._state.settings
        return settings is not None and settings.clock is ClockKind.MANUAL
