"""What start-up cuts, what it refuses, and what the audit finds, on real files."""

import os
import re
import shutil
from random import Random

import pytest

from cornhill.journal import frames, stamps
from cornhill.journal.reader import audit_frames, read_frames
from cornhill.journal.snapshots import build_snapshot
from cornhill.journal.stamps import STAMP_SIZE
from cornhill.model.entries import FORMAT
from tests.journal.histories import (
    MIB,
    OTHER_ID,
    append,
    audit_failure,
    batch,
    contents,
    flip,
    opened,
    overwrite,
    recovered,
    refusal,
    write,
    write_three_segments,
)

FIRST, SECOND, THIRD = (f"0000000{number}.journal" for number in (1, 2, 3))
MARK = "journal.mark"


def write_beyond_the_mark(directory, confirmed, beyond):
    """Returns the offset at which each frame starts, and then where the last ends."""
    write(directory, confirmed)
    mark = (directory / MARK).read_bytes()
    write(directory, beyond)
    offsets = [STAMP_SIZE] + [frame.end.offset for frame in read_frames(directory)]
    (directory / MARK).write_bytes(mark)
    return offsets


def test_an_unconfirmed_frame_cut_at_any_byte_is_set_aside(tmp_path):
    _, start, end = write_beyond_the_mark(tmp_path, confirmed=1, beyond=1)
    mark, segment = (tmp_path / MARK).read_bytes(), (tmp_path / FIRST).read_bytes()
    for cut in range(start + 1, end):
        overwrite(tmp_path / MARK, 0, mark)
        overwrite(tmp_path / FIRST, 0, segment[:cut].ljust(end, b"\0"))
        with opened(tmp_path) as journal:
            [aside] = tmp_path.glob("*.torn")
            [note] = journal.notes
            assert f"{FIRST} at byte {start}" in note
            assert aside.name in note
            assert aside.read_bytes() == segment[start:cut].rstrip(b"\0")
            assert journal.sequence == 1
            append(journal)
        aside.unlink()
        assert recovered(tmp_path) == 2


def test_a_file_that_ends_inside_an_unconfirmed_frame_starts(tmp_path):
    _, start, _ = write_beyond_the_mark(tmp_path, confirmed=1, beyond=1)
    os.truncate(tmp_path / FIRST, start + 30)
    write(tmp_path, 2)
    assert recovered(tmp_path) == 3


@pytest.mark.parametrize("gap", [0, 5000])
def test_junk_after_the_last_frame_fails_the_audit_until_start_up_sets_it_aside(tmp_path, gap):
    *_, end = write_beyond_the_mark(tmp_path, confirmed=1, beyond=1)
    overwrite(tmp_path / FIRST, end + gap, frames.MAGIC + Random(gap).randbytes(3000))
    assert re.search(f"{FIRST} .* at byte {end}.*sets them aside", audit_failure(tmp_path))
    assert recovered(tmp_path) == 2
    with opened(tmp_path) as journal:
        assert journal.notes == []


def test_intact_frames_beyond_the_mark_are_audited_at_once_and_read_after_start_up(tmp_path):
    write_beyond_the_mark(tmp_path, confirmed=1, beyond=2)
    assert [frame.last for frame in audit_frames(tmp_path)] == [1, 2, 3]
    assert [frame.last for frame in read_frames(tmp_path)] == [1]
    with opened(tmp_path):
        assert [frame.last for frame in read_frames(tmp_path)] == [1, 2, 3]


def test_the_audit_ignores_what_lies_beyond_the_mark_of_a_running_writer(tmp_path):
    with opened(tmp_path) as journal:
        append(journal)
        overwrite(tmp_path / FIRST, 5000, b"half a frame")
        assert [frame.last for frame in audit_frames(tmp_path)] == [1]


def test_a_bad_frame_before_a_whole_one_refuses_even_beyond_the_mark(tmp_path):
    _, bad, whole, _ = write_beyond_the_mark(tmp_path, confirmed=1, beyond=2)
    flip(tmp_path / FIRST, bad + 40)
    assert re.search(f"{FIRST} is damaged at byte {bad}.*at byte {whole}", refusal(tmp_path))


def test_a_bad_frame_before_a_later_segment_refuses_even_beyond_the_mark(tmp_path):
    write(tmp_path, 1)
    mark = (tmp_path / MARK).read_bytes()
    write(tmp_path, 2, padding=MIB)
    (tmp_path / MARK).write_bytes(mark)
    flip(tmp_path / FIRST, 5000)
    assert "a later segment exists" in refusal(tmp_path)


def test_a_flipped_bit_anywhere_in_confirmed_data_is_named_by_file_and_offset(tmp_path):
    starts = [0, *write_beyond_the_mark(tmp_path, confirmed=2, beyond=0)]
    for offset in range(starts[-1]):
        flip(tmp_path / FIRST, offset)
        place = f"{FIRST} is damaged at byte {max(s for s in starts if s <= offset)}:"
        assert place in refusal(tmp_path)
        assert place in audit_failure(tmp_path)
        flip(tmp_path / FIRST, offset)
    assert recovered(tmp_path) == 2


