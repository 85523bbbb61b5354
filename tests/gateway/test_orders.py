"""Order entry over HTTP, as a client sees it."""

import pytest

from tests.gateway.floor import Floor, id_of, pick, sequence


@pytest.fixture(params=[("BTC", "USD"), ("ETH", "USD"), ("BTC", "ETH")], ids="-".join)
def any_floor(request, server):
    """ETH has 18 decimals."""
    return Floor(server, *request.param)


def fills(result):
    return [pick(fill, "quantity", "price", "liquidity") for fill in result["fills"]]


def state(order):
    return pick(order, "status", "filled", "remaining", "reason")


def makers(floor, result):
    """The order on the other side of each fill."""
    made = floor.ana.all("/v1/fills") + floor.ben.all("/v1/fills")
    by_trade = {fill["trade_id"]: fill["order_id"] for fill in made}
    return [by_trade[fill["trade_id"]] for fill in result["fills"]]


def test_an_answer_holds_the_order_and_one_fill_per_match_each_with_its_own_rounded_fee(server):
    floor = Floor(server, maker_fee_bps="-0.015", taker_fee_bps="0.015")
    floor.ben.place("sell", "0.001", "100.001").ok()
    floor.ben.place("sell", "0.001", "100.002").ok()
    result = floor.ana.place("buy", "0.003", 101, client_order_id="größe ✓").ok()

    order = result["order"]
    assert pick(order, "client_order_id", "symbol", "side") == ("größe ✓", floor.symbol, "buy")
    assert pick(order, "price", "quantity", "fees") == ("101", "0.003", "0.00000032")
    assert state(order) == ("open", "0.002", "0.001", None)
    assert fills(result) == [("0.001", "100.001", "taker"), ("0.001", "100.002", "taker")]
    assert {pick(f, "order_id", "fee") for f in result["fills"]} == {(order["id"], "0.00000016")}
    assert {pick(f, "liquidity", "fee") for f in floor.ben.all("/v1/fills")} == {
        ("maker", "-0.00000015")
    }


@pytest.mark.parametrize(
    ("price", "terms", "filled"),
    [(100, {"time_in_force": "ioc"}, "1"), (100, {"time_in_force": "fok"}, "0"), (None, {}, "1")],
)
def test_an_order_that_ends_unfilled_is_a_success_with_status_cancelled(
    floor, price, terms, filled
):
    floor.ben.place("sell", 1, 100).ok()
    order = floor.ana.place("buy", 2, price, **terms).ok()["order"]
    assert state(order) == ("cancelled", filled, "0", "unfilled")


def test_an_amend_can_trade_unless_the_order_is_post_only(any_floor):
    ana, ben = any_floor.ana, any_floor.ben
    ben.place("sell", 1, 101).ok()
    passive = id_of(ana.place("buy", 1, 98, post_only=True))
    assert ana.patch(f"/v1/orders/{passive}", {"price": "102"}).refusal == (422, "WrongPostOnly")

    path = f"/v1/orders/{id_of(ana.place('buy', 1, 99))}"
    assert ana.patch(path, {"price": "102.0001"}).refusal == (422, "MismatchPriceTicksize")
    assert ana.patch(path, {"quantity": "9999"}).refusal == (422, "InsufficientFunds")
    assert fills(ana.patch(path, {"price": "102"}).ok()) == [("1", "101", "taker")]
    assert any_floor.depth() == ([["98", "1"]], [])


@pytest.mark.parametrize(
    ("amends", "stays_first"),
    [
        ([{"quantity": 3}], True),
        ([{"quantity": 6}], False),
        ([{"price": 9}, {"price": 100}], False),
    ],
)
def test_only_a_reduction_keeps_priority(floor, amends, stays_first):
    first, second = id_of(floor.ana.place("buy", 5, 100)), id_of(floor.ben.place("buy", 5, 100))
    for amend in amends:
        floor.ana.patch(f"/v1/orders/{first}", amend).ok()
    assert makers(floor, floor.cho.place("sell", 1, 100).ok()) == [first if stays_first else second]


def test_an_amends_quantity_is_the_total_with_fills(any_floor):
    ana = any_floor.ana
    path = f"/v1/orders/{id_of(ana.place('buy', 10, 100))}"
    any_floor.ben.place("sell", 4, 100).ok()
    amended = ana.patch(path, {"price": "99", "quantity": "10"}).ok()
    assert (state(amended["order"]), amended["fills"]) == (("open", "4", "6", None), [])
    assert pick(ana.patch(path, {"quantity": "3"}).ok()["order"], "filled", "remaining") == (
        "4",
        "0",
    )
    assert any_floor.depth() == ([], [])


