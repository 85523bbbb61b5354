"""Orders, lists and streams, by a plain client."""

import random
from decimal import Decimal

from cornhill.core import accounts
from tests.support.bybit import FUTURE, OPTION, START_MS, VENUE, Bot, ask, set_clock
from tests.support.rigs import RiggedServer
from tests.support.sockets import private_socket

SPOT = {"category": "spot", "symbol": "BTCUSD"}
SWAP = {"category": "linear", "symbol": "BTCUSD"}


def test_a_market_keeps_its_name_when_a_twin_is_listed_and_across_a_restart(server):
    def names():
        return {
            row["displayName"]: row["symbol"]
            for category in ("spot", "linear", "inverse", "option")
            for page in Bot(server).pages("market/instruments-info", category=category, limit=1)
            for row in page
        }

    first = {"cash": "BTCUSD", "for-ever": "BTCUSD", "H.99": FUTURE, "call-1": OPTION}
    assert names() == first
    twin = {"symbol": "a-twin", "base": "BTC", "quote": "USD", "tick": "1", "step": "1"}
    server.ops.post("/v1/admin/markets", twin).ok()
    assert names() == first | {"a-twin": "BTC2USD"}
    server.ops.post("/v1/admin/snapshot").ok()
    server.stop()
    server.start()
    assert names() == first | {"a-twin": "BTC2USD"}


def test_an_order_is_the_same_order_over_rest_and_a_retry_finds_it(ana, ben):
    future = {"category": "linear", "symbol": FUTURE}
    receipt = ana.place("Sell", "3", "100", **future, orderLinkId="a").ok()
    assert ana.place("Sell", "3", "100", **future, orderLinkId="a").ok() == receipt
    assert ana.place("Sell", "4", "100", **future, orderLinkId="a")["retCode"] == 110072
    assert ana.place("Sell", "0.05", "100", **future).refusal == (110003, "WrongQuantity")
    ben.place("Buy", "1", **future).ok()
    ana.post("order/amend", **future, orderLinkId="a", qty="2", price="101").ok()

    native = ana.native.get(f"/v1/orders/{receipt['orderId']}").ok()
    assert (native["symbol"], native["quantity"], native["filled"]) == ("H.99", "0.2", "0.1")
    order = ana.order(receipt["orderId"], "linear")
    assert (order["qty"], order["cumExecQty"], order["avgPrice"]) == ("2", "1", "100")
    assert ben.post("order/cancel", **future, **receipt).refusal == (110001, "UnknownOrder")
    assert ana.post("order/cancel", **SWAP, **receipt).refusal == (110001, "UnknownOrder")
    assert ana.post("order/amend", **future, **receipt, triggerPrice="9")["retCode"] == 110003
    ana.post("order/cancel", **future, **receipt).ok()
    assert ana.post("order/cancel", **future, **receipt).refusal == (110001, "TooLate")


def test_spot_orders_are_sized_in_the_quote_and_stop_only_against_the_market(ana, ben):
    ana.place("Sell", "1", "100").ok()
    ana.place("Sell", "5", "102").ok()
    order = ben.order(ben.place("Buy", "250").ok()["orderId"])
    assert (order["cumExecQty"], order["cumExecValue"]) == ("2.47", "249.94")
    assert ben.place("Sell", "1", triggerPrice="103").refusal == (110003, "WrongOrderType")
    stop = ben.place("Sell", "1", triggerPrice="101").ok()["orderId"]
    assert ben.order(stop)["orderStatus"] == "Untriggered"

    def cancel_all(**fields):
        return ben.post("order/cancel-all", **fields).ok()["list"]

    plain, swap = ben.place("Buy", "1", "90").ok(), ben.place("Buy", "1", "99", **SWAP).ok()
    assert cancel_all(category="linear", settleCoin="USDT") == []
    assert cancel_all(category="spot") == [plain]
    assert cancel_all(category="linear") == [swap]
    assert [each["orderId"] for each in cancel_all(**SPOT, orderFilter="StopOrder")] == [stop]


def test_cancelling_all_spot_orders_does_not_spare_a_stop_that_is_now_on_the_book(ana, ben):
    stop = ben.place("Buy", "2", "101", triggerPrice="101").ok()
    ana.place("Sell", "1", "101").ok()
    ben.place("Buy", "1", "101").ok()
    assert ben.order(stop["orderId"])["orderStatus"] == "New"
    assert ben.post("order/cancel-all", **SPOT).ok()["list"] == [stop]


