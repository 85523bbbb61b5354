"""The venue's settings, assets and markets, and its definition as a whole."""

from msgspec import Struct, structs

from cornhill.gateway.rest.market import market_report
from cornhill.gateway.rest.routing import Call, Fields, Routes
from cornhill.model.codec import identity
from cornhill.model.codes import Code
from cornhill.model.commands import Define
from cornhill.model.definition import Asset, Connection, Customer, Limit, Settings, Trader
from cornhill.model.differences import differences
from cornhill.model.listing import Listing
from cornhill.model.policies import Action
from cornhill.model.refusals import refusal
from cornhill.model.reports import MarketReport
from cornhill.model.sources import Feed, Index
from cornhill.venue import queries

routes = Routes()

_WRITING = {
    "market": Action.MARKETS_WRITE,
    "limit": Action.LIMITS_WRITE,
    **dict.fromkeys(("customer", "trader", "connection"), Action.PARTICIPANTS_WRITE),
    **dict.fromkeys(("feed", "index"), Action.FEEDS_WRITE),
}
"""A whole definition is no way around the action that each of its parts needs."""
_READING = Action.MARKETS_READ, Action.LIMITS_READ, Action.PARTICIPANTS_READ, Action.FEEDS_READ


class VenueDefinition(Fields, kw_only=True):
    """What `venue.toml` holds."""

    settings: Settings | None = None
    assets: tuple[Asset, ...] = ()
    markets: tuple[Listing, ...] = ()
    limits: tuple[Limit, ...] = ()
    customers: tuple[Customer, ...] = ()
    traders: tuple[Trader, ...] = ()
    connections: tuple[Connection, ...] = ()
    feeds: tuple[Feed, ...] = ()
    indices: tuple[Index, ...] = ()

    @classmethod
    def of(cls, command: Define) -> "VenueDefinition":
        return cls(**{name: getattr(command, name) for name in cls.__struct_fields__})


class ApplyOptions(Fields, kw_only=True):
    prune: bool = False
    dry_run: bool = False


class Applied(Struct):
    """Each difference in words, and how many records were, or would be, treated in each way."""

    differences: list[str]
    changed: int
    removed: int
    left_alone: int


@routes.add("GET", "/v1/admin/definition", Action.VENUE_READ)
def get_definition(call: Call) -> VenueDefinition:
    """The venue as it stands."""
    _require_reading(call)
    return VenueDefinition.of(queries.definition(call.venue.state))


@routes.add("POST", "/v1/admin/definition", Action.VENUE_WRITE)
async def apply_definition(call: Call, query: ApplyOptions, body: VenueDefinition) -> Applied:
    """Make every change, or none. `prune` also removes all but the markets and assets left out."""
    _require_reading(call)
    venue, wanted = call.venue, Define(call.caller.trader, **structs.asdict(body))
    await venue.vet(wanted)

    current = queries.definition(venue.state)
    have = {identity(part): part for part in current.parts}
    changed = [part for part in wanted.parts if have.get(identity(part)) != part]
    named = {identity(part) for part in wanted.parts}
    left_out = {name: part for name, part in have.items() if name not in named}
    removed = tuple(
        name
        for name, part in left_out.items()
        if query.prune and isinstance(part, Limit | Customer | Trader | Connection | Feed | Index)
    )
    for kind, key in [*map(identity, changed), *removed]:
        symbol = key if kind == "market" else None
        call.caller.rights.require(_WRITING.get(kind, Action.VENUE_WRITE), symbol)
    command = structs.replace(wanted, removed=removed)
    if query.dry_run or not (changed or removed):
        venue.rehearse(command)
    else:
        venue.operate(command)
    lines = differences(current, wanted)
    return Applied(lines, len(changed), len(removed), len(left_out) - len(removed))


@routes.add("PUT", "/v1/admin/settings", Action.VENUE_WRITE)
def put_settings(call: Call, body: Settings) -> Settings:
    """Replace the settings. The name, the kind of clock and its start cannot change."""
    call.venue.operate(Define(call.caller.trader, settings=body))
    return body


@routes.add("POST", "/v1/admin/assets", Action.VENUE_WRITE)
def add_asset(call: Call, body: Asset) -> Asset:
    """Add an asset."""
    call.venue.operate(Define(call.caller.trader, assets=(body,)))
    return body


@routes.add("POST", "/v1/admin/markets", Action.MARKETS_WRITE)
async def list_market(call: Call, body: Listing) -> MarketReport:
    """List a market, with the keys of `venue.toml`."""
    command = Define(call.caller.trader, markets=(body,))
    await call.venue.vet(command)
    listed = call.venue.markets.get(body.symbol)
    if listed is not None and listed.listing != body:
        detail = f"{body.symbol} is already listed, on other terms: change it with PUT"
        raise refusal(Code.WRONG_SETTING, detail)
    call.venue.operate(command)
    await call.venue.pricing.settled()
    return market_report(call, body.symbol)


@routes.add("PUT", "/v1/admin/markets", Action.MARKETS_WRITE)
async def change_market(call: Call, body: Listing) -> MarketReport:
    """Replace a market's listing. Its assets, ticks, step, book and settlement cannot change."""
    call.caller.rights.require(Action.MARKETS_WRITE, call.market(body.symbol).symbol)
    command = Define(call.caller.trader, markets=(body,))
    await call.venue.vet(command)
    call.venue.operate(command)
    await call.venue.pricing.settled()
    return market_report(call, body.symbol)


def _require_reading(call: Call) -> None:
    for action in _READING:
        call.caller.rights.require(action)
