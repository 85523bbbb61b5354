"""Group commit: how commands fall into frames changes nothing, and their queue is bounded."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest

from cornhill.journal.fold import Fold
from cornhill.journal.reader import read_frames
from cornhill.model.codec import decode_batch
from cornhill.model.commands import Tick
from cornhill.model.refusals import Refusal
from cornhill.venue.sequencer import QUEUE_SIZE
from cornhill.venue.venue import Venue
from cornhill.venue.verification import verify
from tests.support.random_commands import random_entries
from tests.support.rigs import RiggedServer, wait_until
from tests.support.samples import sized

[OPENING, *ENTRIES] = random_entries(seed=0, count=sized(600, 30_000))


async def journal_in_batches(data, sizes):
    """Returns the number of frames, then their entries and the records that those leave."""
    async with Venue.open(OPENING.command, data) as venue:
        entries = ENTRIES
        for size in cycle(sizes):
            for entry in entries[:size]:
                venue.sequencer.clock.jump(entry.time_ns)
                venue.submit(entry.command)
            await venue.durable()
            if not (entries := entries[size:]):
                break
    verify(data / venue.name)
    batches = [decode_batch(frame.payload) for frame in read_frames(data / venue.name)]
    fold = Fold()
    for batch in batches:
        fold.add(batch)
    records = {(each.kind, each.key): bytes(each.body) for each in fold.records()}
    return len(batches), ([entry for batch in batches for entry in batch.entries], records)


def test_the_size_of_batches_changes_no_event_and_no_record(tmp_path):
    frames, singly = asyncio.run(journal_in_batches(tmp_path / "singly", [1]))
    fewer_frames, together = asyncio.run(journal_in_batches(tmp_path / "together", [2, 300, 17]))
    assert fewer_frames * 20 < frames
    assert together == singly


def test_a_frame_that_cannot_be_built_stops_the_venue(tmp_path):
    def run_out_of_memory():
        raise MemoryError

    async def tick():
        async with Venue.open(OPENING.command, tmp_path) as venue:
            venue.committer._closing = run_out_of_memory
            venue.submit(Tick())
            await venue.durable()

    with pytest.raises(Refusal, match="OutcomeUnknown"):
        asyncio.run(tick())


def test_a_full_queue_refuses_orders_at_once_and_still_takes_cancels(tmp_path):
    with RiggedServer(tmp_path) as server, ThreadPoolExecutor(16) as pool:
        ana, ops = server.trader("ana", BTC=10), server.ops
        first, second = (ana.place("sell", 1, 100).ok()["order"] for _ in range(2))
        unfunded = {"symbol": "BTC-USD", "side": "buy", "price": "1", "quantity": "1"}
        batch = {"orders": [unfunded] * (QUEUE_SIZE // 5)}

        with server.disk.holding_syncs():
            batches = [pool.submit(ana.post, "/v1/orders/batch", batch) for _ in range(5)]
            wait_until(lambda: ops.get("/v1/admin/status").ok()["queue_room"] == 0)
            cancel = pool.submit(ana.delete, f"/v1/orders/{first['id']}")
            wait_until(lambda: server.venue.sequencer.queued() > QUEUE_SIZE)
            for refused in (
                ana.place("sell", 1, 101),
                ana.patch(f"/v1/orders/{second['id']}", {"price": "102"}),
            ):
                assert refused.refusal == (503, "RiskUnavailable")
                assert refused.headers["Retry-After"]

        assert cancel.result().ok()["order"]["status"] == "cancelled"
        assert all(batch.result().status == 200 for batch in batches)
        assert ana.all("/v1/orders") == [second]
        ana.place("sell", 1, 101).ok()
