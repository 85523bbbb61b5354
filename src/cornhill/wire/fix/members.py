"""Every member's session, whether or not it is connected, and all that a restart must know of it.

A session begins with its key's first Logon, and ends when the key is revoked. Whatever changes is
handed over by `take_records`, to commit in one frame with the commands that caused it.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable
from typing import Final, final

from cornhill.model.codec import deletion
from cornhill.model.events import Order
from cornhill.model.fix import FixMessages, FixName, FixRecord, FixSession, SentMessage
from cornhill.wire.fix.dialect import member_layouts
from cornhill.wire.fix.names import Names
from cornhill.wire.fix.session import Session
from cornhill.wire.fix.store import Sent, Store

KEPT_BYTES: Final = 8 << 20
"""Of the bodies of each session's newest messages: some 50,000 execution reports."""


@final
class Account:
    """What the sessions of one account share."""

    def __init__(self, id: str, names: Names, working: Iterable[Order]) -> None:
        self.id = id
        self.names = names
        self.drop_copies: list[Member] = []
        self.working = {order.id: order for order in working}  # as each was last reported


@final
class Member(Store):
    def __init__(self, record: FixSession, account: Account, changed: "list[Member]") -> None:
        super().__init__(record.next_inbound, record.next_outbound)
        self.key = record.key
        self.account = account
        self.is_drop_copy = False
        self.session = Session(record.environment, record.key, self, member_layouts())
        self.wake: Callable[[], None] | None = None
        """Called once, when there is next something to write."""
        self.is_changed = False
        self._changed = changed
        self._new: list[SentMessage] = []
        self._kept: deque[FixMessages] = deque()
        self._kept_bytes = 0
        self._dropped: list[object] = []

    def send(self, msg_type: str, body: str, now_ns: int) -> None:
        self.session.send(msg_type, body, now_ns)
        wake = self.wake
        if wake is not None:
            self.wake = None
            wake()

    def set_drop_copy(self, is_on: bool) -> None:
        if is_on and not self.is_drop_copy:
            self.account.drop_copies.append(self)
        elif self.is_drop_copy and not is_on:
            self.account.drop_copies.remove(self)
        self.is_drop_copy = is_on

    def expect(self, number: int) -> None:
        self._change()
        self.next_inbound = number

    def take_number(self) -> int:
        self._change()
        self.next_outbound += 1
        return self.next_outbound - 1

    def reset(self) -> None:
        self._change()
        self.next_inbound = self.next_outbound = 1
        self._new = []
        while self._kept:
            self._drop_oldest()

    def keep(self, sent: Sent) -> None:
        self._new.append((sent.number, sent.type, sent.body, sent.sent_ns))

    def kept_from(self, number: int) -> Sent | None:
        at = bisect_right(self._kept, number - 1, key=_last_number)
        messages = self._kept[at].messages if at < len(self._kept) else self._new
        at = bisect_left(messages, (number,))
        return Sent(*messages[at]) if at < len(messages) else None

    def restore(self, kept: FixMessages) -> None:
        """Oldest first."""
        self._kept.append(kept)
        self._kept_bytes += _size(kept)

    def record(self) -> FixSession:
        return FixSession(
            self.key,
            self.session.ours,
            self.account.id,
            self.next_inbound,
            self.next_outbound,
            self.is_drop_copy,
        )

    def take_records(self) -> list[object]:
        """Deletions come first, since after a reset the same numbers are used again."""
        while self._kept_bytes > KEPT_BYTES:
            self._drop_oldest()
        records, self._dropped = self._dropped, []
        if self._new:
            kept, self._new = FixMessages(self.key, self._new), []
            self.restore(kept)
            records.append(kept)
        records.append(self.record())
        self.is_changed = False
        return records

    def take_deletions(self) -> list[object]:
        """For a session that has ended. Nothing that it does from now on is recorded."""
        self.set_drop_copy(False)
        if self.is_changed:
            self._changed.remove(self)
        self.is_changed = True
        return [*self._dropped, *map(deletion, self._kept), deletion(self.record())]

    def _change(self) -> None:
        if not self.is_changed:
            self.is_changed = True
            self._changed.append(self)

    def _drop_oldest(self) -> None:
        oldest = self._kept.popleft()
        self._kept_bytes -= _size(oldest)
        self._dropped.append(deletion(oldest))


@final
class Members:
    def __init__(
        self, records: Iterable[FixRecord], working: Callable[[str], Iterable[Order]]
    ) -> None:
        """`records` come in the order of their creation. `working` gives an account's orders."""
        self.by_key: dict[str, Member] = {}
        self.accounts: dict[str, Account] = {}
        self._working = working
        self._named: dict[int, Account] = {}  # by each order that has been renamed
        self._changed: list[Member] = []
        self._changes: list[object] = []
        kept: list[FixMessages] = []
        for record in records:
            if isinstance(record, FixSession):
                self.join(record).set_drop_copy(record.is_drop_copy)
            elif isinstance(record, FixName):
                account = self._named[record.order_id] = self._account(record.account)
                account.names.restore(record)
            else:
                kept.append(record)
        for messages in kept:
            self.by_key[messages.key].restore(messages)

    def join(self, record: FixSession) -> Member:
        """The key's session, which starts as `record` says if it has none."""
        if record.key not in self.by_key:
            self.by_key[record.key] = Member(record, self._account(record.account), self._changed)
        return self.by_key[record.key]

    def remove(self, key: str) -> None:
        member = self.by_key.pop(key, None)
        if member is not None:
            self._changes.extend(member.take_deletions())

    def name_order(self, account: Account, name: FixName) -> None:
        self._named[name.order_id] = account
        account.names.add(name)

    def forget_order(self, order_id: int) -> None:
        account = self._named.pop(order_id, None)
        if account is not None:
            account.names.forget(order_id)

    def take_records(self) -> list[object]:
        records = self._changes.copy()
        self._changes.clear()
        for member in self._changed:
            records.extend(member.take_records())
        self._changed.clear()
        return records

    def _account(self, id: str) -> Account:
        if id not in self.accounts:
            self.accounts[id] = Account(id, Names(self._changes), self._working(id))
        return self.accounts[id]


def _last_number(kept: FixMessages) -> int:
    return kept.messages[-1][0]


def _size(kept: FixMessages) -> int:
    size = 0
    for message in kept.messages:
        size += len(message[2])
    return size
