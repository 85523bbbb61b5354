"""Damaged queries, cursors, bodies, signatures and socket messages, sent to a real server.

Each gets an answer that blames the request, and the server logs no error.
"""

import json
import random
from urllib.parse import quote

import pytest

from cornhill.venue.verification import verify
from tests.fuzz.mutations import mutated
from tests.support.bybit import FUTURE, START_MS, VENUE, Bot, set_index, signed
from tests.support.samples import sized
from tests.support.server import Server
from tests.support.sockets import market_socket, private_socket

RUNS = sized(10, 300)
"""Of each example."""

SPAN = "start=2027-01-04T00:00:00Z&end=2027-01-05T00:00:00.5%2B01:00"
ORDER = {"symbol": "cash", "side": "buy", "price": "99.5", "quantity": "0.1"}
SHAPED = ORDER | {"time_in_force": "gtd", "expire_at": "2027-01-04T01:00:00Z"}
STOP = {"symbol": "for-ever", "side": "sell", "quantity": 1, "type": "stop", "trigger_price": 90}
TRANSFER = {"id": "t", "account": "7", "asset": "USD", "amount": "1.5"}
REST = [
    ("GET", "/v1/orders", "status=all&symbol=cash&after=1&limit=5&newest_first=true"),
    ("GET", "/v1/orders/", "1"),
    ("GET", "/v1/fills", "order_id=1&after=1"),
    ("GET", "/v1/ledger", "asset=USD&after=1"),
    ("GET", "/v1/markets/cash/candles", f"interval=1m&{SPAN}&after=1"),
    ("GET", "/v1/markets/cash/book", "depth=5"),
    ("GET", "/v1/indices/BTC/values", SPAN),
    ("GET", "/v1/margin/funding", f"symbol=for-ever&{SPAN}"),
    ("GET", "/v1/events", "after=1&limit=5"),
    ("GET", "/v1/admin/positions", "after=for-ever/7&limit=1"),
    ("GET", "/v1/admin/audit", "actor=operator&kind=market&after=1"),
    ("POST", "/v1/orders", SHAPED),
    ("POST", "/v1/orders/batch", {"orders": [ORDER, STOP]}),
    ("POST", "/v1/dead-man", {"timeout": 60}),
    ("POST", "/v1/admin/transfers", TRANSFER),
    ("POST", "/v1/admin/previous-days/import", b"symbol,date,close,volume\ncash,2027-01-03,99,1\n"),
]
SPOT = {"category": "spot", "symbol": "BTCUSD"}
BID = {"side": "Buy", "orderType": "Limit", "qty": "0.1", "price": "99", "timeInForce": "GTC"}
BYBIT = [
    ("GET", "order/history", f"category=spot&cursor=9&limit=5&startTime={START_MS}&orderId=1"),
    ("GET", "order/realtime", "category=spot&symbol=BTCUSD&cursor=1&openOnly=0"),
    ("GET", "market/instruments-info", "category=linear&cursor=1&limit=1"),
    ("GET", "market/kline", f"category=spot&symbol=BTCUSD&interval=1&start={START_MS}&limit=5"),
    ("POST", "order/create", SPOT | BID),
    ("POST", "order/create", BID | {"category": "linear", "symbol": FUTURE, "reduceOnly": False}),
    ("POST", "order/amend", SPOT | {"orderId": "1", "qty": "0.2", "price": "98"}),
]
PRIVATE = [
    {"id": 1, "op": "place", **SHAPED},
    [{"id": "a", "op": "amend", "order_id": "1", "price": 98}, {"id": 2, "op": "cancel_all"}],
    {"id": 3, "op": "dead_man", "timeout": 60},
]
PUBLIC = [{"op": "subscribe", "symbols": ["cash"], "indices": ["BTC"], "contracts": ["for-ever"]}]
TOPICS = [
    {"op": "subscribe", "req_id": "1", "args": ["orderbook.50.BTCUSD", "kline.1.BTCUSD"]},
    {"op": "auth", "args": ["key-1", START_MS, "00ff"]},
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("fuzz"), VENUE)
    try:
        set_index(server.start(), 100)
        yield server
        assert server.stop() == 0
        assert '"error"' not in server.log.read_text()
        assert "whole" in verify(server.directory)
    finally:
        server.kill()


@pytest.fixture(scope="module")
def ana(server):
    ana = server.trader("ana", USD=10**6)
    ana.post("/v1/orders", ORDER).ok()
    return ana


def damaged(example):
    """The example as it is, then many times harmed."""
    data = example.encode() if isinstance(example, str) else example
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    chance = random.Random(data)
    return [data, *(mutated(chance, [data]) for _ in range(RUNS))]


def in_a_line(data):
    """As much as a request's line or header has room for."""
    return quote(data, safe="&=%:")[:8000]


@pytest.mark.parametrize(("method", "path", "example"), REST)
def test_rest_blames_the_request(server, ana, method, path, example):
    client = server.ops if "admin" in path or "events" in path else ana
    statuses = []
    for data in damaged(example):
        line = path if method == "POST" else f"{path}{'?' * (path[-1] != '/')}{in_a_line(data)}"
        statuses.append(client.request(method, line, data if method == "POST" else None).status)
        assert statuses[-1] < 500, data
    assert statuses[0] == 200 < max(statuses)


@pytest.mark.parametrize(("method", "path", "example"), BYBIT)
def test_the_dialect_blames_what_was_well_signed(server, ana, method, path, example):
    bot, codes = Bot(server, ana), []
    for data in damaged(example):
        text = in_a_line(data) if method == "GET" else data.decode(errors="replace")
        line, body = (f"{path}?{text}", None) if method == "GET" else (path, text.encode())
        codes.append(bot.send(method, line, body, signed(bot.key, text, window="60000"))["retCode"])
    assert codes[0] == 0 < max(codes)


def test_no_damaged_token_or_signature_is_taken(server, ana):
    bot = Bot(server, ana)
    headers = signed(bot.key, "", window="60000")
    for name, value in headers.items():
        for odd in {in_a_line(data) for data in damaged(value)} - {value}:
            assert bot.send("GET", "account/info", None, headers | {name: odd})["retCode"], odd
    for odd in {in_a_line(data) for data in damaged(ana.token)} - {ana.token}:
        reply = ana.request("GET", "/v1/account", headers={"Authorization": f"Bearer {odd}"})
        assert reply.refusal == (401, "Unauthenticated"), odd


@pytest.mark.parametrize("path", ["private", "public", "dialect"])
def test_a_socket_stays_open_through_any_text(server, ana, path):
    connect, examples, fence = {
        "private": (lambda: private_socket(ana), PRIVATE, {"id": "fence", "op": "cancel_all"}),
        "public": (lambda: market_socket(server), PUBLIC, {"op": "subscribe", "symbols": ["H.99"]}),
        "dialect": (
            lambda: Bot(server).socket("public/spot"),
            TOPICS,
            {"op": "ping", "req_id": "fence"},
        ),
    }[path]
    with connect() as socket:
        for data in [data for example in examples for data in damaged(example)]:
            socket.send(data.decode(errors="replace").encode(), fence)
            while not {"fence", "H.99"} & set(map(str, socket.receive().values())):
                pass
