"""Which prices are valid, and which an order would accept just now."""

from cornhill.model.terms import Peg, PegReference
from tests.support.slow_model.world import exact, from_pips, share


def is_on_grid(market, price):
    ticks = [band.tick for band in market.tick_bands if price >= exact(band.from_price)]
    return price % exact([market.tick, *ticks][-1]) == 0


def to_grid(market, price, sign):
    """The first valid price from here, going the less generous way."""
    while not is_on_grid(market, price):
        price -= sign * from_pips(market, 1)
    return price


def is_through_band(market, sign, price, reference):
    if not market.band_bps or reference is None:
        return False
    return sign * (price - reference) > reference * share(market.band_bps)


def best_displayed(world, symbol, is_bid, with_pegs=True):
    shown = [o for o in world.queue(symbol, is_bid) if o.shown and (with_pegs or not o.shape.peg)]
    return shown[0].resting_at if shown else None


def within_reach(world, order):
    """The resting orders at prices that `order` accepts, in the order in which they trade."""
    market, sign = world.market_of(order), order.sign
    others = world.queue(market.symbol, not order.is_buy)
    if order.is_market:
        reference = world.reference(market.symbol) or (others and others[0].resting_at)
        others = [o for o in others if not is_through_band(market, sign, o.resting_at, reference)]
    else:
        limit = working_price(world, order)
        others = [o for o in others if limit and sign * o.resting_at <= sign * limit]
    is_protected = order.shape.protection and not order.shape.peg
    outside = is_protected and world.outside(market.symbol, not order.is_buy)
    return [o for o in others if not outside or sign * o.resting_at <= sign * outside]


def working_price(world, order):
    """Its limit or, for a peg, where it belongs; None for a peg with nothing to follow."""
    if not order.shape.peg:
        return order.price
    price = _followed(world, order)
    if price is None or price <= 0:
        return None
    return min(price, order.price) if order.is_buy else max(price, order.price)


def _followed(world, order):
    market, shape, sign = world.market_of(order), order.shape, order.sign
    same, other = (
        world.outside(market.symbol, is_bid)
        if shape.peg_reference is PegReference.OUTSIDE
        else best_displayed(world, market.symbol, is_bid, with_pegs=False)
        for is_bid in (order.is_buy, not order.is_buy)
    )
    if shape.peg is not Peg.MIDPOINT:
        best = same if shape.peg is Peg.PRIMARY else other
        return best and to_grid(market, best + from_pips(market, shape.peg_offset_pips), sign)
    if not (same and other):
        return None
    half_tick = from_pips(market, 1)
    middle = sign * (sign * (same + other) / 2 // half_tick) * half_tick
    least = half_tick * exact(market.step)
    return (
        middle if least == world.rounded_up(least, market.quote) else to_grid(market, middle, sign)
    )


def protected_price(world, order):
    """The best price short of the outside quote if `order` would lock or cross it, else None."""
    market, sign = world.market_of(order), order.sign
    outside = world.outside(market.symbol, not order.is_buy)
    if not order.shape.protection or not outside or sign * order.price < sign * outside:
        return None
    return to_grid(market, outside - sign * from_pips(market, 1), sign)
