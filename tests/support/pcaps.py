"""Writes captures, and the frames that go in them."""

import io
import struct

from cornhill.feeds.adapter import Recording, adapter
from cornhill.model.sources import AdapterName

START_NS = 1_692_711_000_000_000_001
ETHERNET = bytes(12) + b"\x08\x00"


def udp(payload, link=ETHERNET):
    return link + _ip(17, struct.pack(">4H", 1, 2, 8 + len(payload), 0) + payload)


def tcp(sequence, payload, port=1, is_syn=False):
    header = struct.pack(">HHII2B3H", 9, port, sequence % 2**32, 0, 0x50, 2 * is_syn, 0, 0, 0)
    return ETHERNET + _ip(6, header + payload)


def _ip(protocol, payload):
    return struct.pack(">BxH4xBB10x", 0x45, 20 + len(payload), 64, protocol) + payload


def pcap(frames, link=1, order="<", step_ns=1000):
    parts = [struct.pack(order + "IHH8xII", 0xA1B23C4D, 2, 4, 65_535, link)]
    for index, frame in enumerate(frames):
        time = divmod(START_NS + index * step_ns, 10**9)
        parts += [struct.pack(order + "4I", *time, len(frame), len(frame)), frame]
    return b"".join(parts)


def pcapng(frames, link=1, order="<", step_ns=1000):
    """The frames are on a second interface, which counts nanoseconds."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        length = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + length + body + length

    parts = [
        block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack(order + "H2xI", 147, 0)),
        block(1, struct.pack(order + "H2xIHHB3x4x", link, 0, 9, 1, 9)),
    ]
    for index, frame in enumerate(frames):
        time = divmod(START_NS + index * step_ns, 2**32)
        parts.append(block(6, struct.pack(order + "5I", 1, *time, len(frame), len(frame)) + frame))
    return b"".join(parts)


def replayed(name, data, sink):
    adapter(AdapterName(name)).replay(Recording(io.BytesIO(data)), sink)
    return sink
