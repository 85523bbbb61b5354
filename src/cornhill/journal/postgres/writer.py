"""A node's hold on a journal in PostgreSQL: it follows the frames, and with the lease adds them.

When `append` returns, its frame is on the primary and its synchronous standbys. A frame is one
insert, under a unique key, that takes only if the lease is still ours and the frame before it is
the last. If the reply is lost, we look.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Final, Self

from cornhill.journal.disk import OS_DISK
from cornhill.journal.fold import Fold
from cornhill.journal.frames import (
    START,
    Deposed,
    Frame,
    JournalError,
    JournalUnreachable,
    Position,
    WholeFrame,
    disk_errors,
    seal,
)
from cornhill.journal.location import has_files, point_at_postgres, postgres_id
from cornhill.journal.postgres import snapshots
from cornhill.journal.postgres.database import Database
from cornhill.journal.postgres.lease import Lease
from cornhill.journal.postgres.parts import ADD_PART, split
from cornhill.journal.postgres.reader import Reader
from cornhill.journal.postgres.tables import (
    FRAME_COLUMNS,
    another_journal,
    create_journal,
    find_journal,
    moved_away,
)
from cornhill.journal.postgres.witness import Witness, require_seen
from cornhill.journal.segments import position_after
from cornhill.journal.snapshots import folded, newest_intact, skipping_notes
from cornhill.journal.writer import hold
from cornhill.model.entries import Change
from cornhill.model.errors import ensure

RESOLVE_SECONDS: Final = 4.0
"""How long to go on trying to learn a frame's fate."""
_RETRY_SECONDS: Final = 0.05
_FOLLOW_BYTES: Final = 256 << 10

_APPEND: Final = f"""
    INSERT INTO journal_frames ({FRAME_COLUMNS})
    SELECT %s, %s, %s, %s, %s, %s, %s, %s, %s FROM journals
    WHERE epoch = %s AND holder = %s
      AND nullif(%s, decode(repeat('00', 32), 'hex')) IS NOT DISTINCT FROM
          (SELECT digest FROM journal_frames ORDER BY first DESC LIMIT 1)
      AND (%s = 0 OR %s = (SELECT count(*) FROM journal_parts WHERE first = %s AND digest = %s))
    FOR SHARE
    ON CONFLICT DO NOTHING
    RETURNING first
"""


class PostgresJournal:
    """For one thread at a time. Its `lease` has a connection of its own, for another."""

    @classmethod
    def open(cls, directory: Path, new_id: Callable[[], bytes]) -> Self:
        """Read the journal of the environment that `directory` is named for, or create it."""
        with disk_errors(directory), ExitStack() as held:
            held.enter_context(closing(hold(OS_DISK, directory)))
            database = held.enter_context(closing(Database(directory.name)))
            return cls(Reader(database, _join(database, directory, new_id), directory), held)

    def __init__(self, reader: Reader, held: ExitStack) -> None:
        require_seen(reader)
        self.id = reader.id
        self.lease = Lease(held.enter_context(closing(Database(reader.database.environment))))
        self._snapshot_files = held.enter_context(ExitStack())
        found = self._snapshot_files.enter_context(snapshots.opened(reader))
        base = newest_intact(found)
        self.notes = skipping_notes(found, base)
        frames = reader.frames(base.position if base else START)
        self._fold, self._end, self.bytes_since_snapshot = folded(base, frames)
        self._reader = reader
        self._witness = held.enter_context(closing(Witness(reader.directory, self.id, self._end)))
        held.callback(self.settle)
        self._stopped_by: str | None = None
        self._held = held.pop_all()

    @property
    def sequence(self) -> int:
        return self._end.sequence

    def state(self) -> Iterator[Change]:
        """The live records as found by `open`. They can be read once."""
        fold, self._fold = self._fold, Fold()
        with self._snapshot_files:
            yield from fold.records()

    def follow(self) -> tuple[list[Frame], bool]:
        """The next durable frames that another node has added, and whether more may be waiting."""
        frames, size = [], 0
        for frame in self._reader.frames(self._end):
            frames.append(frame)
            size += len(frame.payload)
            if size >= _FOLLOW_BYTES:
                break
        if frames:
            self._end = frames[-1].end
        self._witness.write_if_due(self._end)
        return frames, size >= _FOLLOW_BYTES

    def append(self, count: int, payload: bytes) -> None:
        """Make one frame durable. After `Deposed` it never will be; after any other it may."""
        ensure(count >= 1, "a frame holds a command")
        if self._stopped_by is not None:
            raise JournalError(f"The journal takes no more frames after {self._stopped_by}.")
        whole = seal(self.id, self._end, count, payload)
        end = position_after(self._end, whole)
        try:
            self._store(whole, end)
        except BaseException as error:
            self._stopped_by = f"a failure ({error})"
            raise
        self._end = end
        self._witness.write_if_due(end)

    def settle(self) -> None:
        self._witness.write(self._end)

    def close(self) -> None:
        self._stopped_by = "it was closed"
        self._held.close()

    def _store(self, whole: WholeFrame, end: Position) -> None:
        head, parts = split(whole)
        for part in parts:
            _insist(partial(self._reader.database.run, ADD_PART, *part))
        _insist(partial(self._add_row, head, end, len(parts)))

    def _add_row(self, head: WholeFrame, end: Position, parts: int) -> None:
        """A second insert waits for the first to commit or fail, so the look after it is final."""
        row = *head, end.segment, end.offset, parts
        fence = self.lease.epoch, self.lease.node, self._end.digest
        # A failover to a standby that was behind may have lost parts.
        completeness = parts, parts, head.first, head.digest
        is_added = self._reader.database.run(_APPEND, *row, *fence, *completeness)
        if not (is_added or self._reader.holds(end)):
            self._reader.require(self._end, "This node")
            raise Deposed(f"Another node has taken the lease, before command {head.first}.")


def _insist(step: Callable[[], object]) -> None:
    deadline = time.monotonic() + RESOLVE_SECONDS
    while True:
        try:
            step()
            return
        except JournalUnreachable:
            if time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)


def _join(database: Database, directory: Path, new_id: Callable[[], bytes]) -> bytes:
    """The journal's id. A directory that has known one journal never starts or follows another."""
    known_id = postgres_id(directory)
    if known_id is None and has_files(OS_DISK, directory):
        raise JournalError(
            f"{directory} holds a journal in files. Nothing was changed. Serve it from there, or "
            f"first run: cornhill move --to postgres --data {directory.parent}"
        )
    found = find_journal(database)
    if known_id is not None and (found is None or found[0] != known_id):
        raise another_journal(directory.name)
    journal_id, is_open = found or create_journal(database, new_id(), is_open=True)
    if not is_open:
        raise moved_away(directory.name)
    if known_id is None:
        point_at_postgres(directory, journal_id)
    return journal_id
