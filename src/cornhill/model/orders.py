"""The commands that place, amend and cancel an order.

Prices are in pips and quantities in lots: see `Market`. A command never changes once built.
"""

from typing import Any, ClassVar, final

from mypy_extensions import mypyc_attr

from cornhill.model.json_writer import JsonWriter
from cornhill.model.message import Message
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Side, TimeInForce


@final
@mypyc_attr(acyclic=True)
class Place(Message):
    """A new order. A market order's price is 0."""

    FIELDS: ClassVar[dict[str, Any]] = {
        "account": str,
        "connection": str,
        "symbol": str,
        "side": Side,
        "price_pips": int,
        "quantity_lots": int,
        "time_in_force": TimeInForce,
        "client_order_id": str,
        "type": OrderType,
        "post_only": bool,
        "shape": Shape,
        "session": str,
    }

    def __init__(
        self,
        account: str,
        connection: str,
        symbol: str,
        side: Side,
        price_pips: int,
        quantity_lots: int,
        time_in_force: TimeInForce = TimeInForce.GTC,
        client_order_id: str = "",
        type: OrderType = OrderType.LIMIT,
        post_only: bool = False,
        shape: Shape | None = None,
        session: str = "",
    ) -> None:
        self.account = account
        self.connection = connection
        self.symbol = symbol
        self.side = side
        self.price_pips = price_pips
        self.quantity_lots = quantity_lots
        self.time_in_force = time_in_force
        self.client_order_id = client_order_id
        self.type = type
        self.post_only = post_only
        self.shape = shape
        self.session = session  # if set, the order is cancelled when that session ends

    def write(self, out: JsonWriter) -> None:
        out.text(self.account)
        out.text(self.connection)
        out.text(self.symbol)
        out.text(self.side)
        out.integer(self.price_pips)
        out.integer(self.quantity_lots)
        out.text(self.time_in_force)
        out.text(self.client_order_id)
        out.text(self.type)
        out.value(self.post_only)
        out.value(self.shape)
        out.text(self.session)

    @property
    def is_immediate(self) -> bool:
        """Whether it never rests in the book."""
        tif = self.time_in_force
        return tif is TimeInForce.IOC or tif is TimeInForce.FOK or self.type is OrderType.MARKET

    @property
    def is_reduce_only(self) -> bool:
        return self.shape is not None and self.shape.reduce_only

    @property
    def is_liquidation(self) -> bool:
        return self.shape is not None and self.shape.liquidation != ""

    def repeats(self, original: "Place") -> bool:
        """Whether this is a retry of `original`, which may have come by another connection."""
        return all(
            getattr(self, name) == getattr(original, name)
            for name in self.FIELDS
            if name not in ("connection", "session")
        )


@final
@mypyc_attr(acyclic=True)
class Amend(Message):
    """Changes an order. None keeps a term, and the quantity is the total, fills included.

    Of `shape`, only the expiry and the numbers off the grid count.
    """

    FIELDS: ClassVar[dict[str, Any]] = {
        "account": str,
        "connection": str,
        "order_id": int,
        "price_pips": int,
        "quantity_lots": int,
        "shape": Shape,
    }

    def __init__(
        self,
        account: str,
        connection: str,
        order_id: int,
        price_pips: int | None = None,
        quantity_lots: int | None = None,
        shape: Shape | None = None,
    ) -> None:
        self.account = account
        self.connection = connection
        self.order_id = order_id
        self.price_pips = price_pips
        self.quantity_lots = quantity_lots
        self.shape = shape

    def write(self, out: JsonWriter) -> None:
        out.text(self.account)
        out.text(self.connection)
        out.integer(self.order_id)
        out.value(self.price_pips)
        out.value(self.quantity_lots)
        out.value(self.shape)


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Cancel(Message):
    FIELDS: ClassVar[dict[str, Any]] = {"account": str, "connection": str, "order_id": int}

    def __init__(self, account: str, connection: str, order_id: int) -> None:
        self.account = account
        self.connection = connection
        self.order_id = order_id

    def write(self, out: JsonWriter) -> None:
        out.text(self.account)
        out.text(self.connection)
        out.integer(self.order_id)
