"""Phases, the auction by trying every tick, and the prices that come from outside."""

from itertools import count, takewhile

from msgspec.structs import replace

from cornhill.model.codes import Code
from cornhill.model.records import MarketState
from cornhill.model.terms import Phase, Reason, Session, Status, TimeInForce
from tests.support.slow_model.gate import fits_limits
from tests.support.slow_model.matching import trade
from tests.support.slow_model.prices import is_on_grid
from tests.support.slow_model.world import ZERO, exact, refuse_if, to_pips

STRICTEST_FIRST = [Phase.CLOSED, Phase.HALTED, Phase.POSTPONED, Phase.PRE_OPEN, Phase.OPEN]


def set_phase(world, command):
    symbol, phase = command.symbol, command.phase
    refuse_if(symbol not in (None, *world.markets), Code.UNKNOWN_SYMBOL)
    is_market_halt = symbol is not None and phase is Phase.HALTED
    refuse_if(command.is_primary_halt and not is_market_halt, Code.WRONG_SETTING)
    if symbol is None:
        world.phase = phase
    for each in [symbol] if symbol else sorted(world.markets):
        for order in world.orders_of(each) if command.clear else []:
            world.cancel(order, Reason.CLEARED)
        own = {"phase": phase, "is_primary_halt": command.is_primary_halt} if symbol else {}
        _change(world, each, **own)


def follow_schedules(world, command):
    refuse_if(command.sessions.keys() - world.markets.keys(), Code.UNKNOWN_SYMBOL)
    for symbol, session in sorted(command.sessions.items()):
        own, is_over = world.states[symbol].phase, session in (Session.CLOSED, Session.HOLIDAY)
        if own is Phase.HALTED and is_over:
            expire_day_orders(world, symbol)
        if own is Phase.HALTED or (own is Phase.POSTPONED and not is_over):
            _change(world, symbol, session=session)
        else:
            phase = Phase.CLOSED if is_over else Phase(session.value)
            _change(world, symbol, phase=phase, session=session)


def relist(world, market, before):
    symbol = market.symbol
    if not market.outside_quotes:
        drop_quote(world, symbol)
    if before is None:
        phase = Phase.CLOSED if market.schedule else Phase.OPEN
        world.states[symbol] = MarketState(symbol, phase, _stricter(world, phase))
    elif before.schedule and not market.schedule:
        own = world.states[symbol].phase
        phase = own if own in (Phase.HALTED, Phase.POSTPONED) else Phase.OPEN
        _change(world, symbol, phase=phase, session=None)


def _stricter(world, own):
    return next(phase for phase in STRICTEST_FIRST if phase in (own, world.phase))


def _change(world, symbol, **changes):
    before = world.states[symbol]
    after = replace(before, **changes)
    was, now = before.trading, _stricter(world, after.phase)
    if now is Phase.OPEN or (was, now) == (Phase.PRE_OPEN, Phase.CLOSED):
        _auction(world, symbol)
    if now is Phase.CLOSED and was is not Phase.CLOSED:
        expire_day_orders(world, symbol)
        close_pips = to_pips(world.markets[symbol], world.reference(symbol) or ZERO)
        after = replace(after, close_pips=close_pips, close_trade_id=len(world.prints))
    if now is Phase.PRE_OPEN:
        for order in sorted(world.orders_of(symbol), key=lambda order: order.turn):
            if order.shape.peg and order.resting_at:
                world.rest(order, None)
    world.states[symbol] = replace(after, trading=now)
    if world.states[symbol] != before:
        world.stirred.append(symbol)


def expire_day_orders(world, symbol):
    for order in world.orders_of(symbol):
        if order.terms.time_in_force is TimeInForce.DAY:
            world.cancel(order, Reason.EXPIRED)


def auction_price(world, symbol):
    market, reference = world.markets[symbol], world.reference(symbol) or 0
    bids, asks = world.queue(symbol, True), world.queue(symbol, False)
    if not (bids and asks):
        return None

    def score(price):
        demand = sum(bid.left for bid in bids if bid.resting_at >= price)
        supply = sum(ask.left for ask in asks if ask.resting_at <= price)
        return -min(demand, supply), abs(demand - supply), abs(price - reference), price

    ticks = takewhile(bids[0].resting_at.__ge__, count(asks[0].resting_at, exact(market.tick)))
    return min((price for price in ticks if is_on_grid(market, price)), key=score, default=None)


def _cancel_unfit_sells(world, symbol, price):
    """Each sell that reserved less than this price must fit at it, with those ahead of it."""
    asks, unfit = world.queue(symbol, False), []
    reserved = [(ask, ask.credit_per_unit) for ask in asks]
    for ask in asks:
        if ask.credit_per_unit < price:
            if fits_limits(world, ask, price * ask.left, needs_slot=False):
                ask.credit_per_unit = price
            else:
                unfit.append(ask)
    for ask, credit_per_unit in reserved:
        ask.credit_per_unit = credit_per_unit
    for ask in unfit:
        world.cancel(ask, Code.ORDER_EXCEEDS_LIMIT)
    return unfit


def _auction(world, symbol):
    while (price := auction_price(world, symbol)) and _cancel_unfit_sells(world, symbol, price):
        pass
    if price is None:
        return
    bids = [bid for bid in world.queue(symbol, True) if bid.resting_at >= price]
    asks = [ask for ask in world.queue(symbol, False) if ask.resting_at <= price]
    displayed = [order for order in [*bids, *asks] if order.shown]
    while bids and asks:
        earlier, later = sorted([bids[0], asks[0]], key=lambda order: order.turn)
        quantity = min(earlier.left, later.left)
        trade(world, later, earlier, price, quantity)
        for order in earlier, later:
            order.shown = max(order.shown - quantity, ZERO)
            if not order.left:
                (bids if order.is_buy else asks).remove(order)
                world.finish(order, Status.FILLED, order.reason)
    for order in displayed:
        if order.left and not order.shown:
            world.rest(order, order.resting_at)


def set_previous_close(world, command):
    refuse_if(command.symbol not in world.markets, Code.UNKNOWN_SYMBOL)
    refuse_if(command.price_pips <= 0, Code.WRONG_PRICE)
    close = {"close_pips": command.price_pips, "close_trade_id": len(world.prints)}
    world.states[command.symbol] = replace(world.states[command.symbol], **close)


def set_outside_quote(world, command):
    quote = command.quote
    bid, ask = quote.bid_pips, quote.ask_pips
    refuse_if(quote.symbol not in world.markets, Code.UNKNOWN_SYMBOL)
    refuse_if(not world.markets[quote.symbol].outside_quotes, Code.WRONG_SETTING)
    refuse_if(bid < 0 or ask < 0 or (ask and bid > ask), Code.WRONG_PRICE)
    if not bid and not ask:
        drop_quote(world, quote.symbol)
        return
    refuse_if(quote.valid_until_ns <= world.now_ns, Code.WRONG_TIME_IN_FORCE)
    world.quotes[quote.symbol] = quote


def drop_quote(world, symbol):
    if world.quotes.pop(symbol, None):
        world.stirred.append(symbol)
