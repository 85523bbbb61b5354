"""`cornhill apply` makes a running venue match a file: wholly, or not at all."""

import os
import re
import socket
from importlib import resources

import pytest

from cornhill.cli import applying
from cornhill.model import venue_file
from cornhill.model.errors import CornhillError
from tests.gateway.floor import MANUAL, limit, sequence, shared
from tests.support.server import cornhill

server = shared(MANUAL, scope="module")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "wanted.toml"


@pytest.fixture
def apply(server, file, monkeypatch, capsys):
    monkeypatch.setenv("CORNHILL_TOKEN", server.ops.token)

    def run(text, url=server.url, prune=False, dry_run=False):
        file.write_text(text)
        applying.apply(file, url, prune, dry_run)
        return capsys.readouterr().out.splitlines()

    run(MANUAL, prune=True)
    return run


def test_the_command_prints_the_differences_and_makes_them_in_one_step(server, file, apply):
    file.write_text(MANUAL.replace('"1000000000"', "5e2") + '[[traders]]\nid = "a/b"')
    before = sequence(server)
    result = cornhill("apply", file, "--url", f"{server.url}/", env=os.environ)
    assert (result.returncode, result.stderr, sequence(server)) == (0, "", before + 1)
    assert result.stdout.splitlines() == [
        "trader a/b is only in the file",
        "limit default/USD: notional is 1000000000 in the venue and 500 in the file",
        "2 added or changed, 0 removed.",
    ]
    assert server.trader("ana", USD=999).place("buy", 1, 501).refusal == (422, "OrderExceedsLimit")
    before = sequence(server)
    assert apply(file.read_text()) == ["The venue already matches the file."]
    assert sequence(server) == before


def test_what_is_only_in_the_venue_stays_unless_pruned_and_a_dry_run_does_nothing(server, apply):
    apply(MANUAL + limit("trader", "ana"))
    without_eth = MANUAL.replace("ETH = { decimals = 18 }", "")
    before = sequence(server)
    assert apply(without_eth) == [
        "asset ETH is only in the venue",
        "limit trader/USD/ana is only in the venue",
        "0 added or changed, 0 removed, 2 left alone (--prune removes all but markets and assets).",
    ]
    assert "Would be: 0 added or changed, 1 removed" in apply(MANUAL, prune=True, dry_run=True)[-1]
    assert sequence(server) == before
    assert "1 removed, 1 left alone" in apply(without_eth, prune=True)[-1]
    assert [each["scope"] for each in server.ops.all("/v1/admin/limits")] == ["default"]


@pytest.mark.parametrize("dry_run", [False, True])
def test_one_change_that_cannot_be_made_stops_them_all(server, apply, dry_run):
    before = server.ops.get("/v1/admin/definition").ok()
    for old, new in ('tick = "0.01"', 'tick = "0.1"'), ('"test"', '"other"'):
        with pytest.raises(CornhillError, match="cannot change"):
            apply(MANUAL.replace(old, new) + limit("trader", "ben"), dry_run=dry_run)
    assert server.ops.get("/v1/admin/definition").ok() == before


def test_a_mistake_is_one_line_with_its_cause(server, apply, monkeypatch):
    def complaint(text=MANUAL, **options):
        with pytest.raises(CornhillError) as raised:
            apply(text, **options)
        [line] = str(raised.value).splitlines()
        return line

    assert "nearest known is 'speed'" in complaint("sped = 1\n" + MANUAL)
    assert "write --url as in" in complaint(url=f"127.0.0.1:{server.port}")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot reach" in complaint(url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    for token, cause in ("", "CORNHILL_TOKEN"), ("x", "Unauth"), (server.token("ana"), "Forbid"):
        monkeypatch.setenv("CORNHILL_TOKEN", token)
        assert cause in complaint()


def test_a_token_is_never_sent_in_the_clear_to_another_host(file, monkeypatch):
    monkeypatch.delenv("CORNHILL_TOKEN", raising=False)  # with no file either, nothing can be sent
    with pytest.raises(CornhillError, match="in the clear: use https"):
        applying.apply(file, "http://venue.invalid", prune=False, dry_run=False)


def test_every_key_that_the_first_venue_file_suggests_is_valid():
    text = resources.files("cornhill.cli").joinpath("venue.toml").read_text()
    text = re.sub(r"(?m)^# (?=\w+ = |\[|\]| +\{)", "", text).replace('"wall"', '"simulated"')
    definition = venue_file.parse(text)
    assert definition.markets[0].schedule.pre_open_minutes == 30
    assert definition.traders[0].customer == definition.customers[0].id
