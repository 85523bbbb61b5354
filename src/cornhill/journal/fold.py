"""The one fold from events to live records, for recovery and for snapshots.

It knows no kind of record and decodes no body. Records come out in the order in which they were
created, wherever the snapshot under them was taken.
"""

from collections.abc import Iterable, Iterator
from typing import final

from cornhill.model.entries import Batch, Change


@final
class Fold:
    """Holds only what the batches changed; the `base` under them is streamed."""

    def __init__(self, base: Iterable[Change] | None = None) -> None:
        self._base = base
        self._put: dict[str, Change] = {}
        self._deleted: set[str] = set()

    def add(self, batch: Batch) -> None:
        for entry in batch.entries:
            self._apply(entry.changes)
        self._apply(batch.closing)

    def records(self) -> Iterator[Change]:
        """The live records. Over a base they can be read only once."""
        if self._base is not None:
            for record in self._base:
                name = f"{record.kind} {record.key}"
                if name not in self._deleted:
                    yield self._put.pop(name, record)
        yield from self._put.values()

    def _apply(self, changes: list[Change]) -> None:
        for change in changes:
            key = change.key
            if key is None:
                continue
            name = f"{change.kind} {key}"
            if change.body:
                change.body = change.body.copy()  # or it would keep its whole frame in memory
                self._put[name] = change
            else:
                self._put.pop(name, None)
                if self._base is not None:
                    self._deleted.add(name)
