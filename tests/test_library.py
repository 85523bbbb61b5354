"""`from cornhill import Exchange`, as a researcher uses it."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from cornhill import Code, CornhillError, Exchange, Refusal
from cornhill.model.events import Trade
from cornhill.model.orders import Place
from cornhill.model.terms import Side
from tests.support.demo import anywhere

START = datetime(2027, 1, 4, 9, tzinfo=UTC)
VENUE = """
name = "study"
clock = "manual"
start = 2027-01-04T09:00:00Z
assets = { USD = { decimals = 8 }, ETH = { decimals = 18 } }
limits = [{ scope = "default", currency = "USD", notional = 1000 }]

[[markets]]
symbol = "ETH-USD"
base = "ETH"
quote = "USD"
tick = 0.01
step = 0.001
taker_fee_bps = 10
"""
SESSION = f"""
from cornhill import Exchange
exchange = Exchange({VENUE!r})
for number, name in enumerate(["ana", "ben", "cho", "dev"]):
    trader = exchange.trader(name)
    trader.deposit("USD", 500)
    trader.deposit("ETH", 5)
    side = "sell" if number < 3 else "buy"
    print(trader.place(symbol="ETH-USD", side=side, price=100, quantity=1 + number))
    print(trader.account(), exchange.book("ETH-USD"))
