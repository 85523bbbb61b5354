"""Power loss, kills and disk errors at every step, on the simulated disk."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random

import pytest

from cornhill.journal.frames import JournalError
from cornhill.journal.reader import durable_sequence, read_frames
from cornhill.journal.snapshots import build_snapshot
from tests.journal.histories import MIB, SIMULATED, append, opened, recovered, write
from tests.support.disk import SimulatedDisk


def live_until_failure(disk):
    """Creation, three snapshots and a roll. Returns what was confirmed and attempted."""
    confirmed = attempted = 0
    with suppress(JournalError), opened(SIMULATED, disk) as journal:
        confirmed = attempted = journal.sequence
        for frame, padding in enumerate([0, 0, 900, 0, MIB // 2, 0, 0]):
            attempted += 2
            append(journal, 2, padding)
            confirmed = attempted
            if frame in (1, 4):
                journal.settle()
            if frame in (0, 2, 5):
                build_snapshot(SIMULATED, disk)
    return confirmed, attempted


def crashes():
    """A halted disk for each step of that life, with the sequences it may recover to."""
    whole = SimulatedDisk()
    assert live_until_failure(whole) == (14, 14)
    assert "00000002.journal" in whole.names(SIMULATED)
    for step in range(whole.steps + 1):
        disk = SimulatedDisk()
        disk.halt_at_step = step
        yield disk, live_until_failure(disk)


def test_power_loss_at_any_step_keeps_what_was_confirmed_and_all_or_none_of_the_rest():
    for disk, allowed in crashes():
        for seed in range(3):
            survivor = disk.after_power_loss(Random(f"{disk.steps} {seed}"))
            assert recovered(SIMULATED, survivor) in allowed, (disk.steps, seed)


def test_what_a_restart_finds_after_a_kill_at_any_step_survives_a_power_loss():
    for disk, allowed in crashes():
        restarted = disk.after_kill()
        journal = opened(SIMULATED, restarted).thing
        assert journal.sequence in allowed, disk.steps
        survivor = restarted.after_power_loss(Random(disk.steps))
        assert recovered(SIMULATED, survivor) == journal.sequence, disk.steps


@pytest.mark.parametrize("seed", range(12))
def test_crashes_during_recovery_lose_nothing_confirmed(seed):
    random = Random(seed)
    disk = SimulatedDisk()
    confirmed = 0
    for _ in range(25):
        disk.halt_at_step = random.randrange(20)
        with suppress(JournalError):
            journal = opened(SIMULATED, disk).thing
            assert journal.sequence in (confirmed, confirmed + 1)
            while True:
                confirmed = journal.sequence
                if random.random() < 0.3:
                    journal.settle()
                append(journal, padding=random.randrange(2000))
        disk = disk.after_kill() if random.random() < 0.5 else disk.after_power_loss(random)
    assert recovered(SIMULATED, disk) in (confirmed, confirmed + 1)


def test_a_failed_sync_anywhere_confirms_nothing_false():
    for failing in count():
        disk = SimulatedDisk()
        disk.syncs_until_failure = failing
        allowed = live_until_failure(disk)
        if disk.syncs_until_failure is not None:
            break
        # The restart reads pages that never reached the disk, and builds on them.
        journal = opened(SIMULATED, disk).thing
        assert journal.sequence in allowed, failing
        append(journal)
        survivor = disk.after_power_loss(Random(failing))
        assert recovered(SIMULATED, survivor) == journal.sequence, failing
    assert failing > 20


def test_a_failed_sync_is_never_tried_again():
    disk = SimulatedDisk()
    with opened(SIMULATED, disk) as journal:
        append(journal)
        disk.syncs_until_failure = 0
        with pytest.raises(JournalError, match="Input/output error"):
            append(journal)
        steps = disk.steps
        with pytest.raises(JournalError, match="takes no more frames"):
            append(journal)
        journal.settle()
    assert (disk.steps, journal.sequence, durable_sequence(SIMULATED, disk)) == (steps, 1, 1)


@pytest.mark.parametrize("room", [0, 9000, MIB + 8400, MIB + 9000, 2 * MIB, 3 * MIB, 4 * MIB])
def test_a_full_disk_stops_the_journal_until_there_is_room(room):
    disk = SimulatedDisk()
    disk.room = room
    allowed = live_until_failure(disk)
    assert disk.room == 0
    disk.room = None
    sequence = recovered(SIMULATED, disk)
    assert sequence in allowed
    write(SIMULATED, 1, disk=disk)
    assert recovered(SIMULATED, disk) == sequence + 1


def test_short_writes_are_continued():
    disk = SimulatedDisk()
    with opened(SIMULATED, disk) as journal:
        disk.longest_write = 7
        append(journal, 3)
        build_snapshot(SIMULATED, disk)
        append(journal)
    assert recovered(SIMULATED, disk.after_power_loss(Random(0))) == 4


def test_no_reader_sees_a_frame_while_its_sync_is_open():
    disk = SimulatedDisk()
    with opened(SIMULATED, disk) as journal, ThreadPoolExecutor() as pool:
        append(journal)
        with disk.holding_syncs() as waiting:
            appending = pool.submit(append, journal)
            waiting.wait()
            assert [frame.last for frame in read_frames(SIMULATED, disk=disk)] == [1]
            assert (journal.sequence, appending.done()) == (1, False)
        appending.result()
        assert [frame.last for frame in read_frames(SIMULATED, disk=disk)] == [1, 2]


def test_an_append_is_a_write_a_sync_and_the_mark_which_is_synced_once_a_second():
    disk = SimulatedDisk()
    now_ns = 0
    steps = []
    with opened(SIMULATED, disk, clock_ns=lambda: now_ns) as journal:
        for now_ms in (0, 999, 1000, 1999):
            now_ns, before = now_ms * 1_000_000, disk.steps
            append(journal)
            steps.append(disk.steps - before)
        for _ in range(2):
            before = disk.steps
            journal.settle()
            steps.append(disk.steps - before)
    assert steps == [3, 3, 4, 3, 1, 0]


def test_power_loss_never_takes_the_mark_below_where_it_was_settled():
    disk = SimulatedDisk()
    journal = opened(SIMULATED, disk).thing
    append(journal)
    journal.settle()
    append(journal)
    append(journal)
    marks = {durable_sequence(SIMULATED, disk.after_power_loss(Random(n))) for n in range(30)}
    assert marks == {1, 2, 3}


@pytest.mark.parametrize("settles", [0, 1])
@pytest.mark.parametrize("is_torn", [False, True])
def test_start_up_never_risks_the_only_sound_slot_of_the_mark(settles, is_torn):
    disk = SimulatedDisk()
    journal = opened(SIMULATED, disk).thing
    for _ in range(settles):
        append(journal)
        journal.settle()
    if is_torn:
        disk.room = 170  # a frame and half a slot
    with suppress(JournalError):
        append(journal)
    for step in range(8):
        restarted = disk.after_kill()
        restarted.halt_at_step = step
        with suppress(JournalError):
            opened(SIMULATED, restarted)
        for seed in range(40):
            assert durable_sequence(SIMULATED, restarted.after_power_loss(Random(seed))) >= settles


def test_a_finished_snapshot_survives_a_power_loss():
    disk = SimulatedDisk()
    write(SIMULATED, 1, disk=disk)
    build_snapshot(SIMULATED, disk)
    for seed in range(8):
        with opened(SIMULATED, disk.after_power_loss(Random(seed))) as journal:
            assert (journal.bytes_since_snapshot, journal.notes) == (0, [])
