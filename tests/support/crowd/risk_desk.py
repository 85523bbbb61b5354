"""What operators and outside prices do to the crowd's contracts. Each action yields commands."""

from datetime import date
from decimal import Decimal

from msgspec.structs import replace

from cornhill.model import commands, margin
from cornhill.model.commands import Define, SetIndexValue
from cornhill.model.contracts import ONE
from cornhill.model.definition import Scope
from cornhill.model.events import INSURANCE
from cornhill.model.margin import MarginModel
from cornhill.model.records import Divisor, PreviousDay
from cornhill.model.sources import AdapterName, Feed
from cornhill.model.times import DAY_NS, HOUR_NS, MINUTE_NS, SECOND_NS
from tests.support.crowd.contracts import CONTRACTS, INDICES, generous_limit, option_prices
from tests.support.crowd.operators import Operators
from tests.support.crowd.venue import TRADERS

MOVES_BPS = [0, 1, 7, 20, 20, 45, 45, 80, 80, 150, 400, 1200, 5000]
LANDMARKS_NS = [7 * HOUR_NS + 40 * MINUTE_NS, 8 * HOUR_NS + SECOND_NS, 16 * HOUR_NS, DAY_NS]
"""Times of day: inside the settlement window, after it, at funding, and as the day ends."""


class RiskDesk(Operators):
    def move_index(self):
        """Prices gap, but tend back to where they began."""
        for name in "BTC", "ETH":
            old = self.state.index_values.get(name)
            if old is not None and self.chance(0.4):
                continue
            value, bps = old.value if old else 100 * ONE, self.any(*MOVES_BPS)
            is_rising = self.chance(0.75 if value < 100 * ONE else 0.25)
            value = value * (10_000 + bps * (1 if is_rising else -1)) // 10_000 // 1000 * 1000
            if name == "BTC":
                yield SetIndexValue("ops", name, value)
                yield option_prices(self.state.clearing.underlyings[name])
            else:
                lasts_ns = self.any(0, 5 * SECOND_NS, *[10 * MINUTE_NS] * 3, *[DAY_NS] * 5)
                yield SetIndexValue(None, name, value, self.now_ns + lasts_ns)

    def misprice(self):
        yield self.any(
            SetIndexValue("ops", self.any("ETH", "NONE"), ONE),
            SetIndexValue("ops", "BTC", 0),
            margin.PriceOptions("BTC", (margin.OptionMark(self.listed(), self.any(0, 3), 1),)),
            margin.PriceOptions("BTC", (), (margin.OptionRisk(self.listed(), 0, 0, 0, (), ()),)),
        )

    def change_terms(self):
        account = self.any(*TRADERS)
        change = self.any(
            {"model": self.any(*MarginModel)},
            {"leverage": {self.listed(): Decimal(self.any(3, 7, 30))}},
            {"initial_margin_bps": Decimal(700), "maintenance_margin_bps": Decimal("333.3")},
            {
                "initial_margin_bps": Decimal(0),
                "maintenance_margin_bps": Decimal(0),
                "leverage": {},
            },
        )
        terms = replace(self.state.clearing.terms_of(account), **change)
        yield margin.SetMarginTerms("risk", terms, is_operator=self.chance(0.6))

    def change_contract(self):
        listing = self.state.markets[self.any(*CONTRACTS).symbol].listing
        changes = {"taker_fee_bps": self.any(2, 30), "band_bps": self.any(0, 90, 500, 500)}
        if listing.initial_margin_bps is not None:
            changes["maintenance_margin_bps"] = self.any(125, 300, 480)
        changes = {key: Decimal(bps) for key, bps in changes.items()}
        yield Define("ops", markets=(replace(listing, **changes),))

    def limit_greeks(self):
        account = self.any(*TRADERS)
        greek = self.any({"delta_notional": 900}, {"gamma": "0.1"}, {"vega": 50})
        limit = generous_limit(Scope.ACCOUNT, account, **{k: Decimal(v) for k, v in greek.items()})
        self.soon(Define("risk", removed=(("limit", limit.key),)), 45)
        yield Define("risk", limits=(limit,))

    def fund_insurance(self):
        held = self.state.ledger.purse(INSURANCE, "USD").cash
        yield self.move(INSURANCE, "USD", self.any(-held, -held - 1, 9_000, 400_000, 400_000))

    def settle(self):
        observations = self.any((), (0,), (100 * ONE, 101 * ONE))
        yield margin.Settle("ops", self.any("ETH-JAN", self.symbol()), observations)

    def deliver(self):
        for owed in self.state.all("obligation"):
            if self.chance(0.6):
                yield self.move(owed.account, owed.currency, max(owed.payment, 1))
                yield self.move(owed.account, owed.asset, max(-owed.amount, 1))
                yield margin.Deliver("ops", owed.id)
        yield margin.Deliver(
            "ops", self.any(0, *[each.id for each in self.state.all("obligation")])
        )

    def split(self):
        id, (new, old) = f"s{self.random.randrange(9)}", self.any((2, 1), (2, 1), (1, 2), (7, 1))
        yield margin.ApplySplit("ops", margin.Split(id, self.any("BTC", "ETH"), new, old))

    def change_sources(self):
        """A feed and an index come, are used, and go. An index with contracts cannot."""
        feed = Feed(name="x", venue="XNAS", adapter=AdapterName.ITCH_ORDERS, leg_a="file:day.itch")
        index = replace(INDICES[1], name="SPARE")
        divisor = Divisor(index.name, Decimal(self.any(1, 2)), index.constituents)
        yield Define("ops", feeds=(feed,), indices=(index,))
        yield SetIndexValue(None, index.name, ONE, self.now_ns + SECOND_NS, divisor)
        yield commands.ClearQuotes("ops", feed.venue, None, "both")
        self.soon(Define("ops", removed=(("feed", "x"), ("index", self.any("SPARE", "BTC")))))

    def import_previous_day(self):
        day = date(2027, 1, self.any(1, 2, 3))
        summary = PreviousDay(self.any("BTC-USD", self.symbol()), day, self.any(0, 200), Decimal(5))
        yield commands.SetPreviousDays("ops", (summary,))

    def pause(self):
        self.now_ns += self.any(1, 2, 3, 12, 35) * SECOND_NS
        yield commands.Tick()

    def wait(self):
        """Until the next landmark, or now and then for a whole day."""
        day_ns, time_of_day_ns = divmod(self.now_ns, DAY_NS)
        landmark_ns = day_ns * DAY_NS + min(ns for ns in LANDMARKS_NS if ns > time_of_day_ns)
        self.now_ns = self.now_ns + DAY_NS if self.chance(0.08) else landmark_ns
        yield commands.Tick()
