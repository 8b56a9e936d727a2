import csv
import io
import json
import math
import zipfile

import pytest

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.files.reading import read_table
from decidelang.files.writing import csv_text, json_rows, table_bytes

AWKWARD = {
    "=name": ["=1+1", "@x", "-2+3", 'Zoë, "Z"\nsecond line', "<r><f>1</f></r>", "{=1}"],
    "pattern": ["+-+", "---", "?+-", "-", "+", None],
    "inner": ["a;=1+1", "b,@c", "d\t+1", "e\n=2", 'f; "-3"', "g|=4"],
    "own": ["'=1", "a;'=1", "a,''-b", "'plain", "it's", "\x1b[2J_x0041_"],
    "value": [-0.1, 1 / 3, None, math.inf, 1e-300, 1.234],
}


def write_table(table, path):
    path.write_bytes(table_bytes(table, path.suffix.lower()))


@pytest.mark.parametrize("ending", [".csv", ".TSV", ".xlsx"])
def test_what_is_written_loads_again(tmp_path, cells, ending):
    write_table(Table(AWKWARD), tmp_path / f"out{ending}")
    assert cells(read_table(tmp_path / f"out{ending}").table) == AWKWARD


def test_csv_guards_formulas_and_patterns_but_not_numbers():
    table = Table({"@a": ["=1+1", "+-+", "-1.5", None], "b": [-1, 2.5, None, -math.inf]})
    assert csv_text(table) == "'@a,b\n'=1+1,-1\n'+-+,2.5\n-1.5,NA\nNA,-Inf\n"


@pytest.mark.parametrize("written", ",\t")
@pytest.mark.parametrize("split", ",;\t|")
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_splits_on(written, split):
    text = csv_text(Table({name: column for name, column in AWKWARD.items() if name != "value"}), written)
    seen = [cell.strip() for row in csv.reader(io.StringIO(text), delimiter=split) for cell in row]
    assert not [cell for cell in seen if cell.startswith(tuple("=+-@"))]


def test_a_table_written_by_the_first_release_loads_whole(read, cells):
    table = read("'@a,b\n'=1+1,a;=1\n+-+,-\n---,'-x\n++-,y\n").table
    assert cells(table) == {"@a": ["=1+1", "+-+", "---", "++-"], "b": ["a;=1", "-", "-x", "y"]}


def test_a_workbook_holds_no_formula_and_is_always_the_same(tmp_path):
    for name in ("a.xlsx", "b.xlsx"):
        write_table(Table(AWKWARD), tmp_path / name)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
        assert b"<f>" not in book.read("xl/sharedStrings.xml")
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()


def test_json_is_strict_and_at_full_precision(tmp_path):
    table = Table({"x": [3, 1 / 3, None, -math.inf], "ok": [True, False, None, True]})
    assert json.dumps([row["x"] for row in json_rows(table)]) == '[3, 0.3333333333333333, null, "-Inf"]'
    write_table(table, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())[0] == {"x": 3, "ok": True}


def test_a_table_too_large_for_excel_is_refused(tmp_path):
    with pytest.raises(DecideError, match="does not fit"):
        write_table(Table({"x": ["a" * 40_000]}), tmp_path / "out.xlsx")
