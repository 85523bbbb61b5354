"""A feed worker that is slow to start is waited for, and one that never speaks is replaced."""

from tests.support.outside import IDLE_FEED, eventually, feed_workers
from tests.support.rigs import edited_build

IMPATIENT = "venue/feeds.py", "HUNG_SECONDS = 10", "HUNG_SECONDS = 1"


def before(line, statement):
    indent = line[: -len(line.lstrip())]
    return "venue/feed_worker.py", line, f"{indent}{statement}\n{line}"


def test_a_worker_has_longer_for_its_first_answers_than_for_later_ones(serve, tmp_path):
    loaded = tmp_path / "loaded"
    statement = f"__import__('time').sleep(3); open({str(loaded)!r}, 'w').close()"
    slow = before("                hub.set_up(setup)", statement)
    server = serve(command=edited_build(tmp_path, IMPATIENT, slow))
    server.ops.post("/v1/admin/feeds", IDLE_FEED).ok()
    eventually(lambda: loaded.exists() or "hangs" in server.log.read_text())
    assert "hangs" not in server.log.read_text()


def test_a_worker_that_never_speaks_is_replaced(serve, tmp_path):
    grown_up = "venue/feeds.py", "STARTING_SECONDS = 60", "STARTING_SECONDS = 2"
    mute = before("    os.nice(NICENESS)", "threading.Event().wait()")
    server = serve(command=edited_build(tmp_path, IMPATIENT, grown_up, mute))
    server.ops.post("/v1/admin/feeds", IDLE_FEED).ok()
    first = eventually(lambda: feed_workers(server))
    eventually(lambda: feed_workers(server) not in ([], first))
    assert "the feed worker hangs" in server.log.read_text()
