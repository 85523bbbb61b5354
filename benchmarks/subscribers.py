"""What 1,000 subscribers to a market's book and trades do to the latency of its orders.

Rounds with and without them take turns. Every order moves the book, so each subscriber is sent
more than a message an order.
"""

import resource
from statistics import median

from benchmarks.support.audience import subscribed
from benchmarks.support.table import Row, figure, percentile_ms
from benchmarks.support.venue import funded_traders, serving, wait_for_store
from benchmarks.support.websocket_load import connected, open_loop

RATE = 1_000
GOAL = 2


def measure(run):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 10_000), most_files))
    count, orders = run.sized(1_000, 5), run.sized(3 * RATE, 100)
    alone, watched, delays = [], [], []
    with (
        serving(run.folder) as server,
        connected(funded_traders(server, 4), seed=run.seed) as sockets,
    ):
        open_loop(sockets, orders // 3, RATE)  # so that no round has anyone's first order
        for _ in run.rounds(5):
            wait_for_store(server.ops)
            alone.append(open_loop(sockets, orders, RATE))
            with subscribed(server, count) as trades:
                watched.append(open_loop(sockets, orders, RATE))
            delays.append(trades)

    for percent in 99, 50:
        ours, usual = ([percentile_ms(each, percent) for each in side] for side in (watched, alone))
        ratio = median(a / b for a, b in zip(ours, usual, strict=True))
        work = f"Order latency at {RATE:,}/s with {count:,} subscribers: p{percent}"
        verdict = (f"under {GOAL}x", "met" if ratio < GOAL else "missed") if percent == 99 else ()
        yield Row(
            work, figure(ours, "ms"), f"none {figure(usual, 'ms')}", f"{ratio:.2f}x", *verdict
        )
    p99s = [percentile_ms(each, 99) for each in delays]
    yield Row("A trade's way from its match to a subscriber: p99", figure(p99s, "ms"))
