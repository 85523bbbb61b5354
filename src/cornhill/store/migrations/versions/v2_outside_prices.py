"""Every value of every index, and markets' previous days."""

from sqlalchemy import BigInteger, Text

from cornhill.store.migrations.tables import create_index, create_table
from cornhill.store.schema import Amount, Word

revision = "2"
down_revision = "1"


def upgrade() -> None:
    create_table(
        "index_values",
        {"name": Word, "id": BigInteger},
        {"time_ns": BigInteger, "value": Amount},
        sqlite_with_rowid=False,
    )
    create_index("index_values_by_time", "index_values", "name", "time_ns", "id")
    create_table("previous_days", {"symbol": Word, "id": BigInteger}, {"record": Text})
