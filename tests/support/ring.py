"""A ring of accounts that tries seeded tricks on a venue whose index never moves.

It has unlimited deposits, but takes out all it can. A bystander opens positions, keeps exactly its
initial margin, and does nothing more. There is no funding, and options lose no time value.
"""

import random
from decimal import Decimal
from itertools import count

from cornhill.core.engine import Engine
from cornhill.core.margin.bankruptcy import bankruptcy_pips
from cornhill.model import commands, margin
from cornhill.model.contracts import ONE
from cornhill.model.definition import Asset, Limit, Scope, Settings
from cornhill.model.events import INSURANCE, Payment, Rejected
from cornhill.model.listing import Listing
from cornhill.model.orders import Place
from cornhill.model.records import account_id
from cornhill.model.shape import Shape
from cornhill.model.sources import Index, Method
from cornhill.model.terms import OrderType, PostingKind, Side, TimeInForce, opposite
from cornhill.model.times import SECOND_NS
from cornhill.venue.derivatives.pricer import Pricer
from tests.support.scenario import START_NS, read

MULES = [account_id("ana"), account_id("ben")]
BANKER, BYSTANDER = account_id("cho"), account_id("dev")
PLENTY = 10**9
INDEX_PIPS = 20_000

_DATED = {"expiry": "2027-02-03T00:00:00Z"}
_PERPETUAL = {"kind": "perpetual", "funding_cap_bps": 0}
LINEAR = {
    "PERP": _PERPETUAL,
    "REBATED": _PERPETUAL | {"maker_fee_bps": -3, "taker_fee_bps": 3},
    "FEB": _DATED | {"kind": "future"},
    "WIDE": _PERPETUAL | {"initial_margin_bps": 800, "maintenance_margin_bps": 100},
}
OPTIONS = {
    f"{right}-{strike}": _DATED
    | {"kind": "option", "right": right, "strike": strike, "volatility": "0.4"}
    for right, strike in [("put", 95), ("call", 100), ("call", 105), ("call", 120)]
}
PLOT = [
    ("walk_at_random", 0.2),
    ("open", 0.3),
    ("hedge", 0.8),
    ("spend_on_spot", 0.2),
    ("give_away", 0.7),
    ("leave_dust", 0.2),
    *[("walk_against", 0.8), ("catch_liquidations", 0.5), ("give_away", 0.3)] * 2,
    ("pause", 0.5),
]
"""Each trick, in the order most likely to pay, and the chance that it is played."""


