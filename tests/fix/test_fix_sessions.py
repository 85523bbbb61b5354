"""Logging on, sequence numbers, and what survives a kill."""

import random
import select
import time

import pytest

from cornhill.access import tokens
from cornhill.venue.verification import verify
from tests.gateway.floor import MANUAL, pass_time
from tests.support.certificates import Authority
from tests.support.fix_member import FIX, FixRig, shown
from tests.support.policies import Rules, forbid
from tests.support.rigs import wait_until
from tests.support.samples import sized
from tests.support.server import VENUE

BUY = "55=BTC-USD|54=1|38=5|44=100|59=1"


@pytest.mark.parametrize(
    ("right", "wrong"), [("554=", "554=0"), ("553=", "553=other"), ("|554=", "|58=")]
)
def test_a_logon_with_wrong_credentials_is_told_so_and_touches_no_session(ana, right, wrong):
    ana.log_out()
    ana.connect().send(ana.logon("|141=Y").replace(right, wrong), number=1)
    [logout] = ana.rest()
    assert (logout[35], logout[58].partition(":")[0]) == ("5", "Unauthenticated")
    assert ana.log_on().answer[34] == "3"


def test_a_second_logon_is_hung_up_on_and_the_first_goes_on(floor, ana, member):
    twin = member(floor.ana)
    twin.key = ana.key
    twin.connect().send(twin.logon("|141=Y"))
    assert twin.rest() == []
    assert shown(ana.ask(ana.order("a", "54=1|38=1|44=1")), 34, 150) == ["34=2|150=0"]


def test_gaps_on_both_sides_are_each_asked_for_once_and_filled(floor, ana):
    order = "54=1|38=5|44=100"
    [first] = ana.ask(ana.order("a", order))  # we have each sent 3
    ana.log_out()
    floor.ben.place("sell", 1, 100).ok()  # its report is 5
    ana.next_out = 7  # as if 5 and 6 had been lost
    assert ana.log_on().answer[34] == "6"
    ana.send("35=2|7=2|16=0")
    answers = [ana.receive() for _ in range(5)]
    assert shown(answers, 35, 34, 43, 7, 16, 36, 123, 150) == [
        "35=2|34=7|7=5|16=0",
        "35=8|34=2|43=Y|150=0",
        "35=4|34=3|43=Y|36=5|123=Y",
        "35=8|34=5|43=Y|150=F",
        "35=4|34=6|43=Y|36=8|123=Y",
    ]
    assert answers[1][122] == first[52]

    ana.send(ana.order("a", order).replace("|", "|43=Y|122=<NOW>|", 1), number=2)
    ana.send(ana.order("b", order).replace("|", "|43=Y|122=<NOW>|", 1), number=5)
    ana.send("35=4|43=Y|122=<NOW>|36=7|123=Y", number=6)
    assert shown(ana.ask(), 34, 11, 150) == ["34=8|11=b|150=0"]
    assert len(floor.ana.all("/v1/orders")) == 2


def test_a_low_number_gets_a_logout_that_names_the_right_one_and_a_reset_starts_afresh(ana):
    ana.ask(ana.order("a", "54=1|38=1|44=1"))
    ana.send("35=0", number=2)
    assert shown(ana.rest(), 35, 58) == ["35=5|58=MsgSeqNum too low, expecting 4 but received 2"]
    ana.next_out = 1
    assert ana.log_on("|141=Y").answer.show(34, 141) == "34=1|141=Y"
    assert shown(ana.ask("35=2|7=1|16=0"), 35, 34, 36) == ["35=4|34=1|36=2"]


def test_a_silent_member_is_questioned_and_then_logged_out(floor, member):
    ana = member(floor.ana).log_on(seconds=1)
    assert [message[35] for message in ana.rest() if message[35] != "0"] == ["1", "5"]


def test_revoking_a_key_ends_its_session_for_good(server, floor, ana):
    ana.ask(ana.order("a", "54=1|38=1|44=1|18=Q"))
    floor.ana.delete(f"/v1/keys/{ana.key['id']}").ok()
    assert shown(ana.rest(), 58) == ["58=Unauthenticated: the API key has been revoked"]
    assert floor.ana.all("/v1/orders") == []
    assert ana.key["id"] not in [c["key"] for c in server.ops.all("/v1/admin/fix/connections")]
    ana.connect().send(ana.logon())
    assert shown(ana.rest(), 35) == ["35=5"]


