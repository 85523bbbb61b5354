"""Trading's history, the outbox, the audit journal, and what lives only in SQL."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, LargeBinary, Text

from cornhill.store.database import is_shared
from cornhill.store.migrations.tables import create_index, create_table
from cornhill.store.schema import Amount, RowId, Word

revision = "1"
down_revision = None

_LAST_FACT = {"sequence": BigInteger, "place": BigInteger}
_SQLITE_LEDGER = """
    CREATE VIEW ledger (account, id, time_ns, asset, amount, kind, reference) AS
    SELECT account, json_extract(value, '$[0]'), json_extract(value, '$[1]'),
           json_extract(value, '$[2]'), json_extract(value, '$[3]'),
           json_extract(value, '$[4]'), json_extract(value, '$[5]')
    FROM postings, json_each(facts)
"""
_POSTGRESQL_LEDGER = """
    CREATE VIEW ledger (account, id, time_ns, asset, amount, kind, reference)
    WITH (security_invoker) AS
    SELECT account, (fact ->> 0)::bigint, (fact ->> 1)::bigint,
           fact ->> 2, (fact ->> 3)::numeric, fact ->> 4, fact ->> 5
    FROM postings, jsonb_array_elements(facts::jsonb) fact
"""


def upgrade() -> None:
    create_table(
        "cursor",
        {"journal_id": LargeBinary},
        {
            "sequence": BigInteger,
            "position": Text,
            "last_ledger_id": BigInteger,
            "last_audit_id": BigInteger,
        },
    )
    create_table("definitions", {"kind": Word, "key": Word}, {"record": Text})
    _orders_and_trades()
    _ledger_and_candles()
    _risk_and_audit()
    _outside_prices()
    _margin()
    _observations_and_deliveries()


def _orders_and_trades() -> None:
    create_table(
        "orders",
        {"id": RowId},
        {
            "account": Word,
            "symbol": Word,
            "client_order_id": Word,
            "status": Text,
            "sequence": BigInteger,
            "record": Text,
        },
    )
    create_index("orders_by_account", "orders", "account", "id")
    columns = ["account", "client_order_id", "id"]
    create_index("orders_by_client_order_id", "orders", *columns, where="client_order_id <> ''")

    create_table("order_changes", {"account": Word, **_LAST_FACT}, {"facts": Text})

    sides = {"taker_order_id": BigInteger, "maker_order_id": BigInteger}
    values = {"symbol": Word, "sequence": BigInteger, **sides, "record": Text}
    create_table("trades", {"id": RowId}, values)
    create_index("trades_by_symbol", "trades", "symbol", "id")
    create_index("trades_by_taker", "trades", "taker_order_id", "id")
    create_index("trades_by_maker", "trades", "maker_order_id", "id")
    create_table("fills", {"account": Word, "id": BigInteger}, {"facts": Text})


def _ledger_and_candles() -> None:
    create_table("postings", {"account": Word, "id": BigInteger}, {"facts": Text})
    op.execute(_POSTGRESQL_LEDGER if is_shared(op.get_bind()) else _SQLITE_LEDGER)
    amounts = ["open_pips", "high_pips", "low_pips", "close_pips", "quantity_lots", "value"]
    create_table(
        "candles",
        {"symbol": Word, "interval_ns": BigInteger, "start_ns": BigInteger},
        {**dict.fromkeys(amounts, Amount), "trades": BigInteger},
        sqlite_with_rowid=False,
    )


def _risk_and_audit() -> None:
    create_table(
        "limits",
        {"key": Word},
        {"scope": Text, "id": Text, "currency": Text, "sequence": BigInteger, "record": Text},
    )
    create_table("outbox", _LAST_FACT, {"facts": Text})
    create_table(
        "audit",
        {"id": RowId},
        {
            "sequence": BigInteger,
            "time_ns": BigInteger,
            "actor": Text,
            "kind": Word,
            "key": Word,
            "before": Text,
            "after": Text,
        },
    )
    create_index("audit_by_kind", "audit", "kind", "id")


def _outside_prices() -> None:
    create_table(
        "index_values",
        {"name": Word, "id": BigInteger},
        {"time_ns": BigInteger, "value": Amount},
        sqlite_with_rowid=False,
    )
    create_index("index_values_by_time", "index_values", "name", "time_ns", "id")
    create_table("previous_days", {"symbol": Word, "id": BigInteger}, {"record": Text})


def _margin() -> None:
    create_table(
        "margin_history",
        {"account": Word, "topic": Word, "id": BigInteger},
        {"symbol": Word, "sequence": BigInteger, "time_ns": BigInteger, "message": Text},
    )
    create_index("margin_history_by_topic", "margin_history", "topic", "id")
    create_index("margin_history_by_change", "margin_history", "account", "sequence", "id")
    create_table("funding_rounds", {"symbol": Word, "id": BigInteger}, {"report": Text})


def _observations_and_deliveries() -> None:
    create_table(
        "observations",
        {"kind": Word, "id": BigInteger},
        {"sequence": BigInteger, "time_ns": BigInteger, "count": BigInteger, "data": Text},
    )
    create_index("observations_by_sequence", "observations", "kind", "sequence", "id")

    create_table("deliveries", {"receiver": Word}, {"last_id": Text})
    create_table(
        "dead_letters",
        {"receiver": Word, "item_id": Word},
        {"id": BigInteger, "item": Text, "reason": Text, "is_replaying": Boolean},
    )
    create_index("dead_letters_by_id", "dead_letters", "id")