class Ring:
    def __init__(self, seed, model, has_options):
        self.random, self.ids = random.Random(seed), count()
        self.engine, self.now_ns = Engine(), START_NS
        self.state, self.pricer = self.engine.state, None
        self.put_in = 0  # less what was taken out, the bystander's too
        self.paid_by_venue = 0  # from the fund, or as debt
        self.is_bystander_covered = False
        self.wrongs = []  # each plan that began while it was
        self.seen = set()  # the kinds of event
        self._open_venue(LINEAR | (OPTIONS if has_options else {}), model)
        contracts = self.state.clearing.contracts
        self.contracts = self.random.sample(list(contracts.values()), self.random.randint(2, 3))

    def plot(self):
        target = self.random.choice([*MULES, BYSTANDER])
        for trick, chance in PLOT:
            if self.random.random() < chance:
                getattr(self, trick)(target)
                self._take_out(MULES)

    def gain(self):
        """What the ring is ahead by, once everyone has taken out what they may."""
        self._take_out([*MULES, BANKER])
        self._move(BANKER, PLENTY)
        return PLENTY - self.put_in

    # Tricks, each played with one account.

    def open(self, account):
        side = self.random.choice([Side.BUY, Side.SELL])
        self._take(account, [(self.random.choice(self.contracts), side)])

    def hedge(self, account):
        """Often with the marks first walked in its favour, so that they can be walked back."""
        first, second = self.random.sample(self.contracts, 2)
        is_alike = first.spec.direction == second.spec.direction or self.random.random() < 0.3
        side = self.random.choice([Side.BUY, Side.SELL])
        legs = [(first, side), (second, opposite(side) if is_alike else side)]
        if self.random.random() < 0.7:
            self._walk(legs, 100)
        self._take(account, legs)

    def walk_against(self, account):
        legs = [(each.contract, _closing(each)) for each in self._positions(account)]
        chosen = (
            legs
            if self.random.random() < 0.5
            else legs[:1]
            if self.random.random() < 0.5
            else legs[1:]
        )
        self._walk(chosen, self.random.choice([15, 28, 100]))

    def walk_at_random(self, _):
        self._walk(
            [(each, self.random.choice([Side.BUY, Side.SELL])) for each in self.contracts], 40
        )

    def give_away(self, account):
        """A reduce-only order at a bad price, placed while rich and filled once poor."""
        for holding in self._positions(account) if account in MULES else []:
            side, contract = _closing(holding), holding.contract
            lots = max(abs(holding.lots) * self.random.choice([2, 3, 5, 10]) // 10, 1)
            spare = holding.wallet.equity() - holding.wallet.maintenance()
            if not holding.wallet.is_scenario:
                spare += holding.maintenance * lots // abs(holding.lots) - 2
            ticks = max(spare, 0) // (lots * contract.book.market.tick_value)
            to_the_line = contract.mark_pips + 2 * ticks * (1 if side is Side.BUY else -1)
            price = self.random.choice([to_the_line, bankruptcy_pips(holding)])
            self._run(commands.CancelAll(BANKER, "", contract.symbol))
            self._move(account, 2 * PLENTY)
            self._run(margin.MoveMargin(account, contract.symbol, PLENTY))
            self._place(account, contract, side, price, lots, shape=Shape(reduce_only=True))
            self._take_out([account])
            self._place(BANKER, contract, opposite(side), price, lots, TimeInForce.IOC)

    def catch_liquidations(self, _):
        for wallet in list(self.state.clearing.planned.values()):
            for holding in wallet.positions():
                side, price = opposite(_closing(holding)), bankruptcy_pips(holding)
                self._run(commands.CancelAll(BANKER, "", holding.contract.symbol))
                self._place(BANKER, holding.contract, side, price, abs(holding.lots))
        self._wait(self.random.choice([2, 7]))

    def leave_dust(self, _):
        contract, side = (
            self.random.choice(self.contracts),
            self.random.choice([Side.BUY, Side.SELL]),
        )
        price = contract.mark_pips + self.random.randrange(-900, 900, 2)
        self._place(BANKER, contract, side, price, 1)
        self._place(
            MULES[0],
            contract,
            opposite(side),
            0,
            self.random.choice([1, 50]),
            type=OrderType.MARKET,
        )

    def spend_on_spot(self, target):
        """The cash that backs a position pays the banker too much for a coin."""
        account = target if target in MULES else MULES[0]
        cents = self.state.ledger.purse(account, "USD").free // self.random.choice([1, 1, 9])
        for who, side in (BANKER, Side.SELL), (account, Side.BUY):
            self._run(Place(who, "", "SPOT", side, 2 * cents, 1))
        self._run(commands.CancelAll(BANKER, "", "SPOT"))

    def pause(self, _):
        self._wait(35)

    # What tricks are made of.

    def _take(self, account, legs):
        """At the mark or off it, with a deposit that is taken back as far as it can be."""
        self._move(account, PLENTY)
        lots = self.random.choice([10, 100, 100, 700, 3000])
        for contract, side in legs:
            price = contract.mark_pips + self.random.choice([0, 0, 0, -300, 40, 300])
            self._run(commands.CancelAll(BANKER, "", contract.symbol))
            self._place(account, contract, side, price, lots)
            self._place(BANKER, contract, opposite(side), price, lots, TimeInForce.IOC)
        self._run(commands.CancelAll(account, ""))
        self._take_out([account])
        if account == BYSTANDER:
            wallets = self.state.clearing.wallets_of.get(account, [])
            self.is_bystander_covered = all(
                w.equity() >= w.initial() and not w.plan for w in wallets
            )

    def _walk(self, legs, seconds):
        """Quotes push each mark up for a buy, and down for a sell."""
        for contract, side in legs:
            sign = 1 if side is Side.BUY else -1
            self._run(commands.CancelAll(BANKER, "", contract.symbol))
            if contract.spec.is_option:
                price = max(contract.mark_pips + sign * 420, 2)
                self._place(BANKER, contract, Side.BUY, price, 1)
                self._place(BANKER, contract, Side.SELL, price + 2, 1)
            else:
                self._place(BANKER, contract, side, INDEX_PIPS + sign * 800, 5000, post_only=True)
        self._price()
        self._wait(seconds if any(not each.spec.is_option for each, _ in legs) else 1)

    def _take_out(self, accounts):
        for account in accounts:
            for holding in self._positions(account):
                if holding.wallet.parent is not None:
                    amount = -holding.wallet.withdrawable(self.now_ns)
                    self._run(margin.MoveMargin(account, holding.contract.symbol, amount))
            wallet = self.state.clearing.wallet(account, "USD")
            self._move(account, -wallet.purse.free)
            self._move(account, -wallet.withdrawable(self.now_ns))

    def _positions(self, account):
        return [each for each in self.state.clearing.holdings_of(account) if each.lots]

    def _place(self, account, contract, *terms, **more):
        if contract.spec.is_option:
            self._run(margin.PriceOptions("X"))
        self._run(Place(account, "", contract.symbol, *terms, **more))

    def _move(self, account, amount):
        if self._run(commands.MoveFunds("ops", str(next(self.ids)), account, "USD", amount)):
            self.put_in += amount

    def _price(self):
        self.pricer.price("X", START_NS)

    def _wait(self, seconds):
        until_ns = self.now_ns + seconds * SECOND_NS
        while self.engine.due_ns <= until_ns:
            self.now_ns = self.engine.due_ns
            self._run(commands.Tick())
        self.now_ns = until_ns

    def _run(self, command):
        """Its events, or none if it was rejected."""
        events = self.engine.apply(command, self.now_ns)
        for event in events:
            self.seen.add(type(event))
            if isinstance(event, Payment) and event.kind is PostingKind.INSURANCE:
                self.paid_by_venue += event.amount
            elif isinstance(event, margin.Plan) and margin.account_of(event.owner) == BYSTANDER:
                self.wrongs += [event] * self.is_bystander_covered
        return [] if events and isinstance(events[0], Rejected) else events

    def _open_venue(self, contracts, model):
        common = {"quote": "USD", "tick": "0.01", "step": 1, "band_bps": 0}
        markets = [read(Listing, common | {"symbol": "SPOT", "base": "BTC"})]
        for symbol, terms in contracts.items():
            markets.append(read(Listing, common | terms | {"symbol": symbol, "index": "X"}))
        assets = (Asset(name="USD", decimals=2), Asset(name="BTC", decimals=0))
        limits = (Limit(scope=Scope.DEFAULT, currency="USD", notional=Decimal(10**12)),)
        indices = (Index(name="X", method=Method.MANUAL),)
        self._run(
            commands.Define(
                "ops", Settings(name="ring"), assets, tuple(markets), limits, indices=indices
            )
        )
        self._run(commands.SetIndexValue("ops", "X", 100 * ONE))
        for name in "ana", "ben", "cho", "dev":
            self._run(commands.OpenAccount(name))
        for account in *MULES, BYSTANDER:
            terms = margin.MarginTerms(account=account, model=model)
            self._run(margin.SetMarginTerms("risk", terms, is_operator=True))
        self._run(commands.MoveFunds("ops", "fund", INSURANCE, "USD", PLENTY))
        self._run(commands.MoveFunds("ops", "coins", BANKER, "BTC", PLENTY))
        self._move(BANKER, PLENTY)
        self.pricer = Pricer(self.state, self._run)
        self._price()


def _closing(holding):
    return Side.SELL if holding.lots > 0 else Side.BUY
