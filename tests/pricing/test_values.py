"""Prices and Greeks, against published values, QuantLib and the laws that they must obey."""

import csv
import math

import numpy as np
import pytest
import QuantLib as ql

from cornhill.pricing import Valuation, price, tree, value
from tests.support.options import each, extreme_options, ordinary_options
from tests.support.samples import sample, sized

PUT = {"type": "put", "spot": 100, "strike": 100, "years": 1, "vol": 0.3, "rate": 0.05}
NUMBERS = ("spot", "strike", "rate", "dividend_yield", "vol", "years")
BOTH = pytest.mark.parametrize("draw", [ordinary_options, extreme_options])


def quantlib_closed_form(type, spot, strike, years, vol, rate, dividend_yield):
    forward, discount = spot * math.exp((rate - dividend_yield) * years), math.exp(-rate * years)
    black = ql.BlackCalculator(
        ql.PlainVanillaPayoff(type, strike), forward, vol * years**0.5, discount
    )
    greeks = black.delta(spot), black.gamma(spot), black.vega(years), black.theta(spot, years)
    return black.value(), *greeks, black.rho(years)


def quantlib_american(type, spot, strike, years, vol, rate, dividend_yield):
    """Converged. A price depends only on rate * years and vol² * years, so it is given a year."""
    today, days = ql.Settings.instance().evaluationDate, ql.Actual365Fixed()
    curves = [ql.FlatForward(today, level * years, days) for level in (dividend_yield, rate)]
    surface = ql.BlackConstantVol(today, ql.NullCalendar(), vol * years**0.5, days)
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(spot)),
        *map(ql.YieldTermStructureHandle, curves),
        ql.BlackVolTermStructureHandle(surface),
    )
    exercise = ql.AmericanExercise(today, today + 365)
    option = ql.VanillaOption(ql.PlainVanillaPayoff(type, strike), exercise)
    option.setPricingEngine(ql.QdFpAmericanEngine(process))
    return option.NPV()


def test_every_published_value_is_met():
    rows = list(csv.DictReader(sample("options/option-values.csv").read_text().splitlines()))
    assert len(rows) > 150
    for row in rows:
        steps = int(row["steps"]) if row["steps"] else None
        terms = {name: float(row[name]) for name in NUMBERS} | {"type": row["type"], "steps": steps}
        valuation = value(style=row["style"], **terms)
        if row["measure"] == "american_minus_european_same_tree":
            found = valuation.price - price(**terms)
        else:
            found = getattr(valuation, row["measure"])
        assert abs(found - float(row["expected"])) <= float(row["tolerance"]), row
        assert abs(found - float(row["quantlib"])) <= (0.005 if steps == 1000 else 1e-7), row


def test_the_american_put_of_the_rulebook():
    put = value(**PUT, style="american")
    assert (round(put.price, 4), round(put.delta, 4)) == (9.8632, -0.4060)
    assert round(put.gamma, 5) == 0.01443


@BOTH
def test_the_closed_form_agrees_with_quantlib_on_scalars_and_arrays(draw):
    options = draw(sized(2000, 200_000))
    for option, in_array in zip(each(options), np.transpose(value(**options)), strict=True):
        spot, years, deviation = (
            option["spot"],
            option["years"],
            option["vol"] * option["years"] ** 0.5,
        )
        size = max(spot, option["strike"]) * math.exp(0.1 * years)
        units = np.array([1, 1 / spot, 1 / (spot**2 * deviation), years**0.5, 1 / years, years])
        alone = np.array(value(**option))
        noise = 1e-10 + 1e-15 / deviation  # QuantLib is given a forward, which is rounded
        assert (abs(alone - quantlib_closed_form(**option)) <= noise * size * units).all(), option
        assert (abs(alone - in_array) <= 1e-13 * size * units + 1e-10 * abs(alone)).all(), option


