"""Margin through the library: orders beside spot's, and the commands that touch many accounts."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from random import Random

from benchmarks.support.growth import timed
from benchmarks.support.race import race_sides
from benchmarks.support.run import frozen_heap, require
from benchmarks.support.table import Headline, Row, figure, under, versus
from benchmarks.support.venue import MIDDLE_TICKS, STEP, SYMBOL, TICK, contract
from benchmarks.support.workloads import TRADERS, Shape, driver, generate, trades
from cornhill import Exchange
from cornhill.model.events import Payment, Trade
from cornhill.model.margin import Closeout, Plan, PlanState

START = datetime(2027, 1, 4, tzinfo=UTC)
VENUE = f"""
name = "margin"
clock = "manual"
start = {START:%FT%TZ}
assets.USD.decimals = 8
limits = [{{ scope = "default", currency = "USD", notional = 1e15, open_orders = 1000000 }}]
"""
EIGHT_HOURS = START + timedelta(hours=8)
PERPETUAL = VENUE + contract(SYMBOL, 'kind = "perpetual"\nfunding_interest_bps = 1')
FUTURE = VENUE + contract(SYMBOL, f'kind = "future"\nexpiry = {EIGHT_HOURS:%FT%TZ}')
PRICE = MIDDLE_TICKS * TICK


def measure(run):
    yield _orders(run)
    size, dice = run.sized(100_000, 100), Random(run.seed)

    exchange = _crowd(PERPETUAL, size, dice, least_leverage=1)
    with frozen_heap():
        marks = [_timed(exchange.set_index, "BTC", price)[0] for price in _walk(1000, dice)]
        yield under(Headline.MARK, [max(marks)], "ms at worst, in 1,000 marks", 5)
        yield _row(f"Funding {size:,} positions", Payment, size, exchange.advance, EIGHT_HOURS)

    exchange = _crowd(FUTURE, size, dice, least_leverage=1)
    with frozen_heap():
        yield _row(f"Settling {size:,} positions", Closeout, size, exchange.advance, EIGHT_HOURS)

    yield _cascade(size // 10, dice, "into the book", has_bids=True)
    yield _cascade(size // 10, dice, "by deleveraging", has_bids=False)


def _orders(run):
    workload = generate(Shape(), run.sized(300_000, 2000), run.seed)
    steps = workload.filling + workload.steps
    spot, margined = (trades(start(), steps) for start in (workload.open_exchange, _funded))
    require(spot and spot == margined, "the perpetual's trades differ from spot's")

    starts = _funded, workload.open_exchange
    sides = [(partial(driver, start, workload), workload.steps) for start in starts]
    rates, spot_rates = race_sides(sides, run.rounds(3))
    return versus("Engine: margined orders", rates, "spot", spot_rates, goal=0.6)


def _funded():
    exchange = Exchange(PERPETUAL)
    exchange.set_index("BTC", PRICE)
    for name in TRADERS:
        exchange.trader(name).deposit("USD", 10**7)
    return exchange


def _crowd(venue, size, dice, least_leverage):
    """`size` accounts, long and short by turns, each at a leverage of its own up to nine."""
    exchange = Exchange(venue)
    exchange.set_index("BTC", PRICE)
    for number in range(size):
        if number % 2 == 0:
            quantity = dice.randint(1, 1000) * STEP
        trader, side = exchange.trader(f"holder-{number}"), "sell" if number % 2 else "buy"
        trader.deposit("USD", round(quantity * PRICE / Decimal(dice.uniform(least_leverage, 9)), 8))
        trader.place(symbol=SYMBOL, side=side, price=PRICE, quantity=quantity)
    return exchange


def _walk(count, dice):
    """Five basis points a step, which is a violent second for any index."""
    price = PRICE
    for _ in range(count):
        price = round(price * Decimal(1 + dice.gauss(0, 0.0005)), 2)
        yield price


def _cascade(size, dice, how, has_bids):
    """Every long is at nine times, and the index falls 8%."""
    exchange, fallen = _crowd(PERPETUAL, 2 * size, dice, 9), PRICE * Decimal("0.92")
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
    cost, [events] = timed(action, [arguments])
    return 1000 * cost.cpu, events
