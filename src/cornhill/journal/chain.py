"""Follows the chain of frames through the segments, and judges where it stops. It never writes."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from cornhill.journal.archive import Archived, open_segment, segment_names
from cornhill.journal.disk import Disk, File
from cornhill.journal.frames import (
    DIGEST_SIZE,
    MAGIC,
    START,
    Frame,
    JournalError,
    Position,
    WholeFrame,
    damaged,
    read_frame,
    require_known_format,
)
from cornhill.journal.mark import MARK_NAME, read_mark
from cornhill.journal.segments import SEGMENT_MAGIC, SEGMENT_SUFFIX, segment_path
from cornhill.journal.stamps import STAMP_SIZE, decode_stamp


class Chain:
    """One pass over a journal, against the mark as it was when the pass began.

    `end` follows the last frame read. The next would lie at `offset` of segment `number`.
    """

    def __init__(self, disk: Disk, directory: Path) -> None:
        self.disk = disk
        self.directory = directory
        self.id, self.mark = read_mark(disk, directory)
        self.end = START
        self.number = 0
        self.offset = 0

    @property
    def path(self) -> Path:
        return segment_path(self.directory, self.number)

    def frames(self, after: Position) -> Iterator[Frame]:
        """Every intact frame that follows `after`, which must reach the mark."""
        self.end, self.number, self.offset = after, after.segment, after.offset
        while self.number or self._enter_next_segment():
            with closing(self._open(self.number)) as file:
                size, path = file.size(), self.path
                while whole := read_frame(file, self.offset, size):
                    yield self._accept(whole, path)
            if self.offset < size or not self._enter_next_segment():
                break
        if self.end.sequence < self.mark.sequence:
            raise self._broken(f"were confirmed up to {self.mark.sequence}")

    def durable_frames(self, after: Position) -> Iterator[Frame]:
        """The frames that follow `after`, up to the mark."""
        if after.sequence < self.mark.sequence:
            for frame in self.frames(after):
                yield frame
                if frame.last >= self.mark.sequence:
                    return

    def require(self, position: Position, holder: object) -> None:
        """Refuse a position that this journal never reached. `holder` says who claims it."""
        if position != START and not self._holds(position):
            raise JournalError(
                f"{holder} is at sequence {position.sequence}, but no such frame ends in "
                f"{segment_path(self.directory, position.segment)} at byte {position.offset}: it "
                "is ahead of this journal or from another, or that segment is damaged. "
                "No file was changed. Restore the whole directory from one backup."
            )

    def check_segments(self) -> None:
        """Find missing, swapped, foreign and truncated segments without reading their frames."""
        names = self._segment_names()
        for number in range(1, max(len(names), self.mark.segment) + 1):
            path = segment_path(self.directory, number)
            if path.name not in names:
                raise JournalError(
                    f"{path} is missing: the {len(names)} *{SEGMENT_SUFFIX} files must be numbered "
                    f"from 1 without a gap and reach sequence {self.mark.sequence}. No file was "
                    "changed. Restore it from a backup, or move away a file that is no segment."
                )
            previous_end = self._read_header(number)
            if number > 1:
                self._check_full_segment(previous_end)

    def torn_tail(self) -> bytes:
        """Once `frames` has ended: what an unfinished write left there. Anything else refuses."""
        if self.number < len(self._segment_names()):
            raise self._broken("a later segment exists")
        if not self.number:
            return b""
        with closing(self._open(self.number)) as file:
            rest = file.read(self.offset, file.size() - self.offset)
            if rest == bytes(len(rest)):
                return b""
            self._refuse_whole_frames(file, rest)
        return rest.rstrip(b"\0")

    def _accept(self, whole: WholeFrame, path: Path) -> Frame:
        require_known_format(whole.format, path, self.offset)
        if not whole.follows(self.id, self.end):
            raise self._broken("the next frame does not continue their chain")
        where = f"{path} at byte {self.offset}"
        end = Position(whole.last, whole.digest, self.number, self.offset + whole.size)
        if whole.first <= self.mark.sequence <= whole.last and end != self.mark:
            raise self._broken(f"the next frame is not the one that {MARK_NAME} confirms")
        self.end, self.offset = end, end.offset
        return whole.at(end, where)

    def _enter_next_segment(self) -> bool:
        try:
            previous_end = self._read_header(self.number + 1)
        except FileNotFoundError:
            return False
        if previous_end != self.end:
            raise self._broken(f"the next segment follows sequence {previous_end.sequence}")
        self.number += 1
        self.offset = STAMP_SIZE
        return True

    def _read_header(self, number: int) -> Position:
        path = segment_path(self.directory, number)
        with closing(self._open(number)) as file:
            stamp = decode_stamp(SEGMENT_MAGIC, file.read(0, STAMP_SIZE), path)
        if stamp is None:
            raise damaged(path, 0, "its header cannot be read")
        if stamp.journal_id != self.id:
            raise damaged(path, 0, f"it belongs to another journal than {MARK_NAME}")
        if stamp.position.segment != number - 1:
            raise damaged(path, 0, f"it was written as segment {stamp.position.segment + 1}")
        return stamp.position

    def _check_full_segment(self, end: Position) -> None:
        path = segment_path(self.directory, end.segment)
        with closing(self._open(end.segment)) as file:
            size = file.size()
        if size != end.offset:
            raise damaged(path, min(size, end.offset), f"it has {size} bytes, not {end.offset}")
        # To reach an archived segment's end is to read all of it, which start-up must not.
        if not isinstance(file, Archived) and not self._holds(end):
            raise damaged(path, size - DIGEST_SIZE, "the next segment follows another frame")

    def _holds(self, position: Position) -> bool:
        if position.offset < STAMP_SIZE or position.digest == START.digest:
            return False
        try:
            file = self._open(position.segment)
        except FileNotFoundError:
            return False
        with closing(file):
            return file.read(position.offset - DIGEST_SIZE, DIGEST_SIZE) == position.digest

    def _refuse_whole_frames(self, file: File, rest: bytes) -> None:
        # A frame is written only once the one before is synced, so that one was not torn.
        for match in re.finditer(MAGIC, rest):
            offset = self.offset + match.start()
            if read_frame(file, offset, self.offset + len(rest)):
                raise self._broken(f"a whole frame follows at byte {offset}")

    def _open(self, number: int) -> File:
        return open_segment(self.disk, self.directory, number)

    def _segment_names(self) -> set[str]:
        return segment_names(self.disk, self.directory)

    def _broken(self, evidence: str) -> JournalError:
        cause = f"commands are readable up to sequence {self.end.sequence}, but {evidence}"
        return damaged(segment_path(self.directory, max(self.number, 1)), self.offset, cause)
