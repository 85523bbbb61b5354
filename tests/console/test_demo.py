"""Every page, on the demo's living market, by the link that the demo prints."""

import pytest
from playwright.sync_api import expect

from tests.console.tabs import PHONE
from tests.support.demo import Demo

IS_TOO_WIDE = "node => node.scrollWidth > node.clientWidth"
OPEN_EVERY_DIALOG = """() => {
    const buttons = [...document.querySelectorAll("main button[type=button]")];
    for (const button of new Map(buttons.map((each) => [each.textContent, each])).values()) {
        button.click();
        document.querySelector("dialog[open]")?.close();
    }
}"""


@pytest.fixture
def demo(tmp_path):
    demo = Demo(tmp_path)
    try:
        yield demo.start()
    finally:
        demo.kill()


def test_a_newcomer_trades_and_then_finds_every_page_working_at_phone_width(demo, new_tab):
    tab = new_tab(demo.printed["Address"], draws_charts=True).arrive(demo.printed["Console"])
    page = tab.page
    expect(page.locator(".chart .boxlayer path").first).to_be_attached()
    expect(tab.order(shape="market", quantity="0.01")).to_contain_text("is filled")

    paths = page.locator("nav a").evaluate_all("links => links.map((a) => a.hash.slice(2))")
    assert {"trade", "limits", "policies"} < set(paths)
    page.set_viewport_size(PHONE)
    for path in paths:
        expect(tab.go(path).page.locator(f"nav [aria-current][href$='/{path}']")).to_be_attached()
        expect(page.locator("main .panel").first).to_be_visible()
        expect(page.locator(".empty", has_text="Loading")).to_have_count(0)
        expect(page.locator(".chart:not(:has(.main-svg)), .stale, main > .problem")).to_have_count(
            0
        )
        assert not page.locator("main").evaluate(IS_TOO_WIDE), path
        page.evaluate(OPEN_EVERY_DIALOG)
    assert tab.errors == []
    assert all(request.url.startswith(tab.url) for request in tab.requests)


def test_a_page_without_a_chart_does_not_fetch_the_chart_library(server, new_tab):
    tab = new_tab(server.url, draws_charts=True).go("markets")
    expect(tab.row("BTC-USD")).to_be_visible()
    assert [each.url for each in tab.requests if "plotly" in each.url] == []
