"""Stories about contracts. They add these lines to those of `scenario`.

    list PERP|FUT...|CALL...|PUT... [KEY=VALUE...]   its name gives its kind; `market` changes it
    index 100 [of=X] [lasts=SECONDS]     index X is manual, and FED comes from feeds
    price                                one pricing cycle, by the real models
    ana takes ben -3 @ 101               ana trades signed lots with an order that ben rests
    ana terms [by=ana] KEY=VALUE...;  ana adds_margin 5;  ana acknowledges;  ana exercise|abandon 3
    settle [OBSERVATION...];  ana delivers;  split ID NEW OLD;  wait 5s|m|h|d
    quietly LINE                         tells nothing but rejections

    mark;  ana position;  ana has equity initial maintenance required withdrawable cash

A line is about the first contract listed, unless it has `on=SYMBOL`. Cash has 2 decimals. Contracts
have a tick of 0.01, a step of 1, no fees and no band, and expire on 2027-01-05 at 08:00.
"""

from decimal import Decimal
from functools import partialmethod

from msgspec.structs import asdict

from cornhill.model import commands, margin
from cornhill.model.contracts import FINE
from cornhill.model.events import CLEARING, Deleted, Payment
from cornhill.model.listing import Listing
from cornhill.model.sources import Constituent, Index, Method
from cornhill.model.terms import PostingKind
from cornhill.model.times import DAY_NS, HOUR_NS, MINUTE_NS, SECOND_NS, to_text
from cornhill.venue.derivatives import margin_queries
from cornhill.venue.derivatives.pricer import Pricer
from tests.support.readings import figures
from tests.support.scenario import HOUSE, Stage, account, read, words_of

INDICES = (
    Index(name="X", method=Method.MANUAL),
    Index(name="FED", method=Method.MEDIAN, constituents=(Constituent(symbol="BTC-USD"),)),
)
_DATED = {"expiry": "2027-01-05T08:00:00Z"}
_OPTION = _DATED | {"kind": "option", "strike": 100, "volatility": "0.6"}
KINDS = {
    "PERP": {"kind": "perpetual"},
    "FUT": _DATED | {"kind": "future"},
    "CALL": _OPTION | {"right": "call"},
    "PUT": _OPTION | {"right": "put"},
}
UNITS_NS = {"s": SECOND_NS, "m": MINUTE_NS, "h": HOUR_NS, "d": DAY_NS}
ABOUT_A_MARKET = {
    *("buy", "sell", "takes", "book", "depth", "phase", "mark", "position", "settle"),
    *("adds_margin", "exercise", "abandon"),
}
TOLD_PAYMENTS = (PostingKind.FUNDING, PostingKind.INSURANCE, PostingKind.LIQUIDATION_FEE)


def margin_scenario(story):
    stage = MarginStage()
    stage.tell(story)
    return stage


