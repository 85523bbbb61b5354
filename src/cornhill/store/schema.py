"""The store's tables. Change one only together with a migration.

A `record` column holds a whole record as the journal does; the columns beside it are for searching.
Index entries are most of the cost of writing, and an index that begins with the account also costs
a page for each active account in every transaction: add none lightly. So whatever is only added to
and read in order is kept in runs: a `facts` column holds many, under the key of its last.

On PostgreSQL every table, key and index also begins with `environment`. Row security fills that
column in and filters by it, so no query names it: see `migrations.tables`.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    Table,
    Text,
    TypeDecorator,
    text,
)
from sqlalchemy.types import TypeEngine

REVISION = 1
"""Of the last migration. They are numbered in order."""


class Amount(TypeDecorator[int]):
    """An exact integer of any size, written as digits.

    It is text on SQLite, whose numbers round: never sum, compare or sort one in SQL.
    """

    impl = Numeric
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else Numeric()

    def process_result_value(self, value: Any, dialect: Dialect) -> int:
        return int(value)


RowId = BigInteger().with_variant(Integer(), "sqlite")
"""SQLite keeps rows in the order of their key only if its type is spelled INTEGER."""

Word = Text().with_variant(Text(collation="C"), "postgresql")
"""Text in a key or an index, which is compared byte by byte."""


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _value(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


metadata = MetaData()

cursor = Table(
    "cursor",
    metadata,
    _key("journal_id", LargeBinary),
    _value("sequence", BigInteger),
    _value("position", Text),
    _value("last_ledger_id", BigInteger),
    _value("last_audit_id", BigInteger),
)

definitions = Table(
    "definitions",
    metadata,
    _key("kind", Word),
    _key("key", Word),
    _value("record", Text),
)

HAS_CLIENT_ORDER_ID = text("client_order_id <> ''")

orders = Table(
    "orders",
    metadata,
    _key("id", RowId),
    _value("account", Word),
    _value("symbol", Word),
    _value("client_order_id", Word),
    _value("status", Text),
    _value("sequence", BigInteger),
    _value("record", Text),
    Index("orders_by_account", "account", "id"),
    Index(
        "orders_by_client_order_id",
        "account",
        "client_order_id",
        "id",
        sqlite_where=HAS_CLIENT_ORDER_ID,
        postgresql_where=HAS_CLIENT_ORDER_ID,
    ),
)

trades = Table(
    "trades",
    metadata,
    _key("id", RowId),
    _value("symbol", Word),
    _value("sequence", BigInteger),
    _value("taker_order_id", BigInteger),
    _value("maker_order_id", BigInteger),
    _value("record", Text),
    Index("trades_by_symbol", "symbol", "id"),
    Index("trades_by_taker", "taker_order_id", "id"),
    Index("trades_by_maker", "maker_order_id", "id"),
)

fills = Table(
    "fills",
    metadata,
    _key("account", Word),
    _key("id", BigInteger),
    _value("facts", Text),
)

# For people, the view `ledger` has a row for each posting.
postings = Table(
    "postings",
    metadata,
    _key("account", Word),
    _key("id", BigInteger),
    _value("facts", Text),
)

# Only intervals with a trade, or with a change of the mark, have a row.
candles = Table(
    "candles",
    metadata,
    _key("symbol", Word),
    _key("interval_ns", BigInteger),
    _key("start_ns", BigInteger),
    _value("open_pips", Amount),
    _value("high_pips", Amount),
    _value("low_pips", Amount),
    _value("close_pips", Amount),
    _value("quantity_lots", Amount),
    _value("value", Amount),
    _value("trades", BigInteger),
    sqlite_with_rowid=False,
)

# The limits in force. The default's `id` is empty.
limits = Table(
    "limits",
    metadata,
    _key("key", Word),
    _value("scope", Text),
    _value("id", Text),
    _value("currency", Text),
    _value("sequence", BigInteger),
    _value("record", Text),
)

outbox = Table(
    "outbox",
    metadata,
    _key("sequence", BigInteger),
    _key("place", BigInteger),
    _value("facts", Text),
)

order_changes = Table(
    "order_changes",
    metadata,
    _key("account", Word),
    _key("sequence", BigInteger),
    _key("place", BigInteger),
    _value("facts", Text),
)

audit = Table(
    "audit",
    metadata,
    _key("id", RowId),
    _value("sequence", BigInteger),
    _value("time_ns", BigInteger),
    _value("actor", Text),
    _value("kind", Word),
    _value("key", Word),
    _value("before", Text),
    _value("after", Text),
    Index("audit_by_kind", "kind", "id"),
)

# Only ever added to. `id` is the sequence of the command that set the value.
index_values = Table(
    "index_values",
    metadata,
    _key("name", Word),
    _key("id", BigInteger),
    _value("time_ns", BigInteger),
    _value("value", Amount),
    Index("index_values_by_time", "name", "time_ns", "id"),
    sqlite_with_rowid=False,
)

# `id` is the date's ordinal.
previous_days = Table(
    "previous_days",
    metadata,
    _key("symbol", Word),
    _key("id", BigInteger),
    _value("record", Text),
)

# Each account's margin messages. A call or a plan has its own id and one row, which changes.
margin_history = Table(
    "margin_history",
    metadata,
    _key("account", Word),
    _key("topic", Word),
    _key("id", BigInteger),
    _value("symbol", Word),
    _value("sequence", BigInteger),
    _value("time_ns", BigInteger),
    _value("message", Text),
    Index("margin_history_by_topic", "topic", "id"),
    Index("margin_history_by_change", "account", "sequence", "id"),
)

# `id` is the round's time.
funding_rounds = Table(
    "funding_rounds",
    metadata,
    _key("symbol", Word),
    _key("id", BigInteger),
    _value("report", Text),
)

DERIVED = list(metadata.tables.values())
"""The tables above come from the journal alone. Those below exist nowhere else."""

# `sequence` is that of the last durable command when the row was written.
observations = Table(
    "observations",
    metadata,
    _key("kind", Word),
    _key("id", BigInteger),
    _value("sequence", BigInteger),
    _value("time_ns", BigInteger),
    _value("count", BigInteger),
    _value("data", Text),
    Index("observations_by_sequence", "kind", "sequence", "id"),
)

deliveries = Table(
    "deliveries",
    metadata,
    _key("receiver", Word),
    _value("last_id", Text),
)

# `id` is the time of the last refusal.
dead_letters = Table(
    "dead_letters",
    metadata,
    _key("receiver", Word),
    _key("item_id", Word),
    _value("id", BigInteger),
    _value("item", Text),
    _value("reason", Text),
    _value("is_replaying", Boolean),
    Index("dead_letters_by_id", "id"),
)
