"""The console in headless Chromium: under 1,000 book updates a second, and on a long history."""

import itertools
import time

from benchmarks.support.run import require
from benchmarks.support.table import Row, figure, under
from benchmarks.support.venue import (
    FUNDS,
    MIDDLE_TICKS,
    SYMBOL,
    TICK,
    serving,
    wait_for_store,
)
from tests.console.tabs import CHROMIUM, Tab, chromium, link, send_orders

STORM = "Console, 1,000 book updates/s"
BATCH = 10
BATCH_SECONDS = 0.01

WATCH_FRAMES = """() => {
    window.gaps = [];
    let last = performance.now();
    const frame = (now) => { gaps.push(now - last); last = now; requestAnimationFrame(frame); };
    requestAnimationFrame(frame);
}"""
TIME_A_CLICK = """async (label) => {
    const first = () => document.querySelector("main td.id")?.textContent;
    const [before, began] = [first(), performance.now()];
    [...document.querySelectorAll("a, button")].find((each) => each.textContent === label).click();
    while ([before, undefined].includes(first())) await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


def measure(run):
    if CHROMIUM is None:
        yield Row(STORM, "not run: there is no chromium on PATH")
        return
    with serving(run.folder) as server, chromium() as browser:
        tab = Tab(browser, server.url, draws_charts=True).arrive(link(server, "ana"))
        yield from _storm(run, server, tab)
        yield from _history(run, server, tab)
        require(tab.faults() == [], f"the page failed: {tab.errors}")


def _storm(run, server, tab):
    maker, seconds = server.trader("ben", **FUNDS), run.sized(10, 1)
    tab.page.wait_for_selector(".chart .main-svg", state="attached")
    profiler = tab.page.context.new_cdp_session(tab.page)
    profiler.send("Performance.enable", {"timeDomain": "threadTicks"})
    tab.page.evaluate(WATCH_FRAMES)
    took = _quote(maker, seconds)
    metrics = profiler.send("Performance.getMetrics")["metrics"]
    [busy] = [each["value"] for each in metrics if each["name"] == "TaskDuration"]
    gaps = sorted(tab.page.evaluate("gaps"))
    require(tab.levels("bids").count() == 10, "the book was not drawn")
    sent = figure([seconds * BATCH / BATCH_SECONDS / took], "/s")
    yield under(f"{STORM}: p99 frame", [gaps[len(gaps) * 99 // 100]], "ms", 100)
    yield Row(f"{STORM}: main thread's CPU", f"{figure([100 * busy / took], '%')}, at {sent}")


def _quote(maker, seconds):
    """Each order changes one of the ten best levels of a side. Returns how long it all took."""
    levels = [("buy", -n) for n in range(1, 11)] + [("sell", n) for n in range(1, 11)]
    orders = itertools.cycle(_order(side, MIDDLE_TICKS + away) for side, away in levels)
    began = time.monotonic()
    for number in range(round(seconds / BATCH_SECONDS)):
        time.sleep(max(began + number * BATCH_SECONDS - time.monotonic(), 0))
        send_orders(maker, list(itertools.islice(orders, BATCH)))
    return time.monotonic() - began


def _history(run, server, tab):
    count = run.sized(100_000, 500)
    tab.go("keys")
    missing = _order("buy", MIDDLE_TICKS - 100) | {"time_in_force": "ioc"}
    send_orders(server.trader("ana", **FUNDS), [missing] * count)
    wait_for_store(server.ops)
    work = f"Console, a history of {count:,} orders"
    yield under(f"{work}: first page", [tab.page.evaluate(TIME_A_CLICK, "History")], "ms", 500)
    turns = []
    for _ in range(5):
        tab.page.wait_for_timeout(500)  # as a reader would
        turns.append(tab.page.evaluate(TIME_A_CLICK, "Next"))
    yield under(f"{work}: next page", turns, "ms", 500)


def _order(side, ticks):
    return {"symbol": SYMBOL, "side": side, "price": str(ticks * TICK), "quantity": "0.001"}
