"""The fold, and the snapshots that save it time."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from random import Random

import msgspec
import pytest

from cornhill.journal.frames import START, JournalError
from cornhill.journal.reader import read_frames
from cornhill.journal.snapshots import build_snapshot, newest_snapshot_size, open_snapshots
from tests.journal.histories import (
    OTHER_ID,
    SIMULATED,
    append,
    batch,
    flip,
    opened,
    recovered,
    refusal,
    write,
)
from tests.support.disk import SimulatedDisk


def snapshot_after_each(directory, frames):
    with opened(directory) as journal:
        for _ in range(frames):
            append(journal)
            build_snapshot(directory)
    return sorted(directory.glob("*.snapshot"))


def sequences(directory):
    with open_snapshots(directory) as snapshots:
        return [snapshot.position.sequence for snapshot in snapshots if snapshot.is_intact()]


def random_changes(random):
    changes = []
    for _ in range(random.randrange(4)):
        kind, key = random.choice(["order", "limit"]), random.choice(["", "1", "2", "a b", 'é"\n'])
        put, report = [kind, key, [random.getrandbits(100)]], [kind, None, [0]]
        changes.append(random.choice([put, put, [kind, key], report]))
    return changes


def fold_naively(state, changes):
    for kind, key, *body in changes:
        if not body:
            state.pop((kind, key), None)
        elif key is not None:
            state[kind, key] = body[0]


@pytest.mark.parametrize("seed", range(5))
def test_the_state_equals_a_naive_dict_in_its_order_wherever_snapshots_are_taken(seed):
    random, disk, naive = Random(seed), SimulatedDisk(), {}
    for _ in range(60):
        with opened(SIMULATED, disk) as journal:
            state = [((c.kind, c.key), msgspec.json.decode(c.body)) for c in journal.state()]
            assert state == list(naive.items())
            *commands, closing = [random_changes(random) for _ in range(random.randint(2, 4))]
            journal.append(len(commands), batch(journal.sequence + 1, commands, closing))
        for changes in [*commands, closing]:
            fold_naively(naive, changes)
        if random.random() < 0.3:
            build_snapshot(SIMULATED, disk)


@pytest.mark.usefixtures("anywhere")
def test_a_snapshot_of_many_blocks_holds_every_record(tmp_path):
    with opened(tmp_path) as journal:
        append(journal, 20_000)
    build_snapshot(tmp_path)
    assert recovered(tmp_path) == 20_000


@pytest.mark.usefixtures("anywhere")
def test_two_snapshots_are_kept(tmp_path):
    snapshot_after_each(tmp_path, 4)
    assert sequences(tmp_path) == [4, 3]
    with open_snapshots(tmp_path) as [newest, _]:
        assert newest_snapshot_size(tmp_path) == newest.file.size()


def test_with_nothing_new_no_snapshot_is_written():
    disk = SimulatedDisk()
    write(SIMULATED, 0, disk=disk)
    assert (build_snapshot(SIMULATED, disk), newest_snapshot_size(SIMULATED, disk)) == (START, 0)
    write(SIMULATED, 1, disk=disk)
    position, steps = build_snapshot(SIMULATED, disk), disk.steps
    assert (build_snapshot(SIMULATED, disk), disk.steps) == (position, steps)


@pytest.mark.usefixtures("anywhere")
def test_start_up_counts_the_payload_since_the_snapshot(tmp_path):
    write(tmp_path, 2)
    position = build_snapshot(tmp_path)
    write(tmp_path, 2)
    with opened(tmp_path) as journal:
        tail = b"".join(frame.payload for frame in read_frames(tmp_path, position))
        assert journal.bytes_since_snapshot == len(tail) > 0


def test_a_flipped_bit_anywhere_in_a_snapshot_falls_back_to_the_older(tmp_path):
    _, newest = snapshot_after_each(tmp_path, 2)
    _, last = read_frames(tmp_path)
    for offset in range(newest.stat().st_size):
        flip(newest, offset)
        with opened(tmp_path) as journal:
            assert [bytes(record.body) for record in journal.state()] == [b"1", b"2"]
            assert journal.notes == [f"Skipped the damaged snapshot {newest}."]
            assert journal.bytes_since_snapshot == len(last.payload)
        flip(newest, offset)


@pytest.mark.parametrize("size", [0, 50, 98, 120])
def test_with_both_snapshots_cut_short_the_whole_journal_is_read(tmp_path, size):
    for path in snapshot_after_each(tmp_path, 3):
        os.truncate(path, size)
    assert sequences(tmp_path) == []
    assert recovered(tmp_path) == 3


@pytest.mark.parametrize("new_frames", [0, 1])
def test_a_damaged_snapshot_is_replaced_and_never_displaces_a_good_one(tmp_path, new_frames):
    _, newest = snapshot_after_each(tmp_path, 2)
    flip(newest, 110)
    write(tmp_path, new_frames)
    build_snapshot(tmp_path)
    assert sequences(tmp_path) == [2 + new_frames, 1]
    assert len(list(tmp_path.glob("*.snapshot"))) == 2


def test_a_snapshot_ahead_of_the_journal_refuses(tmp_path):
    write(tmp_path / "now", 1)
    restored = shutil.copytree(tmp_path / "now", tmp_path / "restored")
    [ahead] = snapshot_after_each(tmp_path / "now", 1)
    shutil.copy(ahead, restored)
    assert f"{ahead.name} is at sequence 2, but no such frame" in refusal(restored)


def test_a_snapshot_from_another_journal_refuses(tmp_path):
    write(tmp_path / "ours", 2)
    write(tmp_path / "other", 1, journal_id=OTHER_ID)
    build_snapshot(tmp_path / "other")
    shutil.copy(*(tmp_path / "other").glob("*.snapshot"), tmp_path / "ours")
    assert "belongs to another journal" in refusal(tmp_path / "ours")


def test_a_snapshot_alone_is_a_trace_of_a_journal_so_none_is_created(tmp_path):
    snapshot_after_each(tmp_path, 1)
    (tmp_path / "journal.mark").unlink()
    (tmp_path / "00000001.journal").unlink()
    assert "journal.mark is missing" in refusal(tmp_path)


@pytest.mark.usefixtures("anywhere")
def test_overlapping_builders_take_turns(tmp_path):
    with opened(tmp_path) as journal:
        append(journal, 5000)
    with ThreadPoolExecutor(4) as pool:
        assert {each.sequence for each in pool.map(build_snapshot, [tmp_path] * 4)} == {5000}
    assert sequences(tmp_path) == [5000]


def test_a_builder_may_remove_the_snapshot_that_start_up_is_about_to_read(tmp_path):
    [first] = snapshot_after_each(tmp_path, 1)
    with opened(tmp_path) as journal:
        for _ in range(2):
            append(journal)
            build_snapshot(tmp_path)
        assert not first.exists()
        assert [record.key for record in journal.state()] == ["1"]


def test_a_snapshot_that_fills_the_disk_gives_the_room_back():
    disk = SimulatedDisk()
    write(SIMULATED, 3, disk=disk)
    names = disk.names(SIMULATED)
    disk.room = 120
    with pytest.raises(JournalError, match="No space left"):
        build_snapshot(SIMULATED, disk)
    assert disk.names(SIMULATED) == names
