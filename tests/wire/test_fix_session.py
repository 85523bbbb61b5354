"""Numbers, recovery and liveness, at both ends."""

import random

import pytest

from cornhill.wire.fix.dictionary import layouts
from cornhill.wire.fix.link import MAX_BACKLOG_BYTES, Link
from cornhill.wire.fix.session import Session, refuse
from cornhill.wire.fix.store import MemoryStore
from tests.support.fix_acceptor import Acceptor, Peer
from tests.support.fix_text import NOON, SECOND, brief, frame, mutated, stamp, unframe
from tests.support.samples import sized

LOGON = "35=A|98=0|108=10"
TERMS = "54=1|40=1|60=20270104-12:00:00"
DUPLICATE = "43=Y|122=20270104-12:00:00.000"


def order(number, client_id):
    return f"35=D|34={number}|11={client_id}|{TERMS}"


def body(client_id):
    return f"11={client_id}|{TERMS}|".replace("|", "\x01")


@pytest.fixture
def peer():
    peer = Peer(Acceptor())
    assert peer.say(f"{LOGON}|34=1") == ["35=A|34=1|98=0|108=10"]
    return peer


def test_when_both_ends_have_a_gap_at_logon_each_is_filled_once():
    acceptor = Acceptor(MemoryStore(10, next_inbound=5, next_outbound=76))
    assert acceptor.session.send("D", body("missed"), NOON) == 76
    acceptor.session.send("0", "", NOON)
    acceptor.now += 60 * SECOND
    peer = Peer(acceptor)

    assert peer.say(f"{LOGON}|34=7") == ["35=A|34=78|98=0|108=10", "35=2|34=79|7=5|16=0"]
    assert peer.say("35=2|34=8|7=76|16=0") == [
        f"35=D|34=76|{DUPLICATE}|11=missed|{TERMS}",
        "35=4|34=77|43=Y|122=20270104-12:01:00.000|36=80|123=Y",
    ]
    assert peer.say(order(9, "early")) == []
    assert peer.say(f"{order(5, 'late')}|{DUPLICATE}", f"35=4|34=6|{DUPLICATE}|123=Y|36=9") == [
        f"35=D|34=80|11=late|{TERMS}",
        f"35=D|34=81|11=early|{TERMS}",
    ]
    assert peer.say(f"{order(9, 'early')}|{DUPLICATE}", "35=1|34=10|112=x") == ["35=0|34=82|112=x"]
    assert acceptor.order_ids() == ["late", "early"]


def test_a_possible_duplicate_must_say_when_it_was_first_sent(peer):
    assert peer.say(f"{order(2, 'a')}|43=Y") == [
        "35=3|34=2|45=2|372=D|371=122|373=1|58=Required tag missing"
    ]


@pytest.mark.parametrize("reconnects", [True, False])
def test_a_logon_with_the_reset_flag_restarts_both_directions(peer, reconnects):
    peer.say(order(2, "old"), order(9, "held"))
    if reconnects:
        peer.link.close("gone")
        peer = Peer(peer.acceptor)
    assert peer.say(f"{LOGON}|34=1|141=Y", "35=1|34=2|112=x", "35=2|34=3|7=1|16=0") == [
        "35=A|34=1|98=0|108=10|141=Y",
        "35=0|34=2|112=x",
        f"35=4|34=1|{DUPLICATE}|36=3|123=Y",
    ]
    assert not peer.acceptor.session.has_gap


@pytest.mark.parametrize(
    ("logon", "text"),
    [
        (f"{LOGON}|34=4", "MsgSeqNum too low, expecting 5 but received 4"),
        (f"{LOGON}|34=5|141=Y", "MsgSeqNum must be 1 with ResetSeqNumFlag"),
        ("35=A|34=1|141=Y|98=0|108=0", "HeartBtInt must be from 1 to 3600"),
        ("35=A|34=1|141=Y|98=1|108=10", "EncryptMethod must be 0"),
        ("35=A|34=5|98=0", "Required tag missing (108)"),
    ],
)
def test_a_refused_logon_is_told_why_and_resets_nothing(logon, text):
    peer = Peer(Acceptor(MemoryStore(10, 5, 8)))
    assert peer.say(logon) == [f"35=5|34=8|58={text}"]
    assert peer.link.is_closed
    assert peer.acceptor.session.store.next_inbound == 5


