"""What a bot can see and do. Its commands pass the same gate as anybody's."""

from typing import Protocol

from cornhill.core.state import State
from cornhill.model.commands import Command
from cornhill.model.entries import Event
from cornhill.model.events import Order
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import account_id
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Side, TimeInForce
from cornhill.venue import queries


class Floor(Protocol):
    """A running `Venue`, or the library's `Exchange`."""

    @property
    def state(self) -> State:
        """To read only."""

    def submit(self, command: Command, /) -> list[Event]: ...


class Booth:
    """One trader's dealings in one market. A rejection changes nothing, and raises nothing."""

    def __init__(self, floor: Floor, trader: str, symbol: str) -> None:
        self.floor = floor
        self.trader = trader
        self.symbol = symbol
        self.account = account_id(trader)

    def orders(self) -> list[Order]:
        return list(queries.working_orders(self.floor.state, self.account, self.symbol))

    def place(
        self, side: Side, price: float, value: float, time_in_force: TimeInForce = TimeInForce.GTC
    ) -> list[Event]:
        """`price` is in pips, and `value` in whole units of the quote, such as dollars."""
        pips, lots = self._on_grid(price, value)
        return self.floor.submit(
            Place(self.account, self.trader, self.symbol, side, pips, lots, time_in_force)
        )

    def close(self, lots: int) -> list[Event]:
        """Close a position of these signed lots, at the market."""
        side, shape = Side.SELL if lots > 0 else Side.BUY, Shape(reduce_only=True)
        terms = (self.account, self.trader, self.symbol, side, 0, abs(lots), TimeInForce.IOC)
        return self.floor.submit(Place(*terms, type=OrderType.MARKET, shape=shape))

    def move(self, order: Order, price: float, value: float) -> list[Event]:
        """Amend an order, so that `value` remains to trade at `price`."""
        pips, lots = self._on_grid(price, value)
        return self.floor.submit(
            Amend(self.account, self.trader, order.id, pips, order.filled_lots + lots)
        )

    def cancel(self, order: Order) -> list[Event]:
        return self.floor.submit(Cancel(self.account, self.trader, order.id))

    def _on_grid(self, price: float, value: float) -> tuple[int, int]:
        market = self.floor.state.markets[self.symbol]
        pips = max(round(price / PIPS_PER_TICK), 1) * PIPS_PER_TICK
        return pips, max(round(value * market.quote_unit.scale / market.lot_value(pips)), 1)
