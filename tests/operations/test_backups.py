import stat

from tests.support.base_checks import base_checks
from tests.support.load import UNKNOWN, Load
from tests.support.server import cornhill


def test_a_backup_taken_under_load_restores_everything_confirmed_before_it(serve, tmp_path):
    server = serve()
    load = Load(server)
    key = load.traders[0].client.post("/v1/keys", {}).ok()
    load.run(100)
    server.ops.post("/v1/admin/snapshot").ok()
    published = list(load.published)
    with load.running():
        load.wait_for(100)
        before = [len(trader.log) for trader in load.traders]
        taken = cornhill("backup", tmp_path / "backup", "--data", server.data)
        load.wait_for(50)
    assert taken.returncode == 0, taken.stderr
    last_sequence = server.ops.get("/v1/admin/status").ok()["sequence"]
    server.kill()

    server.data.rename(tmp_path / "lost")
    assert cornhill("restore", tmp_path / "backup", "--data", server.data).returncode == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in server.directory.iterdir()} == {0o600}
    assert cornhill("verify", "--data", server.data).returncode == 0
    server.start()

    sequence = server.ops.get("/v1/admin/status").ok()["sequence"]
    assert taken.stdout.endswith(f"up to sequence {sequence}\n")
    assert sequence < last_sequence
    # What came after the backup began may or may not be in it.
    load.published = published
    for trader, count in zip(load.traders, before, strict=True):
        trader.log[count:] = [request._replace(outcome=UNKNOWN) for request in trader.log[count:]]
    base_checks(load)
    login = {"grant_type": "client_credentials", "client_id": key["id"]}
    server.public.post("/v1/token", login | {"client_secret": key["secret"]}).ok()


def test_a_copy_never_overwrites_and_a_damaged_one_is_not_kept(serve, tmp_path):
    server = serve()
    server.trader("ana", USD=1)
    server.stop()
    backup = tmp_path / "backup"
    assert cornhill("backup", backup, "--data", server.data).returncode == 0

    refused = cornhill("restore", backup, "--data", server.data)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "already exists" in refused.stderr

    segment = backup / "test/00000001.journal"
    segment.write_bytes(segment.read_bytes().replace(b"USD", b"EUR", 1))
    damaged = cornhill("restore", backup, "--data", tmp_path / "new")
    assert damaged.returncode == 1
    assert "00000001.journal is damaged at byte" in damaged.stderr
    assert list((tmp_path / "new").iterdir()) == []
