"""Takes a caller's terms to their model: at once if they are scalars, or else through `arrays`."""

import math
from typing import Any, Final

from cornhill.pricing import black_scholes, implied, inputs, tree

_MOST_INTERPRETED_NODES: Final = 5_000_000
"""About as long as it takes to load the compiled tree, which gives the same bits."""

_scalar_nodes = 0


def values(terms: inputs.Terms, style: object, asked_steps: object, with_greeks: bool) -> Any:
    """Six floats, or six arrays."""
    steps = inputs.tree_steps(style, asked_steps)
    if not inputs.are_scalars(terms):
        from cornhill.pricing import arrays

        return arrays.values(terms, steps, style == "american", with_greeks)
    option = inputs.floats(terms)
    inputs.check_option(option, steps)
    if steps:
        return _scalar_tree(option, steps, style == "american", with_greeks)
    return black_scholes.value(option)


def implied_vols(terms: inputs.Terms) -> Any:
    if not inputs.are_scalars(terms):
        from cornhill.pricing import arrays

        return arrays.implied_vols(terms)
    quote = inputs.floats(terms)
    inputs.check_quote(quote)
    vol = implied.solve(quote)
    return None if math.isnan(vol) else vol


def interpreted_trees_left() -> int:
    """How many more scalar trees of the usual size this process values without Numba."""
    return (_MOST_INTERPRETED_NODES - _scalar_nodes) // (inputs.DEFAULT_STEPS**2 // 2)


def _scalar_tree(option: inputs.Option, steps: int, is_american: bool, with_greeks: bool) -> Any:
    """The first few trees are interpreted, so that a small job never waits for Numba."""
    global _scalar_nodes
    _scalar_nodes += (7 if with_greeks else 1) * steps * steps // 2
    if _scalar_nodes <= _MOST_INTERPRETED_NODES:
        return tree.value(option, steps, is_american, with_greeks)
    from cornhill.pricing import arrays

    return arrays.values(option, steps, is_american, with_greeks).tolist()
