"""An index's level, from its constituents' quotes. There is no I/O here, and time is an input.

Arithmetic is exact until the level is rounded, half to even, to a unit of 10^-12. Only a change of
constituents changes the divisor, and it never changes a level that is in force.
"""

from collections import deque
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from statistics import median
from typing import NamedTuple

from cornhill.model.records import Divisor
from cornhill.model.sources import Constituent, Index, Method
from cornhill.model.times import SECOND_NS

_DIVISORS = Context(prec=48)
"""Enough digits that rounding a divisor cannot reach the last digit of a level."""
RECENT_SECONDS = 60
"""No rebalance starts from an older level: it would hide the move since then for ever."""


class Reading(NamedTuple):
    """A constituent's quote, with 0 for a side that is missing, and what traded since last time."""

    bid: int = 0
    ask: int = 0
    traded: int = 0


Name = tuple[str, str | None]
"""A constituent's symbol and venue."""


class Calculation:
    def __init__(
        self,
        index: Index,
        divisor: Divisor | None = None,
        last_value: int = 0,
        age_seconds: int = 0,
    ) -> None:
        """All but `index` are the journal's, if the index has ever had a value."""
        self.index = index
        """Replace it to change the definition."""
        self.divisor = divisor or Divisor(index.name, index.divisor, index.constituents)
        self._spot = last_value  # the last level, before any averaging over time
        self._age_seconds = age_seconds  # of that level
        self._spots = _Window()
        self._volumes: dict[Name, _Window] = {}

    def step(self, now_ns: int, read: Callable[[str, str | None], Reading]) -> int | None:
        """Call it once a second. None if there is nothing to publish."""
        index = self.index
        start_ns = now_ns - index.window_seconds * SECOND_NS
        names = map(_name, index.constituents + self.divisor.constituents)
        readings = {name: read(*name) for name in names}
        self._volumes = {name: self._volumes.get(name) or _Window() for name in readings}
        for name, window in self._volumes.items():
            window.add(now_ns, readings[name].traded, start_ns)

        aggregate = self._aggregate(index.constituents, readings)
        if aggregate is None or not self._rebalance(aggregate, readings):
            self._age_seconds += 1
            return None
        self.carry_on_from(self._level(aggregate))
        if index.method is not Method.TIME_WEIGHTED or not self._spot:
            return self._spot or None
        self._spots.add(now_ns, self._spot, start_ns)
        seconds = len(self._spots.entries)
        if self._spots.since_ns > start_ns or 2 * seconds <= index.window_seconds:
            return None
        return round(Fraction(self._spots.total, seconds))

    def carry_on_from(self, level: int) -> None:
        self._spot, self._age_seconds = level, 0

    def _rebalance(self, new: Fraction, readings: dict[Name, Reading]) -> bool:
        """Fit the divisor to the constituents, if they have changed. False if it cannot be yet."""
        before, after = self.divisor.constituents, self.index.constituents
        if before == after:
            return True
        if not self._spot:
            level = 0
        elif (old := self._aggregate(before, readings)) is not None:
            level = self._level(old)
        elif self._age_seconds <= RECENT_SECONDS:
            level = self._spot
        elif len({each.symbol for each in before + after}) == 1:
            level = 0  # only the sources of one price changed, so the divisor still fits
        else:
            return False
        divisor = self.divisor.divisor
        if level:
            divisor = _DIVISORS.divide(Decimal(new.numerator), Decimal(new.denominator * level))
        self.divisor = Divisor(self.index.name, divisor, after)
        return True

    def _level(self, aggregate: Fraction) -> int:
        return round(aggregate / Fraction(self.divisor.divisor))

    def _aggregate(
        self, constituents: tuple[Constituent, ...], readings: dict[Name, Reading]
    ) -> Fraction | None:
        index, count = self.index, len(constituents)
        mids: dict[Constituent, Fraction] = {}
        for constituent in constituents:
            bid, ask, _ = readings[_name(constituent)]
            if 0 < bid <= ask:
                mids[constituent] = Fraction(bid + ask, 2)
        if mids and index.outlier_bps and not index.basket:
            middle = median(mids.values())
            reach = middle * index.outlier_bps / 10_000
            mids = {each: mid for each, mid in mids.items() if abs(mid - middle) <= reach}
        if len(mids) < (count if index.basket else index.min_sources or count // 2 + 1):
            return None
        if index.method is Method.MEDIAN:
            return median(mids.values())
        weights = self._weights(list(mids))
        total = sum(weight * mid for weight, mid in zip(weights, mids.values(), strict=True))
        return Fraction(total, sum(weights))

    def _weights(self, constituents: list[Constituent]) -> list[Fraction]:
        """While nothing has traded in the window, the given weights stand alone."""
        weights = [Fraction(each.weight) for each in constituents]
        volumes = [self._volumes[_name(each)].total for each in constituents]
        if self.index.method is Method.VOLUME_WEIGHTED and any(volumes):
            return [weight * volume for weight, volume in zip(weights, volumes, strict=True)]
        return weights


class _Window:
    """The positive amounts that are later than a moving start."""

    def __init__(self) -> None:
        self.entries: deque[tuple[int, int]] = deque()
        self.total = 0
        self.since_ns = 0
        """How far back it really reaches. That is short of the start while it fills from empty."""

    def add(self, time_ns: int, amount: int, start_ns: int) -> None:
        """`amount` is that of the second that ends at `time_ns`."""
        while self.entries and self.entries[0][0] <= start_ns:
            self.total -= self.entries.popleft()[1]
        self.since_ns = max(self.since_ns, start_ns) if self.entries else time_ns - SECOND_NS
        if amount > 0:
            self.entries.append((time_ns, amount))
            self.total += amount


def _name(constituent: Constituent) -> Name:
    return constituent.symbol, constituent.venue
