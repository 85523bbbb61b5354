import random
from decimal import Decimal

import pytest

from cornhill.feeds.decimals import from_text, to_text
from cornhill.feeds.events import ONE
from cornhill.feeds.worker.indices import RECENT_SECONDS, Calculation, Reading
from cornhill.model.sources import Constituent, Index, Method
from cornhill.model.times import SECOND_NS

COMPUTED = [Method.MEDIAN, Method.VOLUME_WEIGHTED, Method.TIME_WEIGHTED]


def index(method, weights, **terms):
    parts = tuple(Constituent(symbol=name, weight=Decimal(n)) for name, n in weights.items())
    return Index(name="I", method=Method(method), constituents=parts, **terms)


def step(calculation, second, **quotes):
    """Each quote is a mid, `bid/ask`, or either of those with ` x volume`."""

    def read(symbol, venue):
        prices, _, traded = quotes.get(symbol, "0").partition(" x ")
        bid, _, ask = prices.partition("/")
        return Reading(from_text(bid), from_text(ask or bid), from_text(traded or "0"))

    value = calculation.step(second * SECOND_NS, read)
    return value and to_text(value)


@pytest.mark.parametrize(
    ("terms", "quotes", "level"),
    [
        ({}, {"a": "100.00", "b": "100.20", "c": "130.00"}, "100.1"),
        ({"outlier_bps": 0}, {"a": "100.00", "b": "100.20", "c": "130.00"}, "100.2"),
        ({}, {"a": "98", "b": "100", "c": "102.01"}, "99"),
        ({}, {"a": "99/101", "b": "101/102", "c": "100.6/100.5"}, "100.75"),
        ({}, {"a": "100", "b": "100/0"}, None),
        ({}, {"a": "100", "b": "110"}, None),
        ({"min_sources": 1}, {"a": "100"}, "100"),
        ({"min_sources": 3}, {"a": "100.00", "b": "100.20", "c": "130.00"}, None),
        ({"basket": True}, {"a": "1", "b": "20", "c": "300"}, "20"),
        ({"basket": True}, {"a": "20", "b": "20"}, None),
        ({"divisor": Decimal(3)}, {"a": "200", "b": "200"}, "66.666666666667"),
    ],
)
def test_a_median_leaves_out_crossed_and_outlying_sources_and_needs_enough(terms, quotes, level):
    calculation = Calculation(index("median", {"a": 1, "b": 1, "c": 1}, **terms))
    assert step(calculation, 1, **quotes) == level


def test_volume_counts_times_its_weight_for_as_long_as_the_window():
    calculation = Calculation(index("volume_weighted", {"a": 1, "b": 3}, window_seconds=2))
    assert step(calculation, 1, a="100 x 6", b="101 x 2") == "100.5"
    assert step(calculation, 2, a="100", b="101 x 6") == "100.8"
    assert step(calculation, 3, a="100", b="101") == "101"
    assert step(calculation, 4, a="100", b="101") == "100.75"  # no volume: the weights alone


@pytest.mark.parametrize(
    ("spots", "levels"),
    [
        ("1 2 3 6 9", "- - - 3 5"),
        ("1 1 1 1 - 4 7 10", "- - - 1 - 2 4 7"),
        ("1 1 1 1 - - 4 7 10", "- - - 1 - - - - 7"),
        ("1 1 1 1 - - - - 4 4 4 8", "- - - 1 - - - - - - - 5"),
    ],
)
def test_a_time_weighted_index_needs_a_whole_window_with_a_level_in_most_seconds(spots, levels):
    calculation = Calculation(index("time_weighted", {"a": 1}, window_seconds=4))
    prices = spots.replace("-", "0").split()
    assert [step(calculation, n, a=a) or "-" for n, a in enumerate(prices)] == levels.split()


def test_a_time_weighted_index_is_silent_until_a_longer_window_has_filled():
    calculation = Calculation(index("time_weighted", {"a": 1, "b": 3}, window_seconds=2))
    assert [step(calculation, n, a="100", b="102") for n in range(3)] == [None, "101.5", "101.5"]
    calculation.index = index("time_weighted", {"a": 1, "b": 3}, window_seconds=4)
    assert [step(calculation, n, a="110", b="110") for n in (3, 4)] == [None, "105.75"]


@pytest.mark.parametrize("method", COMPUTED)
@pytest.mark.parametrize("restarts", [False, True])
def test_a_rebalance_never_moves_the_level(method, restarts):
    dice = random.Random(f"{method}/{restarts}")
    prices = {name: to_text(dice.randrange(ONE, 10**9 * ONE)) for name in "abcdefgh"}

    def draw():
        names = dice.sample(sorted(prices), dice.randint(1, 8))
        weights = {name: dice.randint(1, 999) for name in names}
        return index(method, weights, basket=True, window_seconds=1)

    calculation = Calculation(draw())
    level, divisors = step(calculation, 0, **prices), set()
    for second in range(1, 200):
        calculation.index = draw()
        quoted = prices
        if restarts:  # and the constituents that have left are no longer quoted
            calculation = Calculation(calculation.index, calculation.divisor, from_text(level))
            quoted = {each.symbol: prices[each.symbol] for each in calculation.index.constituents}
        assert step(calculation, second, **quoted) == level
        divisors.add(calculation.divisor.divisor)
    assert len(divisors) > 20


def test_a_rebalance_keeps_the_move_that_came_with_it_and_only_it_changes_the_divisor():
    calculation = Calculation(index("median", {"a": 1}))
    assert step(calculation, 1, a="100", b="50") == "100"
    calculation.index = index("median", {"b": 1})
    assert step(calculation, 2, a="125", b="50") == "125"
    assert step(calculation, 3, a="1", b="100") == "250"
    assert step(calculation, 4) is None
    assert calculation.divisor.divisor == Decimal("0.4")


@pytest.mark.parametrize(
    ("symbol", "silence", "level"),
    [
        ("X", RECENT_SECONDS, 100 * ONE),
        ("Y", RECENT_SECONDS, 100 * ONE),
        ("X", RECENT_SECONDS + 1, 120 * ONE),
        ("Y", RECENT_SECONDS + 1, None),
    ],
)
def test_a_rebalance_does_not_hide_a_move_during_a_long_silence(symbol, silence, level):
    def of(symbol, venue):
        parts = (Constituent(symbol=symbol, venue=venue),)
        return Index(name="I", method=Method.MEDIAN, constituents=parts)

    def only(venue, price):
        return lambda _, asked: Reading(price * ONE, price * ONE) if asked == venue else Reading()

    running = Calculation(of("X", "OLD"))
    running.step(0, only("OLD", 100))
    for second in range(silence):
        assert step(running, second) is None
    running.index = of(symbol, "NEW")
    restarted = Calculation(running.index, running.divisor, 100 * ONE, silence)
    for calculation in running, restarted:
        assert calculation.step(silence * SECOND_NS, only("NEW", 120)) == level


def test_a_rebalance_that_waits_is_made_once_the_old_constituents_can_be_priced():
    divisor = Calculation(index("median", {"a": 1})).divisor
    calculation = Calculation(index("median", {"b": 1}), divisor, 100 * ONE, RECENT_SECONDS + 1)
    assert step(calculation, 1, b="50") is None
    assert step(calculation, 2, a="125", b="50") == "125"


def test_an_index_that_never_had_a_level_keeps_its_first_divisor():
    calculation = Calculation(index("median", {"a": 1}))
    calculation.index = index("median", {"b": 1})
    assert step(calculation, 1, a="100", b="50") == "50"
