"""Prices, Greeks and implied volatilities. Scalars give scalars; arrays broadcast, as in NumPy."""

import math
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from cornhill.pricing import black_scholes, implied, inputs, tree

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MOST_INTERPRETED_NODES: Final = 5_000_000
"""About as long as it takes to load the compiled tree, which gives the same bits."""

_scalar_nodes = 0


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
    return Valuation._make(_evaluate(terms, style, steps, with_greeks=True))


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
    return _evaluate(terms, style, steps, with_greeks=False)[0]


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
    terms = type, spot, strike, years, price, rate, dividend_yield
    quote = inputs.scalars(terms)
    if quote is None:
        from cornhill.pricing import arrays

        return arrays.implied_vols(terms)
    inputs.check_quote(quote)
    vol = implied.solve(quote)
    return None if math.isnan(vol) else vol


def interpreted_trees_left() -> int:
    """How many more scalar trees of the usual size this process values without the compiler."""
    return (_MOST_INTERPRETED_NODES - _scalar_nodes) // (inputs.DEFAULT_STEPS**2 // 2)


def _evaluate(terms: inputs.Terms, style: str, steps: int | None, with_greeks: bool) -> Any:
    steps = inputs.tree_steps(style, steps)
    option = inputs.scalars(terms)
    if option is None:
        from cornhill.pricing import arrays

        return arrays.values(terms, steps, style == "american", with_greeks)
    inputs.check_option(option, steps)
    if steps:
        return _scalar_tree(option, steps, style == "american", with_greeks)
    return black_scholes.value(option)


def _scalar_tree(option: inputs.Option, steps: int, is_american: bool, with_greeks: bool) -> Any:
    """The first few trees are interpreted, so that a small job never waits for the compiler."""
    global _scalar_nodes
    _scalar_nodes += (7 if with_greeks else 1) * steps * steps // 2
    if _scalar_nodes <= _MOST_INTERPRETED_NODES:
        return tree.value(option, steps, is_american, with_greeks)
    from cornhill.pricing import arrays

    return arrays.values(option, steps, is_american, with_greeks).tolist()
