"""Placing and amending. Each returns its rejection, having changed nothing, or None."""

from cornhill.core.admission import Cross, decide
from cornhill.core.book.auction import collect
from cornhill.core.book.matching import execute
from cornhill.core.book.working import Working
from cornhill.core.cancels import not_working
from cornhill.core.ledger.settlement import settle
from cornhill.core.margin.fills import vet
from cornhill.core.margin.terms import top_up
from cornhill.core.risk import funding, gate, standing
from cornhill.core.state import State
from cornhill.core.step import Step
from cornhill.model.events import Order, Rejected, Unchanged
from cornhill.model.orders import Amend, Place
from cornhill.model.terms import Reason, Status


def place(state: State, terms: Place) -> Rejected | None:
    step = state.step
    decision = decide(state, terms, step.order_id + 1, step.time_ns)
    if isinstance(decision, Working):
        admit(step, decision)
        _send(state, decision)
    elif isinstance(decision, Cross):
        _cross(step, decision.first, decision.other)
    elif isinstance(decision, Unchanged):
        step.events.append(decision)
    else:
        return decision
    return None


def admit(step: Step, working: Working) -> None:
    step.order_id += 1
    step.events.append(working.order)
    working.admit(step)


def _send(state: State, working: Working) -> None:
    """Send an order that has passed the gate to wherever it belongs."""
    order = working.order
    top_up(state.step, working.seat.holding)
    if order.status is Status.WAITING:
        working.rest(state.step, 0)
    elif working.seat.book.is_open:
        execute(state.step, working)
    else:
        collect(state.step, working)
    if order.expire_ns and order.is_working:
        state.watch_expiry(order)


def _cross(step: Step, first: Working, other: Working) -> None:
    admit(step, first)
    admit(step, other)
    price_pips, lots, reason = first.order.price_pips, first.order.quantity_lots, None
    if first.seat.holding is not None:
        top_up(step, first.holding)
        top_up(step, other.holding)
        step.is_stirred = True  # a position decides how much of a reduce-only order the mark counts
        verdict = vet(step.time_ns, first, other, price_pips, lots)
        if verdict != lots:
            reason = Reason.REDUCE_ONLY if isinstance(verdict, int) else verdict.reason
    if reason is None:
        settle(step, first, other, price_pips, lots)
    for working in (first, other):
        working.finish(step, Status.FILLED if reason is None else Status.CANCELLED, reason)


def amend(state: State, command: Amend) -> Rejected | None:
    account = state.accounts.get(command.account)
    working = None if account is None else account.working.get(command.order_id)
    if working is None:
        return not_working(account, command.order_id)

    step, seat, before = state.step, working.seat, working.order
    after, written = _amended(step, before, command), command.shape
    is_whole = written is None or not written.off_grid_quantity
    if is_whole and before.filled_lots and 0 <= after.quantity_lots <= before.filled_lots:
        working.cancel(step, Reason.AMENDED)
        return None
    rejected = None
    if command.connection != seat.connection:
        rejected = standing.check_sender(state, seat.account, command.connection)
        rejected = rejected or standing.check_grant(state, seat.book, command.connection)
    rejected = rejected or gate.check(state, seat, after, written, before)
    is_reduction = gate.is_reduction(before, after)
    if command.connection != seat.connection and not is_reduction:
        rejected = rejected or funding.check_foreign_amend(state, seat, command.connection)
    if rejected is not None:
        return rejected

    if not is_reduction:
        working.leave()
        working.order = after
        after.book_pips = 0
        step.events.append(after)
        _send(state, working)
    elif after.quantity_lots < before.quantity_lots:  # only this keeps its place in the queue
        working.reduce(step, before.quantity_lots - after.quantity_lots)
    else:
        step.events.append(Unchanged(before))
    return None


def _amended(step: Step, before: Order, command: Amend) -> Order:
    after = before.revised(step.time_ns, step.sequence)
    if command.price_pips is not None:
        after.price_pips = command.price_pips
    if command.quantity_lots is not None:
        after.quantity_lots = command.quantity_lots
    if command.shape is not None and command.shape.expire_ns is not None:
        after.expire_ns = command.shape.expire_ns
    return after
