"""The surface, the marks and the scenario arrays of a pricing cycle."""

import math
from fractions import Fraction

import numpy as np
import pytest

from cornhill.model.scenarios import PORTFOLIO, SPAN, Volatility
from cornhill.model.times import DAY_NS
from cornhill.pricing import price, scenarios, value
from cornhill.pricing.chain import Chain
from cornhill.pricing.surface import fit, marks

NOW, INDEX, NO_QUOTE = 20_000 * DAY_NS, 100.0, (math.nan, math.nan)


def listed(*options, vol=0.6, rate=0.0):
    """Each option is like "call 110 30", with its days to expiry, and then maybe "american"."""
    words = [option.split() for option in options]
    return Chain(
        sign=np.array([1.0 if each[0] == "call" else -1.0 for each in words]),
        strike=np.array([float(each[1]) for each in words]),
        expiry_ns=np.array([NOW + int(float(each[2]) * DAY_NS) for each in words]),
        is_american=np.array(["american" in each for each in words]),
        operator_vol=np.full(len(words), vol),
        rate=np.full(len(words), rate),
        dividend_yield=np.zeros(len(words)),
    )


def quoted(chain, *vols, previous=None):
    """The surface after each option is quoted at a pair of volatilities."""
    sides = np.array(vols).T
    bid, ask = (
        np.where(np.isnan(side), side, chain.prices(INDEX, NOW, np.nan_to_num(side, nan=1)))
        for side in sides
    )
    return fit(chain, INDEX, NOW, bid, ask, previous or {})


def vols(chain, surface):
    return marks(chain, INDEX, NOW, surface).vol.tolist()


def test_volatility_is_linear_in_log_strike_and_flat_outside_the_quotes():
    chain = listed("put 50 30", "put 80 30", "call 100 30", "call 125 30", "put 200 30")
    surface = quoted(chain, NO_QUOTE, (0.64, 0.64), NO_QUOTE, (0.58, 0.58), NO_QUOTE)
    assert vols(chain, surface) == pytest.approx([0.64, 0.64, 0.61, 0.58, 0.58])


@pytest.mark.parametrize(
    ("option", "quote", "vol"),
    [
        ("call 102 30", (0.58, 0.679), 0.6295),
        ("call 102 30", (0.58, 0.681), 0.6),
        ("call 102 30", (0.62, math.nan), 0.6),
        ("call 102 30", (0.64, 0.62), 0.6),
        ("call 98 30", (0.62, 0.62), 0.6),
        ("put 102 30", (0.62, 0.62), 0.6),
    ],
)
def test_only_the_mid_of_a_tight_quote_out_of_the_money_counts(option, quote, vol):
    chain = listed(option)
    assert vols(chain, quoted(chain, quote)) == pytest.approx([vol], abs=1e-4)


def test_a_call_and_a_put_at_the_money_count_equally():
    chain = listed("call 100 30", "put 100 30")
    assert vols(chain, quoted(chain, (0.61, 0.61), (0.63, 0.63))) == pytest.approx([0.62, 0.62])


def test_an_expiry_without_quotes_keeps_its_smile_which_is_at_first_the_operators():
    chain = listed("call 110 30", "call 110 60", "call 110 90")
    first = quoted(chain, (0.62, 0.62), (0.63, 0.63), NO_QUOTE)
    second = quoted(chain, NO_QUOTE, (0.59, 0.59), NO_QUOTE, previous=first)
    assert vols(chain, second) == pytest.approx([0.62, 0.59, 0.6])

    nothing = np.full(3, math.nan)
    assert list(fit(chain, INDEX, NOW + 30 * DAY_NS, nothing, nothing, second)) == [
        NOW + 60 * DAY_NS
    ]


@pytest.mark.parametrize(("vol", "shift"), [(3.0, 1), (0.05, -1)])
def test_quotes_cannot_walk_a_mark_or_its_volatility_past_the_band(vol, shift):
    chain = listed("call 101 30", "put 101 30 american", rate=0.05)
    found = marks(chain, INDEX, NOW, quoted(chain, (vol, vol), NO_QUOTE))
    assert found.price == pytest.approx(marks(chain, INDEX, NOW, {}).price + shift)
    assert chain.prices(INDEX, NOW, found.vol) == pytest.approx(found.price, abs=1e-6)


