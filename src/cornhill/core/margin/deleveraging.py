"""Auto-deleveraging: the rest of a failed plan closes against the opposite holders, off the book.

The most profitable and most leveraged go first. Nobody pays a fee, or more than their equity. A
hedge that is broken, and cannot stand alone, is torn up with it: nobody is left with risk that
they never had the margin for.
"""

from collections import deque
from fractions import Fraction
from heapq import heapify, heappop, heappush
from typing import Final, final

from cornhill.core.margin import insurance, positions
from cornhill.core.margin.bankruptcy import bankruptcy_pips
from cornhill.core.margin.contracts import Contract, Underlying
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.state import State
from cornhill.model.margin import Deleveraged, Plan
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.numbers import half_even
from cornhill.model.terms import Side

Turn = tuple[bool, int, int]
"""Whether a holder goes last, minus its score, and its account."""

_SCORE_BITS: Final = 96


@final
class Deleveraging:
    """That of one second: `close` each failed plan, and then `mend_hedges`."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.queues: dict[tuple[str, Side], list[Turn]] = {}  # ranked once, by the closing side
        self.legs_of: dict[tuple[str, str], _Legs] = {}  # by wallet and index
        self.hit: deque[_Legs] = deque()

    def close(self, holding: Holding, plan: Plan) -> None:
        state, wallet, contract = self.state, holding.wallet, holding.contract
        away_pips = 0  # from the mark, in the failed account's favour
        if holding.lots and wallet.equity() < 0:
            sign = 1 if holding.lots > 0 else -1
            away_pips = sign * (bankruptcy_pips(holding) - contract.mark_pips)
            paid_pips = min(insurance.affordable_pips(state, holding), away_pips)
            paid = contract.book.market.lot_value(paid_pips) * abs(holding.lots)
            insurance.pay_out(state, wallet, paid, plan.symbol)
            away_pips -= paid_pips
        self._reduce(holding, abs(holding.lots), away_pips, plan.id)

    def mend_hedges(self) -> None:
        """Shrink the other legs in proportion, at their marks. A second time, close them all.

        That may break further hedges in turn, but none more than twice.
        """
        while self.hit:
            legs = self.hit.popleft()
            if not legs.is_shrunk and legs.is_broken():
                legs.is_shrunk = True
                self._shrink(legs, legs.share_kept())
            if legs.is_broken():
                self._shrink(legs, Fraction(0))

    def _shrink(self, legs: "_Legs", share: Fraction) -> None:
        for holding, lots in legs.held:
            if self.state.step.time_ns < holding.contract.spec.expiry_ns:
                kept = half_even(lots * share.numerator, share.denominator)
                self._reduce(holding, abs(holding.lots) - kept, 0, 0)

    def _reduce(self, holding: Holding, wanted_lots: int, away_pips: int, plan_id: int) -> None:
        step, contract = self.state.step, holding.contract
        market, sign = contract.book.market, 1 if holding.lots > 0 else -1
        side = Side.SELL if sign > 0 else Side.BUY
        while wanted_lots > 0:
            queue = self._queue(contract, side)
            other = contract.holders.get(str(heappop(queue)[2]))
            if other is None:  # it has been closed since
                continue
            self._note(other)
            lots = min(wanted_lots, abs(other.lots))
            bearable_ticks = max(other.wallet.equity(), 0) // (lots * market.tick_value)
            price_pips = contract.mark_pips + sign * min(away_pips, bearable_ticks * PIPS_PER_TICK)
            account, counterparty = holding.wallet.account, other.wallet.account
            step.events.append(
                Deleveraged(plan_id, market.symbol, account, counterparty, side, lots, price_pips)
            )
            positions.fill(step, holding, -sign * lots, market.lot_value(price_pips))
            positions.fill(step, other, sign * lots, market.lot_value(price_pips))
            wanted_lots -= lots
            if other.lots:
                heappush(queue, _turn(other))

    def _queue(self, contract: Contract, side: Side) -> list[Turn]:
        queue = self.queues.get((contract.symbol, side))
        if queue is None:
            holders = contract.holders.values()
            queue = [_turn(each) for each in holders if (each.lots > 0) == (side is Side.BUY)]
            heapify(queue)
            self.queues[contract.symbol, side] = queue
        return queue

    def _note(self, holding: Holding) -> None:
        """Only a scenario model gives a hedge less margin than its legs."""
        wallet, underlying = holding.wallet, holding.contract.underlying
        if wallet.is_scenario:
            name = (wallet.key, underlying.name)
            if name not in self.legs_of:
                self.legs_of[name] = _Legs(wallet, underlying)
            self.hit.append(self.legs_of[name])


@final
class _Legs:
    """A wallet's positions on one index, as they were before any was deleveraged."""

    def __init__(self, wallet: Wallet, underlying: Underlying) -> None:
        held = [each for each in wallet.positions() if each.contract.underlying is underlying]
        self.wallet = wallet
        self.held = [(holding, abs(holding.lots)) for holding in held]
        self.maintenance = wallet.maintenance()
        self.is_shrunk = False

    def is_broken(self) -> bool:
        """Whether its risk has grown, and it lacks initial margin. A deficit takes a plan."""
        wallet = self.wallet
        return wallet.maintenance() > self.maintenance and 0 <= wallet.equity() < wallet.initial()

    def share_kept(self) -> Fraction:
        return min([Fraction(abs(holding.lots), lots) for holding, lots in self.held])


def _turn(holding: Holding) -> Turn:
    """The score is return times leverage, or return over leverage for a loser."""
    equity, account = holding.wallet.equity(), int(holding.wallet.account)
    if equity <= 0:
        return True, 1 << 2 * _SCORE_BITS, account
    gain, cost = holding.unrealized() << _SCORE_BITS, max(abs(holding.cost), 1)
    notional = abs(holding.lots) * holding.contract.lot_notional
    score = gain * notional // (cost * equity) if gain >= 0 else gain * equity // (cost * notional)
    return _is_hedge(holding), -score, account


def _is_hedge(holding: Holding) -> bool:
    """Whether closing it would leave its wallet with more net delta than it has."""
    underlying, net = holding.contract.underlying, 0
    for each in holding.wallet.holdings:
        if each.contract.underlying is underlying:
            net += each.lots * each.contract.lot_greeks()[0]
    return abs(net - holding.lots * holding.contract.lot_greeks()[0]) > abs(net)
