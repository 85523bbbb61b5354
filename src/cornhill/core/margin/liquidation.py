"""Liquidation: a plan closes one position in slices, one a second, until equity is safe again.

What the book will not take is closed against the opposite holders.
"""

from typing import Final

from msgspec.structs import replace

from cornhill.core.admission import candidate
from cornhill.core.book.matching import execute
from cornhill.core.margin import insurance, positions
from cornhill.core.margin.bankruptcy import bankruptcy_pips
from cornhill.core.margin.deleveraging import Deleveraging
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.orders import admit
from cornhill.core.state import State
from cornhill.model.events import Trade
from cornhill.model.margin import Plan, PlanState
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.numbers import divided_up
from cornhill.model.orders import Place
from cornhill.model.shape import Shape
from cornhill.model.terms import PostingKind, Reason, Side, TimeInForce
from cornhill.model.times import SECOND_NS

SLICES: Final = 5
HURRY_NS: Final = 10 * SECOND_NS
"""From then on, each attempt is for the whole remainder."""
GIVE_UP_NS: Final = 30 * SECOND_NS
THROUGH_PERCENT: Final = 1
"""The fund pays for a price at most this far through the mark."""


def begin(state: State, wallet: Wallet) -> None:
    """Nothing happens while none of its positions can be traded."""
    step = state.step
    open = [each for each in wallet.positions() if each.contract.can_liquidate(step.time_ns)]
    if not open:
        return
    cancel_orders(state, wallet)
    if wallet.equity() >= wallet.call_line():  # spot orders held enough of its cash
        return
    holding = min(open, key=_maintenance_without)
    plan = Plan(
        id=step.next_rank(),
        owner=wallet.owner,
        currency=wallet.currency,
        symbol=holding.contract.symbol,
        side=Side.SELL if holding.lots > 0 else Side.BUY,
        lots=abs(holding.lots),
        shortfall=max(wallet.maintenance() - wallet.equity(), 0),
        mark_pips=holding.contract.mark_pips,
        started_ns=step.time_ns,
    )
    state.put(plan)
    step.is_stirred = True


def cancel_orders(state: State, wallet: Wallet) -> None:
    """All of the account's, or only an isolated position's own."""
    for working in state.working(wallet.account):
        holding = working.seat.holding
        if wallet.parent is None or (holding is not None and holding.wallet is wallet):
            working.cancel(state.step, Reason.LIQUIDATION)


def _maintenance_without(holding: Holding) -> int:
    """Under a scenario model, closing a hedge raises it, so a hedge is never the first to go."""
    trial = positions.Trial()
    trial.fill(holding, -holding.lots, holding.contract.lot_value)
    maintenance = holding.wallet.maintenance()
    trial.undo()
    return maintenance


def advance(state: State) -> None:
    """Take every plan one step, oldest first. Those that fail then deleverage."""
    clearing = state.clearing
    failed: list[tuple[Holding, Plan]] = []
    for _, wallet in sorted(clearing.planned.items()):
        plan = wallet.plan
        assert plan is not None
        holding = clearing.holding(wallet.account, clearing.contracts[plan.symbol])
        if plan.started_ns < state.step.time_ns:
            plan = _step(state, holding, plan)
            if plan.state is PlanState.FAILED:
                failed.append((holding, plan))
            else:
                _go_on(state, holding, plan)
    deleveraging = Deleveraging(state)
    for holding, plan in failed:
        deleveraging.close(holding, plan)
        _go_on(state, holding, plan)
    deleveraging.mend_hedges()


def _step(state: State, holding: Holding, plan: Plan) -> Plan:
    wallet, contract, now_ns = holding.wallet, holding.contract, state.step.time_ns
    if (
        not holding.reducible_lots(plan.side)
        or not contract.can_liquidate(now_ns)
        or wallet.equity() >= wallet.call_line()
    ):
        return replace(plan, state=PlanState.CANCELLED)

    lots, age_ns = abs(holding.lots), now_ns - plan.started_ns
    is_hurried = age_ns >= HURRY_NS or wallet.equity() <= 0
    if not is_hurried:
        least = divided_up(contract.spec.slice_notional, contract.lot_notional)
        lots = min(lots, max(divided_up(plan.lots, SLICES), least))
    filled_lots = _send(state, holding, plan, lots)

    equity = wallet.equity()
    if not holding.lots or equity >= wallet.call_line():
        to = PlanState.FILLED
    elif age_ns >= GIVE_UP_NS or (is_hurried and equity <= 0):
        to = PlanState.FAILED
    else:
        to = PlanState.SUBMITTED
    filled_lots += plan.filled_lots
    return replace(plan, state=to, attempts=plan.attempts + 1, filled_lots=filled_lots)


def _go_on(state: State, holding: Holding, plan: Plan) -> None:
    """After a full close that leaves equity short of the call line, choose again."""
    wallet = holding.wallet
    state.put(plan)
    if plan.state is not PlanState.SUBMITTED:
        state.delete(plan)
        wallet.touch()
        if wallet.plan is None and not holding.lots and wallet.equity() < wallet.call_line():
            begin(state, wallet)


def _send(state: State, holding: Holding, plan: Plan, lots: int) -> int:
    """Past the gate, and with no trading fee. Returns the lots that filled."""
    step, wallet, contract = state.step, holding.wallet, holding.contract
    bankruptcy, start = bankruptcy_pips(holding), len(step.events)
    shape = Shape(reduce_only=True, liquidation=f"{plan.id}-{plan.attempts + 1}")
    limit = _limit_pips(state, holding, bankruptcy)
    terms = Place(
        wallet.account, "", plan.symbol, plan.side, limit, lots, TimeInForce.IOC, shape=shape
    )
    seat = state.seat(state.accounts[wallet.account], "", plan.symbol)
    assert seat is not None
    working = candidate(state, seat, terms, step.order_id + 1, step.time_ns)
    admit(step, working)
    execute(step, working)

    fund, worth = insurance.fund(state, wallet.currency), contract.book.market.lot_value(bankruptcy)
    for trade in step.events[start:]:
        if isinstance(trade, Trade):
            better = -working.signed(trade.value - worth * trade.quantity_lots)
            fee = min(contract.spec.liquidation_fee.rounded_up(trade.value), max(better, 0))
            positions.post(step, wallet.purse, fund, fee, PostingKind.LIQUIDATION_FEE, plan.symbol)
            insurance.pay_out(state, wallet, max(-better, 0), plan.symbol)
    return working.order.filled_lots


def _limit_pips(state: State, holding: Holding, bankruptcy: int) -> int:
    """The bankruptcy price, worsened at the fund's cost if equity is negative, inside the band."""
    contract, book, limit = holding.contract, holding.contract.book, bankruptcy
    sign = 1 if holding.lots > 0 else -1
    if holding.wallet.equity() < 0:
        through = contract.mark_pips * THROUGH_PERCENT // 100 // PIPS_PER_TICK * PIPS_PER_TICK
        most_pips = sign * (bankruptcy - contract.mark_pips) + through
        limit -= sign * min(insurance.affordable_pips(state, holding), most_pips)
    if sign > 0:
        return book.market.on_grid(max(limit, book.floor_pips), Side.SELL)
    return book.market.on_grid(min(limit, book.ceiling_pips or limit), Side.BUY)
