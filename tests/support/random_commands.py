"""Seeded commands for a small, crowded venue where much goes wrong.

`random_entries(seed, count)` is the same in every process. Its commands need no feedback, so they
can be replayed, at their own times, into anything that starts empty.
"""

import random
from collections import deque
from contextlib import contextmanager
from datetime import UTC, datetime, time
from decimal import Decimal
from itertools import count as numbers
from itertools import islice

from msgspec.structs import replace

from cornhill.core.engine import Engine
from cornhill.model import commands
from cornhill.model.definition import Asset, ClockKind, Limit, Listing, Scope, Settings
from cornhill.model.entries import Entry
from cornhill.model.events import FEES, OUTSIDE, Order
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import ApiKey, Role, account_id
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, SelfTrade, Side, TimeInForce
from cornhill.model.times import HOUR_NS, SECOND_NS, to_ns

SETTINGS = Settings(name="random", clock=ClockKind.MANUAL, start=datetime(2027, 1, 4, tzinfo=UTC))
DECIMALS = {"USD": 2, "BTC": 8, "ETH": 18, "DAI": 18}
ASSETS = tuple(Asset(name=name, decimals=decimals) for name, decimals in DECIMALS.items())


def _listing(symbol, **terms):
    base, quote = symbol.split("-")
    return Listing(symbol=symbol, base=base, quote=quote, **{k: Decimal(terms[k]) for k in terms})


# In each, prices stay near 100 ticks, where one lot is worth 1 to 10 of the quote.
MARKETS = (
    _listing("BTC-USD", tick="1", step="0.01", maker_fee_bps="10", taker_fee_bps="25"),
    _listing("ETH-USD", tick="0.5", step="0.1", band_bps="450", max_quantity="1.55"),
    _listing("ETH-DAI", tick="0.33", step="0.3", maker_fee_bps="-2.5", taker_fee_bps="7.7"),
)
FEE_SCHEDULES = [("0", "0"), ("10", "25"), ("-20", "20"), ("300", "1"), ("0.00000000000007", "900")]
FUNDS = {"USD": 700, "BTC": 1, "ETH": 30, "DAI": 900}

OWNERS = [("ana", "main"), ("ana", "hedge"), ("ben", "main"), ("cho", "main"), ("dev", "main")]
TRADERS = {account_id(trader, label): trader for trader, label in OWNERS}
"""By account."""
SHARED_CONNECTION = "broker"

MIX = {
    "place": 600,
    "retry": 30,
    "buy_with_the_last_credit": 6,
    "buy_with_the_last_funds": 16,
    "amend": 170,
    "cancel": 50,
    "cancel_all": 10,
    "transfer": 50,
    "change_limit": 25,
    "change_market": 12,
    "redefine": 10,
    "open_account": 4,
    "change_keys": 20,
    "flood_keys": 0.2,
    "wait": 16,
}
"""How often each method of `_Crowd` is called."""


def random_entries(seed, count, mix=MIX):
    """`count` commands, the venue's opening first, each with its time and the core's events."""
    return islice(_Crowd(seed).entries(mix), count)


