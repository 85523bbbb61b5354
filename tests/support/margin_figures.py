"""Margin as the rules state it, in fractions, from the stored records alone."""

from collections import defaultdict
from fractions import Fraction
from functools import cached_property
from math import ceil

from cornhill.model.events import Balance, Order, Position
from cornhill.model.margin import MarginModel, MarginTerms
from cornhill.model.scenarios import PORTFOLIO, SPAN
from cornhill.model.terms import Phase, Side, Status
from cornhill.model.times import to_ns
from tests.support.readings import Figures

FINE = Fraction(1, 10**12)
BPS = Fraction(1, 10_000)


def wallets(records, time_ns, earlier):
    """Every wallet with a position or an order in a contract, by owner and currency.

    One of `earlier` whose every input is the same is not worked out again.
    """
    found, held = defaultdict(dict), defaultdict(int)

    def leg(account, symbol):
        terms = records.get(("margin_terms", account)) or MarginTerms(account=account)
        owner = f"{account}:{symbol}" if terms.model is MarginModel.ISOLATED else account
        legs = found[owner, records["market", symbol].quote]
        return legs.get(symbol) or legs.setdefault(symbol, Leg(records, symbol, terms, time_ns))

    for record in records.values():
        if isinstance(record, Position):
            leg(record.account, record.symbol).hold(record)
        elif isinstance(record, Order) and record.is_working:
            terms, listing = record.terms, records["market", record.terms.symbol]
            if listing.kind == "spot":
                asset = listing.quote if terms.side is Side.BUY else listing.base
                held[terms.account, asset] += record.lot_hold * record.remaining_lots
            else:
                leg(terms.account, terms.symbol).work(record)
    balances = [each for each in records.values() if isinstance(each, Balance)]
    cash = {(each.account, each.asset): each.total - each.credit for each in balances}
    new = {key: Wallet(cash.get(key, 0) - held[key], [*found[key].values()]) for key in found}
    return new | {
        key: old for key, old in earlier.items() if key in new and old.inputs == new[key].inputs
    }


class Wallet:
    def __init__(self, cash, legs):
        self.cash, self.legs = cash, legs
        self.positions = [leg for leg in legs if leg.lots]
        self.inputs = cash, [leg.inputs for leg in legs]

    @cached_property
    def figures(self):
        equity = self.cash + sum(leg.value for leg in self.positions)
        if self.legs[0].is_scenario:
            indices = {leg.listing.index for leg in self.legs}
            groups = [[leg for leg in self.legs if leg.listing.index == each] for each in indices]
            parts = [(*_scenario(legs, False), _scenario(legs, True)[1]) for legs in groups]
        else:
            parts = [leg.standard() for leg in self.legs]
        maintenance, initial, required = map(sum, zip(*parts, strict=True))
        required += sum(leg.order_cost(order) for leg in self.legs for order in leg.orders)
        gains = sum(max(leg.value, 0) for leg in self.positions if not leg.is_option)
        spare = max(0, min(self.cash, equity - gains - required))
        return Figures(equity, maintenance, initial, required, spare)


