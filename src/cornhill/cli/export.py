"""`cornhill export` and `cornhill rebuild`: the commands that turn the journal into history."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from cornhill.cli.progress import progress_bar
from cornhill.journal.reader import durable_sequence
from cornhill.store import export as sheets

FILES = ["trades.csv", "orders.csv", "ledger.csv"]


def export(directory: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        trades, orders, ledger = [stack.enter_context(_whole(folder / name)) for name in FILES]
        on_progress = stack.enter_context(progress_bar(directory.name, durable_sequence(directory)))
        sequence = sheets.export(directory, trades, orders, ledger, on_progress)
    print(f"Wrote {', '.join(FILES)} in {folder}, as of command {sequence}.")


def rebuild(directory: Path) -> None:
    from cornhill.store.rebuild import rebuild  # which an export can do without

    with progress_bar(directory.name, durable_sequence(directory)) as on_progress:
        sequence = rebuild(directory, on_progress)
    print(f"Rebuilt the store of {directory.name}, up to command {sequence}.")


@contextmanager
def _whole(path: Path) -> Iterator[TextIO]:
    """A file that only its owner can read, and that appears complete or not at all."""
    draft = path.with_name(f"{path.name}.partial")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
