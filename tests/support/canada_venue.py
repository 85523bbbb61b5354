"""A Canadian venue on loopback: two legs, a recovery server and, for PITCH, a snapshot server."""

import asyncio
import random
import socket
import struct
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from cornhill.feeds.adapter import adapter
from cornhill.model.errors import CornhillError
from cornhill.model.sources import AdapterName, Feed, Retransmission
from tests.support import canada_wire as wire
from tests.support.canada_days import Tape
from tests.support.canada_wire import pitch, pitch_packet

PASSWORD = "secret"
RECOVERY_SESSION = 42


@asynccontextmanager
async def venue_of(day, host="127.0.0.1", timeout_ms=60_000, has_snapshots=False):
    venue = Venue(day, host)
    async with AsyncExitStack() as stack:
        stack.enter_context(venue.udp)
        recovery = await venue.serve(stack, getattr(venue, f"recover_{day.protocol}"))
        snapshots = await venue.serve(stack, venue.spin)
        leg_a, leg_b, replies = (f"udp://{host}:{port}" for port in venue.ports)
        venue.feed = Feed(
            name="canada",
            venue="XTSE",
            adapter=AdapterName(day.adapter),
            leg_a=leg_a,
            leg_b=leg_b,
            retransmission=Retransmission(
                address="127.0.0.1", port=recovery, timeout_ms=timeout_ms, replies=replies
            ),
            snapshots=f"tcp://127.0.0.1:{snapshots}" if has_snapshots else None,
            session=str(RECOVERY_SESSION),
            user="ana",
            secret="env:PASSWORD",
            book=day.kind if day.protocol == "pitch" else "lit",
        )
        adapter(venue.feed.adapter).check(venue.feed)
        stack.push_async_callback(venue.unfollow)
        yield venue


