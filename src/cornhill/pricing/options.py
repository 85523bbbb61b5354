"""Prices, Greeks and implied volatilities. Scalars give scalars; arrays broadcast, as in NumPy."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cornhill.pricing import routing

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Valuation(NamedTuple):
    """Per unit. Vega and rho are per 1.00, and theta is per year. Each is a float or an array."""

    price: Any
    delta: Any
    gamma: Any
    vega: Any
    theta: Any
    rho: Any


def value(
    type: "ArrayLike",
    *,
    spot: "ArrayLike",
    strike: "ArrayLike",
    years: "ArrayLike",
    vol: "ArrayLike",
    rate: "ArrayLike" = 0.0,
    dividend_yield: "ArrayLike" = 0.0,
    style: str = "european",
    steps: int | None = None,
) -> Valuation:
    """The price and five Greeks of a "call" or a "put", which may also be given as 1 and -1.

    An "american" option is valued on a tree, and so is a "european" one if `steps` is given.
    """
    terms = type, spot, strike, years, vol, rate, dividend_yield
    # `Valuation._make` would add a third to a scalar call's time.
    return tuple.__new__(Valuation, routing.values(terms, style, steps, True))


def price(
    type: "ArrayLike",
    *,
    spot: "ArrayLike",
    strike: "ArrayLike",
    years: "ArrayLike",
    vol: "ArrayLike",
    rate: "ArrayLike" = 0.0,
    dividend_yield: "ArrayLike" = 0.0,
    style: str = "european",
    steps: int | None = None,
) -> Any:
    """The price that `value` gives, from one tree instead of seven."""
    terms = type, spot, strike, years, vol, rate, dividend_yield
    return routing.values(terms, style, steps, with_greeks=False)[0]


def implied_vol(
    type: "ArrayLike",
    *,
    price: "ArrayLike",
    spot: "ArrayLike",
    strike: "ArrayLike",
    years: "ArrayLike",
    rate: "ArrayLike" = 0.0,
    dividend_yield: "ArrayLike" = 0.0,
) -> Any:
    """The volatility at which a European option has this price.

    On or outside the arbitrage bounds there is none: a scalar gives None, and an array NaN.
    """
    return routing.implied_vols((type, spot, strike, years, price, rate, dividend_yield))
