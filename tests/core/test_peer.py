"""The core makes the same trades as liquibook."""

import random

import pytest

from cornhill.core.engine import Engine
from cornhill.model.codes import Code
from cornhill.model.events import Rejected
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.terms import OrderType, Side, TimeInForce
from tests.core.venues import LISTING
from tests.support import lobster
from tests.support.invariants import same
from tests.support.peer_book import peer_matches
from tests.support.readings import answers
from tests.support.samples import sample, sized
from tests.support.two_traders import matches, opening, sender


@pytest.mark.parametrize("seed", range(sized(2, soak=100)))
def test_random_commands_make_the_same_trades_as_liquibook(seed):
    commands = list(random_flow(random.Random(seed), 10_000))
    _, ours = replay(LISTING, commands)
    same(f"the trades of seed {seed}", ours, peer_matches(commands))
    assert len(ours) > 2_000


def test_an_hour_of_nasdaq_makes_the_same_trades_as_liquibook_and_ends_on_its_real_quote():
    commands = lobster.read_commands(sample(lobster.FILE))
    hidden_executions, about_unknown_orders = 2_201, 84
    assert len(commands) == 91_997 - hidden_executions - about_unknown_orders

    engine, ours = replay(lobster.LISTING, commands)
    same("the trades", ours, peer_matches(commands))
    assert len(ours) > 4_000

    market = engine.state.books[lobster.LISTING.symbol].market
    bids, asks = (answers(engine)["queues"][market.symbol, is_buy] for is_buy in (True, False))
    assert best(bids) == (market.pips("585.69"), 10)
    assert best(asks) == (market.pips("585.95"), 100)
    assert len(bids) + len(asks) == 380


def replay(listing, commands):
    engine = Engine()
    events = [
        event for command in opening(listing) + commands for event in engine.apply(command, 0)
    ]
    assert {event.code for event in events if isinstance(event, Rejected)} <= {Code.TOO_LATE}
    return engine, matches(events)


def best(queue):
    _, best_pips, _ = queue[0]
    return best_pips, sum(lots for _, pips, lots in queue if pips == best_pips)


def random_flow(chance, count):
    sides = []
    for _ in range(count):
        roll, lots = chance.random(), chance.randint(1, 20)
        if roll < 0.55 or not sides:
            side = chance.choice([Side.BUY, Side.SELL])
            sides.append(side)
            is_market = chance.random() < 0.05
            yield Place(
                *sender(side),
                LISTING.symbol,
                side,
                0 if is_market else random_pips(chance, side),
                lots,
                chance.choice([TimeInForce.GTC] * 6 + [TimeInForce.IOC, TimeInForce.FOK]),
                type=OrderType.MARKET if is_market else OrderType.LIMIT,
            )
            continue
        id = max(len(sides) - chance.randrange(40), 1)
        side = sides[id - 1]
        if roll < 0.7:
            yield Cancel(*sender(side), id)
        else:
            pips = chance.choice([None, random_pips(chance, side)])
            yield Amend(*sender(side), id, pips, chance.choice([None, lots, lots]))


def random_pips(chance, side):
    return 2 * (100 + chance.randint(-5, 2) * (1 if side is Side.BUY else -1))
