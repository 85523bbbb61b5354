"""Gives agents their turns, in real time or as fast as the library can go.

The order of turns depends only on the pauses that agents ask for, never on a clock. So a seed gives
the same market at any speed, and a machine that wakes from sleep owes no burst of turns.
"""

import asyncio
import heapq
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import NoReturn, Protocol

from cornhill.model.refusals import Refusal
from cornhill.venue.exchange import Exchange


class Agent(Protocol):
    """Anything that takes turns: a bot, or a process that bots watch."""

    def act(self) -> None:
        """Take a turn. A `Refusal`, as from a full queue, only ends the turn early."""

    def pause(self) -> float:
        """The seconds until the next turn."""


class Schedule:
    """Each agent's first turn comes at once, in the order given."""

    def __init__(self, agents: Iterable[Agent]) -> None:
        self._turns = [(timedelta(), number, agent) for number, agent in enumerate(agents)]

    def take_turn(self) -> timedelta:
        """Let the next agent act, and return the time until the turn after."""
        due, number, agent = self._turns[0]
        with suppress(Refusal):
            agent.act()
        heapq.heapreplace(self._turns, (due + timedelta(seconds=agent.pause()), number, agent))
        return self._turns[0][0] - due

    def run(self, exchange: Exchange, duration: timedelta) -> None:
        """Move the library's clock from turn to turn, until at least `duration` has passed."""
        end = exchange.now + duration
        while (now := exchange.now) < end:
            exchange.advance(now + self.take_turn())

    async def run_live(self) -> NoReturn:
        while True:
            pause = self.take_turn()
            await asyncio.sleep(pause.total_seconds())
