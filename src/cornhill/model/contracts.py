"""A derivative's arithmetic: its listing's terms in lots, pips and the currency's smallest unit."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Final, TypeVar, final

from mypy_extensions import mypyc_attr

from cornhill.model.listing import Listing
from cornhill.model.market import PIPS_PER_TICK, Market, whole_units
from cornhill.model.numbers import Rate, Unit, half_even
from cornhill.model.times import HOUR_NS, MINUTE_NS, NEVER_NS, to_ns

FINE_DECIMALS: Final = 12
ONE: Final = 1_000_000_000_000
FINE: Final = Unit(Fraction(1, ONE))
"""Index values, Greeks and sizes in the underlying are counted in this."""

OPTION_BAND_PERCENT: Final = 1
"""Of the index: how far quotes can move an option's mark from its price on the operator's terms."""

_SPANS_NS: Final = {"m": MINUTE_NS, "h": HOUR_NS}

Given = TypeVar("Given")


@final
@mypyc_attr(acyclic=True)
class Specification:
    """Raises `CornhillError` if the contract's numbers cannot be counted exactly."""

    def __init__(self, market: Market) -> None:
        listing = market.listing
        cash = market.quote_unit.scale
        self.index: str = _given(listing.index)
        self.is_option = listing.kind == "option"
        self.is_perpetual = listing.kind == "perpetual"
        self.is_physical = listing.delivery == "physical"
        self.is_american = listing.style == "american"
        self.is_daily = self.is_american or listing.daily_settlement is True
        self.expiry_ns = NEVER_NS if listing.expiry is None else to_ns(listing.expiry)

        self.cash = cash  # smallest units in one of the currency
        self.tick = _fine(listing, Fraction(listing.tick), "the tick")
        self.size = _fine(listing, market.size, "a step times the multiplier")
        self.strike_pips = market.pips(listing.strike or 0)
        self.direction = -1 if listing.right == "put" else 1

        self.position_limit = math.floor(Fraction(_given(listing.position_limit)) * cash)
        self.open_interest_cap = math.floor(Fraction(_given(listing.open_interest_cap)) * cash)
        self.slice_notional = math.ceil(Fraction(_given(listing.slice_notional)) * cash)
        self.liquidation_fee = Rate(_given(listing.liquidation_fee_bps))
        self.impact_notional = math.ceil(Fraction(listing.impact_notional or 0) * cash)

        self.brackets = _brackets(listing, cash)
        _, initial_bps, maintenance_bps = self.brackets[0]
        # From one cap to the other, a mark neither breaches initial margin nor uses up maintenance.
        room_bps = min(initial_bps - maintenance_bps, maintenance_bps)
        self.premium_cap = Rate(room_bps * Fraction(2, 5))

        self.usual_rates = self.rates(Fraction(0), Fraction(0))

        interval = listing.funding_interval or "8h"
        self.funding_interval_ns = int(interval[:-1]) * _SPANS_NS[interval[-1]]
        self.funding_cap = Fraction(listing.funding_cap_bps or 0) / 10_000
        self.funding_interest = Fraction(listing.funding_interest_bps or 0) / 10_000

    def rates(
        self, initial_bps: Fraction, maintenance_bps: Fraction
    ) -> "tuple[Brackets, Brackets]":
        """Initial and maintenance, for an account whose rates are at least these."""
        return (
            Brackets([(width, max(bps, initial_bps)) for width, bps, _ in self.brackets]),
            Brackets([(width, max(bps, maintenance_bps)) for width, _, bps in self.brackets]),
        )

    def rounded_pips(self, price: int, divisor: int = 1) -> int:
        """`price / divisor`, in units of 10^-12, at the nearest tick, or the even one in a tie."""
        return max(half_even(price, self.tick * divisor), 1) * PIPS_PER_TICK

    def fine(self, price_pips: int) -> int:
        return price_pips * self.tick // PIPS_PER_TICK

    def intrinsic_pips(self, price_pips: int) -> int:
        return max(self.direction * (price_pips - self.strike_pips), 0)

    def worth(self, price: int) -> int:
        """What one lot is worth at a price in units of 10^-12, in units of 10^-24 of cash's."""
        return price * self.size * self.cash


def _given(value: Given | None) -> Given:
    assert value is not None, "a listing fills in the defaults of its kind"
    return value


def _fine(listing: Listing, amount: Fraction, what: str) -> int:
    return whole_units(listing, amount, FINE_DECIMALS, what, "an index")


def _brackets(listing: Listing, cash: int) -> list[tuple[int, Fraction, Fraction]]:
    """Each slice's width in cash, or 0 for the last, with its rates in basis points."""
    if listing.brackets is None:
        initial, maintenance = listing.initial_margin_bps, listing.maintenance_margin_bps
        return [(0, Fraction(initial or 0), Fraction(maintenance or 0))]
    slices, start = [], 0
    for bracket in listing.brackets:
        up_to = bracket.up_to or Decimal(0)
        end = math.ceil(Fraction(up_to) * cash)
        rates = Fraction(bracket.initial_margin_bps), Fraction(bracket.maintenance_margin_bps)
        slices.append((end and max(end - start, 1), rates[0], rates[1]))
        start = end
    return slices


@final
@mypyc_attr(acyclic=True)
class Brackets:
    """Rates that apply to each slice of a notional, like tax brackets."""

    def __init__(self, slices: list[tuple[int, Fraction]]) -> None:
        self.widths = [width for width, _ in slices]
        self.rates = [Rate(bps) for _, bps in slices]
        self.highest = Rate(max([bps for _, bps in slices]))

    def of(self, notional: int) -> int:
        """Each slice's share rounds up."""
        if len(self.rates) == 1:
            return self.highest.rounded_up(notional)
        total = number = 0
        while 0 < self.widths[number] < notional:
            total += self.rates[number].rounded_up(self.widths[number])
            notional -= self.widths[number]
            number += 1
        return total + self.rates[number].rounded_up(notional)
