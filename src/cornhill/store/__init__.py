"""History in SQL: a projection of the journal, which can be rebuilt from it at any time."""

SQLITE_NAME = "store.sqlite"
"""In an environment's directory. It is here so that naming it imports no SQLAlchemy."""
