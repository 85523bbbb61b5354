"""The OpenAPI document, written from the routes' own signatures."""

import inspect
import re
from typing import Any

import msgspec

from cornhill.gateway.rest.routing import Route
from cornhill.model.reports import Problem

REFERENCE = "#/components/schemas/{name}"
ACCOUNT_HEADER = {
    "name": "X-Cornhill-Account",
    "in": "header",
    "description": "Which of the trader's accounts to use.",
    "schema": {"type": "string", "pattern": "^[A-Za-z0-9_-]{1,64}$", "default": "main"},
}

Schema = dict[str, Any]


def document(routes: list[Route], version: str) -> Schema:
    kinds = [Problem, *(k for r in routes for k in (r.query, r.body, r.answer) if k is not None)]
    references, components = msgspec.json.schema_components(kinds, ref_template=REFERENCE)
    schemas = dict(zip(kinds, references, strict=True))
    for side in "bids", "asks":
        # Many tools cannot read `prefixItems`, and a level's two items are alike.
        level = components["BookReport"]["properties"][side]["items"]
        level["items"] = level.pop("prefixItems")[0]
    paths: dict[str, Schema] = {}
    for route in routes:
        operation = _operation(route, schemas, components)
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    queries = {route.query for route in routes} - {route.body for route in routes}
    unused = {query.__name__ for query in queries if query is not None}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Cornhill", "version": version},
        "paths": paths,
        "components": {
            "schemas": {name: each for name, each in components.items() if name not in unused},
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[Any, Schema], components: dict[str, Schema]) -> Schema:
    parameters: list[Schema] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in route.variables
    ]
    if route.query is not None:
        query = components[route.query.__name__]
        for name, schema in query["properties"].items():
            # A query has no null: leaving a parameter out means the same.
            [schema] = [s for s in schema.get("anyOf", [schema]) if s.get("type") != "null"]
            required = name in query["required"]
            parameters.append({"name": name, "in": "query", "required": required, "schema": schema})
    operation: Schema = {
        "operationId": route.handler.__name__,
        "summary": re.sub(r"\s+", " ", inspect.getdoc(route.handler) or ""),
        "tags": [route.handler.__module__.rpartition(".")[2]],
        "parameters": parameters,
        "responses": {
            "200": _response("Success", "application/json", schemas[route.answer]),
            "default": _response("A refusal", "application/problem+json", schemas[Problem]),
        },
    }
    if route.answer is bytes:
        operation["responses"]["200"] = _response("Success", "text/plain", {"type": "string"})
    if route.action is not None:
        operation["x-action"] = route.action
    if not route.is_public:
        operation["security"] = [{"bearer": [route.action]}]
        parameters.append(ACCOUNT_HEADER)
    if route.can_stream:
        operation["responses"]["200"]["content"]["text/event-stream"] = {}
    if route.body is not None:
        media = "application/x-www-form-urlencoded" if route.takes_form else "application/json"
        content = {media: {"schema": schemas[route.body]}}
        if route.body is bytes:
            content = {"text/csv": {"schema": {"type": "string"}}}
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _response(description: str, media: str, schema: Schema) -> Schema:
    return {"description": description, "content": {media: {"schema": schema}}}
