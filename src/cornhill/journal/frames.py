"""One frame: the commands of one group commit, and the position that follows them.

A frame's CRC says that it is whole, wherever it is found. Its digest covers the journal's id and
every frame before it, and says that it belongs here. The digest comes last, so a position can be
checked by reading the 32 bytes before it.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Final, NamedTuple
from zlib import crc32

from msgspec import Struct

from cornhill.journal.disk import File
from cornhill.model.entries import FORMAT, RULES
from cornhill.model.errors import CornhillError

MAGIC: Final = b"\xffCHF"  # 0xff is not UTF-8, so no payload can pose as a frame
DIGEST_SIZE: Final = 32
_PREFIX: Final = struct.Struct("<4sI")  # magic, CRC of all that follows
_FIELDS: Final = struct.Struct("<IQIHH")  # payload length, first sequence, count, format, rules
_HEADER_SIZE: Final = _PREFIX.size + _FIELDS.size
# Python lets go of the GIL to hash anything longer, and winning it back from a busy event loop
# takes far longer than the hashing.
_PIECE_SIZE: Final = 2047


class Position(Struct, frozen=True):
    """The place just after a frame."""

    sequence: int
    digest: bytes
    segment: int
    offset: int


START: Final = Position(sequence=0, digest=bytes(DIGEST_SIZE), segment=0, offset=0)


class Frame(Struct, frozen=True):
    first: int
    last: int
    rules: int
    payload: bytes
    end: Position
    where: str
    whole: "WholeFrame"


class WholeFrame(NamedTuple):
    """Bytes whose CRC is right, and which may or may not continue the chain."""

    first: int
    commands: int
    format: int
    rules: int
    payload: bytes
    digest: bytes

    @property
    def last(self) -> int:
        return self.first + self.commands - 1

    @property
    def size(self) -> int:
        return _HEADER_SIZE + len(self.payload) + DIGEST_SIZE

    def follows(self, journal_id: bytes, previous: Position) -> bool:
        digest = _digest(journal_id, previous, self._header(), self.payload)
        return self.first == previous.sequence + 1 and self.digest == digest

    def at(self, end: Position, where: str) -> Frame:
        return Frame(self.first, self.last, self.rules, self.payload, end, where, self)

    def encode(self) -> bytes:
        fields = self._header()
        crc = crc32(fields)
        for piece in _pieces(self.payload):
            crc = crc32(piece, crc)
        prefix = _PREFIX.pack(MAGIC, crc32(self.digest, crc))
        return b"".join([prefix, fields, self.payload, self.digest])

    def _header(self) -> bytes:
        return _FIELDS.pack(len(self.payload), *self[:4])


def seal(journal_id: bytes, previous: Position, count: int, payload: bytes) -> WholeFrame:
    """The frame of `count` commands that follows `previous`."""
    fields = previous.sequence + 1, count, FORMAT, RULES
    digest = _digest(journal_id, previous, _FIELDS.pack(len(payload), *fields), payload)
    return WholeFrame(*fields, payload, digest)


def read_frame(file: File, offset: int, file_size: int) -> WholeFrame | None:
    header = file.read(offset, _HEADER_SIZE)
    if len(header) < _HEADER_SIZE:
        return None
    magic, crc = _PREFIX.unpack_from(header)
    length, first, count, format_, rules = _FIELDS.unpack_from(header, _PREFIX.size)
    if magic != MAGIC or offset + _HEADER_SIZE + length + DIGEST_SIZE > file_size:
        return None
    rest = file.read(offset + _HEADER_SIZE, length + DIGEST_SIZE)
    if crc32(rest, crc32(header[_PREFIX.size :])) != crc:
        return None
    return WholeFrame(first, count, format_, rules, rest[:length], rest[length:])


def _digest(journal_id: bytes, previous: Position, fields: bytes, payload: bytes) -> bytes:
    digest = sha256(journal_id + previous.digest + fields)
    for piece in _pieces(payload):
        digest.update(piece)
    return digest.digest()


def _pieces(data: bytes) -> list[memoryview]:
    view = memoryview(data)
    return [view[start : start + _PIECE_SIZE] for start in range(0, len(data), _PIECE_SIZE)]


class JournalError(CornhillError):
    """The journal cannot be trusted or cannot be written."""


class JournalUnreachable(JournalError):
    """Its database gave no answer. What was asked may or may not have been done."""


class Deposed(JournalError):
    """Another node has the lease, and this one's state may be ahead of the journal."""


def damaged(path: Path, offset: int, cause: str) -> JournalError:
    return JournalError(
        f"{path} is damaged at byte {offset}: {cause}. No file was changed. "
        "Restore the directory from a backup."
    )


def require_known_format(format_: int, holder: object, offset: int = 0) -> None:
    if format_ > FORMAT:
        raise JournalError(
            f"{holder} has format {format_} at byte {offset}, and this release reads formats up "
            f"to {FORMAT}. No file was changed. Run a newer release."
        )


@contextmanager
def disk_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JournalError(
            f"The journal in {directory} met a disk error: {error}. "
            "Check the disk, its free space and the directory's permissions, and start again."
        ) from error
