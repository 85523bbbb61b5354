"""Every file operation of the journal, so that a test can cut the power between any two.

Nothing is durable before a sync: a file's bytes need `File.sync`, and its name needs
`Disk.sync_directory`. Failures are `OSError`s.
"""

import fcntl
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final, Literal, Protocol

Mode = Literal["read", "write", "create"]


class File(Protocol):
    def read(self, offset: int, size: int) -> bytes:
        """Fewer than `size` bytes only at the end of the file."""

    def write(self, offset: int, data: bytes) -> int:
        """How many bytes were taken, which may be fewer than all."""

    def size(self) -> int: ...

    def sync(self) -> None: ...

    def close(self) -> None: ...


class Disk(Protocol):
    def open(self, path: Path, mode: Mode) -> File:
        """To "create" a file that exists empties it."""

    def names(self, directory: Path) -> list[str]: ...

    def make_directory(self, directory: Path) -> None: ...

    def sync_directory(self, directory: Path) -> None: ...

    def rename(self, source: Path, target: Path) -> None: ...

    def remove(self, path: Path) -> None: ...

    def try_lock(self, directory: Path) -> File | None:
        """Hold the directory until the result is closed. None if someone else holds it."""

    def is_locked(self, directory: Path) -> bool:
        """Asking never makes another's `try_lock` fail."""

    def wait_for_lock(self, path: Path) -> File:
        """Create a lock file if need be, and hold it until the result is closed."""

    def in_background(self, work: Callable[[], None]) -> Future[None]: ...


def write_all(file: File, offset: int, data: bytes) -> None:
    written = 0
    while written < len(data):
        written += file.write(offset + written, data[written:])


@contextmanager
def replacing(disk: Disk, path: Path, draft: Path) -> Iterator[File]:
    """Write a file under the name `draft`, so that `path` appears whole or not at all."""
    try:
        with closing(disk.open(draft, "create")) as file:
            yield file
            file.sync()
    except Exception:
        with suppress(OSError):
            disk.remove(draft)  # it may be what filled the disk
        raise
    disk.rename(draft, path)
    disk.sync_directory(path.parent)


class OsFile:
    def __init__(self, path: Path, flags: int) -> None:
        self.descriptor = os.open(path, flags, 0o600)

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, offset)

    def write(self, offset: int, data: bytes) -> int:
        return os.pwrite(self.descriptor, data, offset)

    def size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def sync(self) -> None:
        if sys.platform == "darwin":
            fcntl.fcntl(self.descriptor, fcntl.F_FULLFSYNC)  # its fsync stops at the drive's cache
        else:
            os.fdatasync(self.descriptor)

    def close(self) -> None:
        os.close(self.descriptor)

    def try_flock(self, kind: int) -> bool:
        try:
            fcntl.flock(self.descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


_FLAGS: Final = {
    "read": os.O_RDONLY,
    "write": os.O_RDWR,
    "create": os.O_RDWR | os.O_CREAT | os.O_TRUNC,
}


class OsDisk:
    def open(self, path: Path, mode: Mode) -> File:
        return OsFile(path, _FLAGS[mode])

    def names(self, directory: Path) -> list[str]:
        return os.listdir(directory)

    def make_directory(self, directory: Path) -> None:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)

    def sync_directory(self, directory: Path) -> None:
        with closing(OsFile(directory, os.O_RDONLY)) as file:
            os.fsync(file.descriptor)

    def rename(self, source: Path, target: Path) -> None:
        source.replace(target)

    def remove(self, path: Path) -> None:
        path.unlink()

    def try_lock(self, directory: Path) -> File | None:
        file = OsFile(directory, os.O_RDONLY)
        while not file.try_flock(fcntl.LOCK_EX):
            if self.is_locked(directory):
                file.close()
                return None
            time.sleep(0.001)  # only someone's `is_locked` was in the way
        return file

    def is_locked(self, directory: Path) -> bool:
        with closing(OsFile(directory, os.O_RDONLY)) as file:
            return not file.try_flock(fcntl.LOCK_SH)

    def wait_for_lock(self, path: Path) -> File:
        file = OsFile(path, os.O_RDWR | os.O_CREAT)
        fcntl.flock(file.descriptor, fcntl.LOCK_EX)
        return file

    def in_background(self, work: Callable[[], None]) -> Future[None]:
        executor = ThreadPoolExecutor(1, "journal-background")
        future = executor.submit(work)
        executor.shutdown(wait=False)
        return future


OS_DISK: Final[Disk] = OsDisk()
