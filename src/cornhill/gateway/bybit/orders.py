"""Placing, amending and cancelling. What our orders cannot express is refused, never bent."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Final, Literal

from msgspec import Meta, field

from cornhill.gateway.bybit.calls import Call, Choice, OfMarket
from cornhill.gateway.bybit.codes import as_refusal
from cornhill.gateway.bybit.instruments import Instrument
from cornhill.gateway.bybit.rows import Row, trigger_direction, trigger_source
from cornhill.gateway.rest.routing import Routes
from cornhill.model.codes import Code
from cornhill.model.entries import Event
from cornhill.model.errors import CornhillError
from cornhill.model.events import Order
from cornhill.model.inputs import END
from cornhill.model.numbers import bounded
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reporting import order_report, own_order
from cornhill.model.reports import OrderReport
from cornhill.model.requests import AmendRequest, OrderRequest
from cornhill.model.terms import OrderType, SelfTrade, Side, Status, TimeInForce
from cornhill.store.queries import OrdersOf
from cornhill.venue import queries

MAX_SIZING_LEVELS: Final = 1_000
"""How deep into the book an order in the quote currency is sized."""

LinkId = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{0,64}" + END)]
OrderFilter = Literal["Order", "StopOrder", "tpslOrder"]

_TIMES_IN_FORCE: Final = {"IOC": TimeInForce.IOC, "FOK": TimeInForce.FOK}
_SELF_TRADE: Final = {
    "CancelMaker": SelfTrade.CANCEL_RESTING,
    "CancelTaker": SelfTrade.CANCEL_INCOMING,
    "CancelBoth": SelfTrade.CANCEL_BOTH,
}
_ONLY_STOPS: Final = "a stop here buys on a rise or sells on a fall: take profit by a limit order"
_NO_ATTACHMENTS: Final = (
    "there is no attached or trailing stop: place a reduceOnly order with a triggerPrice"
)

routes = Routes()


class Terms(OfMarket, kw_only=True):
    order_link_id: LinkId = ""
    price: Decimal | None = None
    trigger_price: Decimal | None = None
    take_profit: Decimal | None = None
    stop_loss: Decimal | None = None


class NewOrder(Terms, kw_only=True, forbid_unknown_fields=True):
    side: Literal["Buy", "Sell"]
    order_type: Literal["Limit", "Market"]
    qty: Decimal
    time_in_force: Literal["GTC", "IOC", "FOK", "PostOnly"] = "GTC"
    market_unit: Literal["baseCoin", "quoteCoin"] | None = None
    trigger_direction: Literal[0, 1, 2] = 0
    trigger_by: Literal["LastPrice", "MarkPrice", "IndexPrice"] | None = None
    order_filter: OrderFilter | None = None
    reduce_only: bool = False
    smp_type: Literal["None", "CancelMaker", "CancelTaker", "CancelBoth"] = "None"
    # Features that we lack may be named, if only to turn them off.
    close_on_trigger: bool = False
    is_leverage: Literal[0] = 0
    position_idx: Literal[0] = 0
    freqtrades_position_idx: Literal[0] = field(default=0, name="position_idx")


class Amendment(Terms, kw_only=True):
    order_id: str = ""
    qty: Decimal | None = None
    order_iv: Decimal | None = None


class Cancellation(OfMarket, kw_only=True):
    order_id: str = ""
    order_link_id: LinkId = ""


class Sweep(Choice, kw_only=True, forbid_unknown_fields=True):
    order_filter: OrderFilter | None = None


@routes.add("POST", "/v5/order/create", Action.ORDERS_WRITE)
def place_order(call: Call, body: NewOrder) -> Row:
    try:
        request = _order_request(call, body)
    except CornhillError as error:
        raise call.desk.unreadable(call.caller, as_refusal(error)) from None
    return _receipt(call.desk.submit_place(call.caller, request, ""))


@routes.add("POST", "/v5/order/amend", Action.ORDERS_WRITE)
async def amend_order(call: Call, body: Amendment) -> Row:
    instrument, order = await _target(call, body)
    stop = order_report(order, instrument.market).trigger_price
    if body.take_profit or body.stop_loss:
        raise refusal(Code.WRONG_ORDER_TYPE, _NO_ATTACHMENTS)
    trigger = body.trigger_price and bounded(body.trigger_price, "triggerPrice")
    if body.order_iv is not None or trigger not in (None, Decimal(stop or 0)):
        detail = "only price and qty can change: cancel the order and place another"
        raise refusal(Code.WRONG_ORDER_TYPE, detail)
    quantity = None if body.qty is None else instrument.quantity(body.qty)
    try:
        request = AmendRequest(price=body.price, quantity=quantity)
        return _receipt(call.desk.submit_amend(call.caller, order.id, request))
    except Refusal as refused:
        raise await call.desk.explain(call.caller, order.id, refused) from None


@routes.add("POST", "/v5/order/cancel", Action.ORDERS_WRITE)
async def cancel_order(call: Call, body: Cancellation) -> Row:
    _, order = await _target(call, body)
    try:
        return _receipt(call.desk.submit_cancel(call.caller, order.id))
    except Refusal as refused:
        raise await call.desk.explain(call.caller, order.id, refused) from None


@routes.add("POST", "/v5/order/cancel-all", Action.ORDERS_WRITE)
def cancel_all(call: Call, body: Sweep) -> Row:
    """By as few commands as can spare the rest. On spot, stops are spared unless asked for."""
    desk, caller, chosen = call.desk, call.caller, call.chosen(body)
    kind = body.order_filter or ("Order" if body.category == "spot" else None)
    call.venue.now_ns()
    working = list(queries.working_orders(call.venue.state, caller.account))
    wanted = [each for each in working if each.terms.symbol in chosen and is_of_kind(each, kind)]
    totals = Counter(each.terms.symbol for each in working)
    counts = Counter(each.terms.symbol for each in wanted)
    whole: list[str | None] = [symbol for symbol in counts if counts[symbol] == totals[symbol]]
    cancelled: list[OrderReport] = []
    try:
        for symbol in [None] if counts == totals else whole:
            cancelled += desk.cancel_all(caller, symbol)
        for order in wanted:
            if counts[order.terms.symbol] < totals[order.terms.symbol]:
                cancelled.append(desk.cancel(caller, order.id).order)
    except Refusal as refused:
        detail = f"{refused.problem.detail}; {len(cancelled)} of {len(wanted)} were cancelled"
        raise refusal(refused.problem.code, detail) from None
    return {"list": [_ids(each.id, each.client_order_id) for each in cancelled], "success": "1"}


@routes.add("POST", "/v5/position/trading-stop", Action.ORDERS_WRITE)
def set_trading_stop(call: Call, body: OfMarket) -> Row:
    raise refusal(Code.WRONG_ORDER_TYPE, _NO_ATTACHMENTS)


def is_of_kind(order: Order, kind: OrderFilter | None) -> bool:
    """A stop that has triggered, and rests on the book, is of both kinds."""
    is_stop = order.terms.shape is not None and order.terms.shape.trigger_pips is not None
    if kind == "Order":
        return not is_stop or order.status is Status.OPEN
    return kind is None or is_stop


async def find_order(call: Call, order_id: str, link_id: str) -> Order:
    """Any that the account ever had, by either id. Of several with a link id, the last."""
    if order_id or not link_id:
        return await call.desk.find(call.caller, order_id)
    account = call.caller.account
    if order := queries.order_by_client_id(call.venue.state, account, link_id):
        return order
    stored = OrdersOf(account, client_order_id=link_id, limit=1, newest_first=True)
    for order in (await call.venue.ask(stored)).items:
        return order
    raise refusal(Code.UNKNOWN_ORDER, f"this account has no order with the orderLinkId {link_id}")


async def _target(call: Call, body: Amendment | Cancellation) -> tuple[Instrument, Order]:
    try:
        instrument = call.instruments.named(body.category, body.symbol)
        if not body.order_id and not body.order_link_id:
            raise refusal(Code.MALFORMED, "give an orderId or an orderLinkId")
        order = await find_order(call, body.order_id, body.order_link_id)
        if order.terms.symbol != instrument.symbol:
            raise refusal(Code.UNKNOWN_ORDER, f"order {order.id} is not in {instrument.name}")
    except Refusal:
        caller = call.caller  # a miss costs a token too, as it does over REST
        call.desk.take_token(caller, caller.orders if type(body) is Amendment else caller.cancels)
        raise
    return instrument, order


def _order_request(call: Call, body: NewOrder) -> OrderRequest:
    instrument = call.instruments.named(body.category, body.symbol)
    call.rights.require(Action.ORDERS_WRITE, instrument.symbol)  # before its book is looked at
    side, is_market = Side.BUY if body.side == "Buy" else Side.SELL, body.order_type == "Market"
    if body.take_profit or body.stop_loss or body.close_on_trigger:
        raise refusal(Code.WRONG_ORDER_TYPE, _NO_ATTACHMENTS)
    if body.trigger_price is not None:
        _check_stop(call, body, side, instrument)
    elif body.trigger_direction or body.order_filter not in (None, "Order"):
        raise refusal(Code.MALFORMED, "a stop needs a triggerPrice")
    unit = body.market_unit or ("quoteCoin" if side is Side.BUY else "baseCoin")
    if is_market and body.category == "spot" and unit == "quoteCoin":
        quantity = _quantity_worth(call, body, side, instrument)
    else:
        quantity = instrument.quantity(body.qty)
    return OrderRequest(
        symbol=instrument.symbol,
        side=side,
        type=OrderType.MARKET if is_market else OrderType.LIMIT,
        price=None if is_market else body.price,
        quantity=quantity,
        time_in_force=_TIMES_IN_FORCE.get(body.time_in_force, TimeInForce.GTC),
        client_order_id=body.order_link_id or None,
        post_only=body.time_in_force == "PostOnly",
        trigger_price=body.trigger_price,
        reduce_only=body.reduce_only,
        self_trade=_SELF_TRADE.get(body.smp_type),
    )


def _check_stop(call: Call, body: NewOrder, side: Side, instrument: Instrument) -> None:
    source, state = trigger_source(instrument), call.venue.state
    if body.trigger_by not in (None, source):
        detail = f"a stop in {instrument.name} follows {source}: set triggerBy to that"
        raise refusal(Code.WRONG_ORDER_TYPE, detail)
    if body.trigger_direction:
        if body.trigger_direction != trigger_direction(side):
            raise refusal(Code.WRONG_ORDER_TYPE, _ONLY_STOPS)
        return
    if instrument.market.is_contract:
        raise refusal(Code.MALFORMED, "a stop needs a triggerDirection: 1 to buy, 2 to sell")
    # A spot stop waits for the price to come from where it is. A retry is the core's to answer.
    last = state.books[instrument.symbol].last_trade
    if last and not queries.order_by_client_id(state, call.caller.account, body.order_link_id):
        price = Decimal(instrument.market.pip.text(last.price_pips))
        trigger = bounded(body.trigger_price or Decimal(0), "triggerPrice")
        if trigger < price if side is Side.BUY else trigger > price:
            raise refusal(Code.WRONG_ORDER_TYPE, f"it is past the last price, and {_ONLY_STOPS}")


def _quantity_worth(call: Call, body: NewOrder, side: Side, instrument: Instrument) -> Decimal:
    """As much of the displayed book as `qty` of the quote is worth, before fees."""
    market, left, lots = instrument.market, Fraction(bounded(body.qty, "qty")), 0
    if body.trigger_price is not None:
        raise refusal(Code.WRONG_ORDER_TYPE, "a stop is sized in the base: set marketUnit baseCoin")
    call.venue.now_ns()  # so that no order counts which is due to expire
    book = call.venue.publisher.market_data.feeds[market.symbol].book(MAX_SIZING_LEVELS)
    for price, quantity in book.asks if side is Side.BUY else book.bids:
        lot_value, shown = Fraction(price) * market.size, market.lots(quantity)
        taken = min(left // lot_value, shown)
        lots, left = lots + taken, left - taken * lot_value
        if taken < shown:
            break
    if lots <= 0:
        detail = f"the displayed book has no step to trade for {body.qty} {market.quote}"
        raise refusal(Code.WRONG_QUANTITY, detail)
    return Decimal(market.lot.text(lots))


def _receipt(events: list[Event]) -> Row:
    """Bybit answers with the ids alone, so no report is made."""
    order = own_order(events)
    return _ids(str(order.id), order.terms.client_order_id)


def _ids(order_id: str, link_id: str | None) -> Row:
    return {"orderId": order_id, "orderLinkId": link_id or ""}
