"""Starting nodes, placing environments, and the commands on a journal in PostgreSQL."""

import os
from contextlib import contextmanager
from functools import partial

from tests.support.cluster import running_nodes
from tests.support.rigs import SETTLE, edited_build, wait_until
from tests.support.server import VENUE, Client, Server, cornhill


def run(*args, env):
    done = cornhill(*args, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextmanager
def another_node(cluster, folder, on_match):
    """Of a build that runs `on_match` in place of settling a trade."""
    build = edited_build(folder, ("core/book/matching.py", SETTLE, on_match))
    settings = [f"{name}={value}" for name, value in cluster.variables.items()]
    node = Server(folder, cluster.file.read_text(), ["env", *settings, *build])
    try:
        yield node.start()
    finally:
        node.stop()


def test_the_commands_work_on_a_followers_directory(pair, floor, tmp_path):
    floor.ben.place("sell", 1, 100).ok()
    floor.ana.place("buy", 1, 100).ok()
    node = pair.follower()
    data, env = ["--data", node.data], node.environment
    token = run("token", floor.ana.name, *data, env=env)
    assert Client(pair, token).get("/v1/account").ok()["id"] == floor.ana.id
    pair.ops.post("/v1/admin/snapshot").ok()
    run("export", *data, "--out", tmp_path, env=env)
    assert floor.symbol in (tmp_path / "trades.csv").read_text()

    run("backup", tmp_path / "data", *data, env=env)
    assert "whole" in run("verify", "--data", tmp_path / "data", env=os.environ)
    assert list(tmp_path.glob("data/test/*.snapshot"))


def test_a_venue_moves_into_postgres_and_out_again(primary, tmp_path):
    server = Server(tmp_path)
    url = primary.url(primary.new_database())
    env, lone = os.environ | {"CORNHILL_JOURNAL_URL": url}, server.command
    try:
        ana = server.start().trader("ana", USD=1000)
        for to, command in [
            ("postgres", ["env", f"CORNHILL_JOURNAL_URL={url}", *lone]),
            ("files", lone),
        ]:
            ana.place("buy", 1, 100).ok()
            orders = ana.all("/v1/orders?status=all")
            assert server.stop() == 0
            run("move", "--to", to, "--data", server.data, env=env)
            if to == "postgres":
                run("rebuild", "--data", server.data, env=env)
            server.command = command
            server.start()
            assert ana.all("/v1/orders?status=all") == orders
    finally:
        server.kill()


def test_a_leaving_nodes_environments_spread_over_the_others(primary, tmp_path):
    other = tmp_path / "other.toml"
    other.write_text(VENUE.replace('"test"', '"other"'))
    with running_nodes(tmp_path, [primary], 3, flags=[other]) as nodes:

        def leader(name):
            probe = "GET", "/v1/health/leader", None, {"Host": name}
            return wait_until(lambda: [n for n in nodes if n.public.request(*probe)[0] == 200])[0]

        def has_both():
            body, headers = {"to": busy.url}, {"Host": "test"}
            leader("test").ops.request("POST", "/v1/admin/handover", body, headers)
            return leader("test") is busy

        busy = leader("other")
        wait_until(has_both)
        nodes.remove(busy)
        assert busy.stop() == 0
        assert {leader("test"), leader("other")} == set(nodes)


def test_a_node_with_a_wrong_setting_says_which(pair, tmp_path):
    (tmp_path / "wrong.key").write_bytes(bytes(32))
    mistakes = {
        "not the master key": ([], {"CORNHILL_MASTER_KEY_FILE": str(tmp_path / "wrong.key")}),
        "with no path": (["--advertise", "http://node/v1"], {}),
    }
    for words, (flags, variables) in mistakes.items():
        env = pair.leader().environment | variables
        done = cornhill("serve", pair.file, "--data", tmp_path, "--port", 0, *flags, env=env)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert words in done.stderr


def test_only_a_leader_runs_the_rules_and_their_slowness_costs_it_no_lease(pair, floor, tmp_path):
    matched = tmp_path / "matched"
    slow = f"{SETTLE}    open('{matched}', 'w').close(); __import__('time').sleep(3)\n"
    with another_node(pair, tmp_path, slow) as node:
        floor.ben.place("sell", 2, 100).ok()
        floor.ana.place("buy", 1, 100).ok()
        wait_until(lambda: node.public.get(f"{floor.path}/book").body == floor.book())
        assert not matched.exists()

        handing = partial(pair.ops.post, "/v1/admin/handover", {"to": node.url})
        wait_until(lambda: handing().status == 200)
        assert floor.ana.place("buy", 1, 100).ok()["order"]["status"] == "filled"
        assert matched.exists()
        assert not any(each.is_leader() for each in pair.nodes)


def test_work_that_outlasts_a_claim_is_stored_in_the_end(primary, tmp_path):
    """The test is the rival: it takes every lease that runs out, and gives it up at once."""
    work = "            self.operate(seed)\n"
    build = edited_build(
        tmp_path,
        ("venue/venue.py", work, f"{work}            time.sleep(1.2)\n"),
        ("journal/postgres/lease.py", "GRACE_SECONDS: Final = 30", "GRACE_SECONDS: Final = 0.8"),
    )
    database = primary.new_database()
    node = Server(tmp_path, VENUE, ["env", f"CORNHILL_JOURNAL_URL={primary.url(database)}", *build])
    depose = "UPDATE journals SET epoch = epoch + 1, holder = '' WHERE expires < now()"

    def leads_despite_its_rival():
        primary.as_admin(f"{depose} AND holder <> ''", database)
        return '"leading"' in node.log.read_text()

    node.launch()
    try:
        wait_until((node.directory / "journal.postgres").exists)
        wait_until(leads_despite_its_rival)
    finally:
        node.kill()
    assert "no longer leading" in node.log.read_text()
