"""Limits, what is used of them, and corrections. No change to a limit touches usage."""

from decimal import Decimal
from itertools import islice
from typing import Literal

from msgspec import structs

from cornhill.gateway.rest.routing import Call, Fields, Items, Paging, PagingByName, Routes
from cornhill.model.codec import identity
from cornhill.model.codes import Code
from cornhill.model.commanding import amount_units
from cornhill.model.commands import CorrectUsage, Define
from cornhill.model.definition import Limit, Scope, usage_key
from cornhill.model.exposure import ExposureReport, ReservationReport
from cornhill.model.inputs import Name, Text
from cornhill.model.policies import Action
from cornhill.model.records import Correction
from cornhill.model.refusals import refusal
from cornhill.model.reports import UsageReport
from cornhill.venue import exposure

routes = Routes()

UserScope = Literal["connection", "trader", "customer", "account"]
"""The scopes that use credit. The default limit's usage is each trader's own."""


class LimitName(Fields, kw_only=True):
    scope: Scope
    id: Text | None = None
    currency: Name


class LimitInUse(Limit, frozen=True, kw_only=True):
    """The default limit has no `usage`, and neither it nor a disabled one has `available`."""

    available: str | None
    usage: UsageReport | None


class ScopeFilter(PagingByName, kw_only=True):
    scope: Scope | None = None
    id: Text | None = None
    currency: Name | None = None

    def select(self, holders: list[exposure.Holder]) -> dict[str, exposure.Holder]:
        wanted = self.scope, self.id, self.currency
        return {
            usage_key(*holder): holder
            for holder in holders
            if all(want in (None, have) for want, have in zip(wanted, holder, strict=True))
        }


class UsageQuery(Fields, kw_only=True):
    scope: UserScope
    id: Text
    currency: Name


class ReservationQuery(Paging, kw_only=True):
    scope: UserScope | None = None
    id: Text | None = None


class CorrectionRequest(Fields, kw_only=True):
    """A clearing figure only adds. A correction may be negative."""

    id: Text
    kind: Literal["clearing", "correction"] = "correction"
    scope: UserScope
    scope_id: Text
    currency: Name
    amount: Decimal


@routes.add("GET", "/v1/admin/limits", Action.LIMITS_READ)
def list_limits(call: Call, query: ScopeFilter) -> Items[LimitInUse]:
    """Limits, with their usage."""
    caps = call.venue.state.credit.caps
    return query.page(query.select(list(caps)), lambda holder: _report(call, caps[holder].limit))


@routes.add("PUT", "/v1/admin/limits", Action.LIMITS_WRITE)
def put_limit(call: Call, body: Limit) -> LimitInUse:
    """Create or replace a limit. It applies to the next order."""
    call.venue.operate(Define(call.caller.trader, limits=(body,)))
    return _report(call, body)


@routes.add("POST", "/v1/admin/limits/disable", Action.LIMITS_WRITE)
def disable_limit(call: Call, body: LimitName) -> LimitInUse:
    """The limit no longer applies. The default does not stand in for a trader's own."""
    return put_limit(call, structs.replace(_find(call, body), enabled=False))


@routes.add("POST", "/v1/admin/limits/enable", Action.LIMITS_WRITE)
def enable_limit(call: Call, body: LimitName) -> LimitInUse:
    """The limit applies again, to all that was used meanwhile too."""
    return put_limit(call, structs.replace(_find(call, body), enabled=True))


@routes.add("DELETE", "/v1/admin/limits", Action.LIMITS_WRITE)
def remove_limit(call: Call, query: LimitName) -> Limit:
    """Remove a limit. Its scope's usage stays."""
    limit = _find(call, query)
    call.venue.operate(Define(call.caller.trader, removed=(identity(limit),)))
    return limit


@routes.add("GET", "/v1/admin/exposure", Action.LIMITS_READ)
def list_exposure(call: Call, query: ScopeFilter) -> Items[ExposureReport]:
    """Every scope that has usage, or a limit of its own."""
    state = call.venue.state
    holders = query.select(list(exposure.in_use(state)))
    return query.page(holders, lambda holder: exposure.exposure(state, holder))


@routes.add("GET", "/v1/admin/usage", Action.LIMITS_READ)
def get_usage(call: Call, query: UsageQuery) -> ExposureReport:
    """The usage of any scope, whether or not it has a limit."""
    if query.currency not in call.venue.state.assets:
        raise refusal(Code.NOT_FOUND, f"there is no asset {query.currency}")
    return exposure.exposure(call.venue.state, (Scope(query.scope), query.id, query.currency))


@routes.add("GET", "/v1/admin/reservations", Action.LIMITS_READ)
def list_reservations(call: Call, query: ReservationQuery) -> Items[ReservationReport]:
    """What each working order has reserved: all of them, or those of one scope."""
    if (query.scope is None) != (query.id is None):
        raise refusal(Code.MALFORMED, "give both scope and id, or neither")
    scope = None if query.scope is None else Scope(query.scope)
    live = exposure.reservations(call.venue.state, scope, query.id, query.after, query.newest_first)
    found = list(islice(live, query.limit + 1))
    return Items(found[: query.limit], found[-2].order_id if len(found) > query.limit else None)


@routes.add("POST", "/v1/admin/corrections", Action.LIMITS_WRITE)
def correct_usage(call: Call, body: CorrectionRequest) -> ExposureReport:
    """Add to what one scope has spent today. A repeated id does nothing more."""
    state, holder = call.venue.state, (Scope(body.scope), body.scope_id, body.currency)
    units = amount_units(body.amount, body.currency, state.assets)
    correction = Correction(body.id, body.kind, *holder, units)
    call.venue.operate(CorrectUsage(call.caller.trader, correction))
    return exposure.exposure(state, holder)


def _find(call: Call, name: LimitName) -> Limit:
    cap = call.venue.state.credit.caps.get((name.scope, name.id or "", name.currency))
    if cap is None:
        owner = f"{name.scope} {name.id or ''}".rstrip()
        raise refusal(Code.NOT_FOUND, f"there is no {name.currency} limit for {owner}")
    return cap.limit


def _report(call: Call, limit: Limit) -> LimitInUse:
    if limit.id is None:
        return LimitInUse(**structs.asdict(limit), available=None, usage=None)
    now = exposure.exposure(call.venue.state, (limit.scope, limit.id, limit.currency))
    return LimitInUse(**structs.asdict(limit), available=now.available, usage=now.usage)
