"""The private WebSocket: its stream, order entry and resuming."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.gateway.floor import id_of, pick, sequence
from tests.support.sockets import BINARY, CLOSE, PING, PONG, Refused, private_socket

MEBIBYTE = 1 << 20


def summary(messages):
    def one(message):
        match message["type"]:
            case "order":
                return "order", *pick(message["order"], "status", "remaining")
            case "fill":
                return "fill", *pick(message["fill"], "quantity", "liquidity")
            case "balance":
                return pick(message, "asset", "total", "held")
        return message["type"]

    return list(map(one, messages))


def test_the_stream_tells_of_fills_orders_and_balances_from_any_protocol(floor):
    with private_socket(floor.ana) as socket, private_socket(floor.ana) as second:
        id = id_of(floor.ana.place("buy", 3, 100))
        floor.ben.place("sell", 1, 100).ok()
        cancelled = floor.ana.delete(f"/v1/orders/{id}").ok()["order"]
        floor.trader(floor.ana.name, USD=5)
        messages = socket.take(9)
        assert second.take(9) == messages

    assert summary(messages) == [
        ("order", "open", "3"),
        ("USD", "100000", "300"),
        ("fill", "1", "maker"),
        ("order", "open", "2"),
        ("USD", "99900", "200"),
        ("BTC", "1001", "0"),
        ("order", "cancelled", "0"),
        ("USD", "99900", "0"),
        ("USD", "99905", "0"),
    ]
    assert [messages[2]["fill"]] == floor.ana.all("/v1/fills")
    assert messages[6]["order"] == cancelled
    sequences = [message["sequence"] for message in messages]
    assert sequences == sorted(sequences)
    assert sequences[-1] == sequence(floor.server)


def test_closing_one_socket_leaves_the_accounts_other_streaming(floor):
    with private_socket(floor.ana) as socket:
        with private_socket(floor.ana) as other:
            other.send(b"\x03\xe8", opcode=CLOSE)
            assert other.rest()[1].code == 1000
        floor.ana.place("buy", 3, 100).ok()
        assert summary(socket.take(1)) == [("order", "open", "3")]


def test_each_operation_answers_as_http_does(floor):
    ana = floor.ana
    floor.ben.place("sell", 1, 100).ok()
    with private_socket(ana, "?stream=false") as socket:
        placed = socket.ask("place", **floor.order("buy", 3, 100, client_order_id="X"))
        id = placed["order"]["id"]
        assert placed == {"order": ana.get(f"/v1/orders/{id}").ok(), "fills": ana.all("/v1/fills")}
        assert id_of(ana.place("buy", 3, 100, client_order_id="X")) == id

        amended = socket.ask("amend", order_id=id, price=99, quantity="3")
        assert pick(amended["order"], "price", "remaining") == ("99", "2")
        cancelled = socket.ask("cancel", order_id=int(id))
        assert cancelled == {"order": ana.get(f"/v1/orders/{id}").ok(), "fills": []}

        ids = [id_of(ana.place("buy", 1, 1, symbol=s)) for s in (floor.symbol, "BTC-USD")]
        for id, fields in zip(ids, [{"symbol": floor.symbol}, {}], strict=True):
            ended = socket.ask("cancel_all", **fields)
            assert ended == {"items": [ana.get(f"/v1/orders/{id}").ok()]}
        assert socket.pushed == []


def test_each_refusal_is_the_problem_that_http_gives(floor):
    ana = floor.ana
    done = id_of(ana.place("buy", 1, 1, time_in_force="ioc", client_order_id="X"))
    bens = id_of(floor.ben.place("sell", 1, 100))
    with private_socket(ana) as socket:
        for change in [
            {"client_order_id": "X"},
            {"symbol": "NONE"},
            {"price": "0.0001"},
            {"quantity": "NaN"},
            {"quantity": True},
            {"quantity": "99999"},
            {"post_only": True},
            {"colour": "red"},
        ]:
            order = floor.order("buy", 1, 100) | change
            assert socket.ask("place", **order) == {"error": ana.post("/v1/orders", order).body}
        for id in done, bens, "x":
            path = f"/v1/orders/{id}"
            assert socket.ask("cancel", order_id=id) == {"error": ana.delete(path).body}
            amended = socket.ask("amend", order_id=id, price=2)
            assert amended == {"error": ana.patch(path, {"price": 2}).body}


@pytest.mark.parametrize("per_message", [None, 7, 600])
def test_pipelined_operations_are_answered_in_order_even_when_one_needs_the_store(
    floor, per_message
):
    bens = id_of(floor.ben.place("sell", 1, 100))
    kinds = [
        ({"op": "place", **floor.order("buy", 1, 1)}, None),
        ({"op": "place", **floor.order("buy", 0, 1)}, "WrongQuantity"),
        ({"op": "dance"}, "Malformed"),
        ({"op": "cancel_all"}, None),
    ] * 25 + [({"op": "cancel", "order_id": bens}, "UnknownOrder")]
    expected = [(n if n % 2 else f"r{n}", code) for n, (_, code) in enumerate(kinds * 5)]
    messages = [{"id": id, **op} for (id, _), (op, _) in zip(expected, kinds * 5, strict=True)]
    if per_message:
        messages = [messages[n : n + per_message] for n in range(0, len(messages), per_message)]

    with private_socket(floor.ana) as socket:
        socket.send(*messages)
        answers = socket.answers(len(expected))
    assert [(a["id"], a.get("error", {}).get("code")) for a in answers] == expected


def test_a_message_without_an_id_gets_an_error_and_the_socket_goes_on(floor):
    with private_socket(floor.ana) as socket:
        bad = [b"", b"{", b"[1,", b"[[]]", b"null", {"op": "cancel_all"}, {"id": 1.5}]
        socket.send(*bad)
        errors = {(m["type"], m["error"]["code"]) for m in socket.take(len(bad))}
        assert errors == {("error", "Malformed")}
        socket.send(b"hello", opcode=PING)
        assert socket.receive_frame() == (PONG, b"hello")
        socket.send([{"id": 0, "op": "cancel_all"}], opcode=BINARY)
        assert socket.receive() == {"id": 0, "items": []}


def test_a_message_may_be_one_mebibyte_and_no_more(floor):
    message = b'{"id": 1, "op": "cancel_all"}'.ljust(MEBIBYTE)
    with private_socket(floor.ana) as socket:
        socket.send(message)
        assert socket.receive() == {"id": 1, "items": []}
        with suppress(ConnectionError):
            socket.send(message + b" ")
        assert socket.rest()[0] == []


def test_resuming_gives_each_missed_fill_once_then_the_present_even_across_a_restart(serve):
    server = serve()
    ana, ben = server.trader("ana", USD=1000), server.trader("ben", BTC=5)
    with private_socket(ana) as socket:
        ana.place("buy", 4, 100).ok()
        ben.place("sell", 1, 100).ok()
        seen = socket.take(6)[-1]["sequence"]
    ben.place("sell", "0.5", 100).ok()
    server.kill()
    server.start()
    ben.place("sell", 2, 100).ok()

    with private_socket(ana, f"?after={seen}") as socket:
        missed = socket.until("resumed")
        assert missed[-1]["sequence"] == sequence(server)
        ben.place("sell", "0.5", 100).ok()
        live = socket.take(2)
    assert summary(missed + live) == [
        ("fill", "0.5", "maker"),
        ("fill", "2", "maker"),
        ("order", "open", "0.5"),
        ("BTC", "3.5", "0"),
        ("ETH", "0", "0"),
        ("USD", "650", "50"),
        "resumed",
        ("fill", "0.5", "maker"),
        ("order", "filled", "0"),
    ]


def test_resuming_during_heavy_trading_misses_no_fill_and_repeats_none(floor):
    floor.ana.place("buy", 900, 100).ok()
    query, has_resumed = f"?after={sequence(floor.server)}", threading.Event()

    def sell():
        while not has_resumed.is_set():
            floor.ben.place("sell", "0.001", 100).ok()

    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        sellers = [pool.submit(sell) for _ in range(2)]
        try:
            sockets = [stack.enter_context(private_socket(floor.ana, query)) for _ in range(10)]
        finally:
            has_resumed.set()
        for seller in sellers:
            seller.result()
        fills = floor.ana.all("/v1/fills")
        for socket in sockets:
            socket.ask("cancel_all")
            assert [m["fill"] for m in socket.pushed if m["type"] == "fill"] == fills


def test_resuming_from_the_future_or_from_too_far_back_is_refused(floor):
    start = sequence(floor.server)
    orders = [floor.order("buy", 1, 1, time_in_force="ioc")] * 5_001
    for _ in range(2):
        floor.ana.post("/v1/orders/batch", {"orders": orders}).ok()
    for after, refusal in (start + 10**6, (400, "Malformed")), (start, (409, "TooLate")):
        with pytest.raises(Refused) as refused:
            private_socket(floor.ana, f"?after={after}")
        assert refused.value.reply.refusal == refusal


def test_a_stopping_server_answers_every_order_that_it_took_and_then_closes(serve):
    server = serve()
    ana = server.trader("ana", USD=10_000)
    order = {"op": "place", "symbol": "BTC-USD", "side": "buy", "quantity": 1, "price": 1}
    with private_socket(ana, "?stream=false") as socket:
        socket.ask(**order)
        socket.send(*[{"id": n, **order} for n in range(300)])
        server.process.terminate()
        answers, closed = socket.rest()
    assert (closed.code, server.process.wait()) == (1001, 0)
    server.start()
    assert [answer["order"] for answer in answers] == ana.all("/v1/orders")[1:]
