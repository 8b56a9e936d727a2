import csv
import io
import random
import subprocess
import sys
from itertools import zip_longest

import numpy as np
import pytest

from decidelang.files import delimited
from decidelang.files.cells import looked_up

CLEAN = {"name": ["Zoë", "Lee, Ann", "Bo"], "marker": [1.5, 0.25, 12], "ill": [1, 0, 1]}
TEXT = 'name,marker,ill\nZoë,1.5,1\n"Lee, Ann",0.25,0\nBo,12,1\n'
SEMICOLONS = "name;marker;ill\nZoë;1,5;1\nLee, Ann;0,25;0\nBo;12;1\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.rstrip(),
        TEXT + "\x1a",
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", ",\n"),
        TEXT.replace("\n", ",\n").replace("ill,", "ill"),
        TEXT.replace("ë", "e\u0308"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        '"sep=;"\n' + SEMICOLONS,
        "Chest study, Leeds\nSecond wave, March\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        SEMICOLONS.replace(";", " | "),
        'marker , name , ill\n 1.5 , Zoë\xa0, 1\n0.25, "Lee, Ann", 0\n12, Bo, 1\n',
        'name,marker,ill\nZoë,"1,5",1\n"Lee, Ann","0,25",0\nBo,12,1\n',
        '  name        marker ill\n  Zoë           1.5   1 \n  "Lee, Ann"   0.25   0\n  Bo           12     1\n',
    ],
)
@pytest.mark.parametrize("name", ["study.csv", "STUDY.TXT"])
def test_every_way_of_saving_gives_the_same_table(read, cells, content, name):
    assert cells(read(content, name).table) == CLEAN


def test_semicolons_inside_cells_are_not_separators(read, cells):
    assert cells(read("id,drugs\n1,a;b;c\n2,a;c;d\n3,b;c;d\n").table)["drugs"] == ["a;b;c", "a;c;d", "b;c;d"]


def test_one_column_with_decimal_commas_is_one_column(read, cells):
    assert cells(read("marker\n1,5\n2,25\n3\n").table) == {"marker": [1.5, 2.25, 3]}


def test_one_column_with_spaces_is_one_column(read, cells):
    assert list(cells(read("test result\nnot done\nyes\nno\n").table)) == ["test result"]


def test_a_cell_may_hold_quotes_and_line_breaks(read):
    loaded = read('id,note,ill\n1,"said ""no"",\nthen left",1\n2,5\'11" tall,0\n')
    assert loaded.table["note"].tolist() == ['said "no",\nthen left', "5'11\" tall"]
    assert loaded.row_numbers.tolist() == [2, 3]


@pytest.mark.parametrize("rest", ['"open,0\n3,c,1\n', '"open,0\n3,"c",1\n', '",0\n3,",1\n', '"open,0\n', 'b,"0'])
def test_a_stray_quotation_mark_never_swallows_rows(refusal, rest):
    assert 'Row 3 of "study.csv" opens a quotation mark' in refusal(f"id,note,ill\n1,a,1\n2,{rest}")


def test_a_web_page_saved_as_a_workbook_is_named(refusal):
    assert "web page" in refusal("<html><table><tr><td>1,2</td></tr></table></html>", "study.xls")


@pytest.fixture
def in_blocks(monkeypatch):
    """Read a file of a few thousand rows as one of millions is read."""

    def in_blocks(size, past=0):
        for name, value in {"LONG": past, "VERY_LONG": past, "BLOCK": size, "FEWEST_LINES": 100}.items():
            monkeypatch.setattr(delimited, name, value)

    return in_blocks


def long_file(kind):
    rng = random.Random(1)
    rows = {
        "results": lambda n: f"{rng.choice(['yes', ' No', ''])},{rng.randint(0, 1)},{rng.choice(['1', 'NA'])}",
        "markers": lambda n: f"{n},{rng.gauss(0, 9)!r},{rng.choice([round(rng.random() * 50, 3), 'NA', ''])}",
        "commas": lambda n: f'{n:05},"{rng.gauss(0, 9):.2f}","{rng.random() * 50:.3f}"'.replace(".", ","),
        "doubts": lambda n: f"P{n},{'<0.01' if n == 1500 else n + 0.125},{9007199254740993 + n}",
        "gaps": lambda n: "" if n % 700 == 5 else f"{n},1" if n == 1500 else f"{n},{n % 2},0",
        "breaks": lambda n: f'{n},"two\nlines",1' if n % 400 == 9 else f'{n}, "a, b",0' if n == 1500 else f'{n},"a",0',
        "inches": lambda n: f"{n},{'5' + chr(34) if n == 1500 else 'short'},1",
    }[kind]
    return "Study\n\na,b,c\n" + "".join(rows(n) + "\n" for n in range(3000)) + "Source: the hospital\n"


