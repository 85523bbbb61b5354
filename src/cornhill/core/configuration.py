"""Changes to the venue's definition. One is checked whole before any of it takes effect."""

from cornhill.core.margin import marks, windows
from cornhill.core.phases import list_market
from cornhill.core.risk import kill_switch
from cornhill.core.state import State
from cornhill.core.timers import plan_day
from cornhill.model.codec import identity
from cornhill.model.codes import Code
from cornhill.model.commands import Define
from cornhill.model.contracts import Specification
from cornhill.model.definition import Asset, Settings, Trader
from cornhill.model.entries import Event
from cornhill.model.errors import CornhillError
from cornhill.model.events import Rejected
from cornhill.model.inputs import require
from cornhill.model.listing import Listing
from cornhill.model.market import Market, asset_names

_REMOVABLE = ("limit", "connection", "trader", "customer", "feed", "index")


def define(state: State, command: Define) -> Rejected | None:
    try:
        _check_names(state, command)
        _check_settings(state.settings, command.settings)
        _check_markets(state, command)
        _check_indices(state, command)
        _check_customers(state, command)
    except CornhillError as error:
        return Rejected(Code.WRONG_SETTING, str(error))

    for part in command.parts:
        before = state.records.get(identity(part))
        state.put(part, command.actor)
        if isinstance(part, Settings):
            plan_day(state, part)
        elif isinstance(part, Listing):
            _relist(state, part, before)
    for index in sorted({listing.index for listing in command.markets if listing.index}):
        windows.plan(state, state.clearing.underlyings[index])
        marks.remark_all(state, state.clearing.underlyings[index])
    for name in command.removed:
        state.delete(state.records[name], command.actor)
        if name[0] == "index":
            state.discard("index_value", name[1])
            state.discard("divisor", name[1])
    if command.traders:  # who may have joined a customer whose switch is on
        kill_switch.enforce(state)
    return None


def _relist(state: State, listing: Listing, before: Event | None) -> None:
    book = state.books[listing.symbol]
    if book.outside is not None and not listing.outside_quotes:
        state.delete(book.outside)
    contract = state.clearing.contracts.get(listing.symbol)
    if contract is not None and before is not None:
        windows.plan(state, contract.underlying)  # a change of phase marks those just listed too
        for holding in contract.holders.values():  # its margin rates may have changed
            holding.wallet.touch()
    list_market(state, book, before.schedule is not None if isinstance(before, Listing) else None)


def _check_names(state: State, command: Define) -> None:
    seen: set[tuple[str, str]] = set()
    for kind, key in [*map(identity, command.parts), *command.removed]:
        require((kind, key) not in seen, f"{kind} {key.rstrip('/')} is given twice: remove one")
        seen.add((kind, key))
    for kind, key in command.removed:
        require(kind in _REMOVABLE, f"only these can be removed: {', '.join(_REMOVABLE)}")
        require((kind, key) in state.records, f"there is no {kind} {key.rstrip('/')}")


def _check_settings(old: Settings | None, new: Settings | None) -> None:
    if old is not None and new is not None:
        require(
            (old.name, old.clock, old.start) == (new.name, new.clock, new.start),
            "a venue's name, clock and start cannot change",
        )


def _check_markets(state: State, command: Define) -> None:
    assets = dict(state.assets)
    for asset in command.assets:
        is_same = assets.setdefault(asset.name, asset) == asset
        require(is_same, f"the decimals of {asset.name} cannot change")
    for listing in command.markets:
        base, quote = asset_names(listing)
        new = Market(listing, _asset(assets, base), _asset(assets, quote))
        market = state.markets.get(listing.symbol)
        if new.is_contract and Specification(new).expiry_ns <= state.step.time_ns:
            require(market is not None, f"the expiry of {listing.symbol} has passed")
        require(
            market is None or _structure(market.listing) == _structure(listing),
            f"the assets, ticks, step, book, settlement and contract terms of {listing.symbol} "
            "cannot change: list a new market",
        )
    for limit in command.limits:
        _asset(assets, limit.currency)


def _asset(assets: dict[str, Asset], name: str) -> Asset:
    require(name in assets, f"there is no asset {name}: add it to the assets first")
    return assets[name]


def _structure(listing: Listing) -> object:
    """What resting orders and stored history are measured in."""
    units = listing.base, listing.quote, listing.tick, listing.tick_bands, listing.step
    contract = listing.index, listing.multiplier, listing.funding_interval, listing.expiry
    option = listing.delivery, listing.strike, listing.right, listing.style
    return listing.kind, listing.book, listing.settlement, units, contract, option


def _check_indices(state: State, command: Define) -> None:
    for new in command.indices:
        old = state.indices.get(new.name, new)
        require(
            (old.method, old.divisor) == (new.method, new.divisor),
            f"the method and divisor of index {new.name} cannot change: define a new index",
        )
    names = {*state.indices, *[index.name for index in command.indices]}
    listed = [state.markets[each].listing for each in sorted(state.markets) if command.removed]
    for listing in [*listed, *command.markets]:
        require(
            listing.index is None
            or (listing.index in names and ("index", listing.index) not in command.removed),
            f"{listing.symbol} is on index {listing.index}, which would not exist",
        )


def _check_customers(state: State, command: Define) -> None:
    if not command.traders and not command.removed:
        return
    customers = {*state.participants.customers, *[customer.id for customer in command.customers]}
    traders: dict[str, Trader] = state.participants.traders | {t.id: t for t in command.traders}
    for id in sorted(traders):
        customer = traders[id].customer
        if customer is not None and ("trader", id) not in command.removed:
            require(
                customer in customers and ("customer", customer) not in command.removed,
                f"trader {id} belongs to customer {customer}, which would not exist",
            )
