"""Copies a journal's durable part to files, or archives its old segments, beside its writer."""

import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from cornhill.journal.archive import archive_segment, archived_path
from cornhill.journal.disk import OS_DISK
from cornhill.journal.frames import disk_errors
from cornhill.journal.location import postgres_reader
from cornhill.journal.mark import create_mark, read_mark
from cornhill.journal.segments import segment_path
from cornhill.journal.snapshots import open_snapshots
from cornhill.journal.stamps import STAMP_SIZE


def copy_journal(source: Path, target: Path, progress: Callable[[int], None]) -> int:
    """Returns the last sequence copied. Snapshots go first, so that none is ahead of the mark."""
    if reader := postgres_reader(source):
        from cornhill.journal.postgres.moving import copy_to_files

        total = reader.end().sequence + 1
        return copy_to_files(reader, target, lambda sequence: progress(sequence * 100 // total))
    for snapshot in source.glob("*.snapshot"):
        with suppress(FileNotFoundError):  # a newer one has replaced it
            shutil.copy(snapshot, target)
    journal_id, mark = read_mark(OS_DISK, source)
    for number in range(1, max(mark.segment, 1) + 1):
        progress(number * 100 // max(mark.segment, 1))
        last = _copy_segment(source, target, number)

    # What lay beyond the mark was still being written.
    with last.open("r+b") as file:
        size = last.stat().st_size
        file.truncate(max(mark.offset, STAMP_SIZE))
        file.truncate(size)
    create_mark(OS_DISK, target, journal_id, mark)
    return mark.sequence


def archive_journal(directory: Path, progress: Callable[[int], None]) -> int:
    """Archive the segments that start-up no longer reads, and return how many."""
    with disk_errors(directory), closing(OS_DISK.wait_for_lock(directory / "archive.lock")):
        with open_snapshots(directory) as snapshots:
            needed = min(
                [each.position.segment for each in snapshots if each.is_intact()], default=1
            )
        if reader := postgres_reader(directory):
            from cornhill.journal.postgres.pruning import archive_frames

            return archive_frames(reader, needed, progress)
        numbers = [n for n in range(1, needed) if segment_path(directory, n).exists()]
        for done, number in enumerate(numbers, start=1):
            archive_segment(directory, number)
            progress(done * 100 // len(numbers))
        return len(numbers)


def _copy_segment(source: Path, target: Path, number: int) -> Path:
    try:
        return Path(shutil.copy(segment_path(source, number), target))
    except FileNotFoundError:
        copy = archived_path(target, number)
        OS_DISK.make_directory(copy.parent)
        return Path(shutil.copy(archived_path(source, number), copy))
