"""What only the journal in PostgreSQL has: the lease, lost replies, standbys and row security."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest

from cornhill.journal.frames import Deposed, JournalError, JournalUnreachable
from cornhill.journal.location import URL_VARIABLE
from cornhill.journal.postgres import witness, writer
from cornhill.journal.postgres.database import Database
from cornhill.journal.postgres.lease import Follower
from cornhill.journal.postgres.moving import move_to_postgres
from cornhill.journal.postgres.parts import PART_SIZE
from cornhill.journal.postgres.writer import PostgresJournal
from cornhill.journal.reader import durable_sequence
from cornhill.journal.snapshots import build_snapshot
from cornhill.venue.verification import verify
from tests.journal.histories import (
    ID,
    MIB,
    append,
    audit_failure,
    opened,
    recovered,
    refusal,
    write,
)
from tests.support.databases import Cable
from tests.support.rigs import wait_until
from tests.support.store import Trading, catch_up


@pytest.fixture
def node(tmp_path, database):
    """Opens the environment `test` from a directory of its own."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(
            closing(PostgresJournal.open(tmp_path / name / "test", lambda: ID))
        )


@pytest.fixture
def sql(primary, database):
    return lambda statement: primary.as_admin(statement, database)


@pytest.fixture
def cable(primary, database, monkeypatch):
    with closing(Cable(primary.port)) as cable:
        monkeypatch.setenv(URL_VARIABLE, primary.url(database, port=cable.port))
        yield cable


def leading(journal):
    assert journal.lease.claim("http://node")
    return journal


def firsts(journal):
    return [frame.first for frame in journal.follow()[0]]


def patiently(journal):
    with suppress(JournalUnreachable):
        return firsts(journal) or ["nothing"]


def test_a_lease_cannot_be_claimed_until_it_ends(node, sql):
    first, second = leading(node("a")), node("b")
    assert (second.lease.claim("http://b"), first.lease.renew()) == (False, True)
    sql("UPDATE journals SET expires = now()")
    assert (second.lease.claim("http://b"), first.lease.renew()) == (True, False)
    assert first.lease.look().url == "http://b"


def test_a_lease_that_is_passed_on_is_only_its_successors(node):
    first, second, third = leading(node("a")), node("b"), node("c")
    second.lease.offer("http://b", leads=0)
    third.lease.offer("http://c", leads=1)
    [successor, _] = first.lease.followers()
    assert successor == Follower(second.lease.node, "http://b")
    first.lease.pass_to(successor)
    assert [each.lease.claim("http://x") for each in (first, third, second)] == [False, False, True]


def test_a_deposed_leader_adds_nothing_even_before_its_successor_has(node, sql):
    old, new = leading(node("a")), node("b")
    append(old)
    sql("UPDATE journals SET expires = now()")
    leading(new)
    with pytest.raises(Deposed):
        append(old, padding=1)
    assert firsts(new) == [1]
    append(new)
    with pytest.raises(JournalError, match="takes no more frames"):
        append(old)


def test_a_leader_that_has_not_caught_up_adds_nothing(node):
    old, new = leading(node("a")), node("b")
    append(old, count=2)
    old.lease.pass_to(None)
    with pytest.raises(Deposed):
        append(leading(new))


def test_a_claim_waits_for_the_append_in_progress_and_then_finds_it(node, primary, database, sql):
    old, new = leading(node("a")), node("b")
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with psycopg.connect(primary.url(database, "admin")) as rival, ThreadPoolExecutor() as pool:
        sql("UPDATE journals SET expires = now()")
        rival.execute("INSERT INTO journal_frames VALUES ('test', 1, 1, 1, 1, '', '', 1, 1)")
        appending = pool.submit(append, old)
        wait_until(lambda: sql(waiting) == [(1,)])
        claiming = pool.submit(leading, new)
        wait_until(lambda: sql(waiting) == [(2,)])
        rival.rollback()
        appending.result()
        assert firsts(claiming.result()) == [1]


def test_a_commit_whose_reply_is_lost_is_found_and_not_doubled(cable, tmp_path):
    with opened(tmp_path) as journal:
        cable.lose_reply(b"xxxxxxxx")
        append(journal, padding=8)
        append(journal)
    assert (cable.lost, recovered(tmp_path)) == (1, 2)


def test_a_lost_reply_is_resolved_even_once_another_node_leads(cable, node, sql, monkeypatch):
    old, new = leading(node("a")), node("b")

    def take_over(_):
        sql("UPDATE journals SET expires = now()")
        assert firsts(leading(new)) == [1]
        append(new)

    monkeypatch.setattr(writer.time, "sleep", take_over)
    cable.lose_reply(b"xxxxxxxx")
    append(old, padding=8)
    with pytest.raises(Deposed):
        append(old, padding=1)


