"""Orders, trades, fills, ledger entries and candles."""

import sqlalchemy as sa
from alembic import op

from cornhill.store.schema import Amount, RowId

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cursor",
        sa.Column("journal_id", sa.LargeBinary, primary_key=True),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("position", sa.Text, nullable=False),
        sa.Column("last_ledger_id", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "definitions",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("record", sa.Text, nullable=False),
    )

    op.create_table(
        "orders",
        sa.Column("id", RowId, primary_key=True, autoincrement=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("symbol", sa.Text, nullable=False),
        sa.Column("client_order_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
    op.create_index("orders_by_account", "orders", ["account", "id"])
    op.create_index("orders_by_change", "orders", ["account", "sequence"])
    op.create_index(
        "orders_by_client_order_id",
        "orders",
        ["account", "client_order_id", "id"],
        sqlite_where=sa.text("client_order_id <> ''"),
        postgresql_where=sa.text("client_order_id <> ''"),
    )

    op.create_table(
        "trades",
        sa.Column("id", RowId, primary_key=True, autoincrement=False),
        sa.Column("symbol", sa.Text, nullable=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
    op.create_index("trades_by_symbol", "trades", ["symbol", "id"])
    op.create_index("trades_by_sequence", "trades", ["sequence", "id"])

    op.create_table(
        "fills",
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("trade_id", sa.BigInteger, nullable=False),
        sa.Column("order_id", sa.BigInteger, nullable=False),
        sa.Column("symbol", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("fills_by_order", "fills", ["order_id", "account", "id", "trade_id", "symbol"])

    op.create_table(
        "ledger",
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("time_ns", sa.BigInteger, nullable=False),
        sa.Column("asset", sa.Text, nullable=False),
        sa.Column("amount", Amount, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("reference", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "candles",
        sa.Column("symbol", sa.Text, primary_key=True),
        sa.Column("interval_ns", sa.BigInteger, primary_key=True),
        sa.Column("start_ns", sa.BigInteger, primary_key=True),
        sa.Column("open_pips", Amount, nullable=False),
        sa.Column("high_pips", Amount, nullable=False),
        sa.Column("low_pips", Amount, nullable=False),
        sa.Column("close_pips", Amount, nullable=False),
        sa.Column("quantity_lots", Amount, nullable=False),
        sa.Column("value", Amount, nullable=False),
        sa.Column("trades", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
