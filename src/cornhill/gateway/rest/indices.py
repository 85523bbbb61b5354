"""Indices: their definitions for operators, and their values for everyone."""

from decimal import Decimal

from msgspec import Struct, structs

from cornhill.feeds.news import Restate
from cornhill.feeds.reports import IndexLevel, index_level
from cornhill.gateway.rest.routing import Call, Fields, Items, PagingByName, Period, Routes, items
from cornhill.model.codes import Code
from cornhill.model.commanding import fine_units
from cornhill.model.commands import Define, SetIndexValue
from cornhill.model.contracts import FINE
from cornhill.model.margin_reports import SettlementReport, settlement_report
from cornhill.model.numbers import plain
from cornhill.model.policies import Action
from cornhill.model.records import Divisor
from cornhill.model.refusals import refusal
from cornhill.model.sources import Index, Method
from cornhill.model.times import to_text
from cornhill.store.queries import IndexValuesOf
from cornhill.venue.derivatives import contract_queries

routes = Routes()


class IndexReport(Index, frozen=True, kw_only=True):
    """An index's definition, its value, and the divisor that its rebalances have left."""

    value: str | None
    current_divisor: str
    awaits_rebalance: bool


class ValueRequest(Fields, kw_only=True):
    value: Decimal


class PastValue(Struct):
    time: str
    value: str


@routes.add("GET", "/v1/indices", Action.MARKETS_READ)
def list_index_levels(call: Call, query: PagingByName) -> Items[IndexLevel]:
    """Every index's value, by name."""
    return query.page(call.venue.state.indices, lambda index: _level(call, index))


@routes.add("GET", "/v1/indices/{name}", Action.MARKETS_READ)
def get_index_level(call: Call, name: str) -> IndexLevel:
    """One index's value."""
    return _level(call, _index(call, name))


@routes.add("GET", "/v1/indices/{name}/values", Action.MARKETS_READ)
async def list_index_values(call: Call, name: str, query: Period) -> Items[PastValue]:
    """Every value that was published under this name, even if the index has been removed."""
    page = await call.venue.ask(IndexValuesOf(name, *query.span_ns(), **query.cursor()))
    if not page.items:
        _index(call, name)
    return items(page, lambda past: PastValue(to_text(past[0]), FINE.text(past[1])))


@routes.add("GET", "/v1/indices/{name}/settlements", Action.MARKETS_READ)
def list_settlements(call: Call, name: str, query: PagingByName) -> Items[SettlementReport]:
    """The settlement prices of the contracts on an index, by symbol."""
    settled = contract_queries.settlements(call.venue.state, name)
    if not settled:
        _index(call, name)
    settled = {symbol: each for symbol, each in settled.items() if call.may_read(symbol)}
    return query.page(settled, lambda each: settlement_report(each, call.market(each.symbol)))


@routes.add("GET", "/v1/admin/indices", Action.FEEDS_READ)
def list_indices(call: Call, query: PagingByName) -> Items[IndexReport]:
    """Every index, by name."""
    return query.page(call.venue.state.indices, lambda index: _report(call, index))


@routes.add("GET", "/v1/admin/indices/{name}", Action.FEEDS_READ)
def get_index(call: Call, name: str) -> IndexReport:
    """One index."""
    return _report(call, _index(call, name))


@routes.add("POST", "/v1/admin/indices", Action.FEEDS_WRITE)
def add_index(call: Call, body: Index) -> IndexReport:
    """Add an index, with the keys of `venue.toml`."""
    if call.venue.state.indices.get(body.name, body) != body:
        raise refusal(Code.WRONG_SETTING, f"index {body.name} already exists: change it with PUT")
    return put_index(call, body)


@routes.add("PUT", "/v1/admin/indices", Action.FEEDS_WRITE)
def put_index(call: Call, body: Index) -> IndexReport:
    """Create or replace an index. New constituents move its divisor, and not its level."""
    call.venue.operate(Define(call.caller.trader, indices=(body,)))
    return _report(call, body)


@routes.add("DELETE", "/v1/admin/indices/{name}", Action.FEEDS_WRITE)
def remove_index(call: Call, name: str) -> Index:
    """Remove an index. Its past values are kept."""
    index = _index(call, name)
    call.venue.operate(Define(call.caller.trader, removed=(("index", name),)))
    return index


@routes.add("POST", "/v1/admin/indices/{name}/value", Action.FEEDS_WRITE)
async def set_index_value(call: Call, name: str, body: ValueRequest) -> IndexLevel:
    """Set a manual index. Everything that follows it has moved before this answers.

    For a computed index that awaits a rebalance, this is the level from which it carries on.
    """
    index = _index(call, name)
    value = fine_units(body.value, "value")
    call.venue.operate(SetIndexValue(call.caller.trader, name, value))
    if index.method is not Method.MANUAL:
        await call.venue.feeds.carry_out(Restate(name, value))
    await call.venue.pricing.settled()
    return _level(call, index)


def _index(call: Call, name: str) -> Index:
    index = call.venue.state.indices.get(name)
    if index is None:
        raise refusal(Code.NOT_FOUND, f"there is no index {name[:64]}")
    return index


def _level(call: Call, index: Index) -> IndexLevel:
    now_ns = call.venue.sequencer.now_ns
    return index_level(index.name, call.venue.state.index_values.get(index.name), now_ns)


def _report(call: Call, index: Index) -> IndexReport:
    record = call.venue.state.records.get(("divisor", index.name))
    divisor = record if isinstance(record, Divisor) else index
    return IndexReport(
        **structs.asdict(index),
        value=_level(call, index).value,
        current_divisor=plain(divisor.divisor),
        awaits_rebalance=divisor.constituents != index.constituents,
    )
