"""The `fix` adapter on recordings: the real samples, each way of keeping a book, and damage."""

import io
import random
import tracemalloc
from collections import Counter

import dpkt
import pytest

from cornhill.feeds.adapter import Recording
from cornhill.feeds.adapters.fix import FIX
from cornhill.feeds.events import Sink
from cornhill.model.errors import CornhillError
from cornhill.wire.fix.codec import Reader
from tests.support.fix_text import NOON, SECOND, frame, mutated
from tests.support.fix_venue import Lines
from tests.support.samples import sample, sized

JSE = "fix/jse-indices-20111124-part1.fix"
CME = "fix/cme-eurodollar-options-201307.txt"
BOOK = "35=W|55=A|268=3|269=0|270=98|271=1|269=0|270=99|271=5|269=1|270=101|271=7"
QUOTE = "A 5 @ 99 / 101 x 7"
BETTER_BID = "35=X|268=1|279=0|269=0|55=A|270=100|271=1"
BETTER_QUOTE = "A 1 @ 100 / 101 x 7"


def replayed(data):
    sink = Lines()
    FIX.replay(Recording(io.BytesIO(data)), sink)
    return sink


def lines(*texts):
    return replayed(b"".join(frame(f"{text}|") for text in texts)).lines


def messages_of(name):
    """A wrong length or checksum would raise."""
    reader = Reader(1 << 16)
    reader.feed(sample(name).read_bytes())
    return list(iter(reader.read, None))


def count_entries(messages, tag):
    return Counter(entry.get(tag) for message in messages for entry in message.group(268))


def test_the_jse_log_reads_as_published():
    messages = messages_of(JSE)
    assert Counter(message.type for message in messages) == {"0": 2522, "X": 6478}
    assert count_entries(messages, 269) == {"3": 6478, "x": 80, "y": 1616}
    assert {int(m.get(1181)) for m in messages if m.type == "X"} == set(range(82, 6553))


def test_the_jse_log_gives_each_index_value_once():
    sink = replayed(sample(JSE).read_bytes())
    last = dict(line.split(" is ") for line in sink.lines)
    assert (last["J200"], last["J203"]) == ("25714.84", "29073.31")
    assert (len(sink.lines), sink.messages) == (6471, 9000)
    assert sink.times[0] == 1_322_112_811_763_000_000


def test_the_cme_log_reads_as_published():
    messages = messages_of(CME)
    assert Counter(message.type for message in messages) == {"X": 196, "f": 4}
    assert count_entries(messages, 269) == {"0": 949, "1": 1187, "6": 8, "B": 5, "C": 5}
    assert count_entries(messages, 279) == {"0": 710, "1": 789, "2": 655}
    assert all(len(m.group(268)) == int(m.get(268)) for m in messages if m.type == "X")


def test_the_cme_log_is_out_of_order_and_so_gives_no_quote():
    sink = replayed(sample(CME).read_bytes())
    assert (sink.messages, sink.lines) == (200, ["all withdrawn"])
    assert sink.times[0] == 1_373_824_932_729_000_000


@pytest.mark.parametrize("delimiter", [b"\x01", b"|"])
@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n"])
@pytest.mark.parametrize("prefix", [b"", b"20270104-12:00:01.000 : ", b"2027-01-04T12:00:01Z < "])
def test_a_log_may_have_bars_line_ends_and_its_own_times(delimiter, ending, prefix):
    frames = [frame(f"{text}|52=20270104-12:00:00|") for text in [BOOK, BETTER_BID] * 400]
    sink = replayed(b"".join(prefix + f.replace(b"\x01", delimiter) + ending for f in frames))
    assert sink.lines == [QUOTE, BETTER_QUOTE] * 400
    assert set(sink.times) == {NOON + SECOND if prefix else NOON}


