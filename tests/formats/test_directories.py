"""This build opens what every earlier format left, finds it whole, and trades on."""

import json
from contextlib import ExitStack, closing, contextmanager

import pytest

from cornhill.journal.reader import read_frames
from cornhill.model import codec
from tests.formats.sets import CURRENT, ENDINGS, FREEZE, SETS, answers, run, server_in, unpack
from tests.support.databases import Primary
from tests.support.fix_member import Member, shown
from tests.support.invariants import same


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("frozen", SETS, ids=lambda path: path.name)
def test_a_frozen_directory_answers_as_it_did_and_trades_on(frozen, ending, tmp_path):
    expected = unpack(frozen, ending, tmp_path)
    with ExitStack() as stack:
        url = stack.enter_context(restored(tmp_path)) if ending == "postgres" else None
        server = server_in(tmp_path, url)
        stack.callback(server.kill)
        found = answers(server.start(), expected)
        same("the answers", without_additions(found, expected), expected)
        trade_on(server, json.loads((tmp_path / "clients.json").read_text()))
        assert server.stop() == 0
        assert "damaged" not in server.log.read_text() + run(server, "verify")
    assert '"error"' not in server.log.read_text()
    assert ("Cut " in server.log.read_text()) == (ending == "torn")


@contextmanager
def restored(folder):
    with Primary.running() as postgres:
        database = postgres.new_database()
        postgres.restore(database, (folder / "journal.sql").read_bytes())
        yield postgres.url(database)


def without_additions(found, expected):
    """A later release may add fields to an answer."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {k: without_additions(v, expected[k]) for k, v in found.items() if k in expected}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(without_additions, found, expected))
    return found


def trade_on(server, clients):
    """The old queue fills in its order. The old key, FIX session and duplicate keys still hold."""
    amy, bob = server.trader("amy"), server.trader("bob")
    makers = {o["id"]: o["client_order_id"] for each in (amy, bob) for o in each.all("/v1/orders")}
    repeat = bob.place("sell", "0.03", 100, "OLD", client_order_id="second").ok()
    assert repeat["order"]["id"] in makers

    fills = server.trader("cat").place("buy", 1, 100, "OLD").ok()["fills"]
    sold = {f["trade_id"]: f["order_id"] for each in (amy, bob) for f in each.all("/v1/fills")}
    queue = [(makers[sold[fill["trade_id"]]], fill["quantity"]) for fill in fills]
    assert queue == [("second", "0.02"), ("third", "0.02"), ("first", "0.04")]

    with closing(Member(amy)) as member:
        member.key, member.next_out = clients["key"], clients["next_out"]
        reports = [message for message in member.recover() if message[35] == "8"]
    assert shown(reports, 11, 150) == ["11=first|150=0", "11=grown|150=5", "11=grown|150=F"]


def test_the_newest_directories_hold_every_kind_of_command_and_record(tmp_path):
    kinds = set()
    for ending in set(ENDINGS) - {"postgres"}:
        unpack(CURRENT, ending, tmp_path / ending)
        for frame in read_frames(server_in(tmp_path / ending).directory):
            batch = codec.decode_batch(frame.payload)
            changes = [change for entry in batch.entries for change in entry.changes]
            kinds |= {each.kind for each in (*batch.entries, *changes, *batch.closing)}
    assert kinds == set(codec._BY_KIND), (
        f"a new kind needs a new FORMAT: raise it, and run {FREEZE}"
    )
    for pattern in "archive/*.gz", "*.snapshot", "store.sqlite", "store.sqlite-wal":
        assert list(tmp_path.glob(f"*/data/*/{pattern}")), pattern
