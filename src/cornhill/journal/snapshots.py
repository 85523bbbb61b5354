"""Snapshots: the live records at one position, built from the journal beside its writer.

A snapshot only saves time, so a damaged one is passed over. One that does not fit the journal is
evidence that the journal is the wrong one or has lost frames, and refuses.
"""

import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain as concatenate
from itertools import islice
from pathlib import Path
from typing import Final, Protocol
from zlib import crc32

import msgspec

from cornhill.journal.chain import Chain
from cornhill.journal.disk import OS_DISK, Disk, File, replacing, write_all
from cornhill.journal.fold import Fold
from cornhill.journal.frames import START, Frame, JournalError, Position, disk_errors
from cornhill.journal.location import SNAPSHOT_SUFFIX, postgres_reader
from cornhill.journal.stamps import CRC, STAMP_SIZE, decode_stamp, encode_stamp
from cornhill.model.codec import decode_batch
from cornhill.model.entries import Change

_MAGIC: Final = b"CHSNAP\r\n"
_LENGTH: Final = struct.Struct("<I")
_BLOCK_RECORDS: Final = 1024
_READ_SIZE: Final = 1 << 18
_SYNC_EVERY_BLOCKS: Final = 16  # a commit's sync may have to wait for this many
_decode_block: Final = msgspec.json.Decoder(list[Change]).decode


def build_snapshot(directory: Path, disk: Disk = OS_DISK) -> Position:
    """Snapshot the state at the mark, and keep only that and the good snapshot before it."""
    if reader := postgres_reader(directory):
        from cornhill.journal.postgres.snapshots import build

        return build(reader)
    with (
        disk_errors(directory),
        closing(disk.wait_for_lock(directory / "snapshot.lock")),
        open_snapshots(directory, disk) as snapshots,
    ):
        chain = Chain(disk, directory)
        base = newest_intact(snapshots)
        after = base.position if base else START
        if after.sequence >= chain.mark.sequence:
            return after
        fold, _, _ = folded(base, chain.durable_frames(after))
        path = snapshot_path(directory, chain.mark.sequence)
        with replacing(disk, path, directory / "snapshot.draft") as file:
            write_snapshot(file, chain.id, chain.mark, fold.records())
        for snapshot in snapshots:
            if snapshot is not base and snapshot.path != path:
                disk.remove(snapshot.path)
        return chain.mark


class _Journal(Protocol):
    id: bytes

    def require(self, position: Position, holder: object) -> None: ...


class Snapshot:
    """An open snapshot file. Trust `position` and `records` only if it `is_intact`."""

    def __init__(self, file: File, path: Path, journal: _Journal) -> None:
        self.path = path
        self.file = file
        self._crc_offset = file.size() - CRC.size
        self._stamp = decode_stamp(_MAGIC, file.read(0, STAMP_SIZE), path)
        self.position = self._stamp.position if self._stamp else START
        if self._stamp and self._stamp.journal_id != journal.id:
            raise JournalError(
                f"{path} belongs to another journal, by its header at byte 0. No file was changed. "
                "Move it away, or restore the whole directory from one backup."
            )
        journal.require(self.position, path)

    def is_intact(self) -> bool:
        """Reads the whole file."""
        # A stamp ends in a CRC too, so a file cut just after it would pass for a whole one.
        if self._stamp is None or self._crc_offset < STAMP_SIZE:
            return False
        crc = 0
        for offset in range(0, self._crc_offset, _READ_SIZE):
            crc = crc32(self.file.read(offset, min(_READ_SIZE, self._crc_offset - offset)), crc)
        return self.file.read(self._crc_offset, CRC.size) == CRC.pack(crc)

    def records(self) -> Iterator[Change]:
        return concatenate.from_iterable(self._blocks())

    def _blocks(self) -> Iterator[list[Change]]:
        offset = STAMP_SIZE
        with disk_errors(self.path.parent):
            while length := _LENGTH.unpack(self.file.read(offset, _LENGTH.size))[0]:
                yield _decode_block(self.file.read(offset + _LENGTH.size, length))
                offset += _LENGTH.size + length


@contextmanager
def open_snapshots(directory: Path, disk: Disk = OS_DISK) -> Iterator[list[Snapshot]]:
    """Every snapshot, newest first. Each stays readable even if a builder removes it."""
    if reader := postgres_reader(directory):
        from cornhill.journal.postgres.snapshots import opened

        with opened(reader) as copies:
            yield copies
        return
    with ExitStack() as files:
        snapshots = []
        with disk_errors(directory):
            chain = Chain(disk, directory)
            for path in _paths(disk, directory):
                with suppress(FileNotFoundError):
                    file = files.enter_context(closing(disk.open(path, "read")))
                    snapshots.append(Snapshot(file, path, chain))
        yield snapshots


def newest_intact(snapshots: list[Snapshot]) -> Snapshot | None:
    return next((snapshot for snapshot in snapshots if snapshot.is_intact()), None)


def skipping_notes(snapshots: list[Snapshot], base: Snapshot | None) -> list[str]:
    skipped = snapshots[: snapshots.index(base)] if base else snapshots
    return [f"Skipped the damaged snapshot {snapshot.path}." for snapshot in skipped]


def folded(base: Snapshot | None, frames: Iterable[Frame]) -> tuple[Fold, Position, int]:
    """The state after the frames that follow `base`, where they end, and their payloads' size."""
    fold = Fold(base.records() if base else None)
    end, size = base.position if base else START, 0
    for frame in frames:
        fold.add(decode_batch(frame.payload))
        end, size = frame.end, size + len(frame.payload)
    return fold, end, size


def snapshot_path(directory: Path, sequence: int) -> Path:
    return directory / f"{sequence:020}{SNAPSHOT_SUFFIX}"


def newest_snapshot_size(directory: Path, disk: Disk = OS_DISK) -> int:
    """In bytes, or 0 if there is none."""
    if reader := postgres_reader(directory):
        from cornhill.journal.postgres.snapshots import sizes

        return next((size for _, size in sizes(reader.database)), 0)
    with disk_errors(directory):
        for path in _paths(disk, directory):
            with suppress(FileNotFoundError), closing(disk.open(path, "read")) as file:
                return file.size()
    return 0


def _paths(disk: Disk, directory: Path) -> list[Path]:
    names = [name for name in disk.names(directory) if name.endswith(SNAPSHOT_SUFFIX)]
    return [directory / name for name in sorted(names, reverse=True)]


def write_snapshot(file: File, journal_id: bytes, at: Position, records: Iterator[Change]) -> None:
    stamp = encode_stamp(_MAGIC, journal_id, at)
    offset = crc = 0
    for count, part in enumerate(_parts(stamp, records), start=1):
        write_all(file, offset, part)
        offset += len(part)
        crc = crc32(part, crc)
        if count % _SYNC_EVERY_BLOCKS == 0:
            file.sync()
    write_all(file, offset, CRC.pack(crc))


def _parts(stamp: bytes, records: Iterator[Change]) -> Iterator[bytes]:
    yield stamp
    while block := list(islice(records, _BLOCK_RECORDS)):
        encoded = msgspec.json.encode(block)
        yield _LENGTH.pack(len(encoded)) + encoded
    yield _LENGTH.pack(0)
