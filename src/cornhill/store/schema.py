"""The store's tables. Change one only together with a migration.

A `record` column holds a whole record as the journal does; the columns beside it are for searching.
Each index that begins with the account costs one page for each active account in every
transaction, which is most of the cost of writing: add none lightly.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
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
)

definitions = Table(
    "definitions",
    metadata,
    _key("kind", Text),
    _key("key", Text),
    _value("record", Text),
)

HAS_CLIENT_ORDER_ID = text("client_order_id <> ''")

orders = Table(
    "orders",
    metadata,
    _key("id", RowId),
    _value("account", Text),
    _value("symbol", Text),
    _value("client_order_id", Text),
    _value("status", Text),
    _value("sequence", BigInteger),
    _value("record", Text),
    Index("orders_by_account", "account", "id"),
    Index("orders_by_change", "account", "sequence"),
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
    _value("symbol", Text),
    _value("sequence", BigInteger),
    _value("record", Text),
    Index("trades_by_symbol", "symbol", "id"),
    Index("trades_by_sequence", "sequence", "id"),
)

# A fill's id is twice its trade's, plus one for the maker's.
fills = Table(
    "fills",
    metadata,
    _key("account", Text),
    _key("id", BigInteger),
    _value("trade_id", BigInteger),
    _value("order_id", BigInteger),
    _value("symbol", Text),
    # Unless it holds every column, SQLite would rather read all of the account's fills.
    Index("fills_by_order", "order_id", "account", "id", "trade_id", "symbol"),
    sqlite_with_rowid=False,
)

ledger = Table(
    "ledger",
    metadata,
    _key("account", Text),
    _key("id", BigInteger),
    _value("time_ns", BigInteger),
    _value("asset", Text),
    _value("amount", Amount),
    _value("kind", Text),
    _value("reference", Text),
    sqlite_with_rowid=False,
)

# Only intervals with a trade have a row.
candles = Table(
    "candles",
    metadata,
    _key("symbol", Text),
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
