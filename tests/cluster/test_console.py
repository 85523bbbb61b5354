from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.console.tabs import CHROMIUM, Tab, chromium, link
from tests.support.cluster import Balancer


@pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
def test_an_operator_hands_over_and_every_console_follows_through_a_load_balancer(pair, floor):
    floor.ben.place("sell", 2, 101).ok()
    with closing(Balancer(pair)) as balancer, chromium() as browser:
        tab = Tab(browser, balancer.url)
        tab.arrive(link(pair, floor.ana.name).replace(pair.url, balancer.url))
        tab.go(f"trade/{floor.symbol}")
        expect(tab.levels("asks")).to_have_count(1)

        operator = Tab(browser, balancer.url)
        operator.arrive(link(pair, "olga", "ops").replace(pair.url, balancer.url)).go("status")
        successor = pair.follower()
        operator.act("Hand over").act("Apply").agree("Pass the lead")
        expect(operator.page.get_by_text(f"{successor.url} now leads.")).to_be_visible()
        assert pair.leader() is successor
        pair.settle()

        expect(tab.order(price=101, quantity=1)).to_contain_text("is filled")
        floor.ben.place("sell", 1, 102).ok()
        expect(tab.levels("asks")).to_have_count(2)
        expect(tab.page.locator(".stale")).to_have_count(0)
        assert (len(floor.ana.all("/v1/fills")), tab.faults(), operator.faults()) == (1, [], [])
