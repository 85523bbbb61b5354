"""One Alembic revision a module."""
