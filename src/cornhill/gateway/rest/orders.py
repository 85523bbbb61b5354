"""Placing, amending, cancelling and finding orders."""

from decimal import Decimal
from itertools import islice
from typing import Annotated, Literal

from msgspec import Meta, Raw

from cornhill.gateway.messages import reader
from cornhill.gateway.rest.routing import Call, Fields, Items, Paging, Routes, items
from cornhill.model.events import Order
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal
from cornhill.model.reporting import order_report
from cornhill.model.reports import (
    BatchItem,
    DeadManReport,
    Decision,
    OrderReport,
    Result,
)
from cornhill.model.requests import AmendRequest, ClientOrderId, OrderRequest, Symbol
from cornhill.model.terms import Status
from cornhill.store.queries import OrdersOf, Page
from cornhill.venue import queries

MAX_BATCH = 10_000

routes = Routes()

_read_order = reader(OrderRequest)


class Batch(Fields, kw_only=True):
    orders: Annotated[
        list[Annotated[Raw, Meta(extra_json_schema={"$ref": "#/components/schemas/OrderRequest"})]],
        Meta(max_length=MAX_BATCH),
    ]


class OfSymbol(Fields, kw_only=True):
    symbol: Symbol | None = None


class OrderQuery(Paging, kw_only=True):
    symbol: Symbol | None = None
    status: Literal["waiting", "open", "filled", "cancelled", "expired", "all"] | None = None
    client_order_id: ClientOrderId | None = None


class DeadManRequest(Fields, kw_only=True):
    """In seconds. 0 turns the timer off."""

    timeout: Decimal


@routes.add("POST", "/v1/orders", Action.ORDERS_WRITE)
def place_order(call: Call, body: OrderRequest) -> Result:
    """Place an order. Sending a `client_order_id` again returns the original as it stands."""
    return call.desk.place(call.caller, body)


@routes.add("POST", "/v1/orders/check", Action.ORDERS_WRITE)
def check_order(call: Call, body: OrderRequest) -> Decision:
    """The gate's decision on an order, with nothing changed. It refuses as placing would."""
    return call.desk.check(call.caller, body)


@routes.add("POST", "/v1/orders/batch", Action.ORDERS_WRITE)
def place_batch(call: Call, body: Batch) -> Items[BatchItem]:
    """Place orders one after another. Each stands or falls alone."""
    return Items([_place_item(call, order) for order in body.orders])


def _place_item(call: Call, order: Raw) -> BatchItem:
    try:
        request = _read_order(order)
    except Refusal as refused:
        return BatchItem(error=call.desk.told(call.desk.unreadable(call.caller, refused)))
    try:
        result = call.desk.place(call.caller, request)
    except Refusal as refused:
        return BatchItem(error=call.desk.told(refused))
    return BatchItem(result.order, result.fills)


@routes.add("PATCH", "/v1/orders/{id}", Action.ORDERS_WRITE)
async def amend_order(call: Call, id: str, body: AmendRequest) -> Result:
    """Change an order. Only a pure reduction keeps its place in the queue."""
    try:
        return call.desk.amend(call.caller, id, body)
    except Refusal as refused:
        raise await call.desk.explain(call.caller, id, refused) from None


@routes.add("DELETE", "/v1/orders/{id}", Action.ORDERS_WRITE)
async def cancel_order(call: Call, id: str) -> Result:
    """Cancel an order."""
    try:
        return call.desk.cancel(call.caller, id)
    except Refusal as refused:
        raise await call.desk.explain(call.caller, id, refused) from None


@routes.add("DELETE", "/v1/orders", Action.ORDERS_WRITE)
def cancel_all(call: Call, query: OfSymbol) -> Items[OrderReport]:
    """Cancel all of the account's orders, or those in one market."""
    return Items(call.desk.cancel_all(call.caller, query.symbol))


@routes.add("POST", "/v1/dead-man", Action.ORDERS_WRITE)
def set_dead_man(call: Call, body: DeadManRequest) -> DeadManReport:
    """Cancel all of the account's orders after `timeout`, unless this is sent again first."""
    return DeadManReport(call.desk.set_dead_man(call.caller, body.timeout))


@routes.add("GET", "/v1/orders/{id}", Action.ORDERS_READ)
async def get_order(call: Call, id: str) -> OrderReport:
    """Any order that the account ever had."""
    return _report(call, await call.desk.find(call.caller, id))


@routes.add("GET", "/v1/orders", Action.ORDERS_READ)
async def list_orders(call: Call, query: OrderQuery) -> Items[OrderReport]:
    """Open orders and waiting stops, unless `status` or `client_order_id` asks for others."""
    account = call.caller.account
    if query.status in ("open", "waiting") or not (query.status or query.client_order_id):
        page = _working(call, query)
    elif (known := _remembered(call, query)) is not None:
        page = Page([known], None)
    else:
        status = None if query.status in (None, "all") else Status(query.status)
        page = await call.venue.ask(
            OrdersOf(account, query.symbol, status, query.client_order_id, **query.cursor())
        )
    return items(page, lambda order: _report(call, order))


def _working(call: Call, query: OrderQuery) -> Page[Order]:
    state, account = call.venue.state, call.caller.account
    orders = queries.working_orders(state, account, query.symbol, query.after, query.newest_first)
    if query.status == "waiting":
        orders = (order for order in orders if order.status is Status.WAITING)
    if query.client_order_id is not None:
        orders = (order for order in orders if order.terms.client_order_id == query.client_order_id)
    found = list(islice(orders, query.limit + 1))
    return Page(found[: query.limit], found[-2].id if len(found) > query.limit else None)


def _remembered(call: Call, query: OrderQuery) -> Order | None:
    """A client that lost a reply finds its order even while the store is down."""
    if query.client_order_id is None or query.symbol or query.status or query.after is not None:
        return None
    return queries.order_by_client_id(call.venue.state, call.caller.account, query.client_order_id)


def _report(call: Call, order: Order) -> OrderReport:
    return order_report(order, call.venue.markets[order.terms.symbol])
