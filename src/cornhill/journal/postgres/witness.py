"""How far this node has seen the journal go, kept outside the database that might lose its end.

It is only evidence, so it is never synced, and one that is damaged or out of date says nothing.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Final

from cornhill.journal.disk import OS_DISK, write_all
from cornhill.journal.frames import JournalError, Position
from cornhill.journal.postgres.reader import Reader
from cornhill.journal.stamps import decode_stamp, encode_stamp

WITNESS_NAME: Final = "journal.seen"
_MAGIC: Final = b"CHSEEN\r\n"
_EVERY_SECONDS: Final = 1.0


def require_seen(reader: Reader) -> None:
    """Refuse a journal that lacks a frame which this node has read or written."""
    path = reader.directory / WITNESS_NAME
    stamp = decode_stamp(_MAGIC, path.read_bytes(), path) if path.exists() else None
    if stamp and stamp.journal_id == reader.id and not reader.has_reached(stamp.position):
        raise JournalError(
            f"This node has seen command {stamp.position.sequence}, but no such frame is in "
            "PostgreSQL: the database has lost commits. Nothing was changed. Use the server that "
            f"has them, or to accept the loss delete {path}."
        )


class Witness:
    def __init__(self, directory: Path, journal_id: bytes, end: Position) -> None:
        self._file = OS_DISK.open(directory / WITNESS_NAME, "create")
        self._journal_id = journal_id
        self._written: Position | None = None
        self.write(end)

    def write(self, end: Position) -> None:
        self._due_at = time.monotonic() + _EVERY_SECONDS
        if end != self._written:
            with suppress(OSError):
                write_all(self._file, 0, encode_stamp(_MAGIC, self._journal_id, end))
                self._written = end

    def write_if_due(self, end: Position) -> None:
        if time.monotonic() >= self._due_at:
            self.write(end)

    def close(self) -> None:
        self._file.close()
