"""The money side of a match: assets change hands, fees are paid and credit is spent."""

from cornhill.core.book.working import Working
from cornhill.core.ledger.balances import pay
from cornhill.core.margin import positions
from cornhill.core.step import Step
from cornhill.model.events import Order, Trade
from cornhill.model.market import Market
from cornhill.model.numbers import Rate, product
from cornhill.model.terms import PostingKind, Side


def settle(step: Step, taker: Working, maker: Working, price_pips: int, lots: int) -> None:
    """Trade `lots`. The caller has revised both orders, and released any hold on those lots."""
    incoming, resting, book = taker.order, maker.order, taker.seat.book
    market = book.market
    value = product(market.lot_value(price_pips), lots)
    taker_fee, maker_fee = fees(incoming, resting, market, value, lots)
    is_buy = incoming.terms.side is Side.BUY

    step.trade_id += 1
    trade = Trade(
        step.trade_id,
        market.symbol,
        step.time_ns,
        price_pips,
        lots,
        value,
        Side.BUY if is_buy else Side.SELL,
        incoming.terms.account,
        incoming.id,
        taker_fee,
        resting.terms.account,
        resting.id,
        maker_fee,
    )
    step.events.append(trade)
    book.set_last_trade(trade)

    if market.is_contract:
        _clear(step, taker, trade, taker_fee)
        _clear(step, maker, trade, maker_fee)
    else:
        buyer, seller = (taker.seat, maker.seat) if is_buy else (maker.seat, taker.seat)
        pay(step, seller.base, buyer.base, product(market.lot_size, lots), market.is_credit)
        pay(step, buyer.quote, seller.quote, value, market.is_credit)
        pay(step, taker.seat.quote, book.fees, taker_fee, market.is_credit)
        pay(step, maker.seat.quote, book.fees, maker_fee, market.is_credit)
    _fill(step, taker, trade, taker_fee)
    _fill(step, maker, trade, maker_fee)


def _clear(step: Step, working: Working, trade: Trade, fee: int) -> None:
    holding, book = working.holding, working.seat.book
    lot_value = book.market.lot_value(trade.price_pips)
    positions.fill(step, holding, working.signed(trade.quantity_lots), lot_value)
    positions.post(step, holding.wallet.purse, book.fees, fee, PostingKind.FEE, trade.symbol)


def fees(taker: Order, maker: Order, market: Market, value: int, lots: int) -> tuple[int, int]:
    """A rebate never exceeds the taker's fee, and a liquidation pays none."""
    taker_fee = 0 if taker.terms.is_liquidation else _fee(taker, market.taker_fee, value, lots)
    return taker_fee, max(_fee(maker, market.maker_fee, value, lots), -taker_fee)


def _fee(order: Order, rate: Rate, value: int, lots: int) -> int:
    """If fees rose while a buy was working, it pays no more than it was made to hold."""
    fee = rate.rounded_up(value)
    if order.lot_hold and order.terms.side is Side.BUY:
        return min(fee, product(order.lot_hold, lots) - value)
    return fee


def _fill(step: Step, working: Working, trade: Trade, fee: int) -> None:
    order = working.order
    order.filled_lots += trade.quantity_lots
    order.filled_value += trade.value
    order.fees += fee
    if not order.terms.is_reduce_only:
        working.seat.line.spend(step, trade.value)
