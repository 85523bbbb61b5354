"""What the slow model knows: plain lists, with prices, quantities and money as fractions.

Holds, usage, queues and the reference price are never stored. Each is worked out when asked for.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from cornhill.model.definition import Scope
from cornhill.model.events import Balance, Order, Spent
from cornhill.model.orders import Place
from cornhill.model.terms import Reason, Side, Status


def whole(number):
    assert number.denominator == 1, f"{number} should be a whole count"
    return number.numerator


def share(bps):
    return Fraction(bps) / 10_000


@dataclass(eq=False)
class SlowOrder:
    id: int
    terms: Place
    price: Fraction
    quantity: Fraction
    created_ns: int
    updated_ns: int = 0
    sequence: int = 0
    status: Status = Status.OPEN
    reason: Reason | None = None
    filled: Fraction = Fraction(0)
    filled_value: Fraction = Fraction(0)
    fees: Fraction = Fraction(0)
    turn: int = 0  # when it joined its queue, or finished
    hold_per_unit: Fraction = Fraction(0)  # by the fees in force when it joined its queue

    @property
    def is_buy(self):
        return self.terms.side is Side.BUY

    @property
    def left(self):
        return self.quantity - self.filled


@dataclass
class Fill:
    account: str
    connection: str
    currency: str
    value: Fraction


class World:
    def __init__(self):
        self.sequence = self.now_ns = self.orders_admitted = self.turns = 0
        self.settings = None
        self.assets, self.markets, self.limits = {}, {}, {}
        self.owners, self.keys, self.transfers = {}, {}, {}
        self.balances = defaultdict(Fraction)  # by account and asset
        self.orders = []  # working and remembered, oldest first
        self.prints = []  # the symbol and price of every trade
        self.fills_today = []
        self.changed = {}  # for each record that this command touched, how to write its event

    # Questions.

    def market_of(self, order):
        return self.markets[order.terms.symbol]

    def working(self):
        return [order for order in self.orders if order.status is Status.OPEN]

    def finished(self, account):
        mine = [order for order in self.orders if order.terms.account == account]
        return sorted((o for o in mine if o.status is not Status.OPEN), key=lambda o: o.turn)

    def queue(self, symbol, is_buy):
        """One side of a book, in the order in which it would trade."""
        side = [o for o in self.working() if o.terms.symbol == symbol and o.is_buy == is_buy]
        return sorted(side, key=lambda o: (-o.price if is_buy else o.price, o.turn))

    def reference(self, symbol):
        return next((price for traded, price in reversed(self.prints) if traded == symbol), None)

    def pays_in(self, order):
        market = self.market_of(order)
        return market.quote if order.is_buy else market.base

    def held(self, besides=None):
        """By account and asset."""
        held = defaultdict(Fraction)
        for order in self.working():
            if order.id != besides:
                held[order.terms.account, self.pays_in(order)] += order.hold_per_unit * order.left
        return held

    def free(self, account, asset, besides=None):
        return self.balances[account, asset] - self.held(besides)[account, asset]

    def scopes(self, account, connection):
        return [
            (Scope.CONNECTION, connection),
            (Scope.TRADER, self.owners[account].trader),
            (Scope.ACCOUNT, account),
        ]

    def usage(self, besides=None):
        """The values of working orders and of today's fills, by scope, id and currency."""
        usage = defaultdict(lambda: ([], []))
        for order in self.working():
            if order.id != besides:
                currency, value = self.market_of(order).quote, order.price * order.left
                for scope in self.scopes(order.terms.account, order.terms.connection):
                    usage[(*scope, currency)][0].append(value)
        for fill in self.fills_today:
            for scope in self.scopes(fill.account, fill.connection):
                usage[(*scope, fill.currency)][1].append(fill.value)
        return usage

    def fee(self, market, bps, value):
        """Fees round up, and rebates down."""
        unit = Fraction(1, 10 ** self.assets[market.quote].decimals)
        exact = value * share(bps) / unit
        return unit * (math.ceil(exact) if exact >= 0 else -math.floor(-exact))

    def hold_per_unit(self, order):
        """Each step of a buy may fill alone, as maker or as taker, and round its own fee up."""
        if not order.is_buy:
            return Fraction(1)
        market = self.market_of(order)
        step = Fraction(market.step)
        rates = (market.maker_fee_bps, market.taker_fee_bps)
        return order.price + max(self.fee(market, bps, order.price * step) for bps in rates) / step

    # Changes.

    def report(self, event):
        self.changed[len(self.changed)] = lambda: event

    def touch(self, order):
        order.updated_ns, order.sequence = self.now_ns, self.sequence
        self.changed["order", order.id] = lambda: self.order_event(order)

    def take_turn(self, order):
        self.turns += 1
        order.turn = self.turns

    def finish(self, order, status, reason):
        self.touch(order)
        self.take_turn(order)
        order.status, order.reason = status, reason

    def pay(self, payer, payee, asset, amount):
        if amount < 0:
            payer, payee, amount = payee, payer, -amount
        if amount:
            self._credit(payer, asset, -amount)
            self._credit(payee, asset, amount)

    def _credit(self, account, asset, amount):
        self.balances[account, asset] += amount
        self.changed["balance", account, asset] = lambda: Balance(
            account, asset, self.units(self.balances[account, asset], asset)
        )

    def spend(self, order, value):
        line = (order.terms.account, order.terms.connection, self.market_of(order).quote)
        self.fills_today.append(Fill(*line, value))
        self.changed["spent", line] = lambda: self._spent_event(line)

    # To and from the integers of commands and events.

    def units(self, amount, asset):
        return whole(amount * 10 ** self.assets[asset].decimals)

    def order_event(self, order):
        market = self.market_of(order)
        step = Fraction(market.step) if order.status is Status.OPEN else 0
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
            lot_credit=self.units(order.price * step, market.quote),
        )

    def _spent_event(self, line):
        values = [
            f.value for f in self.fills_today if (f.account, f.connection, f.currency) == line
        ]
        return Spent(*line, self.units(sum(values), line[2]))


def from_pips(market, pips):
    return pips * Fraction(market.tick) / 2


def to_pips(market, price):
    return whole(2 * price / Fraction(market.tick))


def from_lots(market, lots):
    return lots * Fraction(market.step)


def to_lots(market, quantity):
    return whole(quantity / Fraction(market.step))
