"""The OpenAPI document and the manual describe the server as it is."""

import json
import re
import runpy
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from tests.gateway.floor import MANUAL, id_of, new_key, shared
from tests.support.outside import IDLE_FEED
from tests.support.samples import sized

OPERATORS = ("/v1/admin", "/v1/events", "/metrics")
DOCS = Path(__file__).parents[2] / "docs"
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]

server = shared(MANUAL, scope="module")


@pytest.fixture(scope="module")
def document(server):
    return server.public.get("/openapi.json").ok()


def test_the_document_is_valid_openapi_with_no_dangling_reference(document):
    schemathesis.openapi.from_dict(document).validate()
    names = set(re.findall(r'"\$ref": "#/components/schemas/(.*?)"', json.dumps(document)))
    assert names == set(document["components"]["schemas"])
    assert all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in names)
    operations = [each for path in document["paths"].values() for each in path.values()]
    assert len({each["operationId"] for each in operations}) == len(operations)
    assert all(each["summary"] for each in operations)


def test_the_manual_names_every_route(document):
    text = "".join(page.read_text() for page in DOCS.glob("*.md"))
    routes = {f"{m.upper()} {path}" for path, ms in document["paths"].items() for m in ms}
    routes |= {"GET /v1/ws/market", "GET /v1/ws/private", "GET /v1/ws/ops"}
    assert set(re.findall(r"`((?:GET|POST|PUT|PATCH|DELETE) /[^`?]*)`", text)) == routes


def test_the_page_of_rejections_is_what_the_catalog_gives():
    page = runpy.run_path(str(DOCS / "rejections.py"))["page"]()
    assert (DOCS / "rejections.md").read_text() == page, "run docs/rejections.py"
    assert "| `OrderExceedsLimit` | 3 | 422 |" in page


@pytest.fixture(scope="module")
def real(server):
    """A trader with a history, and values that get a generated request past "no such thing"."""
    ana = server.trader("ana", USD=10**9, BTC=10**6)
    server.trader("ben", BTC=1).place("sell", 1, 100).ok()
    order_id = id_of(ana.place("buy", 2, 100))
    new_key(ana)
    server.ops.request(
        "PUT",
        f"/v1/admin/policy-sets/{order_id}",
        {"text": "permit (principal, action, resource) when { false };"},
    ).ok()
    values = {
        "name": "idle",
        "symbol": "BTC-USD",
        "id": order_id,
        "account": ana.id,
        "asset": "USD",
    }
    return ana, values | {"base": "BTC", "quote": "USD", "currency": "USD"}


def test_generated_requests_get_no_server_error_and_answers_fit_the_schema(server, document, real):
    ana, values = real
    for result in schemathesis.openapi.from_dict(document).get_all_operations():
        operation = result.ok()
        client = server.ops if operation.path.startswith(OPERATORS) else ana
        # An earlier request may have removed or replaced them.
        server.ops.put("/v1/admin/feeds", IDLE_FEED).ok()
        server.ops.post("/v1/admin/indices", {"name": "idle", "method": "manual"})
        statuses = fuzz(server, operation, GenerationMode.POSITIVE, client, values)
        assert 200 in statuses or operation.method != "get", operation.label
        if operation.query or operation.body:
            assert 400 in fuzz(server, operation, GenerationMode.NEGATIVE, client, values)


def fuzz(server, operation, mode, client, values):
    """Every other request is made to name things that exist. Returns the statuses seen."""
    statuses = []

    @seed(1)
    @settings(
        max_examples=sized(8, soak=60),
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def run(case):
        case.headers.update(client.headers)
        if len(statuses) % 2 == 0:
            case.headers.pop("X-Cornhill-Account", None)
            for part in case.path_parameters, case.query, case.body:
                if isinstance(part, dict):
                    part.update({name: values[name] for name in part if name in values})
        disable_feeds(case.body)
        response = case.call_and_validate(base_url=server.url, checks=CHECKS)
        statuses.append(response.status_code)

    run()
    return statuses


def disable_feeds(body):
    """A generated address must never be connected to."""
    if isinstance(body, dict) and "leg_a" in body:
        body["enabled"] = False
    if isinstance(body, dict | list):
        for part in body.values() if isinstance(body, dict) else body:
            disable_feeds(part)
