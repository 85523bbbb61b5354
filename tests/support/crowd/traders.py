"""What the crowd's traders do. Each action yields commands."""

from collections import deque
from decimal import Decimal

from msgspec.structs import replace

from cornhill.model import commands
from cornhill.model.definition import Limit, Scope
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import OutsideQuote
from cornhill.model.shape import Shape
from cornhill.model.terms import (
    Capacity,
    OrderType,
    Peg,
    PegReference,
    Phase,
    Protection,
    SelfTrade,
    Side,
    TimeInForce,
)
from tests.support.crowd.choices import Choices
from tests.support.crowd.venue import ISIN, MARKETS, SHARED_CONNECTION, TRADERS

SIDES = {Side.BUY: 10, Side.SELL: 8, Side.SELL_SHORT: 1.3, Side.SELL_SHORT_EXEMPT: 0.7}
TIMES_IN_FORCE = dict(zip(TimeInForce, [8, 3, 1.5, 1, 1], strict=True))

FEATURES = {
    "market": 0.09,
    "iceberg": 0.13,
    "hidden": 0.08,
    "stop": 0.13,
    "peg": 0.15,
    "bypass": 0.04,
    "cross": 0.04,
    "protection": 0.1,
    "self_trade": 0.25,
    "post_only": 0.07,
    "session": 0.1,
    "declaration": 0.08,
    "off_grid": 0.015,
}
"""The chance that an order has each. They are drawn apart, so every mixture comes up."""


