"""Placing, amending and cancelling. Each returns its rejection, having changed nothing, or None."""

from cornhill.core.accounts import Account
from cornhill.core.book.matching import execute
from cornhill.core.book.working import Working
from cornhill.core.risk import gate
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import CancelAll
from cornhill.model.events import Order, Rejected, Unchanged, too_late, unknown_order
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.terms import Reason, Status


def place(state: State, terms: Place) -> Rejected | None:
    step = state.step
    decision = decide(state, terms)
    if isinstance(decision, Working):
        step.order_id += 1
        step.events.append(decision.order)
        decision.seat.account.admit(decision)
        execute(step, decision)
    elif isinstance(decision, Unchanged):
        step.events.append(decision)
    else:
        return decision
    return None


def decide(state: State, terms: Place) -> Working | Unchanged | Rejected:
    """The order that `terms` would become, or the original that they repeat, or why neither."""
    account = state.accounts.get(terms.account)
    if account is None:
        return Rejected(Code.WRONG_USER_ID, f"account {terms.account} is not open")
    if terms.client_order_id:
        original = account.find_by_client_id(terms.client_order_id)
        if original is not None:
            if terms.repeats(original.terms):
                return Unchanged(original)
            detail = f"order {original.id} has this client order id and other terms"
            return Rejected(Code.DUPLICATE_ORDER, detail, original)
    seat = state.seat(account, terms.connection, terms.symbol)
    if seat is None:
        return Rejected(Code.UNKNOWN_SYMBOL, f"there is no market {terms.symbol}")

    step = state.step
    order = Order(
        id=step.order_id + 1,
        terms=terms,
        price_pips=terms.price_pips,
        quantity_lots=terms.quantity_lots,
        created_ns=step.time_ns,
        updated_ns=step.time_ns,
        sequence=step.sequence,
        status=Status.OPEN,
        reason=None,
        filled_lots=0,
        filled_value=0,
        fees=0,
        rank=0,
        lot_hold=0,
        lot_credit=0,
    )
    return gate.check(seat, order, terms.shape, None) or Working(order, seat)


def amend(state: State, command: Amend) -> Rejected | None:
    account = state.accounts.get(command.account)
    working = None if account is None else account.working.get(command.order_id)
    if working is None:
        return _not_working(account, command.order_id)

    step, before = state.step, working.order
    after = before.revised(step.time_ns, step.sequence)
    if command.price_pips is not None:
        after.price_pips = command.price_pips
    if command.quantity_lots is not None:
        after.quantity_lots = command.quantity_lots
    shape = command.shape
    is_off_grid = shape is not None and bool(shape.off_grid_price or shape.off_grid_quantity)
    if not is_off_grid and 0 < after.quantity_lots <= before.filled_lots:
        working.cancel(step, Reason.AMENDED)
        return None
    rejected = gate.check(working.seat, after, shape, before)
    if rejected is not None:
        return rejected

    if after.price_pips != before.price_pips or after.quantity_lots > before.quantity_lots:
        working.leave()
        working.order = after
        step.events.append(after)
        execute(step, working)
    elif after.quantity_lots < before.quantity_lots:  # only this keeps its place in the queue
        working.release(before.quantity_lots - after.quantity_lots)
        working.order = after
        step.events.append(after)
    else:
        step.events.append(Unchanged(before))
    return None


def cancel(state: State, command: Cancel) -> Rejected | None:
    account = state.accounts.get(command.account)
    working = None if account is None else account.working.get(command.order_id)
    if working is None:
        return _not_working(account, command.order_id)
    working.cancel(state.step, Reason.REQUESTED)
    return None


def cancel_all(state: State, command: CancelAll) -> Rejected | None:
    symbol = command.symbol
    if symbol is not None and symbol not in state.books:
        return Rejected(Code.UNKNOWN_SYMBOL, f"there is no market {symbol}")
    account = state.accounts.get(command.account)
    if account is not None:
        for working in list(account.working.values()):
            if symbol is None or working.order.terms.symbol == symbol:
                working.cancel(state.step, Reason.REQUESTED)
    return None


def _not_working(account: Account | None, order_id: int) -> Rejected:
    order = None if account is None else account.find(order_id)
    return unknown_order(order_id) if order is None else too_late(order)
