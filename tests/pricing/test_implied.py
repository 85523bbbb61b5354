import math

import numpy as np
import pytest
import QuantLib as ql

from cornhill.pricing import implied_vol, price, value
from tests.support.options import each, extreme_options, ordinary_options
from tests.support.samples import sized

CALL = {"type": "call", "spot": 100, "strike": 90, "years": 1}


def quotes(options):
    return {name: array for name, array in options.items() if name != "vol"} | {
        "price": price(**options)
    }


@pytest.mark.parametrize("draw", [ordinary_options, extreme_options])
def test_a_price_gives_back_its_volatility_as_closely_as_its_digits_allow(draw):
    options = draw(sized(5000, 500_000))
    valuation = value(**options)
    size = np.maximum(options["spot"], options["strike"]) * np.exp(0.05 * options["years"])
    is_telling = valuation.vega * options["vol"] > 1e-10 * size
    assert is_telling.mean() > 0.2
    alone = np.array([implied_vol(**quote) for quote in each(quotes(options))], dtype=float)
    for found in (alone, implied_vol(**quotes(options))):
        assert (abs(found - options["vol"]) * valuation.vega <= 1e-14 * size)[is_telling].all()


def test_it_agrees_with_quantlib():
    for quote in each(quotes(ordinary_options(300) | {"vol": np.full(300, 0.6)})):
        years, paid = quote["years"], round(quote["price"], 2) + 0.01
        forward = quote["spot"] * math.exp((quote["rate"] - quote["dividend_yield"]) * years)
        terms = quote["type"], quote["strike"], forward, paid, math.exp(-quote["rate"] * years)
        expected = ql.blackFormulaImpliedStdDev(*terms, 0.0, 0.5, 1e-13) / years**0.5
        assert implied_vol(**quote | {"price": paid}) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("strike", "vol"), [(3000, 0.1), (1e8, 0.5), (100, 1e-6), (100, 9.0)])
def test_prices_next_to_the_bounds_are_solved(strike, vol):
    call = CALL | {"strike": strike}
    paid = price(**call, vol=vol)
    assert implied_vol(**call, price=paid) == pytest.approx(vol, rel=1e-8)
    assert implied_vol(**call, price=[paid]) == pytest.approx([vol], rel=1e-8)


@pytest.mark.parametrize("paid", [-1e308, -1, 0, 9.99, 10, 100, 101, 1e308])
def test_there_is_none_outside_the_arbitrage_bounds(paid):
    assert implied_vol(**CALL, price=paid) is None
    outside, inside = implied_vol(**CALL, price=[paid, 15])
    assert math.isnan(outside)
    assert inside == implied_vol(**CALL, price=[15])[0]
