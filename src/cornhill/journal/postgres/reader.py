"""Reads frames from PostgreSQL or the archive, and only those that a failover would keep.

A row can show before a standby has it: after the primary restarts, or a commit's wait is cancelled.
So a reader commits a write of its own after it looks. Standbys flush in order, so once that
returns, all that it saw is durable.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from cornhill.journal.archive import ARCHIVE_NAME, archived_frames
from cornhill.journal.frames import (
    START,
    Frame,
    JournalError,
    Position,
    WholeFrame,
    disk_errors,
    require_known_format,
)
from cornhill.journal.postgres.database import Database
from cornhill.journal.postgres.parts import joined
from cornhill.journal.postgres.tables import FRAME_COLUMNS

_PAGE_FRAMES: Final = 250
_PAGE_BYTES: Final = 1 << 20
_NO_LIMIT: Final = 2**63 - 1

_LAST: Final = """
    SELECT first + commands - 1, digest, segment, end_offset,
           CASE WHEN digest <> %s THEN pg_logical_emit_message(true, 'cornhill', ''::text) END
    FROM (SELECT * FROM journal_frames WHERE first <= %s ORDER BY first DESC LIMIT 1) last
"""
_PAGE: Final = f"""
    SELECT {FRAME_COLUMNS} FROM journal_frames WHERE first > %s AND first <= (
        SELECT max(first) FROM (
            SELECT first, sum(size) OVER (ORDER BY first) - size AS bytes_before FROM (
                SELECT first, length(payload) AS size FROM journal_frames
                WHERE first > %s AND first <= %s ORDER BY first LIMIT {_PAGE_FRAMES}
            ) sizes
        ) page
        WHERE bytes_before < {_PAGE_BYTES}
    )
    ORDER BY first
"""


class Reader:
    def __init__(self, database: Database, journal_id: bytes, directory: Path) -> None:
        self.database = database
        self.id = journal_id
        self.directory = directory
        self._durable = START

    def end(self) -> Position:
        """It covers every frame that was confirmed before the call."""
        self._durable = self._last_up_to(_NO_LIMIT, self._durable)
        return self._durable

    def frames(self, after: Position) -> Iterator[Frame]:
        """Those that follow `after` and are durable at the time of this call."""
        end = self.end()
        if after != end:
            self.require(after, "A reader of the journal")
        return self._frames(after, end)

    def require(self, position: Position, holder: object) -> None:
        """Refuse a position that this journal never reached. `holder` says who claims it."""
        if not self.has_reached(position):
            raise JournalError(
                f"{holder} is at sequence {position.sequence}, but no such frame is in PostgreSQL: "
                "it is ahead of this journal or from another, or the database has lost commits. "
                "Nothing was changed. Use the server that has them, or restore a backup."
            )

    def has_reached(self, position: Position) -> bool:
        """A position before every row is taken on trust: the frame after it will tell."""
        found = self._last_up_to(position.sequence, position)
        return found == position or (found == START and self.end().sequence > position.sequence)

    def holds(self, end: Position) -> bool:
        """Whether this frame is there, and so now durable."""
        return end == self._last_up_to(end.sequence, START)

    def _last_up_to(self, sequence: int, known_durable: Position) -> Position:
        rows = self.database.run(_LAST, known_durable.digest, sequence)
        return Position(*rows[0][:4]) if rows else START

    def _frames(self, position: Position, end: Position) -> Iterator[Frame]:
        """A segment enters the archive before it leaves the database, so none is missed."""
        while position.sequence < end.sequence:
            began = position
            for frame in self._stored(position, end) or self._archived(position):
                require_known_format(frame.whole.format, frame.where)
                if not frame.whole.follows(self.id, position):
                    raise self._broken(position)
                position = frame.end
                yield frame
                if position.sequence >= end.sequence:
                    return
            if position == began:
                raise self._broken(position)

    def _stored(self, after: Position, end: Position) -> Iterator[Frame] | None:
        """A page of frames. None if the one after `after` is not in the database."""
        rows = self.database.run(_PAGE, after.sequence, after.sequence, end.sequence)
        return map(self._frame, rows) if rows and rows[0][0] == after.sequence + 1 else None

    def _frame(self, row: tuple[Any, ...]) -> Frame:
        *fields, segment, offset, parts = row
        whole = joined(self.database, WholeFrame(*fields), parts)
        where = f"PostgreSQL's frame {whole.first} of {self.database.environment}"
        return whole.at(Position(whole.last, whole.digest, segment, offset), where)

    def _archived(self, after: Position) -> Iterator[Frame]:
        with disk_errors(self.directory):
            yield from archived_frames(self.directory, after)

    def _broken(self, last_good: Position) -> JournalError:
        return JournalError(
            f"The journal of {self.database.environment} is readable up to sequence "
            f"{last_good.sequence}, but no frame in PostgreSQL or {self.directory / ARCHIVE_NAME} "
            "continues its chain. Nothing was changed. If another node archived it, link or copy "
            "that archive here. Otherwise it is damaged: restore it from a backup."
        )
