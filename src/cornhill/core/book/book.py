"""One market's orders, its state, and the prices that its rules measure from."""

from typing import TYPE_CHECKING, final

from cornhill.core.book.ladder import Ladder, Level
from cornhill.core.ledger.balances import Purse
from cornhill.model.events import Order, Trade
from cornhill.model.market import Market
from cornhill.model.records import MarketState, OutsideQuote
from cornhill.model.terms import Phase, Side

if TYPE_CHECKING:
    from cornhill.core.book.working import Working


@final
class Book:
    def __init__(self, market: Market, fees: Purse) -> None:
        self.market = market
        self.fees = fees
        self.bids = Ladder(is_bids=True)
        self.asks = Ladder(is_bids=False)
        self.is_open = False  # for continuous trading
        self.last_trade: Trade | None = None
        self.reference_pips = 0  # what the band is measured from, if there is anything
        self.mark_pips = 0  # a contract's, which is then its reference
        self.band_base_pips = 0  # what the band is a share of, if not of the reference
        self.floor_pips = self.ceiling_pips = 0  # the band's edges, or 0
        self.state = MarketState(market.symbol, Phase.CLOSED, Phase.CLOSED)
        self.outside: OutsideQuote | None = None
        # Waiting stops by trigger price. The best of each ladder is the first to trigger.
        self.buy_stops = Ladder(is_bids=False)
        self.sell_stops = Ladder(is_bids=True)
        self.pegs: dict[int, Working] = {}  # parked ones too
        self.pegged_to: object = None  # the prices that every peg was last seen to follow
        # In pre-open, a bound on each account's best price on each side: see `auction.collect`.
        self.own_best: dict[tuple[str, bool], int] = {}

    def own(self, side: Side) -> Ladder:
        return self.bids if side is Side.BUY else self.asks

    def opposite(self, side: Side) -> Ladder:
        return self.asks if side is Side.BUY else self.bids

    def stops(self, side: Side) -> Ladder:
        return self.buy_stops if side is Side.BUY else self.sell_stops

    def best_against(self, order: Order) -> Level | None:
        """The best level on the other side that this order may know of."""
        ladder = self.opposite(order.terms.side)
        return ladder.best_displayed() if order.is_dry_run else ladder.best

    def first_met(self, order: Order, limit_pips: int) -> Level | None:
        """The same, if the order would trade there."""
        ladder, level = self.opposite(order.terms.side), self.best_against(order)
        return level if level is not None and ladder.is_within(level, limit_pips) else None

    def set_state(self, state: MarketState) -> None:
        self.state = state
        self.is_open = state.trading is Phase.OPEN
        self.pegged_to = None
        self.own_best.clear()
        self.set_mark(self.mark_pips, self.band_base_pips)

    def set_mark(self, mark_pips: int, band_base_pips: int) -> None:
        self.mark_pips, self.band_base_pips = mark_pips, band_base_pips
        trade, state = self.last_trade, self.state
        is_newer = trade is not None and trade.id > state.close_trade_id
        traded_pips = trade.price_pips if trade and is_newer else state.close_pips
        self._set_reference(mark_pips or traded_pips)

    def set_last_trade(self, trade: Trade) -> None:
        self.last_trade = trade
        if trade.price_pips != self.reference_pips and not self.mark_pips:
            self._set_reference(trade.price_pips)

    def set_market(self, market: Market) -> None:
        self.market = market
        self._set_reference(self.reference_pips)

    def _set_reference(self, price_pips: int) -> None:
        self.reference_pips = price_pips
        self.floor_pips = self.band_edge(Side.SELL, price_pips)
        self.ceiling_pips = self.band_edge(Side.BUY, price_pips)

    def band_edge(self, side: Side, reference_pips: int) -> int:
        """The highest price for a buy or the lowest for a sell; 0 if nothing bounds it."""
        band = self.market.band
        if band is None:
            return 0
        width = band.rounded_down(self.band_base_pips or reference_pips)
        return reference_pips + width if side is Side.BUY else max(reference_pips - width, 0)

    def outside_pips(self, side: Side) -> int:
        """The outside price that an order on this side could trade with; 0 if there is none."""
        if self.outside is None:
            return 0
        return self.outside.ask_pips if side is Side.BUY else self.outside.bid_pips
