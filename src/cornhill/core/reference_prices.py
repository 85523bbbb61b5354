"""Prices that come from outside the book: the previous day, outside quotes and indices."""

from msgspec.structs import replace

from cornhill.core.margin.marks import take_index
from cornhill.core.state import State
from cornhill.model.codec import identity
from cornhill.model.codes import Code
from cornhill.model.commands import (
    SetIndexValue,
    SetOutsideQuote,
    SetPreviousClose,
    SetPreviousDays,
)
from cornhill.model.events import Rejected, unknown_symbol
from cornhill.model.records import Divisor, IndexValue
from cornhill.model.sources import Method


def set_previous_close(state: State, command: SetPreviousClose) -> Rejected | None:
    """It replaces earlier trades as the reference, which frees a market from a stale band."""
    book = state.books.get(command.symbol)
    if book is None:
        return unknown_symbol(command.symbol)
    if command.price_pips <= 0:
        return Rejected(Code.WRONG_PRICE, "the previous close must be positive")
    close = replace(book.state, close_pips=command.price_pips, close_trade_id=state.step.trade_id)
    state.put(close, command.actor)
    return None


def set_previous_days(state: State, command: SetPreviousDays) -> Rejected | None:
    """A summary that is sent again changes nothing, so a feed's repeat undoes no trade's price."""
    for day in command.days:
        if day.symbol not in state.books:
            return unknown_symbol(day.symbol)
        if day.close_pips <= 0:
            return Rejected(Code.WRONG_PRICE, f"the close of {day.symbol} must be positive")
    for day in command.days:
        is_news = state.records.get(identity(day)) != day
        state.put(day, command.actor)
        if is_news and state.last_days[day.symbol] == day.date:
            set_previous_close(state, SetPreviousClose(command.actor, day.symbol, day.close_pips))
            listing = state.markets[day.symbol].listing
            if day.lot_policy is not None and listing.board_lot is not None:
                state.put(replace(listing, lot_policy=day.lot_policy), command.actor)
    return None


def set_index_value(state: State, command: SetIndexValue) -> Rejected | None:
    name, time_ns = command.name, state.step.time_ns
    index = state.indices.get(name)
    if index is None:
        return Rejected(Code.WRONG_SETTING, f"there is no index {name}")
    is_manual, until_ns = index.method is Method.MANUAL, command.valid_until_ns
    divisor = state.records.get(("divisor", name))
    awaits_rebalance = isinstance(divisor, Divisor) and divisor.constituents != index.constituents
    if awaits_rebalance and command.actor is not None:
        until_ns = time_ns  # never in force itself: it is the level that the rebalance keeps
    elif is_manual == (command.actor is None):
        return Rejected(Code.WRONG_SETTING, f"only a manual index is set by hand: {name} is not")
    if command.value <= 0:
        return Rejected(Code.WRONG_PRICE, "an index's value must be positive")
    if command.divisor is not None:
        state.put(command.divisor, "rebalance")
    take_index(state, IndexValue(name, command.value, time_ns, until_ns), command.actor)
    return None


def set_outside_quote(state: State, command: SetOutsideQuote) -> Rejected | None:
    """One with neither side withdraws the last."""
    quote = command.quote
    book = state.books.get(quote.symbol)
    if book is None:
        return unknown_symbol(quote.symbol)
    if not book.market.listing.outside_quotes:
        return Rejected(Code.WRONG_SETTING, f"{quote.symbol} is listed without outside quotes")
    if min(quote.bid_pips, quote.ask_pips) < 0 or 0 < quote.ask_pips < quote.bid_pips:
        return Rejected(Code.WRONG_PRICE, "an outside quote cannot be negative or crossed")
    if not quote.bid_pips and not quote.ask_pips:
        if book.outside is not None:
            state.delete(book.outside, command.actor)
        return None
    if quote.valid_until_ns <= state.step.time_ns:
        return Rejected(Code.WRONG_TIME_IN_FORCE, "this outside quote has already lapsed")
    state.put(quote, command.actor)
    return None
