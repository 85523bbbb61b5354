"""The options on one underlying, valued together whatever their style. Time is an input."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from cornhill.model.times import DAY_NS
from cornhill.pricing import options
from cornhill.pricing.options import Valuation

Floats = NDArray[np.float64]

YEAR_NS: Final = 365 * DAY_NS

_DEVIATIONS: Final = (1e-8, 20.0)
"""Past these values of vol × √years a price no longer moves, and a tree would be refused."""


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

    def only(self, chosen: NDArray[np.bool_]) -> "Chain":
        return Chain(**{name: array[chosen] for name, array in vars(self).items()})

    def years(self, now_ns: int) -> Floats:
        return (self.expiry_ns - now_ns) / YEAR_NS

    def prices(self, spot: float | Floats, now_ns: int, vol: Floats) -> Floats:
        """An expired option is worth its intrinsic value. `spot` and `vol` may have rows."""
        prices = self.intrinsic(spot)
        for chosen, terms in self._by_style(now_ns, vol):
            prices[..., chosen] = options.price(spot=spot, **terms)
        return prices

    def values(self, spot: float, now_ns: int, vol: Floats) -> Valuation:
        """Prices and Greeks. An expired option has its intrinsic value, and a delta of 0 or ±1."""
        values = np.zeros((len(Valuation._fields), len(vol)))
        values[0] = self.intrinsic(spot)
        values[1] = np.where(values[0] > 0, self.sign, 0.0)
        for chosen, terms in self._by_style(now_ns, vol):
            values[:, chosen] = options.value(spot=spot, **terms)
        return Valuation(*values)

    def intrinsic(self, spot: float | Floats) -> Floats:
        return np.maximum(self.sign * (spot - self.strike), 0.0)

    def terms(self, now_ns: int) -> dict[str, Any]:
        """What the functions of `options` ask about the contracts."""
        return {
            "type": self.sign,
            "strike": self.strike,
            "years": self.years(now_ns),
            "rate": self.rate,
            "dividend_yield": self.dividend_yield,
        }

    def _by_style(self, now_ns: int, vol: Floats) -> Iterator[tuple[Any, dict[str, Any]]]:
        for style, has_style in (("european", ~self.is_american), ("american", self.is_american)):
            chosen = has_style & (self.expiry_ns > now_ns)
            if chosen.any():
                terms = self.only(chosen).terms(now_ns)
                least, most = (bound / np.sqrt(terms["years"]) for bound in _DEVIATIONS)
                given = vol[..., chosen]
                held = np.where(given > 0, given.clip(least, most), given)  # or else it is refused
                yield chosen, terms | {"style": style, "vol": held}
