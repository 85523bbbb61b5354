"""The journal's one writer.

When `append` returns, its frame is on the disk. At most one frame is ever unsynced. After any
failure nothing more is written, since a sync that is tried again may falsely succeed.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Final, Protocol, Self

from cornhill.journal.chain import Chain
from cornhill.journal.disk import OS_DISK, Disk, File
from cornhill.journal.fold import Fold
from cornhill.journal.frames import JournalError, disk_errors
from cornhill.journal.location import URL_VARIABLE, postgres_id
from cornhill.journal.mark import MARK_NAME, MarkWriter
from cornhill.journal.recovery import create_if_absent, recover
from cornhill.journal.segments import SegmentWriter
from cornhill.journal.snapshots import open_snapshots
from cornhill.model.entries import Change
from cornhill.model.errors import ensure

_SETTLE_EVERY_NS: Final = 1_000_000_000


class Journal(Protocol):
    """What a venue needs of its journal, in files or in PostgreSQL."""

    id: bytes
    notes: list[str]
    bytes_since_snapshot: int

    @property
    def sequence(self) -> int: ...

    def state(self) -> Iterator[Change]: ...

    def append(self, count: int, payload: bytes) -> None: ...

    def settle(self) -> None: ...

    def close(self) -> None: ...


class FileJournal:
    """For one thread at a time."""

    @classmethod
    def open(
        cls,
        directory: Path,
        new_id: Callable[[], bytes],
        disk: Disk = OS_DISK,
        clock_ns: Callable[[], int] = time.monotonic_ns,
    ) -> Self:
        """Lock the directory, then recover its journal, or create one if it has never had any."""
        with disk_errors(directory), ExitStack() as files:
            files.callback(hold(disk, directory).close)
            if postgres_id(directory) is not None:
                raise JournalError(
                    f"The journal of {directory} is in PostgreSQL. No file was changed. "
                    f"Set {URL_VARIABLE}, or bring it here with cornhill move."
                )
            create_if_absent(disk, directory, new_id)
            return cls(Chain(disk, directory), files, clock_ns)

    def __init__(self, chain: Chain, files: ExitStack, clock_ns: Callable[[], int]) -> None:
        disk, directory = chain.disk, chain.directory
        chain.check_segments()
        self._snapshot_files = files.enter_context(ExitStack())
        snapshots = self._snapshot_files.enter_context(open_snapshots(directory, disk))
        self._fold, self.bytes_since_snapshot, self.notes = recover(chain, snapshots)
        self.id = chain.id
        self.sequence = chain.end.sequence

        self._segments = SegmentWriter(
            disk, directory, self.id, chain.end, chain.number, chain.offset
        )
        files.callback(self._segments.close)
        mark_file = files.enter_context(closing(disk.open(directory / MARK_NAME, "write")))
        self._mark = MarkWriter(mark_file, directory / MARK_NAME, self.id)
        self._mark.write(chain.end)
        self._mark.sync()

        self._directory = directory
        self._clock_ns = clock_ns
        self._settled_at_ns = clock_ns()
        self._stopped_by: str | None = None
        self._files = files.pop_all()

    def state(self) -> Iterator[Change]:
        """The live records as found by `open`. They can be read once."""
        fold, self._fold = self._fold, Fold()
        with self._snapshot_files:
            yield from fold.records()

    def append(self, count: int, payload: bytes) -> None:
        """Make one frame of `count` commands durable. If this raises, it may or may not be."""
        ensure(count >= 1, "a frame holds a command")
        if self._stopped_by is not None:
            raise JournalError(
                f"The journal in {self._directory} takes no more frames after {self._stopped_by}. "
                "Start again to recover it."
            )
        with self._stopping_on_failure():
            end = self._segments.append(count, payload)
            self._mark.write(end)
        self.sequence = end.sequence
        if self._clock_ns() - self._settled_at_ns >= _SETTLE_EVERY_NS:
            self.settle()

    def settle(self) -> None:
        """Sync the mark, if it has moved."""
        if self._stopped_by is None:
            with self._stopping_on_failure():
                self._mark.sync()
            self._settled_at_ns = self._clock_ns()

    def close(self) -> None:
        with self._files:
            self.settle()
            self._stopped_by = "it was closed"

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        with disk_errors(self._directory):
            try:
                yield
            except BaseException as error:
                self._stopped_by = f"a failure ({error})"
                raise


def hold(disk: Disk, directory: Path) -> File:
    """Keep other processes out of the directory until the result is closed."""
    disk.make_directory(directory)
    lock = disk.try_lock(directory)
    if lock is None:
        raise JournalError(
            f"{directory} is in use by another process. No file was changed. "
            "Stop that process, or choose another data directory."
        )
    return lock
