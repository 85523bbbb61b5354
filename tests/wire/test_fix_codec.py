"""Framing, values and validation."""

import random
import tracemalloc

import pytest

from cornhill.wire.fix.codec import Garbled, Oversized, Reader, encode
from cornhill.wire.fix.dictionary import layouts
from cornhill.wire.fix.fields import Fields, field
from cornhill.wire.fix.validation import find_fault
from cornhill.wire.fix.values import read_loose_time, read_time
from tests.support.fix_text import NOON, SECOND, frame, mutated
from tests.support.samples import sized

HEADER = "49=A|56=B|34=1|52=20270104-12:00:00|"
ORDER = f"35=D|{HEADER}11=x|54=1|40=2|60=20270104-12:00:00.250|"
LAYOUTS = layouts("D s")


def read_all(reader):
    """Messages, and the text of each `Garbled`."""
    found = []
    while True:
        try:
            message = reader.read()
        except Garbled as garbled:
            message = str(garbled)
        if message is None:
            return found
        found.append(message)


def read(data, chunk_bytes=1 << 20):
    reader, found = Reader(1000), []
    for at in range(0, len(data), chunk_bytes):
        reader.feed(data[at : at + chunk_bytes])
        found += read_all(reader)
    return found


def test_what_is_encoded_counts_bytes_and_reads_back_as_utf_8():
    data = encode("35=5\x0158=Zürich 株\x01".encode())
    assert data == frame("35=5|58=Zürich 株|")
    assert read(data)[0].get(58) == "Zürich 株"


def test_outside_text_cannot_smuggle_in_a_field():
    assert field(58, "a\x0144=1") + field(1, "") == "58=a 44=1\x01"


def test_a_data_field_may_hold_the_delimiter_and_any_byte():
    (message,) = read(frame("35=5|354=6|355=\udcff|10=1|58=x|"))
    assert message.values == ["5", "6", "\xff\x0110=1", "x"]
    assert not message.undecodable_tag


def test_a_length_may_have_leading_zeros():
    start = b"8=FIX.4.4\x019=00005\x0135=0\x01"
    assert read(b"%b10=%03d\x01" % (start, sum(start) % 256))[0].type == "0"


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (frame("35=0|").replace(b"9=5", b"9=4"), "BodyLength"),
        (frame("35=0|").replace(b"9=5", b"9=15"), "BodyLength"),
        (frame("35=0|").replace(b"35=0", b"35=1"), "CheckSum"),
        (frame("35=0|")[:-4] + b"7\x01", "CheckSum"),
        (frame("35=0|=1|"), "no tag"),
        (frame("35=0|" + "9" * 30 + "=1|"), "no tag"),
        (frame("34=1|35=0|"), "MsgType"),
        (frame(""), "MsgType"),
        (frame("35=5|354=9|355=ab|"), "data field"),
        (frame("35=5|354=-1|355=|"), "data field"),
    ],
)
@pytest.mark.parametrize("chunk_bytes", [1, 1000])
def test_a_garbled_message_costs_only_itself(bad, reason, chunk_bytes):
    garbled, good = read(bad + frame("35=1|112=next|"), chunk_bytes)
    assert reason in garbled
    assert good.get(112) == "next"


def test_an_oversized_message_is_refused_before_its_body_comes():
    reader = Reader(1000)
    reader.feed(b"8=FIX.4.4\x019=1001\x01")
    with pytest.raises(Oversized, match="1001 bytes is over 1000"):
        reader.read()


def test_a_message_is_shown_on_one_line_without_its_password():
    (message,) = read(frame("35=A|553=key|554=hunter2|58=a\nb|"))
    assert str(message) == repr(message) == "35=A|553=key|554=***|58=a\\nb"


def test_groups_nest_and_tolerate_strangers():
    (cross,) = read(frame("35=s|552=2|54=1|9999=?|453=2|448=a|448=b|54=2|453=0|55=X|"))
    buy, sell = cross.group(552)
    assert [party.get(448) for party in buy.group(453)] == ["a", "b"]
    assert (sell.get(54), sell.group(453), cross.group(78)) == ("2", [], [])


