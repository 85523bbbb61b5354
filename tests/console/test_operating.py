"""Running the venue in a real browser, with a trader watching in another."""

import pytest
from playwright.sync_api import expect

from tests.support.fix_member import FIX, Member
from tests.support.receivers import audit_sink

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture
def trader(floor, sign_in):
    return sign_in(floor.server, floor.ana.name, at=f"trade/{floor.symbol}")


@pytest.fixture
def operator(server, sign_in):
    return sign_in(server, "olga", "ops", at="limits")


def test_a_lowered_limit_refuses_the_next_order_in_words(floor, trader, operator):
    limit = {"scope": "trader", "id": floor.ana.name, "currency": "USD", "notional": "5000"}
    floor.server.ops.put("/v1/admin/limits", limit | {"vega": "7"}).ok()
    expect(trader.order(price=100, quantity=2)).to_contain_text("is open")

    row = operator.row(floor.ana.name, "Limits")
    operator.act("Edit", row, notional=250).agree("to 250? It applies to the next order")
    expect(row).to_contain_text("80.0%")
    [saved] = floor.server.ops.all(f"/v1/admin/limits?id={floor.ana.name}")
    assert saved["vega"] == "7"

    trader.fill(trader.ticket, quantity=1)
    expect(trader.ticket.locator(".verdict")).to_contain_text("No limit applies, or it would pass")
    expect(trader.order()).to_contain_text("OrderExceedsLimit")
    expect(trader.ticket.locator(".outcome span")).to_contain_text("50")

    operator.act("Disable", row).agree("cannot trade")
    operator.act("Enable", row).agree("Enable the USD limit")

    operator.go("audit")
    operator.act("Before and after", operator.row("notional: 5000 → 250"))
    expect(operator.page.locator("dialog tr:has(mark) td")).to_have_text(
        ["notional", "5000", "250"]
    )


def test_a_market_is_halted_and_reopened_by_auction(floor, trader, operator):
    def set_phase(phase, question):
        operator.act("Set phase", operator.row(floor.symbol), phase=phase).agree(question)

    headline = trader.page.locator(".headline")
    operator.go("phases").fill(operator.panel("Markets"), search=floor.symbol)
    set_phase("halted", f"Set {floor.symbol} to halted?")
    expect(headline).to_contain_text("Halted")
    expect(trader.order(price=101, quantity=2)).to_contain_text("The market is halted here")

    set_phase("pre_open", "nothing trades until it opens")
    expect(trader.order(time_in_force="day")).to_contain_text("is open")
    floor.ben.place("sell", 3, 100, time_in_force="day").ok()
    expect(headline).to_contain_text("Auction price100.00")
    expect(trader.panel("Book")).to_contain_text("Crossed")

    set_phase("open", "Any auction runs at once")
    expect(trader.page.locator(".toasts")).to_have_text(f"Bought 2.000 {floor.symbol} at 100.00")
    expect(trader.levels("bids")).to_have_count(0)


def test_editing_one_key_of_a_listing_keeps_all_the_others(server, operator):
    schedule = {"time_zone": "America/Toronto", "open": "09:30:00", "close": "16:00:00"}
    server.ops.put("/v1/admin/indices", {"name": "ACME", "method": "manual"}).ok()
    terms = {"symbol": "ACME-F", "kind": "future", "index": "ACME", "quote": "USD"}
    terms |= {"tick": "0.01", "step": "1", "expiry": "2099-03-26T08:00:00Z", "schedule": schedule}
    terms |= {"initial_margin_bps": "1000", "maintenance_margin_bps": "500"}
    terms |= {"daily_settlement": True, "order_types": ["limit"]}
    before = server.ops.post("/v1/admin/markets", terms).ok()
    operator.go("phases").act("Edit", operator.row("ACME-F"), taker_fee_bps="2.5").agree("ACME-F")
    assert server.ops.get("/v1/markets/ACME-F").ok() == before | {"taker_fee_bps": "2.5"}


def test_a_dangerous_action_does_nothing_until_it_is_agreed_to(floor, operator):
    floor.ana.place("buy", 1, 90).ok()
    operator.go("kill-switches").act("Stop trading", scope="trader", id=floor.ana.name)
    expect(operator.page.get_by_role("alertdialog")).to_be_visible()
    operator.page.keyboard.press("Enter")
    expect(operator.page.get_by_role("alertdialog")).to_have_count(0)
    assert len(floor.ana.all("/v1/orders")) == 1

    operator.act("Apply")
    operator.page.locator("button.danger").dispatch_event("click", {"detail": 2})
    operator.act("Go back", operator.page.get_by_role("alertdialog"))
    assert len(floor.ana.all("/v1/orders")) == 1

    operator.act("Apply").agree(f"Cancel every order of the trader {floor.ana.name}")
    assert floor.ana.all("/v1/orders") == []
    operator.act("Turn off", operator.row(floor.ana.name)).agree("trade again?")
    expect(operator.row(floor.ana.name)).to_have_count(0)


