"""A large frame goes in and out in parts, so that no statement outlasts the database's patience.

Its row holds the first part, and counts the others. Those commit before it, under its digest, and
mean nothing unless the row follows.
"""

from typing import Final

from cornhill.journal.frames import WholeFrame
from cornhill.journal.postgres.database import Database

PART_SIZE: Final = 1 << 20
ADD_PART: Final = """
    INSERT INTO journal_parts (first, digest, number, part) VALUES (%s, %s, %s, %s)
    ON CONFLICT DO NOTHING
"""
_PART: Final = "SELECT part FROM journal_parts WHERE first = %s AND digest = %s AND number = %s"


def split(whole: WholeFrame) -> tuple[WholeFrame, list[tuple[object, ...]]]:
    """What its row holds, and the values of `ADD_PART` for the rest."""
    payload = memoryview(whole.payload)
    parts: list[tuple[object, ...]] = [
        (whole.first, whole.digest, start // PART_SIZE, payload[start : start + PART_SIZE])
        for start in range(PART_SIZE, len(payload), PART_SIZE)
    ]
    return whole._replace(payload=whole.payload[:PART_SIZE]) if parts else whole, parts


def joined(database: Database, head: WholeFrame, parts: int) -> WholeFrame:
    """If a part is missing, the digest will not fit."""
    rest = [
        part
        for number in range(1, parts + 1)
        for (part,) in database.run(_PART, head.first, head.digest, number)
    ]
    return head._replace(payload=b"".join([head.payload, *rest])) if rest else head
