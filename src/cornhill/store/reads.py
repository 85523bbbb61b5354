"""Answers each query, with SQL that runs on both SQLite and PostgreSQL.

Where an answer has an `Order` or a `Trade`, it holds that record's stored text instead. Answers
only ever travel on to the server, which decodes each record once.
"""

from operator import attrgetter
from typing import assert_never

from msgspec import Raw
from sqlalchemy import ColumnElement, Connection, select

from cornhill.model.times import NEVER_NS, to_text
from cornhill.store.accounts import changes, fill_page, ledger_page
from cornhill.store.candles import candle_page, day_summary
from cornhill.store.outbox import event_page, reservation_page
from cornhill.store.paging import AnyRow, Statement, equal, row_page
from cornhill.store.queries import (
    AuditEntry,
    AuditOf,
    CandlesOf,
    ChangesOf,
    DayOf,
    DeadLetter,
    DeadLettersOf,
    EventsAfter,
    FillsOf,
    FundingOf,
    IndexValuesOf,
    LedgerOf,
    MarginHistoryOf,
    Observation,
    ObservationsOf,
    OrderById,
    OrdersOf,
    Page,
    PreviousDaysOf,
    Read,
    ReservationsOf,
    TradesOf,
)
from cornhill.store.schema import (
    HAS_CLIENT_ORDER_ID,
    audit,
    dead_letters,
    funding_rounds,
    index_values,
    margin_history,
    observations,
    orders,
    previous_days,
    trades,
)

_ORDERS = select(orders.c.id, orders.c.record)
_TRADES = select(trades.c.id, trades.c.record)
_MESSAGES = select(margin_history.c.id, margin_history.c.message)

_record = attrgetter("record")


def answer(connection: Connection, query: Read) -> object:
    match query:
        case OrderById():
            wanted = equal(orders, account=query.account, id=query.order_id)
            return connection.scalar(select(orders.c.record).where(*wanted))
        case OrdersOf():
            return row_page(connection, query, _orders_of(query), _record)
        case FillsOf():
            return fill_page(connection, query)
        case TradesOf():
            return row_page(
                connection, query, _TRADES.where(trades.c.symbol == query.symbol), _record
            )
        case LedgerOf():
            return ledger_page(connection, query)
        case CandlesOf():
            return candle_page(connection, query)
        case DayOf():
            return day_summary(connection, query)
        case ChangesOf():
            return changes(connection, query)
        case IndexValuesOf():
            return row_page(connection, query, _index_values(query), attrgetter("time_ns", "value"))
        case MarginHistoryOf():
            return row_page(connection, query, _margin_history(query), _message)
        case FundingOf():
            wanted = [
                *equal(funding_rounds, symbol=query.symbol),
                _during(funding_rounds.c.id, query),
            ]
            rounds = select(funding_rounds).where(*wanted)
            return row_page(connection, query, rounds, lambda row: Raw(row.report))
        case PreviousDaysOf():
            days = select(previous_days).where(*equal(previous_days, symbol=query.symbol))
            return row_page(connection, query, days, lambda row: Raw(row.record))
        case AuditOf():
            return audit_page(connection, query)
        case ObservationsOf():
            wanted = equal(observations, kind=query.kind)
            return row_page(connection, query, select(observations).where(*wanted), _observation)
        case DeadLettersOf():
            wanted = equal(dead_letters, receiver=query.receiver)
            return row_page(connection, query, select(dead_letters).where(*wanted), _dead_letter)
        case EventsAfter():
            return event_page(connection, query)
        case ReservationsOf():
            return reservation_page(connection, query)
        case _:
            assert_never(query)


def audit_page(connection: Connection, query: AuditOf) -> Page[AuditEntry]:
    wanted = equal(audit, actor=query.actor, kind=query.kind, key=query.key)
    return row_page(connection, query, select(audit).where(*wanted), _audit_entry)


def _orders_of(query: OrdersOf) -> Statement:
    wanted = equal(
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
    wanted = equal(index_values, name=query.name)
    edge = select(id).where(*wanted).limit(1).correlate(None)
    if query.start_ns is not None:
        first = edge.where(time_ns >= query.start_ns).order_by(time_ns, id)
        wanted.append(id >= first.scalar_subquery())
    if query.end_ns is not None:
        last = edge.where(time_ns <= query.end_ns).order_by(time_ns.desc(), id.desc())
        wanted.append(id <= last.scalar_subquery())
    return select(index_values).where(*wanted)


def _margin_history(query: MarginHistoryOf) -> Statement:
    wanted = equal(margin_history, account=query.account, topic=query.topic, symbol=query.symbol)
    return _MESSAGES.where(*wanted, _during(margin_history.c.time_ns, query))


def _during(time_ns: ColumnElement[int], query: MarginHistoryOf | FundingOf) -> ColumnElement[bool]:
    return time_ns.between(query.start_ns or 0, NEVER_NS if query.end_ns is None else query.end_ns)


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
