"""What the slow model knows: plain lists, with prices, quantities and money as fractions.

Holds, usage, queues and the reference price are never stored. Each is worked out when asked for.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from cornhill.model.codes import Code
from cornhill.model.definition import Connection, Scope, Trader
from cornhill.model.events import Order
from cornhill.model.orders import Place
from cornhill.model.records import KillSwitch
from cornhill.model.shape import Shape
from cornhill.model.terms import BookKind, OrderType, Phase, Reason, Side, Status, TimeInForce

PLAIN = Shape()
ZERO = Fraction(0)

exact = cache(Fraction)


class Refused(Exception):
    """Its arguments are the code, and perhaps the order that stood in the way."""


def refuse_if(condition, code):
    if condition:
        raise Refused(code)


def whole(number):
    assert number.denominator == 1, f"{number} should be a whole count"
    return number.numerator


def share(bps):
    return exact(bps) / 10_000


@dataclass(eq=False)
class SlowOrder:
    id: int
    terms: Place
    price: Fraction  # its limit
    quantity: Fraction
    created_ns: int
    status: Status
    expire_ns: int
    updated_ns: int = 0
    sequence: int = 0
    reason: Reason | Code | None = None
    filled: Fraction = ZERO
    filled_value: Fraction = ZERO
    fees: Fraction = ZERO
    turn: int = 0  # when it joined its queue, or finished
    hold_per_unit: Fraction = ZERO  # by the fees in force when it passed the gate
    credit_per_unit: Fraction = ZERO
    resting_at: Fraction | None = None  # None outside the book
    shown: Fraction = ZERO

    @property
    def shape(self):
        return self.terms.shape or PLAIN

    @property
    def is_buy(self):
        return self.terms.side is Side.BUY

    @property
    def sign(self):
        """Times this, a higher price is a more generous one."""
        return 1 if self.is_buy else -1

    @property
    def left(self):
        return self.quantity - self.filled

    @property
    def is_market(self):
        return self.terms.type is OrderType.MARKET

    @property
    def is_stop(self):
        return self.shape.trigger_pips is not None

    @property
    def can_rest(self):
        immediate = (TimeInForce.IOC, TimeInForce.FOK)
        return not self.is_market and self.terms.time_in_force not in immediate


@dataclass
class Usage:
    reserved: Fraction = ZERO
    spent: Fraction = ZERO
    adjusted: Fraction = ZERO
    debt: Fraction = ZERO
    orders: int = 0


@dataclass
class Owing:
    """A debt from an earlier day. Its value is in `currency`."""

    customer: str | None
    owed: Fraction
    currency: str
    value: Fraction


class World:
    def __init__(self):
        self.sequence = self.now_ns = self.orders_admitted = self.turns = 0
        self.settings = self.phase = self.day_ends_ns = None
        self.assets, self.markets, self.limits = {}, {}, {}
        self.customers, self.traders, self.connections = {}, {}, {}
        self.owners, self.keys, self.transfers, self.corrections = {}, {}, {}, {}
        self.states, self.quotes, self.dead_men, self.policies = {}, {}, {}, {}
        self.links = {}
        self.switches = set()
        self.cash = defaultdict(Fraction)  # by account and asset
        self.on_credit = defaultdict(Fraction)  # likewise
        self.debts = {}  # by account, asset and currency
        self.spent = defaultdict(Fraction)  # today, by scope, id and currency
        self.adjusted = {}  # likewise
        self.working = []
        self.finished = []  # those still remembered, in the order in which they finished
        self.prints = []  # the symbol and price of every trade
        self.changed = {}  # for each order or trade that this command touched, its event's writer
        self.stirred = []  # the markets that this command touched

    # Markets.

    def market_of(self, order):
        return self.markets[order.terms.symbol]

    def is_open(self, symbol):
        return self.states[symbol].trading is Phase.OPEN

    def orders_of(self, symbol=None, account=None):
        """The working ones, oldest first."""
        found = [o for o in self.working if symbol in (None, o.terms.symbol)]
        return sorted((o for o in found if account in (None, o.terms.account)), key=lambda o: o.id)

    def queue(self, symbol, is_buy):
        """One side of a book, in the order in which it would trade."""
        side = [o for o in self.working if o.terms.symbol == symbol and o.is_buy == is_buy]
        resting = [order for order in side if order.resting_at is not None]
        return sorted(resting, key=lambda o: (-o.sign * o.resting_at, not o.shown, o.turn))

    def last_price(self, symbol, after_trade_id=0):
        prints = reversed(self.prints[after_trade_id:])
        return next((price for traded, price in prints if traded == symbol), None)

    def reference(self, symbol):
        """The last trade, unless the previous close was set after it."""
        state = self.states[symbol]
        close = from_pips(self.markets[symbol], state.close_pips)
        return self.last_price(symbol, state.close_trade_id) or close or None

    def outside(self, symbol, is_bid):
        quote = self.quotes.get(symbol)
        pips = quote and (quote.bid_pips if is_bid else quote.ask_pips)
        return from_pips(self.markets[symbol], pips) if pips else None

    # Participants.

    def connection(self, id):
        return self.connections.get(id) or Connection(id="unlisted")

    def trader_of(self, account):
        id = self.owners[account].trader
        return self.traders.get(id) or _unlisted_trader(id)

    def scopes(self, account, connection):
        trader = self.trader_of(account)
        return [
            (Scope.CONNECTION, connection),
            (Scope.TRADER, trader.id),
            *([(Scope.CUSTOMER, trader.customer)] if trader.customer else []),
            (Scope.ACCOUNT, account),
        ]

    def is_killed(self, account, connection):
        over = [("venue", ""), *self.scopes(account, connection)]
        return any(KillSwitch(str(scope), id) in self.switches for scope, id in over)

    # Money.

    def pays_in(self, order):
        market = self.market_of(order)
        return market.quote if order.is_buy else market.base

    def held(self, besides=None):
        """By account and asset."""
        held = defaultdict(Fraction)
        for order in self.working:
            if order.id != besides:
                held[order.terms.account, self.pays_in(order)] += order.hold_per_unit * order.left
        return held

    def free(self, account, asset, besides=None):
        return self.cash[account, asset] - self.held(besides)[account, asset]

    def usage(self, besides=None):
        """By scope, id and currency."""
        usage = defaultdict(Usage)
        for order in self.working:
            if order.id != besides:
                currency, value = self.market_of(order).quote, order.credit_per_unit * order.left
                for scope in self.scopes(order.terms.account, order.terms.connection):
                    usage[(*scope, currency)].reserved += value
                    usage[(*scope, currency)].orders += 1
        for key, value in self.spent.items():
            usage[key].spent = value
        for key, value in self.adjusted.items():
            usage[key].adjusted = value
        for (account, *_), debt in self.debts.items():
            trader = self.owners[account].trader
            owners = {Scope.ACCOUNT: account, Scope.TRADER: trader, Scope.CUSTOMER: debt.customer}
            for scope, id in owners.items():
                if id:
                    usage[scope, id, debt.currency].debt += debt.value
        return usage

    def rounded_up(self, amount, asset):
        scale = 10 ** self.assets[asset].decimals
        return Fraction(math.ceil(amount * scale), scale)

    def fee(self, market, bps, value):
        """Fees round up, and so rebates down."""
        return self.rounded_up(value * share(bps), market.quote)

    def hold_per_unit(self, order, price):
        """Each step of a buy may fill alone, as maker or as taker, and round its own fee up."""
        market = self.market_of(order)
        if market.settlement == "credit":
            return ZERO
        if not order.is_buy:
            return Fraction(1)
        step, bps = exact(market.step), max(market.maker_fee_bps, market.taker_fee_bps)
        return price + self.fee(market, bps, price * step) / step

    # Changes.

    def report(self, event):
        self.changed[len(self.changed)] = lambda: event

    def touch(self, order):
        order.updated_ns, order.sequence = self.now_ns, self.sequence
        self.changed["order", order.id] = lambda: self.order_event(order)
        self.stirred.append(order.terms.symbol)

    def leave(self, order):
        if order in self.working:
            self.working.remove(order)
        order.resting_at, order.shown = None, ZERO

    def rest(self, order, price):
        """At the back of the queue, or with no price outside the book."""
        self._move_on(order)
        self.working.append(order)
        order.resting_at = price
        market, shape = self.market_of(order), order.shape
        if price is not None and not shape.hidden and market.book is not BookKind.DARK:
            order.shown = min(order.left, from_lots(market, shape.display_lots or 0) or order.left)

    def finish(self, order, status, reason):
        self._move_on(order)
        self.finished.append(order)
        order.status, order.reason = status, reason
        order.hold_per_unit = order.credit_per_unit = ZERO

    def cancel(self, order, reason):
        self.finish(order, Status.EXPIRED if reason is Reason.EXPIRED else Status.CANCELLED, reason)

    def _move_on(self, order):
        self.touch(order)
        self.leave(order)
        self.turns += 1
        order.turn = self.turns

    # To the integers of events.

    def units(self, amount, asset):
        return whole(amount * 10 ** self.assets[asset].decimals)

    def amount(self, units, asset):
        return Fraction(units, 10 ** self.assets[asset].decimals)

    def order_event(self, order):
        market = self.market_of(order)
        step = exact(market.step)
        return Order(
            id=order.id,
            terms=order.terms,
            price_pips=to_pips(market, order.price),
            quantity_lots=to_lots(market, order.quantity),
            created_ns=order.created_ns,
            updated_ns=order.updated_ns,
            sequence=order.sequence,
            status=order.status,
            reason=order.reason,
            filled_lots=to_lots(market, order.filled),
            filled_value=self.units(order.filled_value, market.quote),
            fees=self.units(order.fees, market.quote),
            rank=order.turn,
            lot_hold=self.units(order.hold_per_unit * step, self.pays_in(order)),
            lot_credit=self.units(order.credit_per_unit * step, market.quote),
            book_pips=to_pips(market, order.resting_at or ZERO),
            shown_lots=to_lots(market, order.shown),
            expire_ns=order.expire_ns,
        )


@cache
def _unlisted_trader(id):
    return Trader(id=id)


def pay(balances, payer, payee, asset, amount):
    balances[payer, asset] -= amount
    balances[payee, asset] += amount


def from_pips(market, pips):
    return pips * exact(market.tick) / 2


def to_pips(market, price):
    return whole(2 * price / exact(market.tick))


def from_lots(market, lots):
    return lots * exact(market.step)


def to_lots(market, quantity):
    return whole(quantity / exact(market.step))