@contextmanager
def blaming(seed, sequence, command):
    """Adds to any failure what is needed to repeat it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"seed {seed}, command {sequence}: {command}")
        raise


def opening():
    """The commands that define the venue, and open and fund its accounts."""
    limits = tuple(
        Limit(scope=Scope.DEFAULT, currency=currency, notional=Decimal(2500), open_orders=14)
        for currency in ("USD", "DAI")
    )
    yield commands.Define("ops", SETTINGS, ASSETS, MARKETS, limits)
    for trader, label in OWNERS:
        yield commands.OpenAccount(trader, label)
        for asset, amount in FUNDS.items():
            id, units = f"{trader}-{label}-{asset}", amount * 10 ** DECIMALS[asset]
            yield commands.MoveFunds("ops", id, account_id(trader, label), asset, units)


class _Crowd:
    """Each action yields commands. It watches a private engine to know which orders exist."""

    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.engine = Engine()
        self.now_ns = to_ns(SETTINGS.start)
        self.serial = numbers(1)
        self.working = {}
        self.seen = []  # every version of every order
        self.named = deque(maxlen=40)  # recent orders with a client order id, admitted or not
        self.transfers = []

    def entries(self, mix):
        for command in opening():
            yield self._run(command, self.now_ns)
        while True:
            for command in getattr(self, self._weighted(mix))():
                while self.engine.due_ns <= self.now_ns:
                    yield self._run(commands.Tick(), self.engine.due_ns)
                yield self._run(command, self.now_ns)
                self.now_ns += self._any(0, 0, SECOND_NS, 7_001_000)

    def _run(self, command, time_ns):
        with blaming(self.seed, self.engine.counters().sequence + 1, command):
            events = self.engine.apply(command, time_ns)
        for order in events:
            if isinstance(order, Order):
                self.seen.append(order)
                self.working[order.id] = order
                if not order.is_working:
                    del self.working[order.id]
        return Entry(self.engine.counters().sequence, time_ns, command, events)

    # Trading.

    def place(self):
        account, side = self._account(), self._any(Side.BUY, Side.SELL)
        is_market = self._chance(0.1)
        terms = Place(
            account,
            self._connection(account),
            self._symbol(),
            side,
            0 if is_market else self._price_pips(side),
            self._quantity_lots(),
            self._weighted({TimeInForce.GTC: 10, TimeInForce.IOC: 1, TimeInForce.FOK: 1}),
            f"c{self.random.randrange(400)}" if self._chance(0.4) else "",
            OrderType.MARKET if is_market else OrderType.LIMIT,
            post_only=self._chance(0.07),
            shape=self._shape(0.4),
        )
        if terms.client_order_id:
            self.named.append(terms)
        yield terms

    def retry(self):
        if self.named:
            original = self._any(*self.named)
            terms = {name: getattr(original, name) for name in Place.FIELDS}
            [other] = self.place()
            for name in self.random.sample(
                ["account", "connection", "symbol", "quantity_lots", "post_only", "shape"],
                self._any(0, 1),
            ):
                terms[name] = getattr(other, name)
            yield Place(**terms)

    def buy_with_the_last_credit(self):
        """The account's limit leaves exactly enough for one lot, or one unit less."""
        account, market = self._any(*TRADERS), self._market()
        usage = self.engine.state.credit.usage(Scope.ACCOUNT, account, market.quote)
        units = usage.reserved + usage.spent + market.lot_value(200) - self._any(0, 0, 1)
        notional = Decimal(market.quote_unit.text(units))
        limit = Limit(scope=Scope.ACCOUNT, id=account, currency=market.quote, notional=notional)
        yield commands.Define("ops", limits=(limit,))
        yield Place(account, TRADERS[account], market.symbol, Side.BUY, 200, 1)
        yield commands.Define("ops", limits=(replace(limit, enabled=False),))

    def buy_with_the_last_funds(self):
        """The account is left the price of one lot at the best ask, give or take the fee."""
        account, market = self._any(*TRADERS), self._market()
        route = (account, TRADERS[account], market.symbol)
        ask = self.engine.state.books[market.symbol].asks.best
        pips, shape = ask.price_pips if ask else 200, None
        if self._chance(0.5):  # an order of its own then stands in the way
            shape = Shape(self_trade=self._any(SelfTrade.CANCEL_RESTING, *SelfTrade))
            yield Place(*route, Side.SELL, pips - 2, 1)
        value = market.lot_value(pips)
        keep = value + self._any(-1, 0, market.taker_fee.rounded_up(value))
        excess = self.engine.state.ledger.purse(account, market.quote).free - keep
        yield self._move(account, market.quote, -excess)
        yield Place(*route, Side.BUY, 0, 1, type=OrderType.MARKET, shape=shape)
        yield self._move(account, market.quote, excess)

    def amend(self):
        account, order = self._target()
        if order is not None:
            lots, filled = order.quantity_lots, order.filled_lots
            price = self._any(
                None, None, order.price_pips, *[self._price_pips(order.terms.side)] * 3
            )
            quantity = self._any(
                None, None, lots - 1, lots + 1, filled, filled + 1, self._quantity_lots()
            )
            connection = self._connection(account)
            yield Amend(account, connection, order.id, price, quantity, self._shape(0.05))

    def cancel(self):
        account, order = self._target()
        yield Cancel(account, self._connection(account), order.id if order else 1)

    def cancel_all(self):
        account = self._account()
        symbol = self._any(None, "NONE-USD", *[market.symbol for market in MARKETS])
        yield commands.CancelAll(account, self._connection(account), symbol)

    # Administration.

    def transfer(self):
        if self.transfers and self._chance(0.15):
            earlier = self._any(*self.transfers)
            yield replace(earlier, amount=earlier.amount + self._any(0, 1))
            return
        account = self._any(FEES, OUTSIDE) if self._chance(0.1) else self._account()
        asset = self._any(*FUNDS)
        usual = FUNDS[asset] * 10 ** DECIMALS[asset]
        free = self.engine.state.ledger.purse(account, asset).free
        amount = self._any(0, -free, -free - 1, -free * 9 // 10, usual // 3, usual, usual + 1)
        yield self._move(account, "NONE" if self._chance(0.03) else asset, amount)

    def _move(self, account, asset, amount):
        id = f"t{next(self.serial)}"
        self.transfers.append(commands.MoveFunds("ops", id, account, asset, amount))
        return self.transfers[-1]

    def change_limit(self):
        account, scope = self._any(*TRADERS), self._any(*sorted({*Scope} - {Scope.CUSTOMER}))
        ids = {
            Scope.CONNECTION: self._connection(account),
            Scope.TRADER: TRADERS[account],
            Scope.ACCOUNT: account,
        }
        limit = Limit(
            scope=scope,
            id=ids.get(scope),
            currency=self._any("USD", "DAI"),
            notional=Decimal(self._any("300.005", "1000", "2500", "9000", "9000")),
            open_orders=self._any(3, 8, 20, 1000),
            order_notional=self._any(None, None, Decimal(50), Decimal("99.999")),
            enabled=self._chance(0.95 if scope is Scope.DEFAULT else 0.8),
        )
        yield commands.Define("ops", limits=(limit,))

    def change_market(self):
        maker, taker = self._any(*FEE_SCHEDULES)
        market = replace(
            self._any(*MARKETS),
            maker_fee_bps=Decimal(maker),
            taker_fee_bps=Decimal(taker),
            band_bps=Decimal(self._any(0, 300, 450, 1000, 12_000)),
        )
        yield commands.Define("ops", markets=(market,))

    def redefine(self):
        """A good change, with a part that most often spoils it."""
        [good] = self.change_limit()
        market, [limit] = self._any(*MARKETS), good.limits
        boundary = time(self.random.randrange(24), self._any(0, 30))
        part = self._any(
            {"settings": replace(SETTINGS, day_boundary=boundary)},
            {"settings": replace(SETTINGS, name="other")},
            {"assets": (Asset(name="USD", decimals=self._any(2, 3)),)},
            {"markets": (market, market)},
            {"markets": (replace(market, tick=market.tick * 2),)},
            {"markets": (replace(market, symbol="FINE", step=Decimal("1e-19")),)},
            {"markets": (replace(market, symbol="LOST", base="NONE"),)},
            {"limits": (limit, limit)},
            {"limits": (limit, replace(limit, currency="NONE"))},
        )
        yield replace(good, **part)

    def open_account(self):
        yield commands.OpenAccount(*self._any(*OWNERS, ("a/b", "c"), ("a", "b/c")))

    def change_keys(self):
        id, other = (f"k{self.random.randrange(8)}" for _ in range(2))
        if self._chance(0.25):
            yield commands.RevokeKey("ops", self._any(id, id, "flood"))
        else:
            trader = self._any("ana", "ana", "ana", "ben", "nobody")
            yield _create_key(id, trader, parent=self._any(None, other))

    def flood_keys(self):
        yield _create_key("flood", "cho", parent=None)
        for _ in range(100):
            yield _create_key(f"f{next(self.serial)}", "cho", parent="flood")
        yield commands.RevokeKey("ops", "flood")

    def wait(self):
        to_timer_ns = max(self.engine.due_ns - self.now_ns, 1_000)
        self.now_ns += self._any(HOUR_NS, 30 * HOUR_NS, to_timer_ns, to_timer_ns - 1_000)
        yield commands.Tick()

    # Choices.

    def _account(self):
        return account_id("nobody") if self._chance(0.01) else self._any(*TRADERS)

    def _connection(self, account):
        return SHARED_CONNECTION if self._chance(0.25) else TRADERS.get(account, "nobody")

    def _market(self):
        return self.engine.state.books[self._any(*MARKETS).symbol].market

    def _symbol(self):
        return "NONE-USD" if self._chance(0.01) else self._any(*MARKETS).symbol

    def _price_pips(self, side):
        if self._chance(0.04):
            return self._any(0, -2, 2, 201, 160, 260, 2**70)
        return 2 * (100 + self.random.randint(-4, 4) * (1 if side is Side.BUY else -1))

    def _quantity_lots(self):
        if self._chance(0.04):
            return self._any(0, -1, 15, 16, 60, 2**70)
        return self._any(1, 1, 2, 3, 5, 8, 13)

    def _shape(self, self_trade_chance):
        if self._chance(0.02):
            return self._any(Shape(off_grid_price="1.00001"), Shape(off_grid_quantity="1.00001"))
        return Shape(self_trade=self._any(*SelfTrade)) if self._chance(self_trade_chance) else None

    def _target(self):
        """An account and an order: mostly its own, and mostly working."""
        orders = list(self.working.values()) if self._chance(0.85) else self.seen
        order = self.random.choice(orders) if orders else None
        return order.terms.account if order and self._chance(0.97) else self._account(), order

    def _any(self, *options):
        return self.random.choice(options)

    def _chance(self, probability):
        return self.random.random() < probability

    def _weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]


def _create_key(id, trader, parent):
    return commands.CreateKey(trader, ApiKey(id, "nonce", trader, "main", (Role.TRADER,), parent))
