"""A trader's positions, margin terms, calls, liquidations, funding and settlements."""

from collections.abc import Callable, Mapping
from heapq import nlargest, nsmallest
from operator import attrgetter
from typing import Any, TypeVar

from cornhill.gateway.rest.routing import Call, Items, Paging, PagingByName, Period, Routes, items
from cornhill.model import margin_reports as reports
from cornhill.model.margin_requests import MarginTransferRequest, TermsRequest
from cornhill.model.policies import Action
from cornhill.model.requests import Symbol
from cornhill.store.queries import MarginHistoryOf, Page
from cornhill.venue.derivatives import contract_queries, margin_queries

Item = TypeVar("Item")
Stored = TypeVar("Stored")

routes = Routes()


class PositionQuery(PagingByName, kw_only=True):
    symbol: Symbol | None = None


class HistoryQuery(Period, kw_only=True):
    symbol: Symbol | None = None


class ObligationQuery(Paging, kw_only=True):
    open: bool = False


@routes.add("GET", "/v1/positions", Action.ACCOUNT_READ)
def list_positions(call: Call, query: PositionQuery) -> Items[reports.PositionReport]:
    """The account's open positions, by symbol."""
    held = {
        each.contract.symbol: each
        for each in call.venue.state.clearing.holdings_of(call.caller.account)
        if each.lots and query.symbol in (None, each.contract.symbol)
    }
    return query.page(held, margin_queries.position)


@routes.add("GET", "/v1/margin/terms", Action.ACCOUNT_READ)
def get_terms(call: Call) -> reports.TermsReport:
    """The account's margin model, rates and leverage."""
    return reports.terms_report(call.venue.state.clearing.terms_of(call.caller.account))


@routes.add("PATCH", "/v1/margin/terms", Action.ORDERS_WRITE)
def choose_terms(call: Call, body: TermsRequest) -> reports.TermsReport:
    """Choose cross or isolated margin, or a market's leverage."""
    call.desk.choose_terms(call.caller, body)
    return get_terms(call)


@routes.add("POST", "/v1/margin/transfers", Action.ORDERS_WRITE)
def move_margin(call: Call, body: MarginTransferRequest) -> reports.PositionReport:
    """Add cash to an isolated position, or take some back."""
    call.desk.move_margin(call.caller, body)
    return margin_queries.position_in(call.venue.state, call.caller.account, body.symbol)


@routes.add("GET", "/v1/margin/calls", Action.ACCOUNT_READ)
async def list_calls(call: Call, query: HistoryQuery) -> Items[reports.CallReport]:
    """The account's margin calls, open and past, each as it last stood."""
    return await history(call, "call", call.caller.account, query)


@routes.add("POST", "/v1/margin/calls/{id}/acknowledge", Action.ORDERS_WRITE)
def acknowledge_call(call: Call, id: str) -> reports.CallReport:
    """Tell the operator that a call has been seen. Its deadline stays."""
    return call.desk.acknowledge(call.caller, id)


@routes.add("GET", "/v1/margin/liquidations", Action.ACCOUNT_READ)
async def list_liquidations(call: Call, query: HistoryQuery) -> Items[reports.LiquidationReport]:
    """The account's liquidations, open and past, each as it last stood."""
    return await history(call, "liquidation", call.caller.account, query)


@routes.add("GET", "/v1/margin/deleveragings", Action.ACCOUNT_READ)
async def list_deleveragings(call: Call, query: HistoryQuery) -> Items[reports.DeleveragingReport]:
    """What was closed off the book because a liquidation failed, the account's or another's."""
    return await history(call, "deleveraging", call.caller.account, query)


@routes.add("GET", "/v1/margin/funding", Action.ACCOUNT_READ)
async def list_funding_payments(call: Call, query: HistoryQuery) -> Items[reports.FundingPayment]:
    """The funding that the account has paid and received."""
    return await history(call, "funding", call.caller.account, query)


@routes.add("GET", "/v1/margin/settlements", Action.ACCOUNT_READ)
async def list_settlement_payments(
    call: Call, query: HistoryQuery
) -> Items[reports.SettlementPayment]:
    """What expiry, exercise, assignment and daily settlement did to the account's positions."""
    return await history(call, "settlement", call.caller.account, query)


@routes.add("GET", "/v1/margin/obligations", Action.ACCOUNT_READ)
async def list_obligations(call: Call, query: ObligationQuery) -> Items[reports.ObligationReport]:
    """What the account must deliver or will receive. With `open`, only what is still due."""
    return await obligations(call, call.caller.account, query)


async def history(call: Call, topic: str, account: str | None, query: HistoryQuery) -> Items[Any]:
    """A topic is the name of the report in its stream message."""
    page = await call.venue.ask(
        MarginHistoryOf(topic, account, query.symbol, *query.span_ns(), **query.cursor())
    )
    return items(page, attrgetter(topic))


async def obligations(
    call: Call, account: str | None, query: ObligationQuery
) -> Items[reports.ObligationReport]:
    if not query.open:
        page = await call.venue.ask(MarginHistoryOf("obligation", account, **query.cursor()))
        return items(page, attrgetter("obligation"))
    owed = contract_queries.open_obligations(call.venue.state, account)
    markets = call.venue.markets
    return by_id(owed, query, lambda each: reports.obligation_report(each, markets[each.symbol]))


def by_id(
    table: Mapping[int, Stored], query: Paging, report: Callable[[Stored], Item]
) -> Items[Item]:
    """A page of live records, with the cursor that the store would give."""
    ids, after, size = iter(table), query.after, query.limit
    if after is not None:
        ids = filter(after.__gt__ if query.newest_first else after.__lt__, ids)
    found = nlargest(size + 1, ids) if query.newest_first else nsmallest(size + 1, ids)
    cursor = found[size - 1] if len(found) > size else None
    return items(Page([table[id] for id in found[:size]], cursor), report)
