"""The audit: the journal's chain is whole, money is conserved, and its commands replay."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from cornhill.core.engine import Engine
from cornhill.journal.fold import Fold
from cornhill.journal.frames import Frame
from cornhill.journal.reader import audit_frames
from cornhill.journal.snapshots import Snapshot, open_snapshots
from cornhill.model.codec import decode_batch, decode_entry, decode_event
from cornhill.model.entries import RULES, Batch, Entry
from cornhill.model.errors import CornhillError
from cornhill.model.events import Balance
from cornhill.venue.recovery import recover


def verify(directory: Path, progress: Callable[[int], None] = lambda sequence: None) -> str:
    """Return what was checked, or raise `CornhillError` naming the first fault."""
    audit = _Audit()
    with open_snapshots(directory) as snapshots:
        intact = {s.position.sequence: s for s in snapshots if s.is_intact()}
        for frame in audit_frames(directory):
            audit.check(frame)
            if frame.last in intact:
                audit.compare(intact[frame.last])
            progress(frame.last)

    verdict = f"{audit.sequence} commands are whole and conserve money; {audit.replayed} replay"
    if audit.replayed < audit.sequence:
        verdict += ", and the rest were written under other rules, so were not run again"
    if len(intact) < len(snapshots):
        verdict += ". A snapshot is damaged: start-up will pass over it"
    return verdict


class _Audit:
    def __init__(self) -> None:
        self.sequence = 0
        self.replayed = 0
        self._fold = Fold()
        self._engine: Engine | None = None
        self._totals: dict[tuple[str, str], int] = {}

    def check(self, frame: Frame) -> None:
        batch = decode_batch(frame.payload)
        if frame.rules != RULES:
            self._engine = None
        elif self._engine is None:
            self._engine, _ = recover(self._fold.records())
        for entry in map(decode_entry, batch.entries):
            self.sequence += 1
            _require(frame, entry.sequence == self.sequence, f"command {self.sequence} is missing")
            self._conserve(frame, entry)
            self._replay(frame, entry)
        self._compare_counters(frame, batch)
        self._fold.add(batch)

    def compare(self, snapshot: Snapshot) -> None:
        stored = {(each.kind, each.key): bytes(each.body) for each in snapshot.records()}
        if stored != {(each.kind, each.key): bytes(each.body) for each in self._fold.records()}:
            raise CornhillError(f"{snapshot.path} differs from the journal: delete the snapshot")

    def _conserve(self, frame: Frame, entry: Entry) -> None:
        moved: Counter[str] = Counter()
        for event in entry.events:
            if isinstance(event, Balance):
                key = (event.account, event.asset)
                moved[event.asset] += event.total - self._totals.get(key, 0)
                self._totals[key] = event.total
        for asset, amount in moved.items():
            _require(frame, amount == 0, f"command {entry.sequence} creates or destroys {asset}")

    def _replay(self, frame: Frame, entry: Entry) -> None:
        if self._engine is None:
            return
        try:
            is_same = self._engine.apply(entry.command, entry.time_ns) == entry.events
        except Exception as error:
            raise CornhillError(f"{frame.where}: command {entry.sequence} fails: {error}") from None
        _require(frame, is_same, f"command {entry.sequence} gives other events when run again")
        self.replayed += 1

    def _compare_counters(self, frame: Frame, batch: Batch) -> None:
        if self._engine is not None:
            closing = [decode_event(change) for change in batch.closing]
            _require(frame, self._engine.counters() in closing, "its counters are wrong")


def _require(frame: Frame, holds: bool, fault: str) -> None:
    if not holds:
        raise CornhillError(f"{frame.where}: {fault}. Keep these files, and report it.")