def test_a_price_far_in_the_tail_keeps_its_digits():
    strikes = np.linspace(200, 3000, 200)
    terms = {"spot": 100, "years": 1, "vol": 0.1}
    alone = [price("call", strike=strike, **terms) for strike in strikes]
    assert 0 < alone[-1] < 1e-250
    assert price("call", strike=strikes, **terms) == pytest.approx(alone, rel=1e-9, abs=0)


def test_the_american_tree_agrees_with_quantlib():
    options = ordinary_options(sized(200, 5000))
    expected = [quantlib_american(**option) for option in each(options)]
    assert price(**options, style="american", steps=2000) == pytest.approx(expected, abs=0.01)


@BOTH
@pytest.mark.parametrize("steps", [None, 200])
def test_a_call_less_a_put_is_a_forward(draw, steps):
    options = draw(2000)
    call, put = (price(**options | {"type": type}, steps=steps) for type in ("call", "put"))
    asset = options["spot"] * np.exp(-options["dividend_yield"] * options["years"])
    cash = options["strike"] * np.exp(-options["rate"] * options["years"])
    size = np.maximum(options["spot"], options["strike"])
    assert (abs(call - put - (asset - cash)) <= 1e-12 * size).all()


def test_the_tree_converges_to_the_closed_form_with_its_greeks():
    options = ordinary_options(100)
    exact = np.array(value(**options))
    coarse, fine = (abs(value(**options, steps=n) - exact).mean(axis=1) for n in (50, 1600))
    assert (fine < coarse / 4).all()
    assert (fine < 0.005 * abs(exact).mean(axis=1)).all()


@BOTH
def test_an_american_is_never_below_its_european_or_its_intrinsic_value(draw):
    options = draw(2000)
    american = price(**options, style="american")
    assert (american >= price(**options, steps=200)).all()
    assert (american >= options["type"] * (options["spot"] - options["strike"])).all()


def test_a_tree_whose_textbook_chance_exceeds_one_drifts_instead_of_clamping():
    call = {"type": "call", "spot": 100, "strike": 122, "years": 1, "vol": 0.01, "rate": 0.2}
    assert tree.moves(0.01, 0.2, 1 / 200, False)[2] > 1
    assert list(value(**call, style="american")) == pytest.approx(list(value(**call)), rel=0.05)


def test_bumped_trees_keep_the_variant_of_the_first():
    up = math.exp(0.1 / 200**0.5)
    edge = 200 * math.log(0.55 * up + 0.45 / up)
    call = {"type": "call", "spot": 100, "strike": 115, "years": 1, "vol": 0.1}
    for rate in (edge - 1e-6, edge + 1e-6):
        on_tree, exact = value(**call, rate=rate, steps=200), value(**call, rate=rate)
        assert list(on_tree) == pytest.approx(list(exact), rel=0.1)


def test_the_interpreted_tree_and_the_compiled_one_give_the_same_bits():
    options = extreme_options(40)
    compiled = np.transpose(value(**options, style="american", steps=31)).tolist()
    interpreted = [tree.value(tuple(one.values()), 31, True, True) for one in each(options)]
    assert list(map(tuple, compiled)) == interpreted


def test_a_value_does_not_depend_on_its_place_in_the_array():
    options = ordinary_options(37)
    backwards = {name: array[::-1] for name, array in options.items()}
    assert np.array_equal(value(**options), np.flip(value(**backwards), axis=1))


def test_arrays_broadcast_and_scalars_stay_floats():
    grid = value(**PUT | {"type": [["call"], ["put"]], "strike": [90, 100, 110]})
    assert isinstance(grid, Valuation)
    assert grid.rho.shape == (2, 3)
    assert grid.price[1, 1] == pytest.approx(price(**PUT), rel=1e-14)
    assert {type(result) for result in value(**PUT | {"spot": np.int64(100)})} == {float}
    assert price(**PUT | {"strike": []}).shape == (0,)
