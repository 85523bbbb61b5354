"""The assets and markets that give stored integers their meaning. Their units never change."""

from typing import cast, final

from cornhill.model.codec import decode_event
from cornhill.model.definition import Asset, Listing
from cornhill.model.entries import Change
from cornhill.model.market import Market, asset_names


@final
class Catalog:
    def __init__(self, definitions: list[Change]) -> None:
        self._definitions = {(change.kind, change.key): change for change in definitions}
        self._markets: dict[str, Market] = {}

    def define(self, change: Change) -> None:
        self._definitions[change.kind, change.key] = change

    def asset(self, name: str) -> Asset:
        return cast(Asset, decode_event(self._definitions["asset", name]))

    def market(self, symbol: str) -> Market:
        market = self._markets.get(symbol)
        if market is None:
            listing = cast(Listing, decode_event(self._definitions["market", symbol]))
            market = Market(listing, *map(self.asset, asset_names(listing)))
            self._markets[symbol] = market
        return market
