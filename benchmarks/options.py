"""Options on the exchange: an order under portfolio margin, a cycle, the journal's growth."""

import math
import time
from datetime import UTC, datetime, timedelta
from random import Random

from benchmarks.support.run import require
from benchmarks.support.table import Row, figure, under
from cornhill import Exchange
from cornhill.core.admission import decide
from cornhill.model.codec import encode_entry
from cornhill.model.commands import SetIndexValue
from cornhill.model.contracts import ONE
from cornhill.model.events import Rejected
from cornhill.model.margin import MarginModel, MarginTerms, SetMarginTerms
from cornhill.model.orders import Place
from cornhill.model.terms import Side
from cornhill.model.times import SECOND_NS, to_ns
from cornhill.venue.derivatives.pricer import Pricer

START = datetime(2027, 1, 4, 9, tzinfo=UTC)
DAYS = (1, 2, 3, 7, 14, 21, 30, 60, 90, 180)
INDEX, VOLATILITY = 60_000, 0.6
DAY_SECONDS = 86_400
VENUE = f"""
name = "bench"
clock = "manual"
start = {START:%Y-%m-%dT%H:%M:%SZ}
assets = {{ USD = {{ decimals = 8 }} }}
indices = [{{ name = "BTC", method = "manual" }}]
limits = [{{ scope = "default", currency = "USD", notional = 1e12 }}]
"""


def measure(run):
    strikes = run.sized(50, 1)
    yield from _order_check(run)
    for style in run.sized(("european", "american"), ("european",)):
        yield _cycle(run, _listed(strikes, style), style)
    yield _growth(_listed(strikes), run.sized(3600, 20), run.seed)


def _listed(strikes, style="european"):
    """Ten expiries from a day to six months, with strikes up to a quarter from the index."""
    exchange = Exchange(VENUE)
    exchange.set_index("BTC", INDEX)
    exchange.list_chain(
        index="BTC",
        quote="USD",
        tick=1,
        step="0.01",
        volatility=str(VOLATILITY),
        style=style,
        expiries=[START + timedelta(days=days) for days in DAYS],
        strikes=[INDEX + 600 * (step - strikes // 2) for step in range(strikes)],
    )
    require(all(row.mark_price for row in exchange.chain("BTC")), "an option has no mark")
    return exchange


def _order_check(run):
    exchange = _listed(run.sized(10, 1))
    holder, other = exchange.trader("holder"), exchange.trader("other")
    for trader in holder, other:
        trader.deposit("USD", 10**9)
    terms = MarginTerms(account=holder.id, model=MarginModel.PORTFOLIO)
    exchange.submit(SetMarginTerms("ops", terms, is_operator=True))
    orders = []
    for number, row in enumerate(exchange.chain("BTC")):
        order = {"symbol": row.symbol, "price": row.mark_price, "quantity": 1}
        buyer, seller = (holder, other) if number % 3 else (other, holder)
        seller.place(side="sell", **order)
        buyer.place(side="buy", **order)
        pips = exchange.markets[row.symbol].pips(row.mark_price)
        orders.append(Place(holder.id, holder.name, row.symbol, Side.SELL, pips, 200))
    require(len(holder.positions()) == len(orders), "a leg did not trade")

    def microseconds(orders):
        began = time.perf_counter()
        decisions = [decide(exchange.state, order, 0, to_ns(START)) for order in orders]
        seconds = time.perf_counter() - began
        require(not any(isinstance(each, Rejected) for each in decisions), "an order was refused")
        return 1e6 * seconds / len(orders)

    rounds = run.rounds(21)
    work = f"Options: the gate's check of an order, {len(orders)} legs under portfolio margin"
    yield under(work, [microseconds(orders) for _ in rounds], "µs", 50)

    def after_a_move(number):
        """Supervision measures the positions again, before any order asks."""
        command = SetIndexValue("ops", "BTC", (INDEX + 1 + number) * ONE)
        began = time.perf_counter()
        exchange._engine.apply(command, to_ns(START))
        return 1e6 * (time.perf_counter() - began) / 2

    work = "Options: margining such an account again after the index moves"
    yield Row(work, figure([after_a_move(number) for number in rounds], "µs"))


def _cycle(run, exchange, style):
    """With every option quoted, so that there is a surface to fit."""
    maker = exchange.trader("maker")
    maker.deposit("USD", 10**10)
    for row in exchange.chain("BTC")[::2]:
        maker.place(symbol=row.symbol, side="buy", price=row.mark_price, quantity=1)
        maker.place(symbol=row.symbol, side="sell", price=int(row.mark_price) + 10, quantity=1)
    pricer, on_loop, whole = Pricer(exchange.state, exchange.submit), [], []
    for _ in run.rounds(9):
        began = time.perf_counter()
        reading = pricer.read("BTC", to_ns(START))
        read = time.perf_counter()
        prices = pricer.compute(reading, is_exact=False)
        computed = time.perf_counter()
        require(prices is not None, "pricing failed")
        pricer.journal(reading, prices)
        whole.append(1000 * (time.perf_counter() - began))
        on_loop.append(whole[-1] - 1000 * (computed - read))
    work = f"Options: a pricing cycle, {len(reading.options):,} {style.title()}s"
    return Row(work, f"{figure(whole, 'ms')}, {figure(on_loop, 'ms')} of it on the loop")


def _growth(exchange, seconds, seed):
    """Pricing's own entries, while the index walks at the options' volatility."""
    engine, random, index, size = exchange._engine, Random(seed), INDEX, 0

    def submit(command):
        nonlocal size
        events = engine.apply(command, now_ns)
        size += len(encode_entry(engine.state.step.sequence, now_ns, command, events))
        return events

    pricer = Pricer(exchange.state, submit)
    for second in range(1, seconds + 1):
        now_ns = to_ns(START) + second * SECOND_NS
        index *= math.exp(random.gauss(0, VOLATILITY / math.sqrt(365 * DAY_SECONDS)))
        engine.apply(SetIndexValue("ops", "BTC", round(index * ONE)), now_ns)
        pricer.price("BTC", now_ns, is_exact=False)
    require(not pricer.errors, "pricing failed")
    work = (
        f"Options: the journal's growth, {len(exchange.markets):,} listed, index at 60% volatility"
    )
    return Row(work, figure([size * DAY_SECONDS / seconds / 1e6], "MB a day"))
