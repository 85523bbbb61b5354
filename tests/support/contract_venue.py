"""A real server with a perpetual and futures on a manual index, and steps that its tests share."""

from decimal import Decimal

import pytest

from tests.support.server import Server, cornhill

PERP, FUTURE, GOODS = "BTC-PERP", "BTC-0105", "BTC-GOODS"
EXPIRY = "2027-01-05T08:00:00.000000Z"


def contract(symbol, kind, more=""):
    return f"""
[[markets]]
symbol = "{symbol}"
kind = "{kind}"
index = "BTC"
quote = "USD"
tick = "0.01"
step = "0.001"
initial_margin_bps = "1000"
maintenance_margin_bps = "500"
{more}
"""


VENUE = f"""
name = "test"
clock = "manual"
start = 2027-01-04T00:00:00Z

[assets]
USD = {{ decimals = 8 }}
BTC = {{ decimals = 8 }}

[[indices]]
name = "BTC"
method = "manual"

[[limits]]
scope = "default"
currency = "USD"
notional = "1000000000"
rate = 1000000
{contract(PERP, "perpetual", "funding_interest_bps = 1")}
{contract(FUTURE, "future", f"expiry = {EXPIRY}{chr(10)}taker_fee_bps = 5")}
{contract(GOODS, "future", f'expiry = {EXPIRY}{chr(10)}delivery = "physical"{chr(10)}base = "BTC"')}
"""


@pytest.fixture
def venue(tmp_path):
    """The index is at 100. Whatever the test does, the journal must verify afterwards."""
    server = Server(tmp_path, VENUE)
    try:
        set_index(server.start(), 100)
        yield server
        assert server.ops.get("/v1/admin/status").ok()["publishing_errors"] == 0
        assert server.stop() == 0
        verified = cornhill("verify", "--data", server.data)
        assert verified.returncode == 0, verified.stderr
    finally:
        server.kill()


def set_index(server, value):
    server.ops.post("/v1/admin/indices/BTC/value", {"value": str(value)}).ok()


def jump(server, to):
    return server.ops.post("/v1/admin/clock", {"to": to})


def deposit(server, account, amount):
    transfer = {"id": f"{account}-{amount}", "account": account, "asset": "USD", "amount": amount}
    return server.ops.post("/v1/admin/transfers", transfer).ok()


def trade(buyer, seller, quantity, price=100, symbol=PERP):
    seller.place("sell", quantity, price, symbol).ok()
    assert buyer.place("buy", quantity, price, symbol).ok()["order"]["status"] == "filled"


def rows(items, *names):
    return [tuple(item[name] for name in names) for item in items]


def margin_events(server):
    """Each as its resource and operation, with its data."""
    named = [(each["name"].split(":", 2), each["data"]) for each in server.ops.all("/v1/events")]
    return [(name, data) for (_, service, name), data in named if service == "margin"]


def cash(client):
    """The account's dollars, which its ledger must add up to."""
    total = Decimal(client.get("/v1/account").ok()["balances"]["USD"]["total"])
    assert sum(Decimal(each["amount"]) for each in client.all("/v1/ledger?asset=USD")) == total
    return total
