"""Moves a journal between files and PostgreSQL. Every frame, digest and position stays the same.

The database's copy is closed to nodes whenever the files are the journal. A move that is cut short
can be run again.
"""

from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import Final

from cornhill.journal.disk import OS_DISK, replacing
from cornhill.journal.frames import START, Frame, JournalError
from cornhill.journal.location import (
    POINTER_NAME,
    TRACES,
    point_at_postgres,
    postgres_id,
    postgres_reader,
)
from cornhill.journal.mark import create_mark
from cornhill.journal.postgres import snapshots
from cornhill.journal.postgres.database import SLOW_SECONDS, Database
from cornhill.journal.postgres.parts import ADD_PART, split
from cornhill.journal.postgres.reader import Reader
from cornhill.journal.postgres.tables import FRAME_COLUMNS, another_journal, create_journal
from cornhill.journal.postgres.witness import WITNESS_NAME, require_seen
from cornhill.journal.reader import read_frames
from cornhill.journal.segments import write_segments
from cornhill.journal.snapshots import newest_intact, open_snapshots, snapshot_path
from cornhill.journal.writer import FileJournal, hold

Progress = Callable[[int], None]
"""Hears the last sequence copied."""

_FRAMES_AT_ONCE: Final = 1000
_ADD: Final = f"""
    INSERT INTO journal_frames ({FRAME_COLUMNS})
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)
"""
_CLOSE: Final = """
    UPDATE journals SET is_open = false, epoch = epoch + 1
    WHERE expires <= clock_timestamp()
      AND NOT EXISTS (SELECT FROM journal_followers WHERE expires > clock_timestamp())
    RETURNING epoch
"""


def move_to_postgres(directory: Path, progress: Progress) -> int:
    """Returns the last sequence moved. The files are kept, in a folder that nothing reads."""
    if postgres_id(directory) is not None:
        raise JournalError(f"The journal of {directory.name} is in PostgreSQL already.")
    with (
        closing(FileJournal.open(directory, bytes)) as journal,
        closing(Database(directory.name, SLOW_SECONDS)) as database,
    ):
        journal_id, is_open = create_journal(database, journal.id, is_open=False)
        if journal_id != journal.id:
            raise another_journal(directory.name)
        reader = Reader(database, journal_id, directory)
        _require_beginning(reader)
        frames = read_frames(directory, reader.end())  # which refuses a copy that went another way
        if is_open and reader.end().sequence != journal.sequence:
            raise JournalError(
                f"Nodes may be running {directory.name} from this database, which lacks some of "
                "its commands. Nothing was changed. Move it to a new database."
            )
        while some := list(islice(frames, _FRAMES_AT_ONCE)):
            with database.transaction():
                for frame in some:
                    _add(database, frame)
            progress(some[-1].last)
        _upload_snapshot(directory)
        database.run("UPDATE journals SET is_open = true")
        point_at_postgres(directory, journal_id)
        _set_aside(directory)
        return journal.sequence


def move_to_files(directory: Path, progress: Progress) -> int:
    """Returns the last sequence moved. The database keeps its rows."""
    reader = postgres_reader(directory)
    if reader is None:
        raise JournalError(f"The journal of {directory.name} is in files already.")
    with closing(hold(OS_DISK, directory)):
        _require_beginning(reader)
        require_seen(reader)
        if not reader.database.run(_CLOSE):
            raise JournalError(
                f"A node is running {directory.name}. Nothing was changed. Stop every node first."
            )
        _set_aside(directory)
        sequence = copy_to_files(reader, directory, progress)
        (directory / WITNESS_NAME).unlink(missing_ok=True)
        (directory / POINTER_NAME).unlink()
        OS_DISK.sync_directory(directory)
        return sequence


def copy_to_files(reader: Reader, target: Path, progress: Progress) -> int:
    """Also while nodes run. Snapshots go first, so that none is ahead of the frames."""
    for sequence, _ in snapshots.sizes(reader.database):
        with replacing(OS_DISK, snapshot_path(target, sequence), target / "snapshot.draft") as file:
            snapshots.download(reader.database, sequence, file)
    end = write_segments(target, reader.id, reader.frames(START), progress)
    create_mark(OS_DISK, target, reader.id, end)
    return end.sequence


def _require_beginning(reader: Reader) -> None:
    """Refuses if the first frames were archived somewhere else."""
    next(reader.frames(START), None)


def _add(database: Database, frame: Frame) -> None:
    head, parts = split(frame.whole)
    for part in parts:
        database.run(ADD_PART, *part)
    database.run(_ADD, *head, frame.end.segment, frame.end.offset, len(parts))


def _upload_snapshot(directory: Path) -> None:
    with open_snapshots(directory) as found:
        if newest := newest_intact(found):
            snapshots.upload(directory.name, newest.file, newest.position.sequence, kept=0)


def _set_aside(directory: Path) -> None:
    """The archive stays, since it serves in either place."""
    if paths := [path for path in directory.iterdir() if path.name.endswith(TRACES)]:
        folder = Path(mkdtemp(prefix="moved-", dir=directory))
        for path in paths:
            path.rename(folder / path.name)
