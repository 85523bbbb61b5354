"""Every feature through every interface that has it, with 10,000 orders resting and with 100.

The large venue is ten times the usual one. Calls go one at a time, so a row is the cost of a lone
call: see `rest`, `websocket` and `fix` for rates. CPU time is the server's, and ours too where the
caller is Cornhill's own code. Elapsed time includes a simple client's parsing.

A feature is a function of a `Trial`. It sets its scene, times one kind of call, checks what came
of it and clears up.
"""

from contextlib import ExitStack
from decimal import Decimal
from functools import partial

from benchmarks.support import commands
from benchmarks.support.growth import growth, timed
from benchmarks.support.interfaces import PAGE, REMOTE, Library
from benchmarks.support.run import frozen_heap, require
from benchmarks.support.stage import PERPETUAL, PRICE, SPREAD_TICKS, InLibrary, on_server
from benchmarks.support.venue import SYMBOL

FLAT, LINEAR = False, True


def measure(run):
    sizes = run.sized((100, 10_000), (PAGE,))
    with ExitStack() as stack:
        served = {size: stack.enter_context(on_server(run, size)) for size in sizes}
        yield from commands.measure(run, served)
        places = {Library: {size: InLibrary(run, size) for size in sizes}}
        places |= dict.fromkeys(REMOTE, served)
        stack.enter_context(frozen_heap())
        for work, call, feature, is_linear in FEATURES:
            calls = run.sized(3 if is_linear else 30, 2)
            for interface, stages in places.items():
                if hasattr(interface, call):
                    cost_at = partial(_cost, feature, interface, call, calls, stages)
                    yield growth(run, f"{work}: {interface.name}", cost_at, sizes, is_linear)


def _cost(feature, interface, call, calls, stages, size):
    with stages[size].through(interface) as (ana, ben):
        feature(trial := Trial(stages[size], ana, ben, call, calls))
    return trial.cost


class Trial:
    def __init__(self, stage, ana, ben, call, calls):
        self.stage, self.ana, self.ben, self.call, self.calls = stage, ana, ben, call, calls
        self.cost = None

    def time(self, work, calls):
        self.stage.settle()
        self.cost, answers = timed(work, calls, self.ana.cpu_seconds)
        return answers

    def rest(self, symbol=SYMBOL):
        """New orders of ana's, placed through the interface on trial."""
        orders = self.stage.passive(symbol, self.calls)
        return [order | {"id": self.ana.place(order)} for order in orders]

    def end(self, symbol, resting):
        """These should be all that the trial added to the book."""
        self.stage.require_book(symbol, resting)
        for order in resting:
            self.stage.ana.cancel(order)


def _reads(expected):
    """`expected` is the answer, or None for the venue's size."""

    def read(trial):
        call, wanted = getattr(trial.ana, trial.call), expected or trial.stage.size
        require(Decimal(found := call()) == wanted, f"{trial.call} gave {found}, not {wanted}")
        trial.time(call, [()] * trial.calls)

    return read


def _look_up(trial):
    orders = trial.rest()
    ids = trial.time(trial.ana.order, list(zip(orders)))
    require(ids == [order["id"] for order in orders], "a look-up found another order")
    trial.end(SYMBOL, orders)


def _check(trial):
    orders = trial.stage.passive(SYMBOL, trial.calls)
    require(all(trial.time(trial.ana.check, list(zip(orders)))), "a check refused its order")
    trial.end(SYMBOL, [])


def _place(trial, symbol=SYMBOL):
    orders = trial.stage.passive(symbol, trial.calls)
    ids = trial.time(trial.ana.place, list(zip(orders)))
    trial.end(symbol, [order | {"id": id} for order, id in zip(orders, ids, strict=True)])


def _cross(trial, symbol=SYMBOL):
    orders = [trial.stage.order(symbol, "buy", 0) for _ in range(trial.calls)]
    trial.stage.load(trial.stage.ben, [order | {"side": "sell"} for order in orders])
    trial.time(trial.ana.place, list(zip(orders)))
    trial.end(symbol, [])


