import datetime
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from decidelang.files.options import ReadOptions
from decidelang.files.reading import read_table
from tests.support import ROOT, Script, rows


@pytest.mark.parametrize("name", ["iris.sav", "iris.dta", "iris-google-doc.xlsx"])
def test_each_format_gives_the_same_numbers(real_file, name):
    lengths = next(iter(read_table(real_file(f"formats/{name}")).table.columns.values())).values
    assert lengths[:3].tolist() == [5.1, 4.9, 4.7]
    assert lengths.sum() == pytest.approx(876.5, abs=1e-9)  # R: sum(iris$Sepal.Length)


def test_value_labels_are_kept(real_file):
    vector = read_table(real_file("formats/umlauts.sav")).table.columns["var1"]
    assert (vector.cells(), vector.labels[1]) == ([1, 2, 1, 3], "the ä umlaut")


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [("labelled-num-na.sav", [1, None], "(9)"), ("tagged-na-int.dta", [1, 2, 3, 4, 5, None, None, None], ".h")],
)
def test_a_file_s_own_missing_codes_are_no_result(real_file, cells, name, values, codes):
    loaded = read_table(real_file(f"formats/{name}"))
    assert list(cells(loaded.table).values()) == [values]
    assert codes in loaded.notes[0]


def test_missing_ranges_labelled_text_and_further_codes(tmp_path, cells):
    pyreadstat.write_sav(
        pd.DataFrame({"xray": [1, 2, 98, 7], "site": ["N", "S", "X", ""]}),
        tmp_path / "study.sav",
        variable_value_labels={"xray": {1: "yes", 2: "no", 98: "refused"}, "site": {"N": "north", "S": "south"}},
        missing_ranges={"xray": [{"lo": 90, "hi": 99}], "site": ["X"]},
    )
    table = read_table(tmp_path / "study.sav", ReadOptions(missing=("7",))).table
    assert cells(table) == {"xray": [1, 2, None, None], "site": ["north", "south", None, None]}
    assert table.columns["xray"].labels == {1: "yes", 2: "no"}


@pytest.mark.parametrize(("name", "program"), [("study.sav", "SPSS"), ("study.DTA", "Stata")])
def test_a_damaged_file_says_so(refusal, name, program):
    assert f"was not saved by {program}" in refusal("a,b\n1,2\n", name)


def test_sas_files(tmp_path, cells):
    expected = {"marker": [1.5, None, 3, 4], "name": ["a", None, "c", "d"]}
    dates = ["2024-03-31", "2024-04-01", "2024-04-02", None]  # As typed in samples/make.R.
    assert cells(read_table(Path(__file__).parent / "samples/study.sas7bdat").table) == {**expected, "visit": dates}
    pyreadstat.write_xport(pd.DataFrame(expected), tmp_path / "study.xpt")
    assert cells(read_table(tmp_path / "study.xpt").table) == expected


APRIL_FIRST = datetime.date(2024, 4, 1)
SINCE_1582, SINCE_1960 = ((APRIL_FIRST - datetime.date(*day)).days for day in ((1582, 10, 14), (1960, 1, 1)))


@pytest.mark.parametrize(
    ("ending", "display", "stored", "meant"),
    [
        ("sav", "ADATE10", SINCE_1582 * 86_400, "2024-04-01"),
        ("sav", "MOYR8", SINCE_1582 * 86_400, "2024-04-01"),
        ("sav", "DATETIME20", SINCE_1582 * 86_400 + 5400, "2024-04-01 01:30:00"),
        ("sav", "TIME8", 30 * 3600, 30 * 3600),
        ("sav", "DTIME11", 200_000, 200_000),
        ("dta", "%tdDD/NN/CCYY", SINCE_1960, "2024-04-01"),
        ("dta", "%tc", SINCE_1960 * 86_400_000 + 5_400_000, "2024-04-01 01:30:00"),
        ("dta", "%tm", 64 * 12 + 3, "2024-04-01"),
        ("dta", "%tq", 64 * 4 + 1, "2024-04-01"),
        ("dta", "%tcHH:MM", 30 * 3_600_000, 30 * 3600),
        ("dta", "%ty", 2024, 2024),
        ("sav", "MONTH3", 4, 4),
        ("xpt", "WEEKF", 12, 12),  # A format of the user's own, for the week of a visit.
        ("xpt", "YEARGRP", 2, 2),
        ("xpt", "WEEKDATE29", SINCE_1960, "2024-04-01"),
        ("xpt", "DATE9", SINCE_1960, "2024-04-01"),
        ("xpt", "DATETIME20", SINCE_1960 * 86_400, "2024-04-01"),
    ],
)
def test_dates_and_durations(tmp_path, cells, ending, display, stored, meant):
    write = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}[ending]
    path = tmp_path / f"study.{ending}"
    write(pd.DataFrame({"x": [float(stored), None], "y": [1.0, 2.0]}), path, variable_format={"x": display})
    assert cells(read_table(path).table)["x"] == [meant, None]


def test_the_weight_that_spss_stored_is_used_unless_load_says_otherwise():
    script = Script(ROOT / "tests/faults")
    for option, counts in (("", [45, 5, 15, 135]), ("weights NA", [1, 1, 1, 1])):
        row = rows(script.run(f'load "spss_weight.sav" {option}; outcome disease; test rapid; combine any'))["rapid"]
        assert [row[cell] for cell in ("tp", "fn", "fp", "tn")] == counts


@pytest.mark.parametrize(
    ("weights", "option", "kept"),
    [([3, 2, None, 4], "weights", 3), ([1.5, 0.5, 0, 2], "sampling", 3), ([900, 1200] * 20, "sampling", 40)],
)
def test_a_stored_weight_is_found_after_text_and_labels_and_taken_for_what_it_is(tmp_path, weights, option, kept):
    frame = pd.DataFrame({"name": "x" * 20, "id": range(len(weights)), "w": pd.Series(weights, dtype=float), "z": 1.0})
    pyreadstat.write_sav(
        frame, tmp_path / "a.sav", column_labels=["Name", "Its id", "", ""], missing_ranges={"id": [99]}
    )
    data = bytearray((tmp_path / "a.sav").read_bytes())
    data[76] = 5  # The header's weight: three records of text, then id, then w.
    (tmp_path / "a.sav").write_bytes(data)
    script = Script(tmp_path)
    script.run('load "a.sav"')
    sheet = script.session.state.data.fitting
    assert (getattr(sheet, option), len(sheet.table)) == ("w", kept)
