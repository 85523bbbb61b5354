"""Creating, locking, appending and tailing, on real files."""

import fcntl
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from cornhill.journal.frames import START, JournalError, Position
from cornhill.journal.reader import audit_frames, durable_sequence, journal_id, read_frames
from cornhill.journal.snapshots import build_snapshot
from cornhill.journal.stamps import STAMP_SIZE
from cornhill.model.entries import RULES
from tests.journal.histories import (
    ID,
    MIB,
    OTHER_ID,
    append,
    batch,
    contents,
    opened,
    recovered,
    write,
    write_three_segments,
)


@pytest.mark.usefixtures("anywhere")
def test_a_frame_is_read_back_as_it_was_written(tmp_path):
    payload = batch(1, [[], [], []])
    with opened(tmp_path) as journal:
        journal.append(3, payload)
        [frame] = read_frames(tmp_path)
        assert (journal.sequence, durable_sequence(tmp_path)) == (3, 3)
    assert (frame.first, frame.last, frame.rules, frame.payload) == (1, 3, RULES, payload)
    in_files = f"{tmp_path / '00000001.journal'} at byte {STAMP_SIZE}"
    assert frame.where in (in_files, f"PostgreSQL's frame 1 of {tmp_path.name}")


@pytest.mark.usefixtures("anywhere")
def test_a_journal_is_created_once_and_keeps_its_id(tmp_path):
    (tmp_path / "master.key").write_bytes(b"not a trace of a journal")
    write(tmp_path, 0)
    with opened(tmp_path, journal_id=OTHER_ID) as journal:
        assert (journal.id, journal_id(tmp_path)) == (ID, ID)


def test_only_the_owner_can_read_the_files(tmp_path):
    write_three_segments(tmp_path)
    build_snapshot(tmp_path)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_a_second_process_is_refused_and_writes_nothing(tmp_path):
    script = (
        "import sys, pathlib; from cornhill.journal.writer import FileJournal; "
        "FileJournal.open(pathlib.Path(sys.argv[1]), lambda: bytes(32))"
    )
    with opened(tmp_path) as journal:
        append(journal)
        before = contents(tmp_path)
        second = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True)
        assert b"is in use by another process" in second.stderr
        assert contents(tmp_path) == before
    assert recovered(tmp_path) == 1


def test_an_audit_that_is_looking_for_a_writer_does_not_keep_one_from_starting(tmp_path):
    looking = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(looking, fcntl.LOCK_SH)
    threading.Timer(0.05, os.close, [looking]).start()
    assert recovered(tmp_path) == 0


@pytest.mark.usefixtures("anywhere")
def test_a_closed_journal_takes_no_frame(tmp_path):
    with opened(tmp_path) as journal:
        append(journal)
    with pytest.raises(JournalError, match="it was closed"):
        append(journal)


def test_segments_double_and_the_frame_that_fills_one_extends_it(tmp_path):
    write_three_segments(tmp_path)
    ends = [frame.end for frame in read_frames(tmp_path)]
    assert [end.segment for end in ends] == [1, 1, 2, 2, 2, 2, 3]
    sizes = [path.stat().st_size for path in sorted(tmp_path.glob("*.journal"))]
    assert sizes == [ends[1].offset, ends[5].offset, 4 * MIB]


@pytest.mark.usefixtures("anywhere")
def test_a_frame_may_be_larger_than_a_segment(tmp_path):
    write(tmp_path, 1, padding=3 * MIB)
    write(tmp_path, 1)
    assert recovered(tmp_path) == 2


@pytest.mark.usefixtures("anywhere")
def test_reading_resumes_from_any_stored_position(tmp_path):
    write_three_segments(tmp_path)
    for position in [START, *(frame.end for frame in read_frames(tmp_path))]:
        stored = msgspec.json.decode(msgspec.json.encode(position), type=Position)
        rest = [frame.first for frame in read_frames(tmp_path, stored)]
        assert rest == list(range(position.sequence + 1, 8))


@pytest.mark.usefixtures("anywhere")
def test_reading_ends_at_the_mark_as_it_was_at_the_call(tmp_path):
    with opened(tmp_path) as journal:
        append(journal)
        frames = read_frames(tmp_path)
        append(journal)
        assert [frame.last for frame in frames] == [1]


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize(("frames", "other_id"), [(3, ID), (2, OTHER_ID), (1, OTHER_ID)])
def test_a_position_ahead_of_the_journal_or_from_another_is_refused(tmp_path, frames, other_id):
    write(tmp_path / "ours", 2)
    write(tmp_path / "other", frames, journal_id=other_id)
    *_, last = read_frames(tmp_path / "other")
    with pytest.raises(JournalError, match="ahead of this journal or from another"):
        read_frames(tmp_path / "ours", last.end)


@pytest.mark.usefixtures("anywhere")
def test_readers_beside_a_writer_see_every_frame_once_across_segments(tmp_path):
    def write_frames():
        for number in range(400):
            append(journal, padding=10_000)
            if number % 7 == 0:
                journal.settle()

    seen, position = [], START
    with opened(tmp_path) as journal, ThreadPoolExecutor() as pool:
        writing = pool.submit(write_frames)
        is_last_round = False
        while not is_last_round:
            is_last_round = writing.done()
            for frame in read_frames(tmp_path, position):
                seen.append(frame.first)
                position = frame.end
            assert len(list(audit_frames(tmp_path))) >= position.sequence
            assert build_snapshot(tmp_path).sequence >= position.sequence
        writing.result()
    assert (seen, position.segment) == (list(range(1, 401)), 3)
    assert recovered(tmp_path) == 400
