"""The demo's bots, driven through the library."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest
from msgspec.structs import replace

from cornhill import Code, Exchange
from cornhill.model.commands import Define
from cornhill.model.definition import Limit, Scope
from cornhill.model.events import Rejected
from cornhill.model.orders import Amend
from cornhill.model.refusals import refusal
from cornhill.simulation import demo
from cornhill.simulation.schedule import Schedule
from tests.support.samples import sized

BOTS = (*demo.MAKERS, demo.TAKER)
CENT = Decimal("0.01")


class Market:
    """The demo's market, on a floor that counts what the bots send and can turn it away."""

    def __init__(self, seed=1, pace=demo.LIVE):
        self.exchange = Exchange(demo.DEFINITION)
        self.state = self.exchange.state
        self.commands, self.rejections, self.is_full = Counter(), 0, False
        demo.fund_bots(self.exchange)
        self.schedule = Schedule(demo.agents(self, seed, pace))
        self.run(minutes=1)

    def submit(self, command):
        if self.is_full:
            raise refusal(Code.RISK_UNAVAILABLE, "the queue is full")
        events = self.exchange.submit(command)
        self.commands[type(command)] += 1
        self.rejections += isinstance(events[0], Rejected)
        return events

    def run(self, **duration):
        self.schedule.run(self.exchange, timedelta(**duration))

    def books(self):
        return [self.exchange.book(symbol) for symbol in demo.CHARACTERS]

    def top(self, symbol="BTC-USD"):
        book = self.exchange.book(symbol)
        return Decimal(book.bids[0][0]), Decimal(book.asks[0][0])

    def last_price(self):
        book = self.state.books["BTC-USD"]
        return Decimal(book.market.pip.text(book.reference_pips))

    def user(self, name):
        demo.fund(self.exchange, name, demo.TRADER_FUNDS)
        return self.exchange.trader(name)

    def limit(self, trader, notional):
        limit = Limit(scope=Scope.TRADER, id=trader, currency="USD", notional=Decimal(notional))
        self.exchange.submit(Define("operator", limits=(limit,)))

    def check_healthy(self):
        """Every book is tight and deep, at a believable price, and trading goes on."""
        trades = self.state.step.trade_id
        self.run(minutes=10)
        assert self.state.step.trade_id > trades
        for symbol, character in demo.CHARACTERS.items():
            book, (bid, ask) = self.exchange.book(symbol), self.top(symbol)
            assert min(len(book.bids), len(book.asks)) >= 10
            assert 0 < (ask - bid) / bid < Decimal("0.005")
            assert 0.8 < bid / character.usual_price < 1.25


def test_the_same_seed_gives_the_same_market():
    first, again, other = Market(7), Market(7), Market(8)
    for market in (first, again, other):
        market.run(minutes=10)
    assert first.books() == again.books() != other.books()


def test_an_hour_costs_few_commands_and_no_rejection():
    market = Market()
    market.run(hours=1)
    market.check_healthy()
    assert market.rejections == 0
    assert market.commands.total() < 11_000
    assert market.commands[Amend] > market.commands.total() / 2


@pytest.mark.parametrize("side", ["buy", "sell"])
def test_an_order_at_the_best_price_is_traded_against(side):
    market = Market()
    ana, (bid, ask) = market.user("ana"), market.top()
    price = ask - CENT if side == "buy" else bid + CENT
    order = ana.place(symbol="BTC-USD", side=side, price=price, quantity="0.01").order
    assert order.status == "open"
    market.run(minutes=2)
    assert ana.order(order.id).status == "filled"


@pytest.mark.parametrize(("side", "levels"), [("buy", "asks"), ("sell", "bids")])
def test_a_swept_book_fills_again(side, levels):
    market = Market()
    market.user("ana").place(symbol="BTC-USD", side=side, type="market", quantity="10")
    assert getattr(market.exchange.book("BTC-USD"), levels) == []
    market.run(seconds=10)
    assert len(getattr(market.exchange.book("BTC-USD"), levels)) >= 10
    market.check_healthy()


@pytest.mark.parametrize(("side", "other", "leap"), [("buy", "sell", 109), ("sell", "buy", 91)])
def test_a_price_driven_many_bands_away_is_walked_back(side, other, leap):
    market = Market()
    ana, ben, usual = market.user("ana"), market.user("ben"), market.last_price()
    ana.place(symbol="BTC-USD", side=side, type="market", quantity="10")
    for _ in range(20):
        price = (market.last_price() * leap / 100).quantize(CENT)
        ben.place(symbol="BTC-USD", side=other, price=price, quantity="0.0001")
        ana.place(symbol="BTC-USD", side=side, price=price, quantity="0.0001")
    assert not 0.2 < market.last_price() / usual < 5
    market.run(minutes=10)
    market.check_healthy()


def test_bots_that_the_gate_refuses_go_on_once_it_lets_them():
    market = Market()
    for bot in BOTS:
        market.limit(bot, 0)
    trades = market.state.step.trade_id
    market.run(minutes=5)
    assert (market.state.step.trade_id, market.rejections > 0) == (trades, True)
    for bot in BOTS:
        market.limit(bot, 10**9)
    market.check_healthy()


def test_bots_wait_out_a_full_queue():
    market = Market()
    before, market.is_full = market.books(), True
    market.run(minutes=30)
    assert market.books() == before
    market.is_full = False
    market.check_healthy()


def test_bots_trade_without_a_price_band():
    market = Market()
    listings = [replace(m.listing, band_bps=Decimal(0)) for m in market.state.markets.values()]
    market.exchange.submit(Define("operator", markets=tuple(listings)))
    market.check_healthy()


def test_new_bots_go_on_from_the_orders_and_prices_that_they_find():
    market = Market()
    market.run(hours=1)
    last, ids = market.last_price(), {o.id for o in market.exchange.trader("maker-1").orders()}

    market.schedule = Schedule(demo.agents(market, seed=1))
    market.run(seconds=1)

    orders = market.exchange.trader("maker-1").orders()
    assert len(ids & {order.id for order in orders}) > 40
    assert len(orders) <= 2 * len(demo.LIVE.ladder) * len(demo.CHARACTERS)
    assert abs(market.top()[0] / last - 1) < Decimal("0.001")


def test_weeks_use_up_no_credit_funds_or_memory():
    """A soak runs at the live pace. Otherwise the same volume comes in fewer, larger trades."""
    slowed = demo.LIVE._replace(maker_pause=1200, taker_pause=300, taker_value=30_000)
    market = Market(pace=sized(quick=slowed, soak=demo.LIVE))
    transfers, kept = market.state.all("transfer"), []
    for _ in range(14):
        market.run(days=1)
        kept.append(sum(len(a.working) + len(a.finished) for a in market.state.accounts.values()))

    assert market.rejections == 0
    assert market.state.all("transfer") == transfers != []
    assert max(kept[7:]) < 1.1 * max(kept[:7])
    for bot in BOTS:
        for asset, balance in market.exchange.trader(bot).account().balances.items():
            assert Decimal(balance.total) > Decimal("0.99") * demo.BOT_FUNDS[asset]
