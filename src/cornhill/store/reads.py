"""Answers each query, with SQL that runs on both SQLite and PostgreSQL.

Where an answer has an `Order` or a `Trade`, it holds that record's stored text instead. Answers
only ever travel on to the server, which decodes each record once.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar, assert_never

from msgspec import Raw
from sqlalchemy import ColumnElement, Connection, Row, Select, Table, false, select

from cornhill.model.times import NEVER_NS, to_text
from cornhill.store.candles import candle_page, day_summary
from cornhill.store.outbox import event_page, reservation_page
from cornhill.store.queries import (
    MAX_CHANGES,
    AuditEntry,
    AuditOf,
    CandlesOf,
    Changes,
    ChangesOf,
    DayOf,
    DeadLetter,
    DeadLettersOf,
    EventsAfter,
    Fill,
    FillsOf,
    FundingOf,
    IndexValuesOf,
    LedgerEntry,
    LedgerOf,
    MarginHistoryOf,
    Observation,
    ObservationsOf,
    OrderById,
    OrdersOf,
    Page,
    Paged,
    PreviousDaysOf,
    Read,
    ReservationsOf,
    TradesOf,
)
from cornhill.store.schema import (
    HAS_CLIENT_ORDER_ID,
    audit,
    dead_letters,
    fills,
    funding_rounds,
    index_values,
    ledger,
    margin_history,
    observations,
    orders,
    previous_days,
    trades,
)

Item = TypeVar("Item")
AnyRow = Row[*tuple[Any, ...]]
Statement = Select[*tuple[Any, ...]]

_ORDERS = select(orders.c.id, orders.c.record)
_TRADES = select(trades.c.id, trades.c.record)
_FILLS = select(fills.c.id, trades.c.record, trades.c.sequence).join_from(
    fills, trades, fills.c.trade_id == trades.c.id
)
_LEDGER = select(*ledger.c[LedgerEntry.__struct_fields__])

_MESSAGES = select(margin_history.c.id, margin_history.c.message)

_record = attrgetter("record")


def answer(connection: Connection, query: Read) -> object:
    match query:
        case OrderById():
            wanted = _equal(orders, account=query.account, id=query.order_id)
            return connection.scalar(select(orders.c.record).where(*wanted))
        case OrdersOf():
            return _page(connection, query, _orders_of(query), _record)
        case FillsOf():
            wanted = _equal(
                fills, account=query.account, symbol=query.symbol, order_id=query.order_id
            )
            return _page(connection, query, _FILLS.where(*wanted), _fill)
        case TradesOf():
            return _page(connection, query, _TRADES.where(trades.c.symbol == query.symbol), _record)
        case LedgerOf():
            wanted = _equal(ledger, account=query.account, asset=query.asset)
            return _page(connection, query, _LEDGER.where(*wanted), lambda row: LedgerEntry(*row))
        case CandlesOf():
            return candle_page(connection, query)
        case DayOf():
            return day_summary(connection, query)
        case ChangesOf():
            return _changes(connection, query)
        case IndexValuesOf():
            return _page(connection, query, _index_values(query), attrgetter("time_ns", "value"))
        case MarginHistoryOf():
            return _page(connection, query, _margin_history(query), _message)
        case FundingOf():
            wanted = [
                *_equal(funding_rounds, symbol=query.symbol),
                _during(funding_rounds.c.id, query),
            ]
            rounds = select(funding_rounds).where(*wanted)
            return _page(connection, query, rounds, lambda row: Raw(row.report))
        case PreviousDaysOf():
            days = select(previous_days).where(*_equal(previous_days, symbol=query.symbol))
            return _page(connection, query, days, lambda row: Raw(row.record))
        case AuditOf():
            return audit_page(connection, query)
        case ObservationsOf():
            wanted = _equal(observations, kind=query.kind)
            return _page(connection, query, select(observations).where(*wanted), _observation)
        case DeadLettersOf():
            wanted = _equal(dead_letters, receiver=query.receiver)
            return _page(connection, query, select(dead_letters).where(*wanted), _dead_letter)
        case EventsAfter():
            return event_page(connection, query)
        case ReservationsOf():
            return reservation_page(connection, query)
        case _:
            assert_never(query)


def audit_page(connection: Connection, query: AuditOf) -> Page[AuditEntry]:
    wanted = _equal(audit, actor=query.actor, kind=query.kind, key=query.key)
    return _page(connection, query, select(audit).where(*wanted), _audit_entry)


def _orders_of(query: OrdersOf) -> Statement:
    wanted = _equal(
        orders,
        account=query.account,
        symbol=query.symbol,
        status=query.status,
        client_order_id=query.client_order_id,
    )
    if query.client_order_id is None:
        return _ORDERS.where(*wanted)
    return _ORDERS.where(*wanted, HAS_CLIENT_ORDER_ID)  # a partial index needs its own words


def _index_values(query: IndexValuesOf) -> Statement:
    """Ids rise with time, so each end of the range is found once, and the rest read by key."""
    id, time_ns = index_values.c.id, index_values.c.time_ns
    wanted = _equal(index_values, name=query.name)
    edge = select(id).where(*wanted).limit(1).correlate(None)
    if query.start_ns is not None:
        first = edge.where(time_ns >= query.start_ns).order_by(time_ns, id)
        wanted.append(id >= first.scalar_subquery())
    if query.end_ns is not None:
        last = edge.where(time_ns <= query.end_ns).order_by(time_ns.desc(), id.desc())
        wanted.append(id <= last.scalar_subquery())
    return select(index_values).where(*wanted)


def _margin_history(query: MarginHistoryOf) -> Statement:
    wanted = _equal(margin_history, account=query.account, topic=query.topic, symbol=query.symbol)
    return _MESSAGES.where(*wanted, _during(margin_history.c.time_ns, query))


def _during(time_ns: ColumnElement[int], query: MarginHistoryOf | FundingOf) -> ColumnElement[bool]:
    return time_ns.between(query.start_ns or 0, NEVER_NS if query.end_ns is None else query.end_ns)


def _changes(connection: Connection, query: ChangesOf) -> Changes:
    changed = (
        _ORDERS.where(orders.c.account == query.account)
        .where(orders.c.sequence > query.after, orders.c.sequence <= query.until)
        .order_by(orders.c.sequence, orders.c.id)
    )
    # Trade ids rise with the sequence, so fills need no index of their own for this.
    first_trade_id = (
        select(trades.c.id)
        .where(trades.c.sequence > query.after)
        .order_by(trades.c.sequence, trades.c.id)
        .limit(1)
        .correlate(None)
        .scalar_subquery()
    )
    filled = (
        _FILLS.where(fills.c.account == query.account)
        .where(fills.c.id >= 2 * first_trade_id, trades.c.sequence <= query.until)
        .order_by(fills.c.id)
    )
    told = (
        _MESSAGES.where(margin_history.c.account == query.account)
        .where(margin_history.c.sequence > query.after, margin_history.c.sequence <= query.until)
        .order_by(margin_history.c.sequence, margin_history.c.id)
    )
    room = MAX_CHANGES + 1
    lists: list[list[Any]] = []
    for statement, item in (changed, _record), (filled, _fill), (told, _message):
        lists.append([item(row) for row in connection.execute(statement.limit(room))])
        room -= len(lists[-1])
    return Changes(lists[0], lists[1], lists[2], False) if room else Changes([], [], [], True)


def _page(
    connection: Connection, query: Paged[Any], statement: Statement, item: Callable[[AnyRow], Item]
) -> Page[Item]:
    """One page of `statement`, by its `id` column."""
    id, size = statement.selected_columns.id, query.page_size
    if query.after is not None:
        statement = statement.where(id < query.after if query.newest_first else id > query.after)
    statement = statement.order_by(id.desc() if query.newest_first else id)
    rows = connection.execute(statement.limit(size + 1)).all()
    return Page([item(row) for row in rows[:size]], rows[size - 1].id if len(rows) > size else None)


def _equal(table: Table, **values: object) -> list[ColumnElement[bool]]:
    if any(isinstance(value, str) and "\0" in value for value in values.values()):
        return [false()]  # no row holds a NUL, and PostgreSQL refuses even to look for one
    return [table.c[name] == value for name, value in values.items() if value is not None]


def _fill(row: AnyRow) -> Fill:
    return Fill(row.record, is_maker=row.id % 2 == 1, sequence=row.sequence)


def _message(row: AnyRow) -> Raw:
    return Raw(row.message)


def _audit_entry(row: AnyRow) -> AuditEntry:
    id, sequence, time_ns, actor, kind, key, before, after = row
    time = to_text(time_ns)
    return AuditEntry(str(id), sequence, time, actor, kind, key, Raw(before), Raw(after))


def _observation(row: AnyRow) -> Observation:
    _, id, _, time_ns, count, data = row
    return Observation(str(id), to_text(time_ns), count, Raw(data))


def _dead_letter(row: AnyRow) -> DeadLetter:
    receiver, item_id, time_ns, item, reason, is_replaying = row
    return DeadLetter(receiver, item_id, to_text(time_ns), reason, is_replaying, Raw(item))
