"""Implied volatility, by bracketed Newton on the out-of-the-money twin.

By parity, every option's time value is the price of an out-of-the-money call on an asset worth 1.
The logarithm of that price is concave in the deviation, vol * √years, so Newton's method climbs to
the root from a lower bound. The bracket catches what rounding and underflow do to it.
"""

import math
from typing import Final

from cornhill.pricing.black_scholes import SQRT_2_PI, legs, present_values
from cornhill.pricing.elementary import log
from cornhill.pricing.inputs import Quote

Twin = tuple[float, float, float]
"""Its strike, its moneyness and its price."""

Search = tuple[float, float, float]
"""A lower bound, a guess and an upper bound of the deviation. It is over when the bounds meet."""

MOST_ROUNDS: Final = 100

_TINY: Final = 1e-300
_MOST_DEVIATION: Final = 64.0
"""Here the price of any twin rounds to 1."""

_LAST_STEP: Final = 1e-8
"""A step this small, relative to the guess, leaves an error of about its square."""


def solve(quote: Quote) -> float:
    """NaN if the price is not strictly within the arbitrage bounds."""
    twin, search = begin(quote)
    for _ in range(MOST_ROUNDS):
        if not is_open(search):
            break
        search = improve(twin, search)
    return vol(quote, search[1])


def begin(quote: Quote) -> tuple[Twin, Search]:
    sign, price = quote[0], quote[4]
    asset, cash, moneyness = present_values(quote)
    less, more = min(asset, cash), max(asset, cash)
    target = (price - max(0.0, sign * (asset - cash))) / less
    is_bounded = (target > _TINY) & (target < 1.0) & (price < (asset if sign > 0 else cash))
    target = target if is_bounded else 0.5
    distance = abs(moneyness)
    # The price is below that of an option at the money, and below its own Gaussian tail.
    at_the_money = target * SQRT_2_PI * math.sqrt(less / more)
    in_the_tail = distance / math.sqrt(distance - 2.0 * log(target))
    low = max(at_the_money, in_the_tail) if is_bounded else math.nan
    return (more / less, -distance, target), (0.5 * low, low, _MOST_DEVIATION)


def improve(twin: Twin, search: Search) -> Search:
    """One round. It leaves a search that is over as it is."""
    strike, moneyness, target = twin
    low, guess, high = search
    asset_leg, cash_leg, slope = legs(1.0, 1.0, strike, moneyness, guess)
    price = max(asset_leg - cash_leg, _TINY)
    low = guess if price < target else low
    high = high if price < target else guess
    newton = guess + log(target / price) * price / max(slope, _TINY)
    better = newton if (low <= newton) & (newton <= high) else math.sqrt(low * high)
    better = better if is_open(search) else guess
    is_last = abs(better - guess) <= _LAST_STEP * guess
    return better if is_last else low, better, better if is_last else high


def is_open(search: Search) -> bool:
    return search[0] < search[2]


def vol(quote: Quote, deviation: float) -> float:
    return deviation / math.sqrt(quote[3])
