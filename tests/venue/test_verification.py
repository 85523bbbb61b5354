"""`verify` catches a journal whose chain is whole but whose content is not the core's."""

import json
from contextlib import closing

import pytest

from cornhill.core.engine import Engine
from cornhill.journal import frames
from cornhill.journal.snapshots import build_snapshot
from cornhill.journal.writer import FileJournal
from cornhill.model.codec import encode_batch, encode_entry
from cornhill.model.entries import RULES
from cornhill.model.errors import CornhillError
from cornhill.venue.verification import verify
from tests.support.random_commands import random_entries
from tests.support.server import cornhill

FRAME_SIZE = 50
OTHER = RULES + 1
FORGED = 2
"""The frame that a forgery changes."""


def write(directory, forge=lambda entries, closing: None, rules=(RULES,) * 4):
    """Write a frame under each of `rules`, with every checksum and digest right."""
    engine, entries = Engine(), random_entries(seed=0, count=FRAME_SIZE * len(rules))
    journal = FileJournal.open(directory, lambda: bytes(32))
    with closing(journal), pytest.MonkeyPatch.context() as patch:
        for number, frame_rules in enumerate(rules):
            batch = [next(entries) for _ in range(FRAME_SIZE)]
            for entry in batch:
                engine.apply(entry.command, entry.time_ns)
            payload = encode_batch([encode_entry(*entry) for entry in batch], [engine.counters()])
            document = json.loads(payload)
            if number == FORGED:
                forge(*document)
            patch.setattr(frames, "RULES", frame_rules)
            journal.append(FRAME_SIZE, json.dumps(document, separators=(",", ":")).encode())


def changes(entries, kind):
    return [change for *_, changes in entries for change in changes if change[0] == kind]


def mint(entries, closing):
    changes(entries, "balance")[0][2][2] += 1


def mint_in_the_closing_records(entries, closing):
    closing.append(["balance", "7/ETH", ["7", "ETH", 10**18, 0]])


def delete_a_balance(entries, closing):
    entries[-1][-1].append(changes(entries, "balance")[-1][:2])


def misfile_an_order(entries, closing):
    changes(entries, "order")[-1][1] = None


def change_a_price(entries, closing):
    changes(entries, "trade")[0][2][3] += 2


def change_a_time(entries, closing):
    entries[3][1] = 0


def drop_a_command(entries, closing):
    del entries[7]


def drop_the_last_command(entries, closing):
    entries.pop()


def rewind_the_order_ids(entries, closing):
    closing[0][2]["order_id"] -= 1


def invent_a_kind(entries, closing):
    entries[0][2] = "gift"


FAULTS_UNDER_ANY_RULES = [
    (mint, "creates or destroys"),
    (mint_in_the_closing_records, "must close with its counters"),
    (delete_a_balance, "creates or destroys"),
    (misfile_an_order, "is stored under None"),
    (drop_a_command, "command 108 is missing"),
    (drop_the_last_command, "does not end with command 150"),
    (invent_a_kind, "what follows command 100 cannot be read"),
]
FAULTS_THAT_NEED_THE_RULES = [
    (change_a_price, "gives other events"),
    (change_a_time, "time never goes back"),
    (rewind_the_order_ids, "counters are wrong"),
]


@pytest.mark.parametrize(
    ("rules", "forge", "fault"),
    [(RULES, *case) for case in FAULTS_UNDER_ANY_RULES + FAULTS_THAT_NEED_THE_RULES]
    + [(OTHER, *case) for case in FAULTS_UNDER_ANY_RULES],
)
def test_a_forgery_with_a_valid_chain_is_named_by_file_and_offset(tmp_path, rules, forge, fault):
    write(tmp_path, forge, [rules] * 4)
    with pytest.raises(CornhillError, match=rf"00000001.journal at byte \d+: .*{fault}"):
        verify(tmp_path)


def test_the_command_fails_on_a_forgery_with_one_line(tmp_path):
    write(tmp_path / "forged", change_a_price)
    done = cornhill("verify", "--data", tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "gives other events" in done.stderr


def test_spans_of_other_rules_are_named_and_the_rest_still_replays(tmp_path):
    write(tmp_path, rules=[OTHER, OTHER, RULES, OTHER, OTHER + 1, RULES])
    assert verify(tmp_path) == (
        "300 commands are whole and conserve money; 100 replay. "
        f"Not run again, since this release has rules {RULES}: commands 1 to 100 (rules {OTHER}), "
        f"151 to 200 (rules {OTHER}), 201 to 250 (rules {OTHER + 1})"
    )


def test_a_damaged_snapshot_is_named_and_is_no_failure(tmp_path):
    write(tmp_path)
    build_snapshot(tmp_path)
    assert "snapshot" not in verify(tmp_path).replace(str(tmp_path), "")
    [path] = tmp_path.glob("*.snapshot")
    path.write_bytes(path.read_bytes().replace(b"balance", b"balancf", 1))
    assert f"{path} is damaged" in verify(tmp_path)
