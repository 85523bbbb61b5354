"""A venue of a given size, on a server or in the library, for one feature after another.

The account `ana` holds the whole size: so many bids on levels of their own in the spot market, as
many in a perpetual, and as many past fills. So anything that walks an account's orders, a book or
a history shows. A feature leaves the books as it found them. `ben` takes the other side.
"""

from contextlib import ExitStack, contextmanager
from decimal import Decimal
from random import Random

from benchmarks.support.interfaces import Library, PythonClient
from benchmarks.support.run import require
from benchmarks.support.venue import (
    FUNDS,
    MIDDLE_TICKS,
    STEP,
    SYMBOL,
    TICK,
    contract,
    definition,
    serving,
    wait_for_store,
)
from cornhill import Exchange
from tests.support.fix_member import FIX

PERPETUAL = "BTC-PERP"
PRICE = MIDDLE_TICKS * TICK
SPREAD_TICKS = 1000
"""No standing bid is nearer to `PRICE`."""

_VENUE = definition() + contract(PERPETUAL, 'kind = "perpetual"')
_DEPTH_TICKS = 100_000
_BATCH = 1000


@contextmanager
def on_server(run, size):
    with serving(run.folder / str(size), _VENUE, flags=FIX) as server:
        server.ops.post("/v1/admin/indices/BTC/value", {"value": str(PRICE)}).ok()
        yield _Served(server, size, run.seed)


class Stage:
    """`ana` and `ben` are the plainest interface, which sets scenes and checks them."""

    def __init__(self, ana, ben, size, seed):
        self.ana, self.ben, self.size, self._dice = ana, ben, size, Random(seed)
        for symbol, fills in (SYMBOL, size), (PERPETUAL, 1):
            trades = [self.order(symbol, "buy", 0) for _ in range(fills)]
            self.load(ben, [order | {"side": "sell"} for order in trades])
            self.load(ana, trades)
        self.standing = self.passive(SYMBOL, size) + self.passive(PERPETUAL, size)
        self.load(ana, self.standing)

    def order(self, symbol, side, behind_ticks):
        price = PRICE + (-behind_ticks if side == "buy" else behind_ticks) * TICK
        quantity = self._dice.randint(1, 100) * STEP
        return {"symbol": symbol, "side": side, "price": _text(price), "quantity": _text(quantity)}

    def passive(self, symbol, count, side="buy"):
        levels = self._dice.sample(range(SPREAD_TICKS, _DEPTH_TICKS), count)
        return [self.order(symbol, side, ticks) for ticks in levels]

    def load(self, who, orders):
        for order in orders:
            who.place(order)

    def settle(self):
        """Wait until nothing is left over from setting the scene."""

    def require_book(self, symbol, others=()):
        """It must hold the standing orders and these others, and nothing else."""
        expected = {"buy": {}, "sell": {}}
        for order in [*self.standing, *others]:
            if order["symbol"] == symbol:
                levels, price = expected[order["side"]], order["price"]
                levels[price] = levels.get(price, 0) + Decimal(order["quantity"])
        book = self.ana.public.book(symbol)
        found = [{price: Decimal(size) for price, size in side} for side in (book.bids, book.asks)]
        require(found == list(expected.values()), f"the book of {symbol} is wrong")


class InLibrary(Stage):
    def __init__(self, run, size):
        exchange = Exchange(_VENUE)
        exchange.set_index("BTC", PRICE)
        ana, ben = Library(exchange, "ana"), Library(exchange, "ben")
        for asset, amount in FUNDS.items():
            ana.api.deposit(asset, amount)
            ben.api.deposit(asset, amount)
        super().__init__(ana, ben, size, run.seed)

    @contextmanager
    def through(self, interface):
        yield self.ana, self.ben


class _Served(Stage):
    def __init__(self, server, size, seed):
        self.server, self._ops = server, server.ops
        self._traders = [server.trader(name, **FUNDS) for name in ("ana", "ben")]
        with self.through(PythonClient) as (ana, ben):
            super().__init__(ana, ben, size, seed)

    @contextmanager
    def through(self, interface):
        """`ana` and `ben` on new connections, and the plain ones too, since idle ones time out."""
        with ExitStack() as stack:
            self.ana, self.ben = (PythonClient(trader, stack) for trader in self._traders)
            yield [interface(trader, stack) for trader in self._traders]

    def load(self, who, orders):
        for at in range(0, len(orders), _BATCH):
            batch = orders[at : at + _BATCH]
            require(who.batch(batch) == len(batch), "an order was refused")

    def settle(self):
        wait_for_store(self._ops)


def _text(number):
    """As the exchange writes it."""
    return f"{number.normalize():f}"
