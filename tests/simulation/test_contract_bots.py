"""The demo's perpetual and future, driven through the library."""

from collections import Counter
from datetime import timedelta
from random import Random

from cornhill import Exchange
from cornhill.model.commands import SetIndexValue
from cornhill.model.contracts import ONE
from cornhill.model.events import Rejected
from cornhill.model.margin import Plan, Settlement
from cornhill.model.times import MINUTE_NS
from cornhill.simulation import contract_bots, demo
from cornhill.simulation.floor import Booth
from cornhill.simulation.schedule import Schedule


class Index:
    """Falls by one part in ten thousand every ten seconds."""

    def __init__(self, exchange):
        self.exchange, self.value = exchange, 60_000 * ONE

    def act(self):
        self.value -= self.value // 10_000
        until_ns = self.exchange.state.step.time_ns + MINUTE_NS
        self.exchange.submit(SetIndexValue(None, "BTC", self.value, until_ns))

    def pause(self):
        return 10


def market(start):
    exchange, events = Exchange(f'clock = "manual"\nstart = {start}\n{demo.DEFINITION}'), []
    demo.fund_bots(exchange)
    exchange.listener = events.extend
    return exchange, events


def test_a_steady_fall_liquidates_long_speculators_into_the_makers_book():
    exchange, events = market("2027-01-04T00:00:00Z")
    random = Random(1)
    booths = [Booth(exchange, name, "BTC-PERP") for name in contract_bots.SPECULATORS]
    speculators = [contract_bots.Speculator(booth, random) for booth in booths]
    agents = [Index(exchange), contract_bots.Dealers(exchange, random), *speculators]
    Schedule(agents).run(exchange, timedelta(minutes=30))

    plans = [event for event in events if isinstance(event, Plan)]
    assert {plan.side for plan in plans} == {"sell"}
    states = Counter(plan.state for plan in plans)
    assert states["filled"] > 0 == states["failed"]
    assert [event.detail for event in events if isinstance(event, Rejected)] == []


def test_the_future_rolls_and_one_that_expired_while_the_demo_was_off_is_settled():
    exchange, events = market("2027-01-04T03:59:00Z")
    agents = [Index(exchange), contract_bots.Dealers(exchange, Random(1))]
    Schedule(agents).run(exchange, timedelta(minutes=5))
    linear = exchange.state.clearing.underlyings["BTC"].linear
    assert [each.symbol for each in linear] == ["BTC-04JAN27", "BTC-05JAN27", "BTC-PERP"]
    assert linear[0].holders

    exchange.advance(exchange.now + timedelta(hours=6))
    Schedule(agents).run(exchange, timedelta(minutes=1))
    assert [each.symbol for each in events if isinstance(each, Settlement)] == ["BTC-04JAN27"]
    assert exchange.book("BTC-05JAN27").bids
