"""Matching in two moves: list whom an order would meet, then carry that out."""

from fractions import Fraction
from typing import NamedTuple

from cornhill.model.events import FEES, Trade
from cornhill.model.terms import OrderType, Reason, SelfTrade, Status, TimeInForce
from tests.support.slow_model.world import SlowOrder, share, to_lots, to_pips


class Meeting(NamedTuple):
    resting: SlowOrder
    quantity: Fraction
    is_own: bool


def match(world, order):
    """Trade an order that has passed the gate, then rest or cancel the remainder."""
    world.touch(order)
    plan = meetings(world, order)
    if order.terms.time_in_force is TimeInForce.FOK:
        if any(meeting.is_own for meeting in plan):
            return world.finish(order, Status.CANCELLED, Reason.SELF_TRADE)
        if sum(meeting.quantity for meeting in plan) < order.left:
            return world.finish(order, Status.CANCELLED, Reason.UNFILLED)

    for resting, quantity, is_own in plan:
        (_prevent if is_own else _trade)(world, order, resting, quantity)
    if order.status is not Status.OPEN:
        return None
    if not can_rest(order):
        return world.finish(order, Status.CANCELLED, Reason.UNFILLED)
    order.hold_per_unit = world.hold_per_unit(order)
    return world.take_turn(order)


def can_rest(order):
    return order.terms.type is OrderType.LIMIT and order.terms.time_in_force is TimeInForce.GTC


def named_mode(order):
    return order.terms.shape and order.terms.shape.self_trade


def is_through_band(market, is_buy, price, reference):
    if not market.band_bps or reference is None:
        return False
    beyond = price - reference if is_buy else reference - price
    return beyond > reference * share(market.band_bps)


def within_reach(world, order):
    """The resting orders at prices that `order` accepts, in the order in which they trade."""
    market = world.market_of(order)
    others = world.queue(market.symbol, not order.is_buy)
    if order.terms.type is OrderType.LIMIT:
        sign = 1 if order.is_buy else -1
        return [other for other in others if sign * other.price <= sign * order.price]
    reference = world.reference(market.symbol) or (others and others[0].price)
    return [o for o in others if not is_through_band(market, order.is_buy, o.price, reference)]


def meetings(world, order):
    plan, wanted, mode = [], order.left, named_mode(order)
    for resting in within_reach(world, order):
        is_own = resting.terms.account == order.terms.account
        plan.append(Meeting(resting, min(wanted, resting.left), is_own))
        if not is_own or mode is SelfTrade.DECREMENT:
            wanted -= plan[-1].quantity
        if wanted == 0 or (is_own and mode not in (SelfTrade.DECREMENT, SelfTrade.CANCEL_RESTING)):
            break
    return plan


def _prevent(world, incoming, resting, quantity):
    mode = named_mode(incoming) or SelfTrade.CANCEL_INCOMING
    victims = {
        SelfTrade.CANCEL_INCOMING: [incoming],
        SelfTrade.CANCEL_RESTING: [resting],
        SelfTrade.CANCEL_BOTH: [resting, incoming],
        SelfTrade.DECREMENT: [resting, incoming],
    }
    for order in victims[mode]:
        if mode is SelfTrade.DECREMENT and order.left > quantity:
            world.touch(order)
            order.quantity -= quantity
            order.reason = Reason.SELF_TRADE
        else:
            world.finish(order, Status.CANCELLED, Reason.SELF_TRADE)


def _trade(world, taker, maker, quantity):
    market = world.market_of(taker)
    value = maker.price * quantity
    taker_fee = world.fee(market, market.taker_fee_bps, value)
    maker_fee = world.fee(market, market.maker_fee_bps, value)
    if maker.is_buy:  # a rise in fees cannot take more than the order holds
        maker_fee = min(maker_fee, maker.hold_per_unit * quantity - value)

    world.touch(maker)
    world.prints.append((market.symbol, maker.price))
    world.report(
        Trade(
            id=len(world.prints),
            symbol=market.symbol,
            time_ns=world.now_ns,
            price_pips=to_pips(market, maker.price),
            quantity_lots=to_lots(market, quantity),
            value=world.units(value, market.quote),
            taker_side=taker.terms.side,
            taker_account=taker.terms.account,
            taker_order_id=taker.id,
            taker_fee=world.units(taker_fee, market.quote),
            maker_account=maker.terms.account,
            maker_order_id=maker.id,
            maker_fee=world.units(maker_fee, market.quote),
        )
    )
    buyer, seller = (taker, maker) if taker.is_buy else (maker, taker)
    world.pay(seller.terms.account, buyer.terms.account, market.base, quantity)
    world.pay(buyer.terms.account, seller.terms.account, market.quote, value)
    world.pay(taker.terms.account, FEES, market.quote, taker_fee)
    world.pay(maker.terms.account, FEES, market.quote, maker_fee)
    for order, fee in (taker, taker_fee), (maker, maker_fee):
        order.filled += quantity
        order.filled_value += value
        order.fees += fee
        world.spend(order, value)
    for order in maker, taker:
        if order.left == 0:
            world.finish(order, Status.FILLED, order.reason)
