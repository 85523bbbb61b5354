"""Real packets of ITCH, MoldUDP64 and SoupBinTCP, with values that other decoders agree on."""

import random
import struct
import tracemalloc
from collections import Counter

import dpkt
import pytest

from cornhill.feeds.recordings.captures import tcp_pieces
from cornhill.feeds.recordings.packets import UDP, packets
from cornhill.feeds.recordings.pcap import frames
from cornhill.model.errors import CornhillError
from cornhill.wire import itch, moldudp
from cornhill.wire import soupbintcp as soup
from tests.support.itch_days import Tape, day, message, unframed
from tests.support.nasdaq import SESSION, mold_packets, sequenced
from tests.support.pcaps import pcap, pcapng, replayed, tcp, udp
from tests.support.samples import sample, sized

# The first message's type, locate and time, and the first event that the file gives.
REWRAPPED = {
    "nasdaq/AddOrderNoMPID": ("A", 5528, 34199999894278, ("IVOO", 873900, 1600, 0, 0)),
    "nasdaq/AddOrderWithMPID": ("F", 1738, 34199999977782, ("CASY", 0, 0, 2555200, 100)),
    "nasdaq/CrossTrade": ("Q", 983, 34200000483331, None),
    "nasdaq/LULDAuctionCollar": ("J", 11325, 34215592415125, None),
    "nasdaq/MarketParticipantPosition": ("L", 3648, 34224468064326, None),
    "nasdaq/NetOrderImbalanceIndicator": ("I", 7853, 34200000087025, None),
    "nasdaq/NonCrossTrade": ("P", 4499, 34200000684713, ("GOOGL", 1284600, 100)),
    "nasdaq/OrderCancel": ("X", 9413, 34200002394205, None),
    "nasdaq/OrderDelete": ("D", 3353, 34199999889645, None),
    "nasdaq/OrderExecuted": ("E", 2345, 34199999934561, None),
    "nasdaq/OrderExecutedWithPrice": ("C", 5092, 34200001163323, None),
    "nasdaq/OrderReplace": ("U", 7603, 34199999836649, None),
    "nasdaq/RegSHORestriction": ("Y", 9405, 34200116533431, None),
    "nasdaq/StockTradingAction": ("H", 11325, 34215592125541, ("ZXZZT", "halted")),
    "nasdaq/SystemEvent": ("S", 0, 34200000070384, (None, "open")),
    "bx/RetailInterestMessage": ("N", 1258, 34199999282991, None),
}
# Each packet's number and count, and the first message's type, locate and time.
MOLD = {
    "AddOrderNoMpidAttributionMessage": ([(14757721, 1)], "A", 5528, 34199999894278),
    "MarketParticipantPositionMessage": ([(17861990, 1)], "L", 3731, 34224494802989),
    "Multiple.Packets": ([(14764496, 1), (19009117, 38)], "D", 2737, 34200007495351),
    "NetOrderImbalanceIndicatorMessage": ([(14757919, 1)], "I", 6462, 34200000268978),
    "OrderDeleteMessage": ([(14757722, 1)], "D", 3517, 34199999896280),
    "OrderExecutedMessage": ([(14757745, 1)], "E", 2345, 34199999934561),
    "OrderReplaceMessage": ([(14757701, 1)], "U", 7603, 34199999836649),
    "StockTradingActionMessage": ([(34147961, 1)], "H", 464, 34763322465824),
}
# The first message's fields that no book needs, in their layout after the header. `x` skips a byte.
UNREAD = {
    "itch50/rewrapped-nasdaq/AddOrderNoMPID": (">Q", 23508286),
    "itch50/rewrapped-nasdaq/AddOrderWithMPID": (">Q17x4s", 18923125, b"FLTU"),
    "itch50/rewrapped-nasdaq/CrossTrade": (">20xQc", 255550, b"O"),
    "itch50/rewrapped-nasdaq/LULDAuctionCollar": (">8s4I", b"ZXZZT   ", 133400, 140100, 109200, 0),
    "itch50/rewrapped-nasdaq/MarketParticipantPosition": ("15s", b"MAXMFDLS    YNA"),
    "itch50/rewrapped-nasdaq/NetOrderImbalanceIndicator": (
        ">2Q9s3Ic", 0, 0, b"OPFTAW   ", 0, 0, 0, b"O",
    ),
    "itch50/rewrapped-nasdaq/NonCrossTrade": (">Qc16xQ", 0, b"B", 255554),
    "itch50/rewrapped-nasdaq/OrderExecuted": (">12xQ", 255547),
    "itch50/rewrapped-nasdaq/OrderExecutedWithPrice": (">12xQcI", 255581, b"N", 224800),
    "itch50/rewrapped-nasdaq/RegSHORestriction": ("9s", b"SOPA    1"),
    "itch50/rewrapped-nasdaq/StockTradingAction": ("8xcx4s", b"P", b"LUDP"),
    "itch50/rewrapped-bx/RetailInterestMessage": ("9s", b"BIZD    N"),
    "moldudp64/nasdaq/MarketParticipantPositionMessage": ("15s", b"MAXMFGMC    YNA"),
    "moldudp64/nasdaq/NetOrderImbalanceIndicatorMessage": (
        ">2Q9s3I2s", 1, 0, b"NMDC     ", 464400, 464400, 464400, b"OL",
    ),
    "moldudp64/nasdaq/OrderExecutedMessage": (">12xQ", 255547),
}  # fmt: skip
SOUP = {
    "nasdaq/CancelOrderMessage": (10, "U", b"X"),
    "nasdaq/CanceledMessage": (19, "S", b"C"),
    "nasdaq/ClientHeartbeatPacket": (1, "R", b""),
    "nasdaq/EnterOrderMessage": (54, "U", b"O"),
    "nasdaq/OrderAcceptedMessage": (74, "S", b"A"),
    "nasdaq/ServerHeartbeatPacket": (1, "H", b""),
    "japannext/LoginAcceptedPacket": (31, "A", b"1"),
}


