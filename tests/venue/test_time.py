"""Exchange time never falls, and each day boundary runs once, whatever the wall clock does."""

from datetime import UTC, datetime

from cornhill.journal.reader import read_frames
from cornhill.model.codec import decode_batch
from cornhill.model.times import DAY_NS, HOUR_NS, to_ns, to_text
from tests.support.rigs import JumpingClock, RiggedServer, wait_until
from tests.support.server import VENUE

MIDNIGHT_NS = to_ns(datetime(2027, 1, 4, tzinfo=UTC))
NOON_NS = MIDNIGHT_NS + 12 * HOUR_NS


def times(server, kind=None):
    """Of the journal's commands."""
    batches = [decode_batch(frame.payload) for frame in read_frames(server.directory)]
    return [e.time_ns for batch in batches for e in batch.entries if kind in (None, e.kind)]


def now(server):
    return server.ops.get("/v1/admin/status").ok()["time"]


def trade(server):
    """Returns the trade's time."""
    server.trader("ana").place("sell", 1, 10).ok()
    return server.trader("ben").place("buy", 1, 10).ok()["fills"][0]["time"]


def spent(server):
    return server.trader("ben").get("/v1/account").ok()["limits"][0]["usage"]["spent"]


def fund(server):
    server.trader("ana", BTC=100)
    server.trader("ben", USD=1000)


def test_exchange_time_stands_still_while_the_wall_clock_is_behind_it(tmp_path):
    wall = JumpingClock(NOON_NS)
    with RiggedServer(tmp_path, wall=wall) as server:
        fund(server)
        wall.time_ns += HOUR_NS
        latest = now(server)  # shown, though no command has this time yet
        wall.time_ns -= 2 * DAY_NS
        assert now(server) == trade(server) == latest == to_text(NOON_NS + HOUR_NS)

        server.stop()
        server.start()
        assert trade(server) == latest
        wall.time_ns = NOON_NS + 2 * HOUR_NS
        assert trade(server) == to_text(wall.time_ns)
        assert spent(server) == "30"
    assert times(server) == sorted(times(server))
    assert times(server, "tick") == []


def test_each_day_boundary_runs_once_at_its_own_time_across_jumps_and_downtime(tmp_path):
    wall = JumpingClock(NOON_NS)
    with RiggedServer(tmp_path, wall=wall) as server:
        fund(server)
        trade(server)
        wall.time_ns += DAY_NS
        wait_until(lambda: times(server, "tick"))  # with no request to prompt it
        assert spent(server) == "0"

        for jump_ns in (-DAY_NS, DAY_NS):
            wall.time_ns += jump_ns
            trade(server)
        assert spent(server) == "20"

        server.stop()
        wall.time_ns += 2 * DAY_NS
        server.start()
        assert spent(server) == "0"
        trade(server)
        server.stop()
        server.start()
        assert spent(server) == "10"
    assert times(server, "tick") == [MIDNIGHT_NS + days * DAY_NS for days in (1, 2, 3)]


def test_a_manual_clock_resumes_at_its_last_journalled_time(serve):
    server = serve(f'clock = "manual"\nstart = 2027-01-04T00:00:00Z\n{VENUE}')
    fund(server)
    later = to_text(NOON_NS + DAY_NS)
    server.ops.post("/v1/admin/clock", {"to": later}).ok()
    server.kill()
    server.start()
    assert now(server) == trade(server) == later
    backwards = server.ops.post("/v1/admin/clock", {"to": to_text(NOON_NS)})
    assert backwards.refusal == (422, "WrongSetting")
