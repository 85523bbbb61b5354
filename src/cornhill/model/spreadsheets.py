"""CSV files as people and spreadsheets save them.

A file reads the same as its clean form, or is refused with the cause, the line and the column.
A cell with two meanings, such as 1,234 or 01/02/2027, takes the one that the file's other cells
prove, and is refused if they prove neither.
"""

import csv
import difflib
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Final, NamedTuple, TypeVar

from cornhill.model.errors import CornhillError
from cornhill.model.numbers import bounded

MAX_BYTES: Final = 16 << 20
MAX_LINES: Final = 250_000
MAX_COLUMNS: Final = 256

_HEADER_WITHIN: Final = 50
_SEPARATORS: Final = ",;\t|"
_FORMULA_STARTS: Final = ("=", "+", "-", "@", " ", "'")

_NUMBERS: Final = {
    mark: re.compile(
        rf"[$€£¥]?(?P<sign>[-+−]?)[$€£¥]?\s?(?=[{mark}]?\d)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:(?:[{group}\s'’]\d{{3}})+|(?:{group}\d\d)+{group}\d{{3}}))"
        rf"(?:[{mark}](?P<part>\d*))?(?:[eE](?P<power>[-+]?\d{{1,3}}))?\s?(?:(?P<percent>%)|[$€£¥])?"
    )
    for mark, group in ((".", ","), (",", r"\."))
}
_PLAIN: Final = re.compile(r"-?[0-9]+(?:\.(?![0-9]{3}\Z)[0-9]+)?")
"""Most numbers: those that have one meaning under any convention."""
_DATE: Final = re.compile(r"(\w+)[-/. ]+(\w+)[-/., ]+(\d+)(?:[T ]00?:00(?::00)?Z?)?")
_DATE_ORDERS: Final = {
    "year first": ("%Y %m %d", "%y %m %d", "%Y %b %d"),
    "day first": ("%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y", "%d %B %Y"),
    "month first": ("%m %d %Y", "%m %d %y", "%b %d %Y", "%B %d %Y"),
}

_Value = TypeVar("_Value")