def test_a_stranger_is_turned_away_without_a_session():
    link = Link(NOON)
    link.feed(frame(f"{LOGON}|34=9|49=WHO|56=ISLD|554=wrong|"))
    refuse(link, link.logon(NOON), "unauthenticated", NOON)
    (logout,) = unframe(link.take())
    assert brief(logout, without=[52]) == "35=5|34=1|49=ISLD|56=WHO|58=unauthenticated"
    assert link.is_closed


def test_a_connection_has_ten_seconds_to_log_on():
    link = Link(NOON)
    assert link.logon(NOON + 10 * SECOND - 1) is None
    assert not link.is_closed
    link.logon(NOON + 10 * SECOND)
    assert link.reason == "the peer's Logon did not come in time"


def test_the_inbound_number_goes_no_further_than_the_message_handed_over(peer):
    session = peer.acceptor.session
    peer.link.feed(b"".join(map(peer.frame, ["35=0|34=2", order(3, "a"), "35=0|34=4"])))
    assert session.receive(NOON).get(11) == "a"
    assert session.store.next_inbound == 4


def test_a_silent_peer_is_questioned_once_and_then_dropped(peer):
    peer.acceptor.wait(23)
    assert peer.answers() == ["35=0|34=2", "35=1|34=3|112=TEST", "35=0|34=4"]
    peer.acceptor.wait(1)
    assert peer.answers() == ["35=5|34=5|58=TestRequest was not answered"]
    assert peer.link.is_closed


def test_our_own_stall_does_not_cost_the_peer_its_chance_to_answer(peer):
    peer.acceptor.now += 100 * SECOND
    peer.acceptor.wait(2)
    assert peer.say("35=0|34=2|112=TEST") == ["35=1|34=2|112=TEST"]
    peer.acceptor.wait(11)
    assert peer.acceptor.session.is_logged_on


def test_a_gap_that_is_never_filled_ends_the_connection(peer):
    for number in range(3, 7):
        peer.say(f"35=0|34={number}")
        peer.acceptor.wait(6)
    assert peer.link.reason == "MsgSeqNum 2 was not resent"


def test_a_logout_waits_two_seconds_for_its_answer_and_cannot_be_undone(peer):
    peer.acceptor.session.log_out("closing", NOON)
    assert peer.say(f"{LOGON}|34=2|141=Y") == ["35=5|34=2|58=closing"]
    peer.acceptor.wait(1)
    assert not peer.link.is_closed
    peer.acceptor.wait(1)
    assert peer.link.is_closed


def test_a_type_that_is_not_served_gets_a_business_reject(peer):
    assert peer.say("35=R|34=2|115=DESK|131=q") == [
        "35=j|34=2|128=DESK|45=2|372=R|380=3|58=Unsupported Message Type"
    ]


def test_an_oversized_message_ends_the_connection(peer):
    assert peer.say(f"{order(2, 'a')}|58={'x' * 70_000}")[0].endswith("bytes is over 65536")
    assert peer.link.is_closed


def test_prices_and_forgotten_messages_are_gap_filled():
    peer = Peer(Acceptor(MemoryStore(1)))
    peer.say(f"{LOGON}|34=1", order(2, "a"), order(3, "b"), order(4, "c"))
    peer.acceptor.session.send("X", "268=0\x01", NOON)
    assert peer.say("35=2|34=5|7=2|16=999")[1:] == [
        f"35=4|34=2|{DUPLICATE}|36=4|123=Y",
        f"35=D|34=4|{DUPLICATE}|11=c|{TERMS}",
        f"35=4|34=5|{DUPLICATE}|36=6|123=Y",
    ]
    assert peer.say("35=2|34=6|7=1|16=1") == [f"35=4|34=1|{DUPLICATE}|36=2|123=Y"]