def test_no_quote_makes_a_cycle_fail():
    chain = listed("call 100 2", "put 0.5 2 american")
    for paid in (1e-12, 99.9999999):
        quote = np.array([paid, math.nan])
        found = marks(chain, INDEX, NOW, fit(chain, INDEX, NOW, quote, quote, {}))
        assert np.isfinite(chain.values(INDEX, NOW, found.vol)).all()
        assert scenarios.portfolio(chain, INDEX, NOW, found, 0.01).shape == (2, 29)


def test_a_chain_values_each_option_in_its_style_and_an_expired_one_at_intrinsic():
    chain = listed("put 110 365", "put 110 365 american", "put 110 0", "call 110 -1", rate=0.05)
    put = {"type": "put", "spot": INDEX, "strike": 110, "years": 1, "vol": 0.6, "rate": 0.05}
    expected = [value(**put), value(**put, style="american"), (10, -1, 0, 0, 0, 0), (0,) * 6]
    found = np.transpose(chain.values(INDEX, NOW, chain.operator_vol))
    assert found == pytest.approx(np.array(expected))


def test_the_short_call_of_the_rulebook_marks_at_3_27_and_needs_599():
    chain = listed("call 110 30")
    found = marks(chain, INDEX, NOW, {})
    [gains] = scenarios.span(chain, INDEX, NOW, found, 0.01).tolist()
    scan_cents = max(100 * gain * each.weight for gain, each in zip(gains, SPAN, strict=True))
    assert (scenarios.rounded(found.price, 0.01).tolist(), scan_cents) == ([327], 599_00)


def test_the_scenarios_are_those_of_the_rulebook():
    assert (len(set(SPAN)), len(set(PORTFOLIO))) == (16, 29)
    assert {each.move * 30 for each in SPAN[:14]} == set(range(-3, 4))
    assert {each.move * 100 for each in PORTFOLIO[:27]} == set(range(-16, 17, 4))
    assert [each for each in SPAN + PORTFOLIO if each.weight != 1] == [
        (Fraction("0.2"), Volatility.UNCHANGED, Fraction("0.35")),
        (Fraction("-0.2"), Volatility.UNCHANGED, Fraction("0.35")),
        (Fraction("-0.5"), Volatility.RAISED, Fraction("0.32")),
        (Fraction(1), Volatility.RAISED, Fraction("0.16")),
    ]


@pytest.mark.parametrize("style", ["european", "american"])
def test_portfolio_scenarios_reprice_a_day_ahead_with_volatility_scaled_by_expiry(style):
    chain, k = listed(f"put 105 7 {style}", rate=0.05), (30 / 7) ** 0.3
    factors = dict(zip(Volatility, [1 + k / 2, 1, 1 - k / 4], strict=True))

    def cents(spot, days, vol):
        terms = {"strike": 105, "rate": 0.05, "style": style}
        return round(100 * price("put", spot=spot, years=days / 365, vol=vol, **terms))

    expected = [
        cents(100 * (1 + each.move), 6, 0.6 * factors[each.volatility]) - cents(100, 7, 0.6)
        for each in PORTFOLIO
    ]
    found = scenarios.portfolio(chain, INDEX, NOW, marks(chain, INDEX, NOW, {}), 0.01)
    assert found.tolist() == [expected]


def test_an_option_that_expires_within_the_day_is_worth_its_intrinsic_value_in_scenarios():
    chain = listed("call 100 1", "call 100 0.5")
    found = marks(chain, INDEX, NOW, {})
    gains = scenarios.span(chain, INDEX, NOW, found, 0.01)
    prices = gains + scenarios.rounded(found.price, 0.01)[:, None]
    assert prices.tolist() == [[max(0, round(10_000 * each.move)) for each in SPAN]] * 2


def test_prices_round_half_even():
    assert scenarios.rounded(np.array([0.25, 0.75, 1.3]), 0.5).tolist() == [0, 2, 3]
