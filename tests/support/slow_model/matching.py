"""Matching in two moves: list whom an order would meet, then carry that out."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from cornhill.model.events import FEES, Trade
from cornhill.model.terms import Protection, Reason, SelfTrade, Side, Status, TimeInForce
from tests.support.slow_model.prices import protected_price, within_reach, working_price
from tests.support.slow_model.world import SlowOrder, from_lots, pay, to_lots, to_pips


class Meeting(NamedTuple):
    resting: SlowOrder
    quantity: Fraction
    is_own: bool


def match(world, order):
    """Trade an order that has passed the gate, then rest or cancel the remainder."""
    world.touch(order)
    price, plan = working_price(world, order), meetings(world, order)
    if order.terms.time_in_force is TimeInForce.FOK:
        if any(meeting.is_own for meeting in plan):
            return world.cancel(order, Reason.SELF_TRADE)
        if sum(meeting.quantity for meeting in plan) < order.left:
            return world.cancel(order, Reason.UNFILLED)
    if order.terms.post_only and plan:
        return world.cancel(order, Reason.POST_ONLY)

    for resting, quantity, is_own in plan:
        if is_own:
            prevent(world, order, resting)
        else:
            _take(world, order, resting, quantity)
    return _leave_remainder(world, order, price) if order.status is Status.OPEN else None


def meetings(world, order):
    """Plays the sweep out on copies of the resting orders."""
    market, mode = world.market_of(order), order.shape.self_trade
    line = [
        (o, replace(o)) for o in within_reach(world, order) if o.shown or not order.shape.bypass
    ]
    plan, wanted = [], order.left
    while line and wanted:
        resting, copy = line.pop(0)
        is_own = resting.terms.account == order.terms.account
        quantity = min(wanted, copy.left if is_own else copy.shown or copy.left)
        plan.append(Meeting(resting, quantity, is_own))
        if is_own and mode not in (SelfTrade.DECREMENT, SelfTrade.CANCEL_RESTING):
            break
        if not is_own or mode is SelfTrade.DECREMENT:
            wanted -= quantity
        copy.filled += quantity
        if wanted and copy.left and not is_own and not order.shape.bypass:
            copy.shown = min(copy.left, from_lots(market, copy.shape.display_lots))
            ahead = [o for _, o in line if o.shown and o.resting_at == copy.resting_at]
            line.insert(len(ahead), (resting, copy))
    return plan


def prevent(world, incoming, resting):
    mode = incoming.shape.self_trade or SelfTrade.CANCEL_INCOMING
    overlap = min(incoming.left, resting.left)
    victims = {
        SelfTrade.CANCEL_INCOMING: [incoming],
        SelfTrade.CANCEL_RESTING: [resting],
        SelfTrade.CANCEL_BOTH: [resting, incoming],
        SelfTrade.DECREMENT: [resting, incoming],
    }
    for order in victims[mode]:
        if mode is SelfTrade.DECREMENT and order.left > overlap:
            reduce(world, order, order.quantity - overlap)
            order.reason = Reason.SELF_TRADE
        else:
            world.cancel(order, Reason.SELF_TRADE)


def reduce(world, order, quantity):
    world.touch(order)
    order.quantity = quantity
    order.shown = min(order.shown, order.left)


def _take(world, taker, maker, quantity):
    trade(world, taker, maker, maker.resting_at, quantity)
    if not maker.left:
        world.finish(maker, Status.FILLED, maker.reason)
    elif maker.shown == quantity:
        world.rest(maker, maker.resting_at)
    elif maker.shown:
        maker.shown -= quantity
    if not taker.left:
        world.finish(taker, Status.FILLED, taker.reason)


def _leave_remainder(world, order, price):
    safe = protected_price(world, order)
    if not order.can_rest:
        world.cancel(order, Reason.UNFILLED)
    elif safe is None:
        world.rest(order, price)
    elif order.shape.protection is Protection.CANCEL or safe <= 0:
        world.cancel(order, Reason.PRICE_PROTECTION)
    else:
        order.price = order.credit_per_unit = safe
        order.hold_per_unit = world.hold_per_unit(order, safe)
        world.rest(order, safe)


def trade(world, taker, maker, price, quantity):
    market, value = world.market_of(taker), price * quantity
    taker_fee = _fee(world, taker, market.taker_fee_bps, price, quantity)
    maker_fee = max(_fee(world, maker, market.maker_fee_bps, price, quantity), -taker_fee)

    world.touch(taker)
    world.touch(maker)
    world.prints.append((market.symbol, price))
    world.report(
        Trade(
            id=len(world.prints),
            symbol=market.symbol,
            time_ns=world.now_ns,
            price_pips=to_pips(market, price),
            quantity_lots=to_lots(market, quantity),
            value=world.units(value, market.quote),
            taker_side=Side.BUY if taker.is_buy else Side.SELL,
            taker_account=taker.terms.account,
            taker_order_id=taker.id,
            taker_fee=world.units(taker_fee, market.quote),
            maker_account=maker.terms.account,
            maker_order_id=maker.id,
            maker_fee=world.units(maker_fee, market.quote),
        )
    )
    balances = world.on_credit if market.settlement == "credit" else world.cash
    buyer, seller = (taker, maker) if taker.is_buy else (maker, taker)
    pay(balances, seller.terms.account, buyer.terms.account, market.base, quantity)
    pay(balances, buyer.terms.account, seller.terms.account, market.quote, value)
    for order, fee in (taker, taker_fee), (maker, maker_fee):
        pay(balances, order.terms.account, FEES, market.quote, fee)
        order.filled += quantity
        order.filled_value += value
        order.fees += fee
        for scope in world.scopes(order.terms.account, order.terms.connection):
            world.spent[(*scope, market.quote)] += value


def _fee(world, order, bps, price, quantity):
    """A rise in fees cannot take more than a buy holds."""
    fee = world.fee(world.market_of(order), bps, price * quantity)
    if order.is_buy and order.hold_per_unit:
        return min(fee, (order.hold_per_unit - price) * quantity)
    return fee
