"""Lists, and their cursors."""

import asyncio

import pytest

from cornhill.gateway.rest.routing import ITEMS_PER_TURN, PagingByName
from tests.gateway.floor import Floor, new_key

BY_NAME = "/v1/keys", "/v1/markets"


def pages(client, path, limit, between=lambda: None):
    found, cursor = [], ""
    while cursor is not None:
        page = client.get(f"{path}{'&' if '?' in path else '?'}limit={limit}{cursor}").ok()
        found.append(page["items"])
        cursor = page["next"] and f"&after={page['next']}"
        between()
    return found


def joined(pages):
    return [item for page in pages for item in page]


def test_other_work_goes_on_while_a_long_page_is_made():
    done, names = [], [f"{number:03}" for number in range(101)]

    def report(name):
        asyncio.get_running_loop().call_soon(done.append, name)
        return [int(name) - len(done)]

    query = PagingByName(limit=100)
    page = asyncio.run(query.page_in_turns(query.first(reversed(names)), report))
    assert (len(page.items), max(page.items), page.next) == (100, ITEMS_PER_TURN - 1, "099")


def test_the_fills_of_one_sweep_come_once_each_while_new_fills_arrive(floor):
    floor.ben.post("/v1/orders/batch", {"orders": [floor.order("sell", 1, 100)] * 260}).ok()
    fills = floor.ana.place("buy", 250, 100).ok()["fills"]
    assert len({fill["time"] for fill in fills}) == 1

    def trade():
        fills.extend(floor.ana.place("buy", 1, 100).ok()["fills"])

    read = pages(floor.ana, "/v1/fills", 100, trade)
    assert list(map(len, read)) == [100, 100, 52]
    assert joined(read) == fills[:-1]


@pytest.fixture(scope="module")
def busy(server):
    floor = Floor(server)
    floor.ana.post("/v1/orders/batch", {"orders": [floor.order("buy", 1, 100)] * 12}).ok()
    floor.ben.place("sell", 6, 100).ok()
    for _ in range(4):
        new_key(floor.ana)
    return floor


@pytest.mark.parametrize(
    "path",
    [
        "/v1/orders",
        "/v1/orders?status=filled",
        "/v1/orders?status=all",
        "/v1/fills",
        "/v1/ledger",
        *BY_NAME,
        "/v1/markets/{}/trades",
    ],
)
def test_every_list_comes_whole_in_pages_and_its_last_page_has_no_next(busy, path):
    path = path.format(busy.symbol)
    whole = busy.ana.all(path)
    assert len(whole) >= 3
    assert pages(busy.ana, path, len(whole)) == [whole]
    assert joined(pages(busy.ana, path, 2)) == whole
    if path not in BY_NAME:
        backwards = f"{path}{'&' if '?' in path else '?'}newest_first=true"
        assert joined(pages(busy.ana, backwards, 2)) == whole[::-1]


def test_a_cursor_outlives_the_order_that_it_names(floor):
    floor.ana.post("/v1/orders/batch", {"orders": [floor.order("buy", 1, 100)] * 4}).ok()
    orders, page = floor.ana.all("/v1/orders"), floor.ana.get("/v1/orders?limit=2").ok()
    floor.ana.delete(f"/v1/orders/{orders[1]['id']}").ok()
    assert floor.ana.get(f"/v1/orders?after={page['next']}").ok()["items"] == orders[2:]


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=1001", "after=-1", "after=x", f"after={2**63}"]
)
def test_a_bad_limit_or_cursor_is_malformed(busy, query):
    assert busy.ana.get(f"/v1/fills?{query}").refusal == (400, "Malformed")
