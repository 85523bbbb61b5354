from tests.support.server import cornhill


def test_every_command_reads_a_journal_whose_old_segments_are_archived(serve, tmp_path):
    server = serve()
    ana = server.trader("ana", USD=10**6)
    order = {"symbol": "BTC-USD", "side": "buy", "price": "1", "quantity": "1"}
    while not (server.directory / "00000002.journal").exists():
        ana.post("/v1/orders/batch", {"orders": [order] * 100}).ok()
    server.ops.post("/v1/admin/snapshot").ok()
    orders = ana.all("/v1/orders")

    def run(*args, data=server.data):
        done = cornhill(*args, "--data", data)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert run("archive") == "test: segments archived: 1\n"
    run("backup", tmp_path / "copy")
    assert (tmp_path / "copy/test/archive/00000001.journal.gz").exists()
    assert "whole" in run("verify", data=tmp_path / "copy")
    run("export", "--out", tmp_path)
    assert (tmp_path / "orders.csv").read_text().count("BTC-USD") == len(orders)
    assert server.stop() == 0
    run("rebuild")
    server.start()
    assert ana.all("/v1/orders?status=all") == orders
