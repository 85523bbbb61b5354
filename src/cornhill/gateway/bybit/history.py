"""An account's orders and executions, newest first."""

from decimal import Decimal
from itertools import islice
from typing import Literal

from cornhill.gateway.bybit.calls import Call, Paging, Period
from cornhill.gateway.bybit.orders import LinkId, OrderFilter, find_order, is_of_kind
from cornhill.gateway.bybit.rows import (
    MILLISECOND_NS,
    Row,
    execution_row,
    order_row,
    order_status,
    text_ms,
    traded_qty,
)
from cornhill.gateway.rest.routing import Routes
from cornhill.model.codes import Code
from cornhill.model.events import Order
from cornhill.model.numbers import plain
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal
from cornhill.model.reporting import fill_report, order_report
from cornhill.model.reports import OrderReport
from cornhill.model.streams import FundingMessage
from cornhill.store.queries import Fill, FillsOf, MarginHistoryOf, OrdersOf, Page
from cornhill.venue import queries

routes = Routes()


class OfOrder(Period, kw_only=True):
    order_id: str = ""
    order_link_id: LinkId = ""

    @property
    def names_one(self) -> bool:
        return bool(self.order_id or self.order_link_id)


class OrderQuery(OfOrder, kw_only=True):
    order_filter: OrderFilter | None = None
    order_status: Literal["Filled", "Cancelled"] | None = None
    open_only: Literal[0, 1] = 0
    """Despite its name, 1 asks for those that have finished."""


class ExecutionQuery(OfOrder, kw_only=True):
    exec_type: Literal["Trade", "Funding"] = "Trade"


@routes.add("GET", "/v5/order/realtime", Action.ORDERS_READ)
async def list_working(call: Call, query: OrderQuery) -> Row:
    """An id finds a finished order too."""
    if query.open_only:
        return await list_finished(call, query)
    if query.names_one:
        return _orders(call, query, Page(await _named(call, query), None))
    chosen, kind = call.chosen(query), query.order_filter
    working = queries.working_orders(call.venue.state, call.caller.account, None, query.after, True)
    wanted = (each for each in working if each.terms.symbol in chosen and is_of_kind(each, kind))
    found = list(islice(wanted, query.limit + 1))
    next = found[-2].id if len(found) > query.limit else None
    return _orders(call, query, Page(found[: query.limit], next))


@routes.add("GET", "/v5/order/history", Action.ORDERS_READ)
async def list_finished(call: Call, query: OrderQuery) -> Row:
    chosen = call.chosen(query)

    def is_wanted(order: Order) -> bool:
        return (
            order.terms.symbol in chosen
            and not order.is_working
            and is_of_kind(order, query.order_filter)
            and query.order_status in (None, order_status(_report(call, order)))
        )

    if query.names_one:
        return _orders(call, query, Page(list(filter(is_wanted, await _named(call, query))), None))
    stored = OrdersOf(call.caller.account, next(iter(chosen)) if query.symbol else None)
    page = await query.scan(call, stored, is_wanted, lambda order: (order.id, order.created_ns))
    return _orders(call, query, page)


@routes.add("GET", "/v5/execution/list", Action.ORDERS_READ)
async def list_executions(call: Call, query: ExecutionQuery) -> Row:
    if query.exec_type == "Funding":
        return await _funding(call, query)
    chosen, order_id = call.chosen(query), None
    if query.names_one:
        if not (named := await _named(call, query)):
            return query.page([])
        order_id = named[0].id
    stored = FillsOf(call.caller.account, next(iter(chosen)) if query.symbol else None, order_id)
    page = await query.scan(call, stored, lambda fill: fill.trade.symbol in chosen, _fill_key)
    rows: list[Row] = []
    orders: dict[str, OrderReport] = {}
    for each in page.items:
        instrument = chosen[each.trade.symbol]
        fill = fill_report(each.trade, each.is_maker, instrument.market)
        if fill.order_id not in orders:
            orders[fill.order_id] = _report(call, await call.desk.find(call.caller, fill.order_id))
        value = instrument.market.quote_unit.text(each.trade.value)
        as_traded = {"execQty": traded_qty(each.trade, instrument), "execValue": value}
        rows.append(execution_row(fill, orders[fill.order_id], instrument) | as_traded)
    return query.page(rows, page.next)


async def _funding(call: Call, query: ExecutionQuery) -> Row:
    """Bybit shows a payment as an execution whose fee is what the account paid."""
    call.rights.require(Action.ACCOUNT_READ)
    chosen = call.chosen(query)
    stored = MarginHistoryOf(
        "funding",
        call.caller.account,
        next(iter(chosen)) if query.symbol else None,
        query.start_time * MILLISECOND_NS,
        query.end_time * MILLISECOND_NS,
        after=query.after,
        limit=query.limit,
        newest_first=True,
    )
    page = await call.venue.ask(stored)
    payments = [each.funding for each in page.items if isinstance(each, FundingMessage)]
    rows = (
        {
            "symbol": chosen[each.symbol].name,
            "execId": f"{chosen[each.symbol].name}-{text_ms(each.time)}",
            "execType": "Funding",
            "side": "Sell" if each.quantity.startswith("-") else "Buy",
            "execQty": chosen[each.symbol].qty(each.quantity.removeprefix("-")),
            "execPrice": each.mark_price,
            "execFee": plain(Decimal(each.amount).copy_negate()),
            "feeRate": each.rate,
            "feeCurrency": each.currency,
            "execTime": str(text_ms(each.time)),
        }
        for each in payments
        if each.symbol in chosen
    )
    return query.page(rows, page.next)


async def _named(call: Call, query: OfOrder) -> list[Order]:
    """The order that an id names, if it is in a chosen market. A miss is no error."""
    try:
        order = await find_order(call, query.order_id, query.order_link_id)
    except Refusal as refused:
        if refused.problem.code is not Code.UNKNOWN_ORDER:
            raise
        return []
    return [order] if order.terms.symbol in call.chosen(query) else []


def _fill_key(fill: Fill) -> tuple[int, int]:
    """The store numbers a trade's two sides so."""
    return 2 * fill.trade.id + fill.is_maker, fill.trade.time_ns


def _orders(call: Call, query: Paging, page: Page[Order]) -> Row:
    rows = (order_row(_report(call, e), call.instruments.of(e.terms.symbol)) for e in page.items)
    return query.page(rows, page.next)


def _report(call: Call, order: Order) -> OrderReport:
    return order_report(order, call.venue.markets[order.terms.symbol])
