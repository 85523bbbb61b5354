"""What the packets of TMX's ASCII feeds mean for quotes, books, trades and halts.

They hold STAMP messages, or the fixed-width ones of level 1. Unknown classes and tags are skipped.
"""

from typing import Final, final

from cornhill.feeds.books.listings import Listing, Listings
from cornhill.feeds.books.quantumfeed import is_halt
from cornhill.feeds.events import ONE, Status
from cornhill.wire import stamp as wire
from cornhill.wire.stamp import Message, digits, millionths

PRICE_UNIT: Final = ONE // 1_000_000
BOOK_CLASSES: Final = frozenset({"OrderInfo", "OrderCancelResp", "ClearOrderInfo", "MBXMessage"})

_CLASSES_OF_A_SYMBOL: Final = BOOK_CLASSES | {"Quote", "TradeReport", "SymbolInfo", "StockStatus"}
_PHASES: Final = {
    "pre-open": Status.PRE_OPEN,
    "opening": Status.PRE_OPEN,
    "open": Status.OPEN,
    "closing": Status.CLOSED,
    "closed": Status.CLOSED,
}
_VENUES: Final = {
    "TSE": "XTSE",
    "CDX": "XTSX",
    "ALP": "XATS",
    "ALX": "XATX",
    "CHI": "CHIC",
    "CNQ": "XCNQ",
    "TCM": "MATN",
    "AQL": "NEOE",
    "AQN": "NEON",
    "AQD": "NEOD",
}
"""Market identifier codes. A venue that is not here goes by STAMP's own code."""
_VENUES_THAT_NUMBER_BY_BROKER: Final = ("XTSE", "XTSX", "XATS", "XATX")
_NEO_LEVELS: Final = "NEON"
_LONGEST_ORDER_ID: Final = 64


