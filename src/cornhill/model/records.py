"""The durable records that are neither an operator's definitions nor made by trading."""

from enum import StrEnum
from hashlib import sha256

from msgspec import Struct

MAX_ACCOUNTS = 100
"""Of one trader."""
MAX_KEYS = 100
"""Of one account."""


class Role(StrEnum):
    TRADER = "trader"
    BOT = "bot"
    OPS = "ops"


def account_id(trader: str, label: str = "main") -> str:
    """The first 63 bits of a hash, so that anyone can work out an id before it is used."""
    return str(int.from_bytes(sha256(f"{trader}/{label}".encode()).digest()[:8]) >> 1)


class AccountOwner(Struct, frozen=True):
    account: str
    trader: str
    label: str


class ApiKey(Struct, frozen=True):
    """No secret is here: it derives from the id, the nonce and the master key."""

    id: str
    nonce: str
    trader: str
    label: str
    roles: tuple[Role, ...]
    parent: str | None = None
    """The key whose token created this one. Revoking it revokes this too."""

    @property
    def account(self) -> str:
        return account_id(self.trader, self.label)


class Transfer(Struct, frozen=True):
    """Money that came from outside, or left if `amount` is negative. Kept to spot a repeat."""

    id: str
    account: str
    asset: str
    amount: int
    time_ns: int


class Counters(Struct, frozen=True):
    """The last value that each counter gave out. Every frame of the journal ends with one."""

    sequence: int = 0
    time_ns: int = 0
    order_id: int = 0
    trade_id: int = 0
    rank: int = 0


class FeedPosition(Struct, frozen=True):
    """The `seq` of a market's last public message, so that a restart does not rewind it."""

    symbol: str
    seq: int