class Venue:
    def __init__(self, day, host):
        self.day, self.tape = day, Tape()
        self.sent = 0
        self.is_forgetful = self.hangs_up = False
        self.requests, self.failures, self.heard = [], [], []
        self.udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.ports = _free_ports(3)
        self._host = host
        self._rng = random.Random(day.seed)
        self._follower = None

    async def follow(self, password=PASSWORD):
        """As a supervisor does: anew after each failure. Returns once the feed has spoken."""

        async def supervise():
            while True:
                try:
                    await adapter(self.feed.adapter).follow(self.feed, password, self.tape)
                except CornhillError as error:
                    self.failures.append(str(error))
                    self.tape.current.clear()
                    await asyncio.sleep(0.02)

        self._follower = asyncio.create_task(supervise())
        await self.until(lambda: self.tape.received or self.failures)

    async def unfollow(self):
        if self._follower:
            self._follower.cancel()
            with suppress(asyncio.CancelledError):
                await self._follower

    async def send(self, count, loss=0.0):
        """Make `count` messages. Each leg groups them in its own way, and loses its own."""
        self.day.grow(count)
        first, self.sent = self.sent + 1, len(self.day.messages)
        legs = [list(self.day.packets(first, rng=self._rng)) for _ in range(2)]
        for index in range(max(map(len, legs))):
            for port, packets in zip(self.ports, legs, strict=False):
                if index < len(packets) and self._rng.random() >= loss:
                    self.udp.sendto(packets[index], (self._host, port))
            await asyncio.sleep(0)

    async def until(self, holds, sending=0):
        """Send heartbeats, each after `sending` new messages, until it holds."""
        deadline = time.monotonic() + 120
        while not holds():
            assert time.monotonic() < deadline, (self.failures[-1:], self.tape.events[-5:])
            if self._follower.done():
                self._follower.result()
            await self.send(sending)
            self.udp.sendto(self.day.heartbeat(self.sent), (self._host, self.ports[0]))
            await asyncio.sleep(0.005)

    async def serve(self, stack, converse):
        async def handle(reader, writer):
            with suppress(EOFError, OSError, asyncio.CancelledError):
                await converse(reader, writer)
            writer.close()

        server = await asyncio.start_server(handle, "127.0.0.1", 0)
        stack.callback(server.close)
        return server.sockets[0].getsockname()[1]

    async def recover_stamp(self, reader, writer):
        request = await reader.readexactly(22)
        assert request[:4] == b"SEQN"
        first, last = int(request[4:13]), int(request[13:])
        is_held = self._is_held(first, last)
        status = (b"ACK ", b"ACCEPTED") if is_held else (b"NACK", b"REJECTED")
        writer.write(status[0] + request[4:] + status[1] + b" " * 99 + request)
        if is_held:
            opening = wire.stamp_packet(0, f"HDR  {first:09}{last:09}")
            closing = wire.stamp_packet(0, f"TLR  {last - first + 1:09}".ljust(123))
            await self._resend([opening, *self.day.packets(first, last), closing])

    async def recover_xmt(self, reader, writer):
        while True:
            prefix = await reader.readexactly(5)
            frame = prefix + await reader.readexactly(int.from_bytes(prefix[3:], "little"))
            kind, (session,) = frame[13:14], struct.unpack_from("<I", frame, 5)
            self.heard.append({b"0": "heartbeat", b"3": "logout"}.get(kind))
            if session != RECOVERY_SESSION:
                writer.write(wire.xmt_admin(b"9", 0, b"\x03\x05" + b" " * 30, session))
            elif kind == b"1":
                windows = struct.pack("<3HBH", 1000, 1, 100, 30, 0)
                writer.write(wire.xmt_admin(b"2", 0, windows, session))
            elif kind == b"5":
                wanted, source, stream, first, last = struct.unpack_from("<IcHxII", frame, 15)
                assert (wanted, source.decode(), stream) == (7, self.day.source, 1)
                for start in range(first, last + 1, 50) if self._is_held(first, last) else ():
                    bodies = self.day.messages[start - 1 : min(last, start + 49)]
                    content = wire.xmt_bodies(stream, start, bodies)
                    writer.write(wire.xmt_admin(b"4", len(bodies), content, session))

    async def recover_pitch(self, reader, writer):
        await self._admit(reader, writer)
        while request := await self._next_pitch(reader):
            unit, first, count = struct.unpack("<2xBIH", request)
            assert (request[1], unit, count <= 100) == (3, 1, True)
            status = "A" if self._is_held(first, first + count - 1) else "O"
            if status == "A":
                await self._resend(self.day.packets(first, first + count - 1))
            reply = pitch("gap_reply", unit=unit, sequence=first, count=count, status=status)
            writer.write(pitch_packet(0, [reply]))

    async def spin(self, reader, writer):
        await self._admit(reader, writer)
        sequence, book = self.sent, self.day.snapshot()
        writer.write(pitch_packet(0, [pitch("snapshot_available", sequence=sequence)]))
        assert await self._next_pitch(reader) == pitch("snapshot_request", sequence=sequence)
        reply = pitch("snapshot_reply", sequence=sequence, orders=len(book), status="A")
        writer.writelines(pitch_packet(0, [message]) for message in [reply, *book])
        if not self.hangs_up:
            writer.write(pitch_packet(0, [pitch("snapshot_finished", sequence=sequence)]))

    async def _admit(self, reader, writer):
        login = pitch("login", session=str(RECOVERY_SESSION), user="ana", password=PASSWORD)
        status = "A" if await self._next_pitch(reader) == login else "N"
        writer.write(pitch_packet(0, [pitch("login_reply", status=status)]))

    async def _next_pitch(self, reader):
        while (size := int.from_bytes((await reader.readexactly(8))[:2], "little")) == 8:
            self.heard.append("heartbeat")
        return await reader.readexactly(size - 8)

    def _is_held(self, first, last):
        assert 1 <= first <= last <= self.sent
        self.requests.append((first, last))
        if self.hangs_up:
            self.hangs_up = False
            raise EOFError
        return not self.is_forgetful

    async def _resend(self, packets):
        for packet in packets:
            self.udp.sendto(packet, (self._host, self.ports[2]))
            await asyncio.sleep(0)


def _free_ports(count):
    sockets = [socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in range(count)]
    for udp in sockets:
        udp.bind(("127.0.0.1", 0))
    ports = [udp.getsockname()[1] for udp in sockets]
    for udp in sockets:
        udp.close()
    return ports
