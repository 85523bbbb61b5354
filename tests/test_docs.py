import json
import re
from pathlib import Path

import pytest

from cornhill import Exchange
from cornhill.cli.demo import FIRST_ORDER
from cornhill.model import sources, venue_file
from cornhill.model.codes import Code
from cornhill.model.definition import Connection, Customer, Limit, Settings, Trader
from cornhill.model.listing import Listing, Schedule
from cornhill.venue.feeds import check_feeds

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["library.md", "adapters.md", "derivatives.md"])
def test_the_library_examples_run(page):
    names = {}
    for block in blocks(ROOT / "docs" / page, "python"):
        assert "assert" in block
        exec(block, names)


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
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