@pytest.mark.parametrize(
    ("mode", "incoming", "resting"),
    [
        ({}, ("cancelled", "3", "0", "self_trade"), "open"),
        ({"self_trade": "cancel_incoming"}, ("cancelled", "3", "0", "self_trade"), "open"),
        ({"self_trade": "cancel_resting"}, ("open", "6", "3", None), "cancelled"),
        ({"self_trade": "cancel_both"}, ("cancelled", "3", "0", "self_trade"), "cancelled"),
        ({"self_trade": "decrement"}, ("filled", "6", "0", "self_trade"), "cancelled"),
    ],
)
def test_self_trade_prevention_reports_the_true_fills_and_names_itself(
    floor, mode, incoming, resting
):
    _, own, _ = (id_of(each.place("sell", 3, 100)) for each in (floor.ben, floor.ana, floor.cho))
    assert state(floor.ana.place("buy", 9, 100, **mode).ok()["order"]) == incoming
    reason = "self_trade" if resting == "cancelled" else None
    assert pick(floor.ana.get(f"/v1/orders/{own}").ok(), "status", "reason") == (resting, reason)


def test_decimals_are_exact_whether_sent_as_text_or_as_numbers(any_floor):
    ana, ben = any_floor.ana, any_floor.ben
    for quantity in 0.1, 0.2:
        ben.post("/v1/orders", any_floor.order("sell", 0, 0.3) | {"quantity": quantity}).ok()
    assert state(ana.place("buy", "0.3", "0.999").ok()["order"]) == ("filled", "0.3", "0", None)
    assert any_floor.depth() == ([], [])
    assert ana.place("buy", 1, "0.3005").refusal == (422, "MismatchPriceTicksize")


def test_a_json_number_keeps_all_of_its_18_decimals_and_no_amount_has_an_exponent(server):
    floor = Floor(server, "BTC", "ETH", tick="1e-18", step="1")
    body = '{"symbol": "%s", "side": "buy", "quantity": 1e1, "price": %s}'
    for sent, shown in ("1.000000000000000001",) * 2, ("1e-8", "0.00000001"):
        order = floor.ana.post("/v1/orders", (body % (floor.symbol, sent)).encode()).ok()["order"]
        assert pick(order, "price", "quantity") == (shown, "10")
    assert floor.depth()[0] == [["1.000000000000000001", "10"], ["0.00000001", "10"]]
    assert server.public.get(floor.path).ok()["tick"] == "0.000000000000000001"
    assert floor.ana.get("/v1/account").ok()["balances"]["ETH"]["held"] == "10.00000010000000001"


def test_a_quantity_that_is_no_quantity_gets_a_catalog_rejection(floor):
    def refusal(quantity):
        order = floor.order("buy", 1, 100) | {"quantity": quantity}
        return floor.ana.post("/v1/orders", order).refusal

    for quantity in "NaN", "Infinity", "1e999999", True, None, "", [1], "1_0", " 1", "1\n", "१":
        assert refusal(quantity) == (400, "Malformed")
    for quantity in "-1", 0, "0.0001":
        assert refusal(quantity) == (422, "WrongQuantity")


def test_a_retry_finds_its_original_even_after_a_restart(serve):
    server = serve()
    ana, ben = server.trader("ana", USD=1000), server.trader("ben", BTC=5)
    ben.place("sell", 5, 100, client_order_id="X").ok()
    original = ana.place("buy", 1, 100, client_order_id="X").ok()["order"]
    server.kill()
    server.start()

    assert ana.place("buy", "1.0", 100, client_order_id="X").ok() == {
        "order": original,
        "fills": [],
    }
    other = ana.place("buy", 2, 100, client_order_id="X")
    assert (other.refusal, other.body["order"]) == ((409, "DuplicateOrder"), original)
    assert ana.all("/v1/orders?client_order_id=X") == [original]
    assert ana.all("/v1/orders?status=all") == [original]


