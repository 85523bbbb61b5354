"""Rate guards: token buckets that stop a flood before it costs a journal write.

Every connection and every trader has one bucket for orders and another for cancels. So has any
other scope whose limit gives a rate.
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
    def __init__(self) -> None:
        self.debt = 0.0  # tokens taken and not yet refilled, so that a new bucket is full
        self.at = 0.0


@final
class Guard:
    """The buckets that one kind of request from one caller draws on."""

    def __init__(self, buckets: list[Bucket], sizes: list[Size]) -> None:
        self.buckets = buckets
        self.sizes = sizes

    def take(self, now: float) -> float:
        """Take a token from every bucket and return 0, or none and return the seconds to wait."""
        wait = 0.0
        for bucket, (rate, burst) in zip(self.buckets, self.sizes):  # noqa: B905 (strict is slow)
            bucket.debt = max(min(bucket.debt, burst) - (now - bucket.at) * rate, 0.0)
            bucket.at = now
            wait = max(wait, (bucket.debt + 1.0 - burst) / rate)
        if wait == 0.0:
            for bucket in self.buckets:
                bucket.debt += 1.0
        return wait


@final
class RateGuards:
    def __init__(self) -> None:
        self.buckets: dict[tuple[str, Scope, str], Bucket] = {}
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
        sizes: list[Size] = []
        for scope, id in ids.items():
            if scope is Scope.TRADER or scope is Scope.CONNECTION or (scope, id) in self.sizes:
                buckets.append(self.buckets.setdefault((kind, scope, id), Bucket()))
                sizes.append(self.sizes.get((scope, id), traders))
        return Guard(buckets, sizes)
