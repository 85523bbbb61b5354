"""The gate's rows on a contract's order: its market's stage, the position limits, and margin."""

from cornhill.core.margin.bankruptcy import bankruptcy_pips
from cornhill.core.margin.contracts import Contract
from cornhill.core.margin.wallets import Holding
from cornhill.model.codes import Code
from cornhill.model.events import Order, Rejected
from cornhill.model.numbers import product
from cornhill.model.terms import OrderType, Side, Status


def check_contract(holding: Holding, order: Order) -> Rejected | None:
    contract, wallet, terms = holding.contract, holding.wallet, order.terms
    if not contract.mark_pips:
        detail = f"{terms.symbol} has no mark until index {contract.underlying.name} has a value"
        return Rejected(Code.NO_MARK, detail)
    if wallet.plan is not None:
        return Rejected(
            Code.IN_LIQUIDATION, f"the position in {wallet.plan.symbol} is being closed"
        )
    if wallet.parent is not None and contract.spec.is_option:
        return Rejected(Code.WRONG_ORDER_TYPE, "options cannot be isolated: choose cross margin")
    if terms.is_reduce_only and not holding.reducible_lots(terms.side):
        return Rejected(Code.WRONG_REDUCE_ONLY, f"there is no position that a {terms.side} reduces")
    return None


def check_reduce_only(holding: Holding, order: Order) -> Rejected | None:
    """It needs no margin. Its fills are capped at the position, and checked as they come."""
    holding.top_up = 0
    if order.status is Status.WAITING or order.terms.type is OrderType.MARKET:
        return None
    limit = bankruptcy_pips(holding)
    if order.price_pips > limit if holding.lots < 0 else order.price_pips < limit:
        price = holding.contract.book.market.pip.text(limit)
        return Rejected(Code.MARGIN_INSUFFICIENT, f"it would pass the bankruptcy price, {price}")
    return None


def check(
    holding: Holding, order: Order, before: Order | None, lots: int, value: int
) -> Rejected | None:
    """Judge the wallet as it would be with the order. A market order takes `lots` for `value`."""
    is_buy = order.terms.side is Side.BUY
    holding.refresh()
    if order.status is Status.WAITING:  # when it triggers, the mark will have come to it
        cost = holding.cost_of(is_buy, product(holding.contract.lot_value, lots), lots)
    elif order.price_pips:
        cost = product(holding.lot_cost(order), lots)
    else:
        cost = holding.cost_of(is_buy, value, lots)
    if before is not None and before.status is Status.OPEN:
        lots -= before.remaining_lots
        cost -= product(holding.lot_cost(before), before.remaining_lots)
    holding.reserve(is_buy, lots, cost)
    rejected = _check_growth(holding, order) or _check_equity(holding, order)
    holding.reserve(is_buy, -lots, -cost)
    return rejected


def _check_growth(holding: Holding, order: Order) -> Rejected | None:
    contract, reach = holding.contract, holding.reach(order.terms.side is Side.BUY)
    if reach <= 0:  # with every other order on its side, it only reduces
        return None
    if cause := _why_only_reducing(contract, order.updated_ns):
        return Rejected(Code.ONLY_REDUCING, f"{cause}: only orders that reduce are taken")
    if reach > contract.max_position_lots:
        most = contract.book.market.lot.text(contract.max_position_lots)
        return Rejected(Code.POSITION_LIMIT, f"a position and its orders may reach at most {most}")
    if contract.open_lots + min(reach, order.remaining_lots) > contract.max_open_lots:
        return Rejected(Code.POSITION_LIMIT, f"{contract.symbol} would pass its open-interest cap")
    return None


def _why_only_reducing(contract: Contract, time_ns: int) -> str:
    underlying = contract.underlying
    if underlying.is_silent(time_ns):
        return f"index {underlying.name} is silent"
    if contract.must_reduce(time_ns):
        return f"{contract.symbol} is about to be delivered"
    if contract.spec.is_option and time_ns > underlying.priced_until_ns:
        return f"the options on {underlying.name} have no fresh prices"
    return ""


def _check_equity(holding: Holding, order: Order) -> Rejected | None:
    """An isolated position may draw on the account's withdrawable cash."""
    wallet = holding.wallet
    required, equity = wallet.required(), wallet.equity()
    holding.top_up = 0
    if required <= equity:
        return None
    if wallet.parent is not None:
        spare = wallet.parent.withdrawable(order.updated_ns)
        if required <= equity + spare:
            holding.top_up = required - equity if order.status is Status.OPEN else 0
            return None
        equity += spare
    text = holding.contract.book.market.quote_unit.text
    needed = text(required) if order.price_pips else "more"  # the book's prices may be hidden
    detail = (
        f"with this order, initial margin is {needed} {wallet.currency}; equity is {text(equity)}"
    )
    if holding.reducible_lots(order.terms.side):
        detail += ". To close the position, mark the order reduce_only"
    return Rejected(Code.MARGIN_INSUFFICIENT, detail)
