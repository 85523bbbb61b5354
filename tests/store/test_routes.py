"""Events, the trail, dead letters, export and rebuild, as an operator uses them."""

import csv
import json
import signal
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from tests.support.receivers import audit_sink
from tests.support.rigs import wait_until
from tests.support.server import VENUE, Client, Server, cornhill

SLOW_TRADER = """
[[limits]]
scope = "trader"
id = "slow"
currency = "USD"
notional = "1000"
rate = 1
burst = 1
"""


@pytest.fixture(scope="module")
def sink():
    with audit_sink() as sink:
        yield sink


@pytest.fixture(scope="module")
def server(tmp_path_factory, sink):
    server = Server(tmp_path_factory.mktemp("routes"), VENUE + SLOW_TRADER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORNHILL_AUDIT_URL", sink.url)
        server.start()
    yield server
    server.kill()


def trade(server, **terms):
    ana, ben = server.trader("ana", BTC=1), server.trader("ben", USD=100)
    ana.place("sell", 1, 98).ok()
    return ben, ben.place("buy", 1, 100, **terms).ok()


@contextmanager
def streaming(client, query="", **headers):
    """Yields each server-sent event, until the stream ends."""

    def events(response):
        for line in response:
            if line.startswith(b"id: "):
                event = json.loads(response.readline().removeprefix(b"data: "))
                assert event["id"] == line[4:-1].decode()
                yield event

    with closing(HTTPConnection("127.0.0.1", client.server.port, timeout=30)) as http:
        headers |= client.headers | {"Accept": "text/event-stream"}
        http.request("GET", f"/v1/events{query}", headers=headers)
        response = http.getresponse()
        assert (response.status, response.headers["Content-Type"]) == (200, "text/event-stream")
        yield events(response)


def test_a_trade_is_one_event_as_soon_as_it_is_confirmed(server):
    ben, result = trade(server)
    [fill] = result["fills"]
    events = server.ops.all("/v1/events")
    [event] = [each for each in events if each["data"].get("trade_id") == fill["trade_id"]]
    assert (event["name"], event["data"]["price"]) == ("cornhill:matching:trade:executed", "98")
    assert list(event) == ["id", "name", "data"]
    page = server.ops.get(f"/v1/events?after={events[0]['id']}&limit=2").ok()
    assert page == {"items": events[1:3], "next": events[2]["id"]}
    assert server.ops.get("/v1/events?after=soon").refusal == (400, "Malformed")
    assert ben.get("/v1/events").status == 403

    trail = f"/v1/admin/reservation-trail/{ben.id}?order_id={fill['order_id']}"
    [moved] = server.ops.all(trail)
    assert [moved[name] for name in ("reserved", "converted", "released")] == ["100", "98", "2"]
    assert server.ops.get("/v1/admin/reservation-trail/1").status == 404


def test_a_stream_gives_the_past_then_the_present_and_resumes_after_its_last_id(server):
    trade(server)
    past = server.ops.all("/v1/events")
    with streaming(server.ops) as stream:
        assert [next(stream) for _ in past] == past
        trade(server)
        present = server.ops.all("/v1/events")[len(past) :]
        assert [next(stream) for _ in present] == present
    with streaming(server.ops, "?after=0", **{"Last-Event-ID": past[-1]["id"]}) as stream:
        assert next(stream) == present[0]
    headers = {"Accept": "text/event-stream", "Last-Event-ID": "soon"}
    assert server.ops.request("GET", "/v1/events", headers=headers).status == 400


def test_a_stream_ends_when_its_token_does(server):
    brief = Client(server, server.token("operator", "ops", seconds=2))
    with streaming(brief) as stream:
        assert list(stream) == server.ops.all("/v1/events")


def test_a_flood_is_published_once_a_second_with_its_count(server):
    slow = server.trader("slow", USD=1_000)
    order = {"symbol": "BTC-USD", "side": "buy", "quantity": "0.01", "price": "1"}
    answers = slow.post("/v1/orders/batch", {"orders": [order] * 20}).ok()["items"]

    def trips():
        events = server.ops.all("/v1/events")
        return [each["data"] for each in events if each["name"] == "cornhill:risk:guard:tripped"]

    wait_until(trips)
    assert sum("error" in answer for answer in answers) == 19
    assert [(trip["connection"], trip["count"]) for trip in trips()] == [("slow", 19)]


def test_ops_list_and_replay_dead_letters(server, sink):
    ops = server.ops
    wait_until(lambda: ops.get("/v1/admin/status").ok()["audit_lag"] == 0)
    sink.status_of = lambda items: 422
    server.trader("cho", USD=5)
    wait_until(lambda: ops.get("/v1/admin/status").ok()["dead_letters"] == 1)
    [entry] = ops.get("/v1/admin/audit?kind=transfer&newest_first=true&limit=1").ok()["items"]
    assert (entry["actor"], entry["before"], entry["after"]["asset"]) == ("operator", None, "USD")
    [letter] = ops.all("/v1/admin/dead-letters?receiver=audit")
    assert (letter["item"], letter["reason"]) == (entry, "HTTP 422")

    sink.status_of = lambda items: 200
    replayed = ops.post("/v1/admin/dead-letters/replay", {"receiver": "audit", "id": entry["id"]})
    assert replayed.ok() == {"replaying": 1}
    wait_until(lambda: not ops.all("/v1/admin/dead-letters"))
    assert sink.items == ops.all("/v1/admin/audit")


def test_an_export_beside_the_server_agrees_with_it_and_holds_no_formula(server, tmp_path):
    ben, _ = trade(server, client_order_id='=cmd|"é",1')
    ben.place("buy", "0.01", 1, client_order_id="'quoted").ok()
    withdrawal = {"id": "@out", "account": ben.id, "asset": "USD", "amount": "-0.00000001"}
    server.ops.post("/v1/admin/transfers", withdrawal).ok()
    assert cornhill("export", "--data", server.data, "--out", tmp_path).returncode == 0

    def rows(name, **wanted):
        with (tmp_path / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]

    *ledger, last = ben.all("/v1/ledger")
    assert (last["amount"], last["reference"]) == ("-0.00000001", "@out")
    expected = [entry | {"account": ben.id} for entry in [*ledger, last | {"reference": "'@out"}]]
    assert rows("ledger", account=ben.id) == expected
    orders = [(o["client_order_id"], o["status"]) for o in rows("orders", account=ben.id)]
    assert orders[-2:] == [('\'=cmd|"é",1', "filled"), ("''quoted", "open")]
    assert [(row["trade_id"], row["price"]) for row in rows("trades")] == [
        (each["trade_id"], each["price"]) for each in ben.all("/v1/fills")
    ]
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_stop_ends_streams_and_only_then_can_the_store_be_rebuilt(serve):
    server = serve()
    trade(server)
    events = server.ops.all("/v1/events")
    refused = cornhill("rebuild", "--data", server.data)
    assert (refused.returncode, "Stop its server first" in refused.stderr) == (1, True)
    with streaming(server.ops) as stream:
        server.process.send_signal(signal.SIGTERM)
        assert list(stream) == events
    assert server.process.wait() == 0
    assert "Rebuilt the store of test" in cornhill("rebuild", "--data", server.data).stdout
    assert server.start().ops.all("/v1/events") == events