class Sheet:
    """The table in `data`. Other columns than those asked for are kept, in their places."""

    def __init__(self, data: bytes, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        text = _decode(data)
        self._separator, header_line = _find_header(text, required)
        (_, header), *records = _records(text, self._separator, header_line)
        wanted = [*required, *optional]
        self.columns = _columns(header_line, _trimmed(header), wanted)
        self._places = {name: place for place, name in enumerate(self.columns) if name in wanted}
        self._proven: dict[object, set[str]] = {}
        usual = max(len(header), min((len(cells) for _, cells in records), default=0))
        self.rows = [Row(self, line, self._fitted(line, cells, usual)) for line, cells in records]

    def _fitted(self, line: int, saved: list[str], usual_width: int) -> list[str]:
        """A full row that is wider than the others may have had a cell split in two."""
        cells, width = _trimmed(saved), len(self.columns)
        if len(cells) > width or (len(cells) == width and len(saved) > usual_width):
            raise CornhillError(
                f"line {line} has {len(saved)} cells, but the header names {width}: "
                f"name every column, and put quotes around a cell that holds {self._separator!r}"
            )
        return cells + [""] * (width - len(cells))

    def _conventions(self, read: Callable[[str], Mapping[str, object]]) -> set[str]:
        """The conventions under which every cell that `read` understands makes sense."""
        if read not in self._proven:
            cells = {row.cells[place] for row in self.rows for place in self._places.values()}
            proven = set.intersection(*(set(found) for found in map(read, cells) if found))
            if self._separator == "," and not any("," in cell for cell in cells):
                proven.discard(",")  # plain CSV, in which 1.234 is what it seems
            self._proven[read] = proven
        return self._proven[read]


class Row(NamedTuple):
    sheet: Sheet
    line: int
    cells: list[str]

    def text(self, column: str) -> str:
        """The cell without spaces around it; empty if the file lacks this optional column."""
        place = self.sheet._places.get(column)
        return "" if place is None else self.cells[place]

    def choice(self, column: str, choices: Sequence[str]) -> str:
        """One of the lower-case `choices`, in any case."""
        if (word := self.text(column).lower()) not in choices:
            raise self.error(column, f"is not allowed: write {' or '.join(choices)}")
        return word

    def number(self, column: str) -> Decimal:
        """The exact number. 5% is 0.05."""
        if _PLAIN.fullmatch(cell := self.text(column)):
            number = Decimal(cell)
        else:
            number = self._read(column, _numbers, "a number", "1234 or 1.2340")
        return bounded(number, f"line {self.line}, column {column}: a number")

    def date(self, column: str) -> date:
        return self._read(column, _dates, "a date", "2027-01-31")

    def error(self, column: str, problem: str) -> CornhillError:
        """`problem` continues a sentence that begins with the cell."""
        cell = repr(self.text(column)[:40]) if self.text(column) else "an empty cell"
        return CornhillError(f"line {self.line}, column {column}: {cell} {problem}")

    def _read(
        self, column: str, read: Callable[[str], Mapping[str, _Value]], kind: str, example: str
    ) -> _Value:
        readings = read(self.text(column))
        if not readings:
            raise self.error(column, f"is not {kind}: write it like {example}")
        values = set(readings.values())
        if len(values) > 1:
            values = {readings[name] for name in self.sheet._conventions(read) & set(readings)}
        if len(values) != 1:
            meanings = " or ".join(dict.fromkeys(map(str, readings.values())))
            raise self.error(column, f"could mean {meanings}: write it like {example}")
        return values.pop()


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def is_number(cell: str) -> bool:
    return bool(_numbers(cell))


def _decode(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise CornhillError(f"the file is larger than {MAX_BYTES >> 20} MiB: split it")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")  # what Excel on Windows calls CSV
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise CornhillError(f"the file has more than {MAX_LINES:,} lines: split it")
    return text


def _records(text: str, separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, and the line it starts on."""
    lines = islice(io.StringIO(text, newline=None), first - 1, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise CornhillError(f"line {line} is not CSV ({error}): check its quotes") from None


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(place for place, cell in enumerate(cells, 1) if cell)]


def _find_header(text: str, required: Sequence[str]) -> tuple[str, int]:
    """The separator and the line that give every required name. What is above is a title."""
    fewest = list(required)
    for number, line in enumerate(islice(io.StringIO(text, newline=None), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            names = {_name(cell) for cell in line.split(separator, MAX_COLUMNS)}
            missing = [name for name in required if name not in names]
            if not missing:
                return separator, number
            fewest = min(fewest, missing, key=len)
    raise CornhillError(
        f"the file has no column named {' or '.join(fewest)}: "
        f"save it as CSV, with a header that names {', '.join(required)}"
    )


def _columns(line: int, cells: list[str], wanted: list[str]) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        raise CornhillError(f"line {line} has more than {MAX_COLUMNS} columns: remove some")
    columns = [_name(cell) if _name(cell) in wanted else cell.lower() for cell in cells]
    for name in wanted:
        if columns.count(name) > 1:
            raise CornhillError(f"line {line} has more than one column named {name}: keep one")
        if name not in columns:
            for other in columns:
                if other not in wanted and _resembles(_name(other), name):
                    raise CornhillError(
                        f"line {line} has a column {other[:40]!r} and none named {name}: "
                        f"call it {name}, or something unlike it if it means something else"
                    )
    return columns


def _resembles(other: str, name: str) -> bool:
    """An optional column under a slightly different name would be left out without a word."""
    is_short_for = len(other) >= 3 and name.startswith(other)
    is_mistyped = difflib.get_close_matches(other, [name], cutoff=0.8)
    return other.startswith(name) or is_short_for or bool(is_mistyped)


def _name(cell: str) -> str:
    return "_".join(cell.lower().replace('"', " ").replace("-", " ").split())


def _numbers(cell: str) -> dict[str, Decimal]:
    """What the cell means under each decimal mark that it can be read with."""
    readings = {}
    for mark, pattern in _NUMBERS.items():
        if found := pattern.fullmatch(cell):
            sign = "-" if found["sign"] in ("-", "−") else ""
            whole = "".join(filter(str.isdecimal, found["whole"]))
            power = int(found["power"] or 0) - (2 if found["percent"] else 0)
            readings[mark] = Decimal(f"{sign}{whole}.{found['part'] or ''}e{power}")
    return readings


@lru_cache(maxsize=1024)
def _dates(cell: str) -> dict[str, date]:
    """What the cell means in each order that it can be read in."""
    readings = {}
    if found := _DATE.fullmatch(cell):
        for order, formats in _DATE_ORDERS.items():
            for form in formats:
                with suppress(ValueError):
                    moment = datetime.strptime(" ".join(found.groups()), form).replace(tzinfo=UTC)
                    readings[order] = moment.date()
    return readings
