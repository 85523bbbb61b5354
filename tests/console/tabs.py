"""The system's Chromium, and a user's ways of working the console in it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from cornhill.access.keyring import Keyring
from cornhill.access.links import new_link
from cornhill.journal.reader import journal_id
from cornhill.model.records import Role

# The shell draws no window around a page, which is half of what a tab costs.
PROGRAMS = "chromium-headless-shell", "chromium", "chromium-browser"
CHROMIUM = next(filter(None, map(shutil.which, PROGRAMS)), None)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAPTOP, PHONE = {"width": 1440, "height": 860}, {"width": 390, "height": 800}
# Not by `page.route`, which would have every request wait for this process.
NO_CHARTS = """Object.defineProperty(HTMLScriptElement.prototype, "src", {
    set() {
        window.Plotly = { react() {}, purge() {} };
        setTimeout(() => this.dispatchEvent(new Event("load")));
    },
})"""
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def link(server, subject, *roles, seconds=3600):
    keyring = Keyring(server.directory, journal_id(server.directory))
    return new_link(keyring, server.url, subject, map(Role, roles or ["trader"]), seconds)


def send_orders(trader, orders):
    for start in range(0, len(orders), 1000):
        trader.post("/v1/orders/batch", {"orders": orders[start : start + 1000]}).ok()


class Tab:
    """One user's browser. It notes every error, which includes a breach of the security policy."""

    def __init__(self, browser, url, draws_charts=False):
        self.page = browser.new_context(viewport=LAPTOP).new_page()
        if not draws_charts:  # loading the library is most of what a page costs
            self.page.context.add_init_script(NO_CHARTS)
        self.page.set_default_timeout(PATIENCE_MS)
        self.url = url
        self.errors, self.requests = [], []
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("request", lambda request: self.requests.append(request))

    def arrive(self, link):
        self.page.goto(link)
        expect(self.page.locator(".brand")).to_be_visible()
        return self

    def go(self, path):
        return self.arrive(f"{self.url}/#/{path}")

    def faults(self):
        """Chromium also logs each refused request and lost socket, which no page can prevent."""
        network = "Failed to load resource", "WebSocket connection to"
        return [error for error in self.errors if not error.startswith(network)]

    def lose_next_answer(self, path):
        def lose(route):
            route.fetch()
            route.abort()

        self.page.route(f"**{path}", lose, times=1)

    def panel(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def row(self, text, title=None):
        return (self.panel(title) if title else self.page).locator("tbody tr", has_text=text)

    def choose(self, option, within=None):
        (within or self.page).get_by_role("radio", name=option, exact=True).check()

    def fill(self, form, **values):
        """By the names that the API gives the fields."""
        for name, value in values.items():
            control = form.locator(f"[name={name}]")
            kind = control.first.evaluate("node => node.type")
            if kind == "radio":
                form.locator(f"[name={name}][value='{value}']").check()
            elif kind == "checkbox":
                control.set_checked(value)
            elif kind == "select-one":
                control.select_option(value)
            else:
                control.fill(str(value))

    def act(self, label, within=None, **values):
        """Press an action's button, and apply its form if it has values."""
        (within or self.page).get_by_role("button", name=label, exact=True).click()
        if values:
            self.fill(self.page.get_by_role("dialog"), **values)
            self.act("Apply")
        return self

    def agree(self, question):
        asking = self.page.get_by_role("alertdialog")
        expect(asking).to_contain_text(question)
        asking.locator("button.danger").click()
        expect(self.page.locator("dialog")).to_have_count(0)

    @property
    def ticket(self):
        return self.panel("Order")

    def order(self, **values):
        """Sends it, and returns where the answer shows."""
        self.fill(self.ticket, **values)
        self.ticket.locator("button.send").click()
        return self.ticket.locator(".outcome")

    def levels(self, side):
        """A locator of the book's drawn levels, from the top of the screen down."""
        return self.page.locator(f".{side} .level:has(.price:not(:empty))")
