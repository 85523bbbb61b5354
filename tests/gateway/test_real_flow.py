"""An hour of Nasdaq's orders through the running server."""

from contextlib import ExitStack
from itertools import groupby
from operator import itemgetter

from cornhill.model.definition import Asset
from cornhill.model.market import Market
from cornhill.model.orders import Amend, Place
from cornhill.model.terms import TimeInForce
from tests.support import lobster
from tests.support.invariants import same
from tests.support.peer_book import peer_matches
from tests.support.samples import sample
from tests.support.server import VENUE
from tests.support.sockets import private_socket
from tests.support.two_traders import Match

TRADERS = "executions", "adds-that-trade", "adds"
SYMBOL = lobster.LISTING.symbol
MARKET = Market(lobster.LISTING, Asset(name="AAPL", decimals=8), Asset(name="USD", decimals=8))
LISTING = f"""
[assets.AAPL]
decimals = 8

[[markets]]
symbol = "{SYMBOL}"
base = "AAPL"
quote = "USD"
tick = "0.01"
step = "1"
"""


def test_an_hour_of_nasdaq_through_the_server_makes_the_same_trades_as_liquibook(serve):
    commands = lobster.read_commands(sample(lobster.FILE))
    server = serve(VENUE.replace('"1000000000"', '"10000000000"') + LISTING)
    expected = peer_matches(commands)
    traders = [server.trader(name, USD=10**10, AAPL=10**10) for name in TRADERS]

    taken = []
    with ExitStack() as stack:
        sockets = [stack.enter_context(private_socket(each, "?stream=false")) for each in traders]
        # Only within one socket is the order certain, so each waits for the other.
        for sender, run in groupby(with_senders(commands, expected), itemgetter(0)):
            operations = [operation(command) for _, command in run]
            sockets[sender].send(operations)
            for answer in sockets[sender].answers(len(operations)):
                assert "order" in answer or answer["error"]["code"] == "TooLate"
                taken += answer.get("fills", [])

    fills = [fill for trader in traders for fill in trader.all("/v1/fills")]
    makers = {fill["trade_id"]: fill for fill in fills if fill["liquidity"] == "maker"}
    ours = [match(makers[fill["trade_id"]], fill) for fill in taken]
    same("the trades", ours, expected)
    assert len(makers) == len(ours) > 4_000
    book = server.public.get(f"/v1/markets/{SYMBOL}/book?depth=1").ok()
    assert (book["bids"], book["asks"]) == ([["585.69", "10"]], [["585.95", "100"]])


def with_senders(commands, matches):
    """Each command with its trader's index: long runs, in which nobody meets their own order."""
    takers, owners = {each.taker_order_id for each in matches}, {}
    for command in commands:
        if not isinstance(command, Place):
            yield owners[command.order_id], command
            continue
        id = len(owners) + 1
        owners[id] = 0 if command.time_in_force is TimeInForce.IOC else 1 if id in takers else 2
        yield owners[id], command


def operation(command):
    if isinstance(command, Place):
        price, quantity = MARKET.pip.text(command.price_pips), command.quantity_lots
        terms = {"side": command.side, "time_in_force": command.time_in_force}
        return {
            "id": 0,
            "op": "place",
            "symbol": SYMBOL,
            "price": price,
            "quantity": quantity,
        } | terms
    if isinstance(command, Amend):
        quantity = command.quantity_lots
        return {"id": 0, "op": "amend", "order_id": command.order_id, "quantity": quantity}
    return {"id": 0, "op": "cancel", "order_id": command.order_id}


def match(maker, taker):
    ids = int(maker["order_id"]), int(taker["order_id"])
    return Match(*ids, MARKET.pips(taker["price"]), MARKET.lots(taker["quantity"]))