def test_a_policy_ends_the_drop_copy_or_subscription_that_it_forbids(server, floor, ana, member):
    copy, watcher = member(floor.ana).log_on("|57=DROPCOPY"), member(floor.ana).log_on()
    watch = f"35=V|262=w|263=1|146=1|55={floor.symbol}"
    watcher.ask(watch)
    rules, user = Rules(server), f'principal == User::"{floor.ana.name}"'
    rules.put(forbid("orders:read", user) + forbid("markets:read", user), floor.symbol.lower())
    assert [each.rest()[0][58].partition(":")[0] for each in (copy, watcher)] == ["Forbidden"] * 2
    assert shown(ana.ask(watch, "35=H|11=a", "35=x|320=a"), 35, 58, 560) == [
        "35=Y|58=Forbidden",
        "35=j|58=Forbidden",
        "35=y|560=3",
    ]

    ana.ask(ana.order("a", "54=1|38=1|44=1"))  # which is copied, and must not be fetched
    copy.connect().send(copy.logon())
    assert copy.rest()[0][58].startswith("Forbidden")
    copy.next_out = 1
    assert shown(copy.log_on("|141=Y").ask("35=2|7=1|16=0"), 35) == ["35=4"]


def test_operators_see_each_connection_and_its_messages_but_no_password(server, floor, ana):
    ana.ask(ana.order("a", "54=1|38=1|44=1"))
    id = ana.key["id"]
    [seen] = [c for c in server.ops.all("/v1/admin/fix/connections") if c["key"] == id]
    assert (seen["account"], seen["next_inbound"], seen["next_outbound"]) == (floor.ana.id, 4, 4)
    assert seen["address"] == "{}:{}".format(*ana.socket.getsockname())

    path = f"/v1/admin/fix/messages?key={id}"
    logged = server.ops.all(path)
    kinds = [f"{each['direction']} {each['text'][3]}" for each in logged]
    assert kinds == ["in A", "out A", "in D", "in 1", "out 8", "out 0"]
    assert logged[0]["text"].endswith(f"|553={id}|554=***")
    page = server.ops.get(f"{path}&newest_first=true&limit=2&after={logged[4]['id']}").ok()
    assert page == {"items": [logged[3], logged[2]], "next": logged[2]["id"]}
    assert floor.ana.get(path).refusal == (403, "Forbidden")


def test_the_target_chooses_the_environment_over_tls(serve, tmp_path, member):
    authority = Authority(tmp_path)
    (tmp_path / "other.toml").write_text(VENUE.replace('"test"', '"other"'))
    server = serve()
    ana = member(server.trader("ana"))
    server.stop()
    tls = ["--tls-cert", authority.server.certificate, "--tls-key", authority.server.key]
    server.flags = [tmp_path / "other.toml", *FIX, *tls]
    server.start()
    for ana.environment, code in [("other", "Unauthenticated"), ("nowhere", "NotFound")]:
        ana.connect(authority.context()).send(ana.logon(), number=1)
        assert ana.rest()[0][58].startswith(code)
    ana.environment = "test"
    ana.log_on(tls=authority.context())
    assert server.stop() == 0
    assert shown(ana.rest(), 35, 58) == ["35=5|58=the exchange is stopping"]


