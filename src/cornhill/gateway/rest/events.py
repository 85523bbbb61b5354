"""What happened, for ops: events, the audit journal, the reservation trail and dead letters."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cornhill.gateway.messages import encode
from cornhill.gateway.rest.routing import Call, Cursor, Fields, Items, Paging, Routes, items
from cornhill.model.codes import Code
from cornhill.model.inputs import Name, Text
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, refusal
from cornhill.store.queries import (
    MAX_PAGE,
    AuditEntry,
    AuditOf,
    DeadLetter,
    DeadLettersOf,
    EventId,
    EventPage,
    EventsAfter,
    OutboxEvent,
    Receiver,
    Replay,
    Reservation,
    ReservationsOf,
)
from cornhill.venue.venue import Venue

QUIET_SECONDS = 1.0
"""A stream sends a comment after this long without an event."""
GATHER_SECONDS = 0.05
"""A stream's questions make the store commit, and this keeps those commits large."""

routes = Routes()


class EventQuery(Fields, kw_only=True):
    after: EventId = "0"
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100


class TrailQuery(EventQuery, kw_only=True):
    order_id: Cursor | None = None


class AuditQuery(Paging, kw_only=True):
    actor: Text | None = None
    kind: Name | None = None
    key: Text | None = None


class DeadLetterQuery(Paging, kw_only=True):
    receiver: Receiver | None = None


class ReplayRequest(Fields, kw_only=True):
    """Without an `id`, all of the receiver's."""

    receiver: Receiver
    id: EventId | None = None


class ReplayReport(Struct):
    replaying: int


@routes.add("GET", "/v1/events", Action.EVENTS_READ)
async def list_events(
    call: Call, query: EventQuery
) -> EventPage[OutboxEvent] | AsyncIterator[bytes]:
    """Events, oldest first. With `Accept: text/event-stream`, as server-sent events."""
    headers = call.request.headers
    if "text/event-stream" not in headers.get("Accept", ""):
        return await call.venue.ask(EventsAfter(query.after, query.limit))
    try:
        after = msgspec.convert(headers.get("Last-Event-ID") or query.after, EventId)
    except ValueError:
        raise refusal(Code.MALFORMED, "Last-Event-ID must be the id of an event") from None
    return _stream(call.venue, after)


@routes.add("GET", "/v1/admin/audit", Action.AUDIT_READ)
async def list_audit(call: Call, query: AuditQuery) -> Items[AuditEntry]:
    """Who changed which record, with the record before and after."""
    page = await call.venue.ask(AuditOf(query.actor, query.kind, query.key, **query.cursor()))
    return items(page, lambda entry: entry)


@routes.add("GET", "/v1/admin/reservation-trail/{account}", Action.LIMITS_READ)
async def list_trail(call: Call, account: str, query: TrailQuery) -> EventPage[Reservation]:
    """What each change of an account's orders reserved, converted and released."""
    if account not in call.venue.state.accounts:
        raise refusal(Code.NOT_FOUND, f"there is no account {account[:64]}")
    return await call.venue.ask(ReservationsOf(account, query.order_id, query.after, query.limit))


@routes.add("GET", "/v1/admin/dead-letters", Action.EVENTS_READ)
async def list_dead_letters(call: Call, query: DeadLetterQuery) -> Items[DeadLetter]:
    """What a receiver kept refusing."""
    page = await call.venue.ask(DeadLettersOf(query.receiver, **query.cursor()))
    return items(page, lambda letter: letter)


@routes.add("POST", "/v1/admin/dead-letters/replay", Action.EVENTS_WRITE)
async def replay_dead_letters(call: Call, body: ReplayRequest) -> ReplayReport:
    """Send dead letters again. Each leaves the list once its receiver has taken it."""
    return ReplayReport(await call.venue.ask(Replay(body.receiver, body.id)))


async def _stream(venue: Venue, after: str) -> AsyncIterator[bytes]:
    """It reads the store at its reader's pace, so it holds one page and outlasts an outage."""
    while True:
        news = venue.history.news
        page = EventPage[OutboxEvent]([], None)
        if venue.history.is_up:
            with suppress(Refusal):
                page = await venue.ask(EventsAfter(after, MAX_PAGE))
        if page.items:
            after = page.items[-1].id
        yield b"".join(b"id: %b\ndata: %b\n\n" % (e.id.encode(), encode(e)) for e in page.items)
        if page.next is None:
            await asyncio.sleep(GATHER_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), QUIET_SECONDS)
