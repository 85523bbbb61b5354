"""A session's sending half: it numbers and keeps messages, and sends them again when asked.

A resent message keeps its number, and a gap fill uses no new one.
"""

from typing import Final, final

from cornhill.wire.fix import tags
from cornhill.wire.fix.codec import encode
from cornhill.wire.fix.dictionary import ADMIN_TYPES
from cornhill.wire.fix.fields import Fields, field
from cornhill.wire.fix.link import Link
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.store import Sent, Store
from cornhill.wire.fix.validation import Fault
from cornhill.wire.fix.values import natural

# Old prices and lists of markets, and old requests for prices, would only mislead.
_NEVER_RESENT: Final = ADMIN_TYPES | frozenset("VWXy")

# OnBehalfOf and DeliverTo change places: the firm, the desk and the location.
_REVERSED: Final = {115: 128, 116: 129, 144: 145, 128: 115, 129: 116, 145: 144}


@final
class Outbound:
    def __init__(self, ours: str, theirs: str, store: Store) -> None:
        comp_ids = field(tags.SENDER_COMP_ID, ours) + field(tags.TARGET_COMP_ID, theirs)
        self._comp_ids = comp_ids.encode()
        self._store = store

    def send(self, link: Link | None, msg_type: str, body: str, now_ns: int) -> int:
        number = self._store.take_number()
        if msg_type not in _NEVER_RESENT:
            self._store.keep(Sent(number, msg_type, body, now_ns))
        if link is not None:
            self._write(link, number, msg_type, body, now_ns)
        return number

    def resend_one(self, link: Link, now_ns: int) -> None:
        """The next message that the peer asked for, or one gap fill up to the next that is kept."""
        number = link.resend_next
        sent = self._store.kept_from(number)
        if sent is not None and sent.number == number:
            link.resend_next += 1
        else:
            end = link.resend_last + 1
            link.resend_next = end if sent is None else min(sent.number, end)
            sent = Sent(number, "4", f"36={link.resend_next}\x01123=Y\x01", now_ns)
        again = Fields()
        again.word(tags.POSS_DUP_FLAG, "Y")
        # It may not be after SendingTime, even if the clock has been set back.
        again.time(tags.ORIG_SENDING_TIME, min(sent.sent_ns, now_ns))
        self._write(link, number, sent.type, again.as_text() + sent.body, now_ns)

    def _write(self, link: Link, number: int, msg_type: str, body: str, now_ns: int) -> None:
        message = Fields()
        message.word(tags.MSG_TYPE, msg_type)
        message.integer(tags.MSG_SEQ_NUM, number)
        message.add(self._comp_ids)
        message.time(tags.SENDING_TIME, now_ns)
        message.add(body.encode())
        link.write(encode(message.as_bytes()), now_ns)


def reverse_route(message: Message) -> str:
    """The header fields that take an answer back the way a message came. They start its body."""
    return "".join([field(back, message.get(tag)) for tag, back in _REVERSED.items()])


def reject_body(message: Message, fault: Fault) -> str:
    code, text = fault.reason.value
    tag = "" if fault.tag is None else f"371={fault.tag}\x01"
    return f"{_reference(message)}{tag}373={code}\x0158={text}\x01"


def business_reject_body(message: Message, code: int, text: str) -> str:
    """For a BusinessMessageReject (j), with its BusinessRejectReason (380)."""
    return f"{_reference(message)}380={code}\x01{field(tags.TEXT, text)}"


def _reference(message: Message) -> str:
    number = natural(message.get(tags.MSG_SEQ_NUM))
    return f"{reverse_route(message)}45={number}\x01372={message.type}\x01"
