"""What the exchange tells of positions and margin, in plain decimal text."""

from msgspec import Struct

from cornhill.model.margin import (
    CallState,
    MarginCall,
    MarginModel,
    Plan,
    PlanState,
    account_of,
    isolated_symbol,
)
from cornhill.model.market import Market
from cornhill.model.numbers import Unit
from cornhill.model.terms import Side
from cornhill.model.times import to_text


class PositionReport(Struct, gc=False):
    """`quantity` is negative for a short. Its margins are standard ones, whatever the model.

    `liquidation_price` is the mark at which the wallet would breach if nothing else moved. An
    option has none, and nor has a position that no price could liquidate.
    """

    account: str
    symbol: str
    quantity: str
    entry_price: str | None
    mark_price: str
    notional: str
    unrealized: str
    realized: str
    initial_margin: str
    maintenance_margin: str
    liquidation_price: str | None
    isolated_cash: str | None


class CallReport(Struct, gc=False):
    """A margin call, with the figures at its last change. `symbol` names an isolated position."""

    id: str
    account: str
    currency: str
    symbol: str | None
    state: CallState
    deadline: str
    equity: str
    initial_margin: str
    maintenance_margin: str


class LiquidationReport(Struct, gc=False):
    id: str
    account: str
    symbol: str
    side: Side
    quantity: str
    filled: str
    shortfall: str
    mark_price: str
    state: PlanState
    attempts: int
    started_at: str


class MarginReport(Struct, gc=False):
    """One currency's figures, or with a `symbol` one isolated position's.

    `required` is initial margin with working orders, which a new order's equity must cover.
    """

    account: str
    currency: str
    symbol: str | None
    model: MarginModel
    cash: str
    equity: str
    initial_margin: str
    required: str
    maintenance_margin: str
    withdrawable: str
    call: CallReport | None
    liquidation: LiquidationReport | None


def call_report(call: MarginCall, unit: Unit) -> CallReport:
    return CallReport(
        id=str(call.id),
        account=account_of(call.owner),
        currency=call.currency,
        symbol=isolated_symbol(call.owner),
        state=call.state,
        deadline=to_text(call.deadline_ns),
        equity=unit.text(call.equity),
        initial_margin=unit.text(call.initial),
        maintenance_margin=unit.text(call.maintenance),
    )


def liquidation_report(plan: Plan, market: Market) -> LiquidationReport:
    return LiquidationReport(
        id=str(plan.id),
        account=account_of(plan.owner),
        symbol=plan.symbol,
        side=plan.side,
        quantity=market.lot.text(plan.lots),
        filled=market.lot.text(plan.filled_lots),
        shortfall=market.quote_unit.text(plan.shortfall),
        mark_price=market.pip.text(plan.mark_pips),
        state=plan.state,
        attempts=plan.attempts,
        started_at=to_text(plan.started_ns),
    )
