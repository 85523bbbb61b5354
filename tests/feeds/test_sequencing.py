import random

import pytest

from cornhill.feeds.transport.arbiter import Arbiter, Batch, Reader
from cornhill.model.errors import CornhillError
from cornhill.wire import moldudp
from tests.support.itch_days import Tape
from tests.support.nasdaq import SESSION, spoiled
from tests.support.samples import sized

MS = 1_000_000


class Numbers(Reader):
    """Each message is its own number. It notes them, and None for a gap."""

    def __init__(self, first=1, can_go_on=True):
        self.first, self.can_go_on, self.got = first, can_go_on, []

    def batches(self, datagram):
        session, first, messages, is_over = moldudp.decode(datagram)
        return [Batch(first, messages, 0, session, is_over)]

    def apply(self, stream, messages):
        self.got += map(int, messages)

    def lose(self, stream):
        self.got.append(None)
        return self.can_go_on

    def fall_behind(self, stream):
        pass

    def restart(self, stream):
        self.got.append("restart")

    def first_wanted(self, stream):
        return self.first


class Rig:
    def __init__(self, reader=None, cap=100, asks=True):
        self.reader, self.tape, self.asked = reader or Numbers(), Tape(), []
        self.got = self.reader.got
        recovery = {"ask": self.ask, "timeout_ns": 5000 * MS} if asks else {}
        self.arbiter = Arbiter(self.reader, self.tape, cap, is_live=True, **recovery)

    def ask(self, missing):
        self.asked.append((missing.first, missing.length))

    def send(self, first, count, ms=0, session=SESSION):
        messages = [b"%d" % number for number in range(first, first + count)]
        self.arbiter.receive(moldudp.packet(session, first, messages), int(ms * MS))

    def tick(self, ms):
        self.arbiter.tick(ms * MS)


def play_spoiled(seed, loss, asks):
    """Returns the rig, and the numbers that either leg brought."""
    rng = random.Random(seed)
    rig = Rig(cap=rng.choice([1, 10, 1000]) if asks or seed % 2 else 1000, asks=asks)
    messages = [b"%d" % number for number in range(1, 401)]
    timed = sorted(spoiled(rng, messages, loss) + spoiled(rng, messages, loss))
    for ms, packet in timed:
        rig.arbiter.receive(packet, ms * MS)
        if rig.asked and rng.random() < 0.5:
            first, count = rig.asked.pop(0)
            rig.send(first, rng.randint(1, count), ms)
    rig.send(401, 0, ms)
    while rig.arbiter.has_gap():
        rig.tick(ms := ms + 100)
        while rig.asked:
            rig.send(*rig.asked.pop(), ms)
    return rig, {int(body) for _, packet in timed for body in moldudp.decode(packet)[2]}


@pytest.mark.parametrize("loss", [0, 0.1, 0.6])
def test_with_retransmission_delivery_is_exactly_the_original_sequence(loss):
    for seed in range(sized(60, 3000)):
        rig, _ = play_spoiled(seed, loss, asks=True)
        assert rig.got == list(range(1, 401)), seed
        assert (rig.tape.messages, rig.tape.gaps) == (400, []), seed


@pytest.mark.parametrize("loss", [0, 0.1, 0.6])
def test_without_it_every_missing_message_is_in_an_explicit_gap(loss):
    for seed in range(sized(60, 3000)):
        rig, brought = play_spoiled(seed, loss, asks=False)
        accounted, gaps = [], iter(rig.tape.gaps)
        for number in rig.got:
            if number is None:
                _, first, _, last, *_ = next(gaps).split()
                accounted += range(int(first), int(last) + 1)
            else:
                accounted.append(number)
        assert accounted == list(range(1, 401)), seed
        assert seed % 2 or set(rig.got) - {None} == brought, seed


def test_the_other_leg_has_a_moment_and_then_exactly_the_missing_range_is_asked_for_once():
    rig = Rig()
    rig.send(1, 2)
    rig.send(8, 2)
    rig.tick(19)
    assert rig.asked == []
    rig.tick(20)
    rig.send(10, 5, ms=21)
    rig.send(3, 2, ms=22)
    assert rig.asked == [(3, 5)]


def test_a_full_buffer_asks_at_once_and_keeps_no_more():
    rig = Rig(cap=4)
    rig.send(3, 4)
    assert rig.asked == [(1, 2)]
    rig.send(7, 10)
    rig.send(1, 2)
    assert (rig.got, rig.asked) == ([1, 2, 3, 4, 5, 6], [(1, 2), (7, 10)])


def test_a_heartbeat_reveals_a_gap_and_unanswered_requests_end_a_feed_that_needs_them():
    rig = Rig(Numbers(can_go_on=False))
    rig.send(1, 1)
    rig.send(4, 0)
    for ms in range(20, 5020, 10):
        rig.tick(ms)
    assert (rig.asked, rig.tape.gaps) == ([(2, 2)] * 5, ["messages 2 to 3 are overdue"])
    with pytest.raises(CornhillError, match="messages 2 to 3 are lost"):
        rig.tick(5020)
    assert rig.tape.gaps[1:] == ["messages 2 to 3 are lost"]


def test_a_late_joiner_starts_at_the_lowest_number_of_its_first_moment():
    rig = Rig(Numbers(first=None))
    rig.send(502, 1)
    rig.send(500, 2, ms=1)
    rig.tick(20)
    assert (rig.got, rig.asked, rig.tape.gaps) == ([500, 501, 502], [], [])


def test_numbers_wrap_and_no_request_spans_the_wrap():
    rig = Rig(Numbers(first=97))
    rig.reader.last_number = 99
    rig.send(97, 1)
    rig.send(3, 1)
    rig.tick(20)
    rig.send(98, 2, ms=21)
    rig.send(1, 2, ms=22)
    rig.send(99, 1, ms=23)
    assert (rig.got, rig.asked) == ([97, 98, 99, 1, 2, 3], [(98, 2), (1, 2)])


def test_a_new_session_starts_afresh_but_stray_and_late_packets_do_not():
    rig = Rig()
    rig.send(1, 2)
    rig.send(3, 1, session=b"STRAY")
    rig.send(1, 1, session=b"NEW")
    rig.send(1, 3)
    rig.send(2, 1, session=b"NEW")
    assert rig.got == [1, 2, "restart", 1, 2]


def test_a_stream_that_brings_only_old_numbers_for_seconds_has_begun_again():
    rig = Rig(Numbers(first=None))
    rig.send(1, 50)
    rig.send(1, 1, ms=1000)
    rig.send(2, 1, ms=6000)
    rig.tick(6020)
    assert rig.got[50:] == ["restart", 2]


def test_a_session_closes_once_and_only_after_its_last_message():
    rig = Rig()
    end = moldudp.header(SESSION, 3, moldudp.END_OF_SESSION)
    rig.arbiter.receive(end, 0)
    assert rig.tape.statuses == []
    rig.send(1, 2)
    rig.arbiter.receive(end, 0)
    assert (rig.tape.statuses, rig.arbiter.has_gap()) == ([(None, "closed")], False)
