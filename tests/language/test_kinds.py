"""What each kind of column does in expressions. Each expected value can be read off the cells beside it."""

import pandas as pd
import pyreadstat
import pytest

from decidelang.files.frames import from_frame, to_frame
from decidelang.files.reading import read_table
from tests.support import Script, error_of, run, values

T, F, NA = True, False, None
SCORES = [3, 12, 7, 25, 18, 9, 30, 14, 21, 5, 16, 11]


@pytest.fixture
def load(saved):
    """A `load` statement for a file in which `x` holds these cells, or these separated by bars."""

    def load(cells, options="", **others):
        cells = cells.split("|") if isinstance(cells, str) else cells
        return f"load {saved(row=[f'r{n}' for n in range(len(cells))], x=cells, **others)} {options}\n"

    return load


@pytest.fixture
def labelled(tmp_path):
    def labelled(codes, labels):
        pyreadstat.write_sav(pd.DataFrame({"x": codes}), tmp_path / "x.sav", variable_value_labels={"x": labels})
        return f'load "{tmp_path / "x.sav"}"\n'

    return labelled


@pytest.mark.parametrize(
    "pair",
    [
        "Detected|Not detected",
        "DETECTED|undetected",
        "Reactive|Non-reactive",
        "reactive|nonreactive",
        "Present|Absent",
        "present|not present",
        "Checked|Unchecked",
        "Sí|No",
        "oui|non",
        "Ja|Nein",
        "ja|nee",
        "Sim|Não",
        "tak|nie",
        "да|нет",
        "WAHR|FALSCH",
        "positif|négatif",
        "Positivo|Negativo",
        "detectado|no detectado",
        "nachgewiesen|nicht nachgewiesen",
        "+ve|-ve",
        "pos.|neg.",
        "✓|✗",
        "HIV positive|HIV negative",
        "RNA detected|RNA not detected",
        "1 = Yes|2 = No",
    ],
)
def test_yes_and_no(load, pair):
    assert values(load(f"{pair}|Insufficient sample|Error|UNK") + "!!x") == [T, F, NA, NA, NA]


@pytest.mark.parametrize("use", ["!x", 'x == "Positive"', 'x != "Negative"', 'x %in% c("Positive")', '"Negative" == x'])
def test_what_is_not_understood_is_never_a_negative(load, use):
    error = error_of(load("Positive|Negative|see note|Error") + use)
    assert '"see note"' in error.message and "Error" not in error.message
    assert '`missing "see note"`' in error.remedy and '`real "see note"`' in error.remedy


@pytest.mark.parametrize(
    ("options", "use", "expected"),
    [
        ('missing "Weak"', 'x == "Positive"', [T, T, F, NA]),
        ("", 'x %in% c("Positive", "Weak")', [T, T, F, T]),
        ('real "Weak"', 'x == "Positive"', [T, T, F, F]),
        ("", 'x == "Weak"', [F, F, F, T]),
    ],
)
def test_each_remedy_for_a_stray_word(load, options, use, expected):
    assert values(load("Positive|pos|Negative|Weak", options) + use) == expected


@pytest.mark.parametrize(
    "cells",
    ["passed|failed", "sufficient|insufficient|deficient", "accepted|refused|deferred", "NO|SI|DE|FR|IT", "N|S|E|W"],
)
def test_ordinary_categories_are_not_answers(load, cells):
    first, *rest = cells.split("|")
    assert values(load(cells) + f'x == "{first}"') == [T] + [F] * len(rest)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({0: "Test positive", 1: "Test negative"}, [T, F]),
        ({0: "Ja", 1: "Nein"}, [T, F]),
        ({0: "Benign", 1: "Malignant"}, [F, T]),
        ({0: "Diseased", 1: "Healthy"}, None),
        ({0: "Cancer", 1: "No cancer"}, None),
        ({1: "Normal"}, None),
    ],
)
def test_a_label_outranks_its_code(labelled, labels, expected):
    script = labelled([0, 1], labels) + "!!x"
    assert values(script) == expected if expected else labels[1] in error_of(script).message


