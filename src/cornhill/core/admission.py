"""The gate's decision on a new order. Nothing here changes anything, so it also serves a check."""

from typing import final

from msgspec.structs import replace

from cornhill.core.accounts import Account
from cornhill.core.book.working import Seat, Working
from cornhill.core.risk import gate, standing
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.events import Order, Rejected, Unchanged, unknown_symbol
from cornhill.model.orders import Place
from cornhill.model.shape import Shape
from cornhill.model.terms import Status, opposite


@final
class Cross:
    def __init__(self, first: Working, other: Working) -> None:
        self.first = first
        self.other = other


def decide(
    state: State, terms: Place, id: int, time_ns: int
) -> Working | Cross | Unchanged | Rejected:
    """What `terms` would become, or the original that they repeat, or why neither.

    An `id` of 0 makes it a dry run, which learns nothing of hidden orders.
    """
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
        return standing.check_sender(state, account, terms.connection) or unknown_symbol(
            terms.symbol
        )

    shape = terms.shape
    working = candidate(state, seat, terms, id, time_ns)
    rejected = gate.check(state, seat, working.order, shape, None)
    if rejected is None and shape is not None and shape.counterparty is not None:
        return _decide_cross(state, working, shape, shape.counterparty)
    return rejected or working


def candidate(state: State, seat: Seat, terms: Place, id: int, time_ns: int) -> Working:
    shape = terms.shape
    order = Order(
        id=id,
        terms=terms,
        price_pips=terms.price_pips,
        quantity_lots=terms.quantity_lots,
        created_ns=time_ns,
        updated_ns=time_ns,
        sequence=state.step.sequence,
        status=Status.OPEN if shape is None or shape.trigger_pips is None else Status.WAITING,
        reason=None,
        filled_lots=0,
        filled_value=0,
        fees=0,
        rank=0,
        lot_hold=0,
        lot_credit=0,
        book_pips=0,
        shown_lots=0,
        expire_ns=0 if shape is None else shape.expire_ns or 0,
    )
    return Working(order, seat)


def _decide_cross(state: State, first: Working, shape: Shape, id: str) -> Cross | Rejected:
    order, terms = first.order, first.order.terms
    account = state.accounts.get(id)
    if account is None or not may_cross(state, first.seat.account, terms.connection, account):
        detail = f"connection {terms.connection} may not cross with account {id}"
        return Rejected(Code.WRONG_USER_ID, detail)
    seat = state.seat(account, terms.connection, terms.symbol)
    assert seat is not None
    other_terms = Place(
        id,
        terms.connection,
        terms.symbol,
        opposite(terms.side),
        terms.price_pips,
        terms.quantity_lots,
        terms.time_in_force,
        shape=replace(shape, counterparty=terms.account, reduce_only=False),
    )
    other = candidate(
        state, seat, other_terms, 0 if order.is_dry_run else order.id + 1, order.created_ns
    )

    # A limit that both sides share must hold both.
    value = order.lot_credit * order.quantity_lots
    first.seat.line.reserve(value, 1)
    rejected = gate.check(state, seat, other.order, shape, None)
    first.seat.line.reserve(-value, -1)
    return rejected or Cross(first, other)


def may_cross(state: State, account: Account, connection: str, other: Account) -> bool:
    """A trader's own token may cross their accounts. Anything wider takes the entitlement."""
    trader, participants = account.trader, state.participants
    is_entitled = "cross" in participants.connection(connection).entitlements
    if other.trader == trader:
        return is_entitled or connection == trader
    customer = participants.customer_of(trader)
    return is_entitled and customer != "" and customer == participants.customer_of(other.trader)
