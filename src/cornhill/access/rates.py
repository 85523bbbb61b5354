"""Rate guards: token buckets that stop a flood before it costs a journal write.

Every connection and every trader has one bucket for orders and another for cancels. So has any
other scope whose limit gives a rate. A bucket never changes size: another size is another bucket.
"""

from collections.abc import Iterable
from typing import Final, final

from cornhill.model.definition import Limit, Scope

Size = tuple[float, float]
"""Tokens a second, and the most that can be saved up."""

USUAL: Final[Size] = (20.0, 40.0)
FOR_BOTS: Final[Size] = (500.0, 1000.0)


@final
class Bucket:
    def __init__(self, size: Size) -> None:
        self.rate, self.burst = size
        self.debt = 0.0  # tokens taken and not yet refilled, so that a new bucket is full
        self.at = 0.0

    def wait(self, now: float) -> float:
        """The seconds until it holds a token; not positive if it does."""
        self.debt = max(self.debt - (now - self.at) * self.rate, 0.0)
        self.at = now
        return (self.debt + 1.0 - self.burst) / self.rate


@final
class Guard:
    """The buckets that one kind of request from one caller draws on."""

    def __init__(self, buckets: list[Bucket]) -> None:
        self.buckets = buckets

    def take(self, now: float) -> float:
        """Take a token from every bucket and return 0, or none and return the seconds to wait."""
        wait = 0.0
        for bucket in self.buckets:
            wait = max(wait, bucket.wait(now))
        if wait == 0.0:
            for bucket in self.buckets:
                bucket.debt += 1.0
        return wait


@final
class RateGuards:
    def __init__(self) -> None:
        self.buckets: dict[tuple[Scope, str], dict[tuple[str, Size], Bucket]] = {}
        self.sizes: dict[tuple[Scope, str], Size] = {}

    def resize(self, limits: Iterable[Limit]) -> None:
        """Where a scope's limits in several currencies give rates, the lowest holds."""
        self.sizes = {}
        for limit in limits:
            if limit.enabled and limit.rate is not None:
                key = (limit.scope, limit.id or "")
                size = (float(limit.rate), float(limit.burst or 2 * limit.rate))
                self.sizes[key] = min([size, self.sizes.get(key, size)])

    def guard(self, kind: str, ids: dict[Scope, str], is_bot: bool) -> Guard:
        default = self.sizes.get((Scope.DEFAULT, ""), FOR_BOTS if is_bot else USUAL)
        traders = self.sizes.get((Scope.TRADER, ids[Scope.TRADER]), default)
        buckets: list[Bucket] = []
        for scope, id in ids.items():
            if scope is Scope.TRADER or scope is Scope.CONNECTION or (scope, id) in self.sizes:
                size = self.sizes.get((scope, id), traders)
                own = self.buckets.setdefault((scope, id), {})
                buckets.append(own.setdefault((kind, size), Bucket(size)))
        return Guard(buckets)

    def forget(self, scope: Scope, id: str) -> None:
        """Free the buckets of one that can never call again."""
        self.buckets.pop((scope, id), None)