@pytest.mark.parametrize(
    ("codes", "labels", "last"),
    [
        ([1, 2, 3, 9], {1: "Low", 2: "Mid", 3: "High", 9: "Refused"}, NA),
        ([1, 2, 3, 8], {8: "Don't know"}, NA),
        ([1, 2, 3], {1: "Yes", 2: "No", 3: "Declined"}, NA),
        ([*SCORES, 999], {999: "Moved away"}, NA),
        ([1, 2, 3], {1: "Accepted", 2: "Deferred", 3: "Refused"}, 3),
    ],
)
def test_a_code_labelled_as_no_answer_is_missing(labelled, codes, labels, last):
    assert values(labelled(codes, labels) + "x")[-1] == last


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([*SCORES, 999], "999"),
        ([*SCORES, 99, 98], "c(99, 98)"),
        ([*SCORES, -99, 9999], "c(9999, -99)"),
        ([*(10 * n for n in SCORES), -99], "-99"),
        ([*(2 * n for n in SCORES), 99, 99, 99], "99"),
        ([*(n / 10 for n in SCORES), 99.9], "99.9"),
        ([*SCORES, *SCORES, -9, -9], "-9"),
        ([0, 1] * 10 + [9], "9"),
        ([1, 2, 3, 4, 5] * 4 + [9, 9], "9"),
    ],
)
def test_a_bare_code_for_missing_is_an_error_with_two_remedies(load, cells, codes):
    for use in ("mean(x)", "x > 1", "x == 1", "x %in% 1:2"):
        assert f"`missing {codes}`" in error_of(load(cells) + use).remedy
    assert values(load(cells, f"missing {codes}") + "x")[-1] is NA
    assert values(load(cells, f"real {codes}") + "x + 0") == cells


@pytest.mark.parametrize(
    "cells",
    [
        [*(65 + n for n in SCORES), 99],
        [95, 96, 96, 95, 94, 99, 99, 99],
        [*(30 * n for n in SCORES), 999],
        [*(10 * n - 150 for n in SCORES[:6]), -99],
        [50, 75, 50, 75, 50, 75, 99, 99, 99],
        [-1, 0, 1, 2, 3] * 5,
        [0, 1, 2, 3, 4, 1, 0] * 4 + [9],
        list(range(1, 100)),
    ],
)
def test_a_real_value_of_that_form_is_not_caught(load, cells):
    assert values(load(cells) + "x + 0") == cells


def test_a_code_can_be_taken_out_by_hand_or_in_one_column(load):
    cells, weight = [*SCORES, 99], [*(70 + n for n in SCORES), 99]
    assert values(load(cells) + "derive y = ifelse(x == 99, NA, x); max(y, na.rm = TRUE)") == [30]
    assert "`missing c(x = 99)`" in error_of(load(cells, weight=weight) + "max(x)").remedy
    assert values(load(cells, "missing c(x = 99)", weight=weight) + "c(x[13], weight[13])") == [NA, 99]
    assert "no column" in error_of(load(cells, "missing c(z = 99)")).message


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("x >= 5", [F, NA, T, T, T, T]),
        ("x > 5", [F, F, F, T, T, T]),
        ("x < 3", [NA, NA, F, F, F, F]),
        ("100 >= x", [T, T, T, T, NA, F]),
        ("x == 5", [F, NA, T, F, F, F]),
        ("x != 8", [T, T, T, F, T, T]),
        ("x %in% c(8, 100)", [F, F, F, T, NA, F]),
        ('x == "< 5"', [T, F, F, F, F, F]),
        ("x > 2000", [F, F, F, F, NA, NA]),
        ("at_limit(x)", [5, 5, 5, 8, 100, 100]),
        ("median(x)", [6.5]),
        ("sort(x[c(6, 4, 1)])", ["<5", "8", ">100"]),
        ("ifelse(x > 5, x, 0) > 50", [F, F, F, F, T, T]),
    ],
)
def test_a_comparison_with_a_limit_is_decided_or_has_no_result(load, use, expected):
    assert values(load("<5|≤5|5|8|>=100|> 100") + use) == expected


