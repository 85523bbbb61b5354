"""Margin through the library: orders beside spot's, and the commands that touch many accounts."""

import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from random import Random

from benchmarks.support.race import race_sides
from benchmarks.support.run import frozen_heap, require
from benchmarks.support.table import Row, figure, under, versus
from benchmarks.support.venue import MIDDLE_TICKS, STEP, SYMBOL, TICK
from benchmarks.support.workloads import TRADERS, Shape, generate, submit_steps
from cornhill import Exchange
from cornhill.model.events import Payment, Trade
from cornhill.model.margin import Closeout, Plan, PlanState
from tests.support.peer_book import matches

START = datetime(2027, 1, 4, tzinfo=UTC)
VENUE = f"""
name = "margin"
clock = "manual"
start = {START:%FT%TZ}
assets.USD.decimals = 8
indices = [{{ name = "BTC", method = "manual" }}]
limits = [{{ scope = "default", currency = "USD", notional = 1e15, open_orders = 1000000 }}]

[[markets]]
symbol = "{SYMBOL}"
index = "BTC"
quote = "USD"
tick = {TICK}
step = {STEP}
maker_fee_bps = 1
taker_fee_bps = 5
initial_margin_bps = 1000
maintenance_margin_bps = 500
position_limit = 1e15
open_interest_cap = 1e15
"""
PERPETUAL = VENUE + 'kind = "perpetual"\nfunding_interest_bps = 1'
FUTURE = VENUE + f'kind = "future"\nexpiry = {START + timedelta(hours=8):%FT%TZ}'
PRICE = MIDDLE_TICKS * TICK
EIGHT_HOURS = START + timedelta(hours=8)


def measure(run):
    yield _orders(run)
    size = run.sized(100_000, 100)

    exchange = _crowd(PERPETUAL, size, lambda dice: dice.uniform(1, 9))
    with frozen_heap():
        marks = [_timed(exchange.set_index, "BTC", price)[0] for price in _walk(1000)]
        yield under(f"The slowest of 1,000 marks over {size:,} accounts", [max(marks)], "ms", 5)
        yield _row(f"Funding {size:,} positions", Payment, size, exchange.advance, EIGHT_HOURS)

    exchange = _crowd(FUTURE, size, lambda dice: dice.uniform(1, 9))
    with frozen_heap():
        yield _row(f"Settling {size:,} positions", Closeout, size, exchange.advance, EIGHT_HOURS)

    yield _cascade(size // 10, "into the book", has_bids=True)
    yield _cascade(size // 10, "by deleveraging", has_bids=False)


def _orders(run):
    workload = generate(Shape(), run.sized(300_000, 2000))
    steps = workload.filling + workload.steps
    spot, margined = (_trades(start(), steps) for start in (workload.open_exchange, _funded))
    require(spot and spot == margined, "the perpetual's trades differ from spot's")

    def driver(open_exchange):
        drive = partial(submit_steps, open_exchange().submit)
        drive(workload.filling)
        return drive

    sides = [(partial(driver, each), workload.steps) for each in (_funded, workload.open_exchange)]
    rates, spot_rates = race_sides(sides, run.sized(5, 1))
    return versus("Engine: margined orders", rates, "spot", spot_rates, goal=0.6)


def _trades(exchange, steps):
    found = []
    submit_steps(lambda command: found.extend(matches(exchange.submit(command))), steps)
    return found


def _funded():
    exchange = Exchange(PERPETUAL)
    exchange.set_index("BTC", PRICE)
    for name in TRADERS:
        exchange.trader(name).deposit("USD", 10**7)
    return exchange


def _crowd(venue, size, leverage):
    """`size` accounts, long and short by turns, each at a leverage of its own."""
    exchange, dice = Exchange(venue), Random(1)
    exchange.set_index("BTC", PRICE)
    for number in range(size):
        if number % 2 == 0:
            quantity = dice.randint(1, 1000) * STEP
        trader, side = exchange.trader(f"holder-{number}"), "sell" if number % 2 else "buy"
        trader.deposit("USD", round(quantity * PRICE / Decimal(leverage(dice)), 8))
        trader.place(symbol=SYMBOL, side=side, price=PRICE, quantity=quantity)
    return exchange


def _walk(count):
    """Five basis points a step, which is a violent second for any index."""
    dice, price = Random(2), PRICE
    for _ in range(count):
        price = round(price * Decimal(1 + dice.gauss(0, 0.0005)), 2)
        yield price


def _cascade(size, how, has_bids):
    """Every long is at nine times, and the index falls 8%."""
    exchange, fallen = _crowd(PERPETUAL, 2 * size, lambda _: 9), PRICE * Decimal("0.92")
    if has_bids:
        buyer = exchange.trader("buyer")
        buyer.deposit("USD", 10**12)
        buyer.place(symbol=SYMBOL, side="buy", price=fallen, quantity=1000 * size * STEP)

    def crash():
        return exchange.set_index("BTC", fallen) + exchange.advance(START + timedelta(minutes=1))

    with frozen_heap():
        milliseconds, events = _timed(crash)
    end = PlanState.FILLED if has_bids else PlanState.FAILED
    ended = sum(isinstance(event, Plan) and event.state is end for event in events)
    traded = any(isinstance(event, Trade) for event in events)
    require((ended, traded) == (size, has_bids), f"{ended} of {size} liquidations ended {how}")
    return Row(f"A cascade of {size:,} liquidations, {how}", figure([milliseconds], "ms"))


def _row(work, kind, least, action, *arguments):
    milliseconds, events = _timed(action, *arguments)
    count = sum(isinstance(event, kind) for event in events)
    require(count >= least, f"{work} made {count} of {least} events")
    return Row(work, figure([milliseconds], "ms"))


def _timed(action, *arguments):
    began = time.process_time()
    events = action(*arguments)
    return 1000 * (time.process_time() - began), events
