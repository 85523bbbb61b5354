"""Does following the trend pay? Two agents trade a seeded market for an hour.

python examples/simulation.py [SEED]
"""

import sys
from collections import deque
from datetime import timedelta
from decimal import Decimal

import pandas as pd

from cornhill.simulation.study import Simulation, Turn

SYMBOL = "BTC-PERP"
SIZE = Decimal("0.05")


class Trend:
    """Holds one size in the direction of the last ten minutes' move, or against it."""

    def __init__(self, direction: int) -> None:
        self.direction = direction
        self.bids: deque[Decimal] = deque(maxlen=10)

    def __call__(self, turn: Turn) -> None:
        self.bids.append(Decimal(turn.exchange.book(SYMBOL, depth=1).bids[0][0]))
        wanted = SIZE * self.direction * self.bids[-1].compare(self.bids[0])
        change = wanted - sum(Decimal(each.quantity) for each in turn.trader.positions())
        if change:
            side = "buy" if change > 0 else "sell"
            turn.trader.place(symbol=SYMBOL, side=side, type="market", quantity=abs(change))


def study(seed: int, duration: timedelta) -> pd.DataFrame:
    simulation = Simulation(seed)
    simulation.add_crowd(SYMBOL, price=60_000, volatility=0.6)
    simulation.add_agent("follower", Trend(+1), every=timedelta(minutes=1), USD=10_000)
    simulation.add_agent("contrarian", Trend(-1), every=timedelta(minutes=1), USD=10_000)
    results = simulation.run(duration)

    equity = pd.DataFrame(results.equity).groupby("agent").equity
    fills = pd.DataFrame(results.fills).groupby("agent")
    return pd.DataFrame({"profit": equity.last() - equity.first(), "fills": fills.size()})


if __name__ == "__main__":
    print(study(int(sys.argv[1]) if sys.argv[1:] else 1, timedelta(hours=1)).round(2))
