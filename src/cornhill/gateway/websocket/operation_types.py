"""What a client may ask over the private WebSocket, and the answers."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from cornhill.model.reports import Decision, FillReport, OrderReport, Problem
from cornhill.model.requests import AmendRequest, OrderRequest, Symbol

RequestId = Annotated[str, Meta(max_length=128)] | int


class PlaceOperation(OrderRequest, kw_only=True, tag_field="op", tag="place"):
    id: RequestId


class CheckOperation(OrderRequest, kw_only=True, tag_field="op", tag="check"):
    id: RequestId


class AmendOperation(AmendRequest, kw_only=True, tag_field="op", tag="amend"):
    id: RequestId
    order_id: str | int


class CancelOperation(Struct, forbid_unknown_fields=True, tag_field="op", tag="cancel"):
    id: RequestId
    order_id: str | int


class CancelAllOperation(Struct, forbid_unknown_fields=True, tag_field="op", tag="cancel_all"):
    id: RequestId
    symbol: Symbol | None = None


class DeadManOperation(Struct, forbid_unknown_fields=True, tag_field="op", tag="dead_man"):
    id: RequestId
    timeout: Decimal


class Identified(Struct):
    id: RequestId


class Answer(Struct, omit_defaults=True, gc=False):
    """An order with its fills, the `items` that a `cancel_all` ended, or an error."""

    id: str | int
    order: OrderReport | None = None
    fills: list[FillReport] | None = None
    items: list[OrderReport] | None = None
    error: Problem | None = None


class CheckAnswer(Decision, kw_only=True):
    id: str | int


class DeadManAnswer(Struct):
    id: str | int
    cancel_at: str | None


Operation = (
    PlaceOperation
    | AmendOperation
    | CancelOperation
    | CancelAllOperation
    | CheckOperation
    | DeadManOperation
)
