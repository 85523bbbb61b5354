import pytest

from tests.console.tabs import CHROMIUM, Tab, chromium, link
from tests.gateway.floor import Floor, shared

server = shared(scope="package")


@pytest.fixture
def floor(server):
    return Floor(server, tick="0.01", maker_fee_bps="1", taker_fee_bps="5")


@pytest.fixture(scope="module")
def browser():
    """No longer, for Playwright keeps an event loop running that other tests would meet."""
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH: install it, as Debian's chromium-headless-shell")
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_tab(browser):
    """Opens empty tabs. A script error or a breach of the security policy fails the test."""
    tabs = []

    def open_tab(url, **options):
        tabs.append(Tab(browser, url, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults()] == []


@pytest.fixture
def sign_in(new_tab):
    """Opens a signed-in tab at a page."""

    def signed_in(server, subject, *roles, at, **options):
        return new_tab(server.url, **options).arrive(link(server, subject, *roles)).go(at)

    return signed_in
