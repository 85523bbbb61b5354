"""A leveraged position in a real browser, from its ticket to its liquidation."""

from playwright.sync_api import expect

from tests.gateway.floor import MANUAL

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
