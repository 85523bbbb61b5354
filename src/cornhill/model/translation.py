"""Requests to commands, and events to reports: the one place where decimals meet integers."""

from decimal import Decimal
from typing import Final

from mypy_extensions import mypyc_attr

from cornhill.model.codes import Code
from cornhill.model.definition import Asset
from cornhill.model.entries import Event
from cornhill.model.errors import CornhillError
from cornhill.model.events import Order, Rejected, Trade, Unchanged, unknown_order
from cornhill.model.market import Market, smallest_unit
from cornhill.model.numbers import Unit, bounded, plain
from cornhill.model.orders import Amend, Place
from cornhill.model.reports import (
    FillReport,
    Liquidity,
    MarketReport,
    OrderReport,
    Problem,
    Result,
    TradeReport,
)
from cornhill.model.requests import AmendRequest, OrderRequest
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Side, TimeInForce
from cornhill.model.times import to_text

_WHOLE: Final = Unit(Decimal(1))
"""Stands in for the units of a market that does not exist. The gate refuses the order anyway."""


@mypyc_attr(native_class=False)
class Refusal(CornhillError):
    """A request was turned down, and changed nothing. `problem` says why."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{problem.code}: {problem.detail}")
        self.problem = problem


def refusal(code: Code, detail: str) -> Refusal:
    return Refusal(problem_report(code, detail))


def problem_report(code: Code, detail: str, order: OrderReport | None = None) -> Problem:
    return Problem(code.meaning, code.status, code, detail, code.number, order)


# Requests to commands.


def place_command(
    request: OrderRequest, account: str, connection: str, market: Market | None
) -> Place:
    type, price, time_in_force = request.type, request.price, request.time_in_force
    if type is OrderType.MARKET:
        if price is not None:
            raise refusal(Code.MALFORMED, "a market order takes no price")
        if time_in_force is TimeInForce.GTC:
            time_in_force = TimeInForce.IOC
    elif price is None:
        raise refusal(Code.MALFORMED, "a limit order needs a price")

    grid = _Grid(market)
    price_pips = 0 if price is None else grid.pips(price, "price")
    quantity_lots = grid.lots(request.quantity, "quantity")
    shape = None
    if request.self_trade is not None or grid.off_price or grid.off_quantity:
        shape = Shape(request.self_trade, grid.off_price, grid.off_quantity)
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
    )


def amend_command(
    request: AmendRequest, account: str, connection: str, order_id: int, market: Market | None
) -> Amend:
    price, quantity = request.price, request.quantity
    if price is None and quantity is None:
        raise refusal(Code.MALFORMED, "an amend needs a price or a quantity")
    grid = _Grid(market)
    price_pips = None if price is None else grid.pips(price, "price")
    quantity_lots = None if quantity is None else grid.lots(quantity, "quantity")
    shape = None
    if grid.off_price or grid.off_quantity:
        shape = Shape(off_grid_price=grid.off_price, off_grid_quantity=grid.off_quantity)
    return Amend(account, connection, order_id, price_pips, quantity_lots, shape)


class _Grid:
    """Counts a request's numbers, noting any that fall between counts for the gate to refuse."""

    def __init__(self, market: Market | None) -> None:
        self.market = market
        self.off_price = ""
        self.off_quantity = ""

    def pips(self, number: Decimal, name: str) -> int:
        count = _count(_WHOLE if self.market is None else self.market.pip, number, name)
        if count is None:
            self.off_price = plain(number)
        return count or 0

    def lots(self, number: Decimal, name: str) -> int:
        count = _count(_WHOLE if self.market is None else self.market.lot, number, name)
        if count is None:
            self.off_quantity = plain(number)
        return count or 0


def _count(unit: Unit, number: Decimal, name: str) -> int | None:
    try:
        return unit.count(bounded(number, name))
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


def order_number(order_id: str | int) -> int:
    """An order's id as the core counts it. Anything that is not one names no order."""
    text = str(order_id)
    if len(text) > 18 or not text.isascii() or not text.isdigit():
        raise refusal(Code.UNKNOWN_ORDER, unknown_order(text[:40]).detail)
    return int(text)


# Events to reports.


def outcome(events: list[Event], markets: dict[str, Market]) -> Result:
    """What a place, amend or cancel did to its own order, whose event is always the first."""
    first = events[0]
    if isinstance(first, Rejected):
        raise rejection(first, markets)
    order = first.order if isinstance(first, Unchanged) else first
    assert isinstance(order, Order)
    market = markets[order.terms.symbol]
    fills = [
        fill_report(event, event.maker_order_id == order.id, market)
        for event in events
        if isinstance(event, Trade)
        and (event.taker_order_id == order.id or event.maker_order_id == order.id)
    ]
    return Result(order_report(order, market), fills)


def accepted(events: list[Event], markets: dict[str, Market]) -> list[Event]:
    """The events of any command, unless it was rejected."""
    if events and isinstance(events[0], Rejected):
        raise rejection(events[0], markets)
    return events


def rejection(rejected: Rejected, markets: dict[str, Market]) -> Refusal:
    order = rejected.order
    report = None if order is None else order_report(order, markets[order.terms.symbol])
    return Refusal(problem_report(rejected.code, rejected.detail, report))


def order_reports(events: list[Event], markets: dict[str, Market]) -> list[OrderReport]:
    return [order_report(e, markets[e.terms.symbol]) for e in events if isinstance(e, Order)]


def order_report(order: Order, market: Market) -> OrderReport:
    terms = order.terms
    return OrderReport(
        str(order.id),
        terms.client_order_id or None,
        terms.symbol,
        terms.side,
        terms.type,
        terms.time_in_force,
        terms.post_only,
        market.pip.text(order.price_pips) if order.price_pips else None,
        market.lot.text(order.quantity_lots),
        market.lot.text(order.filled_lots),
        market.lot.text(order.remaining_lots),
        market.quote_unit.text(order.filled_value),
        market.quote_unit.text(order.fees),
        order.status,
        order.reason,
        to_text(order.created_ns),
        to_text(order.updated_ns),
    )


def fill_report(trade: Trade, is_maker: bool, market: Market) -> FillReport:
    side = trade.taker_side
    if is_maker:
        side = Side.SELL if side is Side.BUY else Side.BUY
    return FillReport(
        str(trade.id),
        str(trade.maker_order_id if is_maker else trade.taker_order_id),
        trade.symbol,
        side,
        market.pip.text(trade.price_pips),
        market.lot.text(trade.quantity_lots),
        market.quote_unit.text(trade.maker_fee if is_maker else trade.taker_fee),
        Liquidity.MAKER if is_maker else Liquidity.TAKER,
        to_text(trade.time_ns),
    )


def trade_report(trade: Trade, market: Market) -> TradeReport:
    return TradeReport(
        str(trade.id),
        trade.symbol,
        market.pip.text(trade.price_pips),
        market.lot.text(trade.quantity_lots),
        trade.taker_side,
        to_text(trade.time_ns),
    )


def market_report(market: Market) -> MarketReport:
    listing = market.listing
    return MarketReport(
        symbol=listing.symbol,
        kind=listing.kind,
        base=listing.base,
        quote=listing.quote,
        tick=plain(listing.tick),
        step=plain(listing.step),
        max_quantity=None if listing.max_quantity is None else plain(listing.max_quantity),
        maker_fee_bps=plain(listing.maker_fee_bps),
        taker_fee_bps=plain(listing.taker_fee_bps),
        band_bps=plain(listing.band_bps),
    )
