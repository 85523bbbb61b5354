"""Prices that come from outside the book: the previous close, and other venues' best quote."""

from msgspec.structs import replace

from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import SetOutsideQuote, SetPreviousClose
from cornhill.model.events import Rejected, unknown_symbol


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


def set_outside_quote(state: State, command: SetOutsideQuote) -> Rejected | None:
    quote = command.quote
    book = state.books.get(quote.symbol)
    if book is None:
        return unknown_symbol(quote.symbol)
    if not book.market.listing.outside_quotes:
        return Rejected(Code.WRONG_SETTING, f"{quote.symbol} is listed without outside quotes")
    if min(quote.bid_pips, quote.ask_pips) < 0 or 0 < quote.ask_pips < quote.bid_pips:
        return Rejected(Code.WRONG_PRICE, "an outside quote cannot be negative or crossed")
    if quote.valid_until_ns <= state.step.time_ns:
        return Rejected(Code.WRONG_TIME_IN_FORCE, "this outside quote has already lapsed")
    state.put(quote, command.actor)
    return None