class Traders(Choices):
    def __init__(self, seed):
        super().__init__(seed)
        self.named = deque(maxlen=40)  # recent orders with a client order id, admitted or not

    def place(self):
        account, symbol, side = self.account(), self.symbol(), self.weighted(SIDES)
        terms = {
            "account": account,
            "connection": self.connection(account),
            "symbol": symbol,
            "side": side,
            "price_pips": self.price_pips(side),
            "quantity_lots": self.quantity_lots(symbol),
            "time_in_force": self.weighted(TIMES_IN_FORCE),
            "client_order_id": f"c{self.random.randrange(900)}" if self.chance(0.3) else "",
        }
        is_called = self._is_in_pre_open(symbol) and self.chance(0.9)
        if is_called:
            terms |= {"time_in_force": TimeInForce.DAY, "price_pips": self.price_pips(Side.BUY) + 2}
        for name, chance in FEATURES.items():
            if self.chance(chance) and not (is_called and name in ("market", "stop", "peg")):
                terms |= getattr(self, f"_{name}")(terms)
        if (terms["time_in_force"] is TimeInForce.GTD) != self.chance(0.01):
            terms["expire_ns"] = self.later_ns()
        shape = {name: terms.pop(name) for name in Shape.__struct_fields__ if name in terms}
        order = Place(**terms, shape=Shape(**shape) if shape else None)
        if order.client_order_id:
            self.named.append(order)
        yield order

    def retry(self):
        if self.named:
            original = self.any(*self.named)
            terms = {name: getattr(original, name) for name in Place.FIELDS}
            [other] = self.place()
            names = ["account", "connection", "session", "symbol", "quantity_lots", "shape"]
            for name in self.random.sample(names, self.any(0, 1)):
                terms[name] = getattr(other, name)
            yield Place(**terms)

    def buy_with_the_last_credit(self):
        """The account's limit leaves exactly enough for two lots, or one unit less."""
        account, market = self.any(*TRADERS), self.state.markets[self.listed()]
        usage = self.state.credit.usage(Scope.ACCOUNT, account, market.quote)
        units = usage.used + 2 * market.lot_value(200) - self.any(0, 0, 1)
        notional = Decimal(market.quote_unit.text(units))
        limit = Limit(scope=Scope.ACCOUNT, id=account, currency=market.quote, notional=notional)
        yield commands.Define("ops", limits=(limit,))
        yield Place(account, TRADERS[account], market.symbol, Side.BUY, 200, 2)
        self.soon(commands.Define("ops", limits=(replace(limit, enabled=False),)))

    def buy_with_the_last_funds(self):
        """The account is left the price of one lot at the best ask, give or take the fee."""
        account, market = self.any(*TRADERS), self.state.markets[self.any(*MARKETS[:3]).symbol]
        route = (account, TRADERS[account], market.symbol)
        asks = [o for o in self.working.values() if o.terms.symbol == market.symbol and o.book_pips]
        pips = min([o.book_pips for o in asks if o.terms.side is not Side.BUY], default=200)
        shape = None
        if self.chance(0.5):  # an order of its own then stands in the way
            shape = Shape(self_trade=self.any(SelfTrade.CANCEL_RESTING, *SelfTrade))
            yield Place(*route, Side.SELL, pips - 2, 1)
        value = market.lot_value(pips)
        keep = value + self.any(0, market.highest_fee.rounded_up(value)) - self.any(0, 1)
        excess = self.state.ledger.purse(account, market.quote).free - keep
        yield self.move(account, market.quote, -excess)
        yield Place(*route, Side.BUY, 0, 1, type=OrderType.MARKET, shape=shape)
        yield self.move(account, market.quote, excess)

    def chase_the_outside_quote(self):
        """A peg joins the outside bid, which then leaps across this book's asks."""
        account, symbol = self.any(*TRADERS), self.any(self.busiest, "BTC-USD")
        shape = Shape(peg=Peg.PRIMARY, peg_reference=PegReference.OUTSIDE)
        terms = {"type": OrderType.PEGGED, "post_only": self.chance(0.5), "shape": shape}
        yield commands.SetOutsideQuote(None, OutsideQuote(symbol, 190, 208, self.later_ns()))
        yield Place(account, TRADERS[account], symbol, Side.BUY, 208, 2, **terms)
        yield commands.SetOutsideQuote(None, OutsideQuote(symbol, 204, 208, self.later_ns()))

    def amend(self):
        account, order = self._target()
        if order is not None:
            lots, filled, terms = order.quantity_lots, order.filled_lots, order.terms
            price = self.any(None, None, order.price_pips, *[self.price_pips(terms.side)] * 3)
            other = self.quantity_lots(terms.symbol)
            quantity = self.any(None, None, lots - 2, lots - 1, lots + 2, filled, filled + 1, other)
            shape = Shape(**self._off_grid(None)) if self.chance(0.03) else None
            if self.chance(0.5 if order.expire_ns else 0.01):
                shape = Shape(expire_ns=self.later_ns())
            yield Amend(account, self.connection(account), order.id, price, quantity, shape)

    def cancel(self):
        account, order = self._target()
        yield Cancel(account, self.connection(account), order.id if order else 1)

    def cancel_all(self):
        account = self.account()
        symbol = self.any(None, "NONE-USD", self.listed(), self.listed())
        yield commands.CancelAll(account, self.connection(account), symbol)

    def disconnect(self):
        one = commands.EndSession(self.account(), self.any("s1", "s2", ""))
        yield commands.EndAllSessions() if self.chance(0.4) else one

    def set_dead_man(self):
        account = self.account()
        yield commands.SetDeadMan(account, self.connection(account), self.later_ns() - self.now_ns)

    def turn_to_another_market(self):
        self.busiest = self.any(*MARKETS).symbol
        yield from self.place()

    # Features: the terms that each adds. Most fit the order, and some spoil it.

    def _market(self, terms):
        return {"type": OrderType.MARKET, "price_pips": 200 if self.chance(0.03) else 0}

    def _iceberg(self, terms):
        lots = terms["quantity_lots"] + 4
        return {"quantity_lots": lots, "display_lots": self.any(0, lots, *[1, 2, 2, 3] * 5)}

    def _hidden(self, terms):
        return {"hidden": True}

    def _stop(self, terms):
        away = self.price_pips(terms["side"])
        stop = {"trigger_pips": 400 - away if self.chance(0.97) else self.any(0, 201)}
        if "type" not in terms and self.chance(0.4):
            return stop | self._market(terms)
        return stop | {"price_pips": terms["price_pips"] and 400 - terms["price_pips"]}

    def _peg(self, terms):
        peg, sign = self.any(*Peg), 1 if terms["side"] is Side.BUY else -1
        return {
            "type": OrderType.PEGGED if self.chance(0.97) else OrderType.LIMIT,
            "price_pips": 200 + sign * self.any(0, 4, 8, 8),
            "peg": peg,
            "hidden": self.chance(0.9 if peg is Peg.MIDPOINT else 0.15),
            "peg_reference": self.any(
                *PegReference, *[PegReference.BOOK] * 2 * (peg is not Peg.MIDPOINT)
            ),
            "peg_offset_pips": sign * self.any(-400, 1, *[-4, -2, -2, 2] * 4)
            if self.chance(0.1 if peg is Peg.MIDPOINT else 0.7)
            else 0,
        }

    def _bypass(self, terms):
        bold = {"price_pips": terms["price_pips"] and (208 if terms["side"] is Side.BUY else 192)}
        return {"bypass": True} | (
            bold | {"time_in_force": TimeInForce.IOC} if self.chance(0.9) else {}
        )

    def _cross(self, terms):
        one, other = (self.any(*list(TRADERS)[:3], self.account()) for _ in range(2))
        return {
            "account": one,
            "connection": self.any(self.connection(one), SHARED_CONNECTION),
            "counterparty": other if self.chance(0.95) else None,
            "cross_type": self.any("other", *["basis", "contingent", "internal"] * 3),
            "price_pips": self.any(198, 200, 200, 202),
            "time_in_force": TimeInForce.IOC,
            "bypass": self.chance(0.9),
        }

    def _protection(self, terms):
        is_quoted = ("outside_quote", terms["symbol"]) in self.state.records
        return {"protection": self.any(*Protection)} if is_quoted or self.chance(0.15) else {}

    def _self_trade(self, terms):
        return {"self_trade": self.any(*SelfTrade)}

    def _post_only(self, terms):
        return {"post_only": True}

    def _session(self, terms):
        return {"session": self.any("s1", "s2")}

    def _declaration(self, terms):
        return self.any(
            {"capacity": Capacity.PRINCIPAL},
            {"regulation_tag": "insider"},
            {"isin": ISIN},
            {"currency": self.any("USD", "DAI")},
        )

    def _off_grid(self, terms):
        return {self.any("off_grid_price", "off_grid_quantity"): "1.00001"}

    def _is_in_pre_open(self, symbol):
        state = self.state.records.get(("market_state", symbol))
        return state is not None and state.trading is Phase.PRE_OPEN

    def _target(self):
        """An account and an order: mostly its own, and mostly working."""
        orders = list(self.working.values()) if self.chance(0.9) else self.seen
        order = self.random.choice(orders) if orders else None
        return order.terms.account if order and self.chance(0.97) else self.account(), order
