"""Markets as Bybit names and counts them.

A name comes from a listing's terms and never from its symbol, since clients parse names. A quantity
is in units of the underlying, since they take every contract's size to be 1.
"""

import itertools
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Final, Literal

from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.listing import Bracket, Listing
from cornhill.model.market import Market
from cornhill.model.numbers import Unit, bounded, plain
from cornhill.model.refusals import refusal
from cornhill.model.times import to_datetime, to_ns
from cornhill.venue.venue import Venue

Category = Literal["spot", "linear", "inverse", "option"]
"""No market is inverse, but clients ask."""

_CATEGORIES: Final[dict[str, Category]] = {
    "spot": "spot",
    "perpetual": "linear",
    "future": "linear",
    "option": "option",
}


class Instrument:
    def __init__(self, market: Market, number: int) -> None:
        """`number` counts, from 1, the markets that would otherwise share its name."""
        listing = self.listing = market.listing
        self.market = market
        self.symbol = market.symbol
        self.category = _CATEGORIES[listing.kind]
        self.base = (listing.base or _word(listing.index or "")) + str(number if number > 1 else "")
        self.name = _name(market, self.base)
        self.size = Unit(market.size)
        """Of one lot, in the underlying."""
        self._is_scaled = listing.multiplier not in (None, 1)

    @property
    def brackets(self) -> tuple[Bracket, ...]:
        """Of a future or perpetual, whose flat rates count as one."""
        listing = self.listing
        initial, maintenance = listing.initial_margin_bps, listing.maintenance_margin_bps
        if initial is None or maintenance is None:
            return listing.brackets or ()
        return (Bracket(initial_margin_bps=initial, maintenance_margin_bps=maintenance),)

    def qty(self, quantity: str) -> str:
        """Bybit's figure for one of our quantities."""
        return self.size.text(self.market.lots(quantity)) if self._is_scaled else quantity

    def quantity(self, qty: Decimal) -> Decimal:
        """Our quantity for one of Bybit's figures."""
        if not self._is_scaled:
            return qty
        lots = self.size.count(bounded(qty, "qty"))
        if lots is None:
            detail = f"qty {plain(qty)} is not a multiple of {self.size.text(1)}"
            raise refusal(Code.WRONG_QUANTITY, detail)
        return Decimal(self.market.lot.text(lots))


class Instruments:
    def __init__(self, venue: Venue) -> None:
        self._markets = venue.markets
        self._by_symbol: dict[str, Instrument] = {}
        self._by_name: dict[tuple[Category, str], Instrument] = {}
        venue.publisher.observers.append(self._observe)
        venue.publisher.resynchronisers.append(self._by_symbol.clear)

    def all(self) -> list[Instrument]:
        """In the order of their listing."""
        self._refresh()
        return list(self._by_symbol.values())

    def of(self, symbol: str) -> Instrument:
        known = self._by_symbol.get(symbol)
        if known is None or known.market is not self._markets[symbol]:
            self._by_symbol.clear()  # an account hears of a split before observers do
            self._refresh()
        return self._by_symbol[symbol]

    def named(self, category: Category, name: str) -> Instrument:
        self._refresh()
        instrument = self._by_name.get((category, name))
        if instrument is None:
            detail = f"there is no {category} market {name[:200]}: see market/instruments-info"
            raise refusal(Code.UNKNOWN_SYMBOL, detail)
        return instrument

    def _observe(self, event: Event) -> None:
        if isinstance(event, Listing):
            self._by_symbol.clear()

    def _refresh(self) -> None:
        if len(self._by_symbol) != len(self._markets):
            self._by_name = name_markets(self._markets.values())
            self._by_symbol.update((each.symbol, each) for each in self._by_name.values())


def name_markets(markets: Iterable[Market]) -> dict[tuple[Category, str], Instrument]:
    """Of markets that would share a name, the first keeps it."""
    named: dict[tuple[Category, str], Instrument] = {}
    for market in markets:
        choices = (Instrument(market, number) for number in itertools.count(1))
        free = next(each for each in choices if (each.category, each.name) not in named)
        named[free.category, free.name] = free
    return named


def _name(market: Market, coin: str) -> str:
    listing, base, quote = market.listing, _word(coin), _word(market.quote)
    if listing.expiry is None:
        return base + quote
    day = f"{to_datetime(to_ns(listing.expiry)):%d%b%y}".upper()
    if listing.strike is None:
        return f"{base}{quote}-{day}"
    strike = market.pip.text(market.pips(listing.strike))
    return f"{base}-{day}-{strike}-{'C' if listing.right == 'call' else 'P'}-{quote}"


def _word(name: str) -> str:
    """Clients split names at hyphens, and topics at dots."""
    return re.sub("[^A-Z0-9]", "", name.upper())
