"""Each market's public feed: its trades and its changes of depth, numbered without a gap.

A `book` message holds what one whole command changed, so an incoming order never shows as resting
and a book rebuilt from the messages is never crossed outside pre-open. Only an order's `shown_lots`
are ever read, so no message can reveal hidden size.
"""

from collections.abc import Iterable
from typing import final

from cornhill.marketdata.depth import Depth
from cornhill.marketdata.listeners import Listeners
from cornhill.model.checksum import checksum
from cornhill.model.entries import Event
from cornhill.model.events import Order, Trade
from cornhill.model.listing import Listing
from cornhill.model.market import Market
from cornhill.model.message import Message
from cornhill.model.records import FeedPosition, MarketState
from cornhill.model.reports import BookReport
from cornhill.model.streams import BookMessage, PhaseMessage, TradeMessage
from cornhill.model.terms import Phase, Side
from cornhill.model.times import to_text


@final
class Feed:
    def __init__(self, market: Market, seq: int) -> None:
        self.market = market
        self.seq = seq
        self.bids = Depth(market, is_bids=True)
        self.asks = Depth(market, is_bids=False)
        self.phase: PhaseMessage | None = None  # the last one sent
        self.listeners = Listeners()  # messages are only built while there are some

    def book(self, depth: int | None = None) -> BookReport:
        bids, asks = self.bids.best(depth), self.asks.best(depth)
        return BookReport(self.market.symbol, self.seq, bids, asks, self.checksum())

    def checksum(self) -> int:
        return checksum(self.bids.top_text(), self.asks.top_text())

    def show(self, order: Order, lots: int) -> None:
        depth = self.bids if order.terms.side is Side.BUY else self.asks
        depth.add(order.book_pips, lots)

    def trade(self, trade: Trade) -> None:
        self.seq += 1
        if self.listeners:
            price = self.market.pip.text(trade.price_pips)
            quantity = self.market.lot.text(trade.quantity_lots)
            time = to_text(trade.time_ns)
            self.listeners.tell(
                TradeMessage(
                    str(trade.id), trade.symbol, price, quantity, trade.taker_side, time, self.seq
                )
            )

    def set_phase(self, phase: Phase, indicative_price: str | None = None) -> None:
        message = PhaseMessage(self.market.symbol, phase, indicative_price)
        if message != self.phase:
            self.phase = message
            self.listeners.tell(message)

    def end_command(self) -> None:
        bids, asks = self.bids.take_changes(), self.asks.take_changes()
        if not bids and not asks:
            return
        self.seq += 1
        if self.listeners:
            levels = self.bids.levels(bids), self.asks.levels(asks)
            self.listeners.tell(
                BookMessage(self.market.symbol, self.seq, levels[0], levels[1], self.checksum())
            )


@final
class MarketData:
    def __init__(
        self, markets: dict[str, Market], orders: Iterable[Order], positions: dict[str, int]
    ) -> None:
        """Start from the working orders. `markets` is the venue's own table, and may grow."""
        self.markets = markets
        self.feeds = {name: Feed(markets[name], positions.get(name, 0)) for name in markets}
        self.shown: dict[int, Order] = {}
        self.moved: dict[str, Feed] = {}  # since `take_positions`
        for order in orders:
            self._replace(order)
        for feed in self.feeds.values():
            feed.bids.take_changes()
            feed.asks.take_changes()

    def apply(self, events: list[Event]) -> None:
        """Take in one command's events."""
        touched: list[Feed] = []
        states: list[MarketState] = []
        for event in events:
            if isinstance(event, Order):
                feed = self._replace(event)
                if not touched or touched[-1] is not feed:
                    touched.append(feed)
            elif isinstance(event, Trade):
                self.feeds[event.symbol].trade(event)
            elif isinstance(event, Message):
                continue
            elif isinstance(event, Listing) and event.symbol not in self.feeds:
                self.feeds[event.symbol] = Feed(self.markets[event.symbol], 0)
            elif isinstance(event, MarketState):
                states.append(event)
        for feed in touched:
            feed.end_command()
            self.moved[feed.market.symbol] = feed
        for state in states:
            feed = self.feeds[state.symbol]
            if feed.phase is None or feed.phase.phase is not state.trading:
                feed.set_phase(state.trading)

    def take_positions(self) -> list[Event]:
        positions: list[Event] = [FeedPosition(name, feed.seq) for name, feed in self.moved.items()]
        self.moved.clear()
        return positions

    def _replace(self, order: Order) -> Feed:
        feed = self.feeds[order.terms.symbol]
        earlier = self.shown.pop(order.id, None)
        if order.shown_lots:
            self.shown[order.id] = order
            feed.show(order, order.shown_lots)
        if earlier is not None:
            feed.show(earlier, -earlier.shown_lots)
        return feed
