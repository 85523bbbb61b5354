"""The UDP or TCP packets of a capture. dpkt decodes each frame."""

import struct
from collections.abc import Iterator
from io import BufferedIOBase
from typing import NamedTuple

import dpkt

from cornhill.feeds.recordings.pcap import frames
from cornhill.model.errors import CornhillError

TCP, UDP = 6, 17

_LINKS = {
    0: dpkt.loopback.Loopback,
    1: dpkt.ethernet.Ethernet,
    101: dpkt.ip.IP,
    113: dpkt.sll.SLL,
    228: dpkt.ip.IP,
    276: dpkt.sll2.SLL2,
}


class Packet(NamedTuple):
    time_ns: int
    payload: bytes
    flow: bytes = b""
    """Both addresses and ports. This and the rest are for TCP."""
    sequence: int = 0
    is_syn: bool = False


def packets(file: BufferedIOBase, protocol: int) -> Iterator[Packet]:
    """Frames of any other kind are passed over. Raises `CornhillError` if the file is damaged."""
    for time_ns, link, frame in frames(file):
        ip = _ip(link, frame)
        inner = getattr(ip, "data", None)
        if protocol == UDP and isinstance(inner, dpkt.udp.UDP):
            yield Packet(time_ns, inner.data)
        elif protocol == TCP and isinstance(inner, dpkt.tcp.TCP):
            flow = ip.src + ip.dst + struct.pack(">HH", inner.sport, inner.dport)
            yield Packet(time_ns, inner.data, flow, inner.seq, bool(inner.flags & dpkt.tcp.TH_SYN))


def _ip(link: int, frame: bytes) -> dpkt.ip.IP:
    if link not in _LINKS:
        raise CornhillError(
            f"the capture has link type {link}: record Ethernet, Linux cooked or raw IP frames"
        )
    try:
        layer = _LINKS[link](frame)
    except Exception:  # dpkt's decoders raise all kinds on a damaged frame
        return None
    while isinstance(layer, dpkt.Packet):
        if isinstance(layer, (dpkt.ip.IP, dpkt.ip6.IP6)):
            return layer
        layer = layer.data
    return None
