"""Snapshots in PostgreSQL: the bytes of a snapshot's file, in parts that commit together."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Final

from cornhill.journal.disk import OS_DISK, File, write_all
from cornhill.journal.frames import START, Position
from cornhill.journal.postgres.database import SLOW_SECONDS, Database
from cornhill.journal.postgres.parts import PART_SIZE
from cornhill.journal.postgres.reader import Reader
from cornhill.journal.snapshots import Snapshot, folded, newest_intact, write_snapshot

_ADD: Final = "INSERT INTO journal_snapshots (sequence, start, part) VALUES (%s, %s, %s)"
_PART: Final = "SELECT part FROM journal_snapshots WHERE sequence = %s AND start = %s"
_SIZES: Final = """
    SELECT sequence, sum(length(part)) FROM journal_snapshots GROUP BY 1 ORDER BY 1 DESC
"""
_TAKE_TURNS: Final = """
    SELECT pg_advisory_xact_lock(hashtextextended(current_setting('cornhill.environment'), 0))
"""


def build(reader: Reader) -> Position:
    """Snapshot the durable state, and keep only that and the good snapshot before it."""
    with opened(reader) as snapshots, closing(_scratch(reader.directory)) as file:
        base = newest_intact(snapshots)
        after, end = base.position if base else START, reader.end()
        if after.sequence >= end.sequence:
            return after
        fold, end, _ = folded(base, reader.frames(after))
        write_snapshot(file, reader.id, end, fold.records())
        upload(reader.database.environment, file, end.sequence, kept=after.sequence)
        return end


@contextmanager
def opened(reader: Reader) -> Iterator[list[Snapshot]]:
    """A copy of every snapshot, newest first."""
    with ExitStack() as files:
        snapshots = []
        for sequence, _ in sizes(reader.database):
            file = files.enter_context(closing(_scratch(reader.directory)))
            download(reader.database, sequence, file)
            snapshots.append(Snapshot(file, Path(f"journal_snapshots/{sequence}"), reader))
        yield snapshots


def sizes(database: Database) -> list[tuple[int, int]]:
    """Each snapshot's sequence and bytes, newest first."""
    return database.run(_SIZES)


def upload(environment: str, file: File, sequence: int, kept: int) -> None:
    """It replaces every snapshot up to `sequence` but the one at `kept`."""
    with closing(Database(environment, SLOW_SECONDS)) as database, database.transaction():
        database.run(_TAKE_TURNS)
        replace = "DELETE FROM journal_snapshots WHERE sequence <= %s AND sequence <> %s"
        database.run(replace, sequence, kept)
        for start in range(0, file.size(), PART_SIZE):
            database.run(_ADD, sequence, start, file.read(start, PART_SIZE))


def download(database: Database, sequence: int, file: File) -> None:
    """If a builder removes it meanwhile, the copy is cut short, and passed over as damaged."""
    while (rows := database.run(_PART, sequence, file.size())) and rows[0][0]:
        write_all(file, file.size(), rows[0][0])


def _scratch(directory: Path) -> File:
    """A file with no name, so that no crash leaves it behind."""
    with NamedTemporaryFile(dir=directory, suffix=".draft") as named:
        return OS_DISK.open(Path(named.name), "write")