def test_each_item_of_a_batch_stands_or_falls_alone_in_its_place(ana, ben):
    def batch(bot, verb, *items):
        request = [{"symbol": "BTCUSD"} | item for item in items]
        answer = bot.post(f"order/{verb}-batch", category="spot", request=request)
        codes = [each["code"] for each in answer["retExtInfo"]["list"]]
        return codes, [{"orderId": each["orderId"]} for each in answer.ok()["list"]]

    buy = {"side": "Buy", "orderType": "Limit", "qty": "1", "price": 99.01}
    mistakes = [{"qty": "9999"}, {"qty": "1_0"}, {"qty": "1e99"}, {"symbol": "NONE"}]
    codes, (first, *_, last) = batch(ana, "create", buy, *(buy | each for each in mistakes), buy)
    assert codes == [0, 170131, 10001, 10001, 10001, 0]
    assert batch(ben, "cancel", first) == ([110001], [{"orderId": ""}])
    assert batch(ana, "amend", first, last | {"price": "98"})[0] == [10001, 0]
    assert batch(ana, "cancel", {"orderLinkId": "none"}, first, first)[0] == [110001, 0, 110001]
    assert [(o["id"], o["price"]) for o in ana.native.all("/v1/orders")] == [
        (last["orderId"], "98")
    ]
    too_many = ana.post("order/cancel-batch", category="spot", request=[SPOT | last] * 101)
    assert too_many.refusal == (10001, "Malformed")


def test_lists_page_newest_first_within_a_category_and_a_period(server, ana, ben):
    filled, working = [], []
    for minute in range(5):
        set_clock(server, f"2027-01-04T00:0{minute}:00Z")
        for market in (SWAP, SPOT):
            ben.place("Sell", "1", str(100 + minute), **market).ok()
            last = ana.place("Buy", "1", str(100 + minute), **market).ok()
        filled.insert(0, last["orderId"])
        working.insert(0, ana.place("Buy", "1", "90").ok()["orderId"])

    def ids(path, **fields):
        pages = ana.pages(path, category="spot", limit=2, **fields)
        return [[row["orderId"] for row in page] for page in pages]

    assert ids("order/realtime") == [working[:2], working[2:4], working[4:]]
    period = {"startTime": START_MS + 60_000, "endTime": START_MS + 180_000}
    for path in ("order/history", "execution/list"):
        assert ids(path) == [filled[:2], filled[2:4], filled[4:]]
        assert ids(path, **period) == [filled[1:3], filled[3:4]]
        assert ids(path, orderId=filled[1]) == [[filled[1]]]

    def candles(**fields):
        return ana.get("market/kline", **SPOT, **fields).ok()["list"]

    assert candles(interval=3) == [
        [str(START_MS + 180_000), "103", "104", "103", "104", "2", "207"],
        [str(START_MS), "100", "102", "100", "102", "3", "303"],
    ]
    assert [each[4] for each in candles(interval=1, limit=2)] == ["104", "103"]
    assert [each[4] for each in candles(interval=1, limit=2, start=START_MS)] == ["101", "100"]


def test_funding_and_marks_are_the_venues(server, ana, ben):
    ben.place("Sell", "10", "100", **SWAP).ok()
    ana.place("Buy", "10", **SWAP).ok()
    ticker = ana.get("market/tickers", **SWAP).ok()["list"][0]
    assert (ticker["openInterestValue"], ticker["markPrice"]) == ("1000", "100")
    set_clock(server, "2027-01-04T08:00:00Z")
    [round] = ana.get("market/funding/history", **SWAP).ok()["list"]
    assert round["fundingRate"] == "0.0001"
    assert round["fundingRateTimestamp"] == ticker["nextFundingTime"]
    [paid] = ana.get("execution/list", **SWAP, execType="Funding").ok()["list"]
    assert (paid["execFee"], paid["side"], paid["execQty"]) == ("0.1", "Buy", "10")
    marks = ana.get("market/mark-price-kline", **SWAP, interval=240).ok()["list"]
    assert [each[1:] for each in marks] == [["100"] * 4] * 3
    [usd] = ana.get("account/wallet-balance", coin="USD").ok()["list"][0]["coin"]
    assert (usd["walletBalance"], usd["totalPositionIM"]) == ("99999.4", "20")


