import json
import re
import shlex
import subprocess
from decimal import Decimal
from importlib import import_module
from pathlib import Path

import pytest

from cornhill import Exchange
from cornhill.cli.app import app
from cornhill.cli.demo import FIRST_ORDER
from cornhill.model import sources, venue_file
from cornhill.model.codes import Code
from cornhill.model.definition import Connection, Customer, Limit, Settings, Trader
from cornhill.model.listing import Listing, Schedule
from cornhill.model.reports import OrderReport
from cornhill.model.requests import OrderRequest
from cornhill.model.terms import Reason
from cornhill.venue.feeds import check_feeds
from tests.support.demo import anywhere
from tests.support.server import CORNHILL

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/cornhill"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]

NOT_LIMITS = {
    "client.books.MAX_AGE_PINGS",  # how freshness is measured
    "feeds.websocket.live.MOST_WAIT_SECONDS",  # a pause between retries
    "feeds.worker.following.MAX_REASON",  # an error's text is cut
    "gateway.websocket.sockets.MAX_REASON_BYTES",  # the same
    "venue.workers.MAX_ERROR_BYTES",  # the same
    "venue.workers.MAX_LINE_BYTES",  # a pipe between our own processes
    "pricing.implied.MOST_ROUNDS",  # a solver's iterations
    "wire.fix.tags.MAX_FLOOR",  # a tag's name
    "wire.pitch.MAX_GAP_COUNT",  # the venue's limit, not ours
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["library.md", "adapters.md", "derivatives.md", "api.md"])
def test_the_library_examples_run(page):
    names = {}
    for block in blocks(ROOT / "docs" / page, "python"):
        assert "assert" in block
        exec(block, names)


def test_the_shell_examples_run_on_a_new_venue(serve, tmp_path):
    def paste(page, number):
        script = blocks(ROOT / "docs" / page, "sh")[number]
        script = re.sub(r"(localhost|127\.0\.0\.1):8400", f"127.0.0.1:{server.port}", script)
        script = f"""
            set -e
            cornhill() {{ {shlex.join(CORNHILL)} "$@"; }}
            curl() {{ command curl --fail --silent --noproxy '*' "$@"; }}
            {script}
        """
        return subprocess.check_output(script, shell=True, cwd=tmp_path, env=anywhere(), text=True)

    server = serve((SOURCE / "cli/venue.toml").read_text())
    assert '"status":"open"' in paste("api.md", 0)
    assert "already matches" in paste("api.md", 1)
    assert '"mode":"enforce"' in paste("policies.md", 0)


def test_every_example_of_the_command_line_has_a_real_command_and_its_options():
    text = "".join(page.read_text() for page in PAGES)
    examples = re.findall(r"(?:^ *|[`(]|\) |/cornhill )cornhill (\w[^`)#\n]*)", text, re.MULTILINE)
    for example in examples:
        name = example.split()[0]
        options = {flag for each in app.commands[name].params for flag in each.opts}
        assert set(re.findall(r"--[\w-]+", example)) <= options, example
    assert {example.split()[0] for example in examples} == set(app.commands)


def test_the_api_page_names_every_field_of_an_order_and_every_reason():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text()))
    fields = [*OrderRequest.__struct_fields__, *OrderReport.__struct_fields__]
    assert [word for word in [*fields, *Reason] if word not in words] == []


def test_the_readme_shows_the_order_that_the_demo_prints_and_its_tests_paste():
    assert f"-d '{json.dumps(FIRST_ORDER)}'" in (ROOT / "README.md").read_text()


def test_the_example_venue_opens_on_its_schedule():
    [text] = blocks(ROOT / "docs/venue-file.md", "toml")
    exchange = Exchange(text)
    order = {"symbol": "ACME", "side": "sell_short", "price": "20.01", "quantity": 100}
    assert exchange.trader("desk-1").place(**order, time_in_force="day").order.status == "open"
    assert exchange.state.books["ACME"].state.trading == "pre_open"


@pytest.mark.parametrize(
    "table", [Settings, Listing, Schedule, Limit, Customer, Trader, Connection]
)
def test_every_key_of_the_venue_file_is_documented(table):
    page = (ROOT / "docs/venue-file.md").read_text()
    assert [key for key in table.__struct_fields__ if f"`{key}`" not in page] == []


def test_the_example_feed_is_accepted_and_every_key_and_adapter_is_documented():
    page = ROOT / "docs/feeds.md"
    [text] = blocks(page, "toml")
    check_feeds(venue_file.parse(f'name = "example"\n{text}'), "example")
    tables = sources.Feed, sources.Retransmission, sources.Index, sources.Constituent
    words = [*sources.AdapterName, *(key for table in tables for key in table.__struct_fields__)]
    assert [word for word in words if f"`{word}`" not in page.read_text()] == []


def test_the_rulebook_lists_the_gate_codes_in_the_catalog_order():
    rows = re.findall(
        r"^\| \d+ \|.*\|(.*)\|$", (ROOT / "docs/trading.md").read_text(), re.MULTILINE
    )
    listed = list(dict.fromkeys(re.findall(r"`(\w+)`", "".join(rows))))
    catalog = list(Code)
    gate = catalog[
        catalog.index(Code.CLIENT_SUSPENDED) : catalog.index(Code.INSUFFICIENT_FUNDS) + 1
    ]
    assert listed == gate
    of_contracts = catalog[catalog.index(Code.NO_MARK) : catalog.index(Code.GREEKS_LIMIT) + 1]
    page = (ROOT / "docs/trading.md").read_text()
    assert [code for code in of_contracts if f"`{code}`" not in page] == []


def stated_limits():
    """The figure that opens each row's limit, and its unit, by the constant that the row names."""
    page = (ROOT / "docs/limits.md").read_text()
    rows = re.findall(r"^\|[^|]+\| ([\d,.]*\d) ?(\w*).*\| `([\w.]+)` \|$", page, re.MULTILINE)
    assert len(rows) == len(re.findall(r"`\w+\.[\w.]+` \|$", page, re.MULTILINE))
    return {name: (Decimal(figure.replace(",", "")), unit) for figure, unit, name in rows}


def test_each_stated_limit_is_the_value_of_its_constant():
    for path, (figure, unit) in stated_limits().items():
        module, _, name = path.rpartition(".")
        value = getattr(import_module(f"cornhill.{module}"), name)
        if isinstance(value, tuple):  # a rate, and then its burst
            value = value[0]
        in_a_second = {"NS": 10**9, "MS": 1000, "SECONDS": 1}.get(name.rpartition("_")[2])
        if in_a_second:
            figure *= in_a_second * {"s": 1, "ms": Decimal("0.001")}[unit]
        else:
            figure *= {"": 1, "bytes": 1, "MiB": 1 << 20}[unit]
        assert figure == Decimal(str(value)), path


def test_every_maximum_in_the_source_is_a_stated_limit():
    maxima = {
        ".".join([*path.relative_to(SOURCE).with_suffix("").parts, name])
        for path in SOURCE.rglob("*.py")
        for name in re.findall(r"^(?:MAX|MOST)_\w+", path.read_text(), re.MULTILINE)
    }
    assert maxima - set(stated_limits()) == NOT_LIMITS


def test_the_architecture_names_real_files_and_every_package():
    page = (ROOT / "docs/architecture.md").read_text()
    files = re.findall(r"`(\w+/[\w/]+\.py)`", page)
    assert [file for file in files if not (SOURCE / file).exists()] == []
    packages = {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == packages


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []
