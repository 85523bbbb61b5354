"""Books and flows that punish tuning to the engine's usual workload. The cost should stay flat."""

import os
from functools import partial
from pathlib import Path

from benchmarks.support.race import race, race_drivers
from benchmarks.support.run import require
from benchmarks.support.table import Row
from benchmarks.support.workloads import (
    AMEND,
    CANCEL,
    IOC,
    LIMIT,
    Shape,
    Workload,
    compact,
    driver,
    generate,
    trades,
)
from cornhill import Exchange
from cornhill.model.orders import Amend, Place
from cornhill.model.terms import Side, TimeInForce
from tests.support import lobster
from tests.support.peer_book import peer_matches
from tests.support.two_traders import opening

# liquibook walks a level to find an order, so where levels are long it runs only the first steps.
SHAPES = [
    ("1 M resting orders", Shape(resting=1_000_000, depth_ticks=1000), 10_000),
    ("100,000 orders on a level", Shape(resting=200_000, depth_ticks=1, mix=(50, 5, 45, 0)), 300),
    ("100,000 levels", Shape(resting=112_000, depth_ticks=250_000), None),
    ("1,000 markets", Shape(resting=20_000, markets=1000), None),
    ("mostly crossing", Shape(mix=(30, 65, 5, 0), ioc_lots=40), None),
    ("with client order ids", Shape(has_client_ids=True), None),
]


def measure(run):
    for name, shape, peer_count in SHAPES:
        shape = run.sized(shape, shape._replace(resting=1000))
        workload = generate(shape, run.sized(100_000, 1000), run.seed)
        yield race(f"Engine: {name}", workload, run.rounds(3), peer_count)
    yield _lobster(run)


def _lobster(run):
    work = "Engine: an hour of AAPL (LOBSTER)"
    folder = os.environ.get("CORNHILL_SAMPLES")
    if not folder:
        return Row(work, "not run: set CORNHILL_SAMPLES")
    commands = lobster.read_commands(Path(folder, lobster.FILE))[: run.sized(None, 2000)]
    workload = Workload(_nasdaq, [lobster.LISTING.symbol], [], compact(_steps(commands)))

    # liquibook sends a reduced order to the back. The check corrects that; its timed loop need not.
    made = trades(_nasdaq(), workload.steps)
    require(made == peer_matches(commands), "our trades in AAPL differ from liquibook's")
    ours = partial(driver, _nasdaq, workload), workload.steps
    return race_drivers(work, ours, workload, run.rounds(5))


def _nasdaq():
    exchange = Exchange('name = "bench"')
    for command in opening(lobster.LISTING):
        exchange.submit(command)
    return exchange


def _steps(commands):
    prices = [None]  # by order id
    for command in commands:
        whose = command.account, command.connection, lobster.LISTING.symbol
        if isinstance(command, Place):
            side, tif = command.side, command.time_in_force
            terms = side, side is Side.BUY, command.price_pips, command.quantity_lots, tif
            yield IOC if tif is TimeInForce.IOC else LIMIT, len(prices), *whose, *terms, ""
            prices.append(command.price_pips)
        else:
            id = command.order_id
            kind, lots = (
                (AMEND, command.quantity_lots) if isinstance(command, Amend) else (CANCEL, 0)
            )
            yield kind, id, *whose, None, None, prices[id], lots, None, ""
