"""Frames keep their digests and positions in the archive, in a copy and through a move."""

import gzip
import shutil

import pytest

from cornhill.journal.copying import archive_journal, copy_journal
from cornhill.journal.frames import JournalError
from cornhill.journal.location import URL_VARIABLE
from cornhill.journal.postgres.moving import move_to_files, move_to_postgres
from cornhill.journal.reader import audit_frames, read_frames
from cornhill.journal.snapshots import build_snapshot, newest_snapshot_size
from tests.journal.histories import (
    MIB,
    OTHER_ID,
    audit_failure,
    contents,
    flip,
    opened,
    recovered,
    refusal,
    write,
    write_three_segments,
)


def quietly(_):
    pass


def frames(directory):
    return [(frame.whole, frame.end) for frame in audit_frames(directory)]


def segments(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.journal")}


@pytest.fixture
def files(tmp_path):
    """Three segments, and a snapshot in the last."""
    write_three_segments(tmp_path / "test")
    build_snapshot(tmp_path / "test")
    return tmp_path / "test"


@pytest.fixture
def archived(files):
    assert archive_journal(files, quietly) == 2
    return files


def test_archived_segments_are_plain_gzip_and_read_as_before(files):
    before, plain = frames(files), segments(files)
    assert [archive_journal(files, quietly) for _ in range(2)] == [2, 0]
    assert list(segments(files)) == ["00000003.journal"]
    first = files / "archive/00000001.journal.gz"
    assert gzip.decompress(first.read_bytes()) == plain["00000001.journal"]
    assert frames(files) == before
    for done, (_, end) in enumerate(before, start=1):
        assert [frame.first for frame in read_frames(files, end)] == list(range(done + 1, 8))
    assert recovered(files) == 7


def test_segments_that_start_up_may_need_stay(tmp_path):
    write(tmp_path, 3, padding=600_000)
    assert archive_journal(tmp_path, quietly) == 0
    build_snapshot(tmp_path)
    write(tmp_path, 4, padding=600_000)
    build_snapshot(tmp_path)
    assert archive_journal(tmp_path, quietly) == 1


def test_a_reader_goes_on_while_its_segments_are_archived(files):
    reading = read_frames(files)
    first = next(reading)
    archive_journal(files, quietly)
    assert [frame.first for frame in (first, *reading)] == list(range(1, 8))


def test_a_missing_archive_refuses(archived):
    (archived / "archive/00000002.journal.gz").unlink()
    assert "00000002.journal is missing" in refusal(archived)


@pytest.mark.parametrize("offset", [0, 40, 700, -7, -2])
def test_the_audit_names_a_damaged_archive(archived, offset):
    path = archived / "archive/00000001.journal.gz"
    flip(path, offset % path.stat().st_size)
    assert "00000001.journal" in audit_failure(archived)


def test_a_copy_takes_the_archive_along(archived, tmp_path):
    (tmp_path / "copy").mkdir()
    assert copy_journal(archived, tmp_path / "copy", quietly) == 7
    assert frames(tmp_path / "copy") == frames(archived)


def test_a_copy_from_postgres_is_the_files_that_the_same_frames_make(files, database, monkeypatch):
    node, copy = files.with_name("node"), files.with_name("copy")
    write_three_segments(node)
    build_snapshot(node)
    copy.mkdir()
    assert copy_journal(node, copy, quietly) == 7
    monkeypatch.delenv(URL_VARIABLE)
    assert segments(copy) == segments(files)
    assert (recovered(copy), newest_snapshot_size(copy)) == (7, newest_snapshot_size(files))


def test_a_large_frame_moves_to_postgres(tmp_path, request):
    write(tmp_path, 1, padding=2 * MIB)
    before = frames(tmp_path)
    request.getfixturevalue("database")
    move_to_postgres(tmp_path, quietly)
    assert frames(tmp_path) == before


def test_a_journal_moves_there_and_back_and_there_again(archived, primary, database, monkeypatch):
    before = frames(archived)
    assert move_to_postgres(archived, quietly) == 7
    assert (frames(archived), segments(archived)) == (before, {})
    with opened(archived) as journal:
        assert journal.bytes_since_snapshot == 0
    write(archived, 1)
    assert move_to_files(archived, quietly) == 8
    with pytest.raises(JournalError, match="moved out of PostgreSQL"):
        opened(archived.parent / "another node" / "test")
    with monkeypatch.context() as patch:
        patch.delenv(URL_VARIABLE)
        write(archived, 1)
    assert move_to_postgres(archived, quietly) == recovered(archived) == 9


@pytest.fixture
def pruned(archived, primary, database):
    """The same frames and snapshot in PostgreSQL, and then archived from it."""
    node = archived.parent / "node/test"
    write_three_segments(node)
    assert archive_journal(node, quietly) == 0
    build_snapshot(node)
    assert [archive_journal(node, quietly) for _ in range(2)] == [2, 0]
    assert primary.as_admin("SELECT first FROM journal_frames", database) == [(7,)]
    return node


def test_frames_leave_postgres_for_the_same_archive_that_files_make(pruned, archived):
    assert contents(pruned / "archive") == contents(archived / "archive")
    before = frames(archived)
    assert frames(pruned) == before
    for done, (_, end) in enumerate(before, start=1):
        assert [frame.first for frame in read_frames(pruned, end)] == list(range(done + 1, 8))
    assert move_to_files(pruned, quietly) == move_to_postgres(pruned, quietly) == 7
    assert frames(pruned) == before


def test_a_reader_goes_on_while_its_frames_are_archived(tmp_path, primary, database):
    write(tmp_path, 3, padding=2 * MIB)
    build_snapshot(tmp_path)
    reading = read_frames(tmp_path)
    first = next(reading)
    assert archive_journal(tmp_path, quietly) == 2
    assert [frame.first for frame in (first, *reading)] == [1, 2, 3]
    assert primary.as_admin("SELECT DISTINCT first FROM journal_parts", database) == [(3,)]


def test_a_node_without_the_archive_runs_but_neither_audits_archives_nor_moves(pruned, tmp_path):
    other = tmp_path / "other/test"
    write(other, 7, padding=600_000)
    build_snapshot(other)
    write(other, 1)
    build_snapshot(other)
    for step in (archive_journal, move_to_files, lambda *_: frames(other)):
        with pytest.raises(JournalError, match="If another node archived it"):
            step(other, quietly)
    (other / "archive").symlink_to(pruned / "archive")
    assert archive_journal(other, quietly) == 1
    assert recovered(other) == recovered(pruned) == 15


def test_a_journal_that_a_node_runs_does_not_move(tmp_path, database):
    write(tmp_path / "a/test", 1)
    with opened(tmp_path / "b/test"), pytest.raises(JournalError, match="Stop every node"):
        move_to_files(tmp_path / "a/test", quietly)


def test_a_move_never_overwrites_a_journal(files, tmp_path, request):
    stale = shutil.copytree(files, tmp_path / "stale/test")
    write(tmp_path / "other/test", 1, journal_id=OTHER_ID)
    request.getfixturevalue("database")
    move_to_postgres(files, quietly)
    write(files, 1)
    with pytest.raises(JournalError, match="ahead of this journal"):
        move_to_postgres(stale, quietly)
    with pytest.raises(JournalError, match="does not hold this directory's journal"):
        move_to_postgres(tmp_path / "other/test", quietly)
    assert recovered(files) == 8