def test_an_append_that_cannot_be_resolved_is_never_confirmed(node, primary, monkeypatch):
    monkeypatch.setattr(writer, "RESOLVE_SECONDS", 0.2)
    journal = leading(node("a"))
    with primary.stopped(), pytest.raises(JournalUnreachable) as error:
        append(journal)
    assert "correct-horse" not in str(error.value)


def test_nobody_sees_a_frame_that_only_the_primary_has(node, primary, sql, monkeypatch):
    monkeypatch.setattr(writer, "RESOLVE_SECONDS", 60)
    leader, follower = leading(node("a")), node("b")
    with primary.with_standby() as standby, ThreadPoolExecutor() as pool:
        with standby.stopped():
            appending = pool.submit(append, leader)
            [backend] = wait_until(primary.waiting_for_standby)
            sql(f"SELECT pg_cancel_backend({backend})")  # its commit now shows, and "succeeds"
            wait_until(lambda: sql("SELECT count(*) FROM journal_frames") == [(1,)])
            following = pool.submit(wait_until, lambda: patiently(follower))
            wait_until(lambda: len(set(primary.waiting_for_standby()) - {backend}) >= 2)
            assert (appending.done(), following.done()) == (False, False)
        appending.result()
        assert following.result() == [1]


def test_a_database_that_has_lost_a_commit_is_neither_followed_nor_added_to(node, sql):
    leader, follower = leading(node("a")), node("b")
    append(leader)
    append(leader)
    assert firsts(follower) == [1, 2]
    sql("DELETE FROM journal_frames WHERE first = 2")
    for step in (follower.follow, lambda: append(leader)):
        with pytest.raises(JournalError, match="has lost commits"):
            step()


@pytest.mark.parametrize("name", ["leader", "follower"])
def test_a_node_that_has_seen_a_lost_frame_refuses_until_the_loss_is_accepted(tmp_path, sql, name):
    directory = tmp_path / name / "test"
    with closing(PostgresJournal.open(tmp_path / "follower/test", lambda: ID)) as follower:
        write(tmp_path / "leader/test", 3)
        assert firsts(follower) == [1, 2, 3]
    sql("DELETE FROM journal_frames WHERE first = 3")
    assert "has seen command 3" in audit_failure(directory)
    assert f"delete {directory / 'journal.seen'}" in refusal(directory)
    (directory / "journal.seen").unlink()
    assert recovered(directory) == 2


def test_a_node_notes_what_it_has_seen_as_it_goes(node, tmp_path, sql, monkeypatch):
    monkeypatch.setattr(witness, "_EVERY_SECONDS", 0)
    leader, follower = leading(node("a")), node("b")
    append(leader)
    assert firsts(follower) == [1]
    sql("DELETE FROM journal_frames")
    for name in "ab":
        assert "has seen command 1" in audit_failure(tmp_path / name / "test")


def test_a_frame_too_large_for_one_statement_is_stored_and_read_in_parts(node, monkeypatch):
    """The link is so slow that a statement with two parts' worth would time out."""
    run = Database.run

    def slowly(database, statement, *values):
        _require_light([values])
        return _require_light(run(database, statement, *values))

    monkeypatch.setattr(Database, "run", slowly)
    monkeypatch.setattr(writer, "RESOLVE_SECONDS", 0)
    leader, follower = leading(node("a")), node("b")
    payload = random.Random(1).randbytes(3 * MIB + 1)
    leader.append(1, payload)
    assert [frame.payload for frame in follower.follow()[0]] == [payload]


def _require_light(rows):
    cells = [cell for row in rows for cell in row if isinstance(cell, bytes | memoryview)]
    if sum(map(len, cells)) > 2 * MIB:
        raise JournalUnreachable("timed out")
    return rows


def test_a_frame_whose_parts_were_lost_on_the_way_is_not_added(node, sql, monkeypatch):
    journal = leading(node("a"))
    sql("CREATE RULE lose AS ON INSERT TO journal_parts WHERE NEW.number = 2 DO INSTEAD NOTHING")
    monkeypatch.setattr(writer, "ADD_PART", writer.ADD_PART.replace("ON CONFLICT DO NOTHING", ""))
    with pytest.raises(Deposed):
        append(journal, padding=2 * PART_SIZE)
    assert sql("SELECT count(*) FROM journal_frames") == [(0,)]
    assert sql("SELECT number FROM journal_parts") == [(1,)]