def decoded(name):
    with sample(name).open("rb") as file:
        return [moldudp.decode(packet.payload) for packet in packets(file, UDP)]


def messages_of(name):
    return [body for _, _, messages, _ in decoded(name) for body in messages]


def soup_runs(name):
    with sample(f"soupbintcp/{name}.pcap").open("rb") as file:
        return soup.Decoder().runs(b"".join(piece.data for piece in tcp_pieces(file)))


def heading(body):
    return chr(body[0]), int.from_bytes(body[1:3]), itch.time_of_day_ns(body, 0)


def census(messages):
    assert all(len(body) == itch.LENGTHS[body[0]] for body in messages)
    return Counter(chr(body[0]) for body in messages)


def events(*messages):
    tape = replayed("itch_orders", itch.frames(messages), Tape())
    return tape.quotes + tape.trades + tape.statuses


def test_the_day_files_hold_the_known_messages_and_the_encoders_give_the_same_bytes():
    aapl = unframed(sample("itch50/aapl-20200130-part1.itch").read_bytes())
    counts = {"A": 3370, "D": 2890, "E": 528, "H": 1, "L": 52, "P": 153, "R": 1, "X": 4, "Y": 1}
    assert census(aapl) == counts
    assert aapl[0] == itch.directory(13, 11234909934345, "AAPL")
    assert itch.add(13, 14400667465235, 56305, False, 300, "AAPL", 3224000) in aapl
    assert aapl[-1] == itch.delete(13, 25306288058227, 2597689)

    start = unframed(sample("itch50/start-of-day-directory.itch").read_bytes())
    assert census(start) == {"H": 3, "R": 993, "S": 1, "Y": 3}
    assert start[0] == message("S", 0, 11072057543747, "c", b"O")
    bpfh = itch.directory(993, 11354360581176, "BPFH")
    assert start[-1] == bpfh[:32] + b"2" + bpfh[33:]  # its tier


