"""The lease: which node may append to an environment's journal.

Each change of holder raises the epoch, and an append names the epoch that it was given. So no
clock decides who writes: the database's only says when another node may try.
"""

import secrets
from typing import Final, NamedTuple

from cornhill.journal.postgres.database import Database
from cornhill.journal.postgres.tables import moved_away

LEASE_SECONDS: Final = 2.0
GRACE_SECONDS: Final = 30
"""A claim lasts this long until its first renewal. A timer whose work outlasts a lease would
otherwise depose each new leader in turn."""

_NEXT_EXPIRY: Final = f"clock_timestamp() + interval '{LEASE_SECONDS} s'"
_LOOK: Final = """
    SELECT is_open, holder, url, extract(epoch FROM expires - clock_timestamp())::float8
    FROM journals
"""
# It waits for an append in progress, whose statement has this row locked.
_CLAIM: Final = """
    UPDATE journals SET epoch = epoch + 1, holder = %s, url = %s,
                        expires = clock_timestamp() + %s * interval '1 s'
    WHERE is_open AND (holder = %s OR expires <= clock_timestamp())
    RETURNING epoch
"""
_RENEW: Final = f"""
    UPDATE journals SET expires = {_NEXT_EXPIRY} WHERE epoch = %s AND holder = %s RETURNING epoch
"""
_PASS: Final = """
    UPDATE journals
    SET epoch = epoch + 1, holder = %s, url = %s, expires = clock_timestamp() + %s * interval '1 s'
    WHERE epoch = %s AND holder = %s
"""
_OFFER: Final = f"""
    INSERT INTO journal_followers (node, url, leads, expires) VALUES (%s, %s, %s, {_NEXT_EXPIRY})
    ON CONFLICT (environment, node) DO UPDATE SET leads = excluded.leads, expires = excluded.expires
"""
_WITHDRAW: Final = "DELETE FROM journal_followers WHERE node = %s OR expires < clock_timestamp()"
_FOLLOWERS: Final = """
    SELECT node, url FROM journal_followers WHERE node <> %s AND expires > clock_timestamp()
    ORDER BY leads, random()
"""


class Holder(NamedTuple):
    node: str
    url: str
    seconds_left: float


class Follower(NamedTuple):
    node: str
    url: str


class Lease:
    def __init__(self, database: Database) -> None:
        self.node = secrets.token_hex(8)
        """Never used again, so a node that restarts is not taken for its former self."""
        self.epoch = -1
        """The last that this node was given."""
        self._database = database

    def look(self) -> Holder:
        [(is_open, *holder)] = self._database.run(_LOOK)
        if not is_open:
            raise moved_away(self._database.environment)
        return Holder(*holder)

    def claim(self, url: str, seconds: float = GRACE_SECONDS) -> bool:
        """Take it if it has ended or was passed to us. The journal then ends where it stands."""
        claimed = self._database.run(_CLAIM, self.node, url, seconds, self.node)
        if claimed:
            [(self.epoch,)] = claimed
        return bool(claimed)

    def renew(self) -> bool:
        """False once another node has had it."""
        return bool(self._database.run(_RENEW, self.epoch, self.node))

    def pass_to(self, successor: Follower | None) -> None:
        """With no successor, it ends at once."""
        holder = ("", "", 0.0) if successor is None else (*successor, LEASE_SECONDS)
        self._database.run(_PASS, *holder, self.epoch, self.node)

    def offer(self, url: str, leads: int) -> None:
        """Say that this node has caught up, and how many environments it leads."""
        self._database.run(_OFFER, self.node, url, leads)

    def withdraw(self) -> None:
        self._database.run(_WITHDRAW, self.node)

    def followers(self) -> list[Follower]:
        """The other nodes that are ready to lead, those that lead least first."""
        return [Follower(*row) for row in self._database.run(_FOLLOWERS, self.node)]