def test_every_query_finds_an_order_as_soon_as_it_is_acknowledged(any_floor):
    ana = any_floor.ana
    any_floor.ben.place("sell", 2, 98).ok()
    result = ana.place("buy", 3, 100).ok()
    order, [fill] = result["order"], result["fills"]

    assert ana.all("/v1/fills") == ana.all(f"/v1/fills?order_id={order['id']}") == [fill]
    assert ana.get(f"/v1/orders/{order['id']}").ok() == order
    assert ana.all("/v1/orders") == ana.all("/v1/orders?status=all") == [order]
    [trade] = ana.all(f"{any_floor.path}/trades")
    assert trade.items() <= fill.items()
    balances = ana.get("/v1/account").ok()["balances"]
    assert balances[any_floor.quote] == {"total": "99804", "held": "100"}
    assert balances[any_floor.base] == {"total": "1002", "held": "0"}
    entries = ana.all(f"/v1/ledger?asset={any_floor.quote}")
    assert [pick(e, "kind", "amount") for e in entries] == [
        ("transfer", "100000"),
        ("trade", "-196"),
    ]
    assert entries[1]["reference"] == fill["trade_id"]


def test_a_finished_order_is_too_late_and_only_one_never_had_is_unknown(floor):
    ana = floor.ana
    bens = id_of(floor.ben.place("sell", 1, 100))
    filled = ana.place("buy", 1, 100).ok()["order"]
    cancelled = ana.delete(f"/v1/orders/{id_of(ana.place('buy', 1, 99))}").ok()["order"]
    assert state(cancelled) == ("cancelled", "0", "0", "requested")

    for order in filled, cancelled:
        path = f"/v1/orders/{order['id']}"
        for reply in ana.delete(path), ana.patch(path, {"price": "98"}):
            assert (reply.refusal, reply.body["order"]) == ((409, "TooLate"), order)
    for id in bens, 0, 10**17, 10**30, -1, "x", "%D9%A1":
        path = f"/v1/orders/{id}"
        for reply in ana.get(path), ana.delete(path), ana.patch(path, {"price": "98"}):
            assert reply.refusal == (404, "UnknownOrder")


def test_cancel_all_can_keep_to_one_symbol_and_a_typo_cancels_nothing(floor):
    ana = floor.ana
    here, there = id_of(ana.place("buy", 1, 1)), id_of(ana.place("buy", 1, 1, symbol="BTC-USD"))
    assert ana.delete("/v1/orders?symbl=BTC-USD").refusal == (400, "Malformed")
    assert ana.request("DELETE", "/v1/orders", {"symbol": "BTC-USD"}).refusal == (400, "Malformed")
    for symbol in "", "null", "NONE":
        assert ana.delete(f"/v1/orders?symbol={symbol}").refusal == (422, "UnknownSymbol")

    assert [order["id"] for order in ana.all("/v1/orders?symbol=BTC-USD")] == [there]
    assert [order["id"] for order in ana.delete("/v1/orders?symbol=BTC-USD").ok()["items"]] == [
        there
    ]
    assert [order["id"] for order in ana.delete("/v1/orders").ok()["items"]] == [here]
    assert ana.delete("/v1/orders").ok()["items"] == []


def test_each_item_of_a_batch_stands_or_falls_alone_in_order(floor):
    floor.ben.place("sell", 1, 100).ok()
    first = floor.order("buy", 1, 100, client_order_id="X")
    orders = [
        first,
        {"side": "up"},
        7,
        floor.order("buy", 1, "0.0001"),
        first,
        first | {"price": 9},
    ]
    items = floor.ana.post("/v1/orders/batch", {"orders": orders}).ok()["items"]

    codes = [item["error"]["code"] if "error" in item else None for item in items]
    assert codes == [None, *["Malformed"] * 2, "MismatchPriceTicksize", None, "DuplicateOrder"]
    assert {tuple(item) for item in items} == {("order", "fills"), ("error",)}
    assert fills(items[0]) == [("1", "100", "taker")]
    assert items[4] == {"order": items[0]["order"], "fills": []}


def test_a_batch_of_over_10000_orders_is_refused_whole(floor):
    floor.ana.get("/v1/account").ok()
    before, orders = sequence(floor.server), [floor.order("buy", 1, 1)] * 10_001
    assert floor.ana.post("/v1/orders/batch", {"orders": orders}).refusal == (400, "Malformed")
    assert floor.ana.post("/v1/orders/batch", {"orders": []}).ok()["items"] == []
    assert sequence(floor.server) == before
