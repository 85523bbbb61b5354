"""Where an environment's journal is: in its directory, or in PostgreSQL.

A node's directory holds a pointer with the journal's id. So no missing or mistaken setting
can start an empty exchange in place of a real one.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Final

from cornhill.journal.disk import OS_DISK, Disk, replacing, write_all
from cornhill.journal.mark import MARK_NAME
from cornhill.journal.segments import SEGMENT_SUFFIX

if TYPE_CHECKING:
    from cornhill.journal.postgres.reader import Reader

URL_VARIABLE: Final = "CORNHILL_JOURNAL_URL"
POINTER_NAME: Final = "journal.postgres"
SNAPSHOT_SUFFIX: Final = ".snapshot"
TRACES: Final = (MARK_NAME, SEGMENT_SUFFIX, SNAPSHOT_SUFFIX)


def has_files(disk: Disk, directory: Path) -> bool:
    """Whether there is any trace of a journal in files."""
    return any(name.endswith(TRACES) for name in disk.names(directory))


def postgres_id(directory: Path) -> bytes | None:
    """None unless the journal is in PostgreSQL."""
    path = directory / POINTER_NAME
    return path.read_bytes() if path.exists() else None


def point_at_postgres(directory: Path, journal_id: bytes) -> None:
    with replacing(OS_DISK, directory / POINTER_NAME, directory / "pointer.draft") as file:
        write_all(file, 0, journal_id)


def postgres_reader(directory: Path) -> "Reader | None":
    """None unless the journal is in PostgreSQL. A process keeps one connection for each."""
    journal_id = postgres_id(directory)
    return None if journal_id is None else _reader(directory, journal_id)


@cache
def _reader(directory: Path, journal_id: bytes) -> "Reader":
    from cornhill.journal.postgres.database import Database
    from cornhill.journal.postgres.reader import Reader
    from cornhill.journal.postgres.tables import another_journal, find_journal

    database = Database(directory.name)
    found = find_journal(database)
    if found is None or found[0] != journal_id:
        database.close()
        raise another_journal(directory.name)
    return Reader(database, journal_id, directory)
