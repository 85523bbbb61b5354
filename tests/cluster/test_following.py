"""What a follower serves, and what moves with the lease."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from cornhill.client import Client as Library
from cornhill.model.streams import FillMessage
from tests.gateway.floor import ask_for_token, id_of, key_client, new_key, time_in
from tests.support.fix_member import Member
from tests.support.outside import OutsideVenue, feed_workers
from tests.support.rigs import wait_until
from tests.support.server import Client
from tests.support.sockets import ClientBook, Refused, market_socket, private_socket


def test_a_follower_sends_all_but_public_reads_to_the_leader(pair, floor):
    leader, follower = pair.leader(), pair.follower()
    ana = Client(follower, floor.ana.token)
    for method, path in [
        ("POST", "/v1/orders"),
        ("GET", "/v1/fills?limit=5"),
        ("GET", "/v1/quotes"),
    ]:
        reply = ana.request(method, path)
        assert (reply.status, reply.headers["Location"]) == (307, leader.url + path)
    with pytest.raises(Refused) as refused:
        private_socket(ana)
    assert refused.value.reply.status == 307
    probes = [ana.get(f"/v1/health{each}").status for each in ("", "/ready", "/leader")]
    assert probes == [200, 200, 503]
    assert follower.ops.get("/v1/admin/status").ok()["is_leader"] is False


def test_a_followers_feed_is_the_leaders_and_goes_on_when_it_takes_over(pair, floor):
    follower, path = pair.follower(), f"/v1/markets/{floor.symbol}"
    wait_until(lambda: follower.public.get(path).status == 200)
    with market_socket(follower, floor.symbol) as feed:
        book = ClientBook(feed.receive())
        for _ in range(2):
            floor.ben.place("sell", 3, 100).ok()
            floor.ana.place("buy", 1, 100).ok()
            assert book.follow(feed, floor.book()["seq"]).report() == floor.book()
            assert len(follower.public.all(f"{path}/trades")) == len(book.trades) > 0
            if not follower.is_leader():
                pair.hand_over()


def test_a_key_works_on_a_follower_as_soon_as_it_is_made_and_until_it_is_revoked(pair, floor):
    follower, key = pair.follower(), new_key(floor.ana)
    token = key_client(follower, key).token
    assert Client(pair, token).get("/v1/account").ok()["id"] == floor.ana.id
    floor.ana.delete(f"/v1/keys/{key['id']}").ok()
    assert ask_for_token(follower, key).status == 401


def test_a_handover_needs_a_follower_that_is_ready(pair, floor):
    leader = pair.leader()
    reply = pair.ops.post("/v1/admin/handover", {"to": "http://127.0.0.1:1"})
    assert reply.refusal == (422, "WrongSetting")
    assert floor.ana.post("/v1/admin/handover", {}).status == 403
    assert pair.leader() is leader


def test_a_timer_moves_with_the_lease_and_fires_once(pair, floor):
    order_id = id_of(
        floor.ana.place("buy", 1, 99, time_in_force="gtd", expire_at=time_in(pair, seconds=2))
    )
    pair.hand_over()
    wait_until(lambda: floor.ana.get(f"/v1/orders/{order_id}").ok()["status"] == "expired")
    events = [
        each for each in pair.ops.all("/v1/events") if each["data"].get("order_id") == order_id
    ]
    assert [each["name"].rpartition(":")[2] for each in events].count("released") == 1


def test_a_handover_answers_a_socket_and_cancels_what_was_to_end_with_it(pair, floor):
    with private_socket(floor.ana, "?cancel_on_disconnect=true&stream=false") as socket:
        order = {"symbol": floor.symbol, "side": "buy", "price": "99", "quantity": "1"}
        assert socket.ask("place", **order)["order"]["status"] == "open"
        pair.hand_over()
        assert socket.rest()[1].code == 1001
    assert floor.ana.all("/v1/orders") == []


def test_a_fix_session_keeps_its_numbers_and_misses_no_report(pair, floor):
    with closing(Member(floor.ana)) as member:
        member.server = pair.follower()
        member.connect().send(member.logon(), number=1)
        assert member.rest() == []
        for turn in range(2):
            member.server = pair.leader()
            missed = member.recover()
            assert [each.show(11, 150) for each in missed] == ["11=0|150=F"][:turn]
            member.ask(f"35=D|11={turn}|55={floor.symbol}|54=1|38=1|40=2|44=100")
            pair.hand_over()
            assert [each[35] for each in member.rest()] == ["5"]
            floor.ben.place("sell", 1, 100).ok()
        member.server, expected = pair.leader(), member.next_in + 1
        assert int(member.log_on().answer[34]) == expected


def test_the_audit_relay_carries_on_where_the_last_leaders_stopped(pair, floor):
    def relayed():
        entries = [each["id"] for each in pair.ops.all("/v1/admin/audit")]
        wait_until(lambda: pair.ops.get("/v1/admin/status").ok()["audit_lag"] == 0)
        received = [each["id"] for each in pair.audited]
        assert list(dict.fromkeys(received)) == entries
        return len(received) - len(entries)

    repeats = relayed()  # an earlier handover may have cut a batch short, which is then sent again
    for _ in range(2):
        pair.hand_over()
        new_key(floor.ana)
        assert relayed() == repeats


def test_only_the_leader_runs_the_feed_worker(pair, floor):
    with closing(OutsideVenue("AAA", "99", "101")) as outside:
        pair.ops.post("/v1/admin/feeds", outside.feed()).ok()
        for _ in range(2):
            wait_until(lambda: pair.ops.get("/v1/quotes/BTC-USD").body.get("bid") == "99")
            wait_until(lambda: not feed_workers(pair.follower()))
            pair.hand_over()
        pair.ops.delete("/v1/admin/feeds/aaa").ok()


def test_the_python_client_trades_through_handovers_and_misses_no_fill(pair, floor):
    floor.ben.place("sell", 1000, 1).ok()
    stop, fills = Event(), []

    def trade():
        while not stop.is_set():
            fills.extend(client.place(floor.symbol, "buy", "0.001", 1).fills)

    with (
        Library([node.url for node in pair.nodes], token=floor.ana.token) as client,
        ThreadPoolExecutor() as pool,
    ):
        updates, book = client.updates(), client.follow(floor.symbol)
        trading = pool.submit(trade)
        for _ in range(2):
            pair.hand_over()
            goal = len(fills) + 5
            wait_until(lambda goal=goal: len(fills) > goal or trading.done())
        stop.set()
        trading.result()
        streamed = (each.fill for each in updates if isinstance(each, FillMessage))
        assert [next(streamed) for _ in fills] == fills
        assert len(floor.ana.all("/v1/fills")) == len(fills)
        assert book.wait(floor.book()["seq"], seconds=30)
        assert book.read().asks == [tuple(level) for level in floor.book()["asks"]]
