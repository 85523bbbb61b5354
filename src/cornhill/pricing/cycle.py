"""One pricing cycle: from a reading of the books to the integers that the core is told.

The previous surface is read back from the journalled marks, so a restart changes nothing. No mark
is under one tick, and none that is written or left standing is outside its band.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from cornhill.model.contracts import ONE
from cornhill.model.margin import OptionMark, OptionRisk
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.scenarios import PORTFOLIO, SPAN
from cornhill.pricing import scenarios, surface
from cornhill.pricing.chain import Chain, Floats
from cornhill.pricing.readings import Prices, Quoted, Reading
from cornhill.pricing.surface import Marks

MILLION: Final = 1_000_000
SMALL_CHAIN: Final = 100
"""Up to this many options are priced sooner than the compiled loops could be loaded."""

# How far a journalled value may lag. Each is small beside the least margin on a short option.
MARK_SHARE: Final = 0.02
MARK_OF_INDEX: Final = (0.0001, 0.001)
"""A mark may lag by its share of itself, held between these shares of the index."""
VOLATILITY: Final = 0.01
GAIN_OF_INDEX: Final = 0.002
"""In any scenario, once it is weighted."""
DELTA: Final = 0.02
GREEK_SHARE: Final = 0.05
LEAST_GAMMA_TIMES_INDEX: Final = 0.1
LEAST_VEGA_OF_INDEX: Final = 0.001

_WEIGHTS: Final = np.array([float(scenario.weight) for scenario in SPAN + PORTFOLIO])
_NO_RISK: Final = (np.nan,) * (3 + len(_WEIGHTS))


def reprice(reading: Reading, is_exact: bool) -> Prices:
    """What has moved enough to matter; or if `is_exact`, whatever has changed."""
    cycle = _Cycle(reading, slack=0.0 if is_exact else 1.0)
    marks = cycle.fitted_marks()
    values = cycle.chain.values(cycle.index, reading.time_ns, marks.vol)
    greeks = np.column_stack([values.delta, values.gamma, values.vega])
    shown = zip(_whole(values.theta * ONE), _whole(values.rho * ONE), strict=True)
    return Prices(
        cycle.moved_marks(marks),
        cycle.moved_risks(marks, greeks),
        dict(zip(cycle.symbols, shown, strict=True)),
    )


class _Cycle:
    """Each array has an element or a row per option. NaN stands for what there is none of."""

    def __init__(self, reading: Reading, slack: float) -> None:
        options = self.options = reading.options
        self.slack = slack
        self.now_ns = reading.time_ns
        self.index = reading.value / ONE
        self.symbols = [each.listing.symbol for each in options]
        self.chain = _chain(options)
        self.tick = _floats([each.listing.tick for each in options])
        self.pip = self.tick / PIPS_PER_TICK
        self.old_pips = _floats([each.mark and each.mark.price_pips for each in options])
        self.old_millionths = _floats([each.mark and each.mark.volatility for each in options])
        # An operator's new volatility drops the smile of its expiry, which is marked afresh.
        reset = [each.expiry_ns for each in options if each.has_new_volatility]
        self.old_millionths[np.isin(self.chain.expiry_ns, reset)] = np.nan

    def fitted_marks(self) -> Marks:
        chain = self.chain
        bid = _floats([each.bid_pips or None for each in self.options]) * self.pip
        ask = _floats([each.ask_pips or None for each in self.options]) * self.pip
        is_operators = self.old_millionths == np.rint(chain.operator_vol * MILLION)
        old_vol = np.where(is_operators, chain.operator_vol, self.old_millionths / MILLION)
        fitted = surface.fit(chain, self.index, self.now_ns, bid, ask, surface.of(chain, old_vol))
        return surface.marks(chain, self.index, self.now_ns, fitted)

    def moved_marks(self, marks: Marks) -> list[OptionMark]:
        lowest, highest = self._band_pips(marks.anchor)
        pips = (np.rint(marks.price / self.tick) * PIPS_PER_TICK).clip(lowest, highest)
        millionths = np.rint(marks.vol * MILLION).clip(1)

        allowed = (MARK_SHARE * marks.price).clip(*np.multiply(MARK_OF_INDEX, self.index))
        stays = self._is_near(pips, self.old_pips, allowed / self.pip + PIPS_PER_TICK)
        stays &= self._is_near(millionths, self.old_millionths, VOLATILITY * MILLION)
        stays &= (lowest <= self.old_pips) & (self.old_pips <= highest)
        return [
            OptionMark(self.symbols[at], int(pips[at]), int(millionths[at]))
            for at in np.flatnonzero(~stays)
        ]

    def moved_risks(self, marks: Marks, greeks: Floats) -> list[OptionRisk]:
        firm = marks._replace(price=marks.anchor, vol=self.chain.operator_vol)  # quotes move none
        terms = self.chain, self.index, self.now_ns, firm, self.tick
        gains = np.hstack([scenarios.span(*terms), scenarios.portfolio(*terms)])
        new = np.hstack([np.rint(greeks * ONE), gains * PIPS_PER_TICK])
        old = _floats([_row(each.risk) for each in self.options])

        least = DELTA, LEAST_GAMMA_TIMES_INDEX / self.index, LEAST_VEGA_OF_INDEX * self.index
        in_greeks = np.maximum(np.abs(greeks) * (0, GREEK_SHARE, GREEK_SHARE), least) * ONE
        in_gains = np.outer(GAIN_OF_INDEX * self.index / self.pip, 1 / _WEIGHTS) + PIPS_PER_TICK
        stays = self._is_near(new, old, np.hstack([in_greeks, in_gains])).all(axis=1)
        return [_risk(self.symbols[at], _whole(new[at])) for at in np.flatnonzero(~stays)]

    def _band_pips(self, anchor: Floats) -> tuple[Floats, Floats]:
        """The outermost ticks within the band. If it holds none, the nearest one serves."""
        band, nearest = surface.MARK_BAND * self.index, np.rint(anchor / self.tick)
        lowest = np.minimum(np.ceil((anchor - band) / self.tick), nearest)
        highest = np.maximum(np.floor((anchor + band) / self.tick), nearest)
        return lowest.clip(1) * PIPS_PER_TICK, highest.clip(1) * PIPS_PER_TICK

    def _is_near(self, new: Floats, old: Floats, allowed: float | Floats) -> NDArray[np.bool_]:
        return np.abs(new - old) <= self.slack * allowed


def _chain(options: list[Quoted]) -> Chain:
    listings = [each.listing for each in options]
    return Chain(
        sign=_floats([1 if each.right == "call" else -1 for each in listings]),
        strike=_floats([each.strike for each in listings]),
        expiry_ns=np.array([each.expiry_ns for each in options]),
        is_american=np.array([each.style == "american" for each in listings]),
        operator_vol=_floats([each.volatility for each in listings]),
        rate=_floats([each.rate for each in listings]),
        dividend_yield=_floats([each.dividend_yield for each in listings]),
        is_small=len(options) <= SMALL_CHAIN,
    )


def _row(risk: OptionRisk | None) -> tuple[float, ...]:
    if risk is None:
        return _NO_RISK
    return risk.delta, risk.gamma, risk.vega, *risk.span, *risk.portfolio


def _risk(symbol: str, row: list[int]) -> OptionRisk:
    delta, gamma, vega, *gains = row
    span, portfolio = gains[: len(SPAN)], gains[len(SPAN) :]
    return OptionRisk(symbol, delta, gamma, vega, tuple(span), tuple(portfolio))


def _floats(numbers: object) -> Floats:
    """None becomes NaN."""
    return np.array(numbers, dtype=float)


def _whole(numbers: Floats) -> list[int]:
    """Python's integers, which no price can overflow."""
    return [round(number) for number in numbers.tolist()]
