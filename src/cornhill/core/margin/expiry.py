"""What happens as a window ends: expiry, early exercise and daily settlement.

Everything on one index that ends together settles in one command, so no hedge is broken between.
"""

from msgspec.structs import replace

from cornhill.core.margin import exercise, marks, positions, windows
from cornhill.core.margin.closeouts import close_out
from cornhill.core.margin.contracts import Contract, Underlying
from cornhill.core.phases import orders_of
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.events import Rejected, unknown_symbol
from cornhill.model.margin import Settle, Settlement, Window
from cornhill.model.terms import PostingKind, Reason
from cornhill.model.times import DAY_NS


def pass_window(state: State, underlying: Underlying, window: Window) -> None:
    """Its time to open, or to end, has come."""
    step = state.step
    if window.stage == "waiting":
        state.put(replace(window, stage="open"))
        marks.remark_all(state, underlying)
        return

    window = replace(windows.counted(underlying, window, step.time_ns), stage="ended")
    state.put(window)
    is_daily = window.ends_ns % DAY_NS == windows.DAILY_NS
    has_enough = window.count >= windows.ENOUGH_OBSERVATIONS
    for contract in underlying.contracts():
        spec = contract.spec
        if spec.expiry_ns == window.ends_ns:
            state.revision += 1  # so that no seat remembers the market as open
            for working in orders_of(contract.book):
                working.cancel(step, Reason.CONTRACT_EXPIRED)
            if has_enough or not contract.holders:
                _settle(state, contract, window)
        elif is_daily and spec.is_daily and spec.expiry_ns > window.ends_ns:
            if not spec.is_option:
                _settle_day(state, contract)
            elif has_enough:
                exercise.run_notices(state, contract, spec.rounded_pips(window.total, window.count))
    if not _unsettled(underlying, window):
        state.delete(window)
    windows.plan(state, underlying)


def approve(state: State, command: Settle) -> Rejected | None:
    """Settle with too few observations. A repeat changes nothing."""
    contract = state.clearing.contracts.get(command.symbol)
    if contract is None:
        return unknown_symbol(command.symbol)
    if contract.is_settled:
        return None
    if state.step.time_ns < contract.spec.expiry_ns:
        return Rejected(Code.WRONG_SETTING, f"{command.symbol} has not expired")
    underlying, added = contract.underlying, command.observations
    before = underlying.windows[contract.spec.expiry_ns]
    window = replace(before, total=before.total + sum(added), count=before.count + len(added))
    if window.count == 0 or min(added, default=1) <= 0:
        detail = f"settling {command.symbol} needs observations of its index, each positive"
        return Rejected(Code.WRONG_PRICE, detail)
    state.audit(command.actor, "settlement", command.symbol, before, window)
    for each in _unsettled(underlying, window):
        _settle(state, each, window)
    state.delete(before)
    return None


def _unsettled(underlying: Underlying, window: Window) -> list[Contract]:
    return [each for each in underlying.contracts() if each.spec.expiry_ns == window.ends_ns]


def _settle(state: State, contract: Contract, window: Window) -> None:
    price_pips = contract.spec.rounded_pips(window.total, window.count) if window.count else 0
    state.put(Settlement(contract.symbol, price_pips, window.count, state.step.time_ns))
    if contract.spec.is_option:
        exercise.expire(state, contract, price_pips)
    for holding in contract.holdings():
        is_option = contract.spec.is_option
        close_out(state, holding, holding.lots, price_pips, "lapsed" if is_option else "settled")
    for kind in ("mark", "option_mark", "option_risk"):
        state.discard(kind, contract.symbol)


def _settle_day(state: State, contract: Contract) -> None:
    """Unrealized gains become cash, and the cost becomes the mark. A frozen mark moves nothing."""
    step = state.step
    for holding in [] if contract.underlying.is_silent(step.time_ns) else contract.holdings():
        if gain := holding.unrealized():
            positions.record(step, holding, holding.lots, holding.cost + gain, gain)
            positions.receive(step, holding, gain, PostingKind.SETTLEMENT)
