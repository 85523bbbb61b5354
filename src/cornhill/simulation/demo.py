"""The demo market: its definition, its funds, its bots and its first day.

Each account is funded once, and the bots for decades: transfers are kept forever, so topping up
would make the state grow.
"""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from importlib import resources
from random import Random
from typing import NamedTuple

from cornhill.model.commanding import amount_units
from cornhill.model.commands import CancelAll, MoveFunds, OpenAccount
from cornhill.model.events import INSURANCE
from cornhill.model.records import account_id
from cornhill.model.reporting import accepted
from cornhill.simulation import contract_bots, option_maker
from cornhill.simulation.bots import Maker, Rung, Taker
from cornhill.simulation.fair_value import FairValue
from cornhill.simulation.floor import Booth, Floor
from cornhill.simulation.schedule import Agent

DEFINITION = resources.files(__package__).joinpath("demo.toml").read_text()

TRADER = "demo"
MAKERS = ("maker-1", "maker-2")
TAKER = "taker"

TRADER_FUNDS = {"USD": 1_000_000, "BTC": 10, "ETH": 200, "SOL": 4_000}
BOT_FUNDS = {asset: 10_000 * amount for asset, amount in TRADER_FUNDS.items()}
INSURANCE_FUND = 1_000_000


class Character(NamedTuple):
    usual_price: int
    volatility: float


CHARACTERS = {
    "BTC-USD": Character(60_000, 0.4),
    "ETH-USD": Character(3_000, 0.5),
    "SOL-USD": Character(150, 0.6),
}


class Pace(NamedTuple):
    """How busy each market is. Pauses are in seconds, and values in dollars."""

    makers: tuple[str, ...]
    ladder: tuple[Rung, ...]
    maker_pause: float
    taker_pause: float
    taker_value: float


LIVE = Pace(
    MAKERS,
    (
        Rung(0.2, 4, 3_000),
        Rung(2, 8, 5_000),
        Rung(5, 14, 8_000),
        Rung(10, 24, 12_000),
        Rung(18, 40, 18_000),
        Rung(30, 65, 25_000),
        Rung(50, 110, 40_000),
        Rung(90, 200, 60_000),
    ),
    maker_pause=5,
    taker_pause=5,
    taker_value=500,
)
HISTORY = Pace(MAKERS[:1], (Rung(0.2, 6, 100_000),), 40, 30, 3_000)
"""The same volume in far fewer commands, so that a day takes a second or two to make."""


def agents(floor: Floor, seed: int, pace: Pace = LIVE) -> list[Agent]:
    """Every market's fair value and bots, which go on from the state that they find."""
    spot = [
        agent
        for symbol in CHARACTERS
        if symbol in floor.state.books
        for agent in _agents_of(floor, symbol, seed, pace)
    ]
    random = Random(f"{seed}/contracts/{floor.state.step.trade_id}")
    if pace is HISTORY:
        return [*spot, contract_bots.Past(floor, fair_value(spot, "BTC-USD"), random)]
    if pace is not LIVE:
        return spot
    booths = [Booth(floor, name, contract_bots.PERPETUAL) for name in contract_bots.SPECULATORS]
    speculators = [contract_bots.Speculator(booth, random) for booth in booths]
    dealers = contract_bots.Dealers(floor, random)
    return [*spot, dealers, *speculators, option_maker.OptionMaker(floor)]


def fair_value(agents: list[Agent], symbol: str) -> FairValue:
    return next(each for each in agents if isinstance(each, FairValue) and each.symbol == symbol)


def fund_bots(floor: Floor) -> None:
    for bot in (*MAKERS, TAKER, option_maker.NAME):
        fund(floor, bot, BOT_FUNDS)
    for bot in (contract_bots.MAKER, contract_bots.TAKER, *contract_bots.SPECULATORS):
        fund(floor, bot, {"USD": BOT_FUNDS["USD"]})
    _deposit(floor, INSURANCE, INSURANCE, "USD", INSURANCE_FUND)


def fund(floor: Floor, trader: str, amounts: Mapping[str, int]) -> None:
    """Open a trader's account with these deposits. Doing it again deposits nothing more."""
    accepted(floor.submit(OpenAccount(trader)), floor.state.markets)
    for asset, amount in amounts.items():
        _deposit(floor, trader, account_id(trader), asset, amount)


def _deposit(floor: Floor, name: str, account: str, asset: str, amount: int) -> None:
    units = amount_units(Decimal(amount), asset, floor.state.assets)
    transfer = MoveFunds("demo", f"demo-{name}-{asset}", account, asset, units)
    accepted(floor.submit(transfer), floor.state.markets)


def set_out_ladders(floor: Floor, seed: int) -> None:
    """Replace the makers' orders with full ladders around the last trades, and list options."""
    for maker in MAKERS:
        floor.submit(CancelAll(account_id(maker), maker))
    for agent in agents(floor, seed):
        if isinstance(agent, Maker | option_maker.OptionMaker):
            agent.act()
        elif isinstance(agent, contract_bots.Dealers):
            agent.quote()


def _agents_of(floor: Floor, symbol: str, seed: int, pace: Pace) -> Iterator[Agent]:
    def random(name: str) -> Random:
        """A stream for each agent. The count of trades keeps a restart from repeating it."""
        return Random(f"{seed}/{symbol}/{name}/{floor.state.step.trade_id}")

    book, (usual_price, volatility) = floor.state.books[symbol], CHARACTERS[symbol]
    usual_pips = book.market.pips(usual_price)
    fair = FairValue(book, usual_pips, volatility, pace.maker_pause / 2, random("fair value"))
    yield fair
    for name in pace.makers:
        yield Maker(Booth(floor, name, symbol), fair, pace.ladder, pace.maker_pause, random(name))
    booth = Booth(floor, TAKER, symbol)
    yield Taker(booth, fair, pace.taker_value, pace.taker_pause, random(TAKER))
