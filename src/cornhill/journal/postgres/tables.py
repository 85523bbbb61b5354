"""The journal's tables. Row security shows a connection only its own environment's rows."""

from typing import Final

from cornhill.journal.frames import JournalError
from cornhill.journal.location import URL_VARIABLE
from cornhill.journal.postgres.database import Database

FRAME_COLUMNS: Final = "first, commands, format, rules, payload, digest, segment, end_offset, parts"
"""A `WholeFrame`'s fields, where it would end in files, and how many more `parts` it has."""

_CREATION_LOCK: Final = int.from_bytes(b"journals")
_CURRENT: Final = "NULLIF(current_setting('cornhill.environment', true), '')"
_TABLES: Final = {
    "journals": """
        id bytea NOT NULL,
        is_open boolean NOT NULL,
        epoch bigint NOT NULL DEFAULT 0,
        holder text NOT NULL DEFAULT '',
        url text NOT NULL DEFAULT '',
        expires timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (environment)
    """,
    "journal_followers": """
        node text,
        url text NOT NULL,
        leads integer NOT NULL,
        expires timestamptz NOT NULL,
        PRIMARY KEY (environment, node)
    """,
    "journal_frames": """
        first bigint,
        commands integer NOT NULL,
        format integer NOT NULL,
        rules integer NOT NULL,
        payload bytea STORAGE MAIN NOT NULL,
        digest bytea NOT NULL,
        segment integer NOT NULL,
        end_offset bigint NOT NULL,
        parts integer NOT NULL DEFAULT 0,
        PRIMARY KEY (environment, first)
    """,
    "journal_parts": """
        first bigint,
        digest bytea,
        number integer,
        part bytea NOT NULL,
        PRIMARY KEY (environment, first, digest, number)
    """,
    "journal_snapshots": """
        sequence bigint,
        start bigint,
        part bytea NOT NULL,
        PRIMARY KEY (environment, sequence, start)
    """,
}


def find_journal(database: Database) -> tuple[bytes, bool] | None:
    """The environment's journal, if it has one: its id, and whether nodes may run it."""
    if not _has_tables(database):
        return None
    return next(iter(database.run("SELECT id, is_open FROM journals")), None)


def create_journal(database: Database, journal_id: bytes, is_open: bool) -> tuple[bytes, bool]:
    """Of several nodes that try at once, one succeeds, and all return its journal."""
    with database.transaction():
        database.run(f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})")
        if not _has_tables(database):
            for name, columns in _TABLES.items():
                _create_table(database, name, columns)
        statement = "INSERT INTO journals (id, is_open) VALUES (%s, %s) ON CONFLICT DO NOTHING"
        database.run(statement, journal_id, is_open)
        found = find_journal(database)
    assert found is not None
    return found


def another_journal(environment: str) -> JournalError:
    return JournalError(
        f"{URL_VARIABLE} names a database that does not hold this directory's journal of "
        f"{environment}. Nothing was changed. Name the right database, or another data directory."
    )


def moved_away(environment: str) -> JournalError:
    return JournalError(
        f"The journal of {environment} has been moved out of PostgreSQL, or not wholly into it. "
        "Serve it from its files, or finish with cornhill move."
    )


def _has_tables(database: Database) -> bool:
    here = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema"
    return ("journals",) in database.run(here)


def _create_table(database: Database, name: str, columns: str) -> None:
    database.run(
        f'CREATE TABLE {name} (environment text COLLATE "C" DEFAULT {_CURRENT}, {columns})'
    )
    database.run(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    database.run(f"CREATE POLICY own_environment ON {name} USING (environment = {_CURRENT})")