def test_a_long_resend_goes_out_in_bounded_pieces_before_anything_else_is_read():
    peer = Peer(Acceptor())
    for index in range(500):
        peer.acceptor.session.send("D", body(f"{index:05000}"), NOON)
    peer.say(f"{LOGON}|34=1")
    peer.acceptor.feed(peer.link, peer.frame("35=2|34=2|7=1|16=500") + peer.frame(order(3, "z")))
    pieces = []
    while peer.link.is_full:
        pieces.append(peer.link.take())
        peer.acceptor.feed(peer.link, b"")
    assert max(map(len, pieces)) < MAX_BACKLOG_BYTES + 6000
    numbers = [int(dict(pairs)[34]) for pairs in unframe(b"".join(pieces) + peer.link.take())]
    assert numbers == [*range(1, 501), 502]


def test_only_so_much_is_held_ahead_of_a_gap_and_the_resend_brings_the_rest(peer):
    orders = [f"{order(number, number)}|58={'x' * 50_000}" for number in range(2, 40)]
    assert [answer for text in orders[1:] for answer in peer.say(text)] == ["35=2|34=2|7=2|16=0"]
    peer.say(f"{orders[0]}|{DUPLICATE}")
    peer.say()
    assert len(peer.acceptor.heard) == 22
    for text in orders[1:]:
        peer.say(f"{text}|{DUPLICATE}")
    assert peer.acceptor.order_ids() == [str(number) for number in range(2, 40)]


def test_a_peer_that_sends_on_while_we_cannot_read_is_dropped(peer):
    for _ in range(3):
        peer.link.feed(b"x" * MAX_BACKLOG_BYTES)
    assert "ahead of our reading" in peer.link.reason


def test_two_sessions_deliver_everything_once_and_in_order_through_broken_connections():
    for seed in range(sized(40, 4000)):
        rng, acceptor = random.Random(seed), Acceptor()
        member = Session("TW44", "ISLD", MemoryStore(1000), layouts("D"))
        sent, echoed = [], []
        for is_last in [False] * 6 + [True]:
            near, far = Link(NOON), acceptor.connect()
            member.initiate(near, 30, False, "", NOON)
            for _ in range(8 if is_last else rng.randrange(5)):
                acceptor.feed(far, near.take())
                near.feed(far.take())
                while message := member.receive(NOON):
                    echoed.append(message.get(11))
                if not is_last:
                    sent.append(str(len(sent)))
                    member.send("D", body(sent[-1]), NOON)
            assert not near.is_closed, (seed, near.reason)
            unsent = near.take()
            acceptor.feed(far, unsent[: rng.randint(0, len(unsent))])
            near.close("cut")
            far.close("cut")
        assert acceptor.order_ids() == echoed == sent, seed


def test_damaged_conversations_get_sound_answers_and_no_order_twice():
    stories = ["35=0", "35=1|112=x", "35=2|7=1|16=0", "35=4|123=Y|36=9", "35=3|45=1|115=A"]
    stories += [f"35=D|11=a|{TERMS}|453=1|448=p", f"35=D|{DUPLICATE}|11=a|{TERMS}"] * 3
    for seed in range(sized(500, 50_000)):
        rng, peer = random.Random(seed), Peer(Acceptor())
        texts = [
            f"{story}|34={number}|49=TW44|56=ISLD|52={stamp(NOON)}|"
            for number, story in enumerate([LOGON, *rng.choices(stories, k=8)], start=1)
        ]
        peer.acceptor.feed(peer.link, mutated(rng, texts))
        fresh = [dict(pairs)[34] for pairs in unframe(peer.link.take()) if (43, "Y") not in pairs]
        assert fresh == [str(number + 1) for number in range(len(fresh))], seed
        numbers = [int(message.get(34)) for message in peer.acceptor.heard]
        assert numbers == sorted(set(numbers)), seed