class MarginStage(Stage):
    def __init__(self):
        self.names = {name: name for name in (*HOUSE, CLEARING)}  # by account
        self.first = None
        super().__init__(decimals=2, has_contracts=True)
        self._run(commands.Define("ops", indices=INDICES))

    def play(self, line):
        if line.startswith("quietly "):
            return [told for told in self.play(line[8:]) if told.startswith("rejected")]
        if ABOUT_A_MARKET.intersection(line.split()[:2]) and " on=" not in line:
            line += f" on={self.first}"
        return super().play(line)

    # Traders.

    def do_starts(self, who, *funds):
        self.names[account(who)] = who
        return super().do_starts(who, *funds)

    def do_takes(self, who, other, lots, _at, price, on):
        sides, lots = ("sell", "buy") if int(lots) > 0 else ("buy", "sell"), abs(int(lots))
        maker, taker = (f"{name}{len(self.orders)}" for name in "mt")
        outcome = self.play(f"{other} {sides[0]} {maker} {lots} @ {price} on={on}")
        outcome += self.play(f"{who} {sides[1]} {taker} {lots} @ {price} on={on}")
        usual = (f"rests {maker}", f"trade {maker} {taker} {lots} @")
        return [told for told in outcome if not told.startswith(usual)]

    def do_terms(self, who, by="risk", **changes):
        terms = read(
            margin.MarginTerms, asdict(self.state.clearing.terms_of(account(who))) | changes
        )
        return self._run(margin.SetMarginTerms(by, terms, is_operator=by != who))

    def do_adds_margin(self, who, amount, on):
        return self._run(margin.MoveMargin(account(who), on, self.unit.count(Decimal(amount))))

    def do_acknowledges(self, who):
        call = self.state.records.get(("margin_call", f"{account(who)}/USD"))
        return self._run(margin.AcknowledgeCall(account(who), call.id if call else 0))

    def _notice(self, action, who, lots, on):
        return self._run(margin.GiveNotice(margin.Notice(account(who), on, action, int(lots))))

    do_exercise = partialmethod(_notice, "exercise")
    do_abandon = partialmethod(_notice, "abandon")

    # Operators, prices and time.

    def do_list(self, symbol, **changes):
        self.first = self.first or symbol
        terms = {"symbol": symbol, "index": "X", "quote": "USD", "tick": "0.01", "step": 1}
        terms |= {"band_bps": 0} | KINDS[symbol.rstrip("0123456789")]
        return self._run(commands.Define("ops", markets=(read(Listing, terms | changes),)))

    def do_market(self, symbol, **changes):
        if symbol not in self.state.clearing.contracts:
            return super().do_market(symbol, **changes)
        listing = read(Listing, asdict(self._market(symbol).listing) | changes)
        return self._run(commands.Define("ops", markets=(listing,)))

    def do_index(self, value, of="X", lasts=None):
        value = FINE.count(Decimal(value))
        if lasts is None:
            return self._run(commands.SetIndexValue("ops", of, value))
        return self._run(
            commands.SetIndexValue(None, of, value, self.now_ns + int(lasts) * SECOND_NS)
        )

    def do_price(self):
        return Pricer(self.state, self._run).price("X", self.now_ns)

    def do_settle(self, *observations, on):
        values = tuple(FINE.count(Decimal(each)) for each in observations)
        return self._run(margin.Settle("ops", on, values))

    def do_delivers(self, who):
        ids = [owed.id for owed in self.state.all("obligation") if owed.account == account(who)]
        return self._run(margin.Deliver("ops", min(ids, default=0)))

    def do_split(self, id, new, old):
        return self._run(margin.ApplySplit("ops", margin.Split(id, "X", int(new), int(old))))

    def do_wait(self, span):
        return self.do_clock(to_text(self.now_ns + int(span[:-1]) * UNITS_NS[span[-1]]))

    # Questions.

    def do_mark(self, on):
        return [self._market(on).pip.text(self.state.clearing.contracts[on].mark_pips)]

    def do_position(self, who, on):
        position = self.checked.records.get(("position", f"{account(who)}/{on}"))
        if position is None:
            return ["flat"]
        return [f"{position.lots} cost {self.unit.text(position.cost)}"]

    def do_has(self, who, *names, on=None):
        wallet = self.state.clearing.wallet(account(who) + (f":{on}" if on else ""), "USD")
        known = figures(wallet)._asdict() | {"cash": wallet.purse.cash}
        return [words_of(*[self.unit.text(known[name]) for name in names])]

    def do_liquidation_price(self, who):
        return [
            each.liquidation_price for each in margin_queries.positions(self.state, account(who))
        ]

    # From events to words.

    def _told(self, event, before):
        money, who = self.unit.text, self._who
        match event:
            case margin.MarginCall():
                return f"call {who(event.owner)} {event.state}"
            case margin.Plan(state=margin.PlanState.PENDING):
                size = f"{event.side} {event.lots} {event.symbol}"
                return f"plan {who(event.owner)} {size} short of {money(event.shortfall)}"
            case margin.Plan() if event.state is not margin.PlanState.SUBMITTED:
                return f"plan {who(event.owner)} {event.state}"
            case margin.Deleveraged():
                price = self._market(event.symbol).pip.text(event.price_pips)
                return f"deleverage {who(event.counterparty)} {event.lots} @ {price}"
            case margin.FundingRound() if event.rate:
                return f"funding {Decimal(event.rate).scaleb(-6).normalize():f} bps"
            case margin.Settlement():
                price = self._market(event.symbol).pip.text(event.price_pips)
                return f"{event.symbol} settles @ {price} from {event.observations}"
            case margin.Closeout():
                return f"{who(event.account)} {event.outcome} {event.lots} for {money(event.cash)}"
            case margin.Obligation(is_delivered=False):
                goods = f"{money(event.amount)} {event.asset}"
                return f"{who(event.account)} is due {goods} for {money(event.payment)}"
            case Payment() if event.kind in TOLD_PAYMENTS:
                return f"{who(event.payer)} pays {who(event.payee)} {money(event.amount)}"
            case Deleted():
                return None
        return super()._told(event, before)

    def _who(self, owner):
        return self.names[margin.account_of(owner)]
