"""How fast each adapter but ITCH's replays: on generated days, or on the recorded samples."""

import os
import time
from pathlib import Path

from benchmarks.support.run import frozen_heap, require
from benchmarks.support.table import Row, figure
from cornhill.feeds.replay import summarise
from tests.support.canada_days import Day
from tests.support.canada_wire import capture

GENERATED = {
    "stamp_cbbo": "quotes, 1 a packet",
    "stamp_orders": "orders, 1 a packet",
    "xmt_orders": "orders, 4 a packet",
    "alpha_l1": "quotes, 4 a packet",
    "lit": "LIT orders, 4 a packet",
    "neo": "NEO levels, 4 a packet",
    "dark": "DARK trades, 4 a packet",
}
RECORDED = {
    "fix": ["fix/jse-indices-20111124-part1.fix"],
    "binance": ["websocket/binance-futures.ws.txt", "websocket/binance-futures.snapshots.txt"],
    "coinbase": ["websocket/coinbase-exchange.ws.txt"],
    "kraken": ["websocket/kraken-v1-book.ws.txt"],
}


def measure(run):
    for kind, traffic in GENERATED.items():
        day = Day(kind, seed=run.seed, symbols=50).grow(run.sized(100_000, 1000))
        file = run.folder / f"{kind}.pcap"
        file.write_bytes(capture(day.packets()))
        rates, summary = _rates(run, day.adapter, file)
        require(_in_cents(summary) == day.quotes(), f"{day.adapter} ended with wrong quotes")
        require(summary.trades == len(day.trades), f"{day.adapter} missed trades")
        yield Row(f"Replay by `{day.adapter}`: generated {traffic}", figure(rates, "messages/s"))

    samples = os.environ.get("CORNHILL_SAMPLES")
    for adapter, names in RECORDED.items():
        work = f"Replay by `{adapter}`: recorded traffic"
        if samples:
            rates, _ = _rates(run, adapter, *(Path(samples, name) for name in names))
            yield Row(work, figure(rates, "messages/s"))
        else:
            yield Row(work, "not run: CORNHILL_SAMPLES is not set")


def _rates(run, adapter, file, snapshots=None):
    rates = []
    for _ in run.rounds(3):
        with frozen_heap():
            began = time.perf_counter()
            summary = summarise(file, adapter, snapshots)
            rates.append(summary.messages / (time.perf_counter() - began))
        require(summary.messages > 0, f"{adapter} read no message")
        require(not (summary.gaps or summary.unreadable), f"{adapter}: {summary.reasons}")
    return rates, summary


def _in_cents(summary):
    return {
        symbol: (100 * (top.bid or 0), top.bid_size or 0, 100 * (top.ask or 0), top.ask_size or 0)
        for symbol, top in summary.quotes.items()
    }
