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
from sqlalchemy import ColumnElement, Connection, Table, literal, select, tuple_

from cornhill.model.entries import Change
from cornhill.store.catalog import Catalog
from cornhill.store.facts import AnyFact, Moved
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
from cornhill.store.schema import cursor, definitions, observations, outbox, reservations

Item = TypeVar("Item", OutboxEvent, Reservation)

_FIRST_ROWS = 4
_MOST_ROWS = 64
_read_facts = msgspec.json.Decoder(list[AnyFact]).decode


def event_page(connection: Connection, query: EventsAfter) -> EventPage[OutboxEvent]:
    # Rows may be committed while we read, so every part ends where the store did at first.
    until, after = stored_sequence(connection), position_of(query.after)
    renderer, size = Renderer(read_catalog(connection)), min(query.limit, MAX_PAGE)
    journalled = (
        event
        for fact in _facts(connection, outbox, after)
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
    wanted = [reservations.c.account == query.account]
    if query.order_id is not None:
        wanted.append(reservations.c.facts.contains(f',{query.order_id},"{query.account}",'))
    trail = (
        renderer.reservation(fact)
        for fact in _facts(connection, reservations, after, *wanted)
        if isinstance(fact, Moved) and query.order_id in (None, fact.order_id)
        if (fact.sequence, fact.place * NUMBERS_PER_FACT) > after
    )
    return _page(trail, min(query.limit, MAX_PAGE))


def stored_sequence(connection: Connection) -> int:
    return connection.scalar(select(cursor.c.sequence)) or 0


def read_catalog(connection: Connection) -> Catalog:
    rows = connection.execute(select(definitions))
    return Catalog([Change(kind, key, Raw(record)) for kind, key, record in rows])


def _facts(
    connection: Connection, table: Table, after: Position, *wanted: ColumnElement[bool]
) -> Iterator[AnyFact]:
    """Every fact from the one at `after` on. Rows are fetched only as they are needed."""
    key = (table.c.sequence, table.c.place)
    statement = select(*key, table.c.facts).where(*wanted).order_by(*key)
    first, count = (after[0], after[1] // NUMBERS_PER_FACT), _FIRST_ROWS
    while True:
        some = statement.where(tuple_(*key) >= _values(key, first)).limit(count)
        rows = connection.execute(some).all()
        for row in rows:
            yield from (f for f in _read_facts(row.facts) if (f.sequence, f.place) >= first)
        if len(rows) < count:
            return
        first, count = (rows[-1].sequence, rows[-1].place + 1), min(4 * count, _MOST_ROWS)


def _observations(
    connection: Connection, kind: str, after: Position, until: int, limit: int
) -> Iterator[Any]:
    key = (observations.c.sequence, observations.c.id)
    wanted = select(observations).where(observations.c.kind == kind, key[0] <= until)
    return iter(
        connection.execute(
            wanted.where(tuple_(*key) > _values(key, after)).order_by(*key).limit(limit)
        )
    )


def _values(key: tuple[ColumnElement[Any], ...], position: Position) -> ColumnElement[Any]:
    return tuple_(*(literal(n, column.type) for column, n in zip(key, position, strict=True)))


def _page(items: Iterator[Item], size: int) -> EventPage[Item]:
    found = list(islice(items, size + 1))
    return EventPage(found[:size], found[size - 1].id if len(found) > size else None)