def test_numbers_names_and_reports_survive_kills_snapshots_and_a_start_without_fix(serve, member):
    server = serve(MANUAL, flags=FIX)
    ana, ben = member(server.trader("ana", USD=10_000)).log_on(), server.trader("ben", BTC=10)
    replace = "35=G|11=b|41=a|44=101"
    ana.ask(f"35=D|11=a|{BUY}", replace, f"35=D|11=tied|{BUY}|18=Q", "35=G|11=c|41=b|44=102")
    ana.ask(f"35=D|11=brief|{BUY.replace('59=1', '126=20270104-00:00:10')}")
    server.ops.post("/v1/admin/snapshot").ok()
    ana.ask()  # a heartbeat, whose number no command carries
    server.kill()
    server.flags = ()
    server.start()
    ben.place("sell", 1, 100).ok()
    pass_time(server, seconds=10)
    server.kill()
    server.flags = FIX
    server.start()
    assert shown(ana.recover(), 35, 11, 150, 32, 58) == [
        "35=8|11=tied|150=4|58=disconnected",
        "35=8|11=c|150=F|32=1",
        "35=8|11=brief|150=C|58=expired",
    ]
    assert shown(ana.ask(replace, "35=F|11=d|41=c"), 11, 41, 150, 44) == [
        "11=c|41=a|150=I|44=102",
        "11=d|41=c|150=4|44=102",
    ]

    pass_time(server, days=3)  # the core forgets the order, and the store answers for it
    asked = ["35=F|11=e|41=a", "35=H|11=a", f"35=D|97=Y|11=a|{BUY}", f"35=D|97=Y|11=d|{BUY}"]
    assert shown(ana.ask(*asked), 35, 150, 39, 102) == [
        "35=9|39=4|102=0",
        *["35=8|150=I|39=4"] * 2,
        "35=8|150=0|39=0",
    ]
    server.ops.post("/v1/admin/snapshot").ok()
    assert "whole" in verify(server.directory)


def test_however_a_kill_falls_each_order_trades_once_and_is_reported_once(serve, member):
    server, chance = serve(flags=FIX), random.Random(0)
    trader = server.trader("ana", USD=10**6)
    server.trader("ben", BTC=10**5).place("sell", 10**5, 1).ok()
    ana, sent, heard = member(trader).log_on(), {}, {}
    for _ in range(sized(2, 50)):
        for _ in range(300):
            sent[ana.next_out] = f"11={ana.next_out}|55=BTC-USD|54=1|38=1|44=1"
            ana.send(f"35=D|{sent[ana.next_out]}")
        reports = [ana.receive() for _ in range(chance.randint(1, 100))]
        server.kill()
        reports += ana.rest()
        server.start()
        first_missed, last_sent = ana.next_in, ana.next_out - 1
        ana.log_on()
        for number in range(last_sent - 299, last_sent + 1):
            ana.send(f"35=D|43=Y|122=<NOW>|{sent[number]}", number=number)
        reports += ana.ask(f"35=2|7={first_missed}|16=0")
        for report in [each for each in reports if each[35] == "8"]:
            assert heard.setdefault(report[34], report.show(11, 17)) == report.show(11, 17)
    assert len(set(heard.values())) == len(heard) == 2 * len(sent)
    assert len(trader.all("/v1/fills")) == len(sent)


def test_a_session_outlasts_the_token_that_it_began_with(tmp_path, member, monkeypatch):
    with FixRig(tmp_path) as server:
        ana = member(server.trader("ana", USD=1000))
        monkeypatch.setattr(tokens, "KEY_TOKEN_SECONDS", 3)
        ana.log_on()
        expiry = time.time() + 3
        wait_until(lambda: time.time() > expiry)
        assert shown(ana.ask(f"35=D|11=a|{BUY}"), 150) == ["150=0"]


def test_nothing_is_sent_before_it_is_durable(tmp_path, member):
    with FixRig(tmp_path) as server:
        trader = server.trader("ana", USD=1000)
        ana, watcher = member(trader).log_on(), member(trader).log_on()
        watcher.ask("35=V|262=w|263=1|146=1|55=BTC-USD")
        for text in (f"35=D|11=a|{BUY}", "35=1|112=only-a-number"):
            with server.disk.holding_syncs() as is_syncing:
                ana.send(text)
                assert is_syncing.wait(60)
                server.ops.get("/v1/admin/status").ok()  # the loop has turned since
                assert select.select([ana.socket, watcher.socket], [], [], 0)[0] == []
            assert shown([ana.receive()], 35) == ["35=8" if "35=D" in text else "35=0"]
            assert len(watcher.ask()) == ("35=D" in text)

        server.disk.syncs_until_failure = 0
        ana.send(f"35=D|11=b|{BUY}")
        assert ana.rest() == []
