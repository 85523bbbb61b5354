"""Gathers facts into runs: rows that each hold a JSON array of them, under the key of the last.

A fact is encoded as it comes. Kept as an object, it would be out of the processor's cache by then.
"""

from collections.abc import Callable
from typing import Any, Final, final

import msgspec
from librt.strings import BytesWriter

Row = tuple[object, ...]

FACTS_PER_ROW: Final = 250

_encode: Final = msgspec.json.Encoder().encode


@final
class Runs:
    def __init__(self, key: Callable[[str, Any], Row]) -> None:
        """`key` gives a row's from its account and its last fact."""
        self._key = key
        self._open: dict[str, _Run] = {}
        self._rows: list[Row] = []

    def add(self, fact: object, account: str = "", encoded: bytes | None = None) -> bytes:
        """Returns the fact as `encoded`, for any other run that takes it."""
        run = self._open.get(account)
        if run is None:
            run = self._open[account] = _Run()
        encoded = encoded or _encode(fact)
        run.text.write(b"," if run.count else b"[")
        run.text.write(encoded)
        run.count += 1
        run.last = fact
        if run.count == FACTS_PER_ROW:
            self._close(account)
        return encoded

    def rows(self) -> list[Row]:
        for account in list(self._open):
            self._close(account)
        return self._rows

    def _close(self, account: str) -> None:
        run = self._open.pop(account)
        run.text.write(b"]")
        self._rows.append((*self._key(account, run.last), run.text.getvalue().decode()))


@final
class _Run:
    def __init__(self) -> None:
        self.text = BytesWriter()
        self.count = 0
        self.last: object = None
