"""Reads frames from PostgreSQL, and only those that a failover would keep.

A row can show before a standby has it: after the primary restarts, or a commit's wait is cancelled.
So a reader commits a write of its own after it looks. Standbys flush in order, so once that
returns, all that it saw is durable.
"""

from collections.abc import Iterator
from typing import Final

from cornhill.journal.frames import (
    START,
    Frame,
    JournalError,
    Position,
    WholeFrame,
    require_known_format,
)
from cornhill.journal.postgres.database import Database
from cornhill.journal.postgres.tables import FRAME_COLUMNS

_PAGE_FRAMES: Final = 1000
_PAGE_BYTES: Final = 1 << 20
_NO_LIMIT: Final = 2**63 - 1

_LAST: Final = """
    SELECT first + commands - 1, digest, segment, end_offset,
           CASE WHEN digest <> %s THEN pg_logical_emit_message(true, 'cornhill', ''::text) END
    FROM (SELECT * FROM journal_frames WHERE first <= %s ORDER BY first DESC LIMIT 1) last
"""
_PAGE: Final = f"""
    SELECT {FRAME_COLUMNS} FROM (
        SELECT *, sum(length(payload)) OVER (ORDER BY first) - length(payload) AS bytes_before
        FROM journal_frames WHERE first > %s AND first <= %s ORDER BY first LIMIT {_PAGE_FRAMES}
    ) page
    WHERE bytes_before < {_PAGE_BYTES} ORDER BY first
"""


class Reader:
    def __init__(self, database: Database, journal_id: bytes) -> None:
        self.database = database
        self.id = journal_id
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
        if position != self._last_up_to(position.sequence, position):
            raise JournalError(
                f"{holder} is at sequence {position.sequence}, but no such frame is in PostgreSQL: "
                "it is ahead of this journal or from another, or the database has lost commits. "
                "Nothing was changed. Use the server that has them, or restore a backup."
            )

    def holds(self, end: Position) -> bool:
        """Whether this frame is there, and so now durable."""
        return end == self._last_up_to(end.sequence, START)

    def _last_up_to(self, sequence: int, known_durable: Position) -> Position:
        rows = self.database.run(_LAST, known_durable.digest, sequence)
        return Position(*rows[0][:4]) if rows else START

    def _frames(self, position: Position, end: Position) -> Iterator[Frame]:
        while position.sequence < end.sequence:
            rows = self.database.run(_PAGE, position.sequence, end.sequence)
            if not rows:
                raise self._broken(position)
            for *fields, segment, offset in rows:
                whole = WholeFrame(*fields)
                where = f"PostgreSQL's frame {whole.first} of {self.database.environment}"
                require_known_format(whole.format, where)
                if not whole.follows(self.id, position):
                    raise self._broken(position)
                position = Position(whole.last, whole.digest, segment, offset)
                yield whole.at(position, where)

    def _broken(self, last_good: Position) -> JournalError:
        return JournalError(
            f"The journal of {self.database.environment} in PostgreSQL is damaged: commands are "
            f"readable up to sequence {last_good.sequence}, but the next frame does not continue "
            "their chain. Nothing was changed. Restore it from a backup."
        )
