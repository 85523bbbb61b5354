"""What the crowd's operators do, and the passing of time. Each action yields commands."""

from datetime import time
from decimal import Decimal

from msgspec.structs import replace

from cornhill.model import commands
from cornhill.model.commands import Define, FollowSchedules, SetPhase
from cornhill.model.definition import Asset, Customer, Limit, Scope
from cornhill.model.events import FEES, OUTSIDE
from cornhill.model.policies import Attribute, Mode, PolicySet, Relation
from cornhill.model.records import ApiKey, Correction, KillSwitch, OutsideQuote, Role
from cornhill.model.terms import Capacity, Phase, Session, ShortSales, TimeInForce
from cornhill.model.times import HOUR_NS
from tests.support.crowd import venue
from tests.support.crowd.choices import Choices
from tests.support.crowd.venue import DECIMALS, FUNDS, MARKETS, OWNERS, SETTINGS, TRADERS

FEE_SCHEDULES = [("0", "0"), ("10", "25"), ("-20", "20"), ("300", "1"), ("0.00000000000007", "900")]
RESTRICTIONS = [
    {"short_sales": ShortSales.NONE},
    {"short_sales": ShortSales.EXEMPT_ONLY},
    {"order_types": ("limit", "pegged")},
    {"times_in_force": (TimeInForce.GTC, TimeInForce.DAY)},
    {"outside_quotes": False},
]


