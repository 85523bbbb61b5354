"""Journals to test with. Command n puts the record `n`, so the state shows what survived."""

import os
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest

from cornhill.journal.disk import OS_DISK
from cornhill.journal.frames import JournalError
from cornhill.journal.location import URL_VARIABLE
from cornhill.journal.postgres.writer import PostgresJournal
from cornhill.journal.reader import audit_frames
from cornhill.journal.writer import FileJournal

ID = bytes(range(32))
OTHER_ID = bytes(range(1, 33))
SIMULATED = Path("/simulated/data")
MIB = 1 << 20


def opened(directory, disk=OS_DISK, journal_id=ID, clock_ns=lambda: 0):
    """Ready to append: in PostgreSQL if the variable names a database, and otherwise in files."""
    if URL_VARIABLE in os.environ:
        return _leased(PostgresJournal.open(directory, lambda: journal_id))
    return closing(FileJournal.open(directory, lambda: journal_id, disk, clock_ns))


@contextmanager
def _leased(journal):
    with closing(journal):
        assert journal.lease.claim("http://test")
        yield journal
        journal.lease.pass_to(None)


def batch(first, changes_by_command, closing=(), padding=0):
    entries = [
        [sequence, 0, "test", "x" * padding, changes]
        for sequence, changes in enumerate(changes_by_command, start=first)
    ]
    return msgspec.json.encode([entries, closing])


def append(journal, count=1, padding=0):
    first = journal.sequence + 1
    changes = [[["number", str(n), n]] for n in range(first, first + count)]
    journal.append(count, batch(first, changes, padding=padding))


def write(directory, frames, padding=0, disk=OS_DISK, journal_id=ID):
    with opened(directory, disk, journal_id) as journal:
        for _ in range(frames):
            append(journal, padding=padding)


def write_three_segments(directory, journal_id=ID):
    """Commands 1 and 2, then 3 to 6, then 7."""
    write(directory, 7, padding=600_000, journal_id=journal_id)


def recovered(directory, disk=OS_DISK):
    """The sequence at which the journal opens, having checked that it holds each command once."""
    with opened(directory, disk) as journal:
        numbers = [int(bytes(record.body)) for record in journal.state()]
        assert numbers == list(range(1, journal.sequence + 1))
    audited = [
        n for frame in audit_frames(directory, disk) for n in range(frame.first, frame.last + 1)
    ]
    assert audited == numbers
    return journal.sequence


def refusal(directory):
    """Why start-up refuses, having checked that it changed no file."""
    before = contents(directory)
    with pytest.raises(JournalError) as error:
        opened(directory)
    assert contents(directory) == before
    return str(error.value)


def audit_failure(directory):
    with pytest.raises(JournalError) as error:
        list(audit_frames(directory))
    return str(error.value)


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def flip(path, offset):
    with path.open("rb") as file:
        file.seek(offset)
        byte = file.read(1)[0]
    overwrite(path, offset, bytes([byte ^ 1 << offset % 8]))