def test_start_up_does_not_read_history_before_the_snapshot_but_the_audit_does(tmp_path):
    write_three_segments(tmp_path)
    build_snapshot(tmp_path)
    flip(tmp_path / SECOND, 5000)
    with opened(tmp_path) as journal:
        assert (journal.sequence, len(list(journal.state()))) == (7, 7)
    assert f"{SECOND} is damaged at byte {STAMP_SIZE}:" in audit_failure(tmp_path)


def test_a_whole_frame_of_another_history_breaks_the_chain(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    _, start, end, _ = write_beyond_the_mark(ours, confirmed=3, beyond=0)
    write(theirs, 3, journal_id=OTHER_ID)
    overwrite(ours / FIRST, start, (theirs / FIRST).read_bytes()[start:end])
    assert f"{FIRST} is damaged at byte {start}:" in refusal(ours)


@pytest.mark.parametrize("has_snapshot", [False, True])
def test_a_mark_from_a_copy_that_went_another_way_refuses(tmp_path, has_snapshot):
    ours, copy = tmp_path / "ours", tmp_path / "copy"
    write(ours, 2)
    if has_snapshot:
        build_snapshot(ours)
    write(copy, 1, padding=1)
    shutil.copy(copy / MARK, ours)
    assert MARK in refusal(ours)


def test_an_old_segment_from_a_copy_that_went_another_way_refuses(tmp_path):
    ours, copy = tmp_path / "ours", tmp_path / "copy"
    write(ours, 2, padding=MIB)
    build_snapshot(ours)
    with opened(copy) as journal:
        journal.append(1, batch(1, [[["number", "1", 7]]], padding=MIB))
    shutil.copy(copy / FIRST, ours)
    assert re.search(f"{FIRST} is damaged .* follows another frame", refusal(ours))


def test_a_reader_names_the_segment_that_lost_its_last_frame(tmp_path):
    write_three_segments(tmp_path)
    end = next(read_frames(tmp_path)).end
    os.truncate(tmp_path / FIRST, end.offset)
    with pytest.raises(frames.JournalError, match=f"{FIRST} is damaged at byte {end.offset}:"):
        list(read_frames(tmp_path))


def swap(directory, _):
    (directory / FIRST).rename(directory / "swapped")
    (directory / SECOND).rename(directory / FIRST)
    (directory / "swapped").rename(directory / SECOND)


def delete(*names):
    return lambda directory, _: [(directory / name).unlink() for name in names]


def truncate(name, size):
    return lambda directory, _: os.truncate(directory / name, size)


def take_foreign(name):
    return lambda directory, foreign: shutil.copy(foreign / name, directory)


def add_stray(directory, _):
    shutil.copy(directory / FIRST, directory / "copy.journal")


MISHAPS = {
    "first deleted": (delete(FIRST), FIRST),
    "middle deleted": (delete(SECOND), SECOND),
    "last deleted": (delete(THIRD), THIRD),
    "all deleted": (delete(FIRST, SECOND, THIRD), FIRST),
    "mark deleted": (delete(MARK), MARK),
    "swapped": (swap, FIRST),
    "old one truncated": (truncate(FIRST, MIB), f"{FIRST} is damaged at byte {MIB}"),
    "old one extended": (truncate(FIRST, 2 * MIB), FIRST),
    "last truncated": (truncate(THIRD, 5000), THIRD),
    "last cut to its header": (truncate(THIRD, STAMP_SIZE), THIRD),
    "last emptied": (truncate(THIRD, 0), THIRD),
    "mark emptied": (truncate(MARK, 0), MARK),
    "foreign segment": (take_foreign(SECOND), SECOND),
    "foreign mark": (take_foreign(MARK), MARK),
    "stray segment": (add_stray, "no segment"),
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("originals")
    write_three_segments(root / "foreign", OTHER_ID)
    write_three_segments(root / "plain")
    shutil.copytree(root / "plain", root / "snapshotted")
    build_snapshot(root / "snapshotted")
    return root


@pytest.mark.parametrize("original", ["plain", "snapshotted"])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_shorter_or_mixed_journal_never_opens(tmp_path, originals, original, mishap):
    directory = shutil.copytree(originals / original, tmp_path / "data")
    happen, named = MISHAPS[mishap]
    happen(directory, originals / "foreign")
    assert named in refusal(directory)
    assert named in audit_failure(directory)
    shutil.rmtree(directory)


@pytest.mark.parametrize("slot_offset", [0, 4096])
def test_one_damaged_slot_of_the_mark_loses_nothing(tmp_path, slot_offset):
    write(tmp_path, 3)
    flip(tmp_path / MARK, slot_offset + 50)
    assert recovered(tmp_path) == 3


@pytest.mark.parametrize("module", [frames, stamps])
def test_a_newer_format_refuses(tmp_path, monkeypatch, module):
    with monkeypatch.context() as newer_release:
        newer_release.setattr(module, "FORMAT", FORMAT + 1)
        newer_release.setattr(frames, "FORMAT", FORMAT + 1)
        write(tmp_path, 1)
    assert f"has format {FORMAT + 1} at byte" in refusal(tmp_path)


def test_reading_and_auditing_change_no_file(tmp_path):
    write_beyond_the_mark(tmp_path, confirmed=1, beyond=1)
    before = contents(tmp_path)
    assert (len(list(read_frames(tmp_path))), len(list(audit_frames(tmp_path)))) == (1, 2)
    assert contents(tmp_path) == before
