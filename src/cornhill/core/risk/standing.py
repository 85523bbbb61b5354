"""The gate's rows on who is asking, and whether the market is taking orders.

None of this differs between one plain order and the next, so a seat that passes on a simple
market remembers it until the venue's `revision` moves.
"""

from cornhill.core.accounts import Account
from cornhill.core.book.book import Book
from cornhill.core.book.working import Seat
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.events import Order, Rejected
from cornhill.model.orders import Place
from cornhill.model.terms import Capacity, OrderType, Phase, Session, TimeInForce


def check(state: State, seat: Seat, order: Order) -> Rejected | None:
    terms, book = order.terms, seat.book
    return (
        check_sender(state, seat.account, seat.connection)  # 1 and 2
        or _check_isin(book, terms)  # 3
        or check_grant(state, book, seat.connection)  # 4
        or _check_venue_phase(state, book, terms)  # 5
        or _check_market_phase(book)  # 6
        or _check_expiry(state, order)
        or _check_currency(book, terms)  # 7
    )


def check_sender(state: State, account: Account, connection: str) -> Rejected | None:
    participants = state.participants
    if participants.connection(connection).suspended:
        return Rejected(Code.CLIENT_SUSPENDED, f"connection {connection} is suspended")
    if participants.switches:
        for switch in participants.switches_over(account.id, account.trader, connection):
            if switch in participants.switches:
                name = f"{switch.scope} {switch.id}" if switch.id else "the venue"
                return Rejected(Code.CLIENT_SUSPENDED, f"the kill switch of {name} is on")
    trader = participants.traders.get(account.trader)
    if trader is None:
        return None
    if not trader.enabled:
        return Rejected(Code.WRONG_USER_ID, f"trader {trader.id} is disabled")
    if trader.customer is not None and not participants.customers[trader.customer].enabled:
        return Rejected(Code.WRONG_USER_ID, f"customer {trader.customer} is disabled")
    return None


def _check_isin(book: Book, terms: Place) -> Rejected | None:
    isin = None if terms.shape is None else terms.shape.isin
    if isin is not None and isin != book.market.listing.isin:
        return Rejected(Code.INVALID_SECURITY_ID, f"{isin} is not the ISIN of {terms.symbol}")
    return None


def check_grant(state: State, book: Book, connection: str) -> Rejected | None:
    kind = book.market.listing.book
    if kind not in state.participants.connection(connection).books:
        return Rejected(Code.WRONG_ORDER_BOOK, f"connection {connection} has no {kind} books")
    return None


def _check_venue_phase(state: State, book: Book, terms: Place) -> Rejected | None:
    phases = (state.phase, book.state.phase)
    if state.phase is Phase.CLOSED:
        return Rejected(Code.EXCHANGE_CLOSED, "the venue is closed")
    if state.phase is Phase.HALTED:
        return Rejected(Code.EXCHANGE_HALTED, "the venue is halted")
    if Phase.POSTPONED in phases:
        return Rejected(Code.EXCHANGE_POSTPONED, f"the opening of {terms.symbol} is postponed")
    if Phase.PRE_OPEN in phases and (
        terms.type is not OrderType.LIMIT
        or terms.time_in_force is not TimeInForce.DAY
        or (terms.shape is not None and terms.shape.trigger_pips is not None)
    ):
        detail = f"{terms.symbol} is in pre-open, and takes only limit orders for the day"
        return Rejected(Code.EXCHANGE_PREOPEN, detail)
    return None


def _check_market_phase(book: Book) -> Rejected | None:
    state = book.state
    if state.phase is Phase.HALTED and state.is_primary_halt:
        detail = f"{state.symbol} is halted by its listing venue"
        return Rejected(Code.SECURITY_HALTED_PRIMARY, detail)
    if state.phase is Phase.HALTED:
        return Rejected(Code.SECURITY_HALTED_ATS, f"{state.symbol} is halted")
    if state.phase is Phase.CLOSED and state.session is Session.HOLIDAY:
        return Rejected(Code.SECURITY_HOLIDAY, f"today is a holiday for {state.symbol}")
    if state.phase is Phase.CLOSED:
        return Rejected(Code.SECURITY_TRADING_CLOSED, f"{state.symbol} is closed")
    return None


def _check_expiry(state: State, order: Order) -> Rejected | None:
    contract = state.clearing.contracts.get(order.terms.symbol)
    if contract is not None and order.updated_ns >= contract.spec.expiry_ns:
        return Rejected(Code.SECURITY_TRADING_CLOSED, f"{contract.symbol} has expired")
    return None


def _check_currency(book: Book, terms: Place) -> Rejected | None:
    currency, quote = None if terms.shape is None else terms.shape.currency, book.market.quote
    if currency is not None and currency != quote:
        return Rejected(Code.WRONG_CURRENCY, f"{terms.symbol} trades in {quote}, not {currency}")
    return None


def check_entitlements(state: State, seat: Seat, order: Order) -> Rejected | None:
    """The last row on standing."""
    shape, name = order.terms.shape, seat.connection
    connection = state.participants.connection(name)
    capacity = Capacity.AGENCY if shape is None else shape.capacity
    if capacity not in connection.capacities:
        return Rejected(Code.WRONG_ORDER_CAPACITY, f"connection {name} may not act as {capacity}")
    tag = None if shape is None else shape.regulation_tag
    if tag is not None and tag not in connection.entitlements:
        return Rejected(Code.INVALID_ENTITLEMENT, f"connection {name} is not entitled to {tag}")
    if shape is None and seat.book.is_open and seat.book.market.is_simple:
        seat.cleared = state.revision
    return None
