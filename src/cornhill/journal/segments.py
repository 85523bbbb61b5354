"""Segments: the numbered, zero-filled files that hold the frames, and how one is added.

A segment takes frames until it is full, and the frame that fills it extends the file. So every
segment but the last ends exactly at the position stamped on the next.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Final

from cornhill.journal.disk import OS_DISK, Disk, File, write_all
from cornhill.journal.frames import START, Frame, Position, WholeFrame, seal
from cornhill.journal.stamps import STAMP_SIZE, encode_stamp

SEGMENT_SUFFIX: Final = ".journal"
SEGMENT_MAGIC: Final = b"CHJRNL\r\n"
_SPARE_NAME: Final = "segment.draft"
_FIRST_SIZE: Final = 1 << 20
_DOUBLINGS: Final = 5
_FILL_SIZE: Final = 1 << 18  # a commit's sync may have to wait for this much


def segment_path(directory: Path, number: int) -> Path:
    return directory / f"{number:08}{SEGMENT_SUFFIX}"


def position_after(previous: Position, frame: WholeFrame) -> Position:
    """Where a frame would end in files, so that a position outlasts a move or a backup."""
    segment, offset = previous.segment, previous.offset
    if not segment or offset >= _size(segment):
        segment, offset = segment + 1, STAMP_SIZE
    return Position(frame.last, frame.digest, segment, offset + frame.size)


def write_segments(
    directory: Path, journal_id: bytes, frames: Iterable[Frame], progress: Callable[[int], None]
) -> Position:
    """Put a whole journal's frames where their positions say, and return the last."""
    end = START
    for number, within in groupby(frames, lambda frame: frame.end.segment):
        with closing(OS_DISK.open(segment_path(directory, number), "create")) as file:
            write_all(file, 0, encode_stamp(SEGMENT_MAGIC, journal_id, end))
            for frame in within:
                write_all(file, file.size(), frame.whole.encode())
                end = frame.end
            file.sync()
        progress(end.sequence)
    if end != START:
        with closing(OS_DISK.open(segment_path(directory, end.segment), "write")) as file:
            write_all(file, end.offset, bytes(max(_size(end.segment) - end.offset, 0)))
            file.sync()
    return end


def _size(number: int) -> int:
    return _FIRST_SIZE << min(number - 1, _DOUBLINGS)


class SegmentWriter:
    """Writes frames after `end`, starting at `offset` of segment `number` (0 if there is none)."""

    def __init__(
        self,
        disk: Disk,
        directory: Path,
        journal_id: bytes,
        end: Position,
        number: int,
        offset: int,
    ) -> None:
        self._disk = disk
        self._directory = directory
        self._journal_id = journal_id
        self._end = end
        self._number = number
        self._offset = offset
        self._spare: Future[None] | None = None
        self._file = self._open() if number else self._add_segment()
        self._size = self._file.size()

    def append(self, count: int, payload: bytes) -> Position:
        if self._offset >= self._size:
            self._roll()
        frame = seal(self._journal_id, self._end, count, payload)
        write_all(self._file, self._offset, frame.encode())
        self._file.sync()
        self._offset += frame.size
        self._end = Position(frame.last, frame.digest, self._number, self._offset)
        if self._offset > self._size // 2:
            self._prepare_spare()
        return self._end

    def close(self) -> None:
        if self._spare is not None:
            wait([self._spare])
        self._file.close()

    def _roll(self) -> None:
        full, self._file = self._file, self._add_segment()
        full.close()
        self._size = self._file.size()

    def _add_segment(self) -> File:
        self._prepare_spare().result()
        self._spare = None
        self._number += 1
        self._offset = STAMP_SIZE
        spare = self._directory / _SPARE_NAME
        with closing(self._disk.open(spare, "write")) as file:
            write_all(file, 0, encode_stamp(SEGMENT_MAGIC, self._journal_id, self._end))
            file.sync()
        self._disk.rename(spare, segment_path(self._directory, self._number))
        self._disk.sync_directory(self._directory)
        return self._open()

    def _open(self) -> File:
        return self._disk.open(segment_path(self._directory, self._number), "write")

    def _prepare_spare(self) -> Future[None]:
        if self._spare is None:
            size = _size(self._number + 1)
            self._spare = self._disk.in_background(lambda: self._fill_spare(size))
        return self._spare

    def _fill_spare(self, size: int) -> None:
        zeros = bytes(_FILL_SIZE)
        with closing(self._disk.open(self._directory / _SPARE_NAME, "create")) as file:
            for offset in range(0, size, _FILL_SIZE):
                write_all(file, offset, zeros)
                file.sync()