def test_a_refused_transfer_is_explained_in_its_form_and_can_be_put_right(floor, operator):
    operator.go(f"transfers/{floor.ana.id}").act("Deposit or withdraw", asset="BTC", amount="-1001")
    operator.page.locator("button.danger").click()
    expect(operator.page.get_by_role("dialog")).to_contain_text(
        "Cannot withdraw 1001 BTC: 1000 is free"
    )
    operator.fill(operator.page.get_by_role("dialog"), amount="-0.00000001")
    operator.act("Apply").agree(f"Withdraw 0.00000001 BTC from account {floor.ana.id}?")
    expect(operator.row("BTC", "Balances")).to_contain_text("999.99999999")

    operator.act("Deposit or withdraw", asset="ETH", amount="1234.000000000000000001").agree("ETH")
    expect(operator.row("ETH", "Transfers").first).to_contain_text("+1,234.000000000000000001")


def test_a_policy_is_tried_then_enforced_and_an_open_page_follows_it(floor, trader, operator):
    who = f'principal == User::"{floor.ana.name}"'
    text = f'forbid ({who}, action == Action::"orders:write", resource);'
    operator.go("policies").act("Add a set", id=floor.symbol, text=text).agree("can lock you out")
    box = operator.panel("Test a request")
    box.get_by_text("More").click()
    box.get_by_label("Trader").check()
    operator.fill(box, subject=floor.ana.name, set=floor.symbol)
    operator.act("Test")
    expect(box).to_contain_text("Denied")

    operator.act("Enforce", operator.row(floor.symbol, "Policy sets")).agree("Enforce")
    expect(trader.ticket).to_contain_text("may not trade here")
    assert floor.ana.place("buy", 1, 1).status == 403
    expect(operator.row(floor.ana.name, "Denials and shadow verdicts").first).to_contain_text(
        "Denied"
    )


def test_a_fix_session_is_listed_with_its_messages(serve, sign_in):
    server = serve(flags=FIX)
    member = Member(server.trader("ana", USD=100)).log_on()
    member.ask("35=D|11=a|55=BTC-USD|54=1|38=1|44=1")
    tab = sign_in(server, "olga", "ops", at="fix")
    session = tab.row(member.key["id"], "FIX sessions")
    expect(session).to_contain_text("Connected")
    for kind in "35=D", "35=8":
        expect(tab.row(kind, "Messages")).to_have_count(1)
    member.close()
    expect(session).to_contain_text("Away")


def test_a_dead_letter_is_read_and_replayed(serve, sign_in, monkeypatch):
    with audit_sink() as sink:
        sink.status_of = lambda items: 422 if any(e["kind"] == "sign_in" for e in items) else 200
        monkeypatch.setenv("CORNHILL_AUDIT_URL", sink.url)
        tab = sign_in(serve(), "olga", "ops", at="dead-letters")
        letter = tab.row("HTTP 422")
        tab.act("Read", letter)
        expect(tab.page.get_by_role("dialog", name="Dead letter")).to_contain_text(
            '"actor": "olga"'
        )
        sink.status_of = lambda items: 200
        tab.act("Close").act("Replay", letter).agree("to the audit receiver again?")
        expect(letter).to_have_count(0)
        assert "sign_in" in [each["kind"] for each in sink.items]


def test_markup_in_a_name_stays_text(server, sign_in):
    tab = sign_in(server, MARKUP, "ops", at="participants")
    expect(tab.page.locator(".subject")).to_have_text(MARKUP)
    tab.act("Add a customer", id=MARKUP)
    tab.act("Remove", tab.row(MARKUP, "Customers")).agree(MARKUP)
    expect(tab.row(MARKUP, "Customers")).to_have_count(0)
    tab.go("audit").act("Before and after", tab.row(MARKUP).first)
    expect(tab.page.locator("dialog h2")).to_have_text(f"customer {MARKUP}, by {MARKUP}")
    expect(tab.page.locator("b, img[src=x]")).to_have_count(0)
    expect(tab.go(f"trade/{MARKUP.replace('/', '%2F')}").page.locator("main")).to_contain_text(
        MARKUP
    )