class Operators(Choices):
    def transfer(self):
        if self.transfers and self.chance(0.15):
            earlier = self.any(*self.transfers)
            yield replace(earlier, amount=earlier.amount + self.any(0, 1))
            return
        account = self.any(FEES, OUTSIDE) if self.chance(0.1) else self.account()
        asset = self.any("USD", *DECIMALS)
        usual = FUNDS.get(asset, 7) * 10 ** DECIMALS[asset]
        purse = self.state.ledger.purse(account, asset)
        most = purse.free + max(purse.credit, 0)
        amounts = [0, -most, -most - 1, -most * 9 // 10, -purse.credit // 3, usual // 3, usual + 1]
        yield self.move(account, "NONE" if self.chance(0.03) else asset, self.any(*amounts))

    # Limits and participants.

    def change_limit(self):
        scope, id = self._scope()
        limit = Limit(
            scope=scope,
            id=id,
            currency=self.any("USD", "USD", "DAI"),
            notional=Decimal(self.any("300.005", "1000", "2500", "9000", "9000")),
            open_orders=self.any(3, 8, 20, 1000),
            order_notional=self.any(None, None, Decimal(50), Decimal("99.999")),
            enabled=self.chance(0.8),
        )
        self.soon(Define("ops", limits=(venue.usual_limit(scope, id, limit.currency),)), 60)
        removal = Define("risk", removed=(("limit", limit.key),))
        yield removal if self.chance(0.25) else Define("risk", limits=(limit,))

    def correct_usage(self):
        scope, id = self._scope()
        kind, currency = self.any("clearing", "correction"), self.any("NONE", *["USD"] * 9)
        amount = self.any(-(10**9), -5_000, 5_000, 5_000, 90_000)
        correction = Correction(f"x{next(self.serial)}", kind, scope, id or "", currency, amount)
        yield commands.CorrectUsage("risk", correction)
        if self.chance(0.3):
            yield commands.CorrectUsage("risk", replace(correction, amount=amount + self.any(0, 1)))

    def change_trader(self):
        trader = venue.usual_trader(self.any(*TRADERS.values()))
        self.soon(Define("ops", traders=(trader,)), 30)
        changed = replace(
            trader, customer=self.any(None, "north", "south", "none"), enabled=self.chance(0.7)
        )
        removal = Define("risk", removed=(("trader", trader.id),))
        yield removal if self.chance(0.2) else Define("risk", traders=(changed,))

    def change_customer(self):
        customer = Customer(id=self.any("north", "south", "west", "west"))
        yield Define("risk", customers=(replace(customer, enabled=False),))
        yield Define("risk", removed=(("customer", customer.id),))
        self.soon(Define("ops", customers=(customer,)), 6)

    def change_connection(self):
        connection = venue.usual_connection(self.connection(self.any(*TRADERS)))
        self.soon(Define("ops", connections=(connection,)), 20)
        change = self.any({"suspended": True}, {"books": ()}, {"capacities": (Capacity.PRINCIPAL,)})
        removal = Define("risk", removed=(("connection", connection.id),))
        changed = Define("risk", connections=(replace(connection, **change),))
        yield removal if self.chance(0.35) else changed

    def kill(self):
        scope, id = self._scope()
        switch = KillSwitch(str(scope), id) if id else KillSwitch("venue", self.any("", "", "x"))
        self.soon(commands.SetKillSwitch("risk", switch, False), 8)
        yield commands.SetKillSwitch("risk", switch, True)
        if scope is Scope.CUSTOMER:
            yield from self.change_trader()

    # Markets.

    def change_market(self):
        maker, taker = self.any(*FEE_SCHEDULES)
        market = replace(
            self._listing(),
            maker_fee_bps=Decimal(maker),
            taker_fee_bps=Decimal(taker),
            band_bps=Decimal(self.any(0, 300, 450, 1000, 12_000)),
        )
        if self.chance(0.6):
            self.soon(Define("ops", markets=(market,)), 40)
            market = replace(market, **self.any(*RESTRICTIONS))
        yield Define("ops", markets=(market,))

    def quote(self):
        bid = self.any(0, -2, 195, *range(192, 206, 2))
        ask = self.any(0, bid - 2, bid, *[bid + 2, bid + 4, bid + 6, bid + 8] * 3) if bid else 204
        quote = OutsideQuote(self.symbol(), bid, ask, self.later_ns())
        yield commands.SetOutsideQuote(self.any(None, "ops"), quote)

    def set_previous_close(self):
        yield commands.SetPreviousClose("ops", self.symbol(), self.any(0, 196, 200, 200, 203))

    def interrupt(self):
        symbol = None if self.chance(0.4) else self.symbol()
        phase = self.any(Phase.HALTED, Phase.HALTED, Phase.POSTPONED, Phase.CLOSED)
        is_primary = self.chance(0.4 if symbol and phase is Phase.HALTED else 0.05)
        self.soon(SetPhase("ops", symbol, Phase.OPEN), 9)
        yield SetPhase("ops", symbol, phase, self.chance(0.2), is_primary)

    def call_auction(self):
        symbol = None if self.chance(0.2) else self.busiest
        yield SetPhase("ops", symbol, Phase.PRE_OPEN)
        ends = self.any([], [], [Phase.CLOSED], [Phase.HALTED], [Phase.HALTED, Phase.CLOSED])
        for wait, phase in enumerate([*ends, Phase.OPEN], self.random.randint(10, 35)):
            self.promised.append((wait, SetPhase("ops", symbol, phase)))

    def follow_a_schedule(self):
        market = self._listing()
        yield Define("ops", markets=(replace(market, schedule=venue.SCHEDULE),))
        if self.chance(0.3):
            yield SetPhase("ops", market.symbol, self.any(Phase.HALTED, Phase.POSTPONED))
            self.promised.append((17, SetPhase("ops", market.symbol, Phase.OPEN)))
        for wait in 0, 5, 10:
            sessions = {symbol: self.any(*Session) for symbol in (market.symbol, self.symbol())}
            self.promised.append((wait, FollowSchedules(sessions)))
            self.promised.append((18, FollowSchedules(dict.fromkeys(sessions, Session.OPEN))))
        self.promised.append((self.any(15, 60), Define("ops", markets=(market,))))

    def redefine(self):
        """A good change, with a part that most often spoils it."""
        market, limit = self._listing(), venue.usual_limit(*self._scope(), "USD")
        boundary = time(self.random.randrange(24), self.any(0, 30))
        part = self.any(
            *[{"settings": replace(SETTINGS, day_boundary=boundary)}] * 2,
            {"settings": replace(SETTINGS, name="other")},
            {"assets": (Asset(name="USD", decimals=self.any(2, 3)),)},
            {"markets": (market, market)},
            {"markets": (replace(market, settlement="credit", base="BTC", quote="DAI"),)},
            {"markets": (replace(MARKETS[0], symbol="FINE", step=Decimal("1e-19")),)},
            {"markets": (replace(market, symbol="LOST", base="NONE"),)},
            {"limits": (limit, limit)},
            {"limits": (limit, replace(limit, currency="NONE"))},
            {"removed": (self.any(("limit", limit.key), ("market", market.symbol)),)},
        )
        yield Define("ops", **{"limits": (limit,)} | part)

    # Members and time.

    def open_account(self):
        yield commands.OpenAccount(*self.any(*OWNERS, ("a/b", "c"), ("a", "b/c")))

    def change_keys(self):
        id, other = (f"k{self.random.randrange(6)}" for _ in range(2))
        trader = self.any("ana", "ana", "ana", "ben", "nobody")
        key = ApiKey(id, "nonce", trader, "main", (Role.TRADER,), self.any(None, other))
        self.soon(commands.RevokeKey("ops", id), 400)
        self.soon(commands.SpendLink(trader, other), 400)
        self.soon(commands.SignOut(trader, id), 400)
        yield commands.CreateKey(trader, key)

    def change_policy(self):
        policy_set = PolicySet(id="desk", text="", mode=self.any(*Mode))
        relation = Relation(subject="User:ana", relation="member", object="Group:desk")
        attribute = Attribute(entity="User:ana", name="level", value=self.any(1, "high"))
        names = [("policy_set", "desk"), ("relation", relation.key), ("attribute", attribute.key)]
        yield commands.PutPolicy("ops", policy_set, relation, attribute)
        yield commands.RemovePolicy("ops", *self.any(*names, ("asset", "USD")))

    def wait(self):
        from_ns, to_timer_ns = self.now_ns, max(self.engine.due_ns - self.now_ns, 1_000)
        self.now_ns += self.any(HOUR_NS, 30 * HOUR_NS, *[to_timer_ns, to_timer_ns - 1_000] * 2)
        yield self.any(commands.Tick(), commands.Tick("ops", from_ns))

    def _listing(self):
        symbol = self.listed()
        return next(market for market in MARKETS if market.symbol == symbol)

    def _scope(self):
        account, scope = self.any(*TRADERS), self.any(*Scope)
        ids = {
            Scope.CONNECTION: self.connection(account),
            Scope.TRADER: TRADERS[account],
            Scope.CUSTOMER: self.any("north", "south"),
            Scope.ACCOUNT: account,
        }
        return scope, ids.get(scope)
