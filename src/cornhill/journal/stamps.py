"""The checksummed record that ties a file to one position of one journal.

A segment opens with the position it continues from, a snapshot with the position it reflects, and
each slot of the mark is one. Its layout never changes, so any release can read any file's format.
"""

import struct
from pathlib import Path
from typing import Final, NamedTuple
from zlib import crc32

from cornhill.journal.frames import Position, require_known_format
from cornhill.model.entries import FORMAT

ID_SIZE: Final = 32
CRC: Final = struct.Struct("<I")
_FIELDS: Final = struct.Struct("<8sH32sQ32sIQ")  # magic, format, journal id, then the position
STAMP_SIZE: Final = _FIELDS.size + CRC.size


class Stamp(NamedTuple):
    journal_id: bytes
    position: Position


def encode_stamp(magic: bytes, journal_id: bytes, at: Position) -> bytes:
    fields = _FIELDS.pack(magic, FORMAT, journal_id, at.sequence, at.digest, at.segment, at.offset)
    return fields + CRC.pack(crc32(fields))


def decode_stamp(magic: bytes, data: bytes, path: Path, offset: int = 0) -> Stamp | None:
    """None if what lies at `offset` is damaged."""
    fields = data[offset : offset + _FIELDS.size]
    crc = data[offset + _FIELDS.size : offset + STAMP_SIZE]
    if not fields.startswith(magic) or crc != CRC.pack(crc32(fields)):
        return None
    _, format_, journal_id, *position = _FIELDS.unpack(fields)
    require_known_format(format_, path, offset)
    return Stamp(journal_id, Position(*position))