class Leg:
    """A position and its orders. Prices are in the currency, and amounts in its smallest unit."""

    def __init__(self, records, symbol, terms, time_ns):
        listing = self.listing = records["market", symbol]
        self.terms, self.risk = terms, records.get(("option_risk", symbol))
        self.is_option = listing.kind == "option"
        self.is_scenario = terms.model in (MarginModel.SPAN, MarginModel.PORTFOLIO)
        index = records["index_value", listing.index]
        self.index = index.value * FINE
        self.can_trade = (
            time_ns < index.valid_until_ns
            and records["market_state", symbol].trading is Phase.OPEN
            and (listing.expiry is None or time_ns < to_ns(listing.expiry))
        )
        self.tick = Fraction(listing.tick)
        mark = records["option_mark" if self.is_option else "mark", symbol]
        self.mark = mark.price_pips * self.tick / 2
        decimals = records["asset", listing.quote].decimals
        self.size = Fraction(listing.step * listing.multiplier) * 10**decimals
        self.lots = self.value = self.buys = self.sells = 0
        self.orders = []
        self.inputs = [listing, terms, self.risk, self.index, self.mark, self.can_trade]

    def hold(self, position):
        self.inputs.append(position)
        self.lots = position.lots
        self.value = self.lots * self.size * self.mark - (0 if self.is_option else position.cost)

    def work(self, order):
        if order.status is Status.OPEN and not order.terms.is_reduce_only:
            self.inputs.append(order)
            self.orders.append(order)
            if order.terms.side is Side.BUY:
                self.buys += order.remaining_lots
            else:
                self.sells += order.remaining_lots

    def order_cost(self, order):
        price, is_buy = order.price_pips * self.tick / 2, order.terms.side is Side.BUY
        loss = max(0, price - self.mark if is_buy else self.mark - price)
        if is_buy and self.is_option and not self.is_scenario:
            loss = price
        bps = Fraction(max(self.listing.maker_fee_bps, self.listing.taker_fee_bps))
        return order.remaining_lots * (loss * self.size + ceil(price * self.size * bps * BPS))

    def standard(self):
        """Maintenance margin, initial margin, and that with its orders."""
        if not self.is_option:
            worst = max(abs(self.lots + self.buys), abs(self.lots - self.sells))
            return (*self._bracketed(self.lots), self._bracketed(worst)[1])
        held = (self.value, self.value) if self.lots >= 0 else self._short(-self.lots)
        return (*held, held[1] + self._short(max(0, self.sells - max(self.lots, 0)))[1])

    def _short(self, lots):
        index, strike = self.index, Fraction(self.listing.strike)
        out = max(0, strike - index if self.listing.right == "call" else index - strike)
        maintenance = Fraction("0.075") * max(index, self.mark)
        initial = max(Fraction("0.15") * index - out, index / 10, maintenance)
        return ceil(maintenance * lots * self.size), ceil(initial * lots * self.size)

    def _bracketed(self, lots):
        terms, left, start = self.terms, abs(lots) * self.size * self.mark, 0
        leverage = terms.leverage.get(self.listing.symbol)
        least = max(Fraction(terms.initial_margin_bps), 1 / BPS / Fraction(leverage or 10**9))
        unit = self.size / Fraction(self.listing.step * self.listing.multiplier)
        maintenance = initial = 0
        for bracket in self.listing.brackets or [self.listing]:
            up_to = getattr(bracket, "up_to", None)
            part = left if up_to is None else min(left, Fraction(up_to - start) * unit)
            bps = Fraction(max(bracket.maintenance_margin_bps, terms.maintenance_margin_bps))
            maintenance += ceil(part * bps * BPS)
            initial += ceil(part * max(Fraction(bracket.initial_margin_bps), least) * BPS)
            left, start = left - part, up_to
        return maintenance, initial

    @cached_property
    def gains(self):
        """Of one long lot, in each scenario."""
        is_span, tick_value = self.terms.model is MarginModel.SPAN, int(self.tick * self.size)
        if self.is_option:
            array = self.risk.span if is_span else self.risk.portfolio
            return [pips * tick_value // 2 for pips in array]
        mark, index = int(self.mark / self.tick), self.index / self.tick
        prices = [round(mark + index * each.move) for each in (SPAN if is_span else PORTFOLIO)]
        return [(max(ticks, 1) - mark) * tick_value for ticks in prices]

    @cached_property
    def walks(self):
        """How far quotes could move the mark down, and up."""
        if self.is_option:
            width = ceil(self.index / 50 / self.tick) * self.tick
            return min(width, self.mark), width
        first = (self.listing.brackets or [self.listing])[0]
        initial, maintenance = first.initial_margin_bps, first.maintenance_margin_bps
        cap = self.index * Fraction(min(initial - maintenance, maintenance)) * BPS * 2 / 5
        cap = cap // FINE * FINE
        low, high = (max(round((self.index + d) / self.tick), 1) * self.tick for d in (-cap, cap))
        mark = sorted([low, self.mark, high])[1]
        return mark - low, high - mark

    def walk(self, lots):
        return abs(lots) * self.size * self.walks[lots < 0]


def _scenario(legs, with_orders):
    """Maintenance and initial margin of the legs on one index."""
    sized = [(leg, leg.buys * with_orders, leg.sells * with_orders) for leg in legs]
    scenarios = SPAN if legs[0].terms.model is MarginModel.SPAN else PORTFOLIO
    scan = 0
    for number, scenario in enumerate(scenarios):
        gains = [(leg.gains[number], leg.lots, buys, sells) for leg, buys, sells in sized]
        loss = sum(max(-gain * b, gain * s, 0) - gain * lots for gain, lots, b, s in gains)
        scan = max(scan, ceil(loss * scenario.weight))

    deltas = defaultdict(int)
    for leg in legs:
        delta = leg.risk.delta * FINE if leg.is_option else 1
        deltas[leg.listing.expiry] += leg.lots * leg.size * delta
    long, short = (sum(max(sign * delta, 0) for delta in deltas.values()) for sign in (1, -1))
    calendar = ceil(legs[0].index / 100 * min(long, short))
    units = sum(max(sells - leg.lots, 0) * leg.size for leg, _, sells in sized if leg.is_option)
    walk = sum(max(leg.walk(leg.lots + b), leg.walk(leg.lots - s)) for leg, b, s in sized)

    maintenance = max(scan + calendar, ceil(legs[0].index / 100 * units), walk)
    if sum(delta != 0 for delta in deltas.values()) > 1:
        walk += ceil(legs[0].index / 200 * sum(abs(e.lots) * e.size for e in legs if e.is_option))
    initial = max(ceil(Fraction(5, 4) * maintenance), maintenance + walk)
    if all(leg.lots >= s and (leg.is_option or not leg.lots + b) for leg, b, s in sized):
        worth = sum((leg.lots + buys) * leg.size * leg.mark for leg, buys, _ in sized)
        return min(maintenance, worth), min(initial, worth)
    return maintenance, initial
