"""Phases of the venue and of each market, and what a change of phase sets off.

A market trades by the stricter of its own phase and the venue's. Opening runs the auction, and so
does closing straight from pre-open. Closing expires the day's orders.
"""

from typing import Final

from msgspec.structs import replace

from cornhill.core.book.auction import uncross
from cornhill.core.book.book import Book
from cornhill.core.book.working import Working
from cornhill.core.margin import marks
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import FollowSchedules, SetPhase
from cornhill.model.events import Rejected, unknown_symbol
from cornhill.model.records import MarketState, VenuePhase
from cornhill.model.terms import Phase, Reason, Session, TimeInForce

_STRICTEST_FIRST: Final = [Phase.CLOSED, Phase.HALTED, Phase.POSTPONED, Phase.PRE_OPEN, Phase.OPEN]
_SCHEDULED: Final = {
    Session.PRE_OPEN: Phase.PRE_OPEN,
    Session.OPEN: Phase.OPEN,
    Session.CLOSED: Phase.CLOSED,
    Session.HOLIDAY: Phase.CLOSED,
}


def set_phase(state: State, command: SetPhase) -> Rejected | None:
    symbol, phase = command.symbol, command.phase
    if symbol is not None and symbol not in state.books:
        return unknown_symbol(symbol)
    if command.is_primary_halt and (symbol is None or phase is not Phase.HALTED):
        return Rejected(Code.WRONG_SETTING, "only a market's halt can be its listing venue's")

    if symbol is None:
        state.put(VenuePhase(phase), command.actor)
    for name in sorted(state.books) if symbol is None else [symbol]:
        book = state.books[name]
        if command.clear:
            for working in orders_of(book):
                working.cancel(state.step, Reason.CLEARED)
        wanted = book.state
        if symbol is not None:
            wanted = replace(wanted, phase=phase, is_primary_halt=command.is_primary_halt)
        _change(state, book, wanted, command.actor)
    return None


def follow_schedules(state: State, command: FollowSchedules) -> Rejected | None:
    """A halt lasts until an operator ends it; a postponement, at most until the close."""
    for symbol in command.sessions:
        if symbol not in state.books:
            return unknown_symbol(symbol)
    for symbol in sorted(command.sessions):
        book, session = state.books[symbol], command.sessions[symbol]
        phase, own = _SCHEDULED[session], book.state.phase
        if phase is Phase.CLOSED and own is Phase.HALTED:
            expire_day_orders(state, book)
        if own is Phase.HALTED or (own is Phase.POSTPONED and phase is not Phase.CLOSED):
            phase = own
        _change(state, book, replace(book.state, phase=phase, session=session), "schedule")
    return None


def list_market(state: State, book: Book, was_scheduled: bool | None) -> None:
    """`was_scheduled` is None for a new market. One with a schedule waits for it to speak."""
    is_scheduled = book.market.listing.schedule is not None
    if was_scheduled is None:
        phase = Phase.CLOSED if is_scheduled else Phase.OPEN
        state.put(MarketState(book.market.symbol, phase, _trading(state, phase)))
    elif was_scheduled and not is_scheduled:
        own = book.state.phase
        phase = own if own in (Phase.HALTED, Phase.POSTPONED) else Phase.OPEN
        _change(state, book, replace(book.state, phase=phase, session=None), "schedule")


def _change(state: State, book: Book, wanted: MarketState, actor: str) -> None:
    step, was, now = state.step, book.state.trading, _trading(state, wanted.phase)
    if now is Phase.CLOSED and was is not Phase.CLOSED:
        if was is Phase.PRE_OPEN:
            uncross(state, book)
        expire_day_orders(state, book)
        wanted = replace(wanted, close_pips=book.reference_pips, close_trade_id=step.trade_id)
    elif now is Phase.OPEN and was is not Phase.OPEN:
        uncross(state, book)
    elif now is Phase.PRE_OPEN:
        _park_pegs(state, book)
    state.put(replace(wanted, trading=now), actor)
    contract = state.clearing.contracts.get(book.market.symbol)
    if contract is not None and now is not was:
        marks.remark_all(state, contract.underlying)


def _trading(state: State, own: Phase) -> Phase:
    return min([state.phase, own], key=_STRICTEST_FIRST.index)


def _park_pegs(state: State, book: Book) -> None:
    """A crossed book gives a peg nothing to follow, so pegs sit the auction out."""
    for peg in sorted(book.pegs.values(), key=lambda peg: peg.order.rank):
        if peg.order.book_pips:
            peg.revise(state.step)
            peg.leave()
            peg.rest(state.step, 0)


def expire_day_orders(state: State, book: Book) -> None:
    for working in orders_of(book):
        if working.order.terms.time_in_force is TimeInForce.DAY:
            working.cancel(state.step, Reason.EXPIRED)


def orders_of(book: Book) -> list[Working]:
    """Every working order of a market, oldest first."""
    ladders = (book.bids, book.asks, book.buy_stops, book.sell_stops)
    found = [working for ladder in ladders for working in ladder.orders()]
    found += [peg for peg in book.pegs.values() if not peg.order.book_pips]
    return sorted(found, key=lambda working: working.order.id)
