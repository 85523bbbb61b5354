"""An account's margin model and rates, and the cash of its isolated positions."""

from cornhill.core.margin.positions import post
from cornhill.core.margin.wallets import Holding
from cornhill.core.state import State
from cornhill.core.step import Step
from cornhill.model.codes import Code
from cornhill.model.events import Rejected
from cornhill.model.margin import MarginModel, MarginTerms, MoveMargin, RecentMoves, SetMarginTerms
from cornhill.model.terms import PostingKind

REMEMBERED_MOVES = 32

_STANDARD = (MarginModel.CROSS, MarginModel.ISOLATED)


def set_terms(state: State, command: SetMarginTerms) -> Rejected | None:
    """An operator's change takes effect whatever follows. A trader's must be covered."""
    new, clearing = command.terms, state.clearing
    if new.account not in state.accounts:
        return Rejected(Code.WRONG_USER_ID, f"account {new.account} is not open")
    old = clearing.terms_of(new.account)
    if detail := _wrong_change(state, old, new, command.is_operator):
        return Rejected(Code.WRONG_SETTING, detail)
    if not command.is_operator and not _is_covered(state, old, new):
        return Rejected(Code.MARGIN_INSUFFICIENT, "equity would not cover these terms: add margin")
    state.put(new, command.actor)
    for wallet in clearing.wallets_of.get(new.account, []):
        wallet.touch()
    return None


def _wrong_change(state: State, old: MarginTerms, new: MarginTerms, is_operator: bool) -> str:
    for symbol in sorted(new.leverage):
        contract = state.clearing.contracts.get(symbol)
        if contract is None or contract.spec.is_option:
            return f"{symbol} is no future or perpetual, so it has no leverage"
    if (old.model is MarginModel.ISOLATED) != (new.model is MarginModel.ISOLATED) and any(
        each.lots or each.orders for each in state.clearing.holdings_of(new.account)
    ):
        return "close every position and cancel its orders before moving to or from isolated margin"
    if not is_operator and (
        old.initial_margin_bps != new.initial_margin_bps
        or old.maintenance_margin_bps != new.maintenance_margin_bps
        or (
            new.model is not old.model
            and (new.model not in _STANDARD or old.model not in _STANDARD)
        )
    ):
        return "only an operator sets margin rates, or moves an account to or from a scenario model"
    return ""


def _is_covered(state: State, old: MarginTerms, new: MarginTerms) -> bool:
    for wallet in state.clearing.wallets_of.get(new.account, []):
        allowed = max(wallet.required(), wallet.equity())
        wallet.set_terms(new)
        required = wallet.required()
        wallet.set_terms(old)
        if required > allowed:
            return False
    return True


def move_margin(state: State, command: MoveMargin) -> Rejected | None:
    """An id that is among the account's last few moves nothing more."""
    known = state.records.get(("recent_moves", command.account))
    moves = known.moves if isinstance(known, RecentMoves) else ()
    move = (command.id, command.symbol, command.amount)
    if move in moves:
        return None
    if any(id == command.id for id, _, _ in moves):
        return Rejected(Code.DUPLICATE_TRANSFER, f"transfer {command.id} had other terms")
    contract = state.clearing.contracts.get(command.symbol)
    holding = None if contract is None else contract.holders.get(command.account)
    if holding is None or holding.wallet.parent is None:
        return Rejected(Code.WRONG_SETTING, f"there is no isolated position in {command.symbol}")
    source = holding.wallet.parent if command.amount > 0 else holding.wallet
    available = source.withdrawable(state.step.time_ns)
    if abs(command.amount) > available:
        most = holding.contract.book.market.quote_unit.text(available)
        return Rejected(Code.INSUFFICIENT_FUNDS, f"at most {most} {source.currency} can be moved")
    _add_margin(state.step, holding, command.amount)
    if command.id:
        state.put(RecentMoves(command.account, (*moves, move)[-REMEMBERED_MOVES:]))
    return None


def top_up(step: Step, holding: Holding | None) -> None:
    """Give an isolated position what the gate found that its new order needs."""
    if holding is not None and holding.top_up:
        _add_margin(step, holding, holding.top_up)
        holding.top_up = 0


def _add_margin(step: Step, holding: Holding, amount: int) -> None:
    wallet = holding.wallet
    assert wallet.parent is not None
    post(
        step, wallet.parent.purse, wallet.purse, amount, PostingKind.MARGIN, holding.contract.symbol
    )
