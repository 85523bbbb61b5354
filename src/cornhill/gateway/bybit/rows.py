"""Our reports in Bybit's words. Numbers and times are text, and what does not exist is empty."""

from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any, Final

from cornhill.gateway.bybit.instruments import Category, Instrument
from cornhill.model.contracts import FINE, ONE
from cornhill.model.events import Trade
from cornhill.model.reports import FillReport, OrderReport, PriceLevel
from cornhill.model.terms import Liquidity, OrderType, Side, Status, TimeInForce
from cornhill.model.times import to_ns

Row = dict[str, Any]

MILLISECOND_NS: Final = 1_000_000
RISES: Final = 1
FALLS: Final = 2
"""A stop's `triggerDirection`."""

_TIMES_IN_FORCE: Final = {TimeInForce.IOC: "IOC", TimeInForce.FOK: "FOK"}


def order_row(order: OrderReport, instrument: Instrument) -> Row:
    qty, filled = instrument.qty(order.quantity), instrument.qty(order.filled)
    is_stop = order.trigger_price is not None
    time_in_force = _TIMES_IN_FORCE.get(order.time_in_force, "GTC")
    row = {
        "category": instrument.category,
        "symbol": instrument.name,
        "orderId": order.id,
        "orderLinkId": order.client_order_id or "",
        "side": side_word(order.side),
        "orderType": _type(order),
        "timeInForce": "PostOnly" if order.post_only else time_in_force,
        "price": order.price or "",
        "qty": qty,
        "leavesQty": instrument.qty(order.remaining),
        "cumExecQty": filled,
        "cumExecValue": order.filled_value,
        "cumExecFee": order.fees,
        "cumFeeDetail": {instrument.market.quote: order.fees},
        "avgPrice": ratio(order.filled_value, filled),
        "orderStatus": order_status(order),
        "cancelType": order.reason or "UNKNOWN",
        "stopOrderType": "Stop" if is_stop else "",
        "triggerPrice": order.trigger_price or "",
        "triggerDirection": trigger_direction(order.side) if is_stop else 0,
        "triggerBy": trigger_source(instrument) if is_stop else "",
        "reduceOnly": order.reduce_only,
        "positionIdx": 0,
        "createdTime": str(text_ms(order.created_at)),
        "updatedTime": str(text_ms(order.updated_at)),
    }
    return row | kind_marks(instrument.category)


def kind_marks(category: Category) -> Row:
    """ccxt tells a contract's order from a spot market's of the same name by `tpslMode`."""
    return {"marketUnit": "baseCoin"} if category == "spot" else {"tpslMode": ""}


def order_status(order: OrderReport) -> str:
    """Never `PartiallyFilledCanceled`, which ccxt reads as filled."""
    match order.status:
        case Status.WAITING:
            return "Untriggered"
        case Status.OPEN:
            return "New" if order.filled == "0" else "PartiallyFilled"
        case Status.FILLED:
            return "Filled"
        case _:
            return "Cancelled"


def execution_row(fill: FillReport, order: OrderReport, instrument: Instrument) -> Row:
    market, is_maker = instrument.market, fill.liquidity is Liquidity.MAKER
    value = market.lots(fill.quantity) * market.lot_value(market.pips(fill.price))
    return {
        "category": instrument.category,
        "symbol": instrument.name,
        "execId": fill.trade_id,
        "execType": "BustTrade" if order.liquidation else "Trade",
        "orderId": order.id,
        "orderLinkId": order.client_order_id or "",
        "orderType": _type(order),
        "orderPrice": order.price or "",
        "orderQty": instrument.qty(order.quantity),
        "side": side_word(fill.side),
        "execPrice": fill.price,
        "execQty": instrument.qty(fill.quantity),
        "execValue": market.quote_unit.text(value),
        "execFee": fill.fee,
        "feeCurrency": market.quote,
        "feeCoin": market.quote,  # without it, ccxt takes a spot buyer's fee to be in the base
        "isMaker": is_maker,
        "execTime": str(text_ms(fill.time)),
    }


def traded_qty(trade: Trade, instrument: Instrument) -> str:
    """A split since the trade has changed the size of its lots, but not its value."""
    market = instrument.market
    if trade.value == trade.quantity_lots * market.lot_value(trade.price_pips):
        return instrument.size.text(trade.quantity_lots)
    return ratio(market.quote_unit.text(trade.value), market.pip.text(trade.price_pips))


def level_rows(levels: list[PriceLevel], instrument: Instrument) -> list[PriceLevel]:
    return [(price, instrument.qty(quantity)) for price, quantity in levels]


def side_word(side: Side) -> str:
    return "Buy" if side is Side.BUY else "Sell"


def trigger_direction(side: Side) -> int:
    return RISES if side is Side.BUY else FALLS


def trigger_source(instrument: Instrument) -> str:
    return "MarkPrice" if instrument.market.is_contract else "LastPrice"


def max_leverage(instrument: Instrument) -> str:
    return ratio(10_000, instrument.brackets[0].initial_margin_bps)


def ratio(dividend: str | int | Decimal | Fraction, divisor: str | int | Decimal) -> str:
    """To 12 decimals, for display; empty for a division by zero."""
    exact = Fraction(divisor)
    return FINE.text(round(Fraction(dividend) * ONE / exact)) if exact else ""


def text_ms(time: str) -> int:
    return to_ns(datetime.fromisoformat(time)) // MILLISECOND_NS


def _type(order: OrderReport) -> str:
    return "Market" if order.type is OrderType.MARKET else "Limit"