"""


@pytest.fixture
def exchange():
    return Exchange(VENUE)


def funded(exchange, name):
    trader = exchange.trader(name)
    trader.deposit("USD", 2000)
    trader.deposit("ETH", "20")
    return trader


def place(trader, side, quantity, price, **terms):
    return trader.place(symbol="ETH-USD", side=side, quantity=quantity, price=price, **terms)


def refused(action, *args, **fields):
    with pytest.raises(Refusal) as caught:
        action(*args, **fields)
    return caught.value.problem.code


def python(source, folder, **variables):
    command, environment = [sys.executable, "-c", source], anywhere() | variables
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def test_a_trade_moves_exact_amounts(exchange):
    ana, ben = funded(exchange, "ana"), funded(exchange, "ben")
    ana.deposit("ETH", Decimal("1e-18"))
    place(ana, "sell", "2", "100.01")

    [fill] = place(ben, "buy", "0.5", "101").fills

    assert (fill.price, fill.quantity, fill.fee) == ("100.01", "0.5", "0.050005")
    assert ben.account().balances["USD"].total == "1949.944995"
    ether = ana.account().balances["ETH"]
    assert (ether.total, ether.held) == ("19.500000000000000001", "1.5")


def test_orders_are_amended_listed_and_cancelled(exchange):
    ana = funded(exchange, "ana")
    first, second, third = [place(ana, "buy", 1, price).order.id for price in (97, 98, 99)]

    assert ana.amend(first, price="96", quantity=2).order.remaining == "2"
    assert exchange.book("ETH-USD").bids == [("99", "1"), ("98", "1"), ("96", "2")]
    assert exchange.book("ETH-USD", depth=1).bids == [("99", "1")]
    assert ana.cancel(second).order.status == ana.order(second).status == "cancelled"
    assert [order.id for order in ana.orders("ETH-USD")] == [first, third]
    assert [order.id for order in ana.cancel_all()] == [first, third]
    assert ana.orders() == []


def test_an_account_reaches_only_its_own_orders_and_funds(exchange):
    id = place(funded(exchange, "ana"), "buy", 1, 99).order.id
    other = exchange.trader("ana", "savings")
    assert refused(other.order, id) == refused(other.cancel, id) == Code.UNKNOWN_ORDER
    assert refused(other.amend, id, quantity=2) == Code.UNKNOWN_ORDER
    assert refused(other.deposit, "USD", -1) == Code.INSUFFICIENT_FUNDS


@pytest.mark.parametrize(
    ("terms", "code"),
    [
        ({"price": "100.001"}, Code.MISMATCH_PRICE_TICKSIZE),
        ({"quantity": "0.0001"}, Code.WRONG_QUANTITY),
        ({"quantity": 11}, Code.ORDER_EXCEEDS_LIMIT),
        ({"side": "sell", "quantity": 21, "price": 1}, Code.INSUFFICIENT_FUNDS),
        ({"symbol": "DOGE-USD"}, Code.UNKNOWN_SYMBOL),
        ({"prize": 100}, Code.MALFORMED),
    ],
)
def test_an_order_passes_the_same_gate_as_on_a_server(exchange, terms, code):
    ana = funded(exchange, "ana")
    before = ana.account()
    order = {"symbol": "ETH-USD", "side": "buy", "quantity": 1, "price": 100} | terms
    assert refused(ana.place, **order) == code
    assert ana.account() == before


def test_submit_takes_pips_and_lots_through_the_same_gate(exchange):
    ana, ben, market = funded(exchange, "ana"), funded(exchange, "ben"), exchange.markets["ETH-USD"]
    place(ana, "sell", 1, 100)

    def buy(quantity):
        lots = market.lots(quantity)
        return exchange.submit(Place(ben.id, "ben", "ETH-USD", Side.BUY, market.pips(100), lots))

    assert [event.code for event in buy(11)] == [Code.ORDER_EXCEEDS_LIMIT]
    assert [event.quantity_lots for event in buy(1) if isinstance(event, Trade)] == [1000]


def test_time_moves_only_forward_and_a_new_day_restores_credit(exchange):
    ana, ben = funded(exchange, "ana"), funded(exchange, "ben")
    place(ana, "sell", 10, 100)
    assert place(ben, "buy", 10, 100).fills[0].time == "2027-01-04T09:00:00.000000Z"
    assert refused(place, ana, "sell", 1, 100) == Code.ORDER_EXCEEDS_LIMIT

    assert exchange.advance(START + timedelta(hours=14)) == []
    assert exchange.advance(START + timedelta(hours=15)) != []

    assert exchange.now == datetime(2027, 1, 5, tzinfo=UTC)
    assert place(ana, "sell", 1, 100).order.status == "open"
    assert refused(exchange.advance, START) == Code.WRONG_SETTING


def test_a_mistake_is_named(exchange):
    assert refused(exchange.book, "DOGE-USD") == Code.UNKNOWN_SYMBOL
    with pytest.raises(CornhillError, match="the nearest known is 'tick'"):
        Exchange(VENUE.replace("tick", "tik"))
    with pytest.raises(CornhillError, match="needs a time zone"):
        exchange.advance(START.replace(tzinfo=None))


def test_every_process_gets_the_same_results_and_writes_no_file(tmp_path):
    first, second = [python(SESSION, tmp_path, PYTHONHASHSEED=seed) for seed in "12"]
    assert "FillReport" in first
    assert first == second
    assert list(tmp_path.iterdir()) == []


def test_importing_the_library_loads_nothing_of_the_server(tmp_path):
    loaded = set(
        python("import sys, cornhill; cornhill.Exchange; print(*sys.modules)", tmp_path).split()
    )
    assert "cornhill.core.engine" in loaded
    assert not loaded & {"aiohttp", "asyncio", "sqlalchemy", "cryptography", "click", "structlog"}


def test_tiny_iceberg_slices_cannot_make_one_order_millions_of_trades():
    exchange = Exchange("""
        name = "slices"
        assets = { USD = { decimals = 0 }, BTC = { decimals = 0 } }
        markets = [{ symbol = "X", base = "BTC", quote = "USD", tick = 1, step = 1 }]
        limits = [{ scope = "default", currency = "USD", notional = 1e9 }]
    """)
    seller, buyer = exchange.trader("seller"), exchange.trader("buyer")
    seller.deposit("BTC", 10**7)
    buyer.deposit("USD", 10**7)
    for _ in range(2):
        seller.place(symbol="X", side="sell", price=1, quantity=5 * 10**6, display_quantity=1)
    result = buyer.place(symbol="X", side="buy", price=1, quantity=10**7 - 5, time_in_force="fok")
    assert result.order.status == "filled"
    assert len(result.fills) < 10_000
    assert [order.remaining for order in seller.orders()] == ["5"]
    assert exchange.book("X").asks == [("1", "1")]


@pytest.mark.parametrize(
    ("hidden", "asked"),
    [
        ({"side": "sell", "price": 100}, {"side": "buy", "price": 100, "post_only": True}),
        ({"side": "sell", "price": 400}, {"side": "buy", "type": "market"}),
        ({"side": "sell", "price": 50}, {"side": "buy", "type": "market"}),
        ({"side": "buy", "price": 450}, {"side": "sell", "price": 1}),
    ],
)
def test_a_check_answers_as_if_nothing_were_hidden(exchange, hidden, asked):
    ana, ben = funded(exchange, "ana"), funded(exchange, "ben")
    ben.deposit("USD", 1000)
    ben.place(symbol="ETH-USD", side="sell", price=500, quantity="0.1")
    before = ana.check(symbol="ETH-USD", quantity=3, **asked)
    ben.place(symbol="ETH-USD", quantity=2, hidden=True, **hidden)
    assert ana.check(symbol="ETH-USD", quantity=3, **asked) == before
