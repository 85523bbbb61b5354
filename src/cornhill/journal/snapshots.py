"""Snapshots: the live records at one position, built from the journal beside its writer.

A snapshot only saves time, so a damaged one is passed over. One that does not fit the journal is
evidence that the journal is the wrong one or has lost frames, and refuses.
"""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain as concatenate
from itertools import islice
from pathlib import Path
from typing import Final
from zlib import crc32

import msgspec

from cornhill.journal.chain import Chain
from cornhill.journal.disk import OS_DISK, Disk, File, replacing, write_all
from cornhill.journal.fold import Fold
from cornhill.journal.frames import START, JournalError, Position, disk_errors
from cornhill.journal.stamps import CRC, STAMP_SIZE, decode_stamp, encode_stamp
from cornhill.model.codec import decode_batch
from cornhill.model.entries import Change

SNAPSHOT_SUFFIX: Final = ".snapshot"
_MAGIC: Final = b"CHSNAP\r\n"
_LENGTH: Final = struct.Struct("<I")
_BLOCK_RECORDS: Final = 1024
_READ_SIZE: Final = 1 << 18
_SYNC_EVERY_BLOCKS: Final = 16  # a commit's sync may have to wait for this many
_decode_block: Final = msgspec.json.Decoder(list[Change]).decode


def build_snapshot(directory: Path, disk: Disk = OS_DISK) -> Position:
    """Snapshot the state at the mark, and keep only that and the good snapshot before it."""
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
        fold = Fold(base.records() if base else None)
        for frame in chain.durable_frames(after):
            fold.add(decode_batch(frame.payload))
        path = directory / f"{chain.mark.sequence:020}{SNAPSHOT_SUFFIX}"
        with replacing(disk, path, directory / "snapshot.draft") as file:
            _write(file, encode_stamp(_MAGIC, chain.journal_id, chain.mark), fold.records())
        for snapshot in snapshots:
            if snapshot is not base and snapshot.path != path:
                disk.remove(snapshot.path)
        return chain.mark


class Snapshot:
    """An open snapshot file. Trust `position` and `records` only if it `is_intact`."""

    def __init__(self, file: File, path: Path, chain: Chain) -> None:
        self.path = path
        self._file = file
        self._crc_offset = file.size() - CRC.size
        self._stamp = decode_stamp(_MAGIC, file.read(0, STAMP_SIZE), path)
        self.position = self._stamp.position if self._stamp else START
        if self._stamp and self._stamp.journal_id != chain.journal_id:
            raise JournalError(
                f"{path} belongs to another journal, by its header at byte 0. No file was changed. "
                "Move it away, or restore the whole directory from one backup."
            )
        chain.require(self.position, path)

    def is_intact(self) -> bool:
        """Reads the whole file."""
        # A stamp ends in a CRC too, so a file cut just after it would pass for a whole one.
        if self._stamp is None or self._crc_offset < STAMP_SIZE:
            return False
        crc = 0
        for offset in range(0, self._crc_offset, _READ_SIZE):
            crc = crc32(self._file.read(offset, min(_READ_SIZE, self._crc_offset - offset)), crc)
        return self._file.read(self._crc_offset, CRC.size) == CRC.pack(crc)

    def records(self) -> Iterator[Change]:
        return concatenate.from_iterable(self._blocks())

    def _blocks(self) -> Iterator[list[Change]]:
        offset = STAMP_SIZE
        with disk_errors(self.path.parent):
            while length := _LENGTH.unpack(self._file.read(offset, _LENGTH.size))[0]:
                yield _decode_block(self._file.read(offset + _LENGTH.size, length))
                offset += _LENGTH.size + length


@contextmanager
def open_snapshots(directory: Path, disk: Disk = OS_DISK) -> Iterator[list[Snapshot]]:
    """Every snapshot, newest first. Each stays readable even if a builder removes it."""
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


def newest_snapshot_size(directory: Path, disk: Disk = OS_DISK) -> int:
    """In bytes, or 0 if there is none."""
    with disk_errors(directory):
        for path in _paths(disk, directory):
            with suppress(FileNotFoundError), closing(disk.open(path, "read")) as file:
                return file.size()
    return 0


def _paths(disk: Disk, directory: Path) -> list[Path]:
    names = [name for name in disk.names(directory) if name.endswith(SNAPSHOT_SUFFIX)]
    return [directory / name for name in sorted(names, reverse=True)]


def _write(file: File, stamp: bytes, records: Iterator[Change]) -> None:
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
