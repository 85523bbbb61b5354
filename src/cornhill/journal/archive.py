"""Old segments, compressed with gzip in a folder of their own. They read as they did before."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from io import UnsupportedOperation
from pathlib import Path
from typing import Final

from cornhill.journal.disk import OS_DISK, Disk, File, replacing, write_all
from cornhill.journal.frames import START, Frame, Position, damaged, read_frame
from cornhill.journal.segments import SEGMENT_MAGIC, SEGMENT_SUFFIX, segment_path
from cornhill.journal.stamps import STAMP_SIZE, decode_stamp

ARCHIVE_NAME: Final = "archive"
_SUFFIX: Final = ".gz"
_SIZE_BYTES: Final = 4  # with which a gzip file ends (RFC 1952, 2.3)


def open_segment(disk: Disk, directory: Path, number: int) -> File:
    """To read. A segment enters the archive before it leaves the directory, so none is missed."""
    try:
        return disk.open(segment_path(directory, number), "read")
    except FileNotFoundError:
        return Archived(archived_path(directory, number))


def segment_names(disk: Disk, directory: Path) -> set[str]:
    names = disk.names(directory)
    if ARCHIVE_NAME in names:
        names += [name.removesuffix(_SUFFIX) for name in os.listdir(directory / ARCHIVE_NAME)]
    return {name for name in names if name.endswith(SEGMENT_SUFFIX)}


def archived_path(directory: Path, number: int) -> Path:
    return directory / ARCHIVE_NAME / f"{segment_path(directory, number).name}{_SUFFIX}"


def archive_segment(directory: Path, number: int) -> None:
    """It must be full."""
    path = segment_path(directory, number)
    write_archived(directory, number, path.read_bytes())
    path.unlink()


def write_archived(directory: Path, number: int, segment: bytes) -> None:
    """Once this returns, the copy is durable and has been read back."""
    target = archived_path(directory, number)
    OS_DISK.make_directory(target.parent)
    OS_DISK.sync_directory(directory)
    with replacing(OS_DISK, target, target.with_suffix(".draft")) as file:
        write_all(file, 0, gzip.compress(segment, compresslevel=6, mtime=0))
    with closing(Archived(target)) as copy:
        if copy.read(0, len(segment) + 1) != segment:
            raise damaged(target, 0, "it does not read back as it was written")


def archived_start(directory: Path, number: int) -> Position:
    """The position that a segment continues from, or `START` if the archive cannot say."""
    path = archived_path(directory, number)
    with suppress(FileNotFoundError), closing(Archived(path)) as file:
        if stamp := decode_stamp(SEGMENT_MAGIC, file.read(0, STAMP_SIZE), path):
            return stamp.position
    return START


def archived_frames(directory: Path, after: Position) -> Iterator[Frame]:
    """What lies from `after` to the end of a segment, if archived. The chain is not checked."""
    for number, offset in (after.segment, after.offset), (after.segment + 1, STAMP_SIZE):
        path = archived_path(directory, number)
        with suppress(FileNotFoundError), closing(Archived(path)) as file:
            size = file.size()
            if offset < size:
                while whole := read_frame(file, offset, size):
                    end = Position(whole.last, whole.digest, number, offset + whole.size)
                    yield whole.at(end, f"{path} at byte {offset}")
                    offset = end.offset
                return


class Archived:
    """Reading forward is quick. Going back starts from the beginning."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = gzip.GzipFile(path)

    def read(self, offset: int, size: int) -> bytes:
        try:
            self._file.seek(offset)
            return self._file.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise damaged(self.path, offset, f"it cannot be decompressed ({error})") from None

    def size(self) -> int:
        start = max(self.path.stat().st_size - _SIZE_BYTES, 0)
        return int.from_bytes(os.pread(self._file.fileno(), _SIZE_BYTES, start), "little")

    def write(self, offset: int, data: bytes) -> int:
        raise UnsupportedOperation(f"{self.path} is archived")

    def sync(self) -> None:
        """It never changes."""

    def close(self) -> None:
        self._file.close()
