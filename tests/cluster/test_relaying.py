"""A relay is a process of its own, which runs on while its server is paused and replaced."""

import asyncio
import json
import subprocess
import sys
from subprocess import PIPE

import pytest

from cornhill.store.queries import AuditOf, Receiver
from cornhill.venue.receivers import AUDIT_BATCH
from cornhill.venue.relays import Relay
from tests.support.receivers import audit_sink
from tests.support.rigs import wait_until
from tests.support.store import Trading, catch_up, read_all


@pytest.fixture
def sink(tmp_path, monkeypatch):
    """With several batches waiting for it."""
    trading = Trading(tmp_path, traders=2 * AUDIT_BATCH)
    trading.journal.close()
    catch_up(tmp_path)
    with audit_sink() as sink:
        monkeypatch.setenv("CORNHILL_AUDIT_URL", sink.url)
        yield sink


def test_a_relay_with_a_backlog_sends_one_batch_for_each_word_from_its_server(sink, tmp_path):
    command = [sys.executable, "-m", "cornhill.venue.relay_worker", tmp_path, Receiver.AUDIT]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0) as worker:
        _, has_more = json.loads(worker.stdout.readline())
        assert has_more
        with pytest.raises(subprocess.TimeoutExpired):
            worker.wait(0.5)
        assert len(sink.items) == AUDIT_BATCH


def test_one_wake_clears_a_backlog(sink, tmp_path):
    entries = read_all(tmp_path, AuditOf())

    async def relay():
        relay = Relay(Receiver.AUDIT, tmp_path)
        relay.wake()
        try:
            await asyncio.to_thread(wait_until, lambda: len(sink.items) >= len(entries))
        finally:
            await relay.stop()

    asyncio.run(relay())
    assert [item["id"] for item in sink.items] == [entry.id for entry in entries]
