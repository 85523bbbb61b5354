"""A signed request that changes anything is taken once.

Its signature is remembered until its window closes, after which the timestamp refuses it. The
memory is this process's own: a restart or a new leader begins with none.
"""

from collections import Counter
from heapq import heappop, heappush
from typing import Final

from cornhill.gateway.bybit.codes import WRONG_TIME, unproven
from cornhill.model.codes import Code
from cornhill.model.refusals import refusal

MAX_REMEMBERED: Final = 100_000
"""Of one trader, so that none can crowd out another."""


class Replays:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._closing: list[tuple[int, str, str]] = []  # a heap of times, signatures and traders
        self._counts: Counter[str] = Counter()

    def admit(self, trader: str, signature: str, closes_ms: int, now_ms: int) -> None:
        """For a signature that has been verified, and is good up to `closes_ms`."""
        while self._closing and self._closing[0][0] < now_ms:
            self._forget(*heappop(self._closing)[1:])
        if signature in self._seen:
            detail = "this very request has been received before: sign another with a new timestamp"
            raise unproven(WRONG_TIME, detail)
        if self._counts[trader] >= MAX_REMEMBERED:
            detail = f"{MAX_REMEMBERED} of your requests are within their windows: shorten those"
            raise refusal(Code.RATE_LIMITED, detail)
        self._seen.add(signature)
        self._counts[trader] += 1
        heappush(self._closing, (closes_ms, signature, trader))

    def _forget(self, signature: str, trader: str) -> None:
        self._seen.remove(signature)
        self._counts[trader] -= 1
        if not self._counts[trader]:
            del self._counts[trader]
