"""Replays what a packet capture holds: UDP datagrams, or TCP streams put back in order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from typing import NamedTuple

from cornhill.feeds.events import Sink
from cornhill.feeds.recordings.packets import TCP, UDP, Packet, packets
from cornhill.feeds.transport.arbiter import Arbiter, Reader
from cornhill.model.errors import CornhillError

BUFFER_CAP = 100_000
MOST_FLOWS = 1024
MOST_EARLY_SEGMENTS = 1024
_LAP = 1 << 32


def replay_datagrams(file: BufferedIOBase, reader: Reader, sink: Sink, protocol: str) -> None:
    """Every UDP datagram counts as a leg's. `protocol` names what they should be, for the error."""
    arbiter = Arbiter(reader, sink, BUFFER_CAP, is_live=False)
    now_ns = 0
    try:
        for packet in packets(file, UDP):
            arbiter.tick(packet.time_ns)
            now_ns = packet.time_ns
            arbiter.receive(packet.payload, now_ns)
    finally:  # a capture that is cut short still gives all that it holds
        arbiter.finish(now_ns)
    if not arbiter.datagrams:
        raise CornhillError(f"the capture holds no {protocol} datagram: check the adapter")


class Piece(NamedTuple):
    """The next bytes of one direction of one connection."""

    time_ns: int
    flow: bytes
    data: bytes
    follows_hole: bool = False
    """The capture missed the bytes before these."""


def tcp_pieces(file: BufferedIOBase) -> Iterator[Piece]:
    """Each byte once and in order, however it was repeated or reordered."""
    flows: dict[bytes, _Flow] = {}
    for packet in packets(file, TCP):
        if packet.is_syn:
            flows.pop(packet.flow, None)
        if packet.flow not in flows:
            if len(flows) == MOST_FLOWS:
                yield from flows.pop(next(iter(flows))).pieces(0)
            flows[packet.flow] = _Flow(packet.sequence + packet.is_syn)
        flow = flows[packet.flow] = flows.pop(packet.flow)  # the longest idle comes first
        flow.add(packet)
        yield from flow.pieces(MOST_EARLY_SEGMENTS)
    for flow in flows.values():
        yield from flow.pieces(0)


@dataclass(slots=True)
class _Flow:
    next: int
    waiting: dict[int, Packet] = field(default_factory=dict)
    time_ns: int = 0

    def add(self, packet: Packet) -> None:
        ahead = (packet.sequence + packet.is_syn - self.next + _LAP // 2) % _LAP - _LAP // 2
        held = self.waiting.get(self.next + ahead)
        if len(packet.payload) > (len(held.payload) if held else 0):
            self.waiting[self.next + ahead] = packet

    def pieces(self, most_waiting: int) -> Iterator[Piece]:
        while self.waiting:
            start = min(self.waiting)
            is_early = start > self.next
            if is_early and len(self.waiting) <= most_waiting:
                return
            packet = self.waiting.pop(start)
            if data := packet.payload[max(0, self.next - start) :]:
                self.next = start + len(packet.payload)
                self.time_ns = max(self.time_ns, packet.time_ns)
                yield Piece(self.time_ns, packet.flow, data, is_early)