def test_a_missing_part_refuses(tmp_path, sql):
    write(tmp_path, 2, padding=PART_SIZE)
    sql("DELETE FROM journal_parts WHERE first = 2")
    assert "readable up to sequence 1" in audit_failure(tmp_path)


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM journal_frames WHERE first = 2",
        "UPDATE journal_frames SET payload = payload || ' ' WHERE first = 2",
        "UPDATE journal_frames SET rules = 9 WHERE first = 2",
    ],
)
def test_a_changed_or_missing_frame_refuses(tmp_path, sql, harm):
    write(tmp_path, 3)
    sql(harm)
    assert "readable up to sequence 1" in audit_failure(tmp_path)
    assert "readable up to sequence 1" in refusal(tmp_path)


def test_a_damaged_snapshot_falls_back_to_the_older(tmp_path, sql):
    for _ in range(2):
        write(tmp_path, 1)
        build_snapshot(tmp_path)
    sql("UPDATE journal_snapshots SET part = set_byte(part, 110, 0) WHERE sequence = 2")
    with opened(tmp_path) as journal:
        assert journal.notes == ["Skipped the damaged snapshot journal_snapshots/2."]
    assert recovered(tmp_path) == 2


@pytest.mark.parametrize(
    ("setting", "value", "usual"), [("fsync", "off", "on"), ("synchronous_commit", "off", "on")]
)
def test_a_server_that_confirms_early_refuses(tmp_path, primary, database, setting, value, usual):
    primary.set(setting, value)
    try:
        assert setting in refusal(tmp_path)
    finally:
        primary.set(setting, usual)


@pytest.mark.parametrize("level", ["local", "remote_write"])
def test_so_does_one_that_would_not_wait_for_its_standby(tmp_path, primary, database, sql, level):
    sql(f"ALTER DATABASE {database} SET synchronous_commit = {level}")
    primary.set("synchronous_standby_names", "*")
    try:
        assert f"synchronous_commit = {level}" in refusal(tmp_path)
    finally:
        primary.set("synchronous_standby_names", "")


def test_a_role_that_bypasses_row_security_refuses(tmp_path, primary, database, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, primary.url(database, "admin"))
    assert "can bypass row security" in refusal(tmp_path)


def test_an_environment_sees_only_its_own_rows(tmp_path, primary, database, sql):
    write(tmp_path / "ours", 1)
    write(tmp_path / "theirs", 2)
    assert [durable_sequence(tmp_path / name) for name in ("ours", "theirs")] == [1, 2]
    tables = "SELECT relforcerowsecurity FROM pg_class WHERE relname ~ '^journal' AND relkind = 'r'"
    assert sql(tables) == [(True,)] * 5
    with psycopg.connect(primary.url(database)) as nameless:
        assert nameless.execute("SELECT * FROM journal_frames").fetchall() == []


def test_no_setting_starts_an_empty_journal_in_place_of_one(
    tmp_path, primary, request, monkeypatch
):
    write(tmp_path / "files", 1)
    database = request.getfixturevalue("database")
    write(tmp_path / "node", 1)
    assert "cornhill move --to postgres" in refusal(tmp_path / "files")
    primary.empty(database)
    assert "does not hold this directory's journal" in refusal(tmp_path / "node")
    monkeypatch.delenv(URL_VARIABLE)
    assert f"Set {URL_VARIABLE}" in refusal(tmp_path / "node")


@pytest.mark.parametrize("rest", ["p@127.0.0.1:sesame@127.0.0.1/db", "sesame/db"])
def test_a_password_that_is_read_as_a_port_is_not_quoted(tmp_path, monkeypatch, rest):
    monkeypatch.setenv(URL_VARIABLE, f"postgresql://localhost:{rest}")
    with pytest.raises(JournalError, match="cannot be read") as refused:
        PostgresJournal.open(tmp_path / "test", lambda: ID)
    assert "sesame" not in str(refused.value)


def test_verify_finds_that_the_store_has_seen_a_lost_frame(tmp_path, primary, sql, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv(URL_VARIABLE)
        trading = Trading(tmp_path)
        trading.churn(5)
        trading.journal.close()
    move_to_postgres(tmp_path, lambda _: None)
    assert verify(tmp_path).endswith("replay")
    catch_up(tmp_path)
    assert verify(tmp_path).endswith("replay")
    sql("DELETE FROM journal_frames WHERE first > 1")
    with pytest.raises(JournalError, match=f"The store is at sequence {trading.sequence}"):
        verify(tmp_path)
    monkeypatch.setenv("CORNHILL_DATABASE_URL", primary.url("absent"))
    assert "not compared with the store's" in verify(tmp_path)
