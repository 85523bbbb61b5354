"""`cornhill price`: a CSV file of options, printed with their prices and Greeks.

Nothing is printed unless every row can be valued.
"""

import csv
import io
import sys
from pathlib import Path

from cornhill.model.errors import CornhillError
from cornhill.model.numbers import plain
from cornhill.model.spreadsheets import MAX_BYTES, Row, Sheet, as_text, is_number
from cornhill.pricing import Valuation, value
from cornhill.pricing.inputs import SIGNS, STYLES

NUMBERS = ("spot", "strike", "rate", "dividend_yield", "vol", "years")
SUSPECT_ABOVE = {"rate": 1, "dividend_yield": 1, "vol": 5}
"""Beyond these, a number was more likely meant as a percentage."""


def price(file: Path) -> None:
    with file.open("rb") as source:
        data = source.read(MAX_BYTES + 1)
    try:
        sheet = Sheet(data, ("style", "type", *NUMBERS), optional=["steps"])
        table = _table(sheet)
    except CornhillError as error:
        raise CornhillError(f"{file}: {error}") from None
    sys.stdout.buffer.write(table.encode(errors="replace"))
    for name, most in SUSPECT_ABOVE.items():
        if row := next((row for row in sheet.rows if abs(row.number(name)) > most), None):
            doubt = row.error(name, f"was read as {row.number(name):.0%}: add % to a percentage")
            print(f"cornhill: warning: {file}: {doubt}", file=sys.stderr)


def _table(sheet: Sheet) -> str:
    names = [f"given_{name}" if name in Valuation._fields else name for name in sheet.columns]
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow([*map(as_text, names), *Valuation._fields])
    for row in sheet.rows:
        read, valuation = _value(row)
        cells = zip(names, row.cells, strict=True)
        given = [read.get(name) or _passed_through(cell) for name, cell in cells]
        writer.writerow([*given, *(result + 0.0 for result in valuation)])  # never -0.0
    return table.getvalue()


def _value(row: Row) -> tuple[dict[str, str], Valuation]:
    """The cells that were read, in their plain form, and what the option is worth."""
    style, type = row.choice("style", STYLES), row.choice("type", list(SIGNS))
    numbers = {name: row.number(name) for name in NUMBERS}
    terms = {name: float(number) for name, number in numbers.items()}
    steps = _steps(row)
    try:
        valuation = value(type, style=style, steps=steps, **terms)
    except CornhillError as error:
        raise CornhillError(f"line {row.line}: {error}") from None
    read = {name: plain(number) for name, number in numbers.items()}
    return read | {"style": style, "type": type, "steps": str(steps or "")}, valuation


def _steps(row: Row) -> int | None:
    if not row.text("steps"):
        return None
    steps = row.number("steps")
    if steps != int(steps):
        raise row.error("steps", "is not a whole number: write one, or leave the cell empty")
    return int(steps)


def _passed_through(cell: str) -> str:
    return cell if is_number(cell) else as_text(cell)
