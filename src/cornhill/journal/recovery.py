"""Start-up: judge what is on the disk, and only then change it. So a refusal changes no file."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from cornhill.journal.chain import Chain
from cornhill.journal.disk import Disk, replacing, write_all
from cornhill.journal.fold import Fold
from cornhill.journal.frames import START
from cornhill.journal.location import has_files
from cornhill.journal.mark import MARK_NAME, create_mark
from cornhill.journal.snapshots import Snapshot, folded, newest_intact, skipping_notes
from cornhill.journal.stamps import ID_SIZE, STAMP_SIZE
from cornhill.model.errors import ensure


class Recovered(NamedTuple):
    fold: Fold
    bytes_since_snapshot: int
    notes: list[str]


def recover(chain: Chain, snapshots: list[Snapshot]) -> Recovered:
    """Read `chain` to its end from the newest intact snapshot, and make that end durable."""
    base = newest_intact(snapshots)
    notes = skipping_notes(snapshots, base)
    fold, _, bytes_since_snapshot = folded(base, chain.frames(base.position if base else START))
    chain.require(chain.mark, chain.directory / MARK_NAME)
    torn = chain.torn_tail()

    chain.disk.sync_directory(chain.directory)  # a killed writer may have just added a segment
    if torn:
        notes.append(_set_aside(chain, torn))
    if torn or chain.end != chain.mark:
        _rewrite_tail(chain, len(torn))
    return Recovered(fold, bytes_since_snapshot, notes)


def create_if_absent(disk: Disk, directory: Path, new_id: Callable[[], bytes]) -> None:
    """A mark at the start is a whole, empty journal: its first segment is added like any other."""
    if has_files(disk, directory):
        return
    journal_id = new_id()
    ensure(len(journal_id) == ID_SIZE, "a journal's id has 32 bytes")
    disk.sync_directory(directory.parent)
    create_mark(disk, directory, journal_id)


def _set_aside(chain: Chain, torn: bytes) -> str:
    # The checksum keeps apart the tails of two crashes at one place.
    path = chain.path.with_suffix(f".{chain.offset}.{crc32(torn):08x}.torn")
    with replacing(chain.disk, path, chain.directory / "torn.draft") as file:
        write_all(file, 0, torn)
    return (
        f"Cut {len(torn)} bytes of an unfinished write from {chain.path} at byte {chain.offset}, "
        f"after sequence {chain.end.sequence}, and set them aside in {path}."
    )


def _rewrite_tail(chain: Chain, torn_size: int) -> None:
    """Write the frames beyond the mark again, and zeros over what was torn.

    After a failed sync the kernel may hold pages that look clean and never reached the disk. Only
    the last segment can have any: the next is added after a sync that succeeded.
    """
    start = chain.mark.offset if chain.mark.segment == chain.number else STAMP_SIZE
    with closing(chain.disk.open(chain.path, "write")) as file:
        write_all(file, start, file.read(start, chain.offset - start) + bytes(torn_size))
        file.sync()
