"""Sends a venue file, or previous days, to a running venue, which takes all of it or none."""

import asyncio
import os
from pathlib import Path
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from cornhill.access.addresses import is_loopback
from cornhill.gateway.messages import encode
from cornhill.gateway.rest.definition import Applied, VenueDefinition
from cornhill.gateway.rest.previous_days import Imported
from cornhill.model import venue_file
from cornhill.model.errors import CornhillError
from cornhill.model.reports import Problem

TOKEN_VARIABLE = "CORNHILL_TOKEN"
TIMEOUT_SECONDS = 60

Answer = TypeVar("Answer")


def apply(file: Path, url: str, prune: bool, dry_run: bool) -> None:
    route = _address(url) / "v1/admin/definition" % {"prune": int(prune), "dry_run": int(dry_run)}
    body = encode(VenueDefinition.of(venue_file.read(file)))
    applied = asyncio.run(_send(route, body, "application/json", Applied))
    for line in [*applied.differences, _summary(applied, prune, dry_run)]:
        print(line)


def import_days(file: Path, url: str) -> None:
    route = _address(url) / "v1/admin/previous-days/import"
    imported = asyncio.run(_send(route, file.read_bytes(), "text/csv", Imported))
    print(f"Summaries imported: {imported.days}. Markets: {imported.markets}.")


def _address(url: str) -> URL:
    try:
        address = URL(url)
    except ValueError:
        address = URL()
    if address.scheme not in ("http", "https") or not address.host or "@" in address.authority:
        raise CornhillError("write --url as in https://venue.example or http://127.0.0.1:8400")
    if address.scheme == "http" and not is_loopback(address.host):
        raise CornhillError(f"the token would reach {address.host} in the clear: use https://")
    return address


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token or not token.isprintable():
        raise CornhillError(
            f"put an ops token in {TOKEN_VARIABLE}: cornhill token NAME --role ops --data DIR"
        )
    return token


async def _send(route: URL, body: bytes, media: str, answer_type: type[Answer]) -> Answer:
    headers = {"Authorization": f"Bearer {_token()}", "Content-Type": media}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session,
            session.post(route, data=body, headers=headers, allow_redirects=False) as response,
        ):
            answer = await response.read()
    except aiohttp.ClientConnectorError as error:
        cause = error.strerror or error
        raise CornhillError(f"cannot reach {route.origin()}: {cause}. Check --url.") from None
    except (aiohttp.ClientError, TimeoutError):
        detail = f"{route.origin()} gave no answer: it is safe to run this again"
        raise CornhillError(detail) from None
    try:
        if response.status == 200:
            return msgspec.json.decode(answer, type=answer_type)
        problem = msgspec.json.decode(answer, type=Problem)
    except ValueError:
        detail = f"{route.origin()} answered {response.status}, and not as a venue: check --url"
        raise CornhillError(detail) from None
    raise CornhillError(f"{problem.code}: {problem.detail}")


def _summary(applied: Applied, prune: bool, dry_run: bool) -> str:
    if not applied.differences:
        return "The venue already matches the file."
    counts = f"{applied.changed} added or changed, {applied.removed} removed"
    summary = f"A dry run, so nothing was done. Would be: {counts}" if dry_run else counts
    if not applied.left_alone:
        return f"{summary}."
    why = "markets and assets stay" if prune else "--prune removes all but markets and assets"
    return f"{summary}, {applied.left_alone} left alone ({why})."
