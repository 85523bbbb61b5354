"""What 1,000 subscribers to a market's book and trades do to the latency of its orders.

Rounds with and without them take turns. Every order moves the book, so each subscriber is sent
more than a message an order.
"""

import resource

from benchmarks.support.audience import subscribed
from benchmarks.support.table import Headline, Row, figure, latency_beside, percentiles_ms
from benchmarks.support.venue import funded_traders, serving, wait_for_store
from benchmarks.support.websocket_load import connected, open_loop

RATE = 1_000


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

    yield latency_beside(Headline.MARKET_DATA, 99, watched, "with none", alone, goal=2)
    work = f"Order latency at {RATE:,}/s with 1,000 subscribers"
    yield latency_beside(work, 50, watched, "with none", alone)
    work = "A trade's way from its match to one of those subscribers"
    yield Row(work, figure(percentiles_ms(delays, 99), "ms p99"))