def test_a_book_rebuilt_from_deltas_is_the_top_of_the_real_one(server, ana):
    chance, orders = random.Random(1), []
    socket, levels, update = Bot(server).socket("public/spot", "orderbook.25.BTCUSD"), {}, None
    for _ in range(3):
        for _ in range(40):
            orders.append(ana.place("Buy", "1", str(chance.randint(9000, 9060) / 100)).ok())
        for _ in range(15):
            ana.post("order/cancel", **SPOT, **orders.pop(chance.randrange(len(orders)))).ok()
        book = ana.get("market/orderbook", **SPOT, limit=25).ok()
        while sorted(map(list, levels.items()), key=lambda e: -Decimal(e[0])) != book["b"]:
            data = socket.receive()["data"]
            assert update is None or data["u"] == update + 1
            update, levels = data["u"], levels | dict(data["b"])
            levels = {price: size for price, size in levels.items() if size != "0"}
    assert len(levels) == 25
    assert (
        Bot(server).socket("public/spot", "orderbook.25.BTCUSD").receive()["data"]["b"] == book["b"]
    )


def test_an_account_hears_its_own_news_on_both_kinds_of_socket(server, ana, ben):
    socket = ana.socket("private", "order.linear", "execution", "position", "wallet")
    native = private_socket(ana.native)
    ben.place("Sell", "2", "100", **SWAP).ok()
    ana.place("Buy", "2", **SWAP, orderLinkId="mine").ok()
    execution, order, position, wallet = (each["data"][0] for each in socket.take(4))
    assert (execution["orderLinkId"], execution["execFee"]) == ("mine", "0.1")
    assert (order["orderStatus"], position["side"], position["size"]) == ("Filled", "Buy", "2")
    assert wallet == ana.get("account/wallet-balance").ok()["list"][0]
    assert native.receive()["fill"]["trade_id"] == execution["execId"]

    assert ask(socket, "unsubscribe", "wallet")["success"]
    ana.place("Buy", "1", "90").ok()
    server.stop()
    messages, closed = socket.rest()
    assert (messages, closed.code) == ([], 1001)


def test_a_sweep_of_more_orders_than_the_core_remembers_is_heard_in_full(tmp_path, monkeypatch):
    monkeypatch.setattr(accounts, "REMEMBERED_ORDERS", 2)
    with RiggedServer(tmp_path, VENUE) as server:
        ana, ben = (Bot(server, server.trader(name, USD=999, BTC=9)) for name in ("ana", "ben"))
        sold = [ana.place("Sell", "1", "100").ok()["orderId"] for _ in range(3)]
        socket = ana.socket("private", "execution")
        ben.place("Buy", "3", "100").ok()
        assert [each["data"][0]["orderId"] for each in socket.take(3)] == sold


def test_an_expired_contract_leaves_the_list_without_leaving_an_empty_page(server):
    listing = {"kind": "future", "index": "BTC", "quote": "USD", "tick": "1", "step": "1"}
    for day in (5, 6, 9):
        terms = {"symbol": f"day-{day}", "expiry": f"2027-01-0{day}T08:00:00Z"}
        server.ops.post("/v1/admin/markets", listing | terms).ok()
    set_clock(server, "2027-01-07T00:00:00Z")
    pages = Bot(server).pages("market/instruments-info", category="linear", limit=1)
    assert [row["symbol"] for [row] in pages] == ["BTCUSD", FUTURE, "BTCUSD-09JAN27"]


def test_a_split_changes_a_positions_size_and_closes_the_contracts_feeds(server, ana, ben):
    ben.place("Sell", "2", "100", **SWAP).ok()
    ana.place("Buy", "2", **SWAP).ok()
    feed = Bot(server).socket("public/linear", "publicTrade.BTCUSD")
    server.ops.post("/v1/admin/splits", {"id": "s", "index": "BTC", "new": 2, "old": 1}).ok()
    assert feed.rest()[1].code == 1012
    [position] = ana.get("position/list", category="linear").ok()["list"]
    assert (position["size"], position["avgPrice"]) == ("4", "50")
    [fill] = ana.get("execution/list", **SWAP).ok()["list"]
    [trade] = ana.get("market/recent-trade", **SWAP).ok()["list"]
    assert (fill["execQty"], fill["execValue"], trade["size"]) == ("2", "200", "2")
