from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from cornhill.core.accounts import REMEMBERED_ORDERS
from cornhill.venue.sequencer import QUEUE_SIZE
from tests.support.rigs import RiggedServer, wait_until
from tests.support.samples import sized

BATCH = 10_000


def test_a_flood_on_a_slow_disk_is_refused_in_words_and_the_kill_switch_still_works(tmp_path):
    batches = sized(QUEUE_SIZE + BATCH, 10 * QUEUE_SIZE) // BATCH
    flood = {"orders": [{"symbol": "BTC-USD", "side": "buy", "price": 1, "quantity": 1}] * BATCH}
    with RiggedServer(tmp_path) as server, ThreadPoolExecutor(batches + 1) as pool:
        ana, ops, sequencer = server.trader("ana", USD=10**6), server.ops, server.venue.sequencer
        ana.get("/v1/account").ok()
        switch = {"scope": "trader", "id": "ana"}
        for _ in range(sized(1, 2)):
            with server.disk.holding_syncs():
                replies = [pool.submit(ana.post, "/v1/orders/batch", flood) for _ in range(batches)]
                refusals = server.venue.monitor.refusals
                wait_until(lambda: sum(refusals.values()) == batches * BATCH - QUEUE_SIZE)  # noqa: B023
                assert server.public.get("/v1/health/ready").status == 503
                killing = pool.submit(ops.post, "/v1/admin/kill-switches/on", switch)
                wait_until(lambda: sequencer.queued() > QUEUE_SIZE)

            killing.result().ok()
            items = [item for reply in replies for item in reply.result().ok()["items"]]
            outcomes = Counter(item.get("error", {}).get("code") for item in items)
            assert outcomes == {None: QUEUE_SIZE, "RiskUnavailable": len(items) - QUEUE_SIZE}
            assert ana.get("/v1/account").ok()["balances"]["USD"]["held"] == "0"

            # Memory follows live state: all that is left of the flood is the retry window.
            account = server.venue.state.accounts[ana.id]
            assert (len(account.working), len(account.finished)) == (0, REMEMBERED_ORDERS)
            assert not server.venue.publisher.market_data.shown
            ops.post("/v1/admin/kill-switches/off", switch).ok()
            refusals.clear()
