"""Reading a request: its token, its query and its body, each bounded."""

import asyncio
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError
from multidict import istr

from cornhill.access.certificates import thumbprint
from cornhill.gateway.messages import MAX_MESSAGE_BYTES
from cornhill.gateway.rest.routing import Fields, Route
from cornhill.model.codes import Code
from cornhill.model.refusals import refusal

BODY_SECONDS = 10.0
AUTHORIZATION = istr("Authorization")
ACCOUNT = istr("X-Cornhill-Account")

Converted = TypeVar("Converted")


def bearer_token(request: web.BaseRequest) -> str:
    scheme, _, token = request.headers.get(AUTHORIZATION, "").partition(" ")
    if scheme != "Bearer" and scheme.lower() != "bearer":
        raise refusal(Code.UNAUTHENTICATED, "send the header Authorization: Bearer TOKEN")
    return token


def client_certificate(request: web.BaseRequest) -> str | None:
    """The thumbprint of the one that the connection presents. No header is believed."""
    tls = request.get_extra_info("ssl_object") if request.protocol.ssl_context else None
    der = tls and tls.getpeercert(binary_form=True)
    return thumbprint(der) if der else None


def read_query(request: web.BaseRequest, cls: type[Fields] | None) -> Any:
    return convert_fields(dict(request.query), cls or Fields)


def parse_body(route: Route, body: bytes) -> Any:
    if route.takes_form and not body.lstrip().startswith(b"{"):
        return convert_fields(dict(parse_qsl(body.decode(errors="replace"))), route.body)
    return route.read_body(body or b"{}")


async def receive_body(request: web.BaseRequest) -> bytes:
    """For a body that did not arrive with its headers."""
    try:
        if (request.content_length or 0) > MAX_MESSAGE_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_MESSAGE_BYTES)
        if request.version == HttpVersion11 and "Expect" in request.headers:
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        async with asyncio.timeout(BODY_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise refusal(Code.TOO_LARGE, f"a body is at most {MAX_MESSAGE_BYTES} bytes") from None
    except (TimeoutError, HttpProcessingError, web.RequestPayloadError, ConnectionError):
        detail = f"the body was broken, or took over {BODY_SECONDS:.0f} s to arrive"
        raise refusal(Code.MALFORMED, detail) from None


def convert_fields(fields: Mapping[str, object], cls: type[Converted]) -> Converted:
    try:
        return msgspec.convert(fields, cls, strict=False)
    except ValueError as error:
        raise refusal(Code.MALFORMED, str(error)[:300]) from None
