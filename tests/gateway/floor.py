"""One server for many tests, on which each test has a market and traders of its own."""

import itertools
from datetime import datetime, timedelta
from functools import partial

import pytest

from tests.support.server import VENUE, Client, Server

LIMITS = """
[[limits]]
scope = "default"
currency = "ETH"
notional = "1000000000"
"""
MANUAL = 'clock = "manual"\nstart = 2027-01-04T00:00:00Z\n' + VENUE

_serial = itertools.count()


def limit(scope, id, currency="USD", notional=10**9, **more):
    """A table to add to a venue file."""
    fields = {"scope": scope, "id": id, "currency": currency, "notional": notional, **more}
    return "\n[[limits]]\n" + "".join(f"{name} = {value!r}\n" for name, value in fields.items())


def shared(venue=VENUE + LIMITS, scope="session"):
    """A fixture that runs one server, which must log no error and stop cleanly."""

    @pytest.fixture(scope=scope)
    def running(tmp_path_factory):
        server = Server(tmp_path_factory.mktemp("server"), venue)
        try:
            yield server.start()
            assert server.stop() == 0
            assert '"error"' not in server.log.read_text()
        finally:
            server.kill()

    return running


class Floor:
    """A newly listed market, and three funded traders whose `place` uses it."""

    def __init__(self, server, base="BTC", quote="USD", **listing):
        self.server, self.base, self.quote = server, base, quote
        self.symbol = f"M{next(_serial)}"
        self.path = f"/v1/markets/{self.symbol}"
        terms = {"symbol": self.symbol, "base": base, "quote": quote}
        terms |= {"tick": "0.001", "step": "0.001", "band_bps": 0, **listing}
        server.ops.post("/v1/admin/markets", terms).ok()
        self.ana, self.ben, self.cho = map(self.trader, self._names("ana", "ben", "cho"))

    def trader(self, name, label=None, **funds):
        funds = funds or {self.quote: 100_000, self.base: 1_000}
        client = self.server.trader(name, label, **funds)
        client.name, client.place = name, partial(client.place, symbol=self.symbol)
        return client

    def order(self, side, quantity, price, **terms):
        order = {"symbol": self.symbol, "side": side, "quantity": str(quantity)}
        return order | {"price": str(price), **terms}

    def operate(self, route, **body):
        """Post to one of this market's admin routes."""
        return self.server.ops.post(f"/v1/admin/markets/{self.symbol}/{route}", body)

    def book(self, query=""):
        return self.server.public.get(f"{self.path}/book{query}").ok()

    def depth(self):
        book = self.book()
        return book["bids"], book["asks"]

    def _names(self, *names):
        return [f"{name}-{self.symbol}" for name in names]


def id_of(reply):
    return reply.ok()["order"]["id"]


def pick(record, *names):
    return tuple(record[name] for name in names)


def sequence(server):
    """The number of the journal's last command."""
    return server.ops.get("/v1/admin/status").ok()["sequence"]


def standing(client, order_id):
    return pick(client.get(f"/v1/orders/{order_id}").ok(), "status", "reason")


def pass_time(server, **span):
    """Move a manual clock on."""
    server.ops.post("/v1/admin/clock", {"to": time_in(server, **span)}).ok()


def time_in(server, **span):
    """The exchange's time after this span, written as the exchange writes it."""
    now = datetime.fromisoformat(server.ops.get("/v1/admin/status").ok()["time"])
    return (now + timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def new_key(client, **body):
    return client.post("/v1/keys", body).ok()


def ask_for_token(server, key):
    grant = {"client_id": key["id"], "client_secret": key["secret"]}
    return server.public.post("/v1/token", {"grant_type": "client_credentials", **grant})


def key_client(server, key, label=None):
    return Client(server, ask_for_token(server, key).ok()["access_token"], label)
