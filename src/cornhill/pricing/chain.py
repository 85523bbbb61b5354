"""The options on one underlying, valued together whatever their style. Time is an input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from cornhill.model.times import DAY_NS
from cornhill.pricing import options, routing
from cornhill.pricing.options import Valuation

Floats = NDArray[np.float64]

YEAR_NS: Final = 365 * DAY_NS

_DEVIATIONS: Final = (1e-8, 20.0)
"""Past these values of vol × √years a price no longer moves, and a tree would be refused."""
_MOST_GROWTH: Final = 99.0
"""A rate or a yield times the years is held within this, so that no listing is ever refused."""


@dataclass(frozen=True, eq=False)
class Chain:
    """Each array has one element per option. Prices are per unit of the underlying."""

    sign: Floats
    """1 for a call and -1 for a put."""

    strike: Floats
    expiry_ns: NDArray[np.int64]
    is_american: NDArray[np.bool_]
    operator_vol: Floats
    rate: Floats
    dividend_yield: Floats
    is_small: bool = False
    """A small chain is valued one option at a time, and so never waits for the compiler."""

    def only(self, chosen: NDArray[np.bool_]) -> "Chain":
        arrays = {name: each[chosen] for name, each in vars(self).items() if name != "is_small"}
        return Chain(**arrays, is_small=self.is_small)

    def years(self, now_ns: int) -> Floats:
        return (self.expiry_ns - now_ns) / YEAR_NS

    def prices(self, spot: float | Floats, now_ns: int, vol: Floats) -> Floats:
        """An expired option is worth its intrinsic value. `spot` and `vol` may have rows."""
        prices = self.intrinsic(spot)
        for chosen, style, terms in self._by_style(now_ns, vol):
            prices[..., chosen] = self._apply(options.price, terms | {"spot": spot}, style=style)
        return prices

    def values(self, spot: float, now_ns: int, vol: Floats) -> Valuation:
        """Prices and Greeks. An expired option has its intrinsic value, and a delta of 0 or ±1."""
        values = np.zeros((len(Valuation._fields), len(vol)))
        values[0] = self.intrinsic(spot)
        values[1] = np.where(values[0] > 0, self.sign, 0.0)
        for chosen, style, terms in self._by_style(now_ns, vol):
            values[:, chosen] = self._apply(options.value, terms | {"spot": spot}, style=style)
        return Valuation(*values)

    def implied_vols(self, spot: float, now_ns: int, price: Floats) -> Floats:
        """By the European formula, and NaN where there is none. `price` may have rows."""
        terms = self._terms(now_ns) | {"spot": spot, "price": price}
        return self._apply(options.implied_vol, terms)

    def intrinsic(self, spot: float | Floats) -> Floats:
        return np.maximum(self.sign * (spot - self.strike), 0.0)

    def _terms(self, now_ns: int) -> dict[str, Any]:
        """What the functions of `options` ask about the contracts."""
        years = self.years(now_ns)
        most = _MOST_GROWTH / years
        return {
            "type": self.sign,
            "strike": self.strike,
            "years": years,
            "rate": self.rate.clip(-most, most),
            "dividend_yield": self.dividend_yield.clip(-most, most),
        }

    def _by_style(self, now_ns: int, vol: Floats) -> Iterator[tuple[Any, str, dict[str, Any]]]:
        for style, has_style in (("european", ~self.is_american), ("american", self.is_american)):
            chosen = has_style & (self.expiry_ns > now_ns)
            if chosen.any():
                terms = self.only(chosen)._terms(now_ns)
                least, most = (bound / np.sqrt(terms["years"]) for bound in _DEVIATIONS)
                given = vol[..., chosen]
                held = np.where(given > 0, given.clip(least, most), given)  # or else it is refused
                yield chosen, style, terms | {"vol": held}

    def _apply(self, function: Callable[..., Any], terms: dict[str, Any], **style: str) -> Floats:
        """A function of `options` on arrays. One with several results gives a row for each."""
        each = np.broadcast(*terms.values())
        is_tree = style.get("style") == "american"
        if not self.is_small or (is_tree and each.size > routing.interpreted_trees_left()):
            return np.asarray(function(**terms, **style))
        rows = np.stack(np.broadcast_arrays(*terms.values()), axis=-1).reshape(-1, len(terms))
        found = [function(**dict(zip(terms, row, strict=True)), **style) for row in rows.tolist()]
        results = np.array(found, dtype=float).T
        return results.reshape(results.shape[:-1] + each.shape)
