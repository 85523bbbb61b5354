"""The page says when it is cut off, and comes back by itself."""

import json

from playwright.sync_api import expect

from tests.gateway.floor import Floor


def test_a_crash_makes_every_price_stale_and_a_restart_brings_the_page_back(serve, sign_in):
    floor = Floor(serve(), tick="0.01")
    server = floor.server
    floor.ben.place("sell", 1, 101).ok()
    tab = sign_in(server, floor.ana.name, at=f"trade/{floor.symbol}")
    book, banner = tab.panel("Book"), tab.page.locator(".banner")
    expect(tab.levels("asks")).to_have_count(1)
    tab.fill(tab.ticket, price=100, quantity=1)

    server.kill()
    expect(banner).to_contain_text("The connection is lost")
    expect(book).to_contain_text("Stale")
    for figures in book.locator(".asks"), tab.page.locator(".headline .figures"):
        expect(figures).to_have_css("filter", "grayscale(1)")

    server.flags = ["--port", str(server.port)]
    server.start()
    floor.ben.place("sell", 1, 100).ok()
    expect(banner).to_be_empty()
    expect(tab.levels("asks")).to_have_count(2)
    expect(tab.page.locator(".stale")).to_have_count(0)
    expect(tab.order()).to_contain_text("is filled")


def test_a_missed_message_never_leaves_a_wrong_book(floor, new_tab):
    dropped = []

    def drop_the_first_change(socket):
        def pass_on(message):
            if json.loads(message)["type"] == "book" and not dropped:
                dropped.append(message)
            else:
                socket.send(message)

        socket.connect_to_server().on_message(pass_on)

    tab = new_tab(floor.server.url)
    tab.page.route_web_socket("**/v1/ws/market", drop_the_first_change)
    tab.go(f"trade/{floor.symbol}")
    prices = iter(range(100, 110))
    while not dropped:
        floor.ben.place("sell", 1, next(prices)).ok()
        tab.page.wait_for_timeout(200)
    floor.ben.place("sell", 1, 200).ok()
    expect(tab.levels("asks")).to_have_count(len(floor.ben.all("/v1/orders")))


def test_a_venue_that_closes_its_market_data_still_shows_a_member_the_book(floor, sign_in):
    text = f'forbid (principal is Anonymous, action, resource == Market::"{floor.symbol}");'
    floor.server.ops.put(f"/v1/admin/policy-sets/{floor.symbol}", {"text": text}).ok()
    tab = sign_in(floor.server, floor.ana.name, at=f"trade/{floor.symbol}")
    for count in 1, 2:
        floor.ben.place("sell", 1, 100 + count).ok()
        expect(tab.levels("asks")).to_have_count(count)


def test_an_order_that_meets_a_follower_is_sent_again_and_never_to_another_host(floor, sign_in):
    tab = sign_in(floor.server, floor.ana.name, at=f"trade/{floor.symbol}")
    leader = {"Location": f"http://localhost:{floor.server.port}/v1/orders"}
    tab.page.route("**/v1/orders", lambda route: route.fulfill(status=307, headers=leader), times=2)
    expect(tab.order(price=90, quantity=1)).to_contain_text("is open")
    assert len(floor.ana.all("/v1/orders")) == 1
    assert tab.errors == []  # following it would breach the security policy
