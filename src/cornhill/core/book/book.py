"""One market's two sides, its reference price and its band."""

from typing import final

from cornhill.core.book.ladder import Ladder
from cornhill.core.ledger.balances import Purse
from cornhill.model.events import Order, Trade
from cornhill.model.market import Market
from cornhill.model.terms import OrderType, Side


@final
class Book:
    def __init__(self, market: Market, fees: Purse) -> None:
        self.market = market
        self.fees = fees
        self.bids = Ladder(is_bids=True)
        self.asks = Ladder(is_bids=False)
        self.last_trade: Trade | None = None

    def own(self, side: Side) -> Ladder:
        return self.bids if side is Side.BUY else self.asks

    def opposite(self, side: Side) -> Ladder:
        return self.asks if side is Side.BUY else self.bids

    @property
    def reference_pips(self) -> int:
        """The price that the band is measured from; 0 while there is none."""
        return 0 if self.last_trade is None else self.last_trade.price_pips

    def band_edge(self, side: Side, reference_pips: int) -> int:
        """The highest price for a buy or the lowest for a sell; 0 if nothing bounds it."""
        band = self.market.band
        if band is None:
            return 0
        width = band.rounded_down(reference_pips)
        return reference_pips + width if side is Side.BUY else max(reference_pips - width, 0)

    def limit_pips(self, order: Order) -> int:
        """The worst price at which `order` may trade now. A market order stops at the band."""
        if order.terms.type is not OrderType.MARKET:
            return order.price_pips
        side = order.terms.side
        best, worst = self.opposite(side).best, self.opposite(side).worst()
        if best is None or worst is None:
            return 0
        return self.band_edge(side, self.reference_pips or best.price_pips) or worst.price_pips
