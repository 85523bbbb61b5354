"""The mark: how far the journal is known to be durable. Only it tells a torn tail from damage.

It is written after a frame's sync, so it is never ahead of the disk. It has two slots, and the one
being written changes only after a sync, so a power loss leaves the other intact.
"""

from contextlib import closing
from pathlib import Path
from typing import Final

from cornhill.journal.disk import Disk, File, replacing, write_all
from cornhill.journal.frames import START, JournalError, Position, damaged
from cornhill.journal.stamps import STAMP_SIZE, Stamp, decode_stamp, encode_stamp

MARK_NAME: Final = "journal.mark"
_MAGIC: Final = b"CHMARK\r\n"
_SECTOR_SIZE: Final = 4096


def read_mark(disk: Disk, directory: Path) -> Stamp:
    path = directory / MARK_NAME
    try:
        file = disk.open(path, "read")
    except FileNotFoundError:
        raise JournalError(
            f"{path} is missing, so nothing says how much was confirmed. No file was changed. "
            "Check that this is the data directory, or restore it from a backup."
        ) from None
    with closing(file):
        intact = [slot for slot in _read_slots(file, path) if slot is not None]
    if not intact:
        raise damaged(path, 0, "neither of its slots can be read")
    return max(intact, key=_sequence)


def create_mark(disk: Disk, directory: Path, journal_id: bytes, at: Position = START) -> None:
    slot = encode_stamp(_MAGIC, journal_id, at).ljust(_SECTOR_SIZE, b"\0")
    with replacing(disk, directory / MARK_NAME, directory / "mark.draft") as file:
        write_all(file, 0, slot * 2)


class MarkWriter:
    def __init__(self, file: File, path: Path, journal_id: bytes) -> None:
        self._file = file
        self._journal_id = journal_id
        self._is_dirty = False
        file.sync()  # a killed writer may have left the newer slot unsynced
        first, second = _read_slots(file, path)
        self._slot = 0 if _sequence(first) <= _sequence(second) else 1

    def write(self, position: Position) -> None:
        stamp = encode_stamp(_MAGIC, self._journal_id, position)
        write_all(self._file, self._slot * _SECTOR_SIZE, stamp)
        self._is_dirty = True

    def sync(self) -> None:
        if self._is_dirty:
            self._file.sync()
            self._slot = 1 - self._slot
            self._is_dirty = False


def _read_slots(file: File, path: Path) -> list[Stamp | None]:
    # A read that overlaps a write may see half of it. Damage looks the same every time.
    previous = None
    while True:
        data = file.read(0, _SECTOR_SIZE + STAMP_SIZE)
        slots = [decode_stamp(_MAGIC, data, path, offset) for offset in (0, _SECTOR_SIZE)]
        if None not in slots or data == previous:
            return slots
        previous = data


def _sequence(slot: Stamp | None) -> int:
    return -1 if slot is None else slot.position.sequence
