"""The Black-Scholes-Merton price and Greeks of a European option."""

import math
from typing import Final

from cornhill.pricing.elementary import erfc, exp, log
from cornhill.pricing.inputs import Option

Values = tuple[float, float, float, float, float, float]
"""Price, delta, gamma, vega, theta and rho."""

SQRT_2_PI: Final = math.sqrt(2 * math.pi)
_SQRT_HALF: Final = math.sqrt(0.5)


def value(option: Option) -> Values:
    sign, spot, _, years, vol, rate, dividend_yield = option
    root_years = math.sqrt(years)
    deviation = vol * root_years
    asset, cash, moneyness = present_values(option)
    asset_leg, cash_leg, slope = legs(sign, asset, cash, moneyness, deviation)
    return (
        max(0.0, asset_leg - cash_leg),
        asset_leg / spot,
        slope / (spot * spot * deviation),
        slope * root_years,
        dividend_yield * asset_leg - rate * cash_leg - slope * vol / (2.0 * root_years),
        years * cash_leg,
    )


def present_values(option: Option) -> tuple[float, float, float]:
    """Of the asset and of the strike, both due at expiry, and the logarithm of their ratio."""
    _, spot, strike, years, _, rate, dividend_yield = option
    moneyness = log(spot / strike) + (rate - dividend_yield) * years
    return spot * exp(-dividend_yield * years), strike * exp(-rate * years), moneyness


def legs(
    sign: float, asset: float, cash: float, moneyness: float, deviation: float
) -> tuple[float, float, float]:
    """The two terms whose difference is the price, and its slope in `deviation`, vol * √years."""
    d1 = moneyness / deviation + 0.5 * deviation
    d2 = d1 - deviation
    return (
        sign * asset * 0.5 * erfc(-sign * d1 * _SQRT_HALF),
        sign * cash * 0.5 * erfc(-sign * d2 * _SQRT_HALF),
        asset * exp(-0.5 * d1 * d1) * (1.0 / SQRT_2_PI),
    )
