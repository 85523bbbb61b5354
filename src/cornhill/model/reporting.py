"""Events to reports: pips, lots and units become decimal text."""

from cornhill.model.entries import Event
from cornhill.model.events import Order, Rejected, Trade, Unchanged
from cornhill.model.market import Market
from cornhill.model.refusals import Refusal, problem_report
from cornhill.model.reports import FillReport, OrderReport, Result, TradeReport
from cornhill.model.shape import Shape
from cornhill.model.terms import Liquidity, opposite
from cornhill.model.times import to_text


def outcome(events: list[Event], markets: dict[str, Market]) -> Result:
    """What an `accepted` place, amend or cancel did to its own order."""
    order = own_order(events)
    market = markets[order.terms.symbol]
    fills = [
        fill_report(event, event.maker_order_id == order.id, market)
        for event in events
        if isinstance(event, Trade)
        and (event.taker_order_id == order.id or event.maker_order_id == order.id)
    ]
    return Result(order_report(order, market), fills)


def own_order(events: list[Event]) -> Order:
    """Of a place, amend or cancel that was accepted. Its event is always the first."""
    first = events[0]
    order = first.order if isinstance(first, Unchanged) else first
    assert isinstance(order, Order)
    return order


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
    report = OrderReport(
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
    if terms.shape is not None:
        _add_shape(report, order, terms.shape, market)
    return report


def _add_shape(report: OrderReport, order: Order, shape: Shape, market: Market) -> None:
    report.hidden = shape.hidden
    report.cross_type = shape.cross_type
    report.counterparty = shape.counterparty
    report.reduce_only = shape.reduce_only
    report.liquidation = shape.liquidation or None
    if order.expire_ns:
        report.expire_at = to_text(order.expire_ns)
    if shape.display_lots is not None:
        report.display_quantity = market.lot.text(shape.display_lots)
    if shape.trigger_pips is not None:
        report.trigger_price = market.pip.text(shape.trigger_pips)
    if shape.peg is not None:
        report.peg = shape.peg
        report.pegged_price = market.pip.text(order.book_pips) if order.book_pips else None


def fill_report(trade: Trade, is_maker: bool, market: Market) -> FillReport:
    return FillReport(
        str(trade.id),
        str(trade.maker_order_id if is_maker else trade.taker_order_id),
        trade.symbol,
        opposite(trade.taker_side) if is_maker else trade.taker_side,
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
