"""What QuantumFeed's messages mean for quotes, books, trades and halts.

Orders with special settlement terms have types of their own, and stay out of the book.
"""

from typing import Final, final

from cornhill.feeds.books.listings import Listing, Listings
from cornhill.feeds.events import ONE, Status
from cornhill.wire import quantumfeed as wire

PRICE_UNIT: Final = ONE // 1_000_000

LEVEL_1: Final = frozenset(b"wsv")
LEVEL_2: Final = frozenset(b"GPRQSpACI")

_PHASES: Final = {
    "P": Status.PRE_OPEN,
    "O": Status.PRE_OPEN,
    "S": Status.OPEN,
    "A": Status.CLOSED,
    "L": Status.CLOSED,
    "C": Status.CLOSED,
}
"""The other market states leave the phase as it is."""


@final
class QuantumFeed:
    def __init__(self, listings: Listings, is_alpha_level_1: bool) -> None:
        self._listings = listings
        self._is_alpha_level_1 = is_alpha_level_1

    def apply(self, data: bytes) -> None:
        body = wire.Body(data, self._is_alpha_level_1)
        kind, listings = body.kind, self._listings
        if kind == wire.MARKET_STATE:
            state, group = body.market_state()
            if state in _PHASES:
                listings.enter_phase(str(group), _PHASES[state], body.event_ns())
        elif kind in LEVEL_1 or kind == wire.SYMBOL_STATUS:
            if (listing := listings.find(body.symbol())) is not None:
                self._level_1(listing, body)
        elif kind in LEVEL_2 and not self._is_alpha_level_1:
            listings.has_orders = True
            if (listing := listings.find(body.symbol())) is not None:
                self._level_2(listing, body)
                listings.show(listing, body.event_ns())

    def _level_1(self, listing: Listing, body: wire.Body) -> None:
        listings = self._listings
        if body.kind == wire.QUOTE:
            listings.quote(listing, body.quote(), body.event_ns())
        elif body.kind == wire.TRADE:
            self._trade(listing, body)
        elif body.kind == wire.STOCK_STATUS:
            listings.halt(listing, is_halt(body.stock_state()), body.event_ns())
        else:
            group, listing.board_lot, last_sale = body.description()
            listing.group = str(group)
            listings.previous_close(listing, last_sale)
            if is_halt(body.stock_state()):
                listings.halt(listing, True, 0)

    def _level_2(self, listing: Listing, body: wire.Body) -> None:
        kind, listings = body.kind, self._listings
        if kind in (wire.ORDER_BOOKED, wire.ORDER_ASSIGNED, wire.OPENING_ORDER):
            is_buy, price, volume = body.terms()
            listings.book(listing, body.order(), is_buy, price, volume)
        elif kind == wire.ORDER_CANCELLED:
            listings.cancel(listing, body.order())
        elif kind == wire.ORDERS_TRADED:
            self._trade(listing, body)
            for order, left in body.fills():
                listings.resize(listing, order, left)
        elif kind == wire.TERMS_TRADED:
            self._trade(listing, body)
        elif kind == wire.BOOK_STATUS:
            listings.halt(listing, is_halt(body.stock_state()), body.event_ns())
        else:
            for order, price in body.assignments():
                listings.reprice(listing, order, price)

    def _trade(self, listing: Listing, body: wire.Body) -> None:
        price, volume = body.trade()
        self._listings.trade(listing, price, volume, body.event_ns())


def is_halt(stock_state: str) -> bool:
    """Only a stock that is authorised, and neither halted nor delayed, trades."""
    return stock_state not in ("A", "", "Authorized")
