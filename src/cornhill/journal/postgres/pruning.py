"""Moves old frames out of PostgreSQL into this node's archive, a segment at a time.

They become the very files that a journal in files would archive, and readers find them there.
"""

from collections.abc import Callable
from contextlib import closing
from itertools import groupby
from typing import Final

from cornhill.journal.archive import archived_start, write_archived
from cornhill.journal.frames import START
from cornhill.journal.postgres.database import SLOW_SECONDS, Database
from cornhill.journal.postgres.reader import Reader
from cornhill.journal.segments import SEGMENT_MAGIC
from cornhill.journal.stamps import encode_stamp

_OLDEST: Final = "SELECT segment FROM journal_frames ORDER BY first LIMIT 1"


def archive_frames(reader: Reader, needed: int, progress: Callable[[int], None]) -> int:
    """Those of every segment before `needed`. Returns how many segments that was."""
    [(oldest,)] = reader.database.run(_OLDEST) or [(needed,)]
    if oldest >= needed:
        return 0
    # Reading on from the archive's last segment shows that it is here, and that these continue it.
    end = START if oldest == 1 else archived_start(reader.directory, oldest - 1)
    for number, within in groupby(reader.frames(end), lambda frame: frame.end.segment):
        if number >= needed:
            break
        data = [encode_stamp(SEGMENT_MAGIC, reader.id, end)]
        for frame in within:
            data.append(frame.whole.encode())
            end = frame.end
        if number >= oldest:
            write_archived(reader.directory, number, b"".join(data))
            _delete(reader.database.environment, end.sequence)
            progress((number + 1 - oldest) * 100 // (needed - oldest))
    return int(needed - oldest)


def _delete(environment: str, last: int) -> None:
    with closing(Database(environment, SLOW_SECONDS)) as database, database.transaction():
        database.run("DELETE FROM journal_frames WHERE first <= %s", last)
        database.run("DELETE FROM journal_parts WHERE first <= %s", last)