@pytest.mark.parametrize(
    ("more", "fault"),
    [
        ("38=.5|44=-1.|18=6 G|432=20280229|200=202703w2|", None),
        ("453=2|448=a|802=1|523=x|803=1|448=b|452=3|55=X|", None),
        ("0=1|", "INVALID_TAG 0"),
        ("5001=1|", "INVALID_TAG 5001"),
        ("448=a|", "FOREIGN_TAG 448"),
        ("10=000|", "FOREIGN_TAG 10"),
        ("58=\udcff|", "WRONG_FORMAT 58"),
        *[(f"44={price}|", "WRONG_FORMAT 44") for price in ["1e3", "NaN", "-", "1.2.3", "1-", "١"]],
        ("432=20270229|", "WRONG_FORMAT 432"),
        ("126=20270104-24:00:00|", "WRONG_FORMAT 126"),
        ("200=202713|", "WRONG_FORMAT 200"),
        ("114=y|", "WRONG_FORMAT 114"),
        ("59=00|", "WRONG_FORMAT 59"),
        ("226=1.0|", "WRONG_FORMAT 226"),
        (f"453={'9' * 19}|", "WRONG_FORMAT 453"),
        ("18=6 T|", "WRONG_VALUE 18"),
        ("453=1|448=a|452=23|", "WRONG_VALUE 452"),
        ("453=1|448=a|452=1|452=1|", "REPEATED_TAG 452"),
        ("453=1|452=1|448=a|", "GROUP_ORDER 452"),
        ("453=0|448=a|", "GROUP_COUNT 453"),
        ("453=1|448=a|802=1|", "GROUP_COUNT 802"),
    ],
)
def test_validation_names_the_reason_and_the_tag(more, fault):
    found = find_fault(read(frame(ORDER + more))[0], LAYOUTS["D"])
    assert (found and f"{found.reason.name} {found.tag}") == fault


def test_each_entry_of_a_group_needs_its_own_required_tags():
    cross = f"35=s|{HEADER}548=c|549=1|550=0|552=2|54=1|11=a|54=2|40=2|60=20270104-12:00:00|"
    assert str(find_fault(read(frame(cross))[0], LAYOUTS["s"])) == "Required tag missing (11)"


def test_times_are_exact():
    fields = Fields()
    fields.time(60, NOON + 1_007_999_999)
    assert fields.as_text() == "60=20270104-12:00:01.007\x01"
    assert read_time("20270104-12:00:01.000000007") == NOON + SECOND + 7
    assert read_time("20270104-11:59:60") == NOON
    assert [read_time(f"20270104-12:00:00{end}") for end in [".", "Z", ".0123456789"]] == [None] * 3
    for text in ["20270104120000250", "[2027-01-04 12:00:00,25] IN ", "20270104-12:00:00.250 : "]:
        assert read_loose_time(text) == NOON + SECOND // 4


def test_damaged_bytes_read_the_same_however_they_are_cut():
    for seed in range(sized(300, 30_000)):
        rng = random.Random(seed)
        data = mutated(rng, [ORDER + "453=1|448=é|354=3|355=a|b|"] * 4)
        whole = read(data)
        assert list(map(str, read(data, rng.choice([1, 7, 50])))) == list(map(str, whole)), seed


def test_endless_noise_takes_no_more_memory_than_one_message():
    rng, reader = random.Random(1), Reader(1000)
    pieces = [b"8=FIX.4.4\x01", b"9=", b"999\x01", b"99999\x01", b"10=", b"\x01", b"x" * 50]
    tracemalloc.start()
    for _ in range(500):
        reader.feed(b"".join(rng.choices(pieces, k=200)))
        read_all(reader)
        assert reader.unread_bytes < 1200
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
