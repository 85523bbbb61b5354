"""Every refusal is an RFC 9457 problem."""

import json

from tests.gateway.floor import Floor, id_of, pick

MEBIBYTE = 1 << 20


def test_each_kind_of_refusal_has_its_status_its_code_and_the_problem_content_type(floor):
    ana, public = floor.ana, floor.server.public
    done = id_of(ana.place("buy", 1, 1, time_in_force="ioc", client_order_id="X"))
    replies = {
        (400, "Malformed", None): ana.post("/v1/orders", b"{"),
        (401, "Unauthenticated", None): public.get("/v1/account"),
        (403, "Forbidden", None): ana.get("/v1/admin/status"),
        (404, "NotFound", None): public.get("/v1/nothing"),
        (404, "UnknownOrder", 5): ana.delete("/v1/orders/0"),
        (405, "MethodNotAllowed", None): ana.request("PUT", "/v1/orders"),
        (409, "DuplicateOrder", 6): ana.place("buy", 2, 1, client_order_id="X"),
        (409, "TooLate", None): ana.delete(f"/v1/orders/{done}"),
        (413, "TooLarge", None): ana.post("/v1/orders", bytes(MEBIBYTE + 1)),
        (422, "UnknownSymbol", 1): ana.place("buy", 1, 1, symbol="NONE"),
        (422, "WrongPrice", 120): ana.place("buy", 1, 0),
    }
    for (status, code, number), reply in replies.items():
        assert reply.refusal == (status, code)
        assert reply.headers["Content-Type"] == "application/problem+json"
        assert (reply.body["status"], reply.body.get("number")) == (status, number)
        assert all(pick(reply.body, "title", "detail"))
    assert replies[401, "Unauthenticated", None].headers["WWW-Authenticate"] == "Bearer"
    assert replies[405, "MethodNotAllowed", None].headers["Allow"] == "DELETE, GET, POST"
    assert ana.get("/v1/account").headers["Content-Type"] == "application/json"


def test_the_detail_gives_the_numbers_that_caused_the_refusal(server):
    floor = Floor(server, band_bps=1000, max_quantity=2000)
    floor.ben.place("sell", 1, 100).ok()
    floor.cho.place("buy", 1, 100).ok()
    for quantity, price, code, numbers in [
        (1, "99.0005", "MismatchPriceTicksize", ["99.0005", "0.001"]),
        (1, 111, "WrongPrice", ["111", "110"]),
        (2001, 1, "WrongQuantity", ["2001", "2000"]),
        (1234, 100, "InsufficientFunds", ["123400", "100000"]),
    ]:
        reply = floor.ana.place("buy", quantity, price)
        assert reply.refusal == (422, code)
        assert all(number in reply.body["detail"] for number in numbers), reply.body


def test_a_bad_structure_is_malformed_and_the_detail_names_the_field(floor):
    good = floor.order("buy", 1, 100)
    for field, value in [
        ("side", "up"),
        ("price", None),
        ("post_only", "yes"),
        ("client_order_id", "x" * 65),
        ("client_order_id", "x\n"),
        ("quantiy", 1),
    ]:
        reply = floor.ana.post("/v1/orders", good | {field: value})
        assert reply.refusal == (400, "Malformed")
        assert field in reply.body["detail"]
    assert floor.ana.post("/v1/orders", good | {"type": "market"}).refusal == (400, "Malformed")
    path = f"/v1/orders/{id_of(floor.ana.post('/v1/orders', good))}"
    assert floor.ana.patch(path, {}).refusal == (400, "Malformed")


def test_a_body_may_be_one_mebibyte_and_no_more(floor):
    body = json.dumps(floor.order("buy", 1, 100)).encode().ljust(MEBIBYTE)
    assert floor.ana.post("/v1/orders", body + b" ").refusal == (413, "TooLarge")
    floor.ana.post("/v1/orders", body).ok()
    assert floor.depth() == ([["100", "1"]], [])


def test_an_unknown_market_is_not_found(server):
    for route in "", "/book", "/trades", "/candles", "/ticker":
        assert server.public.get(f"/v1/markets/NONE{route}").refusal == (404, "NotFound")


def test_a_websocket_route_tells_a_plain_request_to_upgrade(floor):
    for path in "/v1/ws/market", "/v1/ws/private":
        assert floor.ana.get(path).refusal == (400, "Malformed")
