"""What one unit of each option gains in each margin scenario, a day from now.

A result has a row per option and a column per scenario, in the order of `model.scenarios`. It
counts price units and is not weighted. Marks and scenario prices are each rounded half-even first.
"""

from collections.abc import Sequence

import numpy as np

from cornhill.model.scenarios import PORTFOLIO, SPAN, Scenario, Volatility
from cornhill.model.times import DAY_NS
from cornhill.pricing.chain import Chain, Floats
from cornhill.pricing.surface import Marks

Counts = Floats
"""Whole numbers, which may be too large for an integer array."""


def span(chain: Chain, index: float, now_ns: int, marks: Marks, unit: float | Floats) -> Counts:
    prices = _prices(SPAN, chain, index, now_ns, marks.vol, raised=1.25, lowered=0.75)
    return (rounded(prices, unit) - rounded(marks.price, unit)).T


def portfolio(
    chain: Chain, index: float, now_ns: int, marks: Marks, unit: float | Floats
) -> Counts:
    """Volatility moves more, the nearer an option is to its expiry."""
    days = (chain.expiry_ns - now_ns) / DAY_NS
    k = (30 / np.maximum(days, 1)) ** 0.3
    prices = _prices(PORTFOLIO, chain, index, now_ns, marks.vol, 1 + 0.5 * k, 1 - 0.25 * k)
    return (rounded(prices, unit) - rounded(marks.price, unit)).T


def rounded(prices: Floats, unit: float | Floats) -> Counts:
    """Half-even, to whole units. `unit` is one for the chain, or one per option."""
    return np.rint(prices / unit)


def _prices(
    scenarios: Sequence[Scenario],
    chain: Chain,
    index: float,
    now_ns: int,
    vol: Floats,
    raised: float | Floats,
    lowered: float | Floats,
) -> Floats:
    factors = {Volatility.RAISED: raised, Volatility.UNCHANGED: 1.0, Volatility.LOWERED: lowered}
    spots = np.array([[index * float(1 + scenario.move)] for scenario in scenarios])
    vols = np.array([vol * factors[scenario.volatility] for scenario in scenarios])
    return chain.prices(spots, now_ns + DAY_NS, vols)
