"""Exercise and assignment. Shorts are assigned in proportion to their positions."""

from cornhill.core.margin.closeouts import close_out
from cornhill.core.margin.contracts import Contract
from cornhill.core.margin.positions import Trial
from cornhill.core.margin.wallets import Holding
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.events import Rejected, unknown_symbol
from cornhill.model.margin import Closeout, GiveNotice, Notice


def give_notice(state: State, command: GiveNotice) -> Rejected | None:
    notice = command.notice
    contract = state.clearing.contracts.get(notice.symbol)
    if contract is None:
        return unknown_symbol(notice.symbol)
    spec, holding = contract.spec, contract.holders.get(notice.account)
    if notice.action == "exercise" and not spec.is_american:
        return Rejected(Code.WRONG_SETTING, "only an American option is exercised early")
    if notice.action == "abandon" and not (spec.is_option and spec.is_physical):
        return Rejected(Code.WRONG_SETTING, "only a physical option can be abandoned")
    if state.step.time_ns >= spec.expiry_ns:
        return Rejected(Code.SECURITY_TRADING_CLOSED, f"{notice.symbol} has expired")
    held = 0 if holding is None else max(holding.lots, 0)
    if not 0 <= notice.lots <= held:
        detail = f"the quantity must be from 0 to the {contract.book.market.lot.text(held)} held"
        return Rejected(Code.WRONG_QUANTITY, detail)
    if notice.lots:
        state.put(notice)
    else:
        state.discard("notice", f"{notice.account}/{notice.symbol}")
    return None


def expire(state: State, contract: Contract, price_pips: int) -> None:
    """Exercise every lot that is in the money and was not abandoned."""
    if contract.spec.intrinsic_pips(price_pips):
        longs = [holding for holding in contract.holdings() if holding.lots > 0]
        wanted = [(each, each.lots - _abandoned_lots(state, each, price_pips)) for each in longs]
        _exercise(state, contract, wanted, price_pips)


def _abandoned_lots(state: State, holding: Holding, price_pips: int) -> int:
    """A holder who has borrowed against an option cannot give it away."""
    lots, contract, trial = _take_notice(state, holding, "abandon"), holding.contract, Trial()
    if lots:
        lot_value = contract.book.market.lot_value(contract.spec.intrinsic_pips(price_pips))
        trial.fill(holding, lots - holding.lots, lot_value)
        if not _can_afford(holding, lots, 0):
            lots = 0
        trial.undo()
    return lots


def run_notices(state: State, contract: Contract, price_pips: int) -> None:
    """An early exercise must be in the money, and leave initial margin covered."""
    lot_value = contract.book.market.lot_value(contract.spec.intrinsic_pips(price_pips))
    wanted: list[tuple[Holding, int]] = []
    for holding in contract.holdings():
        lots, account = _take_notice(state, holding, "exercise"), holding.wallet.account
        if lots and lot_value and _can_afford(holding, lots, lot_value):
            wanted.append((holding, lots))
        elif lots:
            refusal = Closeout(account, contract.symbol, "refused", lots, price_pips, 0)
            state.step.events.append(refusal)
    _exercise(state, contract, wanted, price_pips)


def _can_afford(holding: Holding, lots: int, lot_value: int) -> bool:
    """Whether initial margin would be covered, had it given up long lots at this value."""
    trial = Trial()
    trial.fill(holding, -lots, lot_value)
    is_covered = holding.wallet.equity() >= holding.wallet.initial()
    trial.undo()
    return is_covered


def _take_notice(state: State, holding: Holding, action: str) -> int:
    notice = state.records.get(("notice", f"{holding.wallet.account}/{holding.contract.symbol}"))
    if not isinstance(notice, Notice) or notice.action != action:
        return 0
    state.delete(notice)
    return min(notice.lots, max(holding.lots, 0))


def _exercise(
    state: State, contract: Contract, wanted: list[tuple[Holding, int]], price_pips: int
) -> None:
    shorts = [holding for holding in contract.holdings() if holding.lots < 0]
    assigned = _pro_rata(sum([lots for _, lots in wanted]), [-holding.lots for holding in shorts])
    for holding, lots in wanted:
        if lots:
            close_out(state, holding, lots, price_pips, "exercised")
    for holding, lots in zip(shorts, assigned, strict=True):
        if lots:
            close_out(state, holding, -lots, price_pips, "assigned")


def _pro_rata(total: int, weights: list[int]) -> list[int]:
    """Each share rounds down, and the largest remainders take the rest; the earlier wins a tie."""
    whole = sum(weights)
    shares = [total * weight // whole for weight in weights]
    turns = sorted([(-(total * weight % whole), n) for n, weight in enumerate(weights)])
    for _, number in turns[: total - sum(shares)]:
        shares[number] += 1
    return shares