def _amend(trial, symbol=SYMBOL):
    prices = [order["price"] for order in trial.stage.passive(symbol, trial.calls)]
    moves = list(zip(trial.rest(symbol), prices, strict=True))
    trial.time(trial.ana.amend, moves)
    trial.end(symbol, [order | {"price": price} for order, price in moves])


def _cancel(trial, symbol=SYMBOL):
    trial.time(trial.ana.cancel, list(zip(trial.rest(symbol))))
    trial.end(symbol, [])


def _follow(trial):
    """Each order is the new best bid. The time is from placing it to hearing of it."""
    stage, resting = trial.stage, []

    def place_and_hear(order):
        resting.append(order | {"id": stage.ana.place(order)})
        hear(order["price"])

    orders = [stage.order(SYMBOL, "buy", SPREAD_TICKS - 1 - n) for n in range(trial.calls)]
    with getattr(trial.ana, trial.call)() as hear:
        trial.time(place_and_hear, list(zip(orders)))
    trial.end(SYMBOL, resting)


def _batch(trial):
    stage = trial.stage
    batches = [stage.passive(SYMBOL, stage.size // 10, "sell") for _ in range(trial.calls)]
    accepted = trial.time(trial.ben.batch, list(zip(batches)))
    require(accepted == list(map(len, batches)), "a batch refused an order")
    stage.require_book(SYMBOL, [order for batch in batches for order in batch])
    stage.ben.cancel_all()


def _cancel_all(trial):
    stage = trial.stage
    stage.load(stage.ben, stage.passive(SYMBOL, stage.size, "sell"))
    require(trial.time(trial.ben.cancel_all, [()]) == [stage.size], "not all were cancelled")
    trial.end(SYMBOL, [])


# The work, the call that an interface needs for it, the feature, and how its cost should grow.
# Reads come first, since every order lengthens the history.
FEATURES = [
    (f"The best {PAGE} levels", "top", _reads(PAGE), FLAT),
    ("The whole book", "book", _reads(None), LINEAR),
    ("The ticker", "ticker", _reads(PRICE), FLAT),
    ("The newest candle", "candle", _reads(1), FLAT),
    ("A page of trades", "trades", _reads(PAGE), FLAT),
    ("Balances, limits and margin", "account", _reads(2), FLAT),
    ("Positions", "positions", _reads(1), FLAT),
    ("A page of open orders", "open_orders", _reads(PAGE), FLAT),
    ("Every open order", "all_orders", _reads(None), LINEAR),
    ("A page of past orders", "past_orders", _reads(PAGE), FLAT),
    ("A page of fills", "fills", _reads(PAGE), FLAT),
    ("A page of the ledger", "ledger", _reads(PAGE), FLAT),
    ("One order", "order", _look_up, FLAT),
    ("Check an order", "check", _check, FLAT),
    ("Place an order that rests", "place", _place, FLAT),
    ("Place an order that trades", "place", _cross, FLAT),
    ("Amend a price", "amend", _amend, FLAT),
    ("Cancel", "cancel", _cancel, FLAT),
    ("Place a margined order that rests", "place", partial(_place, symbol=PERPETUAL), FLAT),
    ("Place a margined order that trades", "place", partial(_cross, symbol=PERPETUAL), FLAT),
    ("Amend a margined order", "amend", partial(_amend, symbol=PERPETUAL), FLAT),
    ("Cancel a margined order", "cancel", partial(_cancel, symbol=PERPETUAL), FLAT),
    ("An order, until market data shows it", "follow_book", _follow, FLAT),
    ("An order, until a stream or drop copy does", "follow_orders", _follow, FLAT),
    ("A batch of a tenth as many orders", "batch", _batch, LINEAR),
    ("Cancel all", "cancel_all", _cancel_all, LINEAR),
]
