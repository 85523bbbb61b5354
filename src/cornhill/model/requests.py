"""What a trader asks, in decimals, as every protocol and the library spell it."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Final

from msgspec import Meta, Struct

from cornhill.model.inputs import END
from cornhill.model.terms import (
    Capacity,
    OrderType,
    Peg,
    PegReference,
    Protection,
    SelfTrade,
    Side,
    TimeInForce,
)

MAX_WORD_LENGTH: Final = 64

Symbol = Annotated[str, Meta(max_length=MAX_WORD_LENGTH)]
Word = Annotated[str, Meta(min_length=1, max_length=MAX_WORD_LENGTH)]
ClientOrderId = Annotated[str, Meta(pattern=rf"^[^\x00-\x1f\x7f]{{1,{MAX_WORD_LENGTH}}}{END}")]


class ShapeRequest(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    """The terms that most orders leave out."""

    self_trade: SelfTrade | None = None
    expire_at: datetime | None = None
    display_quantity: Decimal | None = None
    hidden: bool = False
    trigger_price: Decimal | None = None
    peg: Peg | None = None
    peg_offset: Decimal | None = None
    peg_reference: PegReference | None = None
    bypass: bool = False
    price_protection: Protection | None = None
    cross_type: Word | None = None
    counterparty: Word | None = None
    capacity: Capacity = Capacity.AGENCY
    regulation_tag: Word | None = None
    isin: Word | None = None
    currency: Word | None = None
    reduce_only: bool = False


class OrderRequest(ShapeRequest, kw_only=True):
    """A new order. A market order takes no price; a peg's price is its limit."""

    symbol: Symbol
    side: Side
    type: OrderType = OrderType.LIMIT
    price: Decimal | None = None
    quantity: Decimal
    time_in_force: TimeInForce = TimeInForce.GTC
    client_order_id: ClientOrderId | None = None
    post_only: bool = False


class AmendRequest(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    """New terms for an order. The quantity is the total, fills included."""

    price: Decimal | None = None
    quantity: Decimal | None = None
    expire_at: datetime | None = None
