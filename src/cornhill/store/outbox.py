"""Reads the outbox and the reservation trail, a page at a time.

Events are ordered by position: a command's sequence, then a number. Published observations follow
the command that was last when they were stored. So nothing ever appears behind a reader's cursor.
"""

import heapq
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Raw
from sqlalchemy import Connection, Table, select, tuple_

from cornhill.model.entries import Change
from cornhill.store.catalog import Catalog
from cornhill.store.facts import AnyFact, Moved
from cornhill.store.paging import Condition, equal, key_of, mentioning, runs_from
from cornhill.store.queries import (
    MAX_PAGE,
    PUBLISHED_OBSERVATIONS,
    EventPage,
    EventsAfter,
    OutboxEvent,
    Reservation,
    ReservationsOf,
)
from cornhill.store.rendering import NUMBERS_PER_FACT, Position, Renderer, position_of
from cornhill.store.schema import cursor, definitions, observations, order_changes, outbox

Item = TypeVar("Item", OutboxEvent, Reservation)

_read_facts = msgspec.json.Decoder(list[AnyFact]).decode


def event_page(connection: Connection, query: EventsAfter) -> EventPage[OutboxEvent]:
    # Rows may be committed while we read, so every part ends where the store did at first.
    until, after = stored_sequence(connection), position_of(query.after)
    renderer, size = Renderer(read_catalog(connection)), min(query.limit, MAX_PAGE)
    journalled = (
        event
        for fact in facts_from(connection, outbox, _place_of(after), [])
        if fact.sequence <= until
        for event in renderer.events(fact)
        if event[0] > after
    )
    observed = [
        renderer.observation(*row)
        for kind in PUBLISHED_OBSERVATIONS
        for row in _observations(connection, kind, after, until, size + 1)
    ]
    merged = heapq.merge(journalled, sorted(observed, key=itemgetter(0)), key=itemgetter(0))
    return _page(map(itemgetter(1), merged), size)


def reservation_page(connection: Connection, query: ReservationsOf) -> EventPage[Reservation]:
    after, renderer = position_of(query.after), Renderer(read_catalog(connection))
    wanted = equal(order_changes, account=query.account)
    wanted += mentioning(order_changes, query.order_id, query.account)
    trail = (
        renderer.reservation(fact)
        for fact in facts_from(connection, order_changes, _place_of(after), wanted)
        if isinstance(fact, Moved) and query.order_id in (None, fact.order_id)
        if fact.reserved or fact.converted or fact.released
        if (fact.sequence, fact.place * NUMBERS_PER_FACT) > after
    )
    return _page(trail, min(query.limit, MAX_PAGE))


def stored_sequence(connection: Connection) -> int:
    return connection.scalar(select(cursor.c.sequence)) or 0


def read_catalog(connection: Connection) -> Catalog:
    rows = connection.execute(select(definitions))
    return Catalog([Change(kind, key, Raw(record)) for kind, key, record in rows])


def facts_from(
    connection: Connection, table: Table, first: tuple[int, int], wanted: list[Condition]
) -> Iterator[AnyFact]:
    """Every fact from the one with this sequence and place on."""
    for run in runs_from(connection, table, first, wanted):
        yield from (fact for fact in _read_facts(run) if (fact.sequence, fact.place) >= first)


def _place_of(position: Position) -> tuple[int, int]:
    return position[0], position[1] // NUMBERS_PER_FACT


def _observations(
    connection: Connection, kind: str, after: Position, until: int, limit: int
) -> Iterator[Any]:
    key = (observations.c.sequence, observations.c.id)
    wanted = select(observations).where(observations.c.kind == kind, key[0] <= until)
    wanted = wanted.where(tuple_(*key) > key_of(key, after))
    return iter(connection.execute(wanted.order_by(*key).limit(limit)))


def _page(items: Iterator[Item], size: int) -> EventPage[Item]:
    found = list(islice(items, size + 1))
    return EventPage(found[:size], found[size - 1].id if len(found) > size else None)
