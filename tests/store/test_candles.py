"""Candles and the day's summary, against a naive count over every trade."""

import pytest

from cornhill.model.times import DAY_NS, HOUR_NS, MINUTE_NS
from cornhill.store.queries import INTERVAL_NS, Candle, CandlesOf, DayOf, Interval, Page
from tests.support.store import BEGINNING_NS, SYMBOLS, Trading, asking

SYMBOL = SYMBOLS[0]
BIGGEST = 2**63 - 1


@pytest.fixture(scope="module")
def trading(tmp_path_factory, database):
    return Trading(tmp_path_factory.mktemp("candles"))


@pytest.fixture(scope="module")
def store(trading):
    """About two days of trading, with a restart in the middle of a minute."""
    trading.time_ns += 7 * HOUR_NS
    with asking(trading) as store:
        for longest_pause_ns in [MINUTE_NS, 20 * MINUTE_NS, MINUTE_NS // 10]:
            trading.churn(200, longest_pause_ns)
            store.ask(DayOf(SYMBOL, 0))
    with asking(trading) as store:
        for longest_pause_ns in [1, 1, 10 * MINUTE_NS, MINUTE_NS]:
            trading.churn(200, longest_pause_ns)
            store.ask(DayOf(SYMBOL, 0))
        yield store


def naive_candle(trades, start_ns, end_ns):
    inside = [trade for trade in trades if start_ns <= trade.time_ns < end_ns]
    before = [trade for trade in trades if trade.time_ns < start_ns]
    prices = [trade.price_pips for trade in inside or before[-1:]]
    lots, value = sum(t.quantity_lots for t in inside), sum(t.value for t in inside)
    return Candle(
        start_ns, prices[0], max(prices), min(prices), prices[-1], lots, value, len(inside)
    )


def naive_candles(trading, interval, now_ns):
    trades, length = trading.trades_in(SYMBOL), INTERVAL_NS[interval]
    starts = range(trades[0].time_ns // length * length, now_ns + 1, length)
    return [naive_candle(trades, start_ns, start_ns + length) for start_ns in starts]


@pytest.mark.parametrize("interval", Interval)
def test_candles_run_without_a_gap_from_the_first_trade_to_now(store, trading, interval):
    now_ns = trading.time_ns + DAY_NS
    expected = naive_candles(trading, interval, now_ns)
    assert store.all(CandlesOf(SYMBOL, interval, now_ns, limit=97)) == expected
    assert store.all(CandlesOf(SYMBOL, interval, now_ns, newest_first=True)) == expected[::-1]


def test_a_range_runs_from_the_interval_of_its_start_to_that_of_its_end(store, trading):
    now_ns = trading.time_ns
    hours = naive_candles(trading, Interval.HOUR, now_ns)

    def between(start_ns, end_ns):
        return store.all(CandlesOf(SYMBOL, Interval.HOUR, now_ns, start_ns, end_ns, limit=4))

    assert between(hours[3].start_ns + 1, hours[9].start_ns) == hours[3:10]
    assert between(hours[3].start_ns, hours[9].start_ns - 1) == hours[3:9]
    assert between(0, BIGGEST) == hours
    assert between(BIGGEST, None) == between(None, BEGINNING_NS) == []


def test_centuries_of_silence_cost_one_page(store, trading):
    close = trading.trades_in(SYMBOL)[-1].price_pips
    page = store.ask(CandlesOf(SYMBOL, Interval.MINUTE, BIGGEST, limit=2, newest_first=True))
    last_ns = BIGGEST - BIGGEST % MINUTE_NS
    assert page.items == [
        Candle(start_ns, close, close, close, close, 0, 0, 0)
        for start_ns in [last_ns, last_ns - MINUTE_NS]
    ]
    assert store.ask(CandlesOf(SYMBOL, Interval.DAY, BIGGEST, after=BIGGEST)) == Page([], None)


def test_a_market_that_never_traded_has_no_candles(store, trading):
    assert store.ask(CandlesOf("QUIET", Interval.MINUTE, trading.time_ns)) == Page([], None)
    assert store.ask(DayOf("QUIET", trading.time_ns)) is None


def test_the_day_is_the_1440_minutes_that_end_with_this_one(store, trading):
    trades = trading.trades_in(SYMBOL)
    moments = [trade.time_ns for trade in trades[::15]]
    moments += [moment + DAY_NS - shift for moment in moments for shift in [0, MINUTE_NS]]
    moments += [BEGINNING_NS + DAY_NS - 1, BEGINNING_NS + DAY_NS]
    for now_ns in moments:
        end_ns = now_ns - now_ns % MINUTE_NS + MINUTE_NS
        day = naive_candle(trades, end_ns - DAY_NS, end_ns)
        assert store.ask(DayOf(SYMBOL, now_ns)) == (day if day.trades else None)
    assert store.ask(DayOf(SYMBOL, 0)) is None
    assert store.ask(DayOf(SYMBOL, BIGGEST)) is None
