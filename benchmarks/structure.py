"""The commands that move many orders at once. Each is timed at two sizes, to show its growth."""

from functools import partial
from random import Random

from benchmarks.support.growth import growth, timed
from benchmarks.support.run import require
from benchmarks.support.venue import MIDDLE_TICKS, SYMBOL, definition
from cornhill import Exchange
from cornhill.model.commands import SetPhase
from cornhill.model.events import Order, Trade
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.orders import Place
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Peg, Phase, Side, TimeInForce

MIDDLE = MIDDLE_TICKS * PIPS_PER_TICK


def measure(run):
    for work, prepare, size in [
        ("Pegs repricing", _pegs, 10_000),
        ("A chain of stops", _stops, 5_000),
        ("An opening auction", _auction, 100_000),
        ("A close over day orders", _close, 100_000),
    ]:
        sizes = run.sized((size // 10, size), (100,))
        yield growth(run, work, partial(_cost, prepare, Random(run.seed)), sizes, is_linear=True)


def _cost(prepare, dice, size):
    exchange = Exchange(definition())
    buyer, seller = exchange.trader("buyer"), exchange.trader("seller")
    buyer.deposit("USD", 10**9)
    seller.deposit("BTC", 10**6)

    def order(side, ticks, **terms):
        who = buyer if side is Side.BUY else seller
        price = 0 if ticks is None else MIDDLE + ticks * PIPS_PER_TICK
        return Place(who.id, who.name, SYMBOL, side, price, 1, **terms)

    command, kind, expected = prepare(exchange.submit, order, size, dice)
    cost, [events] = timed(exchange.submit, [(command,)])
    count = sum(isinstance(event, kind) for event in events)
    require(count == expected, f"{prepare.__name__} made {count} of {expected} events")
    return cost


def _pegs(submit, order, size, dice):
    submit(order(Side.BUY, 0))
    for ticks in range(size):  # each on a level of its own, ahead of the bid that it follows
        shape = Shape(peg=Peg.PRIMARY, peg_offset_pips=ticks * PIPS_PER_TICK)
        submit(order(Side.BUY, 2 * size, type=OrderType.PEGGED, shape=shape))
    return order(Side.BUY, 1), Order, size + 1


def _stops(submit, order, size, dice):
    """Each stop's sale takes the next bid down, which triggers the next stop."""
    for ticks in range(size + 1):
        submit(order(Side.BUY, -ticks))
    for ticks in range(size):
        trigger = Shape(trigger_pips=MIDDLE - ticks * PIPS_PER_TICK)
        submit(order(Side.SELL, None, type=OrderType.MARKET, shape=trigger))
    return order(Side.SELL, 0), Trade, size + 1


def _auction(submit, order, size, dice):
    """Every bid is above every ask, at prices of their own, so that all of them trade."""
    submit(SetPhase("benchmark", None, Phase.PRE_OPEN))
    for _ in range(size // 2):
        submit(order(Side.BUY, dice.randrange(size // 10), time_in_force=TimeInForce.DAY))
        submit(order(Side.SELL, -dice.randrange(size // 10), time_in_force=TimeInForce.DAY))
    return SetPhase("benchmark", None, Phase.OPEN), Trade, size // 2


def _close(submit, order, size, dice):
    for _ in range(size):
        submit(order(Side.BUY, -dice.randrange(size // 10), time_in_force=TimeInForce.DAY))
    return SetPhase("benchmark", None, Phase.CLOSED), Order, size