@pytest.mark.parametrize("kind", ["results", "markers", "commas", "doubts", "gaps", "breaks", "inches"])
@pytest.mark.parametrize("block", [1000, 10**6])
def test_a_long_file_holds_what_the_csv_module_finds_in_it(read, in_blocks, kind, block):
    in_blocks(block, past=block)
    rows = list(csv.reader(io.StringIO(long_file(kind)), skipinitialspace=True))[3:-1]
    loaded = read(long_file(kind))
    assert loaded.row_numbers.tolist() == [number for number, row in enumerate(rows, 4) if row]
    for column, texts in zip(loaded.table.columns.values(), zip_longest(*filter(None, rows), fillvalue="")):
        typed = (lambda text: float(text.replace(",", "."))) if column.kind == "number" else str
        assert column.cells() == [None if text in ("", "NA") else typed(text) for text in texts]


def test_a_stray_quotation_mark_is_found_in_a_long_file(refusal, in_blocks):
    in_blocks(1000)
    assert "Row 1504 " in refusal(long_file("inches").replace('5"', '"5'))


@pytest.mark.parametrize(("options", "last"), [({}, None), ({"decimal": "."}, 1.999), ({"decimal": ","}, 1999)])
def test_a_long_column_of_three_decimals_is_as_doubtful_as_a_short_one(read, options, last):
    column = read("a;x\n" + "".join(f"0;1.{n:03}\n" for n in range(1000)), **options).table.columns["x"]
    assert column.cells()[-1] == last if last else "could mean" in column.doubt[0]


def test_a_point_in_a_name_does_not_settle_the_decimal_mark(read):
    column = read("a;dose.1\n" + "".join(f"0;1.{n:03}\n" for n in range(1000))).table.columns["dose.1"]
    assert "could mean" in column.doubt[0]


def test_a_top_category_lies_above_every_number_of_a_long_column(read):
    column = read("a,x\n" + "".join(f"0,{n}\n" for n in range(1000)) + "0,90+\n").table.columns["x"]
    assert '"90+"' in column.doubt[0]


@pytest.mark.parametrize(
    "late", ["007", "1.000", "1,000", "9007199254740993", "NA", "", "<5", "True", "1.5", "nan", "5%"]
)
@pytest.mark.parametrize("column", ["id", "marker"])
@pytest.mark.parametrize(("separator", "mark"), [(";", ","), ("\t", "."), (";", ".")])
def test_an_odd_cell_far_down_is_read_as_in_a_short_file(read, in_blocks, late, column, separator, mark):
    rows = [{"id": str(n), "marker": repr(n / 7).replace(".", mark), "site": "ab"[n % 2]} for n in range(1, 3000)]
    rows[2000][column] = late
    text = "".join(separator.join(row) + "\n" for row in [rows[0], *(row.values() for row in rows)])
    short = read(text)
    in_blocks(20_000)
    long = read(text)
    assert long.notes == short.notes
    for found, expected in zip(long.table.columns.values(), short.table.columns.values(), strict=True):
        assert found.doubt == expected.doubt
        assert found.cells() == expected.cells()


@pytest.mark.parametrize(
    "late", [["007"], ['"007"'], [" 007"], ["9007199254740993", "9007199254740992"], ["V58", "+5"], ["1e5", "A1"]]
)
@pytest.mark.parametrize("codes", [False, True])
@pytest.mark.parametrize("long", [10**6, 0])
def test_ids_stay_as_typed_however_long_the_file(read, in_blocks, late, codes, long):
    ids = [f"{n // 12}.{n % 12}" if codes and n > 9 else str(n) for n in range(1, 1500)]  # 1.1 is not 1.10.
    for place, text in zip((700, 1400), late):
        ids[place] = text
    in_blocks(4000, past=long)
    column = read("x,id\n" + "".join(f"{n / 8},{text}\n" for n, text in enumerate(ids))).table.columns["id"]
    assert column.cells() == [text.strip(' "') for text in ids]


@pytest.mark.parametrize("long", [0, 10**6])
def test_repeated_lines_with_a_line_break_in_a_cell_are_read_whole(read, in_blocks, long):
    in_blocks(1000, past=long)
    loaded = read("note,ill\n" + 'a,1\nb,0\n"two\nlines",1\nb,0\n"two\nmore",0\n' * 300)
    assert loaded.table["note"].tolist() == ["a", "b", "two\nlines", "b", "two\nmore"] * 300


def test_millions_of_cells_are_looked_up_as_a_few_are():
    values, places = np.array([0.5, 1.5, 2.5]), np.random.default_rng(1).integers(-1, 3, 2_200_001, dtype=np.int8)
    assert np.array_equal(looked_up(values, places), values[places])


@pytest.mark.parametrize(("rows", "imported"), [(4000, "[]"), (40_000, "['pyarrow']")])
def test_reading_imports_no_more_than_the_length_repays(tmp_path, rows, imported):
    lines = (f"{n},{n / 7 if n % 999 else '-'},31/01/2024\n" for n in range(rows))
    (tmp_path / "long.csv").write_text("a,b,c\n" + "".join(lines))
    script = (
        "import pathlib, sys; from decidelang.files import reading, writing;"
        "table = reading.read_table(pathlib.Path('long.csv')).table;"
        "print(len(table), sorted({'pandas', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == f"{rows} {imported}\n"
