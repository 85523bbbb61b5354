"""Three nodes, a primary and its synchronous standby, harmed in turn while traders trade.

The checks know only what clients saw.
"""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

from tests.support.base_checks import base_checks
from tests.support.cluster import Cluster, running_nodes
from tests.support.databases import Primary
from tests.support.load import CONFIRMED, SYMBOLS, UNKNOWN, Load, Trader
from tests.support.rigs import wait_until
from tests.support.server import Client, cornhill

IS_SOAK = bool(os.environ.get("CORNHILL_SOAK"))
ROUNDS, REQUESTS = (12, 600) if IS_SOAK else (1, 30)


def test_no_fault_makes_two_writers_or_loses_anything_confirmed(tmp_path):
    random = Random(22)
    with (
        Primary.running() as primary,
        primary.with_standby() as standby,
        running_nodes(tmp_path, [primary, standby], 3, has_cables=True) as nodes,
    ):
        cluster = Cluster(nodes)
        load = Crowd(cluster)

        def lose_the_primary(cluster, witness):
            primary.stop()
            for node in cluster.nodes:
                wait_until(lambda node=node: not node.is_ready())
                assert witness.once(node).refusal == (503, "RiskUnavailable")
            standby.promote()

        faults = [lose_a_reply, kill, pause, cut_off, hand_over, upgrade]
        for fault in [
            *(f for _ in range(ROUNDS) for f in random.sample(faults, 6)),
            lose_the_primary,
        ]:
            with load.running():
                load.wait_for(random.randint(REQUESTS, 2 * REQUESTS))
                fault(cluster, load.witness)
                load.witness.trade()
                load.wait_for(REQUESTS)
            cluster.settle()
            check_one_writer(cluster.answers)

        books = base_checks(load)["books"]
        for node in cluster.nodes:
            wait_until(lambda node=node: books_of(node) == books)
        assert len({answer.port for answer in cluster.answers}) > 2
        verified = cornhill("verify", "--data", node.data, env=node.environment)
        assert verified.returncode == 0, verified.stderr


def lose_a_reply(cluster, witness):
    cable = cluster.leader().cables[0]
    lost = cable.lost
    cable.lose_reply(b'"witness-')
    assert witness.place_bid().outcome == CONFIRMED
    assert cable.lost == lost + 1


def kill(cluster, witness):
    old = cluster.leader()
    old.kill()
    cluster.leader(but=old)
    old.start()


def pause(cluster, witness):
    """What reached it while it was paused is answered by a node that has not yet been told."""
    old = cluster.leader()
    with ThreadPoolExecutor() as pool:
        old.process.send_signal(signal.SIGSTOP)
        try:
            reader = Client(old, witness.client.token)
            paths = ["/v1/orders", "/v1/health/leader"]
            late = [pool.submit(reader.get, path) for path in paths]
            witness.client.go_to(cluster.leader(but=old))
            witness.trade()
        finally:
            old.process.send_signal(signal.SIGCONT)
        assert all(each.result().status in (307, 503) for each in late)


def cut_off(cluster, witness):
    old = cluster.leader()
    with old.cut_off():
        witness.client.go_to(cluster.leader(but=old))
        witness.trade()
        assert witness.once(old).refusal == (503, "RiskUnavailable")


def hand_over(cluster, witness):
    doubts = witness.doubts()
    cluster.hand_over()
    witness.trade()
    assert witness.doubts() == doubts


def upgrade(cluster, witness):
    old, doubts = cluster.leader(), witness.doubts()
    assert old.stop() == 0
    assert witness.doubts() == doubts
    old.start()


def check_one_writer(answers):
    """Whichever nodes gave them, orders have ids of their own, in the order of real time."""
    assert len({answer.order["id"] for answer in answers}) == len(answers), "an id was given twice"
    latest_sent_at = 0
    for answer in sorted(answers, key=lambda answer: int(answer.order["id"])):
        assert answer.came_at > latest_sent_at, f"a lower id was given after {answer}"
        latest_sent_at = max(latest_sent_at, answer.sent_at)


def books_of(node):
    return {symbol: node.public.get(f"/v1/markets/{symbol}/book").body for symbol in SYMBOLS}


class Crowd(Load):
    def __init__(self, cluster):
        self.server, self.published = cluster, []
        self.witness = Witness(cluster, "witness", self)
        self.traders = [Stubborn(cluster, name, 22) for name in ("ana", "ben", "cho", "dev")]
        self.traders.append(self.witness)


class Stubborn(Trader):
    """It goes on after an unknown outcome."""

    def run(self, stop):
        while not stop.is_set():
            super().run(stop)


class Witness(Trader):
    """It trades only when a fault asks it to."""

    def __init__(self, cluster, name, load):
        super().__init__(cluster, name, 22)
        self._load = load

    def run(self, stop):
        stop.wait()

    def place_bid(self):
        return self.place_order("BTC-USD", "buy", "1", "99.13")

    def trade(self):
        wait_until(lambda: self.place_bid().outcome == CONFIRMED)

    def once(self, node):
        """An order that must not be taken: if it were, no log would explain it."""
        client = Client(node, self.client.token)
        return client.place("buy", 1, 1, client_order_id=f"stray-{time.monotonic_ns()}")

    def doubts(self):
        return len(self._load.requests(UNKNOWN))
