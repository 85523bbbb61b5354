"""SPAN-style and portfolio margin: the worst that one day could do to all holdings on an index.

Hedged legs have marks of their own, which quotes can walk apart. So maintenance margin is at least
that walk, and initial margin at least that much more.

The sums are kept from one question to the next, so an order pays only for its own leg.
"""

from typing import TYPE_CHECKING, Final, final

from cornhill.model.contracts import ONE
from cornhill.model.margin import MarginModel
from cornhill.model.numbers import divided_up, product
from cornhill.model.scenarios import PORTFOLIO, SPAN

if TYPE_CHECKING:
    from cornhill.core.margin.wallets import Holding

_PERCENTS: Final = {
    MarginModel.SPAN: [int(scenario.weight * 100) for scenario in SPAN],
    MarginModel.PORTFOLIO: [int(scenario.weight * 100) for scenario in PORTFOLIO],
}


@final
class _Leg:
    """What the sums hold of one holding."""

    def __init__(self, holding: "Holding") -> None:
        self.holding = holding
        self.lots = 0
        self.buy_lots = 0
        self.sell_lots = 0
        self.walk = 0
        self.order_walk = 0


@final
class Portfolio:
    def __init__(self, model: MarginModel, holdings: "list[Holding]") -> None:
        self.model = model
        self.percents = _PERCENTS[model]
        self.underlying = holdings[0].contract.underlying
        self.cash = holdings[0].contract.spec.cash
        self.legs = [_Leg(holding) for holding in holdings]
        self.version = -1
        self.losses: list[int] = []  # of the positions, in each scenario
        self.order_losses: list[int] = []  # orders add their losses, and never their gains
        self.deltas: dict[int, int] = {}  # by expiry
        self.option_size = 0  # long and short together, in the underlying
        self.short_size = 0  # of the short options alone
        self.order_short_size = 0  # the same if every sell filled
        self.walk = 0  # see `Contract.walk`
        self.order_walk = 0  # the same if each leg's buys filled, or its sells

    def maintenance(self) -> int:
        return self._capped(self._risk(with_orders=False), with_orders=False)

    def initial(self, with_orders: bool) -> int:
        risk = self._risk(with_orders)
        walk = self.order_walk if with_orders else self.walk
        # Across expiries a walk also raises the calendar charge: it moves a delta by up to a half.
        if self.option_size and sum([delta != 0 for delta in self.deltas.values()]) > 1:
            walk += self._one_percent(self.option_size * ONE // 2)
        return self._capped(risk + max(divided_up(risk, 4), walk), with_orders)

    def _risk(self, with_orders: bool) -> int:
        self._refresh()
        worst = 0
        for number, percent in enumerate(self.percents):
            loss = self.losses[number] + (self.order_losses[number] if with_orders else 0)
            worst = max(worst, product(loss, percent))
        long = short = 0
        for delta in self.deltas.values():
            long += max(delta, 0)
            short += max(-delta, 0)
        calendar = self._one_percent(min(long, short))
        minimum = self._one_percent(
            (self.order_short_size if with_orders else self.short_size) * ONE
        )
        walk = self.order_walk if with_orders else self.walk
        return max(divided_up(worst, 100) + calendar, minimum, walk)

    def _one_percent(self, size: int) -> int:
        """Of what a size in units of 10^-24 is worth at the index."""
        return divided_up(size * self.underlying.value * self.cash, 100 * ONE * ONE * ONE)

    def _capped(self, requirement: int, with_orders: bool) -> int:
        """Long options alone can lose no more than they are worth."""
        worth = 0
        for leg in self.legs:
            contract = leg.holding.contract
            least = leg.lots - (leg.sell_lots if with_orders else 0)
            most = leg.lots + (leg.buy_lots if with_orders else 0)
            if least < 0 or (most and not contract.spec.is_option):
                return requirement
            worth += product(contract.lot_value, most)
        return min(requirement, worth)

    def _refresh(self) -> None:
        if self.version != self.underlying.version:
            self.version = self.underlying.version
            self.legs = [_Leg(leg.holding) for leg in self.legs]
            self.losses = [0] * len(self.percents)
            self.order_losses = [0] * len(self.percents)
            self.deltas = {}
            self.option_size = self.short_size = self.order_short_size = 0
            self.walk = self.order_walk = 0
        for leg in self.legs:
            holding = leg.holding
            if (
                leg.lots != holding.lots
                or leg.buy_lots != holding.buy_lots
                or leg.sell_lots != holding.sell_lots
            ):
                self._update(leg)

    def _update(self, leg: _Leg) -> None:
        holding = leg.holding
        contract, spec = holding.contract, holding.contract.spec
        lots = holding.lots - leg.lots
        buys, sells = holding.buy_lots - leg.buy_lots, holding.sell_lots - leg.sell_lots
        for number, gain in enumerate(contract.gains(self.model)):
            self.losses[number] -= product(gain, lots)
            self.order_losses[number] += product(gain, sells) if gain > 0 else product(-gain, buys)
        if lots:
            delta = lots * contract.lot_greeks()[0]
            self.deltas[spec.expiry_ns] = self.deltas.get(spec.expiry_ns, 0) + delta
        if spec.is_option:
            self.option_size += spec.size * (abs(holding.lots) - abs(leg.lots))
            self.short_size += spec.size * (max(-holding.lots, 0) - max(-leg.lots, 0))
            self.order_short_size += spec.size * (
                max(holding.sell_lots - holding.lots, 0) - max(leg.sell_lots - leg.lots, 0)
            )
        leg.lots, leg.buy_lots, leg.sell_lots = holding.lots, holding.buy_lots, holding.sell_lots
        walk = contract.walk(leg.lots)
        order_walk = max(
            contract.walk(leg.lots + leg.buy_lots), contract.walk(leg.lots - leg.sell_lots)
        )
        self.walk += walk - leg.walk
        self.order_walk += order_walk - leg.order_walk
        leg.walk, leg.order_walk = walk, order_walk
