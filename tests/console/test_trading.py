"""Trading in a real browser, against a real server."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def tab(floor, sign_in):
    return sign_in(floor.server, floor.ana.name, at=f"trade/{floor.symbol}")


def test_a_trader_sees_the_cost_then_trades_and_sees_the_fill_everywhere(floor, tab):
    floor.ben.place("sell", 3, "1000.10").ok()
    tab.levels("asks").click()
    tab.fill(tab.ticket, quantity="2")
    expect(tab.ticket.locator(".estimate dd")).to_contain_text(["2,000.20", "1.00"])
    expect(tab.order()).to_contain_text("is filled")

    expect(tab.page.locator(".toasts")).to_have_text(f"Bought 2.000 {floor.symbol} at 1,000.10")
    expect(tab.levels("asks").locator("span")).to_have_text(["1,000.10", "1.000", "1.000"])
    expect(tab.row("1,000.10", "Trades")).to_contain_text("2.000")
    tab.choose("Fills")
    expect(tab.row("Taker")).to_contain_text("1,000.10")
    tab.choose("Balances")
    expect(tab.row("USD")).to_contain_text("97,998.7999")


def test_an_order_is_placed_amended_and_cancelled_by_keyboard_alone(floor, tab):
    keyboard = tab.page.keyboard
    expect(tab.ticket).to_be_visible()
    keyboard.type("s1.5")
    keyboard.press("Shift+Tab")
    keyboard.type("120\n")
    expect(tab.levels("asks")).to_contain_text("120.00")

    tab.page.get_by_role("button", name="Amend").press("Enter")
    keyboard.press("ControlOrMeta+a")
    keyboard.type("121\n")
    expect(tab.row("121.00")).to_contain_text("Sell")
    expect(tab.page.get_by_role("button", name="Amend")).to_be_focused()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(tab.page.locator(".blotter")).to_contain_text("No open orders")
    assert floor.ana.all("/v1/orders") == []


def test_every_shape_reaches_the_venue_as_it_was_asked_for(floor, tab):
    floor.ben.place("sell", 5, 110).ok()
    floor.ben.place("buy", 5, 90).ok()
    other = floor.trader(floor.ana.name, "other")
    other.get("/v1/account").ok()
    asked = [
        ("limit", {"price": 80, "time_in_force": "day"}, {"time_in_force": "day"}),
        ("market", {}, {"type": "market", "status": "filled"}),
        ("stop", {"trigger_price": 130}, {"type": "market", "trigger_price": "130"}),
        ("stop_limit", {"trigger_price": 130, "price": 131}, {"status": "waiting", "price": "131"}),
        ("iceberg", {"price": 81, "display_quantity": "0.1"}, {"display_quantity": "0.1"}),
        ("hidden", {"price": 82}, {"hidden": True}),
        ("pegged", {"price": 95, "peg_offset": "-1"}, {"peg": "primary", "pegged_price": "89"}),
        (
            "cross",
            {"price": 100, "cross_type": "basis", "counterparty": other.id},
            {"filled": "1"},
        ),
    ]
    for shape, values, expected in asked:
        expect(tab.order(shape=shape, quantity=1, **values)).to_contain_text("Order")
        newest = floor.ana.all("/v1/orders?status=all")[-1]
        assert {name: newest.get(name) for name in expected} == expected, shape


def test_amounts_keep_every_digit(server, new_tab):
    answers = (
        new_tab(server.url)
        .go("sign-in")
        .page.evaluate("""async () => {
        const { add, multiply, round, compare } = await import("/console/lib/decimal.js");
        const { exact, money } = await import("/console/lib/format.js");
        return [
            add("0.1", "0.2"), add("-0.5", "0.25"),
            multiply("9007199254740993", "1.000000000000000001"),
            round("-1.005", 2), round("-0.004", 2), round("2.5", 0),
            compare("9007199254740993", "9007199254740992"),
            exact("-1234567.000000000000000001"), money("999.995"), money("0.00012"),
        ];
    }""")
    )
    assert answers == [
        *("0.3", "-0.25", "9007199254740993.009007199254740993", "-1.01", "0.00", "3", 1),
        *("-1,234,567.000000000000000001", "1,000.00", "0.00012"),
    ]


def test_an_order_whose_answer_was_lost_is_not_doubled_by_sending_it_again(floor, tab):
    tab.lose_next_answer("/v1/orders")
    expect(tab.order(price=90, quantity=1)).to_contain_text("may or may not have happened")
    expect(tab.order()).to_contain_text("is open")
    assert len(floor.ana.all("/v1/orders")) == 1
    tab.order()
    expect(tab.row("90.00")).to_have_count(2)


def test_a_double_click_or_a_held_key_sends_one_order(floor, tab):
    tab.fill(tab.ticket, price=90, quantity=1)
    for clicks in 1, 2:
        tab.ticket.locator("button.send").dispatch_event("click", {"detail": clicks})
        expect(tab.row("90.00").first).to_be_visible()
    tab.fill(tab.ticket, price=91)
    for _ in range(2):
        tab.page.keyboard.down("Enter")
        expect(tab.row("91.00").first).to_be_visible()
    expect(tab.order(price=92)).to_contain_text("is open")
    assert [order["price"] for order in floor.ana.all("/v1/orders")] == ["90", "91", "92"]


def test_a_double_click_cancels_one_order_though_the_next_moves_under_it(floor, tab):
    for price in 90, 91:
        floor.ana.place("buy", 1, price).ok()
    cancels = tab.page.get_by_role("button", name="Cancel", exact=True)
    expect(cancels).to_have_count(2)
    for clicks in 1, 2:
        cancels.first.dispatch_event("click", {"detail": clicks})
        expect(cancels).to_have_count(1)
    expect(tab.order(price=92, quantity=1)).to_contain_text("is open")
    assert [order["price"] for order in floor.ana.all("/v1/orders")] == ["90", "92"]


def test_an_address_that_is_cut_short_breaks_no_page(server, new_tab):
    tab = new_tab(server.url).go("trade/BTC%2")
    expect(tab.page.locator("main")).to_contain_text("There is no market BTC%2")


def test_a_keys_secret_is_shown_once_and_the_key_can_be_revoked(floor, sign_in):
    tab = sign_in(floor.server, floor.ana.name, at="keys").act("New key")
    tab.act("Apply")
    _, id, _, secret = tab.page.locator("dialog pre").inner_text().split()
    grant = {"grant_type": "client_credentials", "client_id": id, "client_secret": secret}
    floor.server.public.post("/v1/token", grant).ok()
    tab.act("Close").act("Revoke", tab.row(id)).agree(f"Revoke {id}?")
    expect(tab.row(id)).to_have_count(0)
    assert floor.server.public.post("/v1/token", grant).status == 401
