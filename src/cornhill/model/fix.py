"""What FIX sessions keep in the journal. These records close frames, and the core never sees them.

A session belongs to an API key, whose id is its `key`.
"""

from typing import Final

from msgspec import Struct

SentMessage = tuple[int, str, str, int]
"""Its number, its type, its body and when it was first sent."""


class FixSession(Struct, frozen=True, gc=False):
    key: str
    environment: str
    account: str
    next_inbound: int = 1
    next_outbound: int = 1
    is_drop_copy: bool = False
    """Whether it hears of all the account's orders, and not only of its own."""


class FixMessages(Struct, frozen=True, gc=False):
    """What one frame added to the messages that a session can send again."""

    key: str
    messages: list[SentMessage]


class FixName(Struct, frozen=True, gc=False):
    """The ClOrdID of a cancel or replace that was carried out. Its order now goes by it."""

    account: str
    name: str
    previous: str
    order_id: int
    """0 for a mass cancel."""
    request: str
    """What was asked, which tells a repeat from another request under the same name."""


FixRecord = FixSession | FixMessages | FixName
FIX_KINDS: Final = ("fix_session", "fix_messages", "fix_name")
