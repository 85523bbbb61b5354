"""Readers that stall, drop and come back cost nobody else anything."""

import random
import re
from pathlib import Path

from tests.support.load import Load
from tests.support.samples import sized
from tests.support.sockets import CUT_OFF, ClientBook, market_socket, private_socket

BURST = 2_000
KERNEL_BYTES = 8 << 20
"""More than a loopback connection buffers for a client that never reads."""


def book(server):
    return server.public.get("/v1/markets/BTC-USD/book").ok()


def resident_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) << 10


def test_readers_that_stall_drop_and_reconnect_under_load_rebuild_the_same_book(serve):
    server, chance = serve(), random.Random(0)
    load = Load(server)
    client = load.traders[1].client
    readers, fills, after = [], [], 0

    with load.running():
        for round in range(sized(12, 300)):
            feed = market_socket(server, "BTC-USD")
            readers.append((feed, ClientBook(feed.receive())))
            load.wait_for(chance.randint(5, 30))
            feed, rebuilt = chance.choice(readers)
            rebuilt.follow(feed, chance.randint(rebuilt.seq, book(server)["seq"]))
            if round % 3 == 1:
                readers.pop(chance.randrange(len(readers)))[0].close()
            after = resume(client, after, fills)
    resume(client, after, fills)

    final = book(server)
    for feed, rebuilt in readers:
        with feed:
            assert rebuilt.follow(feed, final["seq"]).report() == final
    assert fills
    assert fills == client.all("/v1/fills")


def resume(client, after, fills):
    """Collect the fills missed since `after`, hang up, and return the sequence reached."""
    with private_socket(client, f"?after={after}") as feed:
        *missed, resumed = feed.until("resumed")
    fills += [message["fill"] for message in missed if message["type"] == "fill"]
    return resumed["sequence"]


def test_a_reader_ten_thousand_messages_behind_is_cut_off_and_memory_stays_bounded(serve):
    server = serve()
    ana, ops = server.trader("ana", BTC=100), server.ops
    order_id = ana.place("sell", 1, 100).ok()["order"]["id"]
    amends = [
        {"id": n, "op": "amend", "order_id": order_id, "price": 101 + n % 2} for n in range(BURST)
    ]
    with (
        market_socket(server, "BTC-USD") as stalled,
        market_socket(server, "BTC-USD") as attentive,
        private_socket(ana, "?stream=false") as desk,
    ):
        left_behind, rebuilt = ClientBook(stalled.receive()), ClientBook(attentive.receive())

        def burst():
            """Each amend makes one message, and leaves the venue's state no larger."""
            desk.send(amends)
            desk.answers(BURST)
            rebuilt.follow(attentive, rebuilt.seq + BURST)

        while ops.get("/v1/admin/status").ok()["subscribers"] == 2:
            assert rebuilt.seq < KERNEL_BYTES // 100 + 10_000 + BURST
            burst()
        cut_off_at, settled_bytes = rebuilt.seq, resident_bytes(server)
        for _ in range(sized(5, 100)):
            burst()
        assert resident_bytes(server) - settled_bytes < 8 << 20
        assert rebuilt.report() == book(server)

        messages, closed = stalled.rest()
    for message in messages:
        left_behind.apply(message)
    assert closed.code == CUT_OFF
    assert cut_off_at - left_behind.seq >= 10_000


def test_a_socket_that_has_closed_keeps_none_of_its_messages_in_memory(serve):
    """Its objects wait for the collector, which seldom runs."""
    server = serve()
    ana = server.trader("ana")
    unfunded = {"id": 0, "op": "place", "symbol": "BTC-USD", "side": "buy", "price": 1}
    sizes = []
    for _ in range(12):
        with private_socket(ana) as desk:
            desk.send([unfunded | {"quantity": 1}] * BURST)
            desk.answers(BURST)
        sizes.append(resident_bytes(server))
    assert min(sizes[-3:]) - max(sizes[:3]) < 3 << 20
