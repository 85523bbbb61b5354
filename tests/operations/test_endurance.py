"""A steady trade over every protocol, for an hour in a soak, leaves no process larger.

Time passes in tides. In each, every client connects anew, the book fills beat by beat, and all of
it is cancelled. So live state is the same at the end of each tide, once the retry windows are full.
"""

import os
import random
import re
import time
from contextlib import ExitStack, closing
from pathlib import Path

from cornhill.core.accounts import REMEMBERED_ORDERS
from tests.support.fix_member import FIX, Member
from tests.support.rigs import wait_until, workers
from tests.support.samples import sized
from tests.support.server import cornhill
from tests.support.sockets import ClientBook, Refused, market_socket, private_socket

SECONDS = sized(0, 3600)
BEATS, BEAT_SECONDS = sized((3, 0), (30, 1))
TRADERS = ("ana", "ben", "fix", "rest")  # the first two have a WebSocket each
ORDERS = 100  # of each trader in each beat
FUNDS = {"USD": 10**9, "BTC": 10**9}
SLACK_BYTES = 16 << 20
"""Closed connections wait for the collector. It is 23 bytes an order over half an hour."""


def test_memory_and_open_files_follow_live_state_through_an_hour_of_trading(serve):
    server = serve(flags=FIX)
    floor, sizes, ends_at = Floor(server), [], time.monotonic() + SECONDS
    while len(sizes) < 4 or time.monotonic() < ends_at:
        floor.tide()
        sizes.append(sizes_of(server))
        print(len(sizes), floor.placed, sizes[-1], flush=True)

    quarter = len(sizes) // 4
    for early, late in zip(*map(least, [sizes[quarter:][:quarter], sizes[-quarter:]]), strict=True):
        assert late["bytes"] - early["bytes"] < SLACK_BYTES, sizes
        assert late["files"] <= early["files"] + 2, sizes
    assert floor.placed > sized(0, 4 * len(TRADERS) * REMEMBERED_ORDERS), (
        "the windows filled too late"
    )
    assert len(list(server.directory.glob("*.journal"))) > sized(1, 10)
    assert len(list(server.directory.glob("*.snapshot"))) == sized(0, 2)

    assert server.stop() == 0
    assert '"error"' not in server.log.read_text()
    server.start()
    floor.check_money()
    verified = cornhill("verify", "--data", server.data)
    assert verified.returncode == 0, verified.stderr


def sizes_of(server):
    """Of the server and of the worker that writes its history."""
    [worker] = workers(server, "cornhill.venue.history_worker")
    return [size_of(pid) for pid in (server.process.pid, worker)]


def size_of(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    kibibytes = int(re.search(r"RssAnon:\s+(\d+)", status)[1])
    return {"bytes": kibibytes << 10, "files": len(os.listdir(f"/proc/{pid}/fd"))}


def least(sizes):
    """For each process. A leak raises the floor; a passing peak does not."""
    return [
        {name: min(size[name] for size in process) for name in ("bytes", "files")}
        for process in zip(*sizes, strict=True)
    ]


class Floor:
    def __init__(self, server):
        self.server, self.random = server, random.Random(17)
        self.clients = {name: server.trader(name, **FUNDS) for name in TRADERS}
        self.member = Member(self.clients["fix"])
        self.placed = 0
        self.resumed_at, self.bought = 0, 0  # of "rest", by its resumed stream alone

    def tide(self):
        server = self.server
        self.clients = {name: server.trader(name) for name in TRADERS}  # tokens last an hour
        with ExitStack() as stack:
            desks = [stack.enter_context(private_socket(self.clients[n])) for n in TRADERS[:2]]
            feed, _stalled = (stack.enter_context(market_socket(server, "BTC-USD")) for _ in "12")
            stack.enter_context(closing(self.member)).recover()
            book = ClientBook(feed.receive())
            for _ in range(BEATS):
                next_at = time.monotonic() + BEAT_SECONDS
                self.trade(desks)
                self.read(feed, book)
                time.sleep(max(0, next_at - time.monotonic()))
            self.member.ask()  # for the fills that are still to be read
            self.member.log_out()
            for client in self.clients.values():
                client.delete("/v1/orders").ok()
            self.read(feed, book)
        self.check_money()

    def trade(self, desks):
        for desk in desks:
            desk.send([{"id": 0, "op": "place", **order} for order in self.orders()])
            assert not [answer for answer in desk.answers(ORDERS) if "error" in answer]
            desk.pushed.clear()
        reports = self.member.ask(*map(new_order_single, self.orders()))
        assert sum(report.get(150) == "0" for report in reports) == ORDERS
        answer = self.clients["rest"].post("/v1/orders/batch", {"orders": self.orders()})
        assert not [item for item in answer.ok()["items"] if "error" in item]

    def orders(self):
        """Bids and offers that overlap a little, so that about one in six trades."""
        self.placed += ORDERS
        sides = self.random.choices(["buy", "sell"], k=ORDERS)
        return [
            {
                "client_order_id": f"{self.placed}-{number}",
                "symbol": "BTC-USD",
                "side": side,
                "price": str(100 + self.random.randint(-4, 20) * (1 if side == "sell" else -1)),
                "quantity": "1",
            }
            for number, side in enumerate(sides)
        ]

    def read(self, feed, book):
        snapshot = self.server.public.get("/v1/markets/BTC-USD/book").ok()
        assert book.follow(feed, snapshot["seq"]).report() == snapshot
        with wait_until(self.resume) as stream:
            *missed, resumed = stream.until("resumed")
        fills = [message["fill"] for message in missed if message["type"] == "fill"]
        self.bought += sum(1 if fill["side"] == "buy" else -1 for fill in fills)
        self.resumed_at = resumed["sequence"]

    def resume(self):
        try:
            return private_socket(self.clients["rest"], f"?after={self.resumed_at}")
        except Refused as refused:  # history is written last, so a busy machine holds it up
            assert refused.reply.refusal == (503, "HistoryUnavailable")  # noqa: PT017

    def check_money(self):
        balances = {n: c.get("/v1/account").ok()["balances"] for n, c in self.clients.items()}
        for asset, funds in FUNDS.items():
            assert {each[asset]["held"] for each in balances.values()} == {"0"}
            assert sum(int(each[asset]["total"]) for each in balances.values()) == 4 * funds
        assert int(balances["rest"]["BTC"]["total"]) == FUNDS["BTC"] + self.bought


def new_order_single(order):
    side = 1 if order["side"] == "buy" else 2
    return "35=D|11={client_order_id}|55={symbol}|54={}|38=1|44={price}".format(side, **order)
