"""Reads what is kept in runs for each account: its ledger, its fills and its orders' changes."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice, takewhile
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import replace
from sqlalchemy import Connection, Table, select

from cornhill.store.facts import Filled, Moved, Posted
from cornhill.store.outbox import facts_from
from cornhill.store.paging import (
    AnyRow,
    Condition,
    equal,
    first_page,
    mentioning,
    rows_after,
    runs_from,
)
from cornhill.store.queries import (
    MAX_CHANGES,
    Changes,
    ChangesOf,
    Fill,
    FillsOf,
    LedgerEntry,
    LedgerOf,
    Page,
)
from cornhill.store.schema import fills, margin_history, order_changes, orders, postings, trades

Numbered = TypeVar("Numbered", Filled, Posted)

_IDS_PER_QUERY = 900
_LAST_ID = 2**63 - 1
_TOO_MANY = Changes([], [], [], is_too_many=True)
_read_postings = msgspec.json.Decoder(list[Posted]).decode
_read_fills = msgspec.json.Decoder(list[Filled]).decode


def ledger_page(connection: Connection, query: LedgerOf) -> Page[LedgerEntry]:
    entries = (
        LedgerEntry(each.id, each.time_ns, each.asset, int(each.amount), each.kind, each.reference)
        for each in _numbered(connection, postings, _read_postings, query, query.asset)
        if query.asset in (None, each.asset)
    )
    return first_page(query, entries)


def fill_page(connection: Connection, query: FillsOf) -> Page[Fill]:
    found = _fills_of_account if query.order_id is None else _fills_of_order
    page = first_page(query, found(connection, query))
    return Page(_with_trades(connection, page.items), page.next)


def changes(connection: Connection, query: ChangesOf) -> Changes:
    changed = _changed_orders(connection, query)
    if changed is None:
        return _TOO_MANY
    newest = _fills_of_account(connection, FillsOf(query.account, newest_first=True))
    since = takewhile(lambda fill: fill.sequence > query.after, newest)
    filled = list(islice((fill for fill in since if fill.sequence <= query.until), MAX_CHANGES + 1))
    told = connection.scalars(
        select(margin_history.c.message)
        .where(margin_history.c.account == query.account)
        .where(margin_history.c.sequence > query.after, margin_history.c.sequence <= query.until)
        .order_by(margin_history.c.sequence, margin_history.c.id)
        .limit(MAX_CHANGES + 1)
    )
    messages: list[Any] = [Raw(message) for message in told]
    if len(changed) + len(filled) + len(messages) > MAX_CHANGES:
        return _TOO_MANY
    return Changes(changed, _with_trades(connection, filled[::-1]), messages, is_too_many=False)


def records_of(connection: Connection, table: Table, ids: Collection[int]) -> list[AnyRow]:
    """The id, sequence and record of each of these orders or trades that is stored."""
    statement = select(table.c.id, table.c.sequence, table.c.record)
    rows: list[AnyRow] = []
    unread = iter(ids)
    while some := list(islice(unread, _IDS_PER_QUERY)):
        rows += connection.execute(statement.where(table.c.id.in_(some))).all()
    return rows


def _changed_orders(connection: Connection, query: ChangesOf) -> list[Any] | None:
    """None if there are too many."""
    ids: set[int] = set()
    wanted = equal(order_changes, account=query.account)
    for fact in facts_from(connection, order_changes, (query.after, _LAST_ID), wanted):
        if fact.sequence > query.until:
            break
        assert isinstance(fact, Moved)
        ids.add(fact.order_id)
        if len(ids) > MAX_CHANGES:
            return None
    rows = sorted(records_of(connection, orders, ids), key=attrgetter("sequence", "id"))
    return [row.record for row in rows if query.after < row.sequence <= query.until]


def _fills_of_account(connection: Connection, query: FillsOf) -> Iterator[Any]:
    every = _numbered(connection, fills, _read_fills, query, query.symbol)
    return (fill for fill in every if query.symbol in (None, fill.symbol))


def _fills_of_order(connection: Connection, query: FillsOf) -> Iterator[Any]:
    own = equal(orders, id=query.order_id, account=query.account, symbol=query.symbol)
    if connection.scalar(select(orders.c.id).where(*own)) is None:
        return iter([])
    found = []
    for side, order_id in enumerate([trades.c.taker_order_id, trades.c.maker_order_id]):
        of_side = select(trades.c.id, trades.c.sequence, trades.c.symbol)
        # The trade whose fill on this side is the cursor, or the nearest that has been read.
        after = None if query.after is None else (query.after - side + query.newest_first) // 2
        rows = rows_after(
            connection, replace(query, after=after), of_side.where(order_id == query.order_id)
        )
        found += [Filled(2 * id + side, sequence, symbol) for id, sequence, symbol in rows]
    return iter(sorted(found, key=attrgetter("id"), reverse=query.newest_first))


def _with_trades(connection: Connection, filled: list[Filled]) -> list[Fill]:
    rows = records_of(connection, trades, {fill.id // 2 for fill in filled})
    records = {row.id: row.record for row in rows}
    return [Fill(records[fill.id // 2], fill.id % 2 == 1, fill.sequence) for fill in filled]


def _numbered(
    connection: Connection,
    table: Table,
    read: Callable[[str], list[Numbered]],
    query: FillsOf | LedgerOf,
    mention: str | None,
) -> Iterator[Numbered]:
    """The account's facts beyond the query's cursor, in its direction."""
    own: list[Condition] = equal(table, account=query.account)
    wanted = own + mentioning(table, mention)
    if not query.newest_first:
        after = query.after or 0
        for run in runs_from(connection, table, (after,), wanted):
            yield from (fact for fact in read(run) if fact.id > after)
        return
    # A run is under the id of its last fact, so the one that holds the cursor lies beyond it.
    before = _LAST_ID if query.after is None else query.after
    holding = select(table.c.id).where(*own, table.c.id >= before).order_by(table.c.id).limit(1)
    first = connection.scalar(holding) or before
    for run in runs_from(connection, table, (first,), wanted, newest_first=True):
        yield from (fact for fact in reversed(read(run)) if fact.id < before)
