"""Reads rows by their key, a page at a time, and the facts of rows that hold runs of them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import msgspec
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    false,
    literal,
    select,
    tuple_,
)

from cornhill.store.queries import Page, Paged

Item = TypeVar("Item")
AnyRow = Row[*tuple[Any, ...]]
Statement = Select[*tuple[Any, ...]]
Condition = ColumnElement[bool]

_FIRST_RUNS = 4
_MOST_RUNS = 64


def row_page(
    connection: Connection, query: Paged[Any], statement: Statement, item: Callable[[AnyRow], Item]
) -> Page[Item]:
    """One page of `statement`, by its `id` column."""
    page = first_page(query, rows_after(connection, query, statement))
    return Page([item(row) for row in page.items], page.next)


def rows_after(connection: Connection, query: Paged[Any], statement: Statement) -> list[AnyRow]:
    """A page and one row more."""
    id = statement.selected_columns.id
    if query.after is not None:
        statement = statement.where(id < query.after if query.newest_first else id > query.after)
    statement = statement.order_by(id.desc() if query.newest_first else id)
    return list(connection.execute(statement.limit(query.page_size + 1)))


def first_page(query: Paged[Any], items: Iterable[Any]) -> Page[Any]:
    """Each item has an `id`, and they are in the order asked for."""
    size = query.page_size
    found = list(islice(items, size + 1))
    return Page(found[:size], found[size - 1].id if len(found) > size else None)


def runs_from(
    connection: Connection,
    table: Table,
    first: tuple[int, ...],
    wanted: list[Condition],
    newest_first: bool = False,
) -> Iterator[str]:
    """Each run from the key `first` on, its account aside. They are fetched only as needed."""
    key = [column for column in table.primary_key if column.name != "account"]
    statement = select(*key, table.c.facts).where(*wanted)
    statement = statement.order_by(*(column.desc() if newest_first else column for column in key))
    bound = key_of(key, first)
    onward, count = tuple_(*key) <= bound if newest_first else tuple_(*key) >= bound, _FIRST_RUNS
    while True:
        rows = connection.execute(statement.where(onward).limit(count)).all()
        yield from (row.facts for row in rows)
        if len(rows) < count:
            return
        bound = key_of(key, rows[-1][:-1])
        onward = tuple_(*key) < bound if newest_first else tuple_(*key) > bound
        count = min(4 * count, _MOST_RUNS)


def key_of(key: Iterable[ColumnElement[Any]], values: Iterable[int]) -> ColumnElement[Any]:
    return tuple_(*(literal(n, column.type) for column, n in zip(key, values, strict=True)))


def equal(table: Table, **values: object) -> list[Condition]:
    """A value of None asks nothing of its column."""
    if any(isinstance(value, str) and "\0" in value for value in values.values()):
        return [false()]  # no row holds a NUL, and PostgreSQL refuses even to look for one
    return [table.c[name] == value for name, value in values.items() if value is not None]


def mentioning(table: Table, *fields: object) -> list[Condition]:
    """Passes over most runs in which no fact has these fields side by side. None asks nothing."""
    if None in fields:
        return []
    text = msgspec.json.encode(fields).decode()[1:-1]
    return [table.c.facts.contains(f",{text}", autoescape=True)]