def test_a_capture_is_put_back_in_order_and_gives_its_own_times():
    data, file = frame(f"{BOOK}|") + frame(f"{BETTER_BID}|"), io.BytesIO()
    writer = dpkt.pcap.Writer(file, linktype=101)
    for start, end in [(0, 30), (70, len(data)), (30, 70), (30, 70)]:
        segment = dpkt.tcp.TCP(seq=start, flags=dpkt.tcp.TH_ACK, data=data[start:end])
        writer.writepkt(bytes(dpkt.ip.IP(p=6, data=segment)), NOON // SECOND)
    sink = replayed(file.getvalue())
    assert (sink.lines, sink.times) == ([QUOTE, BETTER_QUOTE], [NOON, NOON])


def test_a_file_of_another_kind_is_refused_and_a_cut_one_is_reported():
    with pytest.raises(CornhillError, match="no sound FIX message"):
        replayed(b'{"type": "snapshot"}\n')
    assert replayed(frame(f"{BOOK}|") + frame(f"{BETTER_BID}|")[:-9]).lines == [QUOTE, "garbled"]


def test_increments_give_no_quote_before_a_snapshot_and_a_snapshot_replaces_all():
    assert lines(BETTER_BID, BOOK, BOOK, "35=W|55=A|268=0") == [QUOTE, "A 0 @ 0 / 0 x 0"]


def test_a_message_is_quoted_only_whole_and_entries_inherit_their_instrument():
    both = "35=X|268=3|279=2|269=0|55=A|270=99|279=0|269=0|270=99.5|271=2"
    both += "|279=0|269=1|48=7|270=3|271=1"
    assert lines(BOOK, "35=W|55=[N/A]|48=7|268=0", both)[2:] == [
        "A 2 @ 99.5 / 101 x 7",
        "7 0 @ 0 / 3 x 1",
    ]


def test_strange_tags_strange_entries_and_a_snapshots_old_trade_are_passed_over():
    entries = "269=q|270=1|269=0|64=x|270=99|271=5|269=2|270=9|271=9|269=1|271=3"
    assert lines(f"35=W|55=A|268=4|{entries}", "35=X|268=1|279=0|269=2|55=A|270=9") == [
        "A 5 @ 99 / 0 x 0"
    ]


def test_an_id_alone_finds_its_book_and_a_change_may_rename_it():
    assert lines(
        "35=W|55=A|268=2|269=0|278=a|270=99|271=5|269=0|278=b|270=99|271=1",
        "35=W|55=B|268=0",
        "35=X|268=1|279=1|278=c|280=a|271=2",
        "35=X|268=2|279=0|55=B|269=1|278=z|270=5|271=1|279=2|278=c",
    )[2:] == ["A 3 @ 99 / 0 x 0", "B 0 @ 0 / 5 x 1", "A 1 @ 99 / 0 x 0"]


def test_positions_count_from_the_best_however_the_snapshot_was_ordered():
    assert lines(BOOK, "35=X|268=1|279=2|269=0|55=A|290=1") == [QUOTE, "A 1 @ 98 / 101 x 7"]


def test_statuses_are_of_a_symbol_or_of_the_venue():
    texts = ["35=f|55=A|326=21", "35=f|55=A|326=5", "35=h|340=3"]
    assert lines(*texts) == ["A pre_open", "all closed"]


def test_only_the_venues_own_numbers_count_and_its_duplicates_are_dropped():
    assert lines(
        f"{BOOK}|49=V|34=5",
        "35=0|49=US|34=90",
        "35=0|49=V|34=6",
        f"{BETTER_BID}|49=V|34=6|43=Y",
        f"{BETTER_BID}|49=V|34=8",
        f"{BOOK}|49=V|34=9",
    ) == [QUOTE, "all withdrawn", "all whole", QUOTE]


def test_increments_that_the_snapshot_already_holds_are_dropped():
    worse_ask = "279=2|269=1|55=A|270=101|83=8|279=0|269=1|270=102|271=1|83=8"
    assert lines(f"{BOOK}|83=7", f"{BETTER_BID}|83=7", f"35=X|268=2|{worse_ask}") == [
        QUOTE,
        "A 5 @ 99 / 102 x 1",
    ]


def test_a_channel_may_say_which_number_came_last_and_may_start_again():
    texts = [f"{BOOK}|1181=4", f"{BETTER_BID}|1181=9|1350=4", f"{BOOK}|1181=1"]
    assert lines(*texts) == [QUOTE, BETTER_QUOTE, "all withdrawn", "all whole", QUOTE]


@pytest.mark.parametrize(
    "entry",
    [
        "279=2|269=0|55=A|278=unknown",
        "279=1|269=0|55=A|290=3|271=1",
        "279=0|269=0|55=A|270=NaN|271=1",
        "279=0|269=0|55=A|270=1|271=-1",
        "279=7|269=0|55=A|270=1|271=1",
    ],
)
def test_an_entry_that_cannot_be_applied_withdraws_its_book(entry):
    assert lines(BOOK, f"35=X|268=1|{entry}", BETTER_BID) == [QUOTE, "A withdrawn"]


def test_a_snapshot_that_cannot_be_read_whole_withdraws_its_book():
    assert lines(BOOK, BOOK.replace("268=3", "268=4"), BETTER_BID) == [QUOTE, "A withdrawn"]


@pytest.mark.parametrize("naming", ["id", "position", "price"])
def test_each_way_of_naming_entries_keeps_the_venues_own_best_prices(naming):
    for seed in range(sized(20, 2000)):
        rng, sides = random.Random(seed), [{}, {}]
        texts, wanted = ["35=W|55=A|268=0"], ["A 0 @ 0 / 0 x 0"]
        for _ in range(100):
            kind, size = rng.randrange(2), rng.randint(1, 9)
            side, price = sides[kind], 100 + rng.randint(1, 6) * (1 if kind else -1)
            action = rng.choice([1, 2]) if price in side else 0
            side[price] = size
            position = sorted(side, reverse=not kind).index(price) + 1
            name = {"id": f"278={price}", "position": f"1023={position}", "price": "346=1"}[naming]
            stated = f"|270={price}" if action == 0 or naming == "price" else ""
            texts.append(f"35=X|268=1|279={action}|269={kind}|55=A|{name}{stated}|271={size}")
            if action == 2:
                del side[price]
            bid, ask = max(sides[0], default=0), min(sides[1], default=0)
            quote = f"A {sides[0].get(bid, 0)} @ {bid} / {ask} x {sides[1].get(ask, 0)}"
            wanted += [quote] if quote != wanted[-1] else []
        assert lines(*texts) == wanted, seed


def test_damaged_logs_never_raise_or_quote_a_withdrawn_book_and_take_little_memory():
    texts = [f"{BOOK}|83=1|", f"{BETTER_BID}|83=2|278=a|", f"{BETTER_BID}|290=1|1181=1|"]
    texts += ["35=X|34=1|268=2|279=2|278=a|279=0|269=2|48=A|270=1|271=1|", "35=f|55=A|326=2|"]
    rng = random.Random(5)
    data = b"".join(mutated(rng, rng.choices(texts, k=6)) for _ in range(sized(1500, 30_000)))
    withdrawn, quotes = set(), 0
    for line in replayed(data).lines:
        subject, _, rest = line.rpartition(" ")
        if rest == "withdrawn":
            withdrawn.add(subject)
        elif rest == "whole":
            withdrawn.remove(subject)
        elif " / " in line:
            quotes += 1
            assert not withdrawn & {"all", line.split()[0]}
    assert quotes > 500

    tracemalloc.start()
    FIX.replay(Recording(io.BytesIO(data[:300_000])), Sink())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
