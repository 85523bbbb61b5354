"""However fast the book moves and however long history grows, the page does bounded work."""

import random
from decimal import Decimal

from playwright.sync_api import expect

from tests.console.tabs import send_orders
from tests.support.samples import sized

COUNT_PAINTS = """() => {
    window.paints = [];
    const note = () => paints.push(performance.now());
    const ladder = document.querySelector(".ladder");
    new MutationObserver(note).observe(ladder, { subtree: true, childList: true });
}"""


def test_a_storm_of_updates_is_drawn_ten_times_a_second_into_the_same_rows(floor, sign_in):
    floor.ben.place("sell", 1, 200).ok()
    tab = sign_in(floor.server, floor.ana.name, at=f"trade/{floor.symbol}")
    expect(tab.levels("asks")).to_have_count(1)
    nodes = tab.page.locator(".ladder *").count()
    tab.page.evaluate(COUNT_PAINTS)

    draw = random.Random(1)
    for _ in range(sized(30, 300)):
        for trader, side, low in (floor.ben, "sell", 9950), (floor.cho, "buy", 9050):
            prices = [Decimal(draw.randrange(low, low + 1000)) / 100 for _ in range(50)]
            terms = {"symbol": floor.symbol, "side": side, "quantity": "0.01"}
            send_orders(trader, [terms | {"price": str(price)} for price in prices])

    book = floor.server.public.get(f"{floor.path}/book?depth=10").ok()
    for side, levels in ("bids", book["bids"]), ("asks", book["asks"][::-1]):
        texts = [f"{Decimal(price):.2f}{Decimal(size):.3f}" for price, size in levels]
        expect(tab.levels(side)).to_contain_text(texts)
    paints = tab.page.evaluate("paints")
    assert book["seq"] >= 3000
    assert len(paints) <= (paints[-1] - paints[0]) / 90 + 2
    assert tab.page.locator(".ladder *").count() == nodes
    expect(tab.panel("Trades").locator("tbody tr")).to_have_count(40)


def test_a_long_history_is_read_and_drawn_one_page_at_a_time(floor, sign_in):
    order = {"symbol": floor.symbol, "side": "buy", "price": "0.01", "time_in_force": "ioc"}
    count = sized(2_000, 100_000)
    send_orders(floor.ana, [order | {"quantity": str(n)} for n in range(1, count + 1)])
    tab = sign_in(floor.server, floor.ana.name, at="history")
    rows = tab.page.locator("tbody tr")
    for turn, newest in ("Next", count), ("Next", count - 50), ("Previous", count - 100):
        expect(rows.first).to_contain_text(f"{newest:,}.000")
        expect(rows).to_have_count(50)
        tab.act(turn)
    expect(rows.first).to_contain_text(f"{count - 50:,}.000")
    assert all("limit=50" in each.url for each in tab.requests if "status=all" in each.url)
