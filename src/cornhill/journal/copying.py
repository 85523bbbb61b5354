"""Copies a journal as far as its mark, also beside its running writer."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cornhill.journal.disk import OS_DISK
from cornhill.journal.mark import create_mark, read_mark
from cornhill.journal.segments import segment_path
from cornhill.journal.stamps import STAMP_SIZE


def copy_journal(source: Path, target: Path, progress: Callable[[int], None]) -> int:
    """Returns the last sequence copied. Snapshots go first, so that none is ahead of the mark."""
    for snapshot in source.glob("*.snapshot"):
        with suppress(FileNotFoundError):  # a newer one has replaced it
            shutil.copy(snapshot, target)
    journal_id, mark = read_mark(OS_DISK, source)
    for number in range(1, max(mark.segment, 1) + 1):
        progress(number * 100 // max(mark.segment, 1))
        last = Path(shutil.copy(segment_path(source, number), target))

    # What lay beyond the mark was still being written.
    with last.open("r+b") as file:
        size = last.stat().st_size
        file.truncate(max(mark.offset, STAMP_SIZE))
        file.truncate(size)
    create_mark(OS_DISK, target, journal_id, mark)
    return mark.sequence
