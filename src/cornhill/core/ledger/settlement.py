"""The money side of a match: assets change hands, fees are paid and credit is spent."""

from cornhill.core.book.working import Seat
from cornhill.core.ledger.balances import pay
from cornhill.core.step import Step
from cornhill.model.events import Order, Trade
from cornhill.model.numbers import product
from cornhill.model.terms import Side


def settle(
    step: Step, taker: Order, taker_seat: Seat, maker: Order, maker_seat: Seat, lots: int
) -> None:
    """Trade `lots` at the maker's price. The caller has released the maker's hold on them."""
    book = taker_seat.book
    market = book.market
    value = product(market.lot_value(maker.price_pips), lots)
    taker_fee = market.taker_fee.rounded_up(value)
    maker_fee = market.maker_fee.rounded_up(value)
    if maker.terms.side is Side.BUY:
        buyer, seller = maker_seat, taker_seat
        # If fees rose while the order rested, it pays no more than it was made to hold.
        maker_fee = min(maker_fee, product(maker.lot_hold, lots) - value)
    else:
        buyer, seller = taker_seat, maker_seat

    step.trade_id += 1
    trade = Trade(
        step.trade_id,
        market.symbol,
        step.time_ns,
        maker.price_pips,
        lots,
        value,
        taker.terms.side,
        taker.terms.account,
        taker.id,
        taker_fee,
        maker.terms.account,
        maker.id,
        maker_fee,
    )
    step.events.append(trade)
    book.last_trade = trade

    pay(step, seller.base, buyer.base, product(market.lot_size, lots))
    pay(step, buyer.quote, seller.quote, value)
    pay(step, taker_seat.quote, book.fees, taker_fee)
    pay(step, maker_seat.quote, book.fees, maker_fee)
    _fill(step, taker, taker_seat, trade, taker_fee)
    _fill(step, maker, maker_seat, trade, maker_fee)


def _fill(step: Step, order: Order, seat: Seat, trade: Trade, fee: int) -> None:
    order.filled_lots += trade.quantity_lots
    order.filled_value += trade.value
    order.fees += fee
    seat.line.spend(step, trade.value)