@final
class Stamp:
    """The consolidated feed is one venue with no books. The others name their venues."""

    def __init__(self, listings: Listings, is_consolidated: bool) -> None:
        self._listings = listings
        self._is_consolidated = is_consolidated
        self._joiner = wire.Joiner()
        self._venues: dict[str, str] = {}

    def apply(self, data: bytes) -> None:
        packet = wire.Packet(data)
        payload = self._joiner.add(packet)
        if payload is None:
            return
        if packet.kind == wire.STAMP:
            self._message(Message(payload))
        elif packet.kind in wire.LEVEL_1_KINDS:
            self._level_1(wire.Level1(packet.kind, payload))

    def _message(self, message: Message) -> None:
        kind, listings = message.get("6"), self._listings
        if kind in BOOK_CLASSES:
            if self._is_consolidated:
                return
            listings.has_orders = True
        if kind == "MarketStateChange":
            if (phase := _PHASES.get(message.get("159").lower())) is not None:
                listings.enter_phase(_group(message), phase, message.event_ns())
        elif kind == "OrderInfo":
            self._opening_orders(message)
        elif kind in _CLASSES_OF_A_SYMBOL and (listing := self._find(message)) is not None:
            self._about(listing, kind, message, message.event_ns())

    def _about(self, listing: Listing, kind: str, message: Message, event_ns: int) -> None:
        listings = self._listings
        if kind == "Quote":
            bid, ask = millionths(message.need("196")), millionths(message.need("196", 1))
            bid_size, ask_size = digits(message.need("64")), digits(message.need("64", 1))
            listings.quote(listing, (bid, bid_size, ask, ask_size), event_ns)
        elif kind == "OrderCancelResp":
            self._confirmation(listing, message)
        elif kind == "TradeReport":
            self._trade(listing, message, event_ns)
        elif kind == "MBXMessage":
            self._assignments(listing, message)
        elif kind == "ClearOrderInfo":
            listings.clear(listing, event_ns)
        elif kind == "SymbolInfo":
            self._description(listing, message, event_ns)
        elif message.get("161"):
            listings.halt(listing, is_halt(message.get("161")), event_ns)
        listings.show(listing, event_ns)

    def _find(self, message: Message, index: int = 0) -> Listing | None:
        symbol = message.get("55", index)
        if not symbol and message.get("6") == "StockStatus":
            return None  # a notice about a stock group
        if self._is_consolidated:
            return self._listings.find(symbol)
        # A quote with empty sides names no venue, and must still replace the one before it.
        venue = message.get("247") or message.get("247", 1) or self._venues.get(symbol, "")
        book = message.get("636")
        code = book if book in ("AQN", "AQD") else venue
        listing = self._listings.find(symbol, _VENUES.get(code, code))
        if listing is not None:
            self._venues[symbol] = venue
        return listing

    def _opening_orders(self, message: Message) -> None:
        index = 0
        while message.get("55", index):
            if (listing := self._find(message, index)) is not None:
                self._book(listing, message, index, message.get("197", index) or message.get("5"))
                self._listings.show(listing, message.event_ns())
            index += 1

    def _confirmation(self, listing: Listing, message: Message) -> None:
        confirmation, side = message.get("16"), message.get("5")
        if confirmation in ("Booked", "PriceAssigned"):
            if previous := message.get("11"):
                self._listings.cancel(listing, _order(listing, message.get("70"), previous))
            self._book(listing, message, 0, side)
        elif confirmation in ("Cancelled", "Killed"):
            self._listings.cancel(listing, _subject(listing, message, 0, side))

    def _book(self, listing: Listing, message: Message, index: int, side: str) -> None:
        if message.get("53", index) or message.get("168", index) == "Y":
            return  # special terms have a book of their own
        if side not in ("Buy", "Sell"):
            raise ValueError("a STAMP order neither buys nor sells")
        order = _subject(listing, message, index, side)
        price = millionths(message.get("196", index))
        if message.get("64", index) or message.get("16") != "PriceAssigned":
            size = digits(message.need("64", index))
            self._listings.book(listing, order, side == "Buy", price, size)
        else:
            self._listings.reprice(listing, order, price)

    def _trade(self, listing: Listing, message: Message, event_ns: int) -> None:
        if message.get("5") == "Cancelled" or message.get("183") == "Y":  # or a correction
            return
        size = digits(message.need("64"))
        self._listings.trade(listing, millionths(message.need("41")), size, event_ns)
        for index in (0, 1):
            id = _order(listing, message.get("70", index), message.get("40", index))
            if (order := listing.order(id)) is not None:
                left = message.get("150", index)
                self._listings.resize(listing, id, digits(left) if left else order.size - size)

    def _assignments(self, listing: Listing, message: Message) -> None:
        has_limits, index = message.get("5") == "AssignLimit", 0
        while key := message.get("192", index):
            broker, _, id = key.rpartition("|")
            price = message.get("41", index) if has_limits else message.get("191")
            self._listings.reprice(listing, _order(listing, broker, id), millionths(price))
            index += 1

    def _description(self, listing: Listing, message: Message, event_ns: int) -> None:
        listing.board_lot = digits(message.get("115") or "0")
        listing.group = _group(message)
        self._listings.previous_close(listing, millionths(message.get("114")))
        if is_halt(message.get("161")):
            self._listings.halt(listing, True, event_ns)

    def _level_1(self, message: wire.Level1) -> None:
        listings = self._listings
        listing = listings.find(message.symbol())
        if listing is None:
            return
        if message.kind == wire.LEVEL_1_QUOTE:
            listings.quote(listing, message.quote(), message.event_ns())
        elif message.kind == wire.LEVEL_1_TRADE:
            price, volume = message.trade()
            listings.trade(listing, price, volume, message.event_ns())
        elif message.kind == wire.LEVEL_1_STATE:
            listings.halt(listing, is_halt(message.stock_state()), message.event_ns())
        else:
            listings.previous_close(listing, message.last_sale())


def _group(message: Message) -> str:
    return message.get("282")[-8:].lstrip("0")


def _subject(listing: Listing, message: Message, index: int, side: str) -> int:
    """The order that a message is about. In the NEO book, each price level passes for one."""
    if listing.venue == _NEO_LEVELS:
        return -2 * millionths(message.get("196", index)) - int(side == "Buy")
    return _order(listing, message.get("70", index), message.get("40", index))


def _order(listing: Listing, broker: str, id: str) -> int:
    if listing.venue in _VENUES_THAT_NUMBER_BY_BROKER:
        id = f"{broker.lstrip('0')}|{id}"
    if len(id) > _LONGEST_ORDER_ID:
        raise ValueError(f"a STAMP order id is longer than {_LONGEST_ORDER_ID} bytes")
    return int.from_bytes(id.encode("latin-1"), "big")
