"""A seeded market with a researcher's own agents, run through the library as fast as it can go.

Every random stream derives from the seed and its owner's name. So the same seed gives the same
results, and adding an agent changes the others only through what it trades.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple

from cornhill.model.commands import Define
from cornhill.model.definition import Limit, Scope
from cornhill.model.errors import CornhillError
from cornhill.model.inputs import require
from cornhill.model.refusals import Refusal
from cornhill.model.reporting import accepted
from cornhill.model.reports import FillReport
from cornhill.simulation.bots import Maker, Taker
from cornhill.simulation.demo import LIVE
from cornhill.simulation.fair_value import FairValue
from cornhill.simulation.floor import Booth
from cornhill.simulation.results import Recorder, Results
from cornhill.simulation.sandbox import SANDBOX
from cornhill.simulation.schedule import Agent, Schedule
from cornhill.venue.exchange import Exchange, Trader

CROWD_FUNDS = 10**12
"""Of every asset, for each background trader; and its limit."""
SECOND = timedelta(seconds=1)
MINUTE = timedelta(minutes=1)


class Turn(NamedTuple):
    """What an agent is given each time that it acts."""

    trader: Trader
    exchange: Exchange
    fills: list[FillReport]
    """Its own, since its last turn began."""
    random: Random


class Simulation:
    def __init__(
        self,
        seed: int,
        venue: str = SANDBOX,
        sample_every: timedelta = MINUTE,
        currency: str = "USD",
    ) -> None:
        """`venue` is the text of a venue file. Equity is measured in `currency`."""
        self.exchange = Exchange(venue)
        require(currency in self.exchange.state.assets, f"there is no {currency}: set currency")
        self._seed = seed
        self._recorder = Recorder(self.exchange, currency)
        self._agents: list[Agent] = [_Periodic(self._recorder.sample, sample_every)]
        self._names: set[str] = set()
        self._schedule: Schedule | None = None

    def add_crowd(self, *symbols: str, price: Decimal | str | int, volatility: float = 0.5) -> None:
        """Two makers and a taker in each market, around one fair value with yearly `volatility`.

        A contract's manual index follows that value.
        """
        for symbol in symbols:
            market = self.exchange.markets.get(symbol)
            if market is None or market.listing.kind == "option":
                raise CornhillError(f"{symbol} is not a spot market, perpetual or future here")
            require(market.pips(price) > 0, f"price must be positive, not {price}")
            book, random = self.exchange.state.books[symbol], self._random(symbols[0])
            fair = FairValue(book, market.pips(price), volatility, LIVE.maker_pause / 2, random)
            self._agents += [fair, *self._index_of(fair), *self._bots(fair)]

    def add_agent(
        self,
        name: str,
        act: Callable[[Turn], object],
        /,
        every: timedelta = SECOND,
        **funds: Decimal | str | int,
    ) -> Trader:
        """`act` is called once in `every`. A `Refusal` that escapes it ends only that turn."""
        trader, random = self._trader(name, funds), self._random(name)
        self._recorder.watch(trader)

        def take_turn() -> None:
            try:
                act(Turn(trader, self.exchange, self._recorder.take_fills(trader), random))
            except Refusal as refused:
                self._recorder.refused(trader, refused.problem)

        self._agents.append(_Periodic(take_turn, every))
        return trader

    def run(self, duration: timedelta) -> Results:
        """Trade for this long, and return everything so far. It can be called again."""
        self._schedule = self._schedule or Schedule(self._agents)
        self._schedule.run(self.exchange, duration)
        self._recorder.sample()
        return self._recorder.results.copy()

    def _index_of(self, fair: FairValue) -> Iterator[Agent]:
        name = self.exchange.markets[fair.symbol].listing.index
        if name is not None:
            method = self.exchange.state.indices[name].method
            require(method == "manual", f'a simulation has no feeds: give {name} method = "manual"')

            def post() -> None:
                self.exchange.set_index(name, f"{fair.price():.12f}")

            post()
            yield _Periodic(post, timedelta(seconds=fair.pause()))

    def _bots(self, fair: FairValue) -> Iterator[Agent]:
        for name in LIVE.makers:
            booth, random = self._booth(name, fair.symbol)
            maker = Maker(booth, fair, LIVE.ladder, LIVE.maker_pause, random)
            maker.act()  # so that there is a book from the first moment
            yield maker
        booth, random = self._booth("taker", fair.symbol)
        yield Taker(booth, fair, LIVE.taker_value, LIVE.taker_pause, random)

    def _booth(self, role: str, symbol: str) -> tuple[Booth, Random]:
        name, market = f"{symbol}-{role}", self.exchange.markets[symbol]
        self._trader(name, dict.fromkeys([market.base, market.quote], CROWD_FUNDS))
        most = Decimal(CROWD_FUNDS)
        limit = Limit(scope=Scope.TRADER, id=name, currency=market.quote, notional=most)
        accepted(self.exchange.submit(Define("ops", limits=(limit,))), self.exchange.markets)
        return Booth(self.exchange, name, symbol), self._random(name)

    def _trader(self, name: str, funds: dict[str, Decimal | str | int]) -> Trader:
        require(self._schedule is None, "the simulation has begun: add everyone before run")
        require(name not in self._names, f"there is already a trader {name}: add each once")
        self._names.add(name)
        trader = self.exchange.trader(name)
        for asset, amount in funds.items():
            trader.deposit(asset, amount)
        return trader

    def _random(self, owner: str) -> Random:
        return Random(f"{self._seed}/{owner}")


@dataclass(frozen=True)
class _Periodic:
    action: Callable[[], None]
    every: timedelta

    def __post_init__(self) -> None:
        require(self.every > timedelta(), f"an interval must be positive, not {self.every}")

    def act(self) -> None:
        self.action()

    def pause(self) -> float:
        return self.every.total_seconds()
