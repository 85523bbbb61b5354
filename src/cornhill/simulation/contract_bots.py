"""The demo's perpetual and daily future: their past, their market makers and their speculators.

Nothing here acts while the index is silent, or remembers anything between turns.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from random import Random

from cornhill.core.margin.contracts import Contract
from cornhill.model.commands import Define, SetIndexValue
from cornhill.model.contracts import ONE
from cornhill.model.listing import Listing
from cornhill.model.margin import MarginModel, MarginTerms, SetMarginTerms, Settle
from cornhill.model.terms import Side, TimeInForce, opposite
from cornhill.model.times import SECOND_NS, to_datetime
from cornhill.simulation.bots import Maker, Rung, Taker, one_bp_back
from cornhill.simulation.fair_value import FairValue
from cornhill.simulation.floor import Booth, Floor

INDEX = "BTC"
PERPETUAL = "BTC-PERP"
MAKER, TAKER = "contract-maker", "contract-taker"
SPECULATORS = ("speculator-1", "speculator-2", "speculator-3", "speculator-4")

EXPIRY = time(8, tzinfo=UTC)
ROLL = timedelta(hours=4)
"""The next day's future is listed this long before an expiry."""
LADDER = (
    Rung(0.5, 8, 15_000),
    Rung(6, 18, 25_000),
    Rung(15, 40, 50_000),
    Rung(35, 90, 100_000),
    Rung(80, 200, 200_000),
)
PAUSE_SECONDS = 5.0
TRADES_A_TURN = 0.2
TRADE_VALUE = 1_000

STAKE = 20_000
"""A speculator's position, in dollars."""
REACH_BPS = 12
PROFIT_BPS = 50
PAST_PAUSE_SECONDS = 60


@dataclass(frozen=True)
class AtIndex:
    """A contract's fair value."""

    contract: Contract

    @property
    def pips(self) -> float:
        return self.contract.spec.rounded_pips(self.contract.underlying.value)


@dataclass(frozen=True)
class Dealers:
    """A maker and a taker in every future and perpetual on the index."""

    floor: Floor
    random: Random

    def act(self) -> None:
        self.quote()
        for contract in _trading(self.floor):
            if self.random.random() < TRADES_A_TURN:
                booth = Booth(self.floor, TAKER, contract.symbol)
                Taker(booth, AtIndex(contract), TRADE_VALUE, PAUSE_SECONDS, self.random).act()

    def quote(self) -> None:
        roll(self.floor)
        for contract in _trading(self.floor):
            booth = Booth(self.floor, MAKER, contract.symbol)
            Maker(booth, AtIndex(contract), LADDER, PAUSE_SECONDS, self.random).act()

    def pause(self) -> float:
        return PAUSE_SECONDS


@dataclass(frozen=True)
class Speculator:
    """Bets on the perpetual at the most leverage, and holds for a profit or until liquidated.

    Its position is isolated, so it loses only its stake's margin and never needs new funds.
    """

    booth: Booth
    random: Random

    def act(self) -> None:
        booth, clearing = self.booth, self.booth.floor.state.clearing
        if not _trading(booth.floor):
            return
        if booth.account not in clearing.terms:
            terms = MarginTerms(account=booth.account, model=MarginModel.ISOLATED)
            booth.floor.submit(SetMarginTerms(booth.trader, terms))
        contract = clearing.contracts[booth.symbol]
        holding, mark = contract.holders.get(booth.account), contract.mark_pips
        if holding is None:
            side = self.random.choice((Side.BUY, Side.SELL))
            booth.place(side, mark - REACH_BPS * one_bp_back(side, mark), STAKE, TimeInForce.IOC)
        elif holding.unrealized() * 10_000 > abs(holding.cost) * PROFIT_BPS:
            booth.close(holding.lots)

    def pause(self) -> float:
        return self.random.uniform(10, 50)


@dataclass(frozen=True)
class Past:
    """Stands in for the outside venues before they exist, and prints trades at the index.

    It leaves no book, for a book's premium would make marks move every second of the day.
    """

    floor: Floor
    spot: FairValue
    random: Random

    def act(self) -> None:
        floor, value = self.floor, round(self.spot.price() * 100) * ONE // 100
        until_ns = floor.state.step.time_ns + 3 * PAST_PAUSE_SECONDS * SECOND_NS
        floor.submit(SetIndexValue(None, INDEX, value, until_ns))
        newest = roll(floor)
        for symbol in (PERPETUAL, newest) if self.random.random() < 0.2 else (PERPETUAL,):
            side = self.random.choice((Side.BUY, Side.SELL))
            pips = floor.state.clearing.contracts[symbol].mark_pips
            worth = TRADE_VALUE * self.random.lognormvariate(1, 0.5)
            Booth(floor, MAKER, symbol).place(opposite(side), pips, worth)
            Booth(floor, TAKER, symbol).place(side, pips, worth, TimeInForce.IOC)

    def pause(self) -> float:
        return PAST_PAUSE_SECONDS


def roll(floor: Floor) -> str:
    """List the next future, and give its symbol. Settle what expired while the demo was off."""
    state, now_ns = floor.state, floor.state.step.time_ns
    expiry = datetime.combine((to_datetime(now_ns) + ROLL).date(), EXPIRY)
    if expiry <= to_datetime(now_ns) + ROLL:
        expiry += timedelta(days=1)
    symbol, underlying = f"{INDEX}-{expiry:%d%b%y}".upper(), state.clearing.underlyings[INDEX]
    if underlying.is_silent(now_ns):
        return symbol
    if symbol not in state.markets:
        floor.submit(Define("demo", markets=(_future(symbol, expiry),)))
    for contract in underlying.contracts():
        if contract.spec.expiry_ns <= now_ns and not contract.is_settled:
            floor.submit(Settle("demo", contract.symbol, (underlying.value,)))
    return symbol


def _future(symbol: str, expiry: datetime) -> Listing:
    return Listing(
        symbol=symbol,
        kind="future",
        index=INDEX,
        quote="USD",
        tick=Decimal("0.1"),
        step=Decimal("0.001"),
        maker_fee_bps=Decimal(1),
        taker_fee_bps=Decimal(5),
        expiry=expiry,
    )


def _trading(floor: Floor) -> list[Contract]:
    underlying, now_ns = floor.state.clearing.underlyings[INDEX], floor.state.step.time_ns
    if underlying.is_silent(now_ns):
        return []
    return [each for each in underlying.linear if now_ns < each.spec.expiry_ns]
