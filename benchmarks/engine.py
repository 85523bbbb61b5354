"""The engine through its Python API: gate, match, ledger and events, and building each command.

The peer, liquibook, is a book and nothing else.
"""

from functools import partial

from benchmarks.support.race import race, race_drivers
from benchmarks.support.run import require
from benchmarks.support.table import Headline
from benchmarks.support.venue import STEP, SYMBOL, TICK
from benchmarks.support.workloads import AMEND, CANCEL, TRADERS, Shape, generate, submit_steps
from cornhill.model.market import PIPS_PER_TICK


def measure(run):
    workload = generate(Shape(), run.sized(300_000, 2000), run.seed)
    yield race(Headline.ENGINE, workload, run.rounds(9), goal=2)
    work = "Engine: with liquibook reporting its results too"
    yield race(work, workload, run.rounds(3), listens=True)

    _check_decimals(workload)
    ours = (lambda: _decimal_driver(workload.open_exchange(), workload)), _decimals(workload.steps)
    yield race_drivers("Engine: Trader.place, in decimals", ours, workload, run.rounds(3))


def _check_decimals(workload):
    in_pips, in_decimals = workload.open_exchange(), workload.open_exchange()
    submit_steps(in_pips.submit, workload.filling + workload.steps)
    _decimal_driver(in_decimals, workload)(_decimals(workload.steps))
    require(_holdings(in_pips) == _holdings(in_decimals), "the two APIs end in different states")


def _holdings(exchange):
    book = exchange.book(SYMBOL)
    return book.bids, book.asks, [exchange.trader(name).account() for name in TRADERS]


def _decimals(steps):
    return [
        (kind, id, name, side, str(pips // PIPS_PER_TICK * TICK), lots and str(lots * STEP), tif)
        for kind, id, _, name, _, side, _, pips, lots, tif, _ in steps
    ]


def _decimal_driver(exchange, workload):
    submit_steps(exchange.submit, workload.filling)
    return partial(_trade, {name: exchange.trader(name) for name in TRADERS})


def _trade(traders, steps):
    for kind, id, name, side, price, quantity, tif in steps:
        if kind == CANCEL:
            traders[name].cancel(id)
        elif kind == AMEND:
            traders[name].amend(id, price=price)
        else:
            traders[name].place(
                symbol=SYMBOL, side=side, price=price, quantity=quantity, time_in_force=tif
            )
