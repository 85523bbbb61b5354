"""What a trader asks, in decimals, as every protocol and the library spell it."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from cornhill.model.definition import END
from cornhill.model.terms import OrderType, SelfTrade, Side, TimeInForce

Symbol = Annotated[str, Meta(max_length=64)]
ClientOrderId = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,64}" + END)]


class OrderRequest(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    """A new order. A limit order needs a price, and a market order takes none."""

    symbol: Symbol
    side: Side
    type: OrderType = OrderType.LIMIT
    price: Decimal | None = None
    quantity: Decimal
    time_in_force: TimeInForce = TimeInForce.GTC
    client_order_id: ClientOrderId | None = None
    post_only: bool = False
    self_trade: SelfTrade | None = None


class AmendRequest(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    """New terms for an order. The quantity is the total, fills included."""

    price: Decimal | None = None
    quantity: Decimal | None = None
