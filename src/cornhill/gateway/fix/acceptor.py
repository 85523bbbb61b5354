"""One environment's side of FIX: who may log on, and what a member may ask until it leaves."""

import asyncio
import hmac
import time
from collections.abc import Callable
from contextlib import suppress

from cornhill.access.callers import Caller
from cornhill.gateway.desk import Desk
from cornhill.gateway.fix import orders
from cornhill.gateway.fix.market_data import Channel, Subscriptions, View
from cornhill.gateway.fix.message_log import MessageLog
from cornhill.gateway.fix.securities import security_lists
from cornhill.model.codes import Code
from cornhill.model.commands import Tick
from cornhill.model.entries import Event
from cornhill.model.fix import FixSession
from cornhill.model.policies import Action
from cornhill.model.records import ApiKey, Audit
from cornhill.model.refusals import Refusal, refusal
from cornhill.wire.fix import dialect, tags
from cornhill.wire.fix.link import Link
from cornhill.wire.fix.members import Member, Members
from cornhill.wire.fix.message import Message

RENEW_SECONDS = 60
"""A session acts under a token of its key, as REST does, and gets another this long before time."""


class Acceptor:
    def __init__(self, desk: Desk) -> None:
        venue = self.venue = desk.venue
        self.desk = desk
        self.visits: dict[str, Visit] = {}  # by key
        self.channels: dict[View, Channel] = {}
        self.log = MessageLog()
        venue.policies.watchers.append(self._check_visits)
        venue.publisher.observers.append(self._observe)
        venue.publisher.resynchronisers.append(self._resynchronise)

    @property
    def members(self) -> Members:
        return self.venue.publisher.members

    def log_on(
        self, link: Link, logon: Message, address: str, attend: Callable[[], None], now_ns: int
    ) -> "Visit":
        """Raises `Refusal` for bad credentials. Any other objection closes the link."""
        if not self.venue.is_leading():
            # Not a Logout either: its number would be one that the leader does not know of.
            raise NotServed("this node is not the leader")
        key, venue = self._authenticate(logon), self.venue
        token = venue.issuer.issue_to_key(key)
        caller = venue.callers.identify(token, None)
        is_drop_copy = logon.get(tags.TARGET_SUB_ID) == dialect.DROP_COPY
        if is_drop_copy or self._has_kept_copies(key.id, logon):
            caller.rights.require(Action.ORDERS_READ)
        if key.id in self.visits:
            # With no Logout, whose number would upset the engine that is logged on.
            raise NotServed("the session is already logged on")
        member = self.members.join(FixSession(key.id, venue.name, key.account))
        member.session.accept(link, logon, now_ns)
        if not link.is_closed:
            member.set_drop_copy(is_drop_copy)
        cancels = logon.get(tags.CANCEL_ON_DISCONNECT) == "Y"
        self.visits[key.id] = Visit(self, member, token, address, cancels, attend, now_ns)
        return self.visits[key.id]

    def make_frame(self) -> None:
        """Sessions' records close a frame, and a frame holds a command: give it one if need be."""
        venue = self.venue
        with suppress(Refusal):  # the exchange has stopped, so nothing more will be sent
            if not venue.committer.batch.entries:
                venue.sequencer.catch_up()
                venue.sequencer.resume(Tick())

    def _authenticate(self, logon: Message) -> ApiKey:
        id, secret = logon.get(tags.SENDER_COMP_ID), logon.get(tags.PASSWORD).encode()
        key = self.venue.state.keys.get(id)
        if (
            key is None
            or logon.get(tags.USERNAME) not in ("", id)
            or not hmac.compare_digest(self.venue.keyring.secret(key).encode(), secret)
        ):
            detail = "send an API key's id in 49 and 553, and its secret in 554"
            raise refusal(Code.UNAUTHENTICATED, detail)
        return key

    def _has_kept_copies(self, key: str, logon: Message) -> bool:
        """Whether a ResendRequest could fetch what was copied to it while it was away."""
        member = self.members.by_key.get(key)
        is_reset = logon.get(tags.RESET_SEQ_NUM_FLAG) == "Y"
        return member is not None and member.is_drop_copy and not is_reset

    def _observe(self, event: Event) -> None:
        if isinstance(event, Audit) and event.kind == "key":
            self._check_visits()

    def _check_visits(self) -> None:
        for visit in self.visits.values():
            visit.check()

    def _resynchronise(self) -> None:
        self.channels.clear()
        for visit in self.visits.values():
            visit.end("messages may have been lost: log on again, and ask for your orders' status")


class NotServed(Exception):
    """The Logon gets no answer: its session is on another connection, or on another node."""


class Visit:
    """A member's session for as long as one connection lasts."""

    def __init__(
        self,
        acceptor: Acceptor,
        member: Member,
        token: str,
        address: str,
        cancels_on_disconnect: bool,
        attend: Callable[[], None],
        now_ns: int,
    ) -> None:
        """`attend` asks the connection to look at its link, which has closed."""
        venue = self._venue = acceptor.venue
        self.member = member
        self.address = address
        self.began_ns = now_ns
        self.cancels_on_disconnect = cancels_on_disconnect
        self._acceptor = acceptor
        self._token = token
        self._attend = attend
        caller = venue.callers.identify(token, None)
        self.entry = orders.OrderEntry(acceptor.desk, member, caller, cancels_on_disconnect)
        self._subscriptions = Subscriptions(venue, acceptor.channels, member)

    @property
    def sequence(self) -> int:
        """Of the venue's last command."""
        return self._venue.state.step.sequence

    def serve(self, now_ns: int) -> Message | None:
        """Deal with all that has come, or stop at a message for `OrderEntry.recall` and give it."""
        member, entry = self.member, self.entry
        while (message := member.session.receive(now_ns)) is not None:
            kind = message.type
            if kind in orders.TYPES:
                if not entry.take(message, now_ns):
                    return message
            elif kind == "V":
                self._subscriptions.take(message, entry.caller.rights, now_ns)
            elif kind == "x":
                for body in security_lists(message, self._venue.markets, entry.caller.rights):
                    member.send("y", body, now_ns)
        return None

    def check(self) -> None:
        """End it if its key has been revoked, or the policies forbid what it is being sent."""
        try:
            rights = self.identify().rights
            self._subscriptions.check(rights)
            if self.member.is_drop_copy:
                rights.require(Action.ORDERS_READ)
        except Refusal as refused:
            self.end(str(refused))

    def identify(self) -> Caller:
        """Afresh, since its rates and its customer can change."""
        venue = self._venue
        key = venue.state.keys.get(self.member.key)
        if key is None:
            raise refusal(Code.UNAUTHENTICATED, "the API key has been revoked")
        if self.entry.caller.expires_at < time.time() + RENEW_SECONDS:
            self._token = venue.issuer.issue_to_key(key)
        self.entry.caller = venue.callers.identify(self._token, None)
        return self.entry.caller

    def end(self, reason: str) -> None:
        """Log out, with no wait for an answer. This may be called while a command is published."""
        self.member.session.drop(reason, time.time_ns())
        asyncio.get_running_loop().call_soon(self._attend)

    def leave(self) -> None:
        del self._acceptor.visits[self.member.key]
        self.member.wake = None
        self._subscriptions.end()
        self._venue.end_session(self.member.account.id, self.member.key)
