"""A listed market's arithmetic.

A quantity is a count of **lots**, each one `step`. A price is a count of **pips**, each half a
`tick`, which leaves room for a midpoint. Money is a count of its asset's smallest unit.
"""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Final, final, get_args

from mypy_extensions import mypyc_attr

from cornhill.model.definition import MAX_DECIMALS, Asset
from cornhill.model.errors import CornhillError
from cornhill.model.listing import Listing, OrderKind
from cornhill.model.numbers import Rate, Unit, plain, product
from cornhill.model.terms import BookKind, LotPolicy, Side, TimeInForce

PIPS_PER_TICK: Final = 2
_USUAL_LOT_POLICY: Final = {
    BookKind.LIT: LotPolicy.BOARD,
    BookKind.ODD_LOT: LotPolicy.ODD,
    BookKind.DARK: LotPolicy.ALL,
}


_SMALLEST_UNITS: Final = [Unit(Fraction(1, 10**decimals)) for decimals in range(MAX_DECIMALS + 1)]


def smallest_unit(asset: Asset) -> Unit:
    return _SMALLEST_UNITS[asset.decimals]


@final
@mypyc_attr(acyclic=True)
class Market:
    def __init__(self, listing: Listing, base: Asset, quote: Asset) -> None:
        """Raises `CornhillError` if a trade could need a fraction of either asset's unit.

        A contract that delivers nothing has its quote asset as `base`: see `asset_names`.
        """
        tick, step = Fraction(listing.tick), Fraction(listing.step)
        self.listing = listing
        self.symbol = listing.symbol
        self.base = base.name
        self.quote = quote.name
        self.pip = Unit(tick / PIPS_PER_TICK)
        self.lot = Unit(step)
        self.base_unit = smallest_unit(base)
        self.quote_unit = smallest_unit(quote)
        self.is_contract = listing.kind != "spot"
        self.size = step * Fraction(listing.multiplier or 1)  # of one lot, in the underlying
        size = plain(listing.step)
        if listing.multiplier not in (None, 1):
            size += f" times {listing.multiplier:f}"
        self.lot_size = 0  # the same in the base asset's smallest unit, if that changes hands
        if not self.is_contract or listing.delivery == "physical":
            self.lot_size = whole_units(
                listing, self.size, base.decimals, f"a step of {size}", base.name
            )
        self.tick_value = whole_units(
            listing, tick * self.size, quote.decimals, f"{listing.tick:f} times {size}", quote.name
        )
        self.max_lots = 0  # no maximum
        if listing.max_quantity is not None:
            self.max_lots = Fraction(listing.max_quantity) // step
        self.maker_fee = Rate(listing.maker_fee_bps)
        self.taker_fee = Rate(listing.taker_fee_bps)
        self.highest_fee = Rate(max(listing.maker_fee_bps, listing.taker_fee_bps))
        self.band = Rate(listing.band_bps) if listing.band_bps else None
        self.is_credit = listing.settlement == "credit"
        self.is_dark = listing.book is BookKind.DARK
        refused = {*get_args(OrderKind), *TimeInForce} - {
            *listing.order_types,
            *listing.times_in_force,
        }
        self.board_lots = self.lots(listing.board_lot or 0)
        self.lot_policy = listing.lot_policy or _USUAL_LOT_POLICY[listing.book]
        self.large_in_scale = math.ceil(Fraction(listing.large_in_scale) * 10**quote.decimals)
        self.tick_bands = [(self.pips(b.from_price), self.pips(b.tick)) for b in listing.tick_bands]
        # Whether the gate has nothing to ask of a plain limit order but its numbers.
        self.is_simple = not (refused or self.tick_bands or self.board_lots or self.is_dark)

    def tick_pips(self, price_pips: int) -> int:
        """The tick that applies at this price."""
        tick = PIPS_PER_TICK
        for from_pips, band_tick in self.tick_bands:
            if price_pips >= from_pips:
                tick = band_tick
        return tick

    def on_grid(self, price_pips: int, side: Side) -> int:
        """The nearest valid price that is no more generous: a buy rounds down, a sell up."""
        tick = self.tick_pips(price_pips)
        below = price_pips - price_pips % tick
        if side is Side.BUY or below == price_pips:
            return below
        # The next band may begin before the next tick of this one.
        return min([below + tick, *[start for start, _ in self.tick_bands if start > price_pips]])

    def lot_value(self, price_pips: int) -> int:
        """What one lot is worth at this price, in the quote asset."""
        return product(price_pips, self.tick_value) >> 1  # two pips to a tick

    def lot_hold(self, side: Side, lot_value: int) -> int:
        """The most that one lot of this value can cost: of the quote to buy, of the base to sell.

        Each lot may fill alone and have its own fee rounded up. A seller's fee comes out of the
        proceeds. A credit market holds nothing, and neither does a contract.
        """
        if self.is_credit or self.is_contract:
            return 0
        if side is not Side.BUY:
            return self.lot_size
        return lot_value + self.highest_fee.rounded_up(lot_value)

    def pips(self, price: Decimal | str | int) -> int:
        """A price as a count of pips."""
        return _count(self.pip, price, "price")

    def lots(self, quantity: Decimal | str | int) -> int:
        """A quantity as a count of lots."""
        return _count(self.lot, quantity, "quantity")


def asset_names(listing: Listing) -> tuple[str, str]:
    """The base and the quote that its `Market` takes."""
    return listing.base or listing.quote, listing.quote


def whole_units(listing: Listing, amount: Fraction, decimals: int, what: str, of: str) -> int:
    units: Fraction = amount * 10**decimals
    if units.denominator != 1:
        raise CornhillError(
            f"{listing.symbol}: {what} is finer than the {decimals} decimals of {of}. "
            "Use a larger tick or step, or an asset with more decimals."
        )
    return units.numerator


def _count(unit: Unit, number: Decimal | str | int, name: str) -> int:
    count = unit.count(Decimal(number), name)
    if count is None:
        raise CornhillError(f"{name} {number} is not a multiple of {unit.text(1)}")
    return count
