"""Leveraged positions in a real browser, from the ticket to liquidation or expiry."""

from contextlib import closing

from playwright.sync_api import expect

from tests.gateway.floor import MANUAL
from tests.support import contract_venue
from tests.support.contract_venue import GOODS, PERP, jump, set_index, trade
from tests.support.outside import OutsideVenue
from tests.support.rigs import wait_until

PERPETUAL = """
[[indices]]
name = "BTC"
method = "manual"

[[markets]]
symbol = "BTC-PERP"
kind = "perpetual"
index = "BTC"
quote = "USD"
tick = "0.01"
step = "1"
initial_margin_bps = "1000"
maintenance_margin_bps = "500"
"""
FROM_A_FEED = 'method = "median"\nconstituents = [{ symbol = "BTC-USD", venue = "AAAA" }]'


def test_a_shock_is_forecast_then_made_and_the_liquidation_is_followed(serve, sign_in):
    server = serve(MANUAL + PERPETUAL)
    server.ops.post("/v1/admin/indices/BTC/value", {"value": "100"}).ok()
    ana, ben = server.trader("ana", USD=145), server.trader("ben", USD=100_000)
    ben.place("sell", 10, 100, "BTC-PERP").ok()
    trader = sign_in(server, "ana", at="trade/BTC-PERP")
    trader.fill(trader.ticket, price=100, quantity=10)
    figures = ["1,000.00", "0.00", "100.00", "145.00"]  # value, fee, margin, equity
    expect(trader.ticket.locator(".estimate dd")).to_have_text(figures)
    expect(trader.order()).to_contain_text("is filled")
    trader.choose("Positions")
    expect(trader.row("BTC-PERP", "Positions")).to_contain_text("89.99")  # where it is liquidated

    operator = sign_in(server, "olga", "ops", at="shock", draws_charts=True)
    expect(operator.row("-10.00%").locator("td").nth(1)).to_have_text("0")
    operator.act("Who", operator.row("-12.00%"))
    expect(operator.page.locator("dialog td")).to_have_text([ana.id, "–", "25.00", "44.00"])
    operator.act("Close")
    expect(operator.page.locator(".chart .bars .point").first).to_be_attached()

    ben.place("buy", 10, 88, "BTC-PERP").ok()
    operator.go("indices").act("Post a value", value=88).agree("accounts may be liquidated")
    expect(trader.page.locator(".toasts")).to_contain_text("BTC-PERP is being liquidated")
    plan = operator.go("liquidations").row(ana.id, "Liquidations")
    expect(plan).to_contain_text("19.00")  # its shortfall
    server.ops.post("/v1/admin/clock", {"to": "2027-01-04T00:00:05Z"}).ok()
    expect(plan).to_contain_text("Filled")
    expect(trader.panel("Positions")).to_contain_text("No positions")


def test_margin_whose_answer_was_lost_is_not_moved_twice_by_sending_it_again(serve, sign_in):
    server = serve(contract_venue.VENUE)
    set_index(server, 100)
    ana, ben = server.trader("ana", USD=1000), server.trader("ben", USD=1000)
    ana.patch("/v1/margin/terms", {"model": "isolated"}).ok()
    trade(ana, ben, 10)
    tab = sign_in(server, "ana", at="portfolio")
    tab.lose_next_answer("/v1/margin/transfers")
    tab.act("Move margin", amount=50).page.locator("button.danger").click()
    expect(tab.page.get_by_role("dialog")).to_contain_text("may or may not have happened")
    tab.act("Apply").agree(f"Add 50 to the margin of {PERP}?")
    expect(tab.page.locator(".toasts")).to_contain_text("now has 150 of its own")
    tab.act("Move margin", amount=-20).agree("brings its liquidation closer")
    assert ana.all("/v1/positions")[0]["isolated_cash"] == "130"


def test_an_expiry_is_approved_and_delivered_and_its_market_no_longer_looks_open(serve, sign_in):
    server = serve(contract_venue.VENUE.replace('method = "manual"', FROM_A_FEED))
    ana, ben = server.trader("ana", USD=1000), server.trader("ben", USD=1000, BTC=2)
    with closing(OutsideVenue("AAAA", "99.99", "100.01")) as source:
        server.ops.post("/v1/admin/feeds", source.feed()).ok()
        wait_until(lambda: server.public.get(f"/v1/markets/{GOODS}/ticker").ok()["mark_price"])
        trade(ana, ben, 2, symbol=GOODS)
        server.ops.delete("/v1/admin/feeds/aaaa").ok()  # so that nothing is observed at expiry
    jump(server, "2027-01-05T09:00:00Z").ok()
    tab = sign_in(server, "olga", "ops", at="expiry")
    tab.act("Settle", tab.row(GOODS), observations='["110"]').agree("expired 2027-01-05 08:00:00")
    for trader in ben, ana:
        owed = tab.row(trader.id, "Deliveries")
        expect(owed).to_contain_text("220.00")
        tab.act("Deliver", owed).agree(trader.id)
        expect(owed).to_contain_text("Delivered")

    for page in "markets", "phases":
        badges = tab.go(page).panel("Markets").locator(".badge")
        expect(badges).to_have_text(["Open", "Settled", "Settled"])
    expect(tab.go(f"trade/{GOODS}").page.locator(".headline .badge")).to_have_text("Settled")
