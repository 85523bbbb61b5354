"""A backup is a copy of an environment's directory that opens as it is. So is a restore."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from cornhill.access.keyring import MASTER_KEY_NAME, Keyring, master_path
from cornhill.journal.copying import copy_journal
from cornhill.journal.reader import audit_frames, journal_id
from cornhill.model.errors import CornhillError
from cornhill.store import SQLITE_NAME


def copy_environment(source: Path, target: Path, progress: Callable[[int], None]) -> int:
    """Returns the last sequence copied. The copy is checked, and appears whole or not at all."""
    if target.exists():
        raise CornhillError(f"{target} already exists: move it away, or choose another place")
    Keyring(source, journal_id(source))  # a copy with the wrong master key could never start
    draft = target.with_name(f".{target.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700, parents=True)
    try:
        (draft / MASTER_KEY_NAME).write_bytes(master_path(source).read_bytes())
        _copy_store(source / SQLITE_NAME, draft / SQLITE_NAME)  # first, so that it is not ahead
        sequence = copy_journal(source, draft, progress)
        for _ in audit_frames(draft):
            pass
        for path in draft.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
            _sync(path)
        _sync(draft)
        draft.rename(target)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    _sync(target.parent)
    return sequence


def _copy_store(source: Path, target: Path) -> None:
    """It holds what no journal does: observations, delivery cursors and dead letters."""
    if not source.exists():
        return
    try:
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)
    except sqlite3.Error as error:
        raise CornhillError(f"cannot copy {source}: {error}. Delete it to rebuild it.") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
