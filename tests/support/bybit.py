"""A venue with every kind of market, and a plain client that signs as Bybit's do."""

import hashlib
import hmac
import json
import time
from urllib.parse import urlencode

from tests.support.server import Client
from tests.support.sockets import WebSocket

START = "2027-01-04T00:00:00Z"
START_MS = 1_799_020_800_000
FUTURE, OPTION = "BTCUSD-26MAR99", "BTC-26MAR99-110-C-USD"

# No symbol here looks like Bybit's, and the future counts ten of the underlying to a contract.
VENUE = f"""
name = "test"
clock = "manual"
start = {START}
assets = {{ USD = {{ decimals = 8 }}, BTC = {{ decimals = 8 }} }}
indices = [{{ name = "BTC", method = "manual" }}]
limits = [{{ scope = "default", currency = "USD", notional = "1000000000", rate = 1000000 }}]

[[markets]]
symbol = "cash"
base = "BTC"
quote = "USD"
tick = "0.01"
step = "0.001"
maker_fee_bps = "-1"
taker_fee_bps = "5"

[[markets]]
symbol = "for-ever"
kind = "perpetual"
index = "BTC"
quote = "USD"
tick = "0.01"
step = "0.001"
maker_fee_bps = "1"
taker_fee_bps = "5"
funding_interest_bps = "1"

[[markets]]
symbol = "H.99"
kind = "future"
index = "BTC"
quote = "USD"
tick = "0.01"
step = "0.01"
multiplier = "10"
taker_fee_bps = "5"
initial_margin_bps = "1000"
maintenance_margin_bps = "500"
expiry = 2099-03-26T08:00:00Z

[[markets]]
symbol = "call-1"
kind = "option"
index = "BTC"
quote = "USD"
tick = "0.01"
step = "0.1"
taker_fee_bps = "5"
expiry = 2099-03-26T08:00:00Z
strike = "110"
right = "call"
volatility = "0.05"
"""

_proofs = set()


def set_index(server, value):
    server.ops.post("/v1/admin/indices/BTC/value", {"value": str(value)}).ok()


def set_clock(server, time):
    server.ops.post("/v1/admin/clock", {"to": time}).ok()


def signature(secret, text):
    return hmac.new(secret.encode(), text.encode(), hashlib.sha256).hexdigest()


def signed(key, payload, age_ms=0, window="5000"):
    """The headers of a request whose query or body is `payload`. No two are the same."""
    stamp = str(time.time_ns() // 1_000_000 - age_ms)
    proof = signature(key["secret"], stamp + key["id"] + window + payload)
    if proof in _proofs:
        return signed(key, payload, age_ms + 1, window)
    _proofs.add(proof)
    return {
        "X-BAPI-API-KEY": key["id"],
        "X-BAPI-TIMESTAMP": stamp,
        "X-BAPI-RECV-WINDOW": window,
        "X-BAPI-SIGN": proof,
    }


class Answer(dict):
    def ok(self):
        assert (self["retCode"], self["retMsg"]) == (0, "OK")
        return self["result"]

    @property
    def refusal(self):
        return self["retCode"], self["retMsg"].partition(":")[0]


class Bot:
    """Without a trader it signs nothing. `native` is the same account over plain REST."""

    def __init__(self, server, trader=None, **key):
        self.server, self.native = server, trader
        self.key = trader and trader.post("/v1/keys", key).ok()

    def get(self, path, **fields):
        query = urlencode(fields)
        return self.send("GET", f"{path}?{query}", None, self.key and signed(self.key, query))

    def post(self, path, **fields):
        body = json.dumps(fields)
        return self.send("POST", path, body.encode(), self.key and signed(self.key, body))

    def send(self, method, path, body, headers):
        return Answer(Client(self.server).request(method, f"/v5/{path}", body, headers).body)

    def place(self, side, qty, price=None, category="spot", symbol="BTCUSD", **terms):
        kind = {"orderType": "Market"} if price is None else {"orderType": "Limit", "price": price}
        market = {"category": category, "symbol": symbol}
        return self.post("order/create", **market, side=side, qty=qty, **kind | terms)

    def order(self, id, category="spot"):
        [order] = self.get("order/realtime", category=category, orderId=id).ok()["list"]
        return order

    def pages(self, path, **fields):
        pages = [self.get(path, **fields).ok()]
        while cursor := pages[-1]["nextPageCursor"]:
            pages.append(self.get(path, **fields, cursor=cursor).ok())
        return [page["list"] for page in pages]

    def socket(self, path, *topics):
        socket = WebSocket(self.server.public, f"/v5/{path}")
        if self.key:
            assert self.log_in(socket)["success"]
        if topics:
            assert ask(socket, "subscribe", *topics)["success"]
        return socket

    def log_in(self, socket, lasts_ms=10_000):
        expires = time.time_ns() // 1_000_000 + lasts_ms
        proof = signature(self.key["secret"], f"GET/realtime{expires}")
        return ask(socket, "auth", self.key["id"], expires, proof)


def ask(socket, op, *args):
    socket.send({"op": op, "args": args})
    return socket.receive()