@pytest.mark.parametrize("use", ["x + 1", "mean(x)", "log(x)", "row_sum(x, x)", "-x"])
def test_arithmetic_on_a_limit_is_an_error(load, use):
    assert "at_limit(" in error_of(load("<5|6|8") + use).remedy


def test_limits_in_words_and_an_open_top(load):
    script = load("ND|0.2|31|Undetermined|no result", 'below "nd" above "Undetermined"')
    assert values(script + "x > 0 & x < 45") == [F, T, T, F, NA]
    assert values(script + "at_limit(x)") == [0.2, 0.2, 31, 31, NA]
    assert values(load("<LOD|0,5|3") + "x > .1") == [F, T, T]
    assert values(load("0|1|2|3+") + "x >= 2") == [F, F, T, T]


def test_ranks_tie_past_the_innermost_limit(load):
    script = load("<5|<10|7|12|15|20|30|>50", y=[1, 0, 1, 0, 0, 1, 0, 1]) + "outcome y; roc x"
    # The cases rank 1, 1, 4 and 6, and the others 1, 2, 3 and 5: (.5 + .5 + 3 + 4) of 16 pairs.
    assert run(script).table["auc"][0] == 0.5


@pytest.mark.parametrize(
    ("cells", "use", "expected"),
    [
        ("neg|trace|+|+++|not done", 'x >= "++"', [F, F, F, T, NA]),
        ("0|1+|2+|3+", "x >= 2", [F, F, T, T]),
        ("0|1+|2+|3+", 'x > "+"', [F, F, T, T]),
        ("neg|+|neg", 'x >= "trace"', [F, T, F]),
        ("0|1+|0", 'x == "1+"', [F, T, F]),
        ("-|+/-|+|++", 'x %in% c("-", "trace")', [T, T, F, F]),
        ("Negative|<1:40|1:80|1/160|>1:1280", 'x >= "1:160"', [F, F, F, T, T]),
        ("Negative|<1:40|1:80", 'x >= "1:20"', [F, NA, T]),
        ("++|neg|+", "c(min(x), median(x), max(x))", ["neg", "+", "++"]),
        ("High|low|mid|unknown", 'ordered(x, c("low", "mid", "high")) > "low"', [T, F, T, NA]),
        ("3|1|2", "ordered(x, c(3, 2, 1)) > 2", [F, T, F]),
    ],
)
def test_grades_compare_in_their_order(load, cells, use, expected):
    assert values(load(cells) + use) == expected


@pytest.mark.parametrize(
    ("cells", "use", "words"),
    [
        ("neg|+|++|+++|lots", 'x >= "+"', '"lots"'),
        ("neg|+|++", 'x >= "many"', "not one of the grades"),
        ("neg|+|++", "mean(x)", "holds grades"),
        ("low|mid|top", 'ordered(x, c("low", "mid", "high"))', '"top" is not among'),
        ("1:40|1:41|1:55", 'x > "1:40"', "no order"),
        ("01/04/2024|02/05/2024", 'x > "2024-04-01"', '`dates "dmy"` if it is 2024-04-01'),
        ("01/04/2024|02/05/2024", 'x == "2024-04-01"', '`dates "mdy"` if it is 2024-01-04'),
        ("13/04/2024|04/13/2024", 'x > "2024-04-01"', "one way"),
        ("2024-04-01|2024-02-30|2024-05-01", 'x > "2024-04-01"', "2024-02-30"),
        ("2024-04-01|9999-09-09|2024-05-01", 'x > "2024-04-01"', 'missing "9999-09-09"'),
        ("2024-01-04|2024-02-04|2024-03-05|13/04/2024", 'x > "2024-04-01"', "swapped"),
        ("2024-04-01|2024-05-01", 'x > "01/04/2024"', "not a date"),
        ("2024-04-01|2024-05-01", "x > 2024", "not a date"),
        ("2024-04-01|2024-05-01", "x * 2", "cannot be used on dates"),
    ],
)
def test_a_misuse_or_a_doubt_is_named(load, cells, use, words):
    assert words in str(error_of(load(cells) + use))


