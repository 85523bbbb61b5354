import io
import random

import pytest

from cornhill.feeds.recordings.captures import tcp_pieces
from cornhill.feeds.recordings.packets import UDP, packets
from cornhill.model.errors import CornhillError
from tests.support.pcaps import ETHERNET, START_NS, pcap, pcapng, tcp, udp

LINKS = {
    "ethernet": (1, ETHERNET),
    "vlan": (1, bytes(12) + b"\x81\x00\x00\x05\x08\x00"),
    "cooked": (113, bytes(14) + b"\x08\x00"),
    "cooked 2": (276, b"\x08\x00" + bytes(18)),
    "raw": (101, b""),
}


def datagrams(data):
    return [(packet.time_ns, packet.payload) for packet in packets(io.BytesIO(data), UDP)]


@pytest.mark.parametrize("write", [pcap, pcapng])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", LINKS)
def test_datagrams_come_with_their_exact_time_and_without_padding(write, order, kind):
    link, header = LINKS[kind]
    frames = [udp(b"one", header) + bytes(9), b"junk", udp(b"two", header)]
    assert datagrams(write(frames, link, order)) == [(START_NS, b"one"), (START_NS + 2000, b"two")]


@pytest.mark.parametrize("write", [pcap, pcapng])
def test_a_capture_cut_inside_a_record_says_so(write):
    whole = write([udp(b"one"), udp(b"two")])
    for length in range(len(write([udp(b"one")])) + 1, len(whole)):
        with pytest.raises(CornhillError, match="truncated"):
            datagrams(whole[:length])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"hello", "not a pcap or pcapng"),
        (pcap([b"x"], link=147), "link type 147"),
        (pcap([]) + b"\xff" * 16, "claims to have 4294967295 bytes"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(data, cause):
    with pytest.raises(CornhillError, match=cause):
        datagrams(data)


@pytest.mark.parametrize("seed", range(10))
def test_a_tcp_stream_is_whole_through_repeats_overlaps_reordering_and_the_wrap(seed):
    rng = random.Random(seed)
    stream, start = rng.randbytes(3000), 2**32 - 1500
    segments = [(at, stream[at : at + rng.randint(50, 120)]) for at in [*range(0, 3000, 50)] * 2]
    segments.sort(key=lambda segment: segment[0] + rng.randint(0, 400))
    frames = [tcp(start - 1, b"", is_syn=True), *(tcp(start + at, data) for at, data in segments)]
    pieces = list(tcp_pieces(io.BytesIO(pcap(frames))))
    assert b"".join(piece.data for piece in pieces) == stream
    assert not any(piece.follows_hole for piece in pieces)


def test_bytes_that_a_capture_missed_are_marked_in_their_own_stream():
    frames = [tcp(10, b"ab"), tcp(20, b"cd"), tcp(5, b"other", port=2)]
    pieces = [(piece.data, piece.follows_hole) for piece in tcp_pieces(io.BytesIO(pcap(frames)))]
    assert pieces == [(b"ab", False), (b"other", False), (b"cd", True)]
