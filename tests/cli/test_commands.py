"""`init`, `serve` and `token`, and the mistakes that people make with them."""

import os
import socket
import subprocess
import sys

import pytest

from cornhill.access.keyring import MASTER_KEY_VARIABLE
from tests.support.server import VENUE, Client, cornhill


def complaint(*args):
    """What a command says as it fails: one line on standard error, and nothing else."""
    result = cornhill(*args, timeout=60)
    assert (result.returncode > 0, result.stdout) == (True, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("cornhill: ")
    return line


def refusal_to_restart(server):
    return complaint("serve", server.file, "--data", server.data, "--port", 0)


def test_the_file_that_init_writes_serves_as_it_is(tmp_path, serve):
    assert cornhill("init", tmp_path / "new.toml").returncode == 0
    server = serve((tmp_path / "new.toml").read_text())
    server.trader("ana", BTC=1).place("sell", 1, 100).ok()
    assert server.trader("ben", USD=100).place("buy", 1, 100).ok()["order"]["status"] == "filled"
    assert server.stop() == 0


def test_init_overwrites_nothing(tmp_path):
    file = tmp_path / "venue.toml"
    file.write_text("mine")
    assert "already exists" in complaint("init", file)
    assert file.read_text() == "mine"


def test_decimals_typed_as_numbers_are_read_exactly(serve):
    fee = "0.10000000000000000001"
    venue = VENUE.replace('"0.01"', "0.01").replace('"0.0001"', f"1e-4\ntaker_fee_bps = {fee}")
    market = serve(venue).public.get("/v1/markets/BTC-USD").ok()
    assert (market["tick"], market["step"], market["taker_fee_bps"]) == ("0.01", "0.0001", fee)


def test_a_file_saved_on_windows_defines_the_same_venue(serve):
    server = serve("\ufeff" + VENUE.replace("\n", "\r\n"))
    server.stop()
    server.file.write_text(VENUE)
    assert "the journal wins" not in server.start().log.read_text()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"test"', "test", "not valid TOML: Invalid value (at line 2"),
        ('name = "test"', "", "missing required field `name`"),
        ('"test"', '"my venue"', "name must be 1 to 64 ASCII letters"),
        ('"test"', '"test"\nclock = "WALL"', "'WALL' - at `clock`: choose from wall, manual"),
        ("tick", "tik", "unknown key 'tik' in [[markets]] number 1: the nearest known is 'tick'"),
        ('"0.01"', '"0,01"', "Invalid decimal string - at `tick`"),
        ('"0.01"', '"0.00001"', "0.00001 times 0.0001 is finer than the 8 decimals of USD"),
        ("USD = {", 'USD = { name = "EUR",', "in asset USD: its key is its name"),
        ('base = "BTC"', 'base = "XBT"', "there is no asset XBT"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_data_is_made(tmp_path, old, new, expected):
    file, data = tmp_path / "venue.toml", tmp_path / "data"
    file.write_text(VENUE.replace(old, new))
    assert expected in complaint("serve", file, "--data", data, "--port", 0)
    assert not data.exists()


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    file = tmp_path / "venue.toml"
    arguments = ("serve", file, "--data", tmp_path, "--port", 0)
    assert f"{file}: No such file" in complaint(*arguments)
    file.write_text(VENUE, encoding="utf-16")
    assert f"{file} is not UTF-8" in complaint(*arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["sreve"], "No such command 'sreve'"),
        (["serve", "venue.toml"], "Missing option '--data'"),
        (["demo", "--port", "70000"], "--port"),
        (["move", "--data", "data"], "Missing option '--to'. Choose from: postgres, files"),
        (["demo", "--seed", "lucky"], "--seed"),
        (["token", "ana", "--data", "data", "--role", "admin"], "'trader', 'bot', 'ops'"),
    ],
)
def test_a_mistake_in_the_arguments_is_named(arguments, expected):
    assert expected in complaint(*arguments)


@pytest.mark.parametrize(
    ("module", "slow"),
    [("app", {"asyncio", "jwt", "pydantic", "structlog"}), ("serving", {"aiohttp", "cedarpy"})],
)
def test_what_is_slow_to_import_waits_until_it_is_needed(module, slow):
    code = f"import sys, cornhill.cli.{module}; print(*sys.modules)"
    assert slow.isdisjoint(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_a_directory_without_an_environment_is_named(tmp_path):
    assert "holds no environment" in complaint("verify", "--data", tmp_path)
    assert "holds no environment" in complaint("token", "ana", "--data", tmp_path)


def test_a_port_in_use_is_named(tmp_path):
    (tmp_path / "venue.toml").write_text(VENUE)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for command in (["serve", tmp_path / "venue.toml"], ["demo"]):
            line = complaint(*command, "--data", tmp_path / "data", "--port", port)
            assert f"cannot listen on 127.0.0.1:{port}" in line


def test_a_host_beyond_loopback_needs_a_proxy(tmp_path):
    # There is no file, so nothing could be bound even if the check were gone.
    line = complaint("serve", tmp_path / "none.toml", "--data", tmp_path, "--host", "0.0.0.0")
    assert "add --behind-proxy" in line


def test_a_directory_in_use_is_refused(serve):
    server = serve()
    assert str(server.directory) in refusal_to_restart(server)
    assert server.public.get("/v1/health").status == 200


def test_a_wrong_or_missing_master_key_refuses_start_up(serve):
    server = serve()
    server.stop()
    master = server.directory / "master.key"
    right = master.read_bytes()

    master.write_bytes(bytes(32))
    assert f"{master} is not the master key" in refusal_to_restart(server)
    assert "is not the master key" in complaint("token", "ana", "--data", server.data)
    master.unlink()
    assert f"cannot read the master key {master}" in refusal_to_restart(server)
    assert not master.exists()

    master.write_bytes(right)
    assert server.start().public.get("/v1/health").status == 200


def test_the_master_key_can_be_kept_outside_the_data(tmp_path, serve, monkeypatch):
    master = tmp_path / "outside.key"
    master.write_bytes(os.urandom(32))
    monkeypatch.setenv(MASTER_KEY_VARIABLE, str(master))
    server = serve()
    assert server.trader("ana").get("/v1/account").status == 200
    assert not (server.directory / "master.key").exists()
    server.stop()

    master.write_bytes(b"short")
    assert "32 or more bytes" in refusal_to_restart(server)
    monkeypatch.delenv(MASTER_KEY_VARIABLE)
    assert MASTER_KEY_VARIABLE in refusal_to_restart(server)


def test_token_prints_a_token_with_its_roles_and_nothing_else(serve):
    server = serve()
    for roles, status in (([], 403), (["--role", "ops"], 200)):
        result = cornhill("token", "ana", "--data", server.data, *roles)
        [token] = result.stdout.splitlines()
        assert (result.returncode, result.stderr) == (0, "")
        assert Client(server, token).get("/v1/admin/status").status == status
    assert "without '|'" in complaint("token", "issuer|ana", "--data", server.data)


def test_start_up_names_each_difference_from_the_file_and_keeps_the_journal(serve):
    server = serve()
    server.stop()
    server.file.write_text(VENUE.replace('"0.01"', '"0.05"').replace("ETH-USD", "ETHER"))

    log = server.start().log.read_text()

    assert "market BTC-USD: tick is 0.01 in the venue and 0.05 in the file" in log
    assert "market ETH-USD is only in the venue" in log
    assert "market ETHER is only in the file" in log
    assert server.public.get("/v1/markets/BTC-USD").ok()["tick"] == "0.01"
