from datetime import date
from decimal import Decimal

import pytest

from cornhill.model.errors import CornhillError
from cornhill.model.spreadsheets import MAX_BYTES, MAX_LINES, Sheet, as_text

COLUMNS = ["symbol", "trade_date", "close"]
CLEAN = "symbol,trade_date,close\nCAFÉ,2027-01-04,1234.5\nB,2027-01-25,1.125\n"
MEANING = [
    ("CAFÉ", date(2027, 1, 4), Decimal("1234.5")),
    ("B", date(2027, 1, 25), Decimal("1.125")),
]
SEMICOLONS = CLEAN.replace(",", ";")


def read(file):
    rows = Sheet(file if isinstance(file, bytes) else file.encode(), COLUMNS).rows
    return [(row.text("symbol"), row.date("trade_date"), row.number("close")) for row in rows]


def column(*cells, separator=";"):
    lines = [f"x{separator}y", *(f'"{cell}"{separator}' for cell in cells)]
    return Sheet("\n".join(lines).encode(), ["x", "y"]).rows


SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "header spelling": CLEAN.replace("symbol,trade_date", '"SYMBOL ", Trade Date'),
    "title": '"Closes" of the day; final\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": CLEAN.replace("5\n", "5,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "day first": CLEAN.replace("2027-01-04", "04/01/2027").replace("2027-01-25", "25/01/2027"),
    "month first": CLEAN.replace("2027-01-04", "1/4/27").replace("2027-01-25", "1/25/27"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_reads_the_same_as_the_clean_one(name):
    assert read(SAVED[name]) == MEANING


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("0,125", "0.125"),
        ("-.5", "-0.5"),
        ("−2", "-2"),
        ("1.5E-3", "0.0015"),
        ("12,5 %", "0.125"),
        ("1\u202f234,5", "1234.5"),
        ("1'234.5", "1234.5"),
        ("1,234,567", "1234567"),
        ("12,34,567", "1234567"),
        ("-$1,234.50", "-1234.5"),
        ("9,99 €", "9.99"),
        ("0.123456789012345678901234567891%", "0.00123456789012345678901234567891"),
    ],
)
def test_a_number_is_read_exactly(cell, number):
    assert column(cell)[0].number("x") == Decimal(number)


@pytest.mark.parametrize(
    "cell", ["n/a", "NaN", "inf", "#DIV/0!", "1_000", "1,23,4", "1 2", "10²", "-", ".", "1e999"]
)
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(CornhillError, match=r"^line 2, column x: "):
        column(cell)[0].number("x")


@pytest.mark.parametrize(
    "cell",
    ["2027/1/31", "31.01.2027", "1/31/2027", "31 Jan 2027", "January 31, 2027", "2027-01-31 00:00"],
)
def test_a_date_with_one_meaning_is_read(cell):
    assert column(cell)[0].date("x") == date(2027, 1, 31)


@pytest.mark.parametrize(("witness", "number"), [("0.5", "1234"), ("0,5", "1.234")])
def test_other_cells_settle_what_a_separator_means(witness, number):
    assert column("1,234", witness)[0].number("x") == Decimal(number)


def test_a_point_in_plain_csv_is_a_decimal_point():
    assert column("1.234", separator=",")[0].number("x") == Decimal("1.234")


@pytest.mark.parametrize(
    "rows",
    [column("1.234", "7"), column("1,234", separator=","), column("1,234", "0.5", "0,5")],
)
def test_a_number_with_two_meanings_is_never_guessed(rows):
    with pytest.raises(CornhillError, match=r"line 2, column x: '1.234' could mean \S+ or "):
        rows[0].number("x")


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("", "no column named symbol or trade_date or close"),
        (b"PK\x03\x04\xff\x81", "save it as CSV"),
        (CLEAN.replace("close", "last"), "no column named close:"),
        (CLEAN.replace("close", "close,Close"), "line 1 has more than one column named close"),
        (CLEAN.replace("1.125", "1,125"), "line 3 has 4 cells, but the header names 3"),
        (CLEAN.replace("1.125", "1,"), "line 3 has 4 cells"),
        (CLEAN.replace("CAFÉ", '"CAFÉ'), "line 2 is not CSV"),
        (CLEAN.replace(",1.125", ""), "line 3, column close: an empty cell is not a number"),
        (CLEAN.replace("2027-01-04", "46391"), "line 2, column trade_date: '46391' is not a date"),
        (CLEAN.replace("2027-01-04", "2027-02-30"), "is not a date"),
        ("symbol,trade_date,close\nA,01/02/2027,1", "could mean 2027-02-01 or 2027-01-02"),
        (b"x" * (MAX_BYTES + 1), "larger than 16 MiB"),
        (CLEAN + "\n" * MAX_LINES, "more than 250,000 lines"),
        (CLEAN.replace("close", "close" + ",x" * 300), "more than 256 columns"),
    ],
    ids=lambda value: str(value[:30]),
)
def test_a_refusal_is_one_line_with_the_cause(file, message):
    with pytest.raises(CornhillError, match=message) as caught:
        read(file)
    assert "\n" not in str(caught.value)


def test_rows_keep_their_lines_and_other_columns():
    sheet = Sheet(b'Title\n\nMy Note,X\n"two\nlines",1\n\nlast,2', ["x"], ["y"])
    assert sheet.columns == ["my note", "x"]
    assert [(row.line, row.cells, row.text("y")) for row in sheet.rows] == [
        (4, ["two\nlines", "1"], ""),
        (7, ["last", "2"], ""),
    ]


def test_text_that_a_spreadsheet_would_run_is_marked_as_text():
    assert [as_text(cell) for cell in ("=1+1", "@x", "a=b")] == ["'=1+1", "'@x", "a=b"]


@pytest.mark.parametrize("name", ["Volume (BTC)", "vol", "volmue"])
def test_an_optional_column_under_a_near_name_is_not_silently_left_out(name):
    with pytest.raises(CornhillError, match="none named volume"):
        Sheet(f"x,{name}\n1,2".encode(), ["x"], ["volume"])
    [row] = Sheet(f"x,{name},volume\n1,2,3".encode(), ["x"], ["volume"]).rows
    assert row.number("volume") == 3
    assert Sheet(b"x,value\n1,2", ["x"], ["volume"]).rows[0].text("volume") == ""
