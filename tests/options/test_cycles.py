"""What a pricing cycle journals, and what it does about all that can go wrong."""

import math
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from random import Random

import pytest

from cornhill.model.commands import SetIndexValue
from cornhill.model.contracts import ONE
from cornhill.model.margin import ApplySplit, OptionMark, OptionRisk, Priced, Split
from cornhill.model.scenarios import PORTFOLIO, SPAN
from cornhill.model.times import SECOND_NS, to_ns
from cornhill.pricing import cycle, price
from cornhill.venue.derivatives.pricer import Pricer
from tests.support.option_venues import (
    CALL_100,
    CALL_110,
    CHAIN,
    EXPIRY,
    PUT_90,
    START,
    InLibrary,
    Refused,
    definition,
    trade,
)
from tests.test_docs import ROOT, blocks

NOW_NS = to_ns(START)
WEIGHTS = [scenario.weight for scenario in SPAN + PORTFOLIO]


@pytest.fixture
def venue():
    venue = InLibrary()
    venue.set_index(100)
    return venue


def pricer_of(venue):
    return Pricer(venue.exchange.state, venue.exchange.submit)


def kinds(events):
    return {type(event) for event in events}


def test_a_cycle_in_which_nothing_moved_journals_only_its_stamp(venue):
    venue.list_chain()
    assert OptionRisk in kinds(venue.exchange.set_index("ACME", "100.01"))
    reading = pricer_of(venue).read("ACME", NOW_NS)
    assert cycle.reprice(reading, is_exact=True)[:2] == ([], [])
    later = reading._replace(time_ns=NOW_NS + SECOND_NS, value=reading.value + ONE // 100)
    assert cycle.reprice(later, is_exact=False)[:2] == ([], [])
    assert Priced in kinds(venue.exchange.advance(START + timedelta(seconds=1)))


def test_what_a_running_clock_leaves_unwritten_stays_small_and_inside_the_band(venue):
    venue.list_chain(tick="0.001", strikes=[70, 90, 100, 110, 130])
    ana = venue.trader("ana")
    ana.place("buy", 1, CALL_110, "4.9")  # which holds the marks at the top of their band
    ana.place("sell", 1, CALL_110, "5")
    reading, random, written = pricer_of(venue).read("ACME", NOW_NS), Random(1), 0
    for _ in range(150):
        moved = round(reading.value * math.exp(random.gauss(0, 0.0005)))
        reading = reading._replace(value=moved, time_ns=reading.time_ns + SECOND_NS)
        exact = written_into(reading, cycle.reprice(reading, is_exact=True))
        prices = cycle.reprice(reading, is_exact=False)
        reading, written = written_into(reading, prices), written + len(prices.marks + prices.risks)
        index, years = moved / ONE, (to_ns(EXPIRY) - reading.time_ns) / SECOND_NS / 86_400 / 365
        for kept, true in zip(reading.options, exact.options, strict=True):
            terms = {"spot": index, "strike": kept.listing.strike, "years": years, "vol": 0.6}
            mark = kept.mark.price_pips / 2000
            assert abs(mark - price(kept.listing.right, **terms)) <= 0.01 * index
            assert abs(mark - true.mark.price_pips / 2000) <= 0.001 * index + 0.001
            assert abs(kept.risk.delta - true.risk.delta) <= 0.02 * ONE
            gains = [each.risk.span + each.risk.portfolio for each in (kept, true)]
            errors = [abs(a - b) * weight for a, b, weight in zip(*gains, WEIGHTS, strict=True)]
            assert max(errors) / 2000 <= 0.002 * index + 0.001
    assert 30 < written < 150 * 20 / 5


def written_into(reading, prices):
    marks, risks = ({each.symbol: each for each in part} for part in prices[:2])
    options = [
        each._replace(mark=marks.get(symbol, each.mark), risk=risks.get(symbol, each.risk))
        for each in reading.options
        for symbol in [each.listing.symbol]
    ]
    return reading._replace(options=options)


def test_a_compiled_chain_is_priced_as_a_small_one_is(venue, monkeypatch):
    venue.list_chain()
    ana = venue.trader("ana")
    ana.place("buy", 1, CALL_110, "3.4")
    ana.place("sell", 1, CALL_110, "3.6")
    reading = pricer_of(venue).read("ACME", NOW_NS)
    small = cycle.reprice(reading, is_exact=True)
    monkeypatch.setattr(cycle, "SMALL_CHAIN", 0)
    large = cycle.reprice(reading, is_exact=True)
    assert len(small.marks) == 6
    assert large.marks == small.marks
    assert [risk.portfolio for risk in large.risks] == [risk.portfolio for risk in small.risks]


def test_hidden_orders_do_not_move_the_surface_and_a_new_strike_joins_its_smile(venue):
    venue.list_chain()
    ana = venue.trader("ana")
    ana.place("buy", 1, CALL_110, "3.4", hidden=True)
    ana.place("sell", 1, CALL_110, "3.6")
    venue.advance(START)
    assert venue.chain()[CALL_110]["mark_volatility"] == "0.6"

    ana.place("buy", 1, CALL_110, "3.4")
    venue.advance(START)
    ana.cancel_all()
    [symbol] = venue.list_chain(strikes=["120.50"], rights=["call"])
    chain = venue.chain()
    assert symbol == "ACME-26MAR27-120.5-C"
    assert chain[symbol]["mark_volatility"] == chain[CALL_110]["mark_volatility"] != "0.6"


def test_degenerate_options_are_marked_and_poison_no_other(venue):
    soon = (START + timedelta(seconds=1)).isoformat()
    venue.list_chain(expiries=[soon], strikes=["0.01", 100, "1e27"], prefix="SOON", volatility=10)
    far = {"expiries": ["2114-12-31T08:00:00Z"], "strikes": ["0.01", "1e27"], "prefix": "FAR"}
    venue.list_chain(**far, rate=-1, dividend_yield=1, volatility="0.001")
    venue.list_chain(**far | {"strikes": [1]}, rights=["put"], style="american", volatility=10)
    venue.list_chain()
    venue.advance(START + timedelta(microseconds=999_999))
    marks = {symbol: float(row["mark_price"]) for symbol, row in venue.chain().items()}
    assert (len(marks), marks[CALL_110], min(marks.values())) == (17, 3.27, 0.01)


def test_a_split_is_priced_before_it_returns_and_voids_a_reading_from_before(venue):
    venue.list_chain()
    pricer = pricer_of(venue)
    reading = pricer.read("ACME", NOW_NS)._replace(value=101 * ONE)
    venue.exchange.submit(ApplySplit("ops", Split("a", "ACME", 2, 1)))
    assert pricer.journal(reading, pricer.compute(reading, is_exact=True)) == []
    row = venue.chain()[CALL_100]
    half = price("call", spot=50, strike=50, years=30 / 365, vol=0.6)
    assert (row["strike"], float(row["mark_price"]), pricer.errors) == ("50", round(half, 2), 0)
    assert float(row["theta"]) == pytest.approx(-20.8, abs=0.1)


def test_an_expiry_and_a_listing_during_a_cycle_cost_no_other_option_its_price(venue):
    tomorrow = START + timedelta(days=1)
    venue.list_chain(expiries=[tomorrow.isoformat(), EXPIRY.isoformat()])
    pricer = pricer_of(venue)
    reading = pricer.read("ACME", NOW_NS)._replace(value=101 * ONE)
    prices = pricer.compute(reading, is_exact=True)
    venue.advance(tomorrow)
    venue.list_chain(strikes=[120])
    events = pricer.journal(reading, prices)
    marked = [event.symbol for event in events if isinstance(event, OptionMark)]
    assert (len(marked), pricer.errors) == (6, 0)


def test_when_pricing_fails_trading_goes_on_but_stale_prices_take_no_new_risk(
    venue, monkeypatch, capsys
):
    venue.list_chain()
    ana, ben = venue.trader("ana"), venue.trader("ben")
    trade(venue, ana, ben, 1, PUT_90)
    with monkeypatch.context() as broken:
        broken.setattr(cycle.surface, "fit", None)
        venue.advance(START + timedelta(seconds=5))
        ana.place("buy", 1, PUT_90, 1)
        venue.advance(START + timedelta(seconds=6))
        with pytest.raises(Refused, match="OnlyReducing"):
            ana.place("buy", 1, PUT_90, 1)
        trade(venue, ben, ana, 1, PUT_90)
    assert capsys.readouterr().out.count("pricing failed") == 2
    venue.advance(START + timedelta(seconds=7))
    assert ana.place("buy", 1, PUT_90, 1)["order"]["status"] == "open"


def test_a_silent_index_is_not_priced(venue):
    text = definition().replace('"manual" }', '"median", constituents = [{ symbol = "A" }] }')
    venue.exchange = exchange = type(venue.exchange)(text)
    venue.list_chain()
    assert venue.chain()[CALL_110]["mark_price"] is None
    exchange.submit(SetIndexValue(None, "ACME", 100 * ONE, NOW_NS + SECOND_NS))
    assert not kinds(exchange.advance(START + timedelta(days=5))) & {Priced, OptionMark, OptionRisk}
    assert venue.chain()[CALL_110]["mark_price"] == "3.27"


@pytest.mark.parametrize(
    ("terms", "code"),
    [
        ({"strikes": list(range(1, 502))}, "Malformed"),
        ({"strikes": [100, "100.001"]}, "Malformed"),
        ({"strikes": ["1e999999"]}, "Malformed"),
        ({"expiries": ["2027-03-26T08:00:00"]}, "Malformed"),
        ({"prefix": "A" * 60}, "Malformed"),
        ({"strikes": [100, "100.0"]}, "WrongSetting"),
        ({"expiries": [EXPIRY.isoformat(), START.isoformat()]}, "WrongSetting"),
    ],
)
def test_a_chain_is_listed_whole_or_not_at_all(venue, terms, code):
    with pytest.raises(Refused, match=code):
        venue.list_chain(**terms)
    assert venue.chain() == {}


LOADED = f"""
import sys
from cornhill import Exchange

exchange = Exchange({definition()!r})
exchange.set_index("ACME", 100)
print("numpy" in sys.modules)
exchange.list_chain(**{CHAIN!r})
exchange.list_chain(**{CHAIN | {"strikes": [120], "style": "american"}!r})
print("numba" in sys.modules, all(row.mark_price for row in exchange.chain("ACME")))
"""


def test_numpy_waits_for_the_first_option_and_a_few_need_no_compiler():
    source = {"PYTHONPATH": str(Path(cycle.__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, "-c", LOADED], env=os.environ | source, capture_output=True, text=True
    )
    assert done.stdout.split() == ["False", "False", "True"], done.stderr


def test_the_manuals_example_runs():
    [example] = blocks(ROOT / "docs/options.md", "python")
    names = {}
    exec(example, names)
    assert names["put"].right == "put"
