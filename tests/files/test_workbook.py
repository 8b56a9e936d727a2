import datetime
import io
import zipfile
from xml.etree import ElementTree

import pytest
import xlsxwriter

from decidelang.files.options import ReadOptions
from decidelang.files.reading import read_table
from tests.support import ROOT, error_of

SAMPLES = ROOT / "tests/files/samples"
ROWS = [["id", "marker", "ill"], [1, 1.234, True], [2, 0.5, False], [3, 7, True]]


def workbook(edit=lambda sheet: None, **sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in (sheets or {"Data": ROWS}).items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        edit(sheet)
    return out.getvalue()


def test_cells_are_read_as_in_a_csv_file(read, cells):
    rows = [[], ["", "day", "marker", "ill"], ["", datetime.date(2024, 1, 31), "2,5", True], ["", "", 3, False]]
    loaded = read(workbook(Data=rows), "STUDY.XLSX")
    assert cells(loaded.table) == {"day": ["2024-01-31", None], "marker": [2.5, 3], "ill": ["TRUE", "FALSE"]}
    assert loaded.row_numbers.tolist() == [3, 4]


def test_true_numbers_are_never_ambiguous(read):
    assert read(workbook(), "study.xlsx", decimal=",").table["marker"].tolist() == [1.234, 0.5, 7]


def test_a_word_among_numbers_is_pointed_to(read):
    vector = read(workbook(lambda sheet: sheet.write("B3", "low")), "study.xlsx").table.columns["marker"]
    assert vector.cells() == ["1.234", "low", "7"]
    assert vector.doubt[0].startswith('Row 3 of "study.xlsx" has "low"')


def test_several_sheets_need_a_choice(read, refusal):
    data = workbook(About=[["Read me"]], Data=ROWS)
    assert '2 sheets: "About" and "Data". Say which to read by adding `sheet "Data"`' in refusal(data, "study.xlsx")
    assert [len(read(data, "study.xlsx", sheet=sheet).table) for sheet in ("Data", "data ", 2)] == [3, 3, 3]
    assert "Did you mean `Data`?" in refusal(data, "study.xlsx", sheet="Dta")
    assert "no sheet 3" in refusal(data, "study.xlsx", sheet=3)
    assert "has no sheets" in refusal("a\n1\n", sheet=1)


def test_empty_and_hidden_sheets_need_no_choice(read):
    assert len(read(workbook(lambda sheet: sheet.hide(), Blank=[], Data=ROWS, Lists=[["a"]]), "study.xlsx").table) == 3


def test_error_cells_are_no_result_with_a_note(read):
    loaded = read(workbook(lambda sheet: sheet.write_formula("B3", "=1/0", None, "#DIV/0!")), "study.xlsx")
    assert loaded.table.columns["marker"].cells() == [1.234, None, 7]
    assert "1 cell: B3" in loaded.notes[0]


def test_a_cell_merged_down_a_column_counts_in_each_row(read):
    data = workbook(lambda sheet: sheet.merge_range("B2:B3", 5, None), Data=[["id", "site"], [1], [2], [3, 6]])
    loaded = read(data, "study.xlsx")
    assert loaded.table["site"].tolist() == [5, 5, 6]
    assert "B2" in loaded.notes[0]


def test_hidden_rows_are_read_with_a_note(read):
    loaded = read(workbook(lambda sheet: sheet.set_row(2, options={"hidden": True})), "study.xlsx")
    assert (len(loaded.table), loaded.notes) == (3, ["Hidden or filtered rows are read like any others (row 3)."])


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_fills_memory(refusal):
    assert "past the limit" in refusal(workbook(lambda sheet: sheet.write("XFD20000", 1)), "study.xlsx")


def test_a_damaged_workbook_says_so(refusal):
    assert "is damaged" in refusal(workbook()[:-200], "study.xlsx")


@pytest.mark.parametrize(("sheet", "first", "ages"), [("arts", "David Bowie", 729), ("other", "Vera Rubin", 754)])
def test_notes_above_and_below_a_real_table(real_file, sheet, first, ages):
    loaded = read_table(real_file("formats/deaths.xlsx"), ReadOptions(sheet=sheet))
    # The table is A5:F15 in the documentation of the R package readxl; the ages are added up from the sheet.
    assert loaded.row_numbers.tolist() == list(range(6, 16))
    assert (loaded.table["Name"][0], loaded.table["Age"].sum()) == (first, ages)
    assert len(loaded.notes) == 2


def test_blank_cells_and_inline_strings(real_file, cells):
    blanks = read_table(real_file("formats/blanks.xlsx"), ReadOptions(sheet="different_rows"))
    assert cells(blanks.table) == {"x": [None, 1], "y": ["a", None]}
    assert read_table(real_file("formats/inlineStr.xlsx")).table["ID"].tolist() == ["RQ11610"]


@pytest.mark.parametrize("name", ["merged.xls", "merged.ods"])
def test_merged_cells_in_other_workbooks(cells, name):
    # Below a merged title, A5:A7, A8:A9 and C5:C6 are merged.
    table = cells(read_table(SAMPLES / name).table)
    assert (table["site"], table["marker"]) == (["north"] * 3 + ["south"] * 2, [5, 5, 7, 7, 9])


def test_xml_with_a_prefix_is_read_alike(read):
    def edit(sheet):
        sheet.merge_range("B2:B3", 5, None)
        sheet.set_row(3, options={"hidden": True})

    prefixed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(edit))) as old, zipfile.ZipFile(prefixed, "w") as new:
        for part in old.namelist():
            xml = old.read(part)
            new.writestr(part, ElementTree.tostring(ElementTree.fromstring(xml)) if "sheet1" in part else xml)
    loaded = read(prefixed.getvalue(), "study.xlsx")
    assert (loaded.table["marker"].tolist(), len(loaded.notes)) == ([5, 5, 7], 2)


@pytest.mark.parametrize("name", ["locked.xlsx", "locked.xls", "locked.ods"])
def test_a_password_is_named(refusal, name):
    assert "password" in refusal((SAMPLES / name).read_bytes(), name)


@pytest.mark.parametrize("path", [ROOT / "tests/faults/uncalculated.xlsx", SAMPLES / "uncalculated_resaved.xlsx"])
@pytest.mark.parametrize(
    "use", ["test high = total >= 14", "roc total", "test total", "test t = total == 0", "mean(total)"]
)
def test_formulas_never_calculated_stop_only_what_uses_them(path, use):
    assert "recalculate" in error_of(f'load "{path}"; outcome disease; roc part_a; {use}').remedy


def test_a_formula_with_no_value_is_in_doubt_but_a_calculated_zero_is_not(read):
    def marker(value):
        def edit(sheet):
            sheet.write_formula("B2", "=1+1", None, 2)
            sheet.write_formula("B3", "=1-1", None, value)

        return read(workbook(edit), "study.xlsx").table.columns["marker"]

    assert "Row 3" in marker("").doubt[0]
    assert (marker(0).cells(), marker(0).doubt) == ([2, 0, 7], None)
