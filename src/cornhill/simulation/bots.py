"""A market maker and a taker.

Neither remembers anything between turns. Each reads its orders from the exchange, so a fill, a
rejection or a restart needs no handling of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, Protocol

from cornhill.model.events import Order
from cornhill.model.terms import Side, TimeInForce
from cornhill.simulation.floor import Booth

TAKER_REACH_BPS = 50
"""How far beyond fair value a taker will trade."""


class Fair(Protocol):
    @property
    def pips(self) -> float:
        """What the market is thought to be worth."""


class Rung(NamedTuple):
    """A range of distances from fair value, in which a maker keeps an order of about `value`."""

    near_bps: float
    far_bps: float
    value: float


@dataclass(frozen=True)
class Maker:
    """Keeps one order on each rung of a ladder, on both sides.

    An order stays while it is on any rung, and is amended to an empty one when it is not. So a
    small move costs a command or two, and the far orders seldom change.
    """

    booth: Booth
    fair: Fair
    ladder: Sequence[Rung]
    mean_pause: float
    random: Random

    def act(self) -> None:
        fair, orders = self.fair.pips, self.booth.orders()
        # The side that the price has moved into goes first, or the other could run into it.
        has_risen = any(o.terms.side is Side.SELL and o.price_pips <= fair for o in orders)
        for side in (Side.SELL, Side.BUY) if has_risen else (Side.BUY, Side.SELL):
            self._quote(side, fair, [order for order in orders if order.terms.side is side])

    def pause(self) -> float:
        return self.mean_pause * self.random.uniform(0.5, 1.5)

    def _quote(self, side: Side, fair: float, orders: list[Order]) -> None:
        empty, spare = list(self.ladder), []
        for order in orders:
            bps = (order.price_pips - fair) / one_bp_back(side, fair)
            if rung := next((r for r in empty if r.near_bps <= bps < r.far_bps), None):
                empty.remove(rung)
            else:
                spare.append(order)
        for near_bps, far_bps, usual_value in empty:
            price = fair + self.random.triangular(near_bps, far_bps) * one_bp_back(side, fair)
            value = usual_value * self.random.uniform(0.5, 1.5)
            if spare:
                self.booth.move(spare.pop(), price, value)
            else:
                self.booth.place(side, price, value)
        for order in spare:
            self.booth.cancel(order)


@dataclass(frozen=True)
class Taker:
    """Buys or sells at random from whoever has the best price: mostly a little, at times a lot."""

    booth: Booth
    fair: Fair
    median_value: float
    mean_pause: float
    random: Random

    def act(self) -> None:
        side, fair = self.random.choice((Side.BUY, Side.SELL)), self.fair.pips
        price = fair - TAKER_REACH_BPS * one_bp_back(side, fair)
        value = self.median_value * self.random.lognormvariate(0, 1)
        self.booth.place(side, price, value, TimeInForce.IOC)

    def pause(self) -> float:
        return self.mean_pause * self.random.uniform(0, 2)


def one_bp_back(side: Side, price: float) -> float:
    """The change of one basis point that makes an order on this side less eager."""
    return price / (-10_000 if side is Side.BUY else 10_000)
