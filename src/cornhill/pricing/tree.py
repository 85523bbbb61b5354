"""The Cox-Ross-Rubinstein tree, with exercise tested at every node of an American option."""

import math
from typing import Final

from cornhill.pricing.black_scholes import Values
from cornhill.pricing.elementary import zeros
from cornhill.pricing.inputs import Option

_BUMP: Final = 0.0001


def value(option: Option, steps: int, is_american: bool, with_greeks: bool) -> Values:
    """Without `with_greeks`, vega, theta and rho are NaN: they take two more trees each."""
    _, _, _, years, vol, rate, dividend_yield = option
    _, _, chance = moves(vol, rate - dividend_yield, years / steps, False)
    shape = steps, is_american, not 0.45 <= chance <= 0.55
    price, delta, gamma = roll_back(option, shape)
    if not with_greeks:
        return price, delta, gamma, math.nan, math.nan, math.nan
    # Only a tiny volatility shrinks a bump, which would take it or the chance below zero.
    vega = slope(option, shape, 0.0, min(_BUMP, 0.1 * vol), 0.0)
    theta = slope(option, shape, -years / 100, 0.0, 0.0)
    rho = slope(option, shape, 0.0, 0.0, min(_BUMP, 0.1 * vol * math.sqrt(steps / years)))
    return price, delta, gamma, vega, theta, rho


def moves(vol: float, carry: float, dt: float, drifts: bool) -> tuple[float, float, float]:
    """The factors up and down, and the chance of going up.

    Where the textbook chance is far from a half, the nodes drift with the forward instead.
    """
    up = math.exp(vol * math.sqrt(dt))
    down = 1.0 / up
    growth = math.exp(carry * dt)
    if drifts:
        return up * growth, down * growth, (1.0 - down) / (up - down)
    return up, down, (growth - down) / (up - down)


def slope(
    option: Option, shape: tuple[int, bool, bool], by_years: float, by_vol: float, by_rate: float
) -> float:
    """A central difference in the one term that is bumped, on trees of the same shape."""
    sign, spot, strike, years, vol, rate, dividend_yield = option
    after = sign, spot, strike, years + by_years, vol + by_vol, rate + by_rate, dividend_yield
    before = sign, spot, strike, years - by_years, vol - by_vol, rate - by_rate, dividend_yield
    change = roll_back(after, shape)[0] - roll_back(before, shape)[0]
    return change / (2.0 * abs(by_years + by_vol + by_rate))


def roll_back(option: Option, shape: tuple[int, bool, bool]) -> tuple[float, float, float]:
    """The price, and delta and gamma as the nodes of steps one and two give them."""
    sign, spot, strike, years, vol, rate, dividend_yield = option
    steps, is_american, drifts = shape
    up, down, chance = moves(vol, rate - dividend_yield, years / steps, drifts)
    discount = math.exp(-rate * years / steps)
    if_up, if_down = discount * chance, discount * (1.0 - chance)

    # The spot at a node is `lowest[step] * above[node]`.
    lowest, above, worth = zeros(steps + 1), zeros(steps + 1), zeros(steps + 1)
    lowest[0], above[0] = spot, 1.0
    for step in range(steps):
        lowest[step + 1] = lowest[step] * down
        above[step + 1] = above[step] * (up / down)
    for node in range(steps + 1):
        worth[node] = max(0.0, sign * (lowest[steps] * above[node] - strike))

    delta = gamma = 0.0
    cost = sign * strike if is_american else math.inf
    for step in range(steps - 1, -1, -1):
        if step == 1:
            upper = (worth[2] - worth[1]) / (spot * up * (up - down))
            lower = (worth[1] - worth[0]) / (spot * down * (up - down))
            gamma = (upper - lower) / (0.5 * spot * (up * up - down * down))
        if step == 0:
            delta = (worth[1] - worth[0]) / (spot * (up - down))
        scale = sign * lowest[step]
        for node in range(step + 1):
            held = if_down * worth[node] + if_up * worth[node + 1]
            exercised = scale * above[node] - cost
            worth[node] = exercised if exercised > held else held
    return worth[0], delta, gamma
