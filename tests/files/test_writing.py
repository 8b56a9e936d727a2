import errno
import json
import math
import os
import zipfile

import pytest

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.files.reading import read_table
from decidelang.files.writing import csv_text, json_rows, write_bytes, write_table

AWKWARD = {
    "=name": ["=1+1", "@x", "-2+3", 'Zoë, "Z"\nsecond line', "<r><f>1</f></r>", "{=1}"],
    "pattern": ["+-+", "---", "?+-", "-", "+", None],
    "value": [-0.1, 1 / 3, None, math.inf, 1e-300, 1.234],
}


@pytest.mark.parametrize("ending", [".csv", ".TSV", ".xlsx"])
def test_what_is_written_loads_again(tmp_path, cells, ending):
    write_table(Table(AWKWARD), tmp_path / f"out{ending}")
    assert cells(read_table(tmp_path / f"out{ending}").table) == AWKWARD


def test_csv_guards_formulas_but_not_patterns_or_numbers():
    table = Table({"@a": ["=1+1", "+-+", "\t=1", None], "b": [-1, 2.5, None, -math.inf]})
    assert csv_text(table) == "'@a,b\n'=1+1,-1\n+-+,2.5\n'\t=1,NA\nNA,-Inf\n"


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


def test_a_failed_write_leaves_the_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DecideError, match="no space left"):
        write_bytes(tmp_path / "out.csv", b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


def test_permissions_and_links_are_kept(tmp_path):
    (tmp_path / "out.csv").touch(mode=0o600)
    (tmp_path / "link.csv").symlink_to("out.csv")
    write_bytes(tmp_path / "link.csv", b"new")
    assert (tmp_path / "link.csv").is_symlink()
    assert ((tmp_path / "out.csv").read_text(), (tmp_path / "out.csv").stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "words"), [("no/out.csv", "no folder"), ("folder.csv", "is a folder"), ("out.doc", "End it with")]
)
def test_an_unwritable_path_says_why(tmp_path, name, words):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(DecideError, match=words):
        write_table(Table({"x": [1]}), tmp_path / name)
