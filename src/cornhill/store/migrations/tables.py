"""How a migration makes a table or an index, so that none can lack its row security."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from cornhill.store.database import is_shared
from cornhill.store.schema import Word

# A connection that has ever had the setting gives '' for it, not null, once it is gone.
_CURRENT = "NULLIF(current_setting('cornhill.environment', true), '')"


def create_table(name: str, key: dict[str, Any], values: dict[str, Any], **options: Any) -> None:
    """`key` and `values` give each column's type. No column can be null."""
    columns: list[sa.Column[Any]] = [
        *(sa.Column(*column, primary_key=True, autoincrement=False) for column in key.items()),
        *(sa.Column(*column, nullable=False) for column in values.items()),
    ]
    if not is_shared(op.get_bind()):
        op.create_table(name, *columns, **options)
        return
    environment = sa.Column("environment", Word, primary_key=True, server_default=sa.text(_CURRENT))
    op.create_table(name, environment, *columns, **options)
    op.execute(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    op.execute(f"CREATE POLICY own_environment ON {name} USING (environment = {_CURRENT})")


def create_index(name: str, table: str, *columns: str, where: str | None = None) -> None:
    first = ["environment"] if is_shared(op.get_bind()) else []
    only = None if where is None else sa.text(where)
    op.create_index(name, table, [*first, *columns], sqlite_where=only, postgresql_where=only)
