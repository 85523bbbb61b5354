"""Customers, traders and connections, and the kill switches over them."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct

from cornhill.gateway.rest.routing import Call, Fields, Items, PagingByName, Routes
from cornhill.model.codec import identity
from cornhill.model.codes import Code
from cornhill.model.commands import Define, SetKillSwitch
from cornhill.model.definition import Connection, Customer, Trader
from cornhill.model.events import Order
from cornhill.model.inputs import Text
from cornhill.model.policies import Action
from cornhill.model.records import KillScope, KillSwitch
from cornhill.model.refusals import refusal
from cornhill.model.terms import Reason

routes = Routes()

Participant = TypeVar("Participant", Customer, Trader, Connection)


class SwitchRequest(Fields, kw_only=True):
    """The venue's switch has no id."""

    scope: KillScope
    id: Text | None = None


class SwitchReport(Struct):
    scope: KillScope
    id: str | None


class ThrownSwitch(SwitchReport):
    cancelled_orders: int


@routes.add("GET", "/v1/admin/customers", Action.PARTICIPANTS_READ)
def list_customers(call: Call, query: PagingByName) -> Items[Customer]:
    """Every customer."""
    return query.page(call.venue.state.participants.customers, lambda record: record)


@routes.add("PUT", "/v1/admin/customers", Action.PARTICIPANTS_WRITE)
def put_customer(call: Call, body: Customer) -> Customer:
    """Create or replace a customer."""
    call.venue.operate(Define(call.caller.trader, customers=(body,)))
    return body


@routes.add("DELETE", "/v1/admin/customers/{id}", Action.PARTICIPANTS_WRITE)
def remove_customer(call: Call, id: str) -> Customer:
    """Remove a customer that has no traders."""
    return _remove(call, call.venue.state.participants.customers, id)


@routes.add("GET", "/v1/admin/traders", Action.PARTICIPANTS_READ)
def list_traders(call: Call, query: PagingByName) -> Items[Trader]:
    """The traders that have a record. Any other is enabled, and belongs to no customer."""
    return query.page(call.venue.state.participants.traders, lambda record: record)


@routes.add("PUT", "/v1/admin/traders", Action.PARTICIPANTS_WRITE)
def put_trader(call: Call, body: Trader) -> Trader:
    """Create or replace a trader's record."""
    call.venue.operate(Define(call.caller.trader, traders=(body,)))
    return body


@routes.add("DELETE", "/v1/admin/traders/{id}", Action.PARTICIPANTS_WRITE)
def remove_trader(call: Call, id: str) -> Trader:
    """Remove a trader's record, which returns them to the defaults."""
    return _remove(call, call.venue.state.participants.traders, id)


@routes.add("GET", "/v1/admin/connections", Action.PARTICIPANTS_READ)
def list_connections(call: Call, query: PagingByName) -> Items[Connection]:
    """The connections that have a record. Any other has the defaults."""
    return query.page(call.venue.state.participants.connections, lambda record: record)


@routes.add("PUT", "/v1/admin/connections", Action.PARTICIPANTS_WRITE)
def put_connection(call: Call, body: Connection) -> Connection:
    """Create or replace a connection's record."""
    call.venue.operate(Define(call.caller.trader, connections=(body,)))
    return body


@routes.add("DELETE", "/v1/admin/connections/{id}", Action.PARTICIPANTS_WRITE)
def remove_connection(call: Call, id: str) -> Connection:
    """Remove a connection's record, which returns it to the defaults."""
    return _remove(call, call.venue.state.participants.connections, id)


@routes.add("GET", "/v1/admin/kill-switches", Action.KILL_SWITCHES_READ)
def list_kill_switches(call: Call, query: PagingByName) -> Items[SwitchReport]:
    """The kill switches that are on."""
    switches = {identity(each)[1]: each for each in call.venue.state.participants.switches}
    return query.page(switches, lambda switch: SwitchReport(switch.scope, switch.id or None))


@routes.add("POST", "/v1/admin/kill-switches/on", Action.KILL_SWITCHES_WRITE)
def switch_on(call: Call, body: SwitchRequest) -> ThrownSwitch:
    """Cancel every order of a scope, and refuse its new ones."""
    switch = KillSwitch(body.scope, body.id or "")
    events = call.venue.operate(SetKillSwitch(call.caller.trader, switch, is_on=True))
    cancelled = [e for e in events if isinstance(e, Order) and e.reason is Reason.KILL_SWITCH]
    return ThrownSwitch(body.scope, body.id, len(cancelled))


@routes.add("POST", "/v1/admin/kill-switches/off", Action.KILL_SWITCHES_WRITE)
def switch_off(call: Call, body: SwitchRequest) -> SwitchReport:
    """Let a scope trade again."""
    switch = KillSwitch(body.scope, body.id or "")
    call.venue.operate(SetKillSwitch(call.caller.trader, switch, is_on=False))
    return SwitchReport(body.scope, body.id)


def _remove(call: Call, table: Mapping[str, Participant], id: str) -> Participant:
    record = table.get(id)
    if record is None:
        raise refusal(Code.NOT_FOUND, f"there is no record of {id[:255]!r}")
    call.venue.operate(Define(call.caller.trader, removed=(identity(record),)))
    return record