@pytest.mark.parametrize("name", REWRAPPED)
def test_each_type_of_real_message_is_read(name):
    *first, event = REWRAPPED[name]
    path = f"itch50/rewrapped-{name}.pcap"
    messages, count = messages_of(path), 1 if first[0] == "S" else 5
    assert (heading(messages[0]), census(messages)) == (tuple(first), {first[0]: count})
    assert events(messages[0]) == ([event] if event else [])
    tape = replayed("mold_udp", sample(path).read_bytes(), Tape())
    assert (tape.messages, tape.gaps, tape.unreadable) == (count, [], [])


@pytest.mark.parametrize("name", UNREAD)
def test_a_real_message_comes_whole_out_of_its_capture(name):
    layout, *fields = UNREAD[name]
    first = messages_of(f"{name}.pcap")[0]
    assert list(struct.unpack_from(layout, first, itch.HEADER_BYTES)) == fields


@pytest.mark.parametrize(
    ("name", "port"),
    [
        *((f"moldudp64/nasdaq/{name}", 26477) for name in MOLD),
        ("moldudp64/ise/Heartbeat", 18024),
        ("xmt/AssignCopOrdersMessage", 51002),
    ],
)
def test_a_real_frame_comes_whole_out_of_its_capture(name, port):
    with sample(f"{name}.pcap").open("rb") as file:
        ports = {dpkt.ethernet.Ethernet(frame).data.data.dport for _, _, frame in frames(file)}
    assert ports == {port}


@pytest.mark.parametrize(
    ("name", "reference", "expected"),
    [
        ("OrderCancel", 33823232, [("X", 7, 4900, 0, 0)]),
        ("OrderDelete", 23442714, [("X", 0, 0, 0, 0)]),
        ("OrderExecuted", 23499418, [("X", 7, 4975, 0, 0), ("X", 7, 25)]),
        ("OrderExecutedWithPrice", 19993566, [("X", 7, 74, 0, 0)]),
        ("OrderReplace", 15108479, [("X", 1062600, 100, 0, 0)]),
    ],
)
def test_real_messages_change_the_order_that_they_name(name, reference, expected):
    real = messages_of(f"itch50/rewrapped-nasdaq/{name}.pcap")[0]
    resting = itch.add(heading(real)[1], 0, reference, True, 5000, "X", 7)
    assert events(resting, real)[1:] == expected


def test_a_real_replacement_goes_on_under_its_new_reference():
    real = messages_of("itch50/rewrapped-nasdaq/OrderReplace.pcap")[0]
    resting, deletion = itch.add(7603, 0, 15108479, True, 1, "X", 7), itch.delete(7603, 0, 21361351)
    assert events(resting, real, deletion)[-1] == ("X", 0, 0, 0, 0)


def test_a_real_cross_of_no_shares_is_no_trade_and_with_shares_it_is():
    real = messages_of("itch50/rewrapped-nasdaq/CrossTrade.pcap")[0]
    assert events(real) == []
    assert events(real[:11] + (9).to_bytes(8) + real[19:]) == [("BAC-Q", 0, 9)]


@pytest.mark.parametrize(
    ("name", "reference", "expected"),
    [
        ("OrderDeleteMessage", 23497686, [("X", 0, 0, 0, 0)]),
        ("OrderExecutedMessage", 23499418, [("X", 7, 4975, 0, 0), ("X", 7, 25)]),
        ("OrderReplaceMessage", 15108479, [("X", 1062600, 100, 0, 0)]),
        ("Multiple.Packets", 23485802, [("X", 0, 0, 0, 0)]),
        ("AddOrderNoMpidAttributionMessage", None, [("IVOO", 873900, 1600, 0, 0)]),
        ("StockTradingActionMessage", None, [("AMC", "open")]),
    ],
)
def test_real_mold_packets_give_their_known_events(name, reference, expected):
    real = messages_of(f"moldudp64/nasdaq/{name}.pcap")[0]
    resting = [itch.add(heading(real)[1], 0, reference, True, 5000, "X", 7)] if reference else []
    assert events(*resting, real)[len(resting) :] == expected


