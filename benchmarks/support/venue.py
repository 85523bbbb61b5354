"""The venue that every subject trades on, with fees, the band, limits and rate guards on."""

from contextlib import contextmanager
from decimal import Decimal

from benchmarks.support.run import PATIENCE_SECONDS, wait_for
from cornhill.client import Client
from tests.support.server import Server

SYMBOL = "BTC-USD"
TICK, STEP = Decimal("0.01"), Decimal("0.0001")
MIDDLE_TICKS = 3_000_000
FUNDS = {"USD": 10**8, "BTC": 10**4}

_VENUE = """
name = "bench"

[assets]
USD = { decimals = 8 }
BTC = { decimals = 8 }

[[limits]]
scope = "default"
currency = "USD"
notional = "1000000000"
open_orders = 1000000
rate = 1000000
"""


def definition(symbols=(SYMBOL,)):
    return _VENUE + "".join(
        f"""
        [[markets]]
        symbol = "{symbol}"
        base = "BTC"
        quote = "USD"
        tick = "{TICK}"
        step = "{STEP}"
        maker_fee_bps = "1"
        taker_fee_bps = "5"
        band_bps = "1000"
        """
        for symbol in symbols
    )


def contract(symbol, terms):
    """A contract and its manual index, `BTC`, to end a definition. `terms` give its kind."""
    return f"""
        [[indices]]
        name = "BTC"
        method = "manual"

        [[markets]]
        symbol = "{symbol}"
        index = "BTC"
        quote = "USD"
        tick = "{TICK}"
        step = "{STEP}"
        maker_fee_bps = 1
        taker_fee_bps = 5
        initial_margin_bps = 1000
        maintenance_margin_bps = 500
        position_limit = 1e15
        open_interest_cap = 1e15
        {terms}
        """


@contextmanager
def serving(folder, venue=None, **options):
    folder.mkdir(exist_ok=True)
    server = Server(folder, venue or definition(), **options)
    try:
        yield server.start()
        server.stop()
    finally:
        server.kill()


def funded_traders(server, count):
    return [server.trader(f"trader-{number}", **FUNDS) for number in range(count)]


def read_book(server):
    return server.public.get(f"/v1/markets/{SYMBOL}/book").ok()


def clear_book(server):
    """Cancel every order, and return the levels that there were."""
    book = read_book(server)
    server.ops.post("/v1/admin/phase", {"phase": "open", "clear": True}).ok()
    wait_for_store(server.ops)
    return book["bids"], book["asks"]


def take_snapshot(server):
    """By the client that can wait for a large one."""
    with Client(server.url, token=server.ops.token, timeout=PATIENCE_SECONDS) as ops:
        ops.request("POST", "/v1/admin/snapshot")


def status(ops):
    return ops.get("/v1/admin/status").ok()


def store_lag(ops):
    return status(ops)["store_lag"]


def wait_for_store(ops):
    wait_for(lambda: store_lag(ops) == 0, "the store to catch up")
