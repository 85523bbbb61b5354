"""What the crowd can see, and how it chooses. It watches a private engine of its own."""

import random
from itertools import count

from cornhill.core.engine import Engine
from cornhill.model.commands import MoveFunds
from cornhill.model.records import account_id
from cornhill.model.terms import Side
from cornhill.model.times import HOUR_NS, SECOND_NS, to_ns
from tests.support.crowd.venue import MARKETS, SETTINGS, SHARED_CONNECTION, TRADERS


class Choices:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.engine = Engine()
        self.state = self.engine.state
        self.now_ns = to_ns(SETTINGS.start)
        self.serial = count(1)
        self.busiest = MARKETS[seed % len(MARKETS)].symbol
        self.working = {}
        self.seen = []  # every version of every order
        self.transfers = []
        self.promised = []  # commands to come, each after so many more actions

    def soon(self, command, within=12):
        """Most disruptions are undone before long, or little would ever trade."""
        self.promised.append((self.random.randint(within // 3, within), command))

    def account(self):
        return account_id("nobody") if self.chance(0.01) else self.any(*TRADERS)

    def connection(self, account):
        return SHARED_CONNECTION if self.chance(0.25) else TRADERS.get(account, "nobody")

    def listed(self):
        return self.busiest if self.chance(0.8) else self.any(*MARKETS).symbol

    def symbol(self):
        return "NONE-USD" if self.chance(0.01) else self.listed()

    def price_pips(self, side):
        if self.chance(0.03):
            return self.any(0, -2, 2, 201, 160, 260, 2**70)
        return 2 * (100 + self.random.randint(-5, 3) * (1 if side is Side.BUY else -1))

    def quantity_lots(self, symbol):
        if self.chance(0.04):
            return self.any(0, -1, 1, 15, 16, 60, 2**70)
        return self.any(1, 1, 2, 3, 5, 7, 13) * (2 if symbol == "ACME-USD" else 1)

    def later_ns(self):
        seconds = self.any(0, 5, 20, 20, 60, 60, 60)
        return self.now_ns + (HOUR_NS if self.chance(0.2) else seconds * SECOND_NS)

    def move(self, account, asset, amount):
        self.transfers.append(MoveFunds("ops", f"t{next(self.serial)}", account, asset, amount))
        return self.transfers[-1]

    def any(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]
