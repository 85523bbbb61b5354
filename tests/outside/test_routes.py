"""Defining feeds and indices, manual values and previous days, with no outside venue."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.outside import IDLE_FEED
from tests.support.server import VENUE, Client, Server, cornhill

MANUAL = VENUE.replace(
    'name = "test"', 'name = "test"\nclock = "manual"\nstart = 2027-02-01T00:00:00Z'
)
INDEX = '[[indices]]\nname = "{}"\nmethod = "manual"\n'
IMPORT = "/v1/admin/previous-days/import"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("routes"), MANUAL + INDEX.format("BTC"))
    yield server.start()
    server.kill()


def command(server, *args):
    token = server.token("operator", "ops")
    return cornhill(*args, "--url", server.url, env=os.environ | {"CORNHILL_TOKEN": token})


def test_every_value_of_an_index_is_kept_and_read_by_time_range(server):
    assert server.public.get("/v1/indices/BTC").ok()["value"] is None
    for hour, value in [(1, "100"), (1, "100.5"), (2, "0.000000000001"), (3, "103")]:
        server.ops.post("/v1/admin/clock", {"to": f"2027-02-01T0{hour}:00:00Z"}).ok()
        assert (
            server.ops.post("/v1/admin/indices/BTC/value", {"value": value}).ok()["value"] == value
        )
    for wrong in ("0", "-1", "0.0000000000001"):
        reply = server.ops.post("/v1/admin/indices/BTC/value", {"value": wrong})
        assert reply.refusal == (422, "WrongPrice")

    def values(query):
        return [each["value"] for each in server.public.all(f"/v1/indices/BTC/values?{query}")]

    assert values("end=2027-02-01T01:00:00Z") == ["100", "100.5"]
    assert values("start=2027-02-01T01:00:01Z&newest_first=true") == ["103", "0.000000000001"]
    assert values("start=2027-02-01T02:00:01Z&end=2027-02-01T02:59:00Z") == []
    assert server.public.get("/v1/indices/NONE/values").status == 404
    assert len(server.ops.all("/v1/admin/audit?kind=index_value")) == 4


def test_a_definition_that_its_adapter_cannot_use_is_refused_on_every_way_in(server, tmp_path):
    wrong = IDLE_FEED | {"leg_a": "udp://127.0.0.1:9"}
    assert server.ops.post("/v1/admin/feeds", wrong).refusal == (422, "WrongSetting")
    file = tmp_path / "venue.toml"
    keys = "".join(f'{key} = "{value}"\n' for key, value in wrong.items() if type(value) is str)
    file.write_text(f"{MANUAL}[[feeds]]\n{keys}")
    for run in command(server, "apply", file), cornhill("serve", file, "--data", tmp_path / "d"):
        assert run.returncode == 1
        assert "feed idle: this adapter needs an address" in run.stderr


def test_a_definition_prunes_feeds_and_indices_and_needs_their_actions(server):
    ops = server.ops
    before = ops.get("/v1/admin/definition").ok()
    more = before | {
        "feeds": [IDLE_FEED],
        "indices": [*before["indices"], {"name": "X", "method": "manual"}],
    }
    reads = ["venue:write", "markets:read", "limits:read", "participants:read"]
    for scopes in reads, [*reads, "feeds:read"]:
        key = ops.post("/v1/keys", {"scopes": scopes}).ok()
        login = {"grant_type": "client_credentials", "client_id": key["id"]}
        token = server.public.post("/v1/token", login | {"client_secret": key["secret"]}).ok()
        assert (
            Client(server, token["access_token"]).post("/v1/admin/definition", more).status == 403
        )
    assert ops.post("/v1/admin/definition", more).ok()["changed"] == 2
    assert ops.post("/v1/admin/definition?prune=true", before).ok()["removed"] == 2
    assert ops.get("/v1/admin/definition").ok() == before


def test_a_feed_outside_its_hours_is_not_connected(server):
    opens, closes = (f"{datetime.now(UTC) + timedelta(hours=n):%T}" for n in (2, 3))
    feed = IDLE_FEED | {"enabled": True, "schedule": {"open": opens, "close": closes}}
    assert server.ops.post("/v1/admin/feeds", feed).ok()["health"]["reason"] == "outside its hours"
    server.ops.delete("/v1/admin/feeds/idle").ok()


FILES = {
    "utf-8": "symbol,date,close,volume\nBTC-USD,2027-01-{},1234.5,12000\n",
    "utf-8-sig": 'Symbol,Date,Close,Volume,,\r\nBTC-USD,1/{}/2027,"$1,234.50 ","12,000",,\r\n,,,,,',
    "cp1252": "Symbol;Date;Close;Volume;Währung\r\nBTC-USD;{}.01.2027;1.234,50;12.000;€\r\n",
    "mac-roman": "Clôtures\r\rDate,Symbol,Volume,Close\r{}-Jan-27,BTC-USD,1.2E+04,1234.50",
    "utf-16": "Symbol\tDate\tClose\tVolume\r\nBTC-USD\t2027/01/{}\t1234.5\t12000\r\n",
}


@pytest.mark.parametrize(("day", "encoding"), list(enumerate(FILES, 13)))
def test_the_import_reads_what_spreadsheets_save(server, day, encoding):
    data = FILES[encoding].format(day).encode(encoding)
    assert server.ops.post(IMPORT, data).ok() == {"days": 1, "markets": 1}
    days = {
        each.pop("date"): each for each in server.public.all("/v1/markets/BTC-USD/previous-days")
    }
    summary = {"symbol": "BTC-USD", "close": "1234.5", "volume": "12000", "lot_policy": None}
    assert days[f"2027-01-{day}"] == summary
    assert server.public.get("/v1/markets/BTC-USD").ok()["reference_price"] == "1234.5"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("XRP-USD,2027-01-05,1", "no market 'XRP-USD'"),
        ("ETH-USD,2027-01-05,1.00001", "not a multiple"),
        ("ETH-USD,2027-01-05,0", "must be positive"),
        ("ETH-USD,2027-01-05,n/a", "not a number"),
        ("ETH-USD,2072-01-05,1", "has not come yet"),
        ("ETH-USD,2026-01-04,8", "given twice"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_imported(server, row, cause):
    reply = server.ops.post(IMPORT, f"symbol,date,close\nETH-USD,2026-01-04,7\n{row}\n".encode())
    assert "line 3" in reply.body["detail"]
    assert cause in reply.body["detail"]
    days = server.public.all("/v1/markets/ETH-USD/previous-days")
    assert "2026-01-04" not in [day["date"] for day in days]


def test_the_newest_day_sets_the_reference_price_by_route_or_by_command(server, tmp_path):
    day = {"symbol": "ETH-USD", "date": "2027-01-29", "close": "30"}
    server.ops.post("/v1/admin/previous-days", {"days": [day]}).ok()
    (tmp_path / "days.csv").write_text("symbol,date,close\nETH-USD,2027-01-28,20\n")
    run = command(server, "import-days", tmp_path / "days.csv")
    assert run.stdout == "Summaries imported: 1. Markets: 1.\n"
    days = server.public.all("/v1/markets/ETH-USD/previous-days")
    assert [day["close"] for day in days] == ["20", "30"]
    assert server.public.get("/v1/markets/ETH-USD").ok()["reference_price"] == "30"
