"""Reads a journal wherever it is, also beside its writer. Nothing here changes or locks it."""

from collections.abc import Iterator
from pathlib import Path

from cornhill.journal.chain import Chain
from cornhill.journal.disk import OS_DISK, Disk
from cornhill.journal.frames import START, Frame, JournalError, Position, disk_errors
from cornhill.journal.location import postgres_id, postgres_reader
from cornhill.journal.mark import read_mark


def read_frames(directory: Path, after: Position = START, disk: Disk = OS_DISK) -> Iterator[Frame]:
    """The frames that follow `after` and are durable at the time of this call."""
    if reader := postgres_reader(directory):
        return reader.frames(after)
    with disk_errors(directory):
        chain = Chain(disk, directory)
        if after != chain.mark:
            chain.require(after, "A reader of the journal")
    return _durable_frames(chain, after)


def audit_frames(directory: Path, disk: Disk = OS_DISK) -> Iterator[Frame]:
    """Every frame, checking every byte of every segment.

    Beside a running writer it ends at the mark, since what lies beyond is still being written.
    """
    if reader := postgres_reader(directory):
        from cornhill.journal.postgres.witness import require_seen

        yield from reader.frames(START)
        require_seen(reader)
        return
    with disk_errors(directory):
        chain = Chain(disk, directory)
        chain.check_segments()
        yield from chain.durable_frames(START)
        if _has_writer(chain):
            return
        try:
            yield from chain.frames(chain.mark)
            _refuse_torn_tail(chain)
        except JournalError:
            if not _has_writer(chain):  # one may have started meanwhile
                raise


def journal_id(directory: Path, disk: Disk = OS_DISK) -> bytes:
    with disk_errors(directory):
        return postgres_id(directory) or read_mark(disk, directory).journal_id


def durable_sequence(directory: Path, disk: Disk = OS_DISK) -> int:
    if reader := postgres_reader(directory):
        return reader.end().sequence
    with disk_errors(directory):
        return read_mark(disk, directory).position.sequence


def _durable_frames(chain: Chain, after: Position) -> Iterator[Frame]:
    with disk_errors(chain.directory):
        yield from chain.durable_frames(after)


def _has_writer(chain: Chain) -> bool:
    """Whether a writer runs now, or has run since the pass began."""
    disk, directory = chain.disk, chain.directory
    return disk.is_locked(directory) or read_mark(disk, directory).position != chain.mark


def _refuse_torn_tail(chain: Chain) -> None:
    if torn := chain.torn_tail():
        raise JournalError(
            f"{chain.path} has {len(torn)} bytes that are no frame at byte {chain.offset}, after "
            f"sequence {chain.end.sequence} and beyond the mark, as a crash leaves them. "
            "Starting the server sets them aside."
        )
