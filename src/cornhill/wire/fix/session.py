"""The FIX 4.4 session layer, the same for an acceptor and an initiator.

Each application message is handed over once, in order, and only if it is valid. A session outlives
its links: what it sends while it has none is numbered and kept, for the peer to ask for.
"""

from typing import Final, final

from cornhill.model.times import SECOND_NS
from cornhill.wire.fix import tags
from cornhill.wire.fix.codec import VERSION, Garbled, Oversized
from cornhill.wire.fix.dictionary import ADMIN_TYPES, CHOICES, Layout
from cornhill.wire.fix.fields import field
from cornhill.wire.fix.link import Link, Phase
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.outbound import Outbound, business_reject_body, reject_body
from cornhill.wire.fix.store import MemoryStore, Store
from cornhill.wire.fix.validation import Fault, Reason, find_fault, find_missing
from cornhill.wire.fix.values import natural, read_time

MAX_SKEW_NS: Final = 120 * SECOND_NS
MAX_INTERVAL_SECONDS: Final = 3600
LOGOUT_NS: Final = 2 * SECOND_NS
_UNSUPPORTED_TYPE: Final = 3


@final
class Session:
    """Feed its link, call `receive` until it gives nothing, and `tick` a few times an interval.

    A `tolerant` session asks only that the required tags are there, and hands over messages of any
    type, because outside venues add tags, values and types of their own.
    """

    def __init__(
        self,
        ours: str,
        theirs: str,
        store: Store,
        layouts: dict[str, Layout],
        tolerant: bool = False,
    ) -> None:
        self.ours = ours
        self.theirs = theirs
        self.store = store
        self._layouts = layouts
        self._tolerant = tolerant
        self._outbound = Outbound(ours, theirs, store)
        self._link: Link | None = None
        self.breaks = 0
        """Counts the times that inbound messages were garbled, late, skipped or rejected."""

    @property
    def is_logged_on(self) -> bool:
        return self._link is not None and self._link.phase is Phase.ACTIVE

    @property
    def has_gap(self) -> bool:
        return self._link is not None and self._link.highest_held >= self.store.next_inbound

    def accept(self, link: Link, logon: Message, now_ns: int) -> None:
        """Answer a Logon whose credentials the caller has checked, or else close the link."""
        if self._link is not None and not self._link.is_closed:
            link.close("the session is already logged on")
        elif self._admits(link, logon, now_ns):
            self._link = link
            self._answer_logon(link, logon, now_ns)

    def initiate(
        self, link: Link, interval_seconds: int, reset: bool, credentials: str, now_ns: int
    ) -> None:
        """Send a Logon on a new link. `credentials` are fields, such as 553 and 554."""
        self._link = link
        self._send_logon(link, interval_seconds, reset, credentials, now_ns)

    def send(self, msg_type: str, body: str, now_ns: int) -> int:
        """Return the message's number. Each field of `body` ends with the delimiter."""
        return self._outbound.send(
            self._link if self.is_logged_on else None, msg_type, body, now_ns
        )

    def receive(self, now_ns: int) -> Message | None:
        """The next application message, having dealt with all before it and nothing after it."""
        link = self._link
        while link is not None and not link.is_closed and not link.is_full:
            if link.resend_next <= link.resend_last:
                # A peer that takes our resends is alive, though what it sends must wait.
                link.heard_ns = link.advanced_ns = now_ns
                link.asked_ns = None
                self._outbound.resend_one(link, now_ns)
                continue
            message = link.release(self.store.next_inbound)
            if message is None:
                message = self._read(link, now_ns)
                if message is None:
                    break
                if not self._is_next(link, message, now_ns):
                    continue
            if self._consume(link, message, now_ns):
                return message
        return None

    def tick(self, now_ns: int) -> None:
        """Send a heartbeat, question a silent peer once, and then give up on it."""
        link = self._link
        if link is None:
            return
        if link.phase is not Phase.ACTIVE:
            link.check_deadline(now_ns)
            return
        patience_ns = link.interval_ns + link.interval_ns // 5
        asked_ns = link.asked_ns
        if asked_ns is not None and now_ns >= asked_ns + patience_ns:
            self._drop(link, "TestRequest was not answered", now_ns)
        elif self.has_gap and now_ns >= link.advanced_ns + 2 * patience_ns:
            self._drop(link, f"MsgSeqNum {self.store.next_inbound} was not resent", now_ns)
        elif asked_ns is None and now_ns >= link.heard_ns + patience_ns:
            link.asked_ns = now_ns
            self._outbound.send(link, "1", "112=TEST\x01", now_ns)
        elif now_ns >= link.sent_ns + link.interval_ns:
            self._outbound.send(link, "0", "", now_ns)

    def log_out(self, text: str, now_ns: int) -> None:
        """The link closes when the peer answers, or soon anyway. Until then we still receive."""
        link = self._link
        if link is not None and link.phase is Phase.ACTIVE:
            self._outbound.send(link, "5", field(tags.TEXT, text), now_ns)
            link.phase = Phase.LOGGING_OUT
            link.deadline_ns = now_ns + LOGOUT_NS

    def drop(self, text: str, now_ns: int) -> None:
        """Log out and close, hearing nothing more."""
        if self._link is not None and not self._link.is_closed:
            self._drop(self._link, text, now_ns)

    # Logging on

    def _admits(self, link: Link, logon: Message, now_ns: int) -> bool:
        """A Logon that is not even for this session, here and now, gets no answer."""
        fault = self._header_fault(logon, now_ns)
        if logon.version != VERSION:
            link.close(f"the Logon's BeginString is not {VERSION}")
        elif fault is not None:
            link.close(f"the Logon was refused: {fault}")
        return not link.is_closed

    def _answer_logon(self, link: Link, logon: Message, now_ns: int) -> None:
        reset = logon.get(tags.RESET_SEQ_NUM_FLAG) == "Y"
        objection = self._objection(logon, reset)
        if objection:
            self._drop(link, objection, now_ns)
        else:
            self._send_logon(link, natural(logon.get(tags.HEART_BT_INT)), reset, "", now_ns)
            self._activate(link, logon, now_ns)

    def _hear_logon(self, link: Link, answer: Message, now_ns: int) -> None:
        if answer.type != "A":
            link.close(f"the Logon was refused: {answer.get(tags.TEXT) or 'no reason was given'}")
        elif self._admits(link, answer, now_ns):
            reset = answer.get(tags.RESET_SEQ_NUM_FLAG) == "Y"
            objection = self._objection(answer, reset)
            if objection:
                self._drop(link, objection, now_ns)
                return
            if reset:
                self.store.expect(1)
            self._activate(link, answer, now_ns)

    def _objection(self, logon: Message, reset: bool) -> str:
        fault = self._fault(logon)
        number = natural(logon.get(tags.MSG_SEQ_NUM))
        if fault is not None:
            return str(fault)
        if logon.get(tags.ENCRYPT_METHOD) != "0":
            return "EncryptMethod must be 0"
        if not 1 <= natural(logon.get(tags.HEART_BT_INT)) <= MAX_INTERVAL_SECONDS:
            return f"HeartBtInt must be from 1 to {MAX_INTERVAL_SECONDS}"
        if reset:
            return "" if number == 1 else "MsgSeqNum must be 1 with ResetSeqNumFlag"
        return self._too_low(number) if number < self.store.next_inbound else ""

    def _send_logon(self, link: Link, seconds: int, reset: bool, more: str, now_ns: int) -> None:
        if reset:
            self.store.reset()
            link.forget_gaps()
        link.interval_ns = seconds * SECOND_NS
        flag = "141=Y\x01" if reset else ""
        self._outbound.send(link, "A", f"98=0\x01108={seconds}\x01{flag}{more}", now_ns)

    def _activate(self, link: Link, logon: Message, now_ns: int) -> None:
        link.phase = Phase.ACTIVE
        link.heard_ns = now_ns
        number = natural(logon.get(tags.MSG_SEQ_NUM))
        if number == self.store.next_inbound:
            self.store.expect(number + 1)
        else:
            self._hold(link, number, logon, now_ns)

    # As each message arrives

    def _read(self, link: Link, now_ns: int) -> Message | None:
        while True:
            try:
                return link.read()
            except Oversized as oversized:
                self._drop(link, str(oversized), now_ns)
                return None
            except Garbled:
                # It uses no number, so the next message will show the gap.
                self.breaks += 1
                link.garbled += 1

    def _is_next(self, link: Link, message: Message, now_ns: int) -> bool:
        """Deal with what cannot wait its turn. True if the message is still to be consumed now."""
        link.heard_ns = now_ns
        link.asked_ns = None
        msg_type = message.type
        number = natural(message.get(tags.MSG_SEQ_NUM))
        if link.phase is Phase.LOGGING_ON:
            self._hear_logon(link, message, now_ns)
        elif message.version != VERSION:
            self._drop(link, "Incorrect BeginString", now_ns)
        elif number < 0:
            self._drop(link, "MsgSeqNum is missing or not a number", now_ns)
        elif (fault := self._header_fault(message, now_ns)) is not None:
            self._reject(link, message, fault, now_ns)
            self._use_if_next(number)
            self._drop(link, str(fault), now_ns)
        elif msg_type == "5":
            self._use_if_next(number)
            self._answer_logout(link, message, now_ns)
        elif msg_type == "A" and self.is_logged_on and message.get(tags.RESET_SEQ_NUM_FLAG) == "Y":
            self.breaks += 1
            self._answer_logon(link, message, now_ns)
        elif msg_type == "4" and message.get(tags.GAP_FILL_FLAG) != "Y":
            if self._is_valid(link, message, now_ns):
                self._skip(link, message, now_ns)
        elif number < self.store.next_inbound:
            if message.get(tags.POSS_DUP_FLAG) != "Y":
                self._drop(link, self._too_low(number), now_ns)
        else:
            return self._take_turn(link, number, message, now_ns)
        return False

    def _take_turn(self, link: Link, number: int, message: Message, now_ns: int) -> bool:
        # Served even ahead of its turn, or two ends that both have a gap would wait for ever.
        if message.type == "2" and self._fault(message) is None:
            last = self.store.next_outbound - 1
            wanted = natural(message.get(tags.END_SEQ_NO))
            link.resend_next = max(natural(message.get(tags.BEGIN_SEQ_NO)), 1)
            link.resend_last = min(wanted, last) if wanted > 0 else last
        if number == self.store.next_inbound:
            return True
        self._hold(link, number, message, now_ns)
        return False

    def _header_fault(self, message: Message, now_ns: int) -> Fault | None:
        """One that ends the connection. A missing or malformed field is left to validation."""
        sender, target = message.get(tags.SENDER_COMP_ID), message.get(tags.TARGET_COMP_ID)
        if (sender and sender != self.theirs) or (target and target != self.ours):
            return Fault(Reason.COMP_ID)
        sent_ns = read_time(message.get(tags.SENDING_TIME))
        if sent_ns is None:
            return None
        original = message.get(tags.ORIG_SENDING_TIME)
        if abs(sent_ns - now_ns) > MAX_SKEW_NS or (
            original and (read_time(original) or 0) > sent_ns
        ):
            return Fault(Reason.SENDING_TIME)
        return None

    def _hold(self, link: Link, number: int, message: Message, now_ns: int) -> None:
        if not self.has_gap:
            self.breaks += 1
            link.advanced_ns = now_ns
            self._outbound.send(link, "2", f"7={self.store.next_inbound}\x0116=0\x01", now_ns)
        link.hold(number, message)

    def _answer_logout(self, link: Link, logout: Message, now_ns: int) -> None:
        if link.phase is Phase.ACTIVE:
            self._outbound.send(link, "5", "", now_ns)
        link.close(f"the peer logged out: {logout.get(tags.TEXT) or 'no reason was given'}")

    def _use_if_next(self, number: int) -> None:
        if number == self.store.next_inbound:
            self.store.expect(number + 1)

    def _too_low(self, number: int) -> str:
        return f"MsgSeqNum too low, expecting {self.store.next_inbound} but received {number}"

    # In its turn

    def _consume(self, link: Link, message: Message, now_ns: int) -> bool:
        """Use up the message's number. True if the message is for the application."""
        self.store.expect(self.store.next_inbound + 1)
        link.advanced_ns = now_ns
        if not self._is_valid(link, message, now_ns):
            return False
        msg_type = message.type
        if msg_type not in ADMIN_TYPES:
            if self._tolerant or msg_type in self._layouts:
                return True
            body = business_reject_body(message, _UNSUPPORTED_TYPE, "Unsupported Message Type")
            self._outbound.send(link, "j", body, now_ns)
        elif msg_type == "1":
            body = field(tags.TEST_REQ_ID, message.get(tags.TEST_REQ_ID))
            self._outbound.send(link, "0", body, now_ns)
        elif msg_type == "4":
            self._skip(link, message, now_ns)
        # The peer's Reject is handed over, since it may be about an application message.
        return msg_type == "3"

    def _skip(self, link: Link, reset: Message, now_ns: int) -> None:
        number = natural(reset.get(tags.NEW_SEQ_NO))
        if number < self.store.next_inbound:
            self._reject(link, reset, Fault(Reason.WRONG_VALUE), now_ns)
        else:
            self.breaks += 1
            self.store.expect(number)

    def _is_valid(self, link: Link, message: Message, now_ns: int) -> bool:
        fault = self._fault(message)
        if fault is not None:
            self._reject(link, message, fault, now_ns)
        return fault is None

    def _fault(self, message: Message) -> Fault | None:
        layout = self._layouts.get(message.type)
        if self._tolerant:
            return None if layout is None else find_missing(message, layout)
        if layout is None:
            return None if message.type in CHOICES[tags.MSG_TYPE] else Fault(Reason.INVALID_TYPE)
        is_resent = message.get(tags.POSS_DUP_FLAG) == "Y" and message.type != "4"
        if is_resent and message.find(tags.ORIG_SENDING_TIME) < 0:
            return Fault(Reason.MISSING_TAG, tags.ORIG_SENDING_TIME)
        return find_fault(message, layout)

    def _reject(self, link: Link, message: Message, fault: Fault, now_ns: int) -> None:
        self.breaks += 1
        self._outbound.send(link, "3", reject_body(message, fault), now_ns)

    def _drop(self, link: Link, text: str, now_ns: int) -> None:
        self._outbound.send(link, "5", field(tags.TEXT, text), now_ns)
        link.close(text)


def refuse(link: Link, logon: Message, text: str, now_ns: int) -> None:
    """Turn away a Logon whose credentials failed, without touching the session that it names."""
    ours, theirs = logon.get(tags.TARGET_COMP_ID), logon.get(tags.SENDER_COMP_ID)
    Outbound(ours, theirs, MemoryStore(0)).send(link, "5", field(tags.TEXT, text), now_ns)
    link.close(text)
