"""Bad input on HTTP and both sockets is refused, reaches no book, and holds up nobody else."""

import http.client
import json
import random
import socket

import pytest

from tests.support.samples import sized
from tests.support.server import Server
from tests.support.sockets import BINARY, Closed, market_socket, private_socket

MIB = 1 << 20
TOO_BIG, PROTOCOL_ERROR, NOT_TEXT = 1009, 1002, 1007
ORDER = {"symbol": "BTC-USD", "side": "buy", "price": "1", "quantity": "1"}

VALUES = {
    "NaN": b"NaN",
    "NaN as text": b'"NaN"',
    "signalling NaN": b'"sNaN"',
    "infinity": b'"Infinity"',
    "a boolean": b"true",
    "a list": b"[1]",
    "a huge exponent": b"1e999999999",
    "a tiny exponent": b'"1e-999999999"',
    "an exponent beyond any decimal": b"1e99999999999999999999999999",
    "a huge integer": b"9" * 500_000,
    "a huge fraction": b'"0.' + b"1" * 500_000 + b'"',
    "deep arrays": b"[" * 200_000 + b"]" * 200_000,
    "deep objects": b'{"a":' * 100_000 + b"1" + b"}" * 100_000,
    "half a surrogate": b'"\\ud800"',
}
DOCUMENTS = [b"{", b"null", b"7", b'"text"', b"{} {}", b"\xff\xfe\x00", b"[" * 500_000]


@pytest.fixture(scope="module")
def ana(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("bad-input"))
    try:
        yield server.start().trader("ana", USD=1_000_000)
    finally:
        server.kill()


@pytest.fixture(autouse=True)
def unharmed(ana):
    yield
    assert ana.get("/v1/orders").ok()["items"] == []
    assert is_served(ana)
    assert "listening on" in ana.server.log.read_text().splitlines()[-1]


def is_served(client):
    order = client.post("/v1/orders", ORDER).ok()["order"]
    return client.delete(f"/v1/orders/{order['id']}").ok()


def holding(value, fields, name):
    return json.dumps(fields | {name: "?"}).encode().replace(b'"?"', value)


def connect(client):
    connection = socket.create_connection(("127.0.0.1", client.server.port), timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def post(client, *headers):
    lines = ["POST /v1/orders HTTP/1.1", "Host: x", f"Authorization: Bearer {client.token}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def status(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status


def code(message):
    return message["error"]["code"]


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_a_value_that_is_no_sane_number_is_malformed_everywhere(ana, value):
    transfer = {"id": "t", "account": ana.id, "asset": "ETH"}
    for client, method, path, body in [
        (ana, "POST", "/v1/orders", holding(value, ORDER, "price")),
        (ana, "POST", "/v1/orders", holding(value, ORDER, "quantity")),
        (ana, "PATCH", "/v1/orders/1", holding(value, {}, "price")),
        (ana.server.ops, "POST", "/v1/admin/transfers", holding(value, transfer, "amount")),
    ]:
        assert client.request(method, path, body).refusal == (400, "Malformed")

    batch = ana.post("/v1/orders/batch", b'{"orders": [%b]}' % holding(value, ORDER, "price"))
    assert (batch.refusal[1] or code(batch.body["items"][0])) == "Malformed"
    with private_socket(ana) as private, market_socket(ana.server) as public:
        private.send(holding(value, ORDER | {"id": 1, "op": "place"}, "price"))
        public.send(holding(value, {"op": "subscribe"}, "symbols"))
        assert [code(feed.receive()) for feed in (private, public)] == ["Malformed"] * 2


def test_what_is_no_request_is_malformed_and_leaves_a_socket_open(ana):
    with private_socket(ana) as private, market_socket(ana.server) as public:
        for document in DOCUMENTS:
            assert ana.post("/v1/orders", document).refusal == (400, "Malformed")
            for feed in (private, public):
                feed.send(document, opcode=BINARY)
                assert code(feed.receive()) == "Malformed"


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [
        ([f"Content-Length: {MIB + 1}"], b"", 413),
        ([f"Content-Length: {10**15}"], b"{", 413),
        (["Transfer-Encoding: chunked"], b"%x\r\n" % (2 * MIB) + bytes(MIB + 9), 413),
        (["Transfer-Encoding: chunked"], b"zz\r\n", 400),
        (["Content-Length: -1"], b"", 400),
        (["Content-Length: 2", "Content-Length: 3"], b"{} ", 400),
        (["Content-Length: 2", "Content-Encoding: gzip"], b"{}", 400),
        (["X-Long: " + "x" * 20_000], b"", 400),
        ([f"X-{number}: x" for number in range(1000)], b"", 400),
        (["no colon"], b"", 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_or_oversized_request_is_refused_without_waiting_for_its_end(
    ana, headers, body, expected
):
    with connect(ana) as connection:
        connection.sendall(post(ana, *headers) + body)
        assert status(connection) == expected


def test_random_bytes_are_refused(ana):
    for seed in range(sized(20, 2000)):
        with connect(ana) as connection:
            connection.sendall(random.Random(seed).randbytes(200) + b"\r\n\r\n")
            assert status(connection) == 400


@pytest.mark.parametrize(
    ("frame", "close_code"),
    [
        (b"\x81\xff" + (MIB + 1).to_bytes(8) + bytes(4), TOO_BIG),
        (b"\x81\xff" + (1 << 62).to_bytes(8) + bytes(4), TOO_BIG),
        (b"\x81\x82" + bytes(4) + b"\xff\xfe", NOT_TEXT),
        (b"\x83\x80" + bytes(4), PROTOCOL_ERROR),
        (b"\xc1\x80" + bytes(4), PROTOCOL_ERROR),
    ],
    ids=["over 1 MiB", "endless", "not UTF-8", "unknown opcode", "compressed"],
)
def test_a_broken_or_oversized_frame_closes_its_socket_with_the_reason(ana, frame, close_code):
    for feed in (private_socket(ana), market_socket(ana.server)):
        with feed:
            feed.socket.sendall(frame)
            with pytest.raises(Closed) as closed:
                feed.receive()
        assert closed.value.code == close_code


def test_input_that_comes_a_byte_at_a_time_is_understood_and_holds_up_nobody(ana):
    def trickle(connection, data):
        for index, byte in enumerate(data):
            connection.sendall(bytes([byte]))
            assert index % 16 or is_served(ana)

    def frame(message):
        payload = json.dumps(message).encode()
        return bytes([0x81, 0x80 | len(payload)]) + bytes(4) + payload

    body = json.dumps(ORDER | {"time_in_force": "ioc"}).encode()
    with connect(ana) as connection:
        trickle(connection, post(ana, f"Content-Length: {len(body)}") + body)
        assert status(connection) == 200
    with private_socket(ana, "?stream=false") as private, market_socket(ana.server) as public:
        trickle(private.socket, frame({"id": 1, "op": "cancel_all"}))
        assert private.receive() == {"id": 1, "items": []}
        trickle(public.socket, frame({"op": "subscribe", "symbols": ["BTC-USD"]}))
        assert public.receive()["type"] == "snapshot"


def test_requests_that_never_finish_hold_up_nobody(ana):
    connections = [connect(ana) for _ in range(200)]
    for number, connection in enumerate(connections):
        connection.sendall((post(ana, "Content-Length: 100") + b"{")[: 5 * number])
    assert is_served(ana)
    for connection in connections:
        connection.close()
