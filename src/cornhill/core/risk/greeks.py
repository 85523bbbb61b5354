"""The gate's last row: an account's net delta, gamma and vega on one index, against its limits."""

from typing import Final

from cornhill.core.margin.wallets import Holding
from cornhill.core.risk.credit import Line
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.contracts import FINE, ONE
from cornhill.model.events import Order, Rejected
from cornhill.model.terms import Side, Status

GREEKS: Final = ("delta_notional", "gamma", "vega")


def check(
    state: State, line: Line, holding: Holding, order: Order, before: Order | None
) -> Rejected | None:
    """Only an order that adds to an exposure is refused. Orders that would add to it too count."""
    if not line.caps_greeks:
        return None
    lots = order.remaining_lots
    if order.terms.is_reduce_only:
        lots = min(lots, holding.reducible_lots(order.terms.side))
    elif before is not None and before.status is Status.OPEN:
        lots -= before.remaining_lots
    for usage in line.capped:
        assert usage.cap is not None
        for greek, limit in usage.cap.greeks:
            added = _per_lot(holding, greek) * (1 if order.terms.side is Side.BUY else -1)
            start = _worst(state, holding, greek, is_upward=added > 0)
            end = abs(start + added * lots)
            if end > abs(start) and end > limit:
                return Rejected(
                    Code.GREEKS_LIMIT,
                    f"{usage.scope} {usage.id} is limited to a {GREEKS[greek]} of {_text(limit)} "
                    f"on {holding.contract.underlying.name}, and this would reach {_text(end)}",
                )
    return None


def _worst(state: State, holding: Holding, greek: int, is_upward: bool) -> int:
    """The net exposure if every open order that pushes it this way filled."""
    total = 0
    for each in state.clearing.holdings_of(holding.wallet.account):
        is_used = each.lots or each.buy_lots or each.sell_lots
        if is_used and each.contract.underlying is holding.contract.underlying:
            per_lot = _per_lot(each, greek)
            ordered = each.buy_lots if (per_lot > 0) == is_upward else -each.sell_lots
            total += (each.lots + ordered) * per_lot
    return total


def _per_lot(holding: Holding, greek: int) -> int:
    """In units of 10^-36, with delta times the index."""
    delta, gamma, vega = holding.contract.lot_greeks()
    if greek == 0:
        return delta * holding.contract.underlying.value
    return (gamma if greek == 1 else vega) * ONE


def _text(exposure: int) -> str:
    return FINE.text(exposure // (ONE * ONE))
