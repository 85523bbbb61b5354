"""What one stream of a Canadian feed has said about its symbols, and what the sink is told of it.

Prices are in the venue's unit and sizes in shares. A stream with a hole keeps no orders, so no
quote can come from a book that missed a message. Past its bounds it raises `ValueError`.
"""

from typing import Final, final

from mypy_extensions import i64

from cornhill.feeds.books.depth import Depth, scaled
from cornhill.feeds.books.orders import PRICE_LIMIT, SIZE_LIMIT, Order, Orders
from cornhill.feeds.events import ONE, Quote, Sink, Status

MOST_LISTINGS: Final = 20_000
MOST_ORDERS: Final = 5_000_000
LONGEST_NAME: Final = 32

_ID_LIMIT: Final = 1 << 61


@final
class Listing:
    """One symbol on one venue."""

    def __init__(self, symbol: str, venue: str, price_unit: int) -> None:
        self.symbol = symbol
        self.venue = venue
        self.book = Depth(symbol, price_unit)
        self.orders = Orders()
        self.quote: Quote | None = None
        self.board_lot = 0
        self.group = ""
        self.is_halted = False

    def order(self, id: int) -> Order | None:
        return self.orders.find(self.book, _key(id))


@final
class Listings:
    def __init__(self, sink: Sink, symbols: frozenset[str], price_unit: int) -> None:
        """It keeps only `symbols`, or all if there are none."""
        self.sink = sink
        self.is_whole = True
        """Every message since the books were empty has been applied."""
        self.has_orders = False
        self.is_behind = False
        """The messages are history, so their quotes and trades are kept from the sink."""
        self._symbols = symbols
        self._price_unit = price_unit
        self._listings: dict[str, Listing] = {}
        self._phases: dict[str, Status] = {}
        self._order_count = 0

    def find(self, symbol: str, venue: str = "") -> Listing | None:
        """None, for a symbol that is not wanted."""
        name = f"{symbol} {venue}" if venue else symbol
        listing = self._listings.get(name)
        if listing is None and (not self._symbols or symbol in self._symbols):
            if not symbol or len(name) > LONGEST_NAME:
                raise ValueError("a symbol is missing or too long")
            if len(self._listings) >= MOST_LISTINGS:
                raise ValueError(f"a stream has more than {MOST_LISTINGS} symbols")
            listing = self._listings[name] = Listing(symbol, venue, self._price_unit)
        return listing

    def quote(self, listing: Listing, top: tuple[int, int, int, int], venue_ns: int) -> None:
        """`top` is the bid, its size, the ask and its size. A side needs both to count."""
        bid, bid_size = self._side(top[0], top[1])
        ask, ask_size = self._side(top[2], top[3])
        last = listing.quote
        if (
            last is None
            or last.bid_size != bid_size
            or last.ask_size != ask_size
            or last.bid != bid
            or last.ask != ask
        ):
            self._publish(listing, Quote(listing.symbol, bid, bid_size, ask, ask_size, venue_ns))

    def book(self, listing: Listing, id: int, is_buy: bool, price: int, size: int) -> None:
        """Add an order, or replace it. An odd lot, or one with no price, is not quoted."""
        self.cancel(listing, id)
        is_sound = 0 < price < PRICE_LIMIT and 0 < size < SIZE_LIMIT
        if self.is_whole and is_sound and size >= listing.board_lot:
            if self._order_count >= MOST_ORDERS:
                raise ValueError(f"a stream has more than {MOST_ORDERS} live orders")
            listing.orders.add(listing.book, _key(id), is_buy, price, size)
            self._order_count += 1

    def cancel(self, listing: Listing, id: int) -> None:
        self.has_orders = True
        if listing.order(id) is not None:
            listing.orders.remove(listing.book, _key(id))
            self._order_count -= 1

    def resize(self, listing: Listing, id: int, size: int) -> None:
        order = listing.order(id)
        if order is not None:
            self.book(listing, id, order.is_buy, order.price, size)

    def reprice(self, listing: Listing, id: int, price: int) -> None:
        order = listing.order(id)
        if order is not None:
            self.book(listing, id, order.is_buy, price, order.size)

    def show(self, listing: Listing, venue_ns: int) -> None:
        """Quote its book, once all the orders of a message have changed."""
        quote = listing.book.changed_quote(venue_ns)
        if quote is not None:
            self._publish(listing, quote)

    def clear(self, listing: Listing, venue_ns: int) -> None:
        if listing.quote is not None:
            self.quote(listing, (0, 0, 0, 0), venue_ns)
        self._empty(listing)

    def clear_all(self) -> None:
        """Books that are known to be empty are whole, whatever was missed."""
        self.is_whole = True
        for listing in self._listings.values():
            self.clear(listing, 0)

    def trade(self, listing: Listing, price: int, size: int, venue_ns: int) -> None:
        if price > 0 and size > 0 and not self.is_behind:
            price = scaled(price, self._price_unit)
            self.sink.trade(listing.symbol, price, scaled(size, ONE), venue_ns)

    def previous_close(self, listing: Listing, price: int) -> None:
        """None of these feeds gives the day's volume, or says which lots may trade."""
        if price > 0:
            self.sink.previous_day(listing.symbol, scaled(price, self._price_unit), 0, None)

    def halt(self, listing: Listing, is_halted: bool, venue_ns: int) -> None:
        """After a halt, a symbol is in the phase of its stock group."""
        listing.is_halted = is_halted
        status = Status.HALTED if is_halted else self._phases.get(listing.group, Status.OPEN)
        self.sink.status(listing.symbol, status, venue_ns)

    def enter_phase(self, group: str, phase: Status, venue_ns: int) -> None:
        """Of the whole venue, unless it is known which symbols are in the stock group."""
        if not group or not any(listing.group for listing in self._listings.values()):
            self.sink.status(None, phase, venue_ns)
            return
        if phase is Status.OPEN:  # the whole venue may have been closed before groups were known
            self.sink.status(None, phase, venue_ns)
        for listing in self._listings.values():
            if listing.group == group:
                self._phases[group] = phase
                if not listing.is_halted:
                    self.sink.status(listing.symbol, phase, venue_ns)

    def close(self) -> None:
        for listing in self._listings.values():
            self.sink.status(listing.symbol, Status.CLOSED, 0)

    def lose(self) -> None:
        """A message is missing, so no quote or order can be trusted."""
        self.is_whole = self.is_behind = False
        for listing in self._listings.values():
            listing.quote = None
            self._empty(listing)

    def repeat(self) -> None:
        """Send every quote, since the sink has none of them."""
        for listing in self._listings.values():
            if listing.quote is not None:
                self._publish(listing, listing.quote)

    def _side(self, price: int, size: int) -> tuple[int, int]:
        if price == 0 or size == 0:
            return 0, 0
        return scaled(price, self._price_unit), scaled(size, ONE)

    def _publish(self, listing: Listing, quote: Quote) -> None:
        quote.venue = listing.venue
        listing.quote = quote
        if not self.is_behind:
            self.sink.quote(quote)

    def _empty(self, listing: Listing) -> None:
        self._order_count -= int(listing.orders.count)
        listing.orders = Orders()
        listing.book = Depth(listing.symbol, self._price_unit)


def _key(id: int) -> i64:
    """A longer id goes by its hash, which is as good as unique among one symbol's orders."""
    return id if -_ID_LIMIT < id < _ID_LIMIT else hash(hex(id))
