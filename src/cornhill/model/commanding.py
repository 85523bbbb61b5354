"""Requests to commands: decimals become pips and lots. Only structure is refused here."""

from datetime import datetime
from decimal import Decimal
from typing import Final, final

from msgspec.structs import astuple

from cornhill.model.codes import Code
from cornhill.model.contracts import FINE, FINE_DECIMALS
from cornhill.model.definition import Asset
from cornhill.model.errors import CornhillError
from cornhill.model.events import unknown_order
from cornhill.model.market import Market, smallest_unit
from cornhill.model.numbers import Unit, plain
from cornhill.model.orders import Amend, Place
from cornhill.model.refusals import refusal
from cornhill.model.requests import AmendRequest, OrderRequest, ShapeRequest
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, PegReference, TimeInForce
from cornhill.model.times import to_ns

_WHOLE: Final = Unit(Decimal(1))
"""Stands in for the units of a market that does not exist. The gate refuses the order anyway."""
_NO_SHAPE: Final = astuple(ShapeRequest())


def place_command(
    request: OrderRequest, account: str, connection: str, market: Market | None, session: str = ""
) -> Place:
    type, price, time_in_force = request.type, request.price, request.time_in_force
    if (type is OrderType.MARKET) != (price is None):
        raise refusal(Code.MALFORMED, "a market order takes no price, and every other needs one")

    grid, shape = _Grid(market), None
    price_pips = grid.pips(price, "price") or 0
    quantity_lots = grid.lots(request.quantity)
    if grid.off_price or grid.off_quantity or astuple(request)[: len(_NO_SHAPE)] != _NO_SHAPE:
        shape = _shape(request, grid)
    if time_in_force is TimeInForce.GTC:  # the default, which other terms overrule
        if shape is not None and shape.expire_ns is not None:
            time_in_force = TimeInForce.GTD
        elif type is OrderType.MARKET and (shape is None or shape.trigger_pips is None):
            time_in_force = TimeInForce.IOC
    return Place(
        account,
        connection,
        request.symbol if market is None else market.symbol,
        request.side,
        price_pips,
        quantity_lots,
        time_in_force,
        request.client_order_id or "",
        type,
        request.post_only,
        shape,
        session,
    )


def _shape(request: OrderRequest, grid: "_Grid") -> Shape:
    if request.peg is None and (request.peg_offset is not None or request.peg_reference):
        raise refusal(Code.MALFORMED, "peg_offset and peg_reference need a peg")
    display = request.display_quantity
    trigger_pips = grid.pips(request.trigger_price, "trigger_price")
    peg_offset_pips = grid.pips(request.peg_offset, "peg_offset") or 0
    return Shape(
        self_trade=request.self_trade,
        expire_ns=_expiry(request.expire_at),
        display_lots=None
        if display is None
        else _count(grid.lot, display, "display_quantity") or 0,
        hidden=request.hidden,
        trigger_pips=trigger_pips,
        peg=request.peg,
        peg_offset_pips=peg_offset_pips,
        peg_reference=request.peg_reference or PegReference.BOOK,
        bypass=request.bypass,
        protection=request.price_protection,
        cross_type=request.cross_type,
        counterparty=request.counterparty,
        capacity=request.capacity,
        regulation_tag=request.regulation_tag,
        isin=request.isin,
        currency=request.currency,
        reduce_only=request.reduce_only,
        off_grid_price=grid.off_price,
        off_grid_quantity=grid.off_quantity,
    )


def amend_command(
    request: AmendRequest, account: str, connection: str, order_id: int, market: Market | None
) -> Amend:
    quantity, expire_ns = request.quantity, _expiry(request.expire_at)
    if request.price is None and quantity is None and expire_ns is None:
        raise refusal(Code.MALFORMED, "an amend needs a price, a quantity or expire_at")
    grid, shape = _Grid(market), None
    price_pips = grid.pips(request.price, "price")
    quantity_lots = None if quantity is None else grid.lots(quantity)
    if grid.off_price or grid.off_quantity or expire_ns is not None:
        shape = Shape(
            expire_ns=expire_ns, off_grid_price=grid.off_price, off_grid_quantity=grid.off_quantity
        )
    return Amend(account, connection, order_id, price_pips, quantity_lots, shape)


@final
class _Grid:
    """Counts a request's numbers, noting any that fall between counts for the gate to refuse."""

    def __init__(self, market: Market | None) -> None:
        self.pip = _WHOLE if market is None else market.pip
        self.lot = _WHOLE if market is None else market.lot
        self.off_price = ""
        self.off_quantity = ""

    def pips(self, price: Decimal | None, name: str) -> int | None:
        if price is None:
            return None
        count = _count(self.pip, price, name)
        if count is None:
            self.off_price = plain(price)
        return count or 0

    def lots(self, quantity: Decimal) -> int:
        """Off the step, the whole lots in it: the rows on board lots come first, and need them."""
        count = _count(self.lot, quantity, "quantity")
        if count is None:
            self.off_quantity = plain(quantity)
            return self.lot.whole(quantity)
        return count


def _count(unit: Unit, number: Decimal, name: str) -> int | None:
    try:
        return unit.count(number, name)
    except CornhillError as error:
        raise refusal(Code.MALFORMED, str(error)) from None


def _expiry(expire_at: datetime | None) -> int | None:
    try:
        return None if expire_at is None else max(to_ns(expire_at, "expire_at"), 1)
    except CornhillError as error:
        raise refusal(Code.MALFORMED, str(error)) from None


def amount_units(amount: Decimal, name: str, assets: dict[str, Asset]) -> int:
    """An amount of the asset `name`, in its smallest unit."""
    asset = assets.get(name)
    if asset is None:
        raise refusal(Code.WRONG_SETTING, f"there is no asset {name}")
    units = _count(smallest_unit(asset), amount, "amount")
    if units is None:
        detail = f"{plain(amount)} is finer than the {asset.decimals} decimals of {name}"
        raise refusal(Code.WRONG_QUANTITY, detail)
    return units


def fine_units(value: Decimal, name: str) -> int:
    """An index's value, in units of 10^-12."""
    units = _count(FINE, value, name)
    if units is None:
        raise refusal(Code.WRONG_PRICE, f"{name} may have at most {FINE_DECIMALS} decimals")
    return units


def order_number(order_id: str | int) -> int:
    """An order's id as the core counts it. Anything that is not one names no order."""
    text = str(order_id)
    if len(text) > 18 or not text.isascii() or not text.isdigit():
        raise refusal(Code.UNKNOWN_ORDER, unknown_order(text[:40]).detail)
    return int(text)