@pytest.mark.parametrize("name", MOLD)
def test_real_mold_packets_are_read_and_replayed_wherever_they_start(name):
    numbers, *first = MOLD[name]
    path = f"moldudp64/nasdaq/{name}.pcap"
    found = [(session, number, len(messages)) for session, number, messages, _ in decoded(path)]
    assert found == [(SESSION, *pair) for pair in numbers]
    assert heading(messages_of(path)[0]) == tuple(first)
    tape = replayed("mold_udp", sample(path).read_bytes(), Tape())
    assert (tape.messages, len(tape.gaps)) == (sum(n for _, n in numbers), len(numbers) - 1)
    assert tape.quotes + tape.statuses == events(messages_of(path)[0])


def test_a_full_mold_packet_and_a_heartbeat_are_read():
    mixed = messages_of("moldudp64/nasdaq/Multiple.Packets.pcap")
    assert census(mixed) == {"A": 36, "D": 1, "F": 2}
    assert decoded("moldudp64/ise/Heartbeat.pcap") == [(b"000008367I", 383265, [], False)]


@pytest.mark.parametrize("name", SOUP)
def test_real_soup_packets_are_read(name):
    [(kind, [payload])] = soup_runs(name)
    assert (len(payload) + 1, chr(kind), payload[:1]) == SOUP[name]
    tape = replayed("soup_tcp", sample(f"soupbintcp/{name}.pcap").read_bytes(), Tape())
    assert (tape.messages, tape.quotes) == (int(kind == soup.SEQUENCED), [])


def test_a_real_acceptance_gives_its_session_and_number():
    [(kind, [payload])] = soup_runs("japannext/LoginAcceptedPacket")
    assert soup.read_position(payload) == ("1689192121", 135)
    assert soup.accepted("1689192121", 135) == soup.packet(kind, payload)


def test_a_mold_packet_must_hold_exactly_what_it_counts():
    whole = moldudp.packet(SESSION, 2**64 - 1, [b"ab", b"", b"c"])
    assert moldudp.decode(whole) == (SESSION, 2**64 - 1, [b"ab", b"", b"c"], False)
    for datagram in [whole + b"x", *(whole[:length] for length in range(len(whole)))]:
        with pytest.raises(CornhillError):
            moldudp.decode(datagram)


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 20])):
        at, noise = rng.randrange(len(data)), rng.choice([b"\0" * 8, b"\xff" * 8, rng.randbytes(8)])
        length = rng.randint(1, 8)
        data[at : at + length] = noise[: length if rng.random() < 0.9 else rng.randint(1, 8)]
    return bytes(data)


DAY = list(day(9, 60))
DATAGRAMS = [udp(packet) for packet in mold_packets(DAY, 10)]
STREAM = soup.accepted("DAY", 1) + sequenced(DAY)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        pytest.param("itch_orders", itch.frames(DAY), id="day file"),
        pytest.param("mold_udp", pcap(DATAGRAMS), id="mold pcap"),
        pytest.param("mold_udp", pcapng(DATAGRAMS), id="mold pcapng"),
        pytest.param("soup_tcp", pcap([tcp(0, STREAM[:900]), tcp(900, STREAM[900:])]), id="soup"),
    ],
)
def test_damage_gives_a_result_or_one_line_and_takes_little_memory(name, data):
    replayed(name, data, Tape())
    rng, failures, runs = random.Random(name), [], sized(300, 20_000)
    tracemalloc.start()
    for _ in range(runs):
        try:
            replayed(name, mutated(rng, data), Tape())
        except CornhillError as error:
            failures.append(str(error))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < len(failures) < runs
    assert not any("\n" in failure for failure in failures)
    assert peak < 16 << 20
