import json
import subprocess
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.support.server import Server


def scrape(server):
    request = urllib.request.Request(f"{server.url}/metrics", headers=server.ops.headers)
    with urllib.request.urlopen(request) as response:
        families = text_string_to_metric_families(response.read().decode())
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_metrics_count_orders_by_kind_and_outcome_and_refusals_by_code(serve):
    server = serve()
    ana = server.trader("ana", USD=100)
    order = ana.place("buy", 1, 10, client_order_id="x").ok()["order"]
    ana.place("buy", 1, 10, client_order_id="x").ok()
    ana.place("buy", 1, 1000)
    ana.post("/v1/orders/batch", {"orders": [{}]}).ok()
    ana.delete(f"/v1/orders/{order['id']}").ok()
    assert ana.get("/metrics").status == 403
    assert server.public.get("/v1/health/ready").status == 200

    metrics = scrape(server)
    orders = {key[1:]: n for key, n in metrics.items() if key[0] == "cornhill_orders_total" and n}
    assert orders == {
        ("place", "accepted"): 1,
        ("place", "repeated"): 1,
        ("place", "rejected"): 1,
        ("cancel", "accepted"): 1,
    }
    refusals = {key[1]: n for key, n in metrics.items() if key[0] == "cornhill_rejections_total"}
    assert refusals == {"InsufficientFunds": 1, "Malformed": 1, "Forbidden": 1}
    sequence = server.ops.get("/v1/admin/status").ok()["sequence"]
    assert metrics["cornhill_order_latency_seconds_count",] == sequence
    assert metrics["cornhill_sequence_total",] == sequence
    assert metrics["cornhill_queue_room",] == 50_000
    for name in ("store_lag", "subscribers", "publishing_errors_total"):
        assert (f"cornhill_{name}",) in metrics


def test_a_rejection_is_logged_as_ecs_json_under_the_id_that_its_client_was_given(serve):
    server = serve()
    ana, name = server.trader("ana"), 'x", "code": "forged'
    order = {"symbol": "BTC-USD", "side": "buy", "price": 1, "quantity": 1}
    named = ana.request(
        "POST", "/v1/orders", order | {"client_order_id": name}, {"X-Request-Id": "abc-1"}
    )
    unnamed = ana.request("POST", "/v1/orders", order, {"X-Request-Id": "not an id"})
    sequence = server.ops.get("/v1/admin/status").ok()["sequence"]
    assert server.stop() == 0

    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert all({"@timestamp", "log.level", "message", "ecs.version"} <= set(x) for x in lines)
    first, second = (line for line in lines if line["message"] == "rejected")
    assert (first["sequence"], first["account"]) == (sequence - 1, ana.id)
    assert (first["client_order_id"], first["code"]) == (name, "InsufficientFunds")
    assert first["trace"]["id"] == named.headers["X-Request-Id"] == "abc-1"
    assert second["trace"]["id"] == unnamed.headers["X-Request-Id"] != "not an id"
    assert ana.token not in server.log.read_text()


def test_a_log_that_nobody_reads_does_not_stall_trading(tmp_path):
    server = Server(tmp_path)
    command = [*server.command, "serve", server.file, "--data", server.data, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, pipesize=4096) as server.process:
        try:
            messages = (json.loads(line)["message"] for line in server.process.stderr)
            address = next(text for text in messages if text.startswith("listening"))
            server.port = int(address.rpartition(":")[2])
            ana = server.trader("ana", USD=1)
            unaffordable = {"symbol": "BTC-USD", "side": "buy", "price": 9, "quantity": 1}
            ana.post("/v1/orders/batch", {"orders": [unaffordable] * 200}).ok()
            assert ana.place("buy", 1, 1).ok()["order"]["status"] == "open"
            assert server.stop() == 0
        finally:
            server.kill()
