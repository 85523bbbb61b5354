"""The volatility surface that quotes imply, and the marks that it gives.

However the quotes move, a mark stays within 1% of the index of the option's price at the
operator's volatility.
"""

from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np

from cornhill.model.contracts import OPTION_BAND_PERCENT
from cornhill.pricing.chain import Chain, Floats

MARK_BAND: Final = OPTION_BAND_PERCENT / 100

_WIDEST_SPREAD: Final = 0.10
_HALVINGS: Final = 32


class Smile(NamedTuple):
    """The volatilities of one expiry, by ascending strike."""

    log_strike: Floats
    vol: Floats


Surface = Mapping[int, Smile]
"""By `expiry_ns`. It starts empty: an expiry that is not in it has the operator's volatilities."""


class Marks(NamedTuple):
    price: Floats
    """Not yet rounded."""

    vol: Floats
    """The volatility that gives the price, from which Greeks and scenarios start."""

    anchor: Floats
    """The price at the operator's volatility."""


def fit(
    chain: Chain, index: float, now_ns: int, bid: Floats, ask: Floats, previous: Surface
) -> Surface:
    """The surface after these quotes. A side with no order is NaN."""
    is_live = chain.expiry_ns > now_ns
    usable = is_live & (chain.sign * (index - chain.strike) <= 0) & (bid <= ask)
    quoted, bid, ask = chain.only(usable), bid[usable], ask[usable]
    prices = np.stack([bid, (bid + ask) / 2, ask])
    low, mid, high = quoted.implied_vols(index, now_ns, prices)
    is_tight = high - low < _WIDEST_SPREAD

    surface = {}
    for expiry_ns in np.unique(chain.expiry_ns[is_live]).tolist():
        chosen = is_tight & (quoted.expiry_ns == expiry_ns)
        if chosen.any():
            surface[expiry_ns] = _smile(quoted.strike[chosen], mid[chosen])
        elif expiry_ns in previous:
            surface[expiry_ns] = previous[expiry_ns]
    return surface


def of(chain: Chain, vol: Floats) -> Surface:
    """The surface behind earlier marks with these volatilities, of which unknown ones are NaN."""
    is_known, surface = ~np.isnan(vol), {}
    for expiry_ns in np.unique(chain.expiry_ns[is_known & (vol != chain.operator_vol)]).tolist():
        chosen = is_known & (chain.expiry_ns == expiry_ns)
        surface[expiry_ns] = _smile(chain.strike[chosen], vol[chosen])
    return surface


def marks(chain: Chain, index: float, now_ns: int, surface: Surface) -> Marks:
    vol = chain.operator_vol.astype(float)
    for expiry_ns, smile in surface.items():
        chosen = chain.expiry_ns == expiry_ns
        vol[chosen] = np.interp(np.log(chain.strike[chosen]), smile.log_strike, smile.vol)

    anchor, band = chain.prices(index, now_ns, chain.operator_vol), MARK_BAND * index
    free = chain.prices(index, now_ns, vol) if surface else anchor
    price = free.clip(anchor - band, anchor + band)
    if (held := price != free).any():
        vol[held] = _vol_at(price[held], chain.only(held), index, now_ns, vol[held])
    return Marks(price, vol, anchor)


def _smile(strike: Floats, vol: Floats) -> Smile:
    """Where a strike is quoted twice, as a call and a put at the money are, it takes the mean."""
    strikes, places = np.unique(strike, return_inverse=True)
    return Smile(np.log(strikes), np.bincount(places, vol) / np.bincount(places))


def _vol_at(price: Floats, chain: Chain, index: float, now_ns: int, quoted_vol: Floats) -> Floats:
    """It lies between the operator's and the quoted one. Bisection serves a tree too."""
    low, high = np.sort([chain.operator_vol, quoted_vol], axis=0)
    for _ in range(_HALVINGS):
        middle: Floats = (low + high) / 2
        is_low = chain.prices(index, now_ns, middle) < price
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return middle
