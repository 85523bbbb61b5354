"""Signing, rights and bad input."""

import json
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest

from cornhill import Refusal
from cornhill.gateway.bybit import replays
from tests.support.bybit import OPTION, VENUE, Bot, ask, signed
from tests.support.rigs import RiggedServer, wait_until

ORDER = {"category": "spot", "symbol": "BTCUSD", "side": "Buy", "orderType": "Limit"}
ORDER |= {"qty": "1", "price": "99"}
BODY = json.dumps(ORDER)


def test_a_signature_covers_the_whole_request_and_expires_by_the_real_clock(server, ana, ben):
    def code(headers, body=BODY):
        return ana.send("POST", "order/create", body.encode(), headers)["retCode"]

    good = signed(ana.key, BODY, window="30000")
    assert code(good, BODY.replace("99", "98")) == 10004
    assert code(good | {"X-BAPI-RECV-WINDOW": "30001"}) == 10004
    assert code(good | {"X-BAPI-API-KEY": ben.key["id"]}) == 10004
    assert code(good | {"X-BAPI-SIGN": "é" * 64}) == code(good | {"X-BAPI-SIGN": ""}) == 10004
    assert code(good | {"X-BAPI-API-KEY": "nobody"}) == code({}) == 10003
    assert code(good | {"X-BAPI-TIMESTAMP": "9" * 5000}) == 10002
    assert code(signed(ana.key, BODY, age_ms=5_001)) == 10002
    assert code(signed(ana.key, BODY, age_ms=5_001, window="")) == 10002
    assert code(signed(ana.key, BODY, age_ms=-30_000)) == 10002
    assert code(signed(ana.key, BODY, age_ms=60_001, window="99999999")) == 10002
    assert ana.native.all("/v1/orders") == []
    assert code(signed(ana.key, BODY, age_ms=6_000, window="30000")) == 0

    headers = signed(ana.key, "coin=USD")
    assert ana.send("GET", "account/wallet-balance?coin=BTC", None, headers)["retCode"] == 10004
    assert Bot(server).get("user/query-api").refusal == (10003, "Unauthenticated")

    socket = Bot(server).socket("private")
    assert ask(socket, "subscribe", "order")["retCode"] == 10003
    assert ask(socket, "auth", ana.key["id"], 1, "0" * 64)["retCode"] == 10004
    assert [ana.log_in(socket, ms).get("retCode") for ms in (0, 90_000, 9_000)] == [
        10002,
        10002,
        None,
    ]


def test_a_request_that_changes_anything_is_taken_once_and_a_read_any_number_of_times(ana):
    placing = signed(ana.key, BODY, window="60000")
    codes = [ana.send("POST", "order/create", BODY.encode(), placing)["retCode"] for _ in range(2)]
    assert (codes, len(ana.native.all("/v1/orders"))) == ([0, 10002], 1)

    # The path is not signed, so a request must not work again on another.
    body = json.dumps({"category": "spot", "symbol": "BTCUSD"})
    refused = signed(ana.key, body, window="60000")
    assert ana.send("POST", "order/cancel", body.encode(), refused)["retCode"] == 10001
    assert ana.send("POST", "order/cancel-all", body.encode(), refused)["retCode"] == 10002

    reading = signed(ana.key, "category=spot", window="60000")
    for _ in range(2):
        assert len(ana.send("GET", "order/realtime?category=spot", None, reading).ok()["list"]) == 1


def test_signatures_are_remembered_for_their_window_and_only_so_many_a_trader(monkeypatch):
    monkeypatch.setattr(replays, "MAX_REMEMBERED", 2)
    memory = replays.Replays()
    memory.admit("ana", "long", closes_ms=60, now_ms=0)
    memory.admit("ana", "short", closes_ms=5, now_ms=0)
    memory.admit("ben", "his", closes_ms=5, now_ms=0)
    for signature, cause in ("short", "received before"), ("third", "RateLimited"):
        with pytest.raises(Refusal, match=cause):
            memory.admit("ana", signature, closes_ms=5, now_ms=5)
    memory.admit("ana", "third", closes_ms=11, now_ms=6)
    with pytest.raises(Refusal, match="received before"):
        memory.admit("ana", "long", closes_ms=60, now_ms=60)


def test_a_key_has_only_its_own_rights_and_loses_them_at_once(server, ana):
    reader = Bot(server, ana.native, scopes=["orders:read"])
    assert reader.place("Buy", "1", "99").refusal == (10005, "Forbidden")
    assert reader.get("account/wallet-balance").refusal == (10005, "Forbidden")
    watching = reader.socket("private", "order")
    assert ask(watching, "subscribe", "wallet")["retCode"] == 10005

    ana.native.delete(f"/v1/keys/{reader.key['id']}").ok()
    ana.place("Buy", "1", "99").ok()
    assert reader.get("order/realtime", category="spot").refusal == (10003, "Unauthenticated")
    messages, closed = watching.rest()
    assert (messages, closed.code) == ([], 1008)

    watching = Bot(server).socket("public/spot", "publicTrade.BTCUSD")
    text = 'forbid (principal, action, resource == Market::"cash");'
    server.ops.put("/v1/admin/policy-sets/closed", {"text": text, "mode": "enforce"}).ok()
    assert watching.rest()[1].code == 1008
    assert ana.place("Buy", "1", "99").refusal == (10005, "Forbidden")
    assert ana.place("Buy", "1").refusal == (10005, "Forbidden")  # not that the book is empty
    assert ana.get("market/orderbook", category="spot", symbol="BTCUSD")["retCode"] == 10005
    assert ana.get("market/tickers", category="spot").ok()["list"] == []


