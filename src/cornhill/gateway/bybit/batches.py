"""Several orders, amendments or cancellations in one request.

Each is handled as if it had come alone: it takes its own token, and stands or falls by itself.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Final, NamedTuple

from msgspec import Meta, Raw

from cornhill.gateway.bybit import orders
from cornhill.gateway.bybit.calls import Call, Fields
from cornhill.gateway.bybit.codes import as_refusal, ret_code
from cornhill.gateway.bybit.instruments import Category
from cornhill.gateway.bybit.rows import Row, kind_marks
from cornhill.gateway.messages import encode, reader
from cornhill.gateway.rest.routing import Routes
from cornhill.model.errors import CornhillError
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal

MAX_BATCH: Final = 100

routes = Routes()

_read_order: Final = reader(orders.NewOrder)
_read_amendment: Final = reader(orders.Amendment)
_read_cancellation: Final = reader(orders.Cancellation)


class Batch(Fields, kw_only=True, forbid_unknown_fields=True):
    category: Category
    request: Annotated[list[dict[str, Raw]], Meta(min_length=1, max_length=MAX_BATCH)]


class Outcomes(NamedTuple):
    """An answer's `result` and `retExtInfo`, whose lists are in the request's order."""

    receipts: Row
    verdicts: Row


@routes.add("POST", "/v5/order/create-batch", Action.ORDERS_WRITE)
async def place_batch(call: Call, body: Batch) -> Outcomes:
    async def place(call: Call, order: orders.NewOrder) -> Row:
        return orders.place_order(call, order)

    return await _each(call, body, _read_order, place)


@routes.add("POST", "/v5/order/amend-batch", Action.ORDERS_WRITE)
async def amend_batch(call: Call, body: Batch) -> Outcomes:
    return await _each(call, body, _read_amendment, orders.amend_order)


@routes.add("POST", "/v5/order/cancel-batch", Action.ORDERS_WRITE)
async def cancel_batch(call: Call, body: Batch) -> Outcomes:
    return await _each(call, body, _read_cancellation, orders.cancel_order)


async def _each(
    call: Call,
    batch: Batch,
    read: Callable[[bytes], Any],
    handle: Callable[[Call, Any], Awaitable[Row]],
) -> Outcomes:
    """The commands run in order, in one turn: only an item that will be refused asks the store."""

    async def run(item: dict[str, Raw]) -> Row:
        try:
            fields = read(encode({"category": batch.category} | item))
        except Refusal as refused:
            return _refused(call, call.desk.unreadable(call.caller, refused))
        about = {"category": fields.category, "symbol": fields.symbol[:200]}
        about |= kind_marks(fields.category)
        try:
            return about | await handle(call, fields) | {"code": 0, "msg": "OK"}
        except CornhillError as error:
            return about | _refused(call, as_refusal(error)) | {"orderLinkId": fields.order_link_id}

    rows = await asyncio.gather(*map(run, batch.request))
    verdicts = [{"code": row["code"], "msg": row["msg"]} for row in rows]
    return Outcomes({"list": rows}, {"list": verdicts})


def _refused(call: Call, refused: Refusal) -> Row:
    """The verdict is in the row too, since ccxt looks nowhere else for a cancellation's."""
    call.desk.told(refused)
    return {"orderId": "", "orderLinkId": "", "code": ret_code(refused), "msg": str(refused)}
