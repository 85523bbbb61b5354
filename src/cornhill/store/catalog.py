"""The assets and markets that give stored integers their meaning.

Units of price, quantity and money never change. A split changes what a lot is worth, so whatever
needs that must be worked out as the journal is read, and never later.
"""

from typing import cast, final

from cornhill.model.codec import decode_event
from cornhill.model.definition import Asset
from cornhill.model.entries import Change
from cornhill.model.listing import Listing
from cornhill.model.market import Market, asset_names


@final
class Catalog:
    def __init__(self, definitions: list[Change]) -> None:
        self._definitions = {(change.kind, change.key): change for change in definitions}
        self._assets: dict[str, Asset] = {}
        self._markets: dict[str, Market] = {}

    def define(self, change: Change) -> None:
        self._definitions[change.kind, change.key] = change
        self._assets.pop(change.key or "", None)
        self._markets.pop(change.key or "", None)

    def asset(self, name: str) -> Asset:
        if name not in self._assets:
            self._assets[name] = cast(Asset, decode_event(self._definitions["asset", name]))
        return self._assets[name]

    def market(self, symbol: str) -> Market:
        market = self._markets.get(symbol)
        if market is None:
            listing = cast(Listing, decode_event(self._definitions["market", symbol]))
            market = Market(listing, *map(self.asset, asset_names(listing)))
            self._markets[symbol] = market
        return market