@pytest.mark.parametrize(
    "cells",
    [
        "2024/4/1|2024/4/13",
        "01/04/2024|13/04/2024",
        "4/1/24|4/13/24",
        "1.4.2024|13.4.2024",
        "1 April 2024|13th Apr 2024",
        "01APR2024|13apr2024",
        "April 1, 2024|Sat Apr 13 2024",
        "1-Apr-24|13-Apr-24",
        "1 avril 2024|13 de abril de 2024",
        "2024-04-01T00:00:00Z|2024-04-13 00:00",
        "4/1/2024 12:00 AM|4/13/2024 12:00 AM",
    ],
)
def test_dates_as_people_write_them(load, cells):
    assert values(load(f"{cells}|unknown") + "x") == ["2024-04-01", "2024-04-13", NA]


def test_what_settles_the_order_of_day_and_month(load):
    assert values(load("01/04/2024", 'dates "mdy"') + "x") == ["2024-01-04"]
    assert values(load("01/04/2024|02/04/2024", born=["25/12/1950", "01/01/1960"]) + "x[1]") == ["2024-04-01"]


def test_dates_are_days(load):
    script = load("2024-02-28 18:00|2024-03-01 06:00", start=["2024-02-01", "2024-02-02"])
    assert values(script + "x - start") == [27.75, 28.25]
    assert values(script + 'x <= "2024-02-28"') == [T, F]
    assert values(script + 'start + 28 == "2024-02-29"') == [T, F]
    assert values(script + 'max(start) - "2024-01-01"') == [32]


MIXED = {
    "grade": ["neg", "++", "+", "trace"],
    "titre": ["1:40", "1:320", "<1:40", "1:80"],
    "ct": ["20.5", "Undetermined", "<10", "31"],
    "day": ["13/04/2024", "01/05/2024", "02/03/2024", "01/04/2024"],
}
ALL_HIGH = 'grade > "+" & titre >= "1:160" & ct > 35 & day > "2024-04-30"'


@pytest.mark.parametrize(
    "step",
    [
        'write data "x.csv"; load "x.csv"',
        'write data "x.xlsx"; load "x.xlsx"',
        "load subset(data, id > 0)",
        "t <- data; load t missing 7",
        "t <- data; load data.frame(id = 1:4); join t by id",
        "derive grade = ifelse(id > 2, grade, grade); derive ct = ct; derive day = day + 0",
    ],
)
def test_kinds_survive(saved, tmp_path, step):
    script = f'load {saved(id=[1, 2, 3, 4], **MIXED)} above "Undetermined"; {step}; {ALL_HIGH}'
    assert values(script, folder=tmp_path) == [F, T, F, F]


def test_kinds_survive_pandas(saved, tmp_path):
    script = Script(tmp_path)
    script.run(f'load {saved(**MIXED)} above "Undetermined"; derive o = ordered(c(2, 1, 1, 2), c(2, 1))')
    table = script.run("data").table
    frame = to_frame(table)
    assert (frame["day"].dtype.kind, frame["grade"].cat.ordered) == ("M", True)
    for name, column in from_frame(frame).columns.items():
        assert column.ranked().values.tolist() == table.columns[name].ranked().values.tolist()


