"""Auto-deleveraging: the rest of a failed plan closes against the opposite holders, off the book.

The most profitable and most leveraged go first. Nobody pays a fee, or more than their equity.
"""

from heapq import heapify, heappop, heappush
from typing import Final

from cornhill.core.margin import insurance, positions
from cornhill.core.margin.bankruptcy import bankruptcy_pips
from cornhill.core.margin.wallets import Holding
from cornhill.core.state import State
from cornhill.model.margin import Deleveraged, Plan
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.terms import Side

Turn = tuple[bool, int, int]
"""Whether a holder goes last, minus its score, and its account."""
Queues = dict[tuple[str, Side], list[Turn]]
"""By symbol and the failed plans' side. Holders are ranked once for all the plans of a second."""

_SCORE_BITS: Final = 96


def deleverage(state: State, holding: Holding, plan: Plan, queues: Queues) -> None:
    step, wallet, contract = state.step, holding.wallet, holding.contract
    market, sign = contract.book.market, 1 if holding.lots > 0 else -1
    away_pips = 0  # from the mark, in the failed account's favour
    if holding.lots and wallet.equity() < 0:
        away_pips = sign * (bankruptcy_pips(holding) - contract.mark_pips)
        paid_pips = min(insurance.affordable_pips(state, holding), away_pips)
        insurance.pay_out(
            state, wallet, market.lot_value(paid_pips) * abs(holding.lots), plan.symbol
        )
        away_pips -= paid_pips

    if holding.lots and (plan.symbol, plan.side) not in queues:
        opposite = [_turn(each) for each in contract.holders.values() if each.lots * sign < 0]
        heapify(opposite)
        queues[plan.symbol, plan.side] = opposite
    while holding.lots:
        queue = queues[plan.symbol, plan.side]
        other = contract.holders.get(str(heappop(queue)[2]))
        if other is None:  # its own plan has closed it since
            continue
        lots = min(abs(holding.lots), abs(other.lots))
        bearable_pips = max(other.wallet.equity(), 0) // (lots * market.tick_value) * PIPS_PER_TICK
        price_pips = contract.mark_pips + sign * min(away_pips, bearable_pips)
        step.events.append(
            Deleveraged(
                plan.id,
                plan.symbol,
                wallet.account,
                other.wallet.account,
                plan.side,
                lots,
                price_pips,
            )
        )
        positions.fill(step, holding, -sign * lots, market.lot_value(price_pips))
        positions.fill(step, other, sign * lots, market.lot_value(price_pips))
        if other.lots:
            heappush(queue, _turn(other))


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
