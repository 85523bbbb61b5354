"""Changes to the venue's definition. One is checked whole before any of it takes effect."""

from cornhill.core.state import State
from cornhill.core.timers import schedule
from cornhill.model.codes import Code
from cornhill.model.commands import Define
from cornhill.model.definition import Asset, Listing, require
from cornhill.model.errors import CornhillError
from cornhill.model.events import Rejected
from cornhill.model.market import Market


def define(state: State, command: Define) -> Rejected | None:
    try:
        _check(state, command)
    except CornhillError as error:
        return Rejected(Code.WRONG_SETTING, str(error))

    if command.settings is not None:
        state.put(command.settings)
    for asset in command.assets:
        state.put(asset)
    for listing in command.markets:
        state.put(listing)
    for limit in command.limits:
        state.put(limit)
    schedule(state)
    return None


def _check(state: State, command: Define) -> None:
    old, new = state.settings, command.settings
    if old is not None and new is not None:
        require(
            (old.name, old.clock, old.start) == (new.name, new.clock, new.start),
            "a venue's name, clock and start cannot change",
        )
    _require_unique("market", [listing.symbol for listing in command.markets])
    _require_unique("limit", [limit.key for limit in command.limits])

    assets = dict(state.assets)
    for asset in command.assets:
        require(
            assets.setdefault(asset.name, asset) == asset,
            f"the decimals of {asset.name} cannot change",
        )
    for listing in command.markets:
        Market(listing, _asset(assets, listing.base), _asset(assets, listing.quote))
        book = state.books.get(listing.symbol)
        require(
            book is None or _units(book.market.listing) == _units(listing),
            f"the base, quote, tick and step of {listing.symbol} cannot change: list a new market",
        )
    for limit in command.limits:
        _asset(assets, limit.currency)


def _asset(assets: dict[str, Asset], name: str) -> Asset:
    require(name in assets, f"there is no asset {name}: add it to the assets first")
    return assets[name]


def _units(listing: Listing) -> object:
    return listing.kind, listing.base, listing.quote, listing.tick, listing.step


def _require_unique(what: str, keys: list[str]) -> None:
    seen: set[str] = set()
    for key in keys:
        require(key not in seen, f"the {what} {key.rstrip('/')} is defined twice: remove one")
        seen.add(key)
