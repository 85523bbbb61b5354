"""Wallets and their holdings: equity, and the margin that it must cover.

Every figure follows from the records. Each is cached until a price, a position or an order moves.
"""

from fractions import Fraction
from typing import TYPE_CHECKING, final

from cornhill.core.ledger.balances import Purse
from cornhill.core.margin.contracts import Contract
from cornhill.core.margin.portfolios import Portfolio
from cornhill.core.step import Step
from cornhill.model.contracts import Brackets, Specification
from cornhill.model.events import Order, Position
from cornhill.model.margin import MarginCall, MarginModel, MarginTerms, Plan
from cornhill.model.numbers import product
from cornhill.model.terms import Side, Status

if TYPE_CHECKING:
    from cornhill.core.book.working import Working


@final
class Wallet:
    """An account's cash and holdings in one currency, or with a `parent` one isolated position."""

    def __init__(
        self, step: Step, terms: MarginTerms, purse: Purse, parent: "Wallet | None"
    ) -> None:
        self.step = step
        self.account = terms.account
        self.owner = purse.balance.account
        self.currency = purse.balance.asset
        self.key = f"{self.owner}/{self.currency}"
        self.purse = purse
        self.parent = parent
        self.terms = terms
        self.is_scenario = False
        self.holdings: list[Holding] = []  # by symbol
        self.portfolios: list[Portfolio] = []  # one for each index, under a scenario model
        self.call: MarginCall | None = None
        self.plan: Plan | None = None
        self.set_terms(terms)
        purse.wallet = self

    def set_terms(self, terms: MarginTerms) -> None:
        self.terms = terms
        self.is_scenario = terms.model is MarginModel.SPAN or terms.model is MarginModel.PORTFOLIO
        for holding in self.holdings:
            holding.read_terms()
        self.set_holdings(self.holdings)

    def set_holdings(self, holdings: "list[Holding]") -> None:
        self.holdings = holdings
        by_index: dict[str, list[Holding]] = {}
        for holding in holdings if self.is_scenario else []:
            by_index.setdefault(holding.contract.underlying.name, []).append(holding)
        self.portfolios = [Portfolio(self.terms.model, each) for each in by_index.values()]

    def touch(self) -> None:
        """Have it reviewed before the command ends."""
        self.step.touched[self.key] = None

    def positions(self) -> "list[Holding]":
        return [holding for holding in self.holdings if holding.lots]

    def equity(self) -> int:
        """Cash that spot orders hold is no part of it."""
        total = self.purse.free
        for holding in self.holdings:
            holding.refresh()
            total += holding.value
        return total

    def maintenance(self) -> int:
        total = 0
        for portfolio in self.portfolios:
            total += portfolio.maintenance()
        for holding in self._standard():
            holding.refresh()
            total += holding.maintenance
        return total

    def initial(self) -> int:
        """Of the positions alone."""
        total = 0
        for portfolio in self.portfolios:
            total += portfolio.initial(with_orders=False)
        for holding in self._standard():
            holding.refresh()
            total += holding.initial
        return total

    def required(self) -> int:
        """Initial margin, working orders included."""
        total = 0
        for portfolio in self.portfolios:
            total += portfolio.initial(with_orders=True)
        for holding in self.holdings:
            holding.refresh()
            total += holding.order_cost + (0 if self.is_scenario else holding.required())
        return total

    def call_line(self) -> int:
        """Half way between the two margins, rounded up."""
        return (self.initial() + self.maintenance() + 1) >> 1

    def withdrawable(self, time_ns: int) -> int:
        """Unrealized gains stay, and everything does while a position's index is silent."""
        spare = self.equity() - self.required()
        for holding in self.holdings:
            contract = holding.contract
            if holding.lots and contract.underlying.is_silent(time_ns):
                return 0
            if not contract.spec.is_option:
                spare -= max(holding.value, 0)
        return max(min(self.purse.free, spare), 0)

    def _standard(self) -> "list[Holding]":
        return [] if self.is_scenario else self.holdings