def test_the_dialect_and_rest_draw_on_one_rate_guard(serve):
    server = serve(VENUE.replace("rate = 1000000", "rate = 1, burst = 20"))
    ana = Bot(server, server.trader("ana", USD=100_000))
    while ana.native.place("buy", 1, 1, "cash").status != 429:
        pass
    for terms in [{}, {"symbol": "NONE"}, {"sied": "Buy"}, {"qty": "1e99", "orderType": "Market"}]:
        refusals = {ana.post("order/create", **ORDER | terms).refusal for _ in range(5)}
        assert (10006, "RateLimited") in refusals
    batch = ana.post("order/create-batch", category="spot", request=[ORDER] * 50)
    assert [each["code"] for each in batch["retExtInfo"]["list"]].count(10006) >= 30
    assert ana.post("order/cancel-all", category="spot").ok()["list"]


def test_bad_input_is_refused_with_the_catalogs_name_and_changes_nothing(server, ana):
    malformed, wrong_type = (10001, "Malformed"), (110003, "WrongOrderType")
    swap = {"category": "linear", "triggerPrice": "105"}
    for terms, refusal in [
        ({"qty": "1_0"}, malformed),
        ({"qty": "1e999999", "orderType": "Market"}, malformed),
        ({"price": None}, malformed),
        ({"side": "buy"}, malformed),
        ({"trailingStop": "1"}, malformed),
        ({"positionIdx": 1}, malformed),
        ({"orderLinkId": "a\n"}, malformed),
        ({"orderFilter": "StopOrder"}, malformed),
        ({"category": "option"}, (10001, "UnknownSymbol")),
        ({"symbol": "cash"}, (10001, "UnknownSymbol")),
        ({"price": "99.001"}, (110003, "MismatchPriceTicksize")),
        ({"qty": "9999"}, (170131, "InsufficientFunds")),
        ({"orderType": "Market"}, (110003, "WrongQuantity")),
        ({"category": "linear", "reduceOnly": True}, (110017, "WrongReduceOnly")),
        ({"stopLoss": "90"}, wrong_type),
        (swap, malformed),
        (swap | {"triggerDirection": 2}, wrong_type),
        (swap | {"triggerDirection": 1, "triggerBy": "LastPrice"}, wrong_type),
    ]:
        assert ana.post("order/create", **ORDER | terms).refusal == refusal, terms
    for body in ["", "[]", "{", "[" * 100_000]:
        answer = ana.send("POST", "order/create", body.encode(), signed(ana.key, body))
        assert answer.refusal == malformed
    for path, fields in [
        ("order/history", {"cursor": "-1"}),
        ("order/history", {"limit": 0}),
        ("execution/list", {"startTime": 10**30}),
        ("market/kline", {"symbol": "BTCUSD", "interval": "W"}),
    ]:
        assert ana.get(path, category="spot", **fields).refusal == malformed
    assert ana.get("order/create").refusal == (10017, "MethodNotAllowed")
    assert ana.post("position/switch-mode", mode=3).refusal == (10001, "WrongSetting")
    assert ana.post("position/trading-stop", category="linear", symbol="X").refusal == wrong_type
    assert ana.native.all("/v1/orders?status=all") == []

    socket = Bot(server).socket("public/option")
    for topic in ["order", f"orderbook.7.{OPTION}", "tickers.BTCUSD"]:
        assert ask(socket, "subscribe", f"orderbook.25.{OPTION}", topic)["retCode"] == 10001
    socket.send(b"{")
    assert socket.receive()["success"] is False
    assert ask(socket, "ping")["ret_msg"] == "pong"


def test_nothing_is_shown_before_it_is_durable(tmp_path):
    with RiggedServer(tmp_path, VENUE) as server, ThreadPoolExecutor(16) as pool:
        ana, ben = (Bot(server, server.trader(name, USD=101, BTC=1)) for name in ("ana", "ben"))
        ana.place("Sell", "1", "100").ok()
        spot = {"category": "spot", "symbol": "BTCUSD"}
        sockets = {
            topic: ben.socket("public/spot", f"{topic}.BTCUSD")
            for topic in ("orderbook.50", "publicTrade", "tickers", "kline.1")
        } | {topic: ben.socket("private", topic) for topic in ("order", "execution", "wallet")}
        sockets["orderbook.50"].receive()
        sockets["tickers"].receive()
        shows_the_trade = {
            "refusal": lambda: ben.place("Buy", "1", "99").refusal[1] == "InsufficientFunds",
            "book": lambda: not ben.get("market/orderbook", **spot).ok()["a"],
            "orders": lambda: not ana.get("order/realtime", **spot).ok()["list"],
        } | {topic: socket.receive for topic, socket in sockets.items()}
        with server.disk.holding_syncs() as is_syncing:
            answers = {"reply": pool.submit(lambda: ben.place("Buy", "1", "100").ok())}
            is_syncing.wait()
            wait_until(lambda: server.venue.state.books["cash"].last_trade)
            answers |= {name: pool.submit(look) for name, look in shows_the_trade.items()}
            assert wait(answers.values(), 0.6, FIRST_COMPLETED).done == set()
        assert [name for name, answer in answers.items() if not answer.result()] == []
