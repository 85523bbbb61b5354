import csv
import re
import subprocess
from pathlib import Path

import pytest

from cornhill import CornhillError
from cornhill.cli.price import price
from cornhill.pricing import value
from tests.support.demo import anywhere
from tests.support.samples import sample
from tests.support.server import CORNHILL

CLEAN = """\
desk,style,type,spot,strike,rate,dividend_yield,vol,years,steps
Zoë,european,call,1234.5,1200,0.05,-0.01,0.25,1.125,
Ben,american,put,100,100,0.05,0,0.3,1,
Cho,european,put,100,100,0.05,0,0.3,1,50
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "german excel": f"sep=;\n{GERMAN}".replace("1234", "1.234").encode("cp1252"),
    "formatted cells": CLEAN.replace("0.05", "5%").replace("1234.5", '"$1,234.5"'),
    "typed by hand": CLEAN.title().replace("_", " ").replace(",", ", "),
    "report": "Options book,,\n,,\n" + CLEAN.replace("\n", ",,\n,,,\n"),
    "whole numbers with a point": CLEAN.replace(",50", ",50.0"),
}


@pytest.fixture
def priced(tmp_path, capsys):
    def run(content):
        file = tmp_path / "options.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        price(file)
        return capsys.readouterr().out

    return run


def rows(printed):
    return list(csv.DictReader(printed.splitlines(keepends=True)))


def command(file):
    environment = anywhere() | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    return subprocess.run([*CORNHILL, "price", file], env=environment, capture_output=True)


def test_rows_come_back_in_order_with_every_digit_of_their_values(priced):
    header, *lines = priced(CLEAN).splitlines()
    put = {"type": "put", "spot": 100, "strike": 100, "years": 1, "vol": 0.3, "rate": 0.05}
    assert header == CLEAN.split()[0] + ",price,delta,gamma,vega,theta,rho"
    assert [line.rsplit(",", 6)[0] for line in lines] == CLEAN.split()[1:]
    assert [tuple(map(float, line.split(",")[-6:])) for line in lines[1:]] == [
        value(**put, style="american"),
        value(**put, steps=50),
    ]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_a_spreadsheet_saves_it_prints_the_same(priced, name):
    assert priced(SAVED[name]) == priced(CLEAN)


def test_the_published_values_come_out(priced):
    found = rows(priced(sample("options/option-values.csv").read_bytes()))
    found = [row for row in found if row["measure"] in row]
    assert len(found) > 150
    for row in found:
        assert abs(float(row[row["measure"]]) - float(row["expected"])) <= float(row["tolerance"])


@pytest.mark.parametrize(
    ("given", "printed"),
    [("=1+1", "'=1+1"), ("-2+3", "'-2+3"), ("-2.5", "-2.5"), ('"a,\n""b"""', 'a,\n"b"')],
)
def test_text_stays_text_and_a_number_stays_a_number(priced, given, printed):
    assert rows(priced(CLEAN.replace("Ben", given).replace("desk", "@x")))[1]["'@x"] == printed


def test_a_column_named_like_a_result_is_kept_under_another_name(priced):
    first = rows(priced(CLEAN.replace("desk", "Price").replace("Zoë", "9.5")))[0]
    assert (first["given_price"], first["price"]) == ("9.5", rows(priced(CLEAN))[0]["price"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",vol", ",sigma", "the file has no column named vol"),
        ("american", "asian", "line 3, column style: 'asian' is not allowed: write european or"),
        (",0,0.3,1,\n", ",,0.3,1,\n", "line 3, column dividend_yield: an empty cell is not a"),
        (",0.3,1,50", ",0,1,50", "line 4: vol must be positive, not 0"),
        (",50", ",2.5", "line 4, column steps: '2.5' is not a whole number"),
        (",50", ",0", "line 4: steps must be an integer from 2 to 20,000"),
        ("0.25", "0,25", "line 2 has 11 cells, but the header names 10"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_printed(priced, capsys, old, new, message):
    with pytest.raises(CornhillError, match=message):
        priced(CLEAN.replace(old, new))
    assert capsys.readouterr().out == ""


def test_the_command_prints_utf_8_in_any_locale_and_a_mistake_in_one_line(priced, tmp_path):
    expected = priced(CLEAN)
    assert command(tmp_path / "options.csv").stdout.decode() == expected
    done = command(tmp_path / "absent.csv")
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)


def test_the_manual_shows_what_happens(priced):
    page = (Path(__file__).parents[2] / "docs/pricing.md").read_text()
    given, shown = re.findall(r"```csv\n(.*?)```", page, re.DOTALL)
    assert re.fullmatch(re.escape(shown).replace("…", r"\d*"), priced(given))
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        assert "assert" in block
        exec(block, names)


def test_what_looks_like_a_percentage_is_priced_as_written_with_a_warning(tmp_path, capsys):
    file = tmp_path / "options.csv"
    file.write_text(CLEAN.replace("0.25", "25"))
    price(file)
    printed, warned = capsys.readouterr()
    assert rows(printed)[0]["vol"] == "25"
    assert warned.endswith("line 2, column vol: '25' was read as 2500%: add % to a percentage\n")