@final
class Holding:
    """A wallet's position and working orders in one contract."""

    def __init__(self, wallet: Wallet, contract: Contract) -> None:
        self.wallet = wallet
        self.contract = contract
        self.lots = 0
        self.cost = 0
        self.position: Position | None = None  # the same, as a record
        self.sequence = 0  # of the command that made `position`
        self.orders: dict[int, Working] = {}  # in order of id, waiting stops too
        self.reduce_only_orders = 0
        self.buy_lots = 0  # of the open orders that are not reduce-only
        self.sell_lots = 0
        self.top_up = 0  # what an isolated position needs for the order that last passed the gate

        # What follows from the above, by standard margin. `refresh` brings it up to date.
        self.version = -1
        self.value = 0  # its part of equity
        self.initial = 0
        self.maintenance = 0
        self.order_cost = 0  # the open orders' fees, and their losses against the mark
        self._is_measured = False
        self._required = -1
        self._costed_pips = self._lot_cost = 0
        self._spec: Specification | None = None
        self.initial_rates, self.maintenance_rates = contract.spec.usual_rates

    def read_terms(self) -> None:
        self._spec = None
        self.version = -1

    def set(self, lots: int, cost: int) -> None:
        contract = self.contract
        contract.open_lots += max(lots, 0) - max(self.lots, 0)
        self.lots = lots
        self.cost = cost
        self._is_measured = False

    def admit(self, working: "Working") -> None:
        self.orders[working.key] = working
        self.reduce_only_orders += working.order.terms.is_reduce_only

    def retire(self, working: "Working") -> None:
        del self.orders[working.key]
        self.reduce_only_orders -= working.order.terms.is_reduce_only
        if self.wallet.parent is not None and not self.orders:
            self.wallet.touch()

    def add(self, working: "Working", lots: int) -> None:
        """Count lots of an order that enter, or if negative leave."""
        order = working.order
        if order.status is Status.OPEN and not order.terms.is_reduce_only:
            if not working.margined_lots:
                working.lot_cost = self.lot_cost(order)
            working.margined_lots += lots
            self.reserve(order.terms.side is Side.BUY, lots, product(working.lot_cost, lots))
        step = self.wallet.step
        if not step.pulse_ns and not self.contract.spec.is_option:
            step.is_stirred = True

    def reserve(self, is_buy: bool, lots: int, cost: int) -> None:
        if is_buy:
            self.buy_lots += lots
        else:
            self.sell_lots += lots
        self.order_cost += cost
        self._required = -1

    def lot_cost(self, order: Order) -> int:
        """The last answer is kept, since an order that passes the gate asks again as it rests."""
        is_buy = order.terms.side is Side.BUY
        signed_pips = order.price_pips if is_buy else -order.price_pips
        if signed_pips != self._costed_pips or not signed_pips:
            value = self.contract.book.market.lot_value(order.price_pips)
            self._costed_pips, self._lot_cost = signed_pips, self.cost_of(is_buy, value, 1)
        return self._lot_cost

    def cost_of(self, is_buy: bool, value: int, lots: int) -> int:
        """What trading lots for `value` would take: the fee, and any loss against the mark.

        By standard margin a long option requires all of its value, so a buy takes its premium.
        """
        contract = self.contract
        at_mark = contract.lot_value if lots == 1 else product(contract.lot_value, lots)
        if is_buy and contract.spec.is_option and not self.wallet.is_scenario:
            at_mark = 0
        loss = max(value - at_mark if is_buy else at_mark - value, 0)
        return loss + contract.book.market.highest_fee.rounded_up(value)

    def reducible_lots(self, side: Side) -> int:
        """How many lots an order on this side could close."""
        return max(-self.lots if side is Side.BUY else self.lots, 0)

    def reach(self, is_buy: bool) -> int:
        """How far past flat the open orders on one side could take it."""
        return self.lots + self.buy_lots if is_buy else self.sell_lots - self.lots

    def unrealized(self) -> int:
        return product(self.contract.lot_value, self.lots) - self.cost

    def required(self) -> int:
        """Initial margin if every buy filled, or every sell, whichever needs more."""
        if self._required < 0:
            contract, lots = self.contract, self.lots
            if contract.spec.is_option:
                opening = max(self.sell_lots - max(lots, 0), 0)
                self._required = self.initial + contract.short_initial(opening)
            else:
                worst = max(self.reach(is_buy=True), self.reach(is_buy=False))
                self._required = self.initial_rates.of(product(contract.lot_value, worst))
        return self._required

    def refresh(self) -> None:
        if self.version != self.contract.underlying.version:
            self._reprice()
        elif not self._is_measured:
            self._measure()

    def _reprice(self) -> None:
        contract = self.contract
        contract.refresh()
        self.version = contract.version
        if self._spec is not contract.spec:
            self._spec = contract.spec
            self.initial_rates, self.maintenance_rates = _rates(contract, self.wallet.terms)
        self.order_cost = self._costed_pips = 0
        if self.buy_lots or self.sell_lots:
            for working in self.orders.values():
                if working.margined_lots:
                    working.lot_cost = self.lot_cost(working.order)
                    self.order_cost += product(working.lot_cost, working.margined_lots)
        self._measure()

    def _measure(self) -> None:
        contract, lots = self.contract, self.lots
        worth = product(contract.lot_value, lots)
        self._is_measured = True
        self._required = -1
        self.value = worth
        if not contract.spec.is_option:
            self.value -= self.cost
            notional = max(worth, -worth)
            self.initial = self.initial_rates.of(notional)
            self.maintenance = self.maintenance_rates.of(notional)
        elif lots >= 0:
            self.initial = self.maintenance = worth
        else:
            self.initial = contract.short_initial(-lots)
            self.maintenance = contract.short_maintenance(-lots)


def _rates(contract: Contract, terms: MarginTerms) -> tuple[Brackets, Brackets]:
    leverage = terms.leverage.get(contract.symbol)
    if leverage is None and not terms.initial_margin_bps:
        return contract.spec.usual_rates
    initial_bps = max(Fraction(terms.initial_margin_bps), 10_000 / Fraction(leverage or 10_000))
    return contract.spec.rates(initial_bps, Fraction(terms.maintenance_margin_bps))
