"""What Multicast PITCH's messages mean for the LIT, NEO and DARK books.

LIT shows every order, NEO the size at each price, and DARK only trades. Crosses and orders with
special settlement terms are in other books, which are skipped.
"""

from typing import Final, final

from cornhill.feeds.books.listings import Listing, Listings
from cornhill.feeds.events import ONE, Status
from cornhill.wire import pitch as wire

PRICE_UNIT: Final = ONE // 10_000

_ORDER_CHANGES: Final = frozenset(
    {wire.REDUCE_SIZE, wire.DELETE_ORDER, wire.MODIFY_ORDER, wire.ORDER_EXECUTED}
)
_OF_A_SYMBOL: Final = frozenset(
    {wire.ADD_ORDER, wire.SINGLE_SIDE_UPDATE, wire.TRADE, wire.TRADING_STATUS}
)
_STATUSES: Final = {
    "T": Status.OPEN,
    "X": Status.OPEN,
    "O": Status.OPEN,
    "A": Status.PRE_OPEN,
    "H": Status.HALTED,
    "F": Status.HALTED,
    "S": Status.HALTED,
    "M": Status.CLOSED,
    "P": Status.CLOSED,
}


@final
class Pitch:
    def __init__(self, listings: Listings, venues: dict[int, str]) -> None:
        """`venues` has the books to follow, each with the venue that its quotes name."""
        self._listings = listings
        self._venues = venues
        # A change names only the order's id, which is unique in the unit.
        self._owners: dict[int, Listing] = {}

    def apply(self, data: bytes) -> None:
        message, listings = wire.Message(data), self._listings
        if message.kind in _ORDER_CHANGES:
            if message.book() in self._venues:
                self._change(message)
        elif message.kind in _OF_A_SYMBOL:
            book = message.book()
            if book in self._venues or book == wire.ALL_BOOKS:
                listing = listings.find(message.symbol(), self._venues.get(book, ""))
                if listing is not None:
                    self._about(listing, message)
        elif message.kind == wire.DIRECTORY:
            if (listing := listings.find(message.symbol())) is not None:
                listings.previous_close(listing, message.previous_close())
        elif message.kind == wire.UNIT_CLEAR:
            self._owners.clear()
            listings.clear_all()
        elif message.kind == wire.END_OF_SESSION:
            listings.close()

    def _about(self, listing: Listing, message: wire.Message) -> None:
        listings, event_ns = self._listings, message.event_ns()
        if message.kind == wire.TRADE:
            listings.trade(listing, message.price(), message.quantity(), event_ns)
        elif message.kind == wire.TRADING_STATUS:
            if (status := _STATUSES.get(message.trading_status())) is not None:
                listings.sink.status(listing.symbol, status, event_ns)
        elif message.book() in (wire.LIT, wire.NEO):
            is_buy, price = message.is_buy(), message.price()
            if message.kind == wire.ADD_ORDER:
                self._book(listing, message.order_id(), is_buy, price, message.quantity())
            else:  # a price level passes for an order, with an id that no order has
                listings.book(listing, -2 * price - int(is_buy), is_buy, price, message.quantity())
            listings.show(listing, event_ns)

    def _change(self, message: wire.Message) -> None:
        id, event_ns = message.order_id(), message.event_ns()
        listing = self._owners.get(id)
        order = None if listing is None else listing.order(id)
        if listing is None or order is None:
            return
        price, size = order.price, 0
        if message.kind == wire.MODIFY_ORDER:
            price, size = message.price(), message.quantity()
        elif message.kind != wire.DELETE_ORDER:
            size = order.size - message.quantity()
        if message.kind == wire.ORDER_EXECUTED:
            self._listings.trade(listing, price, message.quantity(), event_ns)
        self._book(listing, id, order.is_buy, price, size)
        self._listings.show(listing, event_ns)

    def _book(self, listing: Listing, id: int, is_buy: bool, price: int, size: int) -> None:
        self._listings.book(listing, id, is_buy, price, size)
        if listing.order(id) is None:
            self._owners.pop(id, None)
        else:
            self._owners[id] = listing
