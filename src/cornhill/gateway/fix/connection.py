"""One socket. What a session sends waits for the open batch, and goes out in one write after it.

It stops reading while it owes the peer too much, waits for the store, or has heard too many
messages that ran no command, which the rate guards do not cover.
"""

import asyncio
import time
from collections.abc import Coroutine
from functools import partial
from typing import cast

import structlog

from cornhill.gateway.fix.acceptor import Acceptor, NotServed, Visit
from cornhill.model.codes import Code
from cornhill.model.refusals import Refusal, refusal
from cornhill.wire.fix import tags
from cornhill.wire.fix.link import Link
from cornhill.wire.fix.members import Member
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.session import refuse

PAUSE_BYTES = 8 << 20
MAX_UNREAD_BYTES = 32 << 20
CLOSE_SECONDS = 2.0
IDLE_MESSAGES_A_SECOND = 1000
MESSAGE_BYTES = 512
"""A message counts once more for each of these, since its answer may echo it into the journal."""
_OPENING = b"8=FIX"

log = structlog.get_logger()


class Connection(asyncio.Protocol):
    def __init__(self, acceptors: dict[str, Acceptor], connections: "set[Connection]") -> None:
        """`acceptors` are by TargetCompID. It is among `connections` while its socket is open."""
        self._acceptors = acceptors
        self._connections = connections
        self._loop = asyncio.get_running_loop()
        self._link = Link(time.time_ns())
        self._heard: list[bytes] = []
        self._link.heard = self._heard
        self._opening = b""
        self._key = ""
        self._acceptor: Acceptor | None = None
        self._member: Member | None = None
        self._visit: Visit | None = None
        self._is_flushing = False
        self._is_reading = True
        self._is_backed_up = False
        self._waiting: asyncio.Task[None] | None = None
        self._rested_at = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(PAUSE_BYTES)
        self._connections.add(self)

    def data_received(self, data: bytes) -> None:
        if len(self._opening) < len(_OPENING):
            self._opening = (self._opening + data)[: len(_OPENING)]
            if not _OPENING.startswith(self._opening):
                self._link.close("the peer does not speak FIX")
        self._link.feed(data)
        self._attend()

    def pause_writing(self) -> None:
        self._is_backed_up = True

    def resume_writing(self) -> None:
        self._is_backed_up = False
        self._loop.call_soon(self._attend)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.discard(self)
        self._link.close("the connection was lost")
        self._attend()

    def tick(self, now_ns: int) -> None:
        link = self._link
        if self._acceptor is not None and self._acceptor.venue.committer.failure.done():
            self._transport.abort()
        elif self._visit is None:
            link.check_deadline(now_ns)
        elif self._waiting is not None:  # the silence is ours
            link.heard_ns, link.asked_ns = now_ns, None
        if self._visit is not None:
            self._visit.member.session.tick(now_ns)
        if link.has_output or link.is_closed:
            self._attend()

    def stop(self) -> None:
        if self._visit is None:
            self._link.close("the exchange is stopping")
            self._attend()
        else:
            self._visit.end("the exchange is stopping")

    # Hearing

    def _attend(self) -> None:
        link = self._link
        try:
            if self._acceptor is None:
                self._log_on()
            if self._visit is not None and self._waiting is None and not self._is_backed_up:
                self._serve(self._visit)
        except Exception:
            log.exception("a FIX message hit a bug", key=self._key)
            link.close("a message hit a bug")
        if link.is_closed and self._visit is not None:
            self._leave(self._visit)
        self._flush_soon()
        self._pace()

    def _log_on(self) -> None:
        link, now_ns = self._link, time.time_ns()
        logon = link.logon(now_ns)
        if logon is None:
            return
        self._key = logon.get(tags.SENDER_COMP_ID)[:64]
        acceptor = self._acceptors.get(logon.get(tags.TARGET_COMP_ID))
        try:
            if acceptor is None or acceptor.venue.committer.failure.done():
                raise refusal(Code.NOT_FOUND, "TargetCompID (56) names no running environment")
            self._acceptor = acceptor
            self._visit = acceptor.log_on(link, logon, self._address(), self._attend, now_ns)
            self._member = self._visit.member
        except Refusal as refused:
            refuse(link, logon, str(refused), now_ns)
        except NotServed as reason:
            link.close(str(reason))
        outcome = "FIX logon refused" if link.is_closed else "FIX logon"
        log.info(outcome, key=self._key, address=self._address(), reason=link.reason or None)

    def _serve(self, visit: Visit) -> None:
        if self._link.is_closed:
            return
        heard, sequence = len(self._heard), visit.sequence
        visit.identify()
        message = visit.serve(time.time_ns())
        weight = sum(1 + len(frame) // MESSAGE_BYTES for frame in self._heard[heard:])
        idle = weight - (visit.sequence - sequence)
        now = self._loop.time()
        self._rested_at = max(self._rested_at, now - 1) + max(idle, 0) / IDLE_MESSAGES_A_SECOND
        if message is not None:
            # Until it is answered its number is unused, so that a crash would have it sent again.
            visit.member.expect(visit.member.next_inbound - 1)
            self._wait_for(self._recall(visit, message))
        elif self._rested_at > now:
            self._wait_for(asyncio.sleep(self._rested_at - now))

    async def _recall(self, visit: Visit, message: Message) -> None:
        try:
            answer = partial(visit.entry.answer, message, await visit.entry.recall(message))
        except Refusal as refused:
            answer = partial(visit.entry.refuse, message, None, refused)
        if not self._link.is_closed:
            visit.member.expect(visit.member.next_inbound + 1)
            answer(time.time_ns())

    def _wait_for(self, work: Coroutine[None, None, None]) -> None:
        self._waiting = asyncio.create_task(work)
        self._waiting.add_done_callback(self._go_on)

    def _go_on(self, work: asyncio.Task[None]) -> None:
        self._waiting = None
        if not work.cancelled() and work.exception() is not None:
            log.error("a FIX message hit a bug", key=self._key, exc_info=work.exception())
            self._link.close("a message hit a bug")
        self._attend()

    def _pace(self) -> None:
        is_free = self._waiting is None and not (self._is_backed_up or self._link.is_full)
        was_free, self._is_reading = self._is_reading, is_free
        if is_free != was_free and not self._transport.is_closing():
            if is_free:
                self._transport.resume_reading()
            else:
                self._transport.pause_reading()

    def _leave(self, visit: Visit) -> None:
        self._visit = None
        visit.leave()
        log.info("FIX logout", key=self._key, reason=self._link.reason)

    def _address(self) -> str:
        host, port, *_ = self._transport.get_extra_info("peername") or ("", 0)
        return f"{host}:{port}"

    # Sending

    def _flush_soon(self) -> None:
        if self._acceptor is None:  # a refusal, which shows nothing of any environment
            self._write(self._link.take(), self._link.is_closed)
        elif not self._is_flushing:
            self._is_flushing = True
            self._acceptor.venue.committer.before_sealing(partial(self._seal, self._acceptor))

    def _seal(self, acceptor: Acceptor) -> None:
        link, member = self._link, self._member
        if link.has_output and member is not None and member.is_changed:
            acceptor.make_frame()
        self._is_flushing = False
        if self._visit is not None:
            self._visit.member.wake = self._flush_soon
        heard = self._heard.copy()
        self._heard.clear()
        acceptor.venue.committer.when_durable(
            partial(self._release, acceptor, heard, link.take_frames(), link.is_closed)
        )

    def _release(
        self, acceptor: Acceptor, heard: list[bytes], frames: list[bytes], is_last: bool
    ) -> None:
        now_ns = time.time_ns()
        acceptor.log.add(now_ns, self._key, "in", heard)
        if not self._transport.is_closing():
            acceptor.log.add(now_ns, self._key, "out", frames)
        self._write(b"".join(frames), is_last)
        if not self._is_reading and self._waiting is None and not self._is_backed_up:
            self._loop.call_soon(self._attend)

    def _write(self, data: bytes, is_last: bool) -> None:
        transport = self._transport
        if transport.is_closing():
            return
        transport.write(data)
        if transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
            transport.abort()
        elif is_last:
            transport.close()
            self._loop.call_later(CLOSE_SECONDS, transport.abort)
