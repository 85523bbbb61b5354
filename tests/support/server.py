"""A real `cornhill serve` process, and a plain HTTP client for it."""

import http.client
import itertools
import json
import re
import socket
import subprocess
import sys
import time
from typing import NamedTuple

from cornhill.access.keyring import Keyring
from cornhill.access.tokens import Issuer
from cornhill.journal.reader import journal_id
from cornhill.model.records import Role, account_id

CORNHILL = [sys.executable, "-m", "cornhill"]

VENUE = """
name = "test"

[assets]
USD = { decimals = 8 }
BTC = { decimals = 8 }
ETH = { decimals = 18 }

[[markets]]
symbol = "BTC-USD"
base = "BTC"
quote = "USD"
tick = "0.01"
step = "0.0001"
band_bps = 0

[[markets]]
symbol = "ETH-USD"
base = "ETH"
quote = "USD"
tick = "0.001"
step = "0.001"
maker_fee_bps = "-1"
taker_fee_bps = "5"
band_bps = 0

[[limits]]
scope = "default"
currency = "USD"
notional = "1000000000"
open_orders = 1000000
rate = 1000000
"""


def cornhill(*args, **options):
    """Run the command line to its end."""
    return subprocess.run([*CORNHILL, *map(str, args)], capture_output=True, text=True, **options)


class Server:
    def __init__(self, folder, venue=VENUE, command=CORNHILL, flags=()):
        self.file, self.data, self.log = folder / "venue.toml", folder / "data", folder / "log"
        self.file.write_text(venue)
        self.directory = self.data / re.search(r'name = "(.*?)"', venue)[1]
        self.command, self.flags = command, flags
        self.process = None
        self.port = 0
        self._transfers = itertools.count()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def launch(self):
        arguments = ["serve", self.file, "--data", self.data, "--port", "0", *self.flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*self.command, *arguments], stderr=log)

    def start(self):
        self.launch()
        while not (found := re.search(r"listening on https?://[\d.]+:(\d+)", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.01)
        self.port = int(found[1])
        return self

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait()

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def token(self, subject, *roles, seconds=3600):
        issuer = Issuer(Keyring(self.directory, journal_id(self.directory)))
        return issuer.issue(subject, [Role(role) for role in roles or ["trader"]], seconds)

    @property
    def public(self):
        return Client(self)

    @property
    def ops(self):
        return Client(self, self.token("operator", "ops"))

    def trader(self, name, label=None, role="trader", **funds):
        """A client, with deposits given as `USD="1000"`."""
        client = Client(self, self.token(name, role), label)
        client.id = account_id(name, label or "main")
        for asset, amount in funds.items():
            id = f"funding-{next(self._transfers)}"
            transfer = {"id": id, "account": client.id, "asset": asset, "amount": str(amount)}
            self.ops.post("/v1/admin/transfers", transfer).ok()
        return client


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: object

    def ok(self):
        assert self.status == 200, self.body
        return self.body

    @property
    def refusal(self):
        return self.status, self.body.get("code")


class Client:
    """Connects afresh for each request, so it follows its server through restarts."""

    def __init__(self, server, token=None, label=None):
        self.server, self.token, self.headers = server, token, {}
        if token is not None:
            self.headers["Authorization"] = f"Bearer {token}"
        if label is not None:
            self.headers["X-Cornhill-Account"] = label

    def request(self, method, path, body=None, headers=None):
        """A body of bytes is sent as it is; any other as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body)
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=30)
        try:
            connection.sock = self.server.connect()
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            is_text = response.headers.get("Content-Type", "").startswith("text/")
            answer = response.read().decode() if is_text else json.loads(response.read() or "null")
            return Reply(response.status, response.headers, answer)
        finally:
            connection.close()

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body=None):
        return self.request("POST", path, body)

    def put(self, path, body):
        return self.request("PUT", path, body)

    def patch(self, path, body):
        return self.request("PATCH", path, body)

    def delete(self, path):
        return self.request("DELETE", path)

    def place(self, side, quantity, price=None, symbol="BTC-USD", **terms):
        """A limit order, or without a price a market order."""
        terms = ({"type": "market"} if price is None else {"price": str(price)}) | terms
        order = {"symbol": symbol, "side": side, "quantity": str(quantity), **terms}
        return self.post("/v1/orders", order)

    def all(self, path):
        """Every item of a paged list."""
        items, cursor = [], ""
        while cursor is not None:
            page = self.get(f"{path}{'&' if '?' in path else '?'}limit=1000{cursor}").ok()
            items += page["items"]
            cursor = page["next"] and f"&after={page['next']}"
        return items