def test_a_validation_file_has_the_same_grades_and_codes(saved):
    first = saved(y=[0, 0, 1, 1] * 3, x=["neg", "trace", "++", "+++"] * 3, ct=["Undetermined", 38, 20, 25] * 3)
    second = saved(y=[0, 1, 1, 0], x=["0", "2+", "4+", "0"], ct=["Undetermined", 21, 22, "Undetermined"])
    script = f'load {first} above "Undetermined"; outcome y; test x ct cut best; validate {second}; combine all'
    assert run(script).table["accuracy"].tolist() == [1, 1, 1]


def test_dates_from_spss_and_stata(tmp_path):
    frame = pd.DataFrame({"x": pd.to_datetime(["2024-04-01", None, "1950-12-25"]), "y": [1, 2, 3]})
    for write, name in ((pyreadstat.write_sav, "x.sav"), (pyreadstat.write_dta, "x.dta")):
        write(frame, tmp_path / name)
        column = read_table(tmp_path / name).table.columns["x"]
        assert (column.scale.name, column.cells()) == ("date", ["2024-04-01", NA, "1950-12-25"])


def test_a_summary_shows_each_kind(saved):
    found = run(f'load {saved(**MIXED)} above "Undetermined"; summary(data)').table["values"].tolist()
    assert found[0] == "neg < trace < + < ++" and found[2:] == ["<10 to Undetermined", "2024-03-02 to 2024-05-01"]


def test_ids_that_differ_only_in_case_stay_apart(saved):
    script = Script()
    script.run(f"load {saved(patient_id=['aB1', 'Ab1', 'c2'], y=[1, 0, 1])}")
    assert '"aB1" and "Ab1"' in script.remarks
    assert script.run('patient_id == "Ab1"').table.columns["value"].cells() == [F, T, F]


def test_a_test_of_ones_and_blanks_is_not_taken_as_never_negative(saved):
    script = f"load {saved(y=[1, 1, 0, 0], x=[1, None, 1, None])}; outcome y\n"
    assert "`test x = !is.na(x)`" in error_of(script + "test x").remedy


def test_a_spreadsheet_s_day_numbers_can_be_made_dates(load):
    assert "1899-12-30" in error_of(load([45383, 45384]) + 'x > "2024-04-01"').remedy
    assert values(load([45383, 45384]) + 'x + "1899-12-30"') == ["2024-04-01", "2024-04-02"]  # Excel's DATE(2024, 4, 1)


def test_a_long_column_of_times(load):
    times = pd.date_range("2024-01-01", periods=2400, freq="h").strftime("%Y-%m-%dT%H:%M:%S.000Z")
    assert values(load([*times, "NA"]) + 'sum(x < "2024-01-11", na.rm = TRUE)') == [240]


def test_labels_that_have_turned_codes_round_are_not_turned_back(labelled):
    script = labelled([0, 1, 1], {0: "Yes", 1: "No"})
    assert values(script + "x + x") == [2, 0, 0]
    assert 'x == "Yes"' in error_of(script + "1 - x").remedy


def test_a_label_can_be_named_as_missing(labelled):
    script = labelled([1, 2, 3], {1: "Positive", 2: "Negative", 3: "Weak"})
    assert '`missing "Weak"`' in error_of(script + "!x").remedy
    assert values(script.strip() + ' missing "Weak"; !x') == [F, T, NA]


def test_garbled_letters_are_pointed_out(tmp_path):
    (tmp_path / "x.csv").write_bytes("x,y\nда,1\nнет,0\n".encode("cp1251"))
    script = Script(tmp_path)
    script.run('load "x.csv"')
    assert '`encoding "cp1251"`' in script.remarks


def test_a_learned_cut_gives_no_result_where_another_file_s_limit_reaches_across_it(saved):
    first = saved(y=[0, 0, 1, 1] * 3, x=["<5", 8, 16, 30] * 3)
    second = saved(y=[0, 0, 1, 1, 1], x=["<20", "<20", 25, 40, ">50"])
    row = run(f"load {first}; outcome y; test x cut best; validate {second}; combine any").table.rows()[0]
    assert (row["tp"], row["fp"], row["inconclusive"]) == (3, 0, pytest.approx(0.4))
