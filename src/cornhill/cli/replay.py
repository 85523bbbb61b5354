"""`cornhill replay`: what a recording holds, as a table for people or as exact JSON."""

import sys
from decimal import Decimal
from pathlib import Path

import msgspec

from cornhill.cli.progress import progress_bar
from cornhill.feeds.replay import Summary, summarise
from cornhill.model.numbers import plain
from cornhill.model.sources import AdapterName

COLUMNS = ("bid", "bid_size", "ask", "ask_size")
PARTIAL_BOOKS = "The capture starts during a session: books hold only the orders placed since."


def replay(file: Path, adapter: AdapterName, snapshots: Path | None, as_json: bool) -> None:
    with progress_bar(file.name, file.stat().st_size if file.is_file() else None) as progress:
        summary = summarise(file, adapter, snapshots, progress)
    quotes = {
        symbol: {column: _text(getattr(quote, column)) for column in COLUMNS}
        for symbol, quote in summary.quotes.items()
    }
    if as_json:
        print(msgspec.json.encode({"messages": summary.messages, "quotes": quotes}).decode())
        if summary.gaps or summary.unreadable or summary.has_partial_books:
            print(_counts(summary), file=sys.stderr)
        return
    rows = [[symbol, *(text or "-" for text in quote.values())] for symbol, quote in quotes.items()]
    _print_table(["Symbol", "Bid", "Bid size", "Ask", "Ask size"], rows)
    _print_table(["Index", "Value"], [[name, plain(n)] for name, n in summary.index_values.items()])
    print(_counts(summary))


def _text(number: Decimal | None) -> str | None:
    return None if number is None else plain(number)


def _print_table(heading: list[str], rows: list[list[str]]) -> None:
    """Unlike a table that fits itself to the terminal, it never shortens a number."""
    if not rows:
        return
    rows = [heading, *([_printable(name), *numbers] for name, *numbers in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *numbers in rows:
        print(name.ljust(first), *map(str.rjust, numbers, widths), sep="  ")
    print()


def _counts(summary: Summary) -> str:
    totals = (
        f"Messages: {summary.messages:,}. Quoted symbols: {len(summary.quotes):,}. "
        f"Trades: {summary.trades:,}. Gaps: {summary.gaps:,}. Unreadable: {summary.unreadable:,}."
    )
    reasons = [f"  {count:,} x {_printable(reason)}" for reason, count in summary.reasons.items()]
    if others := summary.gaps + summary.unreadable - sum(summary.reasons.values()):
        reasons.append(f"  {others:,} more")
    warnings = [PARTIAL_BOOKS] if summary.has_partial_books else []
    return "\n".join([totals, *reasons, *warnings])


def _printable(text: str) -> str:
    """A symbol in a file could hold a terminal's escape codes."""
    return text if text.isprintable() else ascii(text)
