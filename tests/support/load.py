"""Seeded traders that keep their own log of what was confirmed, rejected or left unknown.

Each account sends one request at a time, so its part of the log is in the exchange's order.
"""

import http.client
import itertools
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from tests.support.rigs import wait_until
from tests.support.sockets import market_socket, private_socket

CONFIRMED, REJECTED, UNKNOWN = "confirmed", "rejected", "unknown"
SYMBOLS = ("BTC-USD", "ETH-USD")
FUNDS = {"USD": "10000000", "BTC": "100000", "ETH": "100000.000000000000000001"}
AMOUNTS = {"USD": "0.00000007", "BTC": "1.5", "ETH": "19.000000000000000003"}
MIX = {"place": 60, "retry": 4, "amend": 15, "cancel": 10, "cancel_all": 0.5, "transfer": 10}


class Request(NamedTuple):
    """`answer` is None if none came. `order_id` is that of an amend or cancel."""

    kind: str
    order_id: str | None
    body: dict | None
    outcome: str
    answer: dict | None


class Load:
    def __init__(self, server, seed=0):
        self.server = server
        self.traders = [Trader(server, name, seed) for name in ("ana", "ben", "cho", "dev")]
        self.published = []
        """What the public feed and the first trader's private one have said."""

    @contextmanager
    def running(self):
        """Trade until the block ends. A trader also stops at its first unknown outcome."""
        stop = threading.Event()
        with ExitStack() as stack:
            feeds = [market_socket(self.server, *SYMBOLS), private_socket(self.traders[0].client)]
            for feed in feeds:
                stack.enter_context(feed)
            pool = stack.enter_context(ThreadPoolExecutor(len(feeds) + len(self.traders)))
            readers = [pool.submit(feed.rest) for feed in feeds]
            self._tasks = [pool.submit(trader.run, stop) for trader in self.traders]
            try:
                yield self
            finally:
                stop.set()
                for feed in feeds:
                    with suppress(OSError):
                        feed.socket.shutdown(socket.SHUT_RDWR)
            for task in self._tasks:
                task.result()
            for reader in readers:
                self.published += reader.result()[0]

    def run(self, count):
        with self.running():
            self.wait_for(count)

    def wait_for(self, count):
        """Until `count` more requests have been sent."""
        goal = self._sent() + count
        wait_until(lambda: self._sent() >= goal or any(task.done() for task in self._tasks))
        assert self._sent() >= goal, [trader.log[-1] for trader in self.traders]

    def requests(self, outcome):
        return [r for trader in self.traders for r in trader.log if r.outcome == outcome]

    def _sent(self):
        return sum(len(trader.log) for trader in self.traders)


class Trader:
    def __init__(self, server, name, seed):
        self.client, self.ops = server.trader(name), server.ops
        self.log = []
        self._random = random.Random(f"{seed} {name}")
        self._ids = (f"{name}-{number}" for number in itertools.count())
        self._placed, self._order_ids = [], ["0"]
        for asset, amount in FUNDS.items():
            self._move(asset, amount)

    def run(self, stop):
        while not stop.is_set():
            [action] = self._random.choices(list(MIX), list(MIX.values()))
            if getattr(self, action)().outcome == UNKNOWN:
                return

    def place(self):
        choose = self._random.choice
        terms = {
            "client_order_id": next(self._ids),
            "symbol": choose(SYMBOLS),
            "side": choose(["buy", "sell"]),
            "quantity": self._quantity(),
        }
        terms |= choose(
            [{"price": self._price()}] * 6
            + [{"price": self._price(), "time_in_force": choose(["ioc", "fok"])}]
            + [{"price": self._price(), "post_only": True}, {"type": "market"}]
        )
        self._placed.append(terms)
        return self._place(terms)

    def retry(self):
        return self._place(self._recent(self._placed)) if self._placed else self.place()

    def amend(self):
        return self.amend_order(self._recent(self._order_ids), self._quantity(), self._price())

    def cancel(self):
        return self._send("cancel", "DELETE", self._recent(self._order_ids))

    def cancel_all(self):
        return self._send("cancel_all", "DELETE")

    def transfer(self):
        asset, amount = self._random.choice(list(AMOUNTS.items()))
        return self._move(asset, self._random.choice([amount, f"-{amount}", "-999999999"]))

    def place_order(self, symbol, side, quantity, price):
        terms = {"symbol": symbol, "side": side, "quantity": quantity, "price": price}
        return self._place(terms | {"client_order_id": next(self._ids)})

    def amend_order(self, order_id, quantity, price):
        return self._send("amend", "PATCH", order_id, {"quantity": quantity, "price": price})

    def _place(self, terms):
        request = self._send("place", "POST", None, terms)
        if request.outcome == CONFIRMED:
            self._order_ids.append(request.answer["order"]["id"])
        return request

    def _move(self, asset, amount):
        body = {"id": next(self._ids), "account": self.client.id, "asset": asset, "amount": amount}
        return self._send("transfer", "POST", None, body)

    def _send(self, kind, method, order_id=None, body=None):
        client, path = self.client, f"/v1/orders/{order_id}" if order_id else "/v1/orders"
        if kind == "transfer":
            client, path = self.ops, "/v1/admin/transfers"
        try:
            status, _, answer = client.request(method, path, body)
            outcome = CONFIRMED if status == 200 else REJECTED
            if answer.get("code") == "OutcomeUnknown":
                outcome = UNKNOWN
        except (ConnectionError, http.client.HTTPException, ValueError):
            outcome, answer = UNKNOWN, None
        self.log.append(Request(kind, order_id, body, outcome, answer))
        return self.log[-1]

    def _recent(self, items):
        return self._random.choice(items[-6:])

    def _price(self):
        return f"{self._random.randint(99, 100)}.{self._random.choice([13, 37, 71])}"

    def _quantity(self):
        return f"{self._random.randint(0, 2)}.{self._random.choice(['007', '25', '501'])}"
