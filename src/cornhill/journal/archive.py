"""Old segments, compressed with gzip in a folder of their own. They read as they did before."""

import gzip
import os
import zlib
from contextlib import closing
from io import UnsupportedOperation
from pathlib import Path
from typing import Final

from cornhill.journal.disk import OS_DISK, Disk, File, replacing, write_all
from cornhill.journal.frames import damaged
from cornhill.journal.segments import SEGMENT_SUFFIX, segment_path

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
    """It must be full. It is removed only once its copy is durable and has been read back."""
    path, target = segment_path(directory, number), archived_path(directory, number)
    OS_DISK.make_directory(target.parent)
    OS_DISK.sync_directory(directory)
    data = path.read_bytes()
    with replacing(OS_DISK, target, target.with_suffix(".draft")) as file:
        write_all(file, 0, gzip.compress(data, compresslevel=6, mtime=0))
    with closing(Archived(target)) as copy:
        if copy.read(0, len(data) + 1) != data:
            raise damaged(target, 0, "it does not read back as it was written")
    path.unlink()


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
