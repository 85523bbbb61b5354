"""Trading's history, the outbox, the audit journal, and what lives only in SQL."""

from sqlalchemy import BigInteger, Boolean, LargeBinary, Text

from cornhill.store.migrations.tables import create_index, create_table
from cornhill.store.schema import Amount, RowId, Word

revision = "1"
down_revision = None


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
    create_index("orders_by_change", "orders", "account", "sequence")
    columns = ["account", "client_order_id", "id"]
    create_index("orders_by_client_order_id", "orders", *columns, where="client_order_id <> ''")

    create_table("trades", {"id": RowId}, {"symbol": Word, "sequence": BigInteger, "record": Text})
    create_index("trades_by_symbol", "trades", "symbol", "id")
    create_index("trades_by_sequence", "trades", "sequence", "id")

    create_table(
        "fills",
        {"account": Word, "id": BigInteger},
        {"trade_id": BigInteger, "order_id": BigInteger, "symbol": Word},
        sqlite_with_rowid=False,
    )
    create_index("fills_by_order", "fills", "order_id", "account", "id", "trade_id", "symbol")


def _ledger_and_candles() -> None:
    create_table(
        "ledger",
        {"account": Word, "id": BigInteger},
        {"time_ns": BigInteger, "asset": Text, "amount": Amount, "kind": Word, "reference": Text},
        sqlite_with_rowid=False,
    )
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
    last_fact = {"sequence": BigInteger, "place": BigInteger}
    create_table("outbox", last_fact, {"facts": Text})
    create_table("reservations", {"account": Word, **last_fact}, {"facts": Text})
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
